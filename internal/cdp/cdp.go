// Package cdp is a client for the Chrome DevTools Protocol (CDP). It knows nothing about pages.
//
//	conn := cdp.New(transport)
//	version, err := cdp.Send(conn.Root(), browser.GetVersion, cdp.None{}).Wait(ctx)
//
// Send never blocks, so commands can be pipelined. A session's events and replies are handled in
// the order in which the browser sent them: once a reply is in, every earlier event of that
// session has been handled. An event handler may call Send, but must never wait for a reply.
//
// One goroutine reads all the sessions of a connection, and by default it also runs their
// handlers. A session whose handlers may wait for a mutex must be given a Queue.
package cdp

import (
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/cdp/jsonv2"

	"wheelhouse/internal/task"
)

// None is the parameters, or the result, of a command that has none.
type None = protocol.Empty

// Untyped returns a command that takes a map. It is for sending a zero value that the command's
// own parameter struct would omit.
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

// lenient accepts invalid UTF-8, so that a lone surrogate in a page's text does not fail the
// whole message.
var lenient = jsonv2.AllowInvalidUTF8(true)

type incomingMessage struct {
	ID      int64        `json:"id"`
	Session string       `json:"sessionId"`
	Method  string       `json:"method"`
	Params  jsonv2.Value `json:"params"`
	Result  jsonv2.Value `json:"result"`
	Error   *Error       `json:"error"`
}

type outgoingMessage struct {
	ID      int64  `json:"id"`
	Session string `json:"sessionId,omitempty"`
	Method  string `json:"method"`
	Params  any    `json:"params"`
}

// A Conn is a connection to one browser.
type Conn struct {
	transport Transport
	root      *Session
	// wakeWriter has a value when the outbox may have messages.
	wakeWriter chan struct{}
	done       chan struct{}
	goroutines task.Group
	lastID     atomic.Int64
	// log is nil unless WHEELHOUSE_DEBUG asks for the traffic.
	log *trafficLog

	// mu guards the fields below, and the mutable fields of every Session.
	mu       sync.Mutex
	outbox   [][]byte
	pending  map[int64]pendingCommand
	sessions map[string]*Session
	closed   bool
}

// A pendingCommand has been sent, and has no reply yet.
type pendingCommand struct {
	session  *Session
	method   string
	complete func(result jsonv2.Value, err error)
}

// New starts to read from a transport. The Conn closes the transport when it ends.
func New(transport Transport) *Conn {
	c := &Conn{
		transport:  transport,
		wakeWriter: make(chan struct{}, 1),
		done:       make(chan struct{}),
		log:        trafficLogFromEnvironment(),
		pending:    map[int64]pendingCommand{},
		sessions:   map[string]*Session{},
	}
	c.root = c.Session("")
	c.goroutines.Go(c.readLoop)
	c.goroutines.Go(c.writeLoop)
	return c
}

// Root returns the session of the browser itself.
func (c *Conn) Root() *Session { return c.root }

// Done is closed when the connection has ended, and every unanswered command has failed.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Close ends the connection and waits for its reader and its writer.
func (c *Conn) Close() {
	c.transport.Close()
	c.goroutines.Wait()
}

func (c *Conn) readLoop() {
	defer close(c.done)
	for {
		raw, err := c.transport.Read()
		if err != nil {
			break
		}
		var message incomingMessage
		if err := jsonv2.Unmarshal(raw, &message, lenient); err != nil {
			slog.Warn("unreadable message from the browser", "error", err)
			continue
		}
		c.dispatch(&message, raw)
	}
	c.transport.Close()
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.failPending(nil, ErrClosed)
}

// dispatch handles a message now, or passes it to its session's Queue.
func (c *Conn) dispatch(message *incomingMessage, raw []byte) {
	c.mu.Lock()
	command, isReply := c.pending[message.ID]
	delete(c.pending, message.ID)
	session, method := c.sessions[message.Session], message.Method
	if isReply {
		session, method = command.session, command.method
	}
	var queue *Queue
	if session != nil {
		queue = session.queue
	}
	c.mu.Unlock()
	// The result of a forgotten command is not logged. Its method is unknown, so it may hold cookies.
	if method != "" || message.Error != nil {
		c.log.received(method, raw)
	}

	var handle func()
	switch {
	case isReply && message.Error != nil:
		handle = func() { command.complete(nil, message.Error) }
	case isReply:
		handle = func() { command.complete(message.Result, nil) }
	case session != nil && message.Method != "":
		handle = func() { session.handleEvent(message.Method, message.Params) }
	default:
		return
	}
	if queue == nil {
		task.Run(handle) // a panic in one handler must not end the connection
		return
	}
	queue.postMessage(handle, len(raw))
}

func (c *Conn) writeLoop() {
	for {
		select {
		case <-c.done:
			return
		case <-c.wakeWriter:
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

// failPending fails the unanswered commands of a session, or of all sessions if session is nil.
func (c *Conn) failPending(session *Session, err error) {
	var failed []pendingCommand
	c.mu.Lock()
	for id, command := range c.pending {
		if session == nil || command.session == session {
			failed = append(failed, command)
			delete(c.pending, id)
		}
	}
	c.mu.Unlock()
	for _, command := range failed {
		command.complete(nil, err)
	}
}
