package desktop

import (
	"context"
	"io"
	"net"
	"slices"

	"wheelhouse/internal/guest/link"
	"wheelhouse/internal/task"
)

// maxConnections bounds a desktop's connections through the proxy.
const maxConnections = 128

// relay carries the connections of the guest's programs to the proxy, until the link ends.
func (g *guest) relay() {
	defer g.proxy.Close()
	ctx, cancel := context.WithCancel(context.Background())
	var carrying task.Group
	defer carrying.Wait()
	defer cancel()
	for slots := make(chan struct{}, maxConnections); ; {
		select {
		case slots <- struct{}{}:
		case <-g.client.Done():
			return
		}
		number, _, err := link.Call(ctx, g.client, link.Accept, link.None{}, nil)
		if err != nil {
			return
		}
		near, far := net.Pipe()
		g.proxy.Adopt(far)
		remote := &connection{ctx: ctx, client: g.client, number: number}
		carrying.Go(func() {
			_, _ = io.Copy(near, remote) // each end sees the other's failure as a close
			near.Close()
		})
		carrying.Go(func() {
			defer context.AfterFunc(ctx, func() { near.Close() })()
			_, _ = io.Copy(remote, near)
			_, _, _ = link.Call(ctx, g.client, link.HangUp, number, nil)
			<-slots
		})
	}
}

// A connection is a TCP connection that a program in the desktop made to the guest's proxy port.
type connection struct {
	ctx    context.Context
	client *link.Client
	number int
	unread []byte
}

func (c *connection) Read(p []byte) (n int, err error) {
	if len(c.unread) == 0 {
		_, c.unread, err = link.Call(c.ctx, c.client, link.Receive, c.number, nil)
		if err != nil || len(c.unread) == 0 || len(c.unread) > link.ChunkBytes {
			return 0, io.EOF
		}
	}
	n = copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *connection) Write(p []byte) (int, error) {
	_, _, err := link.Call(c.ctx, c.client, link.Send, c.number, slices.Clone(p))
	return len(p), err
}
