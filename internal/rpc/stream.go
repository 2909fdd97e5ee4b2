package rpc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"wheelhouse/internal/task"
	"wheelhouse/internal/wire"
)

const (
	maxFrameBytes    = 256 << 20
	maxCallsInFlight = 1024
	// chunkBytes is how much must be written within the patience.
	chunkBytes = 64 << 10
	// maxUnchunkedBytes is the most that crosses a network in one frame. More goes in pieces, which other messages can pass.
	maxUnchunkedBytes = 256 << 10
)

// A piece is the data of a frame, after one byte with these bits.
const (
	firstChunk = 1 << iota
	lastChunk
)

// Limits bound one connection. The zero value is for a socket on this machine.
type Limits struct {
	// SilenceTimeout, if set, is how long the other end may be silent, or not read. Each end then speaks every second.
	SilenceTimeout time.Duration
	// RequestBytes and Calls bound what a calling end may send, and have waiting.
	RequestBytes, Calls int
}

// ErrSilent is the end of a connection whose other end outlasted the patience.
var ErrSilent = errors.New("the other end fell silent")

// A stream is a connection that carries frames, and that ends when its other end stalls.
type stream struct {
	in, out  *wire.Conn
	conn     io.ReadWriteCloser
	silenceTimeout time.Duration
	maxReceiveBytes    int
	// chunkedSend is held by the one message that is going in pieces.
	chunkedSend   chan struct{}
	partial  []byte
	silent  atomic.Bool
	closed  chan struct{}
	closeOnce sync.Once
}

func newStream(conn io.ReadWriteCloser, limits Limits) *stream {
	s := &stream{
		conn:     conn,
		silenceTimeout: limits.SilenceTimeout,
		maxReceiveBytes:    cmp.Or(limits.RequestBytes, maxFrameBytes),
		chunkedSend:    make(chan struct{}, 1),
		closed:   make(chan struct{}),
	}
	var through io.ReadWriter = conn
	if s.silenceTimeout > 0 {
		through = s
		defer task.Go(s.sendHeartbeats)
	}
	s.in, s.out = wire.New(through, nil, s.maxReceiveBytes), wire.New(nil, through, maxFrameBytes)
	return s
}

// send gives up a large message if ctx ends before all of it has gone, and then it does not count.
func (s *stream) send(ctx context.Context, message any) error {
	if s.silenceTimeout == 0 {
		return s.out.Send(message, nil)
	}
	encoded, err := json.Marshal(message)
	switch {
	case err != nil:
		return err
	case len(encoded) <= maxUnchunkedBytes:
		return s.out.Send(json.RawMessage(encoded), nil)
	case len(encoded) > maxFrameBytes:
		return wire.ErrTooLarge
	}
	select {
	case s.chunkedSend <- struct{}{}:
		defer func() { <-s.chunkedSend }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for at := 0; err == nil && at < len(encoded); at += chunkBytes {
		end := min(len(encoded), at+chunkBytes)
		bits := map[bool]byte{true: firstChunk}[at == 0] | map[bool]byte{true: lastChunk}[end == len(encoded)]
		if err = ctx.Err(); err == nil {
			err = s.out.Send(struct{}{}, append([]byte{bits}, encoded[at:end]...))
		}
	}
	return err
}

// receive reads the next message that is whole.
func (s *stream) receive(message any) error {
	for {
		piece, err := s.in.Receive(message)
		if err != nil || len(piece) == 0 {
			return err
		}
		if piece[0]&firstChunk != 0 {
			s.partial = nil
		}
		s.partial = append(s.partial, piece[1:]...)
		if len(s.partial) > s.maxReceiveBytes {
			return wire.ErrTooLarge
		}
		if whole := s.partial; piece[0]&lastChunk != 0 {
			s.partial = nil
			return json.Unmarshal(whole, message)
		}
	}
}

func (s *stream) sendHeartbeats() {
	for {
		select {
		case <-time.After(time.Second):
			_ = s.out.Send(struct{}{}, nil) // the reader finds a broken connection
		case <-s.closed:
			return
		}
	}
}

// withSilenceTimeout also refuses what comes late to a process that was suspended, since its sender has given it up.
func (s *stream) withSilenceTimeout(move func([]byte) (int, error), p []byte) (int, error) {
	giveUp := func() {
		s.silent.Store(true)
		s.Close()
	}
	began, timer := time.Now(), time.AfterFunc(s.silenceTimeout, giveUp)
	n, err := move(p)
	timer.Stop()
	if time.Since(began) >= s.silenceTimeout {
		giveUp()
	}
	if s.silent.Load() {
		return n, ErrSilent
	}
	return n, err
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.withSilenceTimeout(s.conn.Read, p)
	if errors.Is(err, ErrSilent) {
		n = 0
	}
	return n, err
}

func (s *stream) Write(p []byte) (written int, err error) {
	for err == nil && written < len(p) {
		var n int
		n, err = s.withSilenceTimeout(s.conn.Write, p[written:min(len(p), written+chunkBytes)])
		written += n
	}
	if written == len(p) { // it may have arrived, so it must not count as unsent
		return written, nil
	}
	return written, err
}

func (s *stream) Close() {
	s.closeOnce.Do(func() {
		close(s.closed)
		s.conn.Close()
	})
}
