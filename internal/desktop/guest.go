package desktop

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/guest/link"
	"wheelhouse/internal/proc"
	"wheelhouse/internal/task"
)

const (
	startTime = 45 * time.Second
	// leaveTime is how long a guest has to end what it started, before it is killed.
	leaveTime = 3 * time.Second
)

// A guest is a running one, with the process that leads to it.
type guest struct {
	desktop *desktop
	client  *link.Client
	info    link.Info
	proxy   *egress.Proxy
	// close ends the process, and reports if something of it may be left.
	close func() error
	plan  plan
	// root is a second guest that runs as root, for a provider that has one.
	root    atomic.Pointer[guest]
	rooting sync.Mutex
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
	ctx, cancel := context.WithTimeoutCause(
		ctx,
		startTime,
		&link.Lost{Why: "it did not answer within " + startTime.String()},
	)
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
		network.Policy, network.CA = api.Managed, ""
		g.proxy, err = egress.Start(egress.Options{Network: network, Ports: d.pool.options.Ports})
		if err != nil {
			return nil, errors.Join(err, g.close())
		}
		d.pool.tasks.Go(g.relay)
	}
	return g, nil
}

// asRoot returns the second guest, starting it if it must.
func (g *guest) asRoot(ctx context.Context) (*guest, error) {
	g.rooting.Lock()
	defer g.rooting.Unlock()
	if root := g.root.Load(); root != nil && root.client.Err() == nil {
		return root, nil
	}
	ctx, cancel := context.WithTimeout(ctx, startTime)
	defer cancel()
	d := g.desktop
	root, err := d.launch(
		ctx,
		plan{cmd: g.plan.asRoot(), setup: link.Setup{Headless: true, Proxied: g.plan.setup.Proxy}},
	)
	if err != nil {
		return nil, err
	}
	d.pool.tasks.Go(func() {
		select {
		case <-g.client.Done():
		case <-root.client.Done():
		}
		root.client.Close("the desktop stopped")
		_ = root.close() // it goes with the first
	})
	g.root.Store(root)
	d.pool.mu.Lock()
	defer d.pool.mu.Unlock()
	d.unsettled = d.unsettled || len(d.persons) > 0
	return root, nil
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
	theirs.Close()
	if err != nil {
		from.Close()
		return nil, api.Errorf(api.ComputerUnavailable, "the desktop did not start: %v", errors.Join(err, cleanUp()))
	}
	g, exited := &guest{desktop: d, plan: p}, make(chan struct{})
	task.Go(func() {
		_ = p.cmd.Wait() // its last words say more than its status
		close(exited)
	})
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
	g.client, err = link.Dial(ctx, from, to)
	if err == nil {
		g.info, _, err = link.Call(ctx, g.client, link.Start, p.setup, nil)
		if err == nil {
			return g, nil
		}
		g.client.Close("it did not start")
	}
	_ = g.close() // the next start tries again
	if _, worded := errors.AsType[*api.Error](err); worded || errors.Is(err, context.Canceled) {
		return nil, err
	}
	return nil, api.Errorf(
		api.ComputerUnavailable,
		"the %s desktop did not start: %v, saying %.400q. Nothing was run anywhere else. "+
			"`wheelhouse doctor` with the same flags checks it",
		d.spec.Provider,
		err,
		strings.TrimSpace(said.String()),
	)
}
