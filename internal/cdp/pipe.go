package cdp

import (
	"bufio"
	"errors"
	"io"
)

// Pipe returns the Transport of --remote-debugging-pipe, where a zero byte ends each message.
func Pipe(r io.ReadCloser, w io.WriteCloser) Transport {
	return &pipe{buffered: bufio.NewReaderSize(r, 64<<10), r: r, w: w}
}

type pipe struct {
	buffered *bufio.Reader
	r        io.Closer
	w        io.WriteCloser
}

func (p *pipe) Read() ([]byte, error) {
	return readMessage(&pipeMessage{source: p.buffered}, maxMessageBytes)
}

// A pipeMessage reads up to the next zero byte, and then reports io.EOF.
type pipeMessage struct {
	source *bufio.Reader
	// unread is the rest of the last slice of the source's buffer, and ended is set if that slice ends the message.
	unread []byte
	ended  bool
}

func (m *pipeMessage) Read(p []byte) (int, error) {
	if len(m.unread) == 0 {
		if m.ended {
			return 0, io.EOF
		}
		slice, err := m.source.ReadSlice(0)
		switch {
		case err == nil:
			m.unread, m.ended = slice[:len(slice)-1], true
		case errors.Is(err, bufio.ErrBufferFull):
			m.unread = slice
		case errors.Is(err, io.EOF): // the pipe has closed, which must not pass for the end of a message
			return 0, io.ErrUnexpectedEOF
		default:
			return 0, err
		}
	}
	count := copy(p, m.unread)
	m.unread = m.unread[count:]
	return count, nil
}

func (p *pipe) Write(message []byte) error {
	_, err := p.w.Write(append(message, 0))
	return err
}

func (p *pipe) Close() error { return errors.Join(p.w.Close(), p.r.Close()) }
