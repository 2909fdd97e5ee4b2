package egress

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"
)

// HTTP/1 is parsed here only as far as needed to find where each message ends. net/http would
// rewrite headers and status texts, and refuse URLs and responses that browsers accept.

// maxHeadBytes is Chromium's own limit on the headers of a response.
const maxHeadBytes = 256 << 10

var errNotHTTP = errors.New("the server's answer is not HTTP")

// A head is the lines of a message before its body.
type head struct {
	raw   []byte
	lines []string
}

func readHead(in *bufio.Reader) (*head, error) {
	h := &head{}
	for start := 0; ; {
		part, err := in.ReadSlice('\n')
		h.raw = append(h.raw, part...)
		if len(h.raw) > maxHeadBytes {
			return nil, errors.New("the headers are over 256 KiB")
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if err != nil {
			return nil, err
		}
		line := string(bytes.TrimRight(h.raw[start:], "\r\n"))
		start = len(h.raw)
		if line != "" {
			h.lines = append(h.lines, line)
		} else if len(h.lines) > 0 {
			return h, nil
		}
	}
}

func isHeader(line, name string) bool {
	return len(line) > len(name) && line[len(name)] == ':' && strings.EqualFold(line[:len(name)], name)
}

func (h *head) get(name string) string {
	for _, line := range h.lines[1:] {
		if isHeader(line, name) {
			return strings.TrimSpace(line[len(name)+1:])
		}
	}
	return ""
}

// status returns a response's code, or zero.
func (h *head) status() int {
	_, rest, _ := strings.Cut(h.lines[0], " ")
	rest = strings.TrimLeft(rest, " ")
	code, _ := strconv.Atoi(rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))])
	return code
}

// copyBody relays a message's body. A body with no stated length is empty, unless untilClose is
// set: then it lasts until the connection closes.
func (h *head) copyBody(to io.Writer, from *bufio.Reader, untilClose bool) error {
	if strings.Contains(strings.ToLower(h.get("transfer-encoding")), "chunked") {
		return copyChunks(to, from)
	}
	if length, err := strconv.ParseInt(h.get("content-length"), 10, 64); err == nil && length >= 0 {
		return copyExactly(to, from, length)
	}
	if !untilClose {
		return nil
	}
	return copyExactly(to, from, 1<<62)
}

// copyExactly is io.CopyN with no buffer of its own.
func copyExactly(to io.Writer, from *bufio.Reader, length int64) error {
	for length > 0 {
		if _, err := from.Peek(1); err != nil {
			return err
		}
		ready, _ := from.Peek(int(min(length, int64(from.Buffered()))))
		if _, err := to.Write(ready); err != nil {
			return err
		}
		_, _ = from.Discard(len(ready)) // it is in the buffer
		length -= int64(len(ready))
	}
	return nil
}

func copyChunks(to io.Writer, from *bufio.Reader) error {
	copyLine := func() (string, error) {
		line, err := from.ReadSlice('\n')
		if err == nil {
			_, err = to.Write(line)
		}
		return strings.TrimSpace(string(line)), err
	}
	for {
		line, err := copyLine()
		if err != nil {
			return err
		}
		digits, _, _ := strings.Cut(line, ";")
		size, err := strconv.ParseUint(strings.TrimSpace(digits), 16, 62)
		if err == nil {
			err = copyExactly(to, from, int64(size))
		}
		if err == nil {
			line, err = copyLine() // the end of the chunk, or the first trailer
		}
		for size == 0 && line != "" && err == nil {
			line, err = copyLine()
		}
		if err != nil || size == 0 {
			return err
		}
	}
}

// A request is an HTTP request that the browser sent to the proxy.
type request struct {
	*head
	method, address, version string
	to                       target
	// path is the URL's path and query, without the leading slash.
	path string
}

func readRequest(in *bufio.Reader) (*request, error) {
	h, err := readHead(in)
	if err != nil {
		return nil, err
	}
	parts := strings.Split(h.lines[0], " ")
	if len(parts) != 3 {
		return nil, errNotHTTP
	}
	r := &request{head: h, method: parts[0], address: parts[1], version: parts[2]}
	authority, valid := r.address, r.method == "CONNECT"
	if !valid {
		authority, valid = strings.CutPrefix(r.address, "http://")
		authority, r.path, _ = strings.Cut(authority, "/")
	}
	var known bool
	r.to, known = parseTarget(authority, 80)
	if !valid || !known || strings.Contains(authority, "@") {
		return nil, errNotHTTP
	}
	return r, nil
}

// sendTo writes the request as its next hop expects it, without our login.
func (r *request) sendTo(l *link, from *bufio.Reader) error {
	var text bytes.Buffer
	if l.upstreamProxy != nil {
		text.WriteString(r.lines[0] + "\r\n" + loginLine(l.upstreamProxy))
	} else {
		text.WriteString(r.method + " /" + r.path + " " + r.version + "\r\n")
	}
	for _, line := range r.lines[1:] {
		if isHeader(line, "proxy-connection") {
			line = line[len("proxy-"):]
		}
		if !isHeader(line, "proxy-authorization") {
			text.WriteString(line + "\r\n")
		}
	}
	text.WriteString("\r\n")
	if _, err := l.Write(text.Bytes()); err != nil {
		return err
	}
	return r.copyBody(l, from, false)
}
