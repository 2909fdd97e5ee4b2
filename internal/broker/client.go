package broker

import (
	"context"
	"errors"
	"net"
	"sync"

	"wheelhouse/internal/home"
	"wheelhouse/internal/node"
	"wheelhouse/internal/wire"
)

// A Starter starts a runner, and returns once it is listening.
type Starter func(ctx context.Context) error

// A Client is a node.Node that connects when it must, and again after a loss.
type Client struct {
	dir     home.Dir
	version string
	start   Starter

	mu     sync.Mutex // held while connecting
	link   *link
	closed bool
}

// NewClient returns a client of the home's runner. With a nil start it starts
// none, and its calls fail with ErrNoRunner if none is running.
func NewClient(dir home.Dir, version string, start Starter) *Client {
	return &Client{dir: dir, version: version, start: start}
}

// Run implements node.Node.
func (c *Client) Run(ctx context.Context, cell node.Call) (*node.Result, error) {
	rep, err := c.call(ctx, request{Run: &cell})
	return rep.Result, err
}

// Control implements node.Node.
func (c *Client) Control(ctx context.Context, control node.Control) (*node.Answer, error) {
	rep, err := c.call(ctx, request{Control: &control})
	return rep.Answer, err
}

// Panel starts the runner's panel if it is not running, and says how to reach it.
func (c *Client) Panel(ctx context.Context) (*Panel, error) {
	rep, err := c.call(ctx, request{Panel: true})
	return rep.Panel, err
}

// Status implements node.Node.
func (c *Client) Status(ctx context.Context) (*node.Status, error) {
	rep, err := c.call(ctx, request{Status: true})
	return rep.Status, err
}

// End implements node.Node.
func (c *Client) End(ctx context.Context, end node.End) error {
	_, err := c.call(ctx, request{End: &end})
	return err
}

// Close implements node.Node.
func (c *Client) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	if c.link != nil {
		c.link.close()
	}
	return nil
}

// errNotSent reports a request that did not reach the runner whole, so it did not run.
var errNotSent = node.Errorf(node.RunnerOffline, "the runner went away before it got the call, so nothing ran. Try again")

func (c *Client) call(ctx context.Context, req request) (rep reply, err error) {
	for range 2 {
		var l *link
		if l, err = c.connect(ctx); err != nil {
			return rep, err
		}
		if rep, err = l.call(ctx, req); !errors.Is(err, errNotSent) {
			break
		}
		l.close()
	}
	return rep, err
}

func (c *Client) connect(ctx context.Context) (*link, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, context.Canceled
	}
	if c.link != nil && !c.link.isLost() {
		return c.link, nil
	}
	var conn net.Conn
	var err error
	if c.start == nil {
		conn, err = dial(c.dir, c.version, toLook)
	} else {
		conn, err = dialOrStart(ctx, c.dir, c.version, c.start)
	}
	if err != nil {
		return nil, err
	}
	c.link = newLink(conn)
	return c.link, nil
}

// A link is one connection, with the calls that wait on it.
type link struct {
	socket net.Conn
	conn   *wire.Conn
	lost   chan struct{}

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]chan reply
}

func newLink(socket net.Conn) *link {
	l := &link{
		socket:  socket,
		conn:    wire.New(socket, socket, maxFrameBytes),
		lost:    make(chan struct{}),
		waiting: map[uint64]chan reply{},
	}
	go l.read()
	return l
}

func (l *link) read() {
	defer close(l.lost)
	defer l.socket.Close()
	for {
		var rep reply
		if _, err := l.conn.Receive(&rep); err != nil {
			return
		}
		if answered := l.forget(rep.ID); answered != nil {
			answered <- rep
		}
	}
}

func (l *link) forget(id uint64) chan reply {
	l.mu.Lock()
	defer l.mu.Unlock()
	answered := l.waiting[id]
	delete(l.waiting, id)
	return answered
}

func (l *link) isLost() bool {
	select {
	case <-l.lost:
		return true
	default:
		return false
	}
}

func (l *link) close() {
	l.socket.Close()
	<-l.lost
}

func (l *link) call(ctx context.Context, req request) (rep reply, err error) {
	answered := make(chan reply, 1)
	l.mu.Lock()
	l.lastID++
	req.ID = l.lastID
	l.waiting[req.ID] = answered
	l.mu.Unlock()
	defer l.forget(req.ID)

	if err := l.conn.Send(req, nil); err != nil {
		return rep, errNotSent
	}
	select {
	case rep = <-answered:
	case <-ctx.Done():
		_ = l.conn.Send(request{ID: req.ID, Cancel: true}, nil) // a lost connection cancels it too
		return rep, context.Cause(ctx)
	case <-l.lost:
		if len(answered) == 0 {
			return rep, &node.Error{Code: node.CommandUncertain, Uncertain: true, Message: "the runner stopped before it answered, so the call may " +
				"or may not have had its effect. Its tabs and store are gone, and the next call starts a new runner. Check before repeating anything"}
		}
		rep = <-answered
	}
	if rep.Error != nil {
		return rep, rep.Error
	}
	return rep, nil
}
