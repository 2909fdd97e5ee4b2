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
	message, err := p.buffered.ReadBytes(0)
	if err != nil {
		return nil, err
	}
	return message[:len(message)-1], nil
}

func (p *pipe) Write(message []byte) error {
	_, err := p.w.Write(append(message, 0))
	return err
}

func (p *pipe) Close() error { return errors.Join(p.w.Close(), p.r.Close()) }
