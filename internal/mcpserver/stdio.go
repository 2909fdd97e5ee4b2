package mcpserver

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"wheelhouse/internal/api"
)

const (
	// maxMessageBytes is the longest line of input that is held in memory.
	maxMessageBytes = 16 << 20
	// oversizedKey marks, in _meta, a tool call whose arguments were dropped for their size.
	oversizedKey = "wheelhouse/oversized"
)

var errOversized = api.Errorf(api.PayloadLimit,
	"the call is over the limit of %d MiB, so nothing ran. "+
		"Put large data in a workspace file, and pass its path", maxMessageBytes>>20)

// Stdio returns a transport that reads one JSON-RPC message from each line of in. The SDK's own
// transport ends the connection at the first line that is too long or malformed. This one
// answers such a line with an error, and reads on.
func Stdio(in io.ReadCloser, out io.Writer) mcp.Transport {
	writer := &lockedWriter{out: out}
	reader := &messageReader{Closer: in, in: bufio.NewReaderSize(in, 64<<10), out: writer}
	// messageReader enforces the limit, and a negative length turns the SDK's limit off.
	return &mcp.IOTransport{Reader: reader, Writer: writer, MaxLineLength: -1}
}

// lockedWriter keeps the SDK's messages and messageReader's error responses from interleaving.
type lockedWriter struct {
	mu  sync.Mutex // guards out
	out io.Writer
}

func (w *lockedWriter) Write(message []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.out.Write(message)
}

// Close leaves the output open, because it belongs to the process.
func (w *lockedWriter) Close() error { return nil }

// messageReader passes on only the lines that the SDK can decode.
type messageReader struct {
	io.Closer
	in  *bufio.Reader
	out io.Writer
	// unread is the part of the current message that the SDK has yet to read.
	unread []byte
}

func (r *messageReader) Read(into []byte) (int, error) {
	for len(r.unread) == 0 {
		message, err := r.nextMessage()
		if err != nil {
			return 0, err
		}
		r.unread = message
	}
	n := copy(into, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// nextMessage reads one line. It returns no message for a line that is blank or was refused.
func (r *messageReader) nextMessage() ([]byte, error) {
	var line []byte
	for {
		part, err := r.in.ReadSlice('\n')
		line = append(line, part...)
		continues := errors.Is(err, bufio.ErrBufferFull)
		switch {
		case len(line) > maxMessageBytes:
			return r.refuseOversized(line, continues)
		case continues:
			continue
		case err != nil && len(line) == 0:
			return nil, err
		}
		return r.validate(bytes.TrimSpace(line))
	}
}

// validate returns a well-formed message with its line break, and answers any other.
func (r *messageReader) validate(line []byte) ([]byte, error) {
	if len(line) == 0 {
		return nil, nil
	}
	if !json.Valid(line) {
		return nil, r.respondError(nil, jsonrpc.CodeParseError,
			"the line is not JSON. Send each message as JSON on one line")
	}
	var batch []json.RawMessage
	if line[0] != '[' || json.Unmarshal(line, &batch) != nil || len(batch) == 0 {
		batch = []json.RawMessage{line}
	}
	for _, message := range batch {
		if _, err := jsonrpc.DecodeMessage(message); err != nil {
			var scanner envelopeScanner
			scanner.scan(line)
			return nil, r.respondError(scanner.ID, jsonrpc.CodeInvalidRequest,
				fmt.Sprintf("the message is not JSON-RPC 2.0: %.200v", err))
		}
	}
	return append(line, '\n'), nil
}

// refuseOversized discards the rest of a line that is too long. For a tool call it returns the
// same call without its arguments, so that the refusal is an ordinary tool result in the
// client's version of the protocol.
func (r *messageReader) refuseOversized(start []byte, continues bool) ([]byte, error) {
	var scanner envelopeScanner
	scanner.scan(start)
	for continues {
		part, err := r.in.ReadSlice('\n')
		scanner.scan(part)
		continues = errors.Is(err, bufio.ErrBufferFull)
	}
	if scanner.ID == nil && scanner.Method != "" {
		return nil, nil // A notification gets no response.
	}
	if scanner.Method != "tools/call" {
		return nil, r.respondError(scanner.ID, jsonrpc.CodeInvalidRequest, errOversized.Message)
	}
	if scanner.Params.Meta == nil {
		scanner.Params.Meta = map[string]any{}
	}
	scanner.Params.Meta[oversizedKey] = true
	call, err := json.Marshal(map[string]any{
		"jsonrpc": "2.0", "id": scanner.ID, "method": scanner.Method, "params": scanner.Params,
	})
	if err != nil {
		return nil, err
	}
	return r.validate(call)
}

// respondError writes a JSON-RPC error. Its id is null if the request's could not be read.
func (r *messageReader) respondError(id json.RawMessage, code int64, message string) error {
	response, err := json.Marshal(map[string]any{
		"jsonrpc": "2.0", "id": id, "error": &jsonrpc.Error{Code: code, Message: message},
	})
	if err != nil {
		return err
	}
	_, err = r.out.Write(append(response, '\n'))
	return err
}
