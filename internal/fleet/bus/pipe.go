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
	// windowChunks is how many chunks may be unread, and creditStep how many are acknowledged at once.
	windowChunks     = 128
	creditStep = windowChunks / 4
	dialTimeout   = 2 * time.Second
)

// A message is its kind, 1 if the dialling end sent it, the pipe's id, a number, and then its content.
const (
	// kindOpen holds the id of the server that dials.
	kindOpen byte = iota
	// kindData is numbered from 1.
	kindData
	kindCredit
	kindClose

	headerBytes = 2 + len(pipeKey{}.id) + 8
)

type pipeKey struct {
	id      [16]byte
	dialled bool
}

// A Pipe is a byte stream between two servers. Core NATS delivers at most once, so a gap ends it.
// It does not notice an end that falls silent.
type Pipe struct {
	bus     *Bus
	key     pipeKey
	subject string
	inbox   chan []byte
	// unacknowledged has one entry for each chunk that the other end has not read.
	unacknowledged chan struct{}
	closed         chan struct{}
	closeOnce        sync.Once

	// Each of these belongs to one goroutine: the writer, the subscription, and the reader.
	sent, received, read uint64
	unread               []byte
}

// Listen has accept take the pipes that are dialled to that id. It must not wait.
func (b *Bus) Listen(id string, accept func(*Pipe)) error {
	b.id, b.accept = id, accept
	subscription, err := b.Conn.Subscribe(subjectPrefix+id, b.receive)
	if err != nil {
		return err
	}
	return subscription.SetPendingLimits(-1, -1) // the windows bound it
}

// Dial opens a pipe to the server with that id, which may be this one.
func (b *Bus) Dial(ctx context.Context, id string) (*Pipe, error) {
	key := pipeKey{dialled: true}
	_, _ = rand.Read(key.id[:]) // never fails
	p := b.newPipe(key, id)
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if _, err := b.Conn.RequestWithContext(ctx, p.subject, p.message(kindOpen, 0, []byte(b.id))); err != nil {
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
	kind, key := m.Data[0], pipeKey{id: [16]byte(m.Data[2:]), dialled: m.Data[1] == 0}
	number, content := binary.BigEndian.Uint64(m.Data[headerBytes-8:]), m.Data[headerBytes:]
	b.mu.Lock()
	p := b.pipes[key]
	b.mu.Unlock()
	switch {
	case p == nil && kind == kindOpen:
		p = b.newPipe(key, string(content))
		_ = m.Respond(nil) // or the pipe stays silent, and is given up
		b.accept(p)
	case p == nil:
	case kind == kindData && number == p.received+1 && len(p.inbox) < windowChunks:
		p.received++
		p.inbox <- content
	case kind == kindCredit:
		for range min(creditStep, len(p.unacknowledged)) {
			<-p.unacknowledged
		}
	default:
		p.Close()
	}
}

func (p *Pipe) message(kind byte, number uint64, content []byte) []byte {
	message := append(make([]byte, 0, headerBytes+len(content)), kind, map[bool]byte{true: 1}[p.key.dialled])
	return append(binary.BigEndian.AppendUint64(append(message, p.key.id[:]...), number), content...)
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
		if p.read%creditStep == 0 && p.send(kindCredit, 0, nil) != nil {
			p.Close()
		}
	}
	n := copy(into, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}

// Close ends the pipe, at both ends if it can.
func (p *Pipe) Close() error {
	p.closeOnce.Do(func() {
		close(p.closed)
		_ = p.send(kindClose, 0, nil) // or the other end finds it silent
		p.bus.mu.Lock()
		defer p.bus.mu.Unlock()
		delete(p.bus.pipes, p.key)
	})
	return nil
}
