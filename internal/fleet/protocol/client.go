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

// leaveTime is how long a client that is leaving waits for its sessions to be parked or closed.
const leaveTime = 3 * time.Second

// A Client is a api.Service that calls a server. It stays the same client when it connects again, to whichever server.
type Client struct {
	*rpc.Client
	life context.Context
	end  context.CancelFunc
	link atomic.Pointer[rpc.Link]
}

// NewClient returns one that connects at its first call.
func NewClient(d *Dialer) *Client {
	c, path := &Client{}, ClientPath+"?client="+rand.Text()
	c.life, c.end = context.WithCancel(context.Background())
	c.Client = rpc.Dialing(func(ctx context.Context) (*rpc.Link, error) {
		conn, err := d.Dial(ctx, path)
		if err != nil {
			return nil, err
		}
		link := rpc.NewLink(conn, rpc.Limits{Patience: Patience})
		c.link.Store(link)
		task.Go(func() { c.stay(link) })
		return link, nil
	})
	return c
}

// stay connects again after a loss, though there is no call to make, so that the client does not count as gone.
func (c *Client) stay(link *rpc.Link) {
	<-link.Lost()
	for {
		select {
		case <-time.After(time.Second):
		case <-c.life.Done():
			return
		}
		if _, err := AskStay.Call(c.life, c.Handler, rpc.None{}); !api.HasCode(err, api.ServerUnavailable) {
			return
		}
	}
}

// Close implements api.Service.
func (c *Client) Close() error {
	c.end()
	if c.link.Load() != nil {
		link := c.link.Load()
		ctx, cancel := context.WithTimeout(context.Background(), leaveTime)
		defer cancel()
		_, _ = AskLeave.Call(ctx, link.Call, rpc.None{}) // the end of the connection says the same, later
	}
	return c.Client.Close()
}
