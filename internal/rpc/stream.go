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

	"wheelhouse/internal/queue"
	"wheelhouse/internal/task"
	"wheelhouse/internal/wire"
)

const (
	maxFrameBytes    = 256 << 20
	maxCallsInFlight = 1024
	// chunkBytes is the size of a chunk, and also how much must be written within SilenceTimeout.
	chunkBytes = 64 << 10
	// maxUnchunkedBytes is the largest message that crosses a network in one frame. A larger one is
	// sent in chunks, so that other messages can overtake it.
	maxUnchunkedBytes = 256 << 10
)

// A chunk is sent as the data of a frame, after one byte with these flags.
const (
	firstChunk = 1 << iota
	lastChunk
)

// Limits bound one connection. The zero value is for a socket on this machine.
type Limits struct {
	// SilenceTimeout, if set, is how long the peer may send nothing, or read nothing. Each end then
	// sends a heartbeat every second.
	SilenceTimeout time.Duration
	// RequestBytes bounds the size of a request, and Calls the number of requests in progress.
	RequestBytes, Calls int
}

// ErrSilent reports that the peer was silent for longer than Limits.SilenceTimeout.
var ErrSilent = errors.New("the other end fell silent")

// A stream sends and receives messages on a connection, and closes it if the peer stalls.
type stream struct {
	in, out         *wire.Conn
	conn            io.ReadWriteCloser
	silenceTimeout  time.Duration
	maxReceiveBytes int
	// chunkedSend is held while a message is sent in chunks, so that two never interleave.
	chunkedSend queue.Mutex
	// partial is the chunked message that is being received.
	partial   []byte
	silent    atomic.Bool
	closed    chan struct{}
	closeOnce sync.Once
}

func newStream(conn io.ReadWriteCloser, limits Limits) *stream {
	s := &stream{
		conn:            conn,
		silenceTimeout:  limits.SilenceTimeout,
		maxReceiveBytes: cmp.Or(limits.RequestBytes, maxFrameBytes),
		closed:          make(chan struct{}),
	}
	var through io.ReadWriter = conn
	if s.silenceTimeout > 0 {
		through = s
		defer task.Go(s.sendHeartbeats)
	}
	s.in, s.out = wire.New(through, nil, s.maxReceiveBytes), wire.New(nil, through, maxFrameBytes)
	return s
}

// send sends a message. If ctx ends before the last chunk of a large one, send stops, and the peer
// discards the chunks that it has.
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
	unlock, err := s.chunkedSend.Lock(ctx)
	if err != nil {
		return ctx.Err() // Link.Call tests for this error, and not for the cause
	}
	defer unlock()
	for at := 0; err == nil && at < len(encoded); at += chunkBytes {
		end := min(len(encoded), at+chunkBytes)
		var flags byte
		if at == 0 {
			flags |= firstChunk
		}
		if end == len(encoded) {
			flags |= lastChunk
		}
		if err = ctx.Err(); err == nil {
			err = s.out.Send(struct{}{}, append([]byte{flags}, encoded[at:end]...))
		}
	}
	return err
}

// receive reads the next complete message.
func (s *stream) receive(message any) error {
	for {
		chunk, err := s.in.Receive(message)
		if err != nil || len(chunk) == 0 {
			return err
		}
		if chunk[0]&firstChunk != 0 {
			s.partial = nil
		}
		s.partial = append(s.partial, chunk[1:]...)
		if len(s.partial) > s.maxReceiveBytes {
			return wire.ErrTooLarge
		}
		if whole := s.partial; chunk[0]&lastChunk != 0 {
			s.partial = nil
			return json.Unmarshal(whole, message)
		}
	}
}

func (s *stream) sendHeartbeats() {
	for {
		select {
		case <-time.After(time.Second):
			_ = s.out.Send(struct{}{}, nil) // the read loop detects a broken connection
		case <-s.closed:
			return
		}
	}
}

// withSilenceTimeout runs a read or a write, and closes the stream if it takes too long. It also
// checks the clock afterwards: a process that was suspended must refuse data that arrived late,
// because the sender has given up on it.
func (s *stream) withSilenceTimeout(transfer func([]byte) (int, error), p []byte) (int, error) {
	giveUp := func() {
		s.silent.Store(true)
		s.Close()
	}
	began, timer := time.Now(), time.AfterFunc(s.silenceTimeout, giveUp)
	n, err := transfer(p)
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
	// The message may have arrived, so it must not be reported as unsent.
	if written == len(p) {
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
