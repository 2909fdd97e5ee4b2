package computer

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"wheelhouse/internal/egress"
	"wheelhouse/internal/guest/link"
	"wheelhouse/internal/node"
	"wheelhouse/internal/proc"
)

const (
	startTime = 45 * time.Second
	// leaveTime is how long a guest has to end what it started, before it is killed.
	leaveTime = 3 * time.Second
	// maxConnections bounds those that a desktop has through the proxy.
	maxConnections = 128
)

// A guest is a running one, with the process that leads to it.
type guest struct {
	desktop *desktop
	client  *link.Client
	info    link.Info
	proxy   *egress.Proxy
	// close ends the process, and reports if something of it may be left.
	close func() error
	// root returns a second guest that runs as root, for a provider that has one.
	root func() (*guest, error)
}

// A plan is how a provider starts a guest.
type plan struct {
	cmd   *exec.Cmd
	setup link.Setup
	// cleanUp, if set, runs after the process has ended.
	cleanUp func() error
	// asRoot, if set, starts a second guest beside the first.
	asRoot func() *exec.Cmd
}

func (d *desktop) start(ctx context.Context) (*guest, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, startTime, &link.Lost{Why: "it did not answer within " + startTime.String()})
	defer cancel()
	p, err := providers[d.spec.Provider](ctx, d)
	if err != nil {
		return nil, err
	}
	g, err := d.launch(ctx, p)
	if err != nil {
		return nil, err
	}
	if p.setup.Proxy {
		network := d.network
		network.Policy, network.CA = node.Managed, ""
		if g.proxy, err = egress.Start(egress.Options{Network: network, Ports: d.pool.options.Ports}); err != nil {
			return nil, errors.Join(err, g.close())
		}
		d.pool.tasks.Go(g.relay)
	}
	if p.asRoot != nil {
		g.root = sync.OnceValues(func() (*guest, error) {
			ctx, cancel := context.WithTimeout(context.Background(), startTime)
			defer cancel()
			root, err := d.launch(ctx, plan{cmd: p.asRoot(), setup: link.Setup{Headless: true}})
			if err == nil {
				d.pool.tasks.Go(func() {
					<-g.client.Done()
					root.client.Close("the desktop stopped")
					_ = root.close() // it goes with the first
				})
			}
			return root, err
		})
	}
	return g, nil
}

// launch runs a plan's process, and greets the guest in it. If it fails, nothing is left.
func (d *desktop) launch(ctx context.Context, p plan) (*guest, error) {
	cleanUp := func() error { return nil }
	if p.cleanUp != nil {
		cleanUp = p.cleanUp
	}
	var said proc.Excerpt
	to, errIn := p.cmd.StdinPipe()
	from, theirs, errOut := os.Pipe() // which, unlike the command's own, stays readable after it has ended
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = theirs, &said, 100*time.Millisecond
	proc.Detach(p.cmd)
	err := errors.Join(errIn, errOut, p.cmd.Start())
	if theirs.Close(); err != nil {
		from.Close()
		return nil, node.Errorf(node.ComputerUnavailable, "the desktop did not start: %v", errors.Join(err, cleanUp()))
	}
	g, exited := &guest{desktop: d}, make(chan struct{})
	go func() {
		_ = p.cmd.Wait() // its last words say more than its status
		close(exited)
	}()
	g.close = sync.OnceValue(func() error {
		to.Close()
		select {
		case <-exited:
		case <-time.After(leaveTime):
			proc.KillGroup(p.cmd.Process)
			<-exited
		}
		from.Close()
		return cleanUp()
	})
	p.setup.Directory = d.spec.Directory
	if g.client, err = link.Dial(ctx, from, to); err == nil {
		if g.info, _, err = link.Call(ctx, g.client, link.Start, p.setup, nil); err == nil {
			return g, nil
		}
		g.client.Close("it did not start")
	}
	_ = g.close() // the next start tries again
	if _, worded := errors.AsType[*node.Error](err); worded || errors.Is(err, context.Canceled) {
		return nil, err
	}
	return nil, node.Errorf(node.ComputerUnavailable, "the %s desktop did not start: %v, saying %.400q. Nothing was run anywhere else. `wheelhouse doctor` with the same flags checks it",
		d.spec.Provider, err, strings.TrimSpace(said.String()))
}

// relay carries the connections of the guest's programs to the proxy, until the link ends.
func (g *guest) relay() {
	defer g.proxy.Close()
	ctx, cancel := context.WithCancel(context.Background())
	var carrying sync.WaitGroup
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

// A connection is one that a program made to the guest's proxy port.
type connection struct {
	ctx    context.Context
	client *link.Client
	number int
	unread []byte
}

func (c *connection) Read(p []byte) (n int, err error) {
	if len(c.unread) == 0 {
		if _, c.unread, err = link.Call(c.ctx, c.client, link.Receive, c.number, nil); err != nil || len(c.unread) == 0 || len(c.unread) > link.ChunkBytes {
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
