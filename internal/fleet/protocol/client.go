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

// leaveTimeout is how long a client that is leaving waits for its sessions to be parked or closed.
const leaveTimeout = 3 * time.Second

// A Client is a api.Service that calls a server. It stays the same client when it connects again, to whichever server.
type Client struct {
	*rpc.Client
	lifetime context.Context
	cancel  context.CancelFunc
	link atomic.Pointer[rpc.Link]
}

// NewClient returns one that connects at its first call.
func NewClient(d *Dialer) *Client {
	c, path := &Client{}, ClientPath+"?client="+rand.Text()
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

// reconnectAfterLoss connects again after a loss, though there is no call to make, so that the client does not count as gone.
func (c *Client) reconnectAfterLoss(link *rpc.Link) {
	<-link.Lost()
	for {
		select {
		case <-time.After(time.Second):
		case <-c.lifetime.Done():
			return
		}
		if _, err := AskStay.Call(c.lifetime, c.Handler, rpc.None{}); !api.HasCode(err, api.ServerUnavailable) {
			return
		}
	}
}

// Close implements api.Service.
func (c *Client) Close() error {
	c.cancel()
	if c.link.Load() != nil {
		link := c.link.Load()
		ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
		defer cancel()
		_, _ = AskLeave.Call(ctx, link.Call, rpc.None{}) // the end of the connection says the same, later
	}
	return c.Client.Close()
}
