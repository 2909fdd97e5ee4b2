package cdp

import (
	"log/slog"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/cdp/jsonv2"
)

// A Session is the part of a connection that belongs to one target, such as a page or a worker.
type Session struct {
	conn *Conn
	id   string

	// conn.mu guards these fields.
	handlers map[string]func(params jsonv2.Value)
	parent   *Session
	queue    *Queue
}

// Session returns the session with that id, and starts to accept its messages.
func (c *Conn) Session(id string) *Session {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sessions[id] == nil {
		c.sessions[id] = &Session{conn: c, id: id, handlers: map[string]func(jsonv2.Value){}}
	}
	return c.sessions[id]
}

// ID returns the session's id in CDP.
func (s *Session) ID() string { return s.id }

// SetQueue makes a Queue handle the session's events and replies, and those of its later children.
func (s *Session) SetQueue(queue *Queue) {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	s.queue = queue
}

// Child returns the session of a target that was attached through this one.
func (s *Session) Child(id string) *Session {
	child := s.conn.Session(id)
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	child.parent = s
	child.queue = s.queue
	return child
}

// IsWithin reports whether the session is other, or was attached through other at any depth.
func (s *Session) IsWithin(other *Session) bool {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	for at := s; at != nil; at = at.parent {
		if at == other {
			return true
		}
	}
	return false
}

// Detach forgets a session whose target has gone, and fails its commands. It detaches the
// session's children too, because the browser would have reported their end through this session.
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
	s.conn.failPending(s, ErrDetached)
	for _, child := range children {
		child.Detach()
	}
}

// FailPending fails the commands that a crashed target has not answered. Chromium keeps the
// session, and would leave them unanswered until the target is loaded again.
func (s *Session) FailPending() { s.conn.failPending(s, ErrDetached) }

// On sets the session's handler for an event. It panics if the event has a handler already, because
// two features that each wanted the event would otherwise break each other silently.
func On[E any](s *Session, event protocol.Event[E], handle func(*E)) {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	if s.handlers[event.Method] != nil {
		panic("cdp: the session already has a handler for " + event.Method)
	}
	s.handlers[event.Method] = func(params jsonv2.Value) {
		decoded := new(E)
		if err := jsonv2.Unmarshal(params, decoded, lenient); err != nil && len(params) > 0 {
			slog.Warn("unreadable event from the browser", "event", event.Method, "error", err)
			return
		}
		handle(decoded)
	}
}

func (s *Session) handleEvent(method string, params jsonv2.Value) {
	s.conn.mu.Lock()
	handle := s.handlers[method]
	isDetached := s.conn.sessions[s.id] != s
	s.conn.mu.Unlock()
	if handle != nil && !isDetached {
		handle(params)
	}
}
