package desktop

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cgroup"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/guest/link"
	"wheelhouse/internal/proc"
	"wheelhouse/internal/task"
)

const (
	// planTimeout bounds a provider's preparations. Rootless Podman may copy a whole image in them.
	planTimeout  = 2 * time.Minute
	startTimeout = 45 * time.Second
	// exitTimeout is how long a guest has to stop its programs and exit, before it is killed.
	exitTimeout = 3 * time.Second
)

// A guest is a connection to a running `wheelhouse guest`, and the local process that carries it.
type guest struct {
	desktop *desktop
	client  *link.Client
	info    link.Info
	proxy   *egress.Proxy
	// close stops the process. It returns an error if something, such as a container, may remain.
	close func() error
	plan  launchPlan
	// watcher is nil for a provider that has no limits.
	watcher *limitWatcher
	// root is a second guest that runs as root, for a provider that has one.
	root   atomic.Pointer[guest]
	rootMu sync.Mutex // held while root is started, so that only one is
}

// A launchPlan says how a provider starts a guest.
type launchPlan struct {
	cmd   *exec.Cmd
	setup link.Setup
	// cleanUp, if set, runs after the process has ended.
	cleanUp func() error
	// asRoot, if set, starts a second guest beside the first.
	asRoot func() *exec.Cmd
	// limit, if set, is called as soon as the process has started. It returns the desktop's cgroup,
	// which is removed with the desktop.
	limit func(ctx context.Context, pid int) cgroup.Group
	// findCgroup, if set, returns the cgroup that something else has made for a guest that answers.
	findCgroup func() cgroup.Group
}

func (d *desktop) start(ctx context.Context) (*guest, error) {
	planCtx, cancelPlan := context.WithTimeout(ctx, planTimeout)
	defer cancelPlan()
	p, err := providers[d.spec.Provider](planCtx, d)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(
		ctx,
		startTimeout,
		&link.Lost{Why: "it did not answer within " + startTimeout.String()},
	)
	defer cancel()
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

// watchLimits starts the limitWatcher of a sandbox or a container. group is the sandbox's cgroup.
func (g *guest) watchLimits(group cgroup.Group) {
	switch {
	case g.plan.findCgroup != nil:
		group = g.plan.findCgroup()
	case g.plan.limit == nil:
		return
	}
	g.watcher = newLimitWatcher(g, group)
	g.desktop.pool.tasks.Go(g.watcher.run)
}

// asRoot returns the guest that runs as root, and starts it if needed.
func (g *guest) asRoot(ctx context.Context) (*guest, error) {
	g.rootMu.Lock()
	defer g.rootMu.Unlock()
	if root := g.root.Load(); root != nil && root.client.Err() == nil {
		return root, nil
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	d := g.desktop
	root, err := d.launch(
		ctx,
		launchPlan{
			cmd:   g.plan.asRoot(),
			setup: link.Setup{Headless: true, Limited: true, Proxied: g.plan.setup.Proxy},
		},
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
		_ = root.close() // the main guest's close reports what remains
	})
	g.root.Store(root)
	d.pool.mu.Lock()
	defer d.pool.mu.Unlock()
	d.handoverPending = d.handoverPending || len(d.takenOver) > 0
	return root, nil
}

// launch runs a plan's process, and does the handshake with its guest. It cleans up if that fails.
func (d *desktop) launch(ctx context.Context, p launchPlan) (*guest, error) {
	cleanUp := func() error { return nil }
	if p.cleanUp != nil {
		cleanUp = p.cleanUp
	}
	var stderr proc.Excerpt
	stdin, errIn := p.cmd.StdinPipe()
	// Unlike cmd.StdoutPipe, this pipe stays readable after the process has exited.
	stdout, childStdout, errOut := os.Pipe()
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = childStdout, &stderr, 100*time.Millisecond
	proc.Detach(p.cmd)
	err := errors.Join(errIn, errOut, p.cmd.Start())
	childStdout.Close()
	if err != nil {
		stdout.Close()
		return nil, api.Errorf(
			api.ComputerUnavailable, "the desktop did not start: %v", errors.Join(err, cleanUp()),
		)
	}
	g, exited := &guest{desktop: d, plan: p}, make(chan struct{})
	task.Go(func() {
		_ = p.cmd.Wait() // its stderr says more than its exit status
		close(exited)
	})
	var group cgroup.Group
	if p.limit != nil {
		group = p.limit(ctx, p.cmd.Process.Pid)
	}
	g.close = sync.OnceValue(func() error {
		stdin.Close()
		select {
		case <-exited:
		case <-time.After(exitTimeout):
			proc.KillGroup(p.cmd.Process)
			<-exited
		}
		stdout.Close()
		if g.watcher != nil {
			g.watcher.checkLast()
		}
		if err := group.Remove(); err != nil {
			slog.Warn("a desktop's cgroup was left", "error", err)
		}
		return cleanUp()
	})
	p.setup.Directory = d.spec.Directory
	g.client, err = link.Dial(ctx, stdout, stdin)
	if err == nil {
		g.info, _, err = link.Call(ctx, g.client, link.Start, p.setup, nil)
		if err == nil {
			g.watchLimits(group)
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
		strings.TrimSpace(stderr.String()),
	)
}
