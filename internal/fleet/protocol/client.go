package protocol

import (
	"context"
	"crypto/rand"
	"sync/atomic"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/task"
)

// leaveTimeout is how long Close waits for the client's sessions to be parked or closed.
const leaveTimeout = 3 * time.Second

// A Client is an api.Service that calls a fleet over a WebSocket. It sends the same random ID each
// time that it connects, so runners see one client even if it moves to another server.
type Client struct {
	*rpc.Client
	lifetime context.Context
	cancel   context.CancelFunc
	link     atomic.Pointer[rpc.Link]
}

// NewClient returns a Client that connects at its first call.
func NewClient(d *Dialer) *Client {
	c := &Client{}
	path := ClientPath + "?client=" + rand.Text()
	c.lifetime, c.cancel = context.WithCancel(context.Background())
	c.Client = rpc.NewDialingClient(func(ctx context.Context) (*rpc.Link, error) {
		conn, err := d.Dial(ctx, path)
		if err != nil {
			return nil, err
		}
		link := rpc.NewLink(conn, rpc.Limits{SilenceTimeout: SilenceTimeout})
		c.link.Store(link)
		task.Go(func() { c.reconnectAfterLoss(link) })
		return link, nil
	})
	return c
}

// reconnectAfterLoss waits for link to be lost, and then reconnects even though no call needs it.
// Otherwise the runners would drop this client after ReconnectGrace.
func (c *Client) reconnectAfterLoss(link *rpc.Link) {
	<-link.Lost()
	for {
		select {
		case <-time.After(time.Second):
		case <-c.lifetime.Done():
			return
		}
		_, err := AskStay.Call(c.lifetime, c.Handler, rpc.None{})
		if !api.HasCode(err, api.ServerUnavailable) {
			return
		}
	}
}

// Close implements api.Service.
func (c *Client) Close() error {
	c.cancel()
	if link := c.link.Load(); link != nil {
		ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
		defer cancel()
		// If this fails, the runners drop the client when ReconnectGrace has passed.
		_, _ = AskLeave.Call(ctx, link.Call, rpc.None{})
	}
	return c.Client.Close()
}
