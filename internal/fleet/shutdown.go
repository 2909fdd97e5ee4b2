package fleet

import (
	"context"
	"sync"

	"wheelhouse/internal/api"
	"wheelhouse/internal/task"
)

var errStopping = api.Errorf(api.ServerUnavailable, "the server is stopping, so nothing ran. Try again")

// backgroundTasks owns the goroutines that Server.Close waits for.
type backgroundTasks struct {
	// ctx ends when the server closes.
	ctx    context.Context
	cancel context.CancelFunc

	// mu orders spawn and stop, so that no goroutine joins the group once wait may have begun.
	mu    sync.Mutex
	group task.Group
}

func newBackgroundTasks() *backgroundTasks {
	ctx, cancel := context.WithCancel(context.Background())
	return &backgroundTasks{ctx: ctx, cancel: cancel}
}

// spawn runs work in a new goroutine. After stop it does nothing.
func (t *backgroundTasks) spawn(work func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() == nil {
		t.group.Go(work)
	}
}

func (t *backgroundTasks) stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cancel()
}

func (t *backgroundTasks) wait() { t.group.Wait() }

// A callGate counts the agents' calls that came to this server, and refuses new ones once the
// server is draining. The zero value is open.
type callGate struct {
	mu      sync.Mutex // guards running and closed
	running int
	closed  bool
}

// enter counts a call until done is called. It fails if the gate is closed.
func (g *callGate) enter() (done func(), _ error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return nil, errStopping
	}
	g.running++
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.running--
	}, nil
}

// close closes the gate, and returns how many calls are still running. It may be called repeatedly.
func (g *callGate) close() (running int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
	return g.running
}

func (g *callGate) isClosed() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.closed
}
