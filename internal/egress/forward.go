package egress

import (
	"bufio"
	"bytes"
	"errors"
	"net/http"

	"wheelhouse/internal/task"
)

// forward relays plain HTTP requests to one site, and its responses back unchanged. When either
// side closes, so does the other, so the browser retries just as it would with no proxy.
func (p *Proxy) forward(browser *socket, site *link, first *request) {
	pending := make(chan *request, 16)
	pending <- first
	var answering task.Group
	defer answering.Wait()
	answering.Go(func() {
		defer browser.Close()
		if err := respond(browser, site, pending); err != nil {
			p.fail(browser, first.to, err)
		}
	})
	for r := first; ; {
		if r.sendTo(site, browser.in) != nil {
			browser.drain() // a site may answer before it has read all of a request
			break
		}
		var err error
		// Chromium uses a connection for only one site. Any other client retries on a new
		// connection.
		r, err = readRequest(browser.in)
		if err != nil || r.to != first.to || r.method == "CONNECT" || !p.authorizes(browser, r) ||
			len(pending) == cap(pending) {
			break
		}
		pending <- r
	}
	site.Close()
}

// respond relays responses until a connection ends. It returns an error for a response that must
// not reach the browser.
func respond(browser *socket, site *link, pending chan *request) error {
	out := bufio.NewWriterSize(browser, bufferBytes)
	defer out.Flush()
	// Output is flushed whenever there is nothing more to read, so a small response is one write.
	in := bufio.NewReaderSize(flushingReader{site.socket, out}, bufferBytes)
	for {
		start, _ := in.Peek(len("HTTP/"))
		if len(start) == 0 || len(pending) == 0 {
			return nil
		}
		if !bytes.EqualFold(start, []byte("HTTP/")) {
			return errNotHTTP
		}
		r := <-pending
		h, err := readHead(in)
		for err == nil && h.status()/100 == 1 {
			h, err = readHead(in)
		}
		switch {
		case err != nil:
			return errors.Join(errNotHTTP, err)
		case h.status() == http.StatusProxyAuthRequired && site.upstreamProxy != nil:
			return &upstreamError{site.upstreamProxy.Host, errUpstreamLogin}
		// The browser would take this for the proxy's own 407, and forget the proxy's login.
		case h.status() == http.StatusProxyAuthRequired:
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

// A flushingReader flushes out before each read.
type flushingReader struct {
	from *socket
	out  *bufio.Writer
}

func (f flushingReader) Read(p []byte) (int, error) {
	if err := f.out.Flush(); err != nil {
		return 0, err
	}
	return f.from.Read(p)
}
