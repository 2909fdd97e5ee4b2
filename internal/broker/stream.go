package broker

import (
	"cmp"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"wheelhouse/internal/wire"
)

const (
	maxFrameBytes    = 256 << 20
	maxCallsInFlight = 1024
	// writeStep is how much must be written within the patience.
	writeStep = 64 << 10
)

// Limits bound one connection. The zero value is for a socket on this machine.
type Limits struct {
	// Patience, if set, is how long the other end may be silent, or not read. Each end then speaks every second.
	Patience time.Duration
	// RequestBytes and Calls bound what a calling end may send, and have waiting.
	RequestBytes, Calls int
}

// ErrSilent is the end of a connection whose other end outlasted the patience.
var ErrSilent = errors.New("the other end fell silent")

// A stream is a connection that carries frames, and that ends when its other end stalls.
type stream struct {
	in, out  *wire.Conn
	conn     io.ReadWriteCloser
	patience time.Duration
	silent   atomic.Bool
	closed   chan struct{}
	closing  sync.Once
}

func newStream(conn io.ReadWriteCloser, limits Limits) *stream {
	s := &stream{conn: conn, patience: limits.Patience, closed: make(chan struct{})}
	var through io.ReadWriter = conn
	if s.patience > 0 {
		through = s
		defer func() { go s.speak() }()
	}
	s.in, s.out = wire.New(through, nil, cmp.Or(limits.RequestBytes, maxFrameBytes)), wire.New(nil, through, maxFrameBytes)
	return s
}

func (s *stream) speak() {
	for {
		select {
		case <-time.After(time.Second):
			_ = s.out.Send(struct{}{}, nil) // the reader finds a broken connection
		case <-s.closed:
			return
		}
	}
}

// patiently also refuses what comes late to a process that was suspended, since its sender has given it up.
func (s *stream) patiently(move func([]byte) (int, error), p []byte) (int, error) {
	giveUp := func() {
		s.silent.Store(true)
		s.Close()
	}
	began, timer := time.Now(), time.AfterFunc(s.patience, giveUp)
	n, err := move(p)
	if timer.Stop(); time.Since(began) >= s.patience {
		giveUp()
	}
	if s.silent.Load() {
		return n, ErrSilent
	}
	return n, err
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.patiently(s.conn.Read, p)
	if errors.Is(err, ErrSilent) {
		n = 0
	}
	return n, err
}

func (s *stream) Write(p []byte) (written int, err error) {
	for err == nil && written < len(p) {
		var n int
		n, err = s.patiently(s.conn.Write, p[written:min(len(p), written+writeStep)])
		written += n
	}
	if written == len(p) { // it may have arrived, so it must not count as unsent
		return written, nil
	}
	return written, err
}

func (s *stream) Close() {
	s.closing.Do(func() {
		close(s.closed)
		s.conn.Close()
	})
}
