package rpc

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"wheelhouse/internal/home"
)

// A Starter starts a runner, and returns once it is listening.
type Starter func(ctx context.Context) error

// A Client is an api.Service that connects at its first call, and reconnects after a loss.
type Client struct {
	Handler
	dial func(context.Context) (*Link, error)
	// local is nil unless the runner is on this machine.
	local *localCaller

	// mu guards the fields below. It is held while connecting.
	mu     sync.Mutex
	link   *Link
	closed bool
	// failure is the error of the last dial. Calls that were waiting for that dial get it too.
	failure  error
	failedAt time.Time
}

// NewDialingClient returns a client that connects through dial.
func NewDialingClient(dial func(context.Context) (*Link, error)) *Client {
	c := &Client{dial: dial}
	c.Handler = c.call
	return c
}

// NewClient returns a client of the home's runner. With a nil start it starts
// none, and its calls fail with ErrNoRunner if none is running.
func NewClient(dir home.Dir, version string, start Starter) *Client {
	c := NewDialingClient(func(ctx context.Context) (_ *Link, err error) {
		var conn net.Conn
		if start == nil {
			conn, err = dial(dir, version, intentInspect)
		} else {
			conn, err = dialOrStart(ctx, dir, version, start)
		}
		if err != nil {
			return nil, err
		}
		return NewLink(conn, Limits{}), nil
	})
	c.local = &localCaller{pingInterval: pingInterval, lastAnswers: map[string]lastAnswer{}}
	return c
}

// Close implements api.Service.
func (c *Client) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	if c.link != nil {
		c.link.Close()
	}
	return nil
}

func (c *Client) call(ctx context.Context, req Request) (rep Reply, err error) {
	for range 2 {
		var l *Link
		l, err = c.connect(ctx)
		if err != nil {
			return rep, err
		}
		if c.local != nil {
			rep, err = c.local.call(ctx, l, req)
		} else {
			rep, err = l.Call(ctx, req)
		}
		if !errors.Is(err, ErrNotSent) {
			break
		}
	}
	return rep, err
}

func (c *Client) connect(ctx context.Context) (*Link, error) {
	calledAt := time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.closed:
		return nil, context.Canceled
	case c.link != nil && !c.link.isLost():
		return c.link, nil
	case c.failedAt.After(calledAt):
		return nil, c.failure
	}
	link, err := c.dial(ctx)
	c.link = link
	if err != nil && ctx.Err() == nil {
		c.failure, c.failedAt = err, time.Now()
	}
	return link, err
}
