package egress

import (
	"bufio"
	"bytes"
	"errors"
	"net/http"

	"wheelhouse/internal/task"
)

// forward passes plain requests to one site, and its responses back as they are.
// Each side's close reaches the other, so the browser retries just as it would with no proxy.
func (p *Proxy) forward(browser *socket, site *link, first *request) {
	asked := make(chan *request, 16)
	asked <- first
	var answering task.Group
	defer answering.Wait()
	answering.Go(func() {
		defer browser.Close()
		if err := respond(browser, site, asked); err != nil {
			p.fail(browser, first.to, err)
		}
	})
	for r := first; ; {
		if r.sendTo(site, browser.in) != nil {
			browser.drain() // a site may answer before it has read all of a request
			break
		}
		var err error
		// Chromium keeps a connection for one site. Any other client tries again on a new one.
		r, err = readRequest(browser.in)
		if err != nil || r.to != first.to || r.method == "CONNECT" || !p.authorizes(browser, r) ||
			len(asked) == cap(asked) {
			break
		}
		asked <- r
	}
	site.Close()
}

// respond passes on responses until a connection ends. Its error is for one that must not reach the browser.
func respond(browser *socket, site *link, asked chan *request) error {
	out := bufio.NewWriterSize(browser, bufferBytes)
	defer out.Flush()
	// What is written goes out as soon as there is nothing more to read, so a small response is one write.
	in := bufio.NewReaderSize(flushing{site.socket, out}, bufferBytes)
	for {
		start, _ := in.Peek(len("HTTP/"))
		if len(start) == 0 || len(asked) == 0 {
			return nil
		}
		if !bytes.EqualFold(start, []byte("HTTP/")) {
			return errNotHTTP
		}
		r := <-asked
		h, err := readHead(in)
		for err == nil && h.status()/100 == 1 {
			h, err = readHead(in)
		}
		switch {
		case err != nil:
			return errors.Join(errNotHTTP, err)
		case h.status() == http.StatusProxyAuthRequired && site.through != nil:
			return &upstreamError{site.through.Host, errUpstreamLogin}
		case h.status() == http.StatusProxyAuthRequired: // the browser would take it for ours, and forget the login
			return errors.New("the site answered as only a proxy may, with HTTP 407")
		}
		_, _ = out.Write(h.raw) // its failure ends the next read
		hasBody := r.method != http.MethodHead && h.status() != http.StatusNoContent &&
			h.status() != http.StatusNotModified
		if hasBody && h.copyBody(out, in, true) != nil {
			return nil // the browser sees the body cut short
		}
	}
}

// flushing is a reader that first sends on what has been written.
type flushing struct {
	from *socket
	out  *bufio.Writer
}

func (f flushing) Read(p []byte) (int, error) {
	if err := f.out.Flush(); err != nil {
		return 0, err
	}
	return f.from.Read(p)
}
