// Package cdp speaks the Chrome DevTools Protocol. It knows no pages.
//
//	conn := cdp.New(transport)
//	version, err := cdp.Send(conn.Root(), browser.GetVersion, cdp.None{}).Wait(ctx)
//
// Send never blocks, so commands can be pipelined. Event handlers run on the
// goroutine that reads, in the browser's order: once a reply is in, every
// earlier event has been handled. A handler may Send, but must never wait.
package cdp

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/cdp/jsonv2"

	"wheelhouse/internal/task"
)

// None is the parameters, or the result, of a command that has none.
type None = protocol.Empty

// Untyped returns a command that takes a map, for a zero that its own parameters would leave out.
func Untyped[P, R any](command protocol.Command[P, R]) protocol.Command[map[string]any, R] {
	return protocol.Command[map[string]any, R](command)
}

// A Transport carries whole messages. Close must unblock Read and Write.
type Transport interface {
	Read() ([]byte, error)
	Write([]byte) error
	Close() error
}

// The errors of a command whose receiver has gone.
var (
	ErrClosed   = errors.New("the connection to the browser closed")
	ErrDetached = errors.New("the target has gone")
)

// An Error is the browser's refusal of a command.
type Error struct {
	Message string `json:"message"`
	Data    string `json:"data"`
}

func (e *Error) Error() string {
	if e.Data != "" {
		return e.Message + ": " + e.Data
	}
	return e.Message
}

// A page's lone surrogate must not fail the message that carries it.
var lenient = jsonv2.AllowInvalidUTF8(true)

type incoming struct {
	ID      int64        `json:"id"`
	Session string       `json:"sessionId"`
	Method  string       `json:"method"`
	Params  jsonv2.Value `json:"params"`
	Result  jsonv2.Value `json:"result"`
	Error   *Error       `json:"error"`
}

type outgoing struct {
	ID      int64  `json:"id"`
	Session string `json:"sessionId,omitempty"`
	Method  string `json:"method"`
	Params  any    `json:"params"`
}

// A Conn is a connection to one browser.
type Conn struct {
	transport Transport
	root      *Session
	wake      chan struct{}
	done      chan struct{}
	running   task.Group
	lastID    atomic.Int64

	mu       sync.Mutex
	outbox   [][]byte
	pending  map[int64]pending
	sessions map[string]*Session
	closed   bool
}

type pending struct {
	session *Session
	settle  func(jsonv2.Value, error)
}

// New starts to read from a transport, which it then owns.
func New(transport Transport) *Conn {
	c := &Conn{
		transport: transport,
		wake:      make(chan struct{}, 1),
		done:      make(chan struct{}),
		pending:   map[int64]pending{},
		sessions:  map[string]*Session{},
	}
	c.root = c.Session("")
	c.running.Go(c.read)
	c.running.Go(c.write)
	return c
}

// Root returns the session of the browser itself.
func (c *Conn) Root() *Session { return c.root }

// Done is closed when the connection has ended, and every command has failed.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Close ends the connection and waits for its goroutines.
func (c *Conn) Close() {
	c.transport.Close()
	c.running.Wait()
}

func (c *Conn) read() {
	defer close(c.done)
	for {
		raw, err := c.transport.Read()
		if err != nil {
			break
		}
		var m incoming
		if err := jsonv2.Unmarshal(raw, &m, lenient); err != nil {
			slog.Warn("unreadable message from the browser", "error", err)
			continue
		}
		c.dispatch(&m)
	}
	c.transport.Close()
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.fail(nil, ErrClosed)
}

func (c *Conn) dispatch(m *incoming) {
	defer func() { // an event that a handler did not foresee must not end every session
		if fault := recover(); fault != nil {
			slog.Error("panic", "event", m.Method, "fault", fault, "stack", string(debug.Stack()))
		}
	}()
	c.mu.Lock()
	call, isReply := c.pending[m.ID]
	delete(c.pending, m.ID)
	var handle func(jsonv2.Value)
	if session := c.sessions[m.Session]; session != nil {
		handle = session.handlers[m.Method]
	}
	c.mu.Unlock()

	switch {
	case isReply && m.Error != nil:
		call.settle(nil, m.Error)
	case isReply:
		call.settle(m.Result, nil)
	case handle != nil:
		handle(m.Params)
	}
}

func (c *Conn) write() {
	for {
		select {
		case <-c.done:
			return
		case <-c.wake:
		}
		c.mu.Lock()
		batch := c.outbox
		c.outbox = nil
		c.mu.Unlock()
		for _, message := range batch {
			if c.transport.Write(message) != nil {
				c.transport.Close()
				return
			}
		}
	}
}

// fail settles the waiting commands of a session, or of all if it is nil.
func (c *Conn) fail(session *Session, err error) {
	var failed []pending
	c.mu.Lock()
	for id, call := range c.pending {
		if session == nil || call.session == session {
			failed = append(failed, call)
			delete(c.pending, id)
		}
	}
	c.mu.Unlock()
	for _, call := range failed {
		call.settle(nil, err)
	}
}

// A Session is the part of a connection that belongs to one target.
type Session struct {
	conn *Conn
	id   string
	// These are guarded by conn.mu.
	handlers map[string]func(jsonv2.Value)
	parent   *Session
}

// Session returns the session with that id, and starts to listen to it.
func (c *Conn) Session(id string) *Session {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sessions[id] == nil {
		c.sessions[id] = &Session{conn: c, id: id, handlers: map[string]func(jsonv2.Value){}}
	}
	return c.sessions[id]
}

// ID returns the browser's name for the session.
func (s *Session) ID() string { return s.id }

// Child returns the session of a target that was attached through this one.
func (s *Session) Child(id string) *Session {
	child := s.conn.Session(id)
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	child.parent = s
	return child
}

// Detach forgets a session whose target has gone, and fails its commands. Its children go too, since news of them came through it.
func (s *Session) Detach() {
	var children []*Session
	s.conn.mu.Lock()
	delete(s.conn.sessions, s.id)
	for _, other := range s.conn.sessions {
		if other.parent == s {
			children = append(children, other)
		}
	}
	s.conn.mu.Unlock()
	s.conn.fail(s, ErrDetached)
	for _, child := range children {
		child.Detach()
	}
}

// On sets the session's handler for an event.
func On[E any](s *Session, event protocol.Event[E], handle func(*E)) {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	s.handlers[event.Method] = func(params jsonv2.Value) {
		e := new(E)
		if err := jsonv2.Unmarshal(params, e, lenient); err != nil && len(params) > 0 {
			slog.Warn("unreadable event from the browser", "event", event.Method, "error", err)
			return
		}
		handle(e)
	}
}

// A Reply is the answer to a command, once it comes.
type Reply[R any] struct {
	session *Session
	done    chan struct{}
	raw     jsonv2.Value
	err     error
	forget  func()
}

// Send queues a command.
func Send[P, R any](s *Session, command protocol.Command[P, R], params P) *Reply[R] {
	reply := &Reply[R]{session: s, done: make(chan struct{})}
	settle := func(raw jsonv2.Value, err error) {
		reply.raw, reply.err = raw, err
		close(reply.done)
	}
	var err error
	reply.forget, err = s.enqueue(command.Method, params, settle)
	if err != nil {
		settle(nil, err)
	}
	return reply
}

// Then queues a command whose result is handled as an event is, in the browser's order. If it fails, handle is not called.
func Then[P, R any](s *Session, command protocol.Command[P, R], params P, handle func(R)) {
	_, _ = s.enqueue(command.Method, params, func(raw jsonv2.Value, err error) { // as above
		if result, err := (&Reply[R]{raw: raw, err: err}).decode(); err == nil {
			handle(result)
		}
	})
}

func (s *Session) enqueue(method string, params any, settle func(jsonv2.Value, error)) (forget func(), err error) {
	c := s.conn
	id := c.lastID.Add(1)
	message, err := jsonv2.Marshal(outgoing{ID: id, Session: s.id, Method: method, Params: params}, lenient)
	if err != nil {
		return func() {}, fmt.Errorf("encoding %s: %w", method, err)
	}
	if len(message) > maxCommandBytes {
		return func() {}, ErrTooLarge
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return func() {}, ErrClosed
	}
	if c.sessions[s.id] != s {
		return func() {}, ErrDetached
	}
	c.pending[id] = pending{s, settle}
	c.outbox = append(c.outbox, message)
	select {
	case c.wake <- struct{}{}:
	default:
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.pending, id)
	}, nil
}

// Session returns the session to which the command was sent.
func (r *Reply[R]) Session() *Session { return r.session }

// Done is closed once the answer is in.
func (r *Reply[R]) Done() <-chan struct{} { return r.done }

// Forget stops waiting for the answer. The command itself cannot be recalled.
func (r *Reply[R]) Forget() { r.forget() }

// Wait returns the result, or the cause of ctx if that ends first.
func (r *Reply[R]) Wait(ctx context.Context) (result R, err error) {
	select {
	case <-r.done:
		return r.decode()
	case <-ctx.Done():
		r.forget()
		return result, context.Cause(ctx)
	}
}

func (r *Reply[R]) decode() (result R, err error) {
	if r.err != nil {
		return result, r.err
	}
	err = jsonv2.Unmarshal(r.raw, &result, lenient)
	return result, err
}
