package bus

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"io"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	subjectPrefix = "wheelhouse.pipe.v1."
	// chunkBytes lets a chunk and its header fit the smallest max_payload that Open accepts.
	chunkBytes = minPayloadBytes - headerBytes
	// windowChunks is how many chunks a writer may send that the reader has not acknowledged. The
	// reader acknowledges creditStep chunks at a time.
	windowChunks = 128
	creditStep   = windowChunks / 4
	dialTimeout  = 2 * time.Second
)

// A pipe's NATS message is a header followed by content. The header has:
//
//	1 byte    the kind of message
//	1 byte    1 if the end that dialled sent the message, or else 0
//	16 bytes  the pipe's ID
//	8 bytes   the chunk's sequence number, big-endian
const (
	// kindOpen starts a pipe. Its content is the ID of the server that dials.
	kindOpen byte = iota
	// kindData carries a chunk. Chunks are numbered from 1.
	kindData
	// kindCredit acknowledges creditStep chunks.
	kindCredit
	kindClose

	headerBytes = 2 + len(pipeKey{}.id) + 8
)

// A pipeKey identifies one end of a pipe. A server that dials itself has both ends.
type pipeKey struct {
	id      [16]byte
	dialled bool
}

// A Pipe is a byte stream between two servers. Core NATS delivers a message at most once, so a gap
// in the sequence numbers closes the pipe. A Pipe does not detect a peer that has stopped sending;
// package rpc does, with heartbeats.
type Pipe struct {
	bus     *Bus
	key     pipeKey
	subject string
	inbox   chan []byte
	// unacknowledged has one entry for each chunk that the other end has not read.
	unacknowledged chan struct{}
	closed         chan struct{}
	closeOnce      sync.Once

	// These need no mutex, because only one goroutine uses each.
	sent     uint64 // chunks sent; used by Write
	received uint64 // chunks received; used by the subscription's handler
	read     uint64 // chunks taken from inbox; used by Read
	unread   []byte // the rest of the current chunk; used by Read
}

// Listen calls accept for each pipe that a server dials to this ID. accept must not block.
func (b *Bus) Listen(id string, accept func(*Pipe)) error {
	b.id, b.accept = id, accept
	subscription, err := b.Conn.Subscribe(subjectPrefix+id, b.receive)
	if err != nil {
		return err
	}
	return subscription.SetPendingLimits(-1, -1) // each pipe's window already bounds what is pending
}

// Dial opens a pipe to the server with that id, which may be this one.
func (b *Bus) Dial(ctx context.Context, id string) (*Pipe, error) {
	key := pipeKey{dialled: true}
	_, _ = rand.Read(key.id[:]) // never fails
	p := b.newPipe(key, id)
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	open := p.message(kindOpen, 0, []byte(b.id))
	if _, err := b.Conn.RequestWithContext(ctx, p.subject, open); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (b *Bus) newPipe(key pipeKey, peer string) *Pipe {
	p := &Pipe{
		bus:            b,
		key:            key,
		subject:        subjectPrefix + peer,
		inbox:          make(chan []byte, windowChunks),
		unacknowledged: make(chan struct{}, windowChunks),
		closed:         make(chan struct{}),
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pipes[key] = p
	return p
}

func (b *Bus) closePipes() {
	b.mu.Lock()
	pipes := b.pipes
	b.pipes = map[pipeKey]*Pipe{}
	b.mu.Unlock()
	for _, p := range pipes {
		p.Close()
	}
}

func (b *Bus) receive(m *nats.Msg) {
	if len(m.Data) < headerBytes {
		return
	}
	kind := m.Data[0]
	// The flag describes the sender's end, and the key is for the other end.
	key := pipeKey{id: [16]byte(m.Data[2:]), dialled: m.Data[1] == 0}
	number := binary.BigEndian.Uint64(m.Data[headerBytes-8:])
	content := m.Data[headerBytes:]
	b.mu.Lock()
	p := b.pipes[key]
	b.mu.Unlock()
	switch {
	case p == nil && kind == kindOpen:
		p = b.newPipe(key, string(content))
		_ = m.Respond(nil) // if this fails, the dialler times out
		b.accept(p)
	case p == nil: // a late message for a pipe that has closed
	case kind == kindData && number == p.received+1 && len(p.inbox) < windowChunks:
		p.received++
		p.inbox <- content
	case kind == kindCredit:
		for range min(creditStep, len(p.unacknowledged)) {
			<-p.unacknowledged
		}
	default: // kindClose, a gap in the sequence, or a sender that ignores the window
		p.Close()
	}
}

func (p *Pipe) message(kind byte, number uint64, content []byte) []byte {
	var fromDialler byte
	if p.key.dialled {
		fromDialler = 1
	}
	message := make([]byte, 0, headerBytes+len(content))
	message = append(message, kind, fromDialler)
	message = append(message, p.key.id[:]...)
	message = binary.BigEndian.AppendUint64(message, number)
	return append(message, content...)
}

func (p *Pipe) send(kind byte, number uint64, content []byte) error {
	return p.bus.Conn.Publish(p.subject, p.message(kind, number, content))
}

func (p *Pipe) Write(content []byte) (written int, _ error) {
	for written < len(content) {
		select {
		case p.unacknowledged <- struct{}{}:
		case <-p.closed:
		}
		select {
		case <-p.closed:
			return written, io.ErrClosedPipe
		default:
		}
		chunk := content[written:min(len(content), written+chunkBytes)]
		p.sent++
		if err := p.send(kindData, p.sent, chunk); err != nil {
			p.Close()
			return written, err
		}
		written += len(chunk)
	}
	return written, nil
}

func (p *Pipe) Read(into []byte) (int, error) {
	for len(p.unread) == 0 {
		select {
		case p.unread = <-p.inbox:
		case <-p.closed:
			if len(p.inbox) == 0 {
				return 0, io.EOF
			}
			continue
		}
		p.read++
		if p.read%creditStep == 0 {
			if err := p.send(kindCredit, 0, nil); err != nil {
				p.Close()
			}
		}
	}
	n := copy(into, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}

// Close closes this end of the pipe, and tries to tell the other end.
func (p *Pipe) Close() error {
	p.closeOnce.Do(func() {
		close(p.closed)
		_ = p.send(kindClose, 0, nil) // if this is lost, the other end times out
		p.bus.mu.Lock()
		defer p.bus.mu.Unlock()
		delete(p.bus.pipes, p.key)
	})
	return nil
}
