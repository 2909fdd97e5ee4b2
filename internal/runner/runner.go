// Package runner owns sessions, and wires the kernel, the browser and the files of each.
//
//	r := runner.New(options)
//	defer r.Close()
//	n := r.Connect() // one for each client
//	result, err := n.Run(ctx, cell)
//
// A session runs one cell at a time, in the order of their arrival. Different
// sessions run side by side, and share nothing but a browser process.
package runner

import (
	"context"
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"wheelhouse/internal/files"
	"wheelhouse/internal/home"
	"wheelhouse/internal/kernel"
	"wheelhouse/internal/node"
	"wheelhouse/internal/queue"
	"wheelhouse/internal/session"
	"wheelhouse/internal/version"
)

// Options configure a Runner.
type Options struct {
	Home home.Dir
	// Scratch is a private temporary folder with a short path.
	Scratch string
	// Worker returns the command that runs worker.Main.
	Worker       func() (*exec.Cmd, error)
	MaxSessions  int
	IdleTimeout  time.Duration
	MaxFileBytes int64
	// NoBrowser, if set, is why no cell may use a browser.
	NoBrowser error
	// Now is the clock. Nil is time.Now.
	Now func() time.Time
}

// A Runner is safe for concurrent use.
type Runner struct {
	options  Options
	workers  *kernel.Pool
	browsers *browsers
	// turns orders all that is done to a session, by its name: cells, the end of a turn, and its closing.
	turns queue.Lines[string]
	life  context.Context
	stop  context.CancelCauseFunc
	tasks sync.WaitGroup

	mu       sync.Mutex
	sessions map[string]*live
}

var errStopping = node.Errorf(node.Cancelled, "the runner was stopped while the cell ran. Its tabs and store are gone")

// New starts a runner, which holds no browser until a cell needs one.
func New(options Options) *Runner {
	if options.Now == nil {
		options.Now = time.Now
	}
	r := &Runner{options: options, workers: kernel.NewPool(options.Worker), browsers: &browsers{scratch: options.Scratch}, sessions: map[string]*live{}}
	r.life, r.stop = context.WithCancelCause(context.Background())
	r.tasks.Go(r.keepHouse)
	return r
}

// Close cancels every cell and closes every session. When it returns, no child process is left.
func (r *Runner) Close() {
	r.stop(errStopping)
	r.tasks.Wait()
	var closing sync.WaitGroup
	for _, s := range r.all() {
		closing.Go(func() { r.inTurn(s, func() { r.close(s, "the runner stopped") }) })
	}
	closing.Wait()
	r.workers.Close()
}

// Sessions counts the open sessions.
func (r *Runner) Sessions() int { return len(r.all()) }

func (r *Runner) all() []*live {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Values(r.sessions), func(a, b *live) int { return strings.Compare(a.id, b.id) })
}

func (r *Runner) find(id string) *live {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sessions[id]
}

// inTurn runs do when the session has no cell running, unless it has closed by then.
func (r *Runner) inTurn(s *live, do func()) {
	ticket := r.turns.Join(s.id)
	defer ticket.Leave()
	if ticket.Wait(context.Background()) == nil && r.find(s.id) == s {
		do()
	}
}

// open returns the session that a cell names, opening it if need be. The caller has its turn.
func (r *Runner) open(spec node.SessionSpec) (*live, error) {
	for {
		r.mu.Lock()
		s := r.sessions[spec.ID]
		if s == nil && len(r.sessions) < r.options.MaxSessions {
			s = r.newLive(spec)
			r.sessions[spec.ID] = s
			slog.Info("session opened", "session", spec.ID)
		}
		r.mu.Unlock()
		if s != nil {
			return s, s.agree(spec)
		}
		if !r.evict() {
			return nil, node.Errorf(node.Capacity, "the runner has %d sessions in use, which is its limit. Close one with `wheelhouse end --close SESSION` "+
				"(`wheelhouse status` lists them), or raise maxSessions in %s", r.options.MaxSessions, r.options.Home.Config())
		}
	}
}

// evict closes the session that has been parked longest, and reports whether there was one.
func (r *Runner) evict() bool {
	all := r.all()
	slices.SortFunc(all, func(a, b *live) int { return a.state.State().LastUsed.Compare(b.state.State().LastUsed) })
	for _, s := range all {
		closed := false
		r.ifFree(s, func() {
			if closed = s.state.State().Mode == session.Idle; closed {
				r.close(s, "it was parked, and the runner needed room for another")
			}
		})
		if closed {
			return true
		}
	}
	return false
}

// ifFree is inTurn for what must not wait, and is not needed if the session is in use.
func (r *Runner) ifFree(s *live, do func()) {
	ticket := r.turns.Join(s.id)
	defer ticket.Leave()
	if ticket.IsFirst() && r.find(s.id) == s {
		do()
	}
}

// close ends a session. The caller has its turn.
func (r *Runner) close(s *live, why string) {
	s.release(why)
	r.mu.Lock()
	delete(r.sessions, s.id)
	r.mu.Unlock()
	slog.Info("session closed", "session", s.id, "why", why)
}

// endTurn parks a session, or closes it if it is temporary. The caller has its turn.
func (r *Runner) endTurn(s *live) {
	if s.state.State().Mode != session.Agent {
		return
	}
	if s.temporary {
		r.close(s, "it was temporary, and its turn ended")
		return
	}
	s.park(r.life)
}

func (r *Runner) keepHouse() {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for tick := 0; ; tick++ {
		if tick%3600 == 0 {
			open := map[string]bool{}
			for _, s := range r.all() {
				open[s.folder.Dir()] = true
			}
			files.Sweep(r.options.Home.Sessions(), r.options.Now(), open)
		}
		select {
		case <-r.life.Done():
			return
		case <-ticker.C:
			r.Expire()
		}
	}
}

// Expire applies the idle timeout now: it ends a turn that has gone unused, and closes a session that has stayed parked.
func (r *Runner) Expire() {
	for _, s := range r.all() {
		r.ifFree(s, func() {
			switch {
			case !s.state.IdleFor(r.options.IdleTimeout):
			case s.state.State().Mode == session.Idle:
				r.close(s, "it went unused for too long")
			default:
				r.endTurn(s)
			}
		})
	}
}

func (r *Runner) status() *node.Status {
	status := &node.Status{
		Runner:   &node.RunnerStatus{PID: os.Getpid(), Version: version.String(), Browsers: r.browsers.status()},
		Sessions: []node.SessionStatus{},
	}
	for _, s := range r.all() {
		status.Sessions = append(status.Sessions, s.status())
	}
	return status
}
