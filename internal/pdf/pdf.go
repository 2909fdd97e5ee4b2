// Package pdf reads PDF files, as text and as pictures.
//
//	reader := pdf.NewReader(command, cacheDir)
//	text, notices, err := reader.Text(ctx, pdf.File{Name: "tariff.pdf", Content: content}, nil)
//
// A PDF is untrusted, so this process never parses one. Each call starts a worker process (see
// ./worker), which has exited by the time that the call returns. This package enforces the limits,
// and formats the results.
package pdf

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"time"

	"wheelhouse/internal/api"
)

const (
	// MaxFileBytes bounds a PDF, since a worker holds it whole.
	MaxFileBytes = 128 << 20
	// maxWorkers bounds the calls that run at once. The others wait.
	maxWorkers = 2
	// headerBytes is how far into a file PDFium looks for "%PDF-".
	headerBytes = 1024
)

// Limits bound one call.
type Limits struct {
	// Time counts from when PDFium has started.
	Time time.Duration
	// MemoryBytes bounds PDFium's heap.
	MemoryBytes uint64
	// TextBytes ends a call of Text after the page that reaches it.
	TextBytes int
}

// A Reader starts workers. It is safe for concurrent use.
type Reader struct {
	// Limits may be changed before the first call.
	Limits Limits

	command  func() (*exec.Cmd, error)
	cacheDir string
	running  chan struct{}
}

// NewReader returns a Reader whose workers are started by command, which must run worker.Main.
// They keep machine code in cacheDir, so no cell may be able to write there.
func NewReader(command func() (*exec.Cmd, error), cacheDir string) *Reader {
	return &Reader{
		Limits:   Limits{Time: 20 * time.Second, MemoryBytes: 512 << 20, TextBytes: 8 << 20},
		command:  command,
		cacheDir: cacheDir,
		running:  make(chan struct{}, maxWorkers),
	}
}

// A File is a PDF to read.
type File struct {
	// Name is its path as the cell wrote it, for messages.
	Name     string
	Content  *io.SectionReader
	Password string
}

// Text returns the text of some pages, or with nil of all, each under a line with its number.
// Whatever the text lacks is said in it, and again in the notices, since a cell may print only a
// part of it. If a limit ends the call after the first page, the pages so far are its result.
func (r *Reader) Text(
	ctx context.Context, file File, pages Ranges,
) (text string, notices []string, err error) {
	job, err := r.run(ctx, file, Request{Pages: pages})
	if err != nil {
		return "", nil, err
	}
	return job.text(), job.notices(), nil
}

// Screenshot returns one page as a PNG.
func (r *Reader) Screenshot(
	ctx context.Context, file File, number int,
) (png []byte, notices []string, err error) {
	job, err := r.run(ctx, file, Request{Pages: Ranges{{number, number}}, Render: true})
	if err != nil {
		return nil, nil, err
	}
	page := job.pages[0]
	if page.Remark == Unreadable {
		return nil, nil, api.Errorf(
			api.FileInvalid,
			"page %d of %q is damaged, and cannot be drawn. Try its other pages, or get the file again",
			number,
			file.Name,
		)
	}
	notices = job.notices()
	if page.Scale < 1 {
		notices = append(notices, fmt.Sprintf("Page %d of %q is so large that it is drawn at %.2g%% of its size. "+
			"agent.pdf.text() gives any text that is too small to read.", number, file.Name, page.Scale*100))
	}
	if page.FontsMissing {
		notices = append(notices, fmt.Sprintf("Page %d of %q uses fonts that the file does not hold, so the picture "+
			"may lack some letters. agent.pdf.text() gives them.", number, file.Name))
	}
	return page.data, notices, nil
}

// checkHeader refuses a file that is not a PDF, and says what it is.
func checkHeader(file File) error {
	head, err := io.ReadAll(io.NewSectionReader(file.Content, 0, headerBytes))
	if err != nil {
		return api.Errorf(api.FileInvalid, "%q could not be read: %v", file.Name, err)
	}
	if bytes.Contains(head, []byte("%PDF-")) {
		return nil
	}
	kind, _, _ := strings.Cut(http.DetectContentType(head), ";")
	holds := "it does not start with %PDF-. Check the path, or get the file again"
	switch {
	case len(head) == 0:
		holds = "it is empty. Get the file again"
	case kind == "text/html":
		holds = "it holds HTML, perhaps a sign-in or error page that came in the PDF's place. Read it with node:fs"
	case kind == "application/zip":
		holds = "it is a zip archive, as Word and Excel files are. Look for a PDF version"
	case strings.HasPrefix(kind, "text/"):
		holds = "it holds text. Read it with node:fs"
	case strings.HasPrefix(kind, "image/"):
		holds = "it is an image. Read it with node:fs, and show it with nodeRepl.emitImage(bytes)"
	}
	return api.Errorf(api.FileInvalid, "%q is not a PDF: %s", file.Name, holds)
}
