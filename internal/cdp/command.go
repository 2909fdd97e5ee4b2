package cdp

import (
	"context"
	"fmt"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/cdp/jsonv2"
)

// A Reply is the browser's answer to a command, which may not have arrived yet.
type Reply[R any] struct {
	conn *Conn
	id   int64
	done chan struct{}
	// raw and err are set before done is closed.
	raw jsonv2.Value
	err error
}

// Send queues a command, and returns at once.
func Send[P, R any](s *Session, command protocol.Command[P, R], params P) *Reply[R] {
	reply := &Reply[R]{conn: s.conn, id: s.conn.lastID.Add(1), done: make(chan struct{})}
	complete := func(raw jsonv2.Value, err error) {
		reply.raw = raw
		reply.err = err
		close(reply.done)
	}
	if err := s.enqueue(reply.id, command.Method, params, complete); err != nil {
		complete(nil, err)
	}
	return reply
}

// Then queues a command whose result is handled like an event, in the browser's order. If the
// command fails, handle is not called.
func Then[P, R any](s *Session, command protocol.Command[P, R], params P, handle func(R)) {
	complete := func(raw jsonv2.Value, err error) {
		var result R
		if err == nil && jsonv2.Unmarshal(raw, &result, lenient) == nil {
			handle(result)
		}
	}
	_ = s.enqueue(s.conn.lastID.Add(1), command.Method, params, complete) // a failure is not reported
}

func (s *Session) enqueue(id int64, method string, params any, complete func(jsonv2.Value, error)) error {
	c := s.conn
	message, err := jsonv2.Marshal(outgoingMessage{ID: id, Session: s.id, Method: method, Params: params}, lenient)
	if err != nil {
		return fmt.Errorf("encoding %s: %w", method, err)
	}
	if len(message) > maxCommandBytes {
		return ErrTooLarge
	}
	c.log.sent(method, message)

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return ErrClosed
	}
	if c.sessions[s.id] != s {
		return ErrDetached
	}
	c.pending[id] = pendingCommand{session: s, method: method, complete: complete}
	c.outbox = append(c.outbox, message)
	select {
	case c.wakeWriter <- struct{}{}:
	default:
	}
	return nil
}

// Done is closed once the answer is in.
func (r *Reply[R]) Done() <-chan struct{} { return r.done }

// Forget stops waiting for the answer. The browser still runs the command.
func (r *Reply[R]) Forget() {
	r.conn.mu.Lock()
	defer r.conn.mu.Unlock()
	delete(r.conn.pending, r.id)
}

// Err returns why the command failed, or nil. Done must be closed.
func (r *Reply[R]) Err() error { return r.err }

// Result decodes the answer. Done must be closed.
func (r *Reply[R]) Result() (result R, err error) {
	if r.err != nil {
		return result, r.err
	}
	err = jsonv2.Unmarshal(r.raw, &result, lenient)
	return result, err
}

// Wait returns the result, or the cause of ctx if ctx ends first.
func (r *Reply[R]) Wait(ctx context.Context) (result R, err error) {
	select {
	case <-r.done:
		return r.Result()
	case <-ctx.Done():
		r.Forget()
		return result, context.Cause(ctx)
	}
}
