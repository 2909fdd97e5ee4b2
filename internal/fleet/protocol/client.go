package protocol

import (
	"context"
	"crypto/rand"
	"sync/atomic"
	"time"

	"wheelhouse/internal/broker"
	"wheelhouse/internal/node"
	"wheelhouse/internal/task"
)

// leaveTime is how long a client that is leaving waits for its sessions to be parked or closed.
const leaveTime = 3 * time.Second

// A Client is a node.Node that calls a server. It stays the same client when it connects again, to whichever server.
type Client struct {
	*broker.Client
	life context.Context
	end  context.CancelFunc
	link atomic.Pointer[broker.Link]
}

// NewClient returns one that connects at its first call.
func NewClient(d *Dialer) *Client {
	c, path := &Client{}, ClientPath+"?client="+rand.Text()
	c.life, c.end = context.WithCancel(context.Background())
	c.Client = broker.Dialing(func(ctx context.Context) (*broker.Link, error) {
		conn, err := d.Dial(ctx, path)
		if err != nil {
			return nil, err
		}
		link := broker.NewLink(conn, broker.Limits{Patience: Patience})
		c.link.Store(link)
		task.Go(func() { c.stay(link) })
		return link, nil
	})
	return c
}

// stay connects again after a loss, though there is no call to make, so that the client does not count as gone.
func (c *Client) stay(link *broker.Link) {
	<-link.Lost()
	for {
		select {
		case <-time.After(time.Second):
		case <-c.life.Done():
			return
		}
		if _, err := AskStay.Ask(c.life, c.Handler, broker.None{}); !node.HasCode(err, node.ServerUnavailable) {
			return
		}
	}
}

// Close implements node.Node.
func (c *Client) Close() error {
	if c.end(); c.link.Load() != nil {
		link := c.link.Load()
		ctx, cancel := context.WithTimeout(context.Background(), leaveTime)
		defer cancel()
		_, _ = AskLeave.Ask(ctx, link.Call, broker.None{}) // the end of the connection says the same, later
	}
	return c.Client.Close()
}
