// Package worker is the process in which one PDF is read.
//
//	err := worker.Main(os.Stdin, os.Stdout)
//
// It runs PDFium as WebAssembly, with a bounded heap and an empty file system, and enters the jail
// before PDFium sees the file. Its messages are in ../protocol.go.
package worker

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	pdfiumerrors "github.com/klippa-app/go-pdfium/errors"

	"wheelhouse/internal/jail"
	"wheelhouse/internal/pdf"
	"wheelhouse/internal/task"
	"wheelhouse/internal/wire"
)

// Main serves one request. It exits the process if its input ends first.
func Main(in io.Reader, out io.Writer) error {
	// wire.New keeps a reader that is already buffered, so the file's bytes can be read past it.
	input := bufio.NewReader(in)
	conn := wire.New(input, out, pdf.MaxFrameBytes)
	var request pdf.Request
	if _, err := conn.Receive(&request); err != nil {
		return err
	}
	file := make([]byte, request.FileBytes)
	if _, err := io.ReadFull(input, file); err != nil {
		return err
	}
	task.Go(func() {
		_, _ = input.ReadByte() // the runner sends nothing more, so this returns when it has gone
		os.Exit(0)
	})

	if err := limitCPUTime(); err != nil {
		return fmt.Errorf("limiting CPU time: %w", err)
	}
	heap, err := newHeap(request.MemoryBytes)
	if err != nil {
		return fmt.Errorf("reserving memory: %w", err)
	}
	instance, err := startPDFium(request.CacheDir, heap)
	if err != nil {
		return err
	}
	if err := jail.Enter(); err != nil {
		return fmt.Errorf("entering the sandbox: %w", err)
	}
	if err := conn.Send(pdf.Reply{Ready: true}, nil); err != nil {
		return err
	}

	doc := &document{pdfium: instance}
	err = serve(conn, doc, heap, file, request)
	if heap.refused {
		return conn.Send(pdf.Reply{Fault: &pdf.Fault{Kind: pdf.OutOfMemory}}, nil)
	}
	if err != nil {
		return conn.Send(pdf.Reply{Fault: faultOf(err)}, nil)
	}
	return nil
}

// serve opens the file and sends its pages. It stops once the heap has refused PDFium memory,
// since PDFium may then carry on and leave something out.
func serve(conn *wire.Conn, doc *document, heap *heap, file []byte, request pdf.Request) error {
	about, err := doc.open(file, request.Password)
	if err != nil || heap.refused {
		return err
	}
	if err := conn.Send(pdf.Reply{Opened: about}, nil); err != nil {
		return err
	}
	for number := range request.Pages.Within(about.PageCount).All() {
		page := &pdf.Page{Number: number}
		var data []byte
		if request.Render {
			data, err = doc.render(page)
		} else {
			data, err = doc.text(page)
		}
		if errors.Is(err, pdfiumerrors.ErrPage) {
			page.Remark = pdf.Unreadable
			err = nil
		}
		if err != nil || heap.refused {
			return err
		}
		if err := conn.Send(pdf.Reply{Page: page}, data); err != nil {
			return err
		}
	}
	return nil
}

func faultOf(err error) *pdf.Fault {
	switch {
	case errors.Is(err, pdfiumerrors.ErrPassword):
		return &pdf.Fault{Kind: pdf.WrongPassword}
	case errors.Is(err, pdfiumerrors.ErrSecurity):
		return &pdf.Fault{Kind: pdf.UnknownEncryption}
	case errors.Is(err, pdfiumerrors.ErrFormat), errors.Is(err, pdfiumerrors.ErrFile):
		return &pdf.Fault{Kind: pdf.Damaged}
	}
	firstLine, _, _ := strings.Cut(err.Error(), "\n") // a WebAssembly stack trace follows it
	return &pdf.Fault{Kind: pdf.Crashed, Detail: firstLine}
}
