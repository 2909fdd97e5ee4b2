// Package runner owns sessions, and wires the kernel, the browser and the files of each.
//
//	machine := runner.NewMachine(options)
//	defer machine.Close()
//	r, err := machine.For(account)
//	n := r.Connect() // one for each client
//	result, err := n.Run(ctx, cell)
//
// A session runs one call at a time, in the order of their arrival. Different
// sessions run side by side, and share nothing but a browser process or a profile.
// Those of different accounts share neither.
package runner

import (
	"context"
	"log/slog"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/control"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/files"
	"wheelhouse/internal/home"
	"wheelhouse/internal/profile"
	"wheelhouse/internal/queue"
	"wheelhouse/internal/store"
	"wheelhouse/internal/task"
	"wheelhouse/internal/version"
)

// A Runner has the sessions of one account. It is safe for concurrent use.
type Runner struct {
	*common
	account  api.Account
	home     home.Dir
	browsers *browsers
	db       *store.DB
	pauses   *pauseTable
	flights  flights
	// saving keeps an open session's record from replacing its last one, and guards storeFailing.
	saving       sync.Mutex
	storeFailing bool
	// unswept is set when a session's folder has been left.
	unswept atomic.Bool
	// turns orders all that is done to a session, by its name: cells, the end of a turn, and its closing.
	turns queue.Keyed[string]
	life  context.Context
	stop  context.CancelCauseFunc
	tasks task.Group

	mu       sync.Mutex
	sessions map[string]*live
}

var errStopping = api.Errorf(api.Cancelled, "the runner was stopped while the cell ran. Its tabs and store are gone")

func newRunner(c *common, account api.Account, dir home.Dir) *Runner {
	r := &Runner{
		common:   c,
		account:  account,
		home:     dir,
		db:       store.New(dir.Database(), c.options.Now),
		sessions: map[string]*live{},
	}
	r.browsers = &browsers{
		scratch:    c.options.Scratch,
		profiles:   profile.Store(dir.Profiles()),
		ports:      c.options.Ports,
		installer:  c.installer,
		extension:  c.options.Extension,
		maxWindows: c.options.MaxSessions,
		identity:   sync.OnceValues(egress.NewIdentity),
	}
	r.pauses = loadPauses(r.db, c.options.Now())
	r.life, r.stop = context.WithCancelCause(context.Background())
	r.tasks.Go(r.keepHouse)
	if c.options.Extension != nil {
		r.tasks.Go(r.followPopup)
	}
	return r
}

func (r *Runner) shutDown() {
	r.stop(errStopping)
	r.tasks.Wait()
	var closing task.Group
	for _, s := range r.all() {
		closing.Go(func() { r.inTurn(s, func() { r.close(s, "the runner stopped") }) })
	}
	closing.Wait()
	for _, s := range r.browsers.windowsLeft() {
		r.browsers.endIfUnused(s)
	}
	r.desktops.StopAll(r.owner())
	r.pauses.flush()
	r.db.Close()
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
func (r *Runner) open(spec api.SessionSpec) (*live, error) {
	if s := r.find(spec.ID); s != nil {
		return s, s.agree(spec)
	}
	for {
		if s := r.add(spec); s != nil {
			r.log("session opened", "session", spec.ID)
			r.recordOpening(s)
			return s, s.agree(spec)
		}
		if r.life.Err() != nil {
			return nil, errStopping
		}
		if !r.evict() {
			return nil, api.Errorf(
				api.Capacity,
				"the runner has %d sessions in use, which is its limit. "+
					"Close one with `wheelhouse end --close SESSION` "+
					"(`wheelhouse status` lists them), or raise maxSessions in %s",
				r.options.MaxSessions,
				r.options.Home.Config(),
			)
		}
	}
}

// add opens a new session. It returns nil if the runner is full or stopping.
func (r *Runner) add(spec api.SessionSpec) *live {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.life.Err() != nil || !r.takeSeat() {
		return nil
	}
	s := r.newLive(spec)
	r.sessions[spec.ID] = s
	return s
}

func (r *Runner) takeSeat() bool {
	if r.opened.Add(1) <= int64(r.options.MaxSessions) {
		return true
	}
	r.opened.Add(-1)
	return false
}

func (r *Runner) log(message string, args ...any) {
	if r.account.ID != "" {
		args = append(args, "account", r.account.Name)
	}
	slog.Info(message, args...)
}

// evict closes the local session that has been parked longest, and reports whether there was one.
func (r *Runner) evict() bool {
	all := r.all()
	slices.SortFunc(all, func(a, b *live) int { return a.state.State().LastUsed.Compare(b.state.State().LastUsed) })
	for _, s := range all {
		closed := false
		r.ifFree(s, func() {
			closed = s.state.State().Mode == control.Idle && !s.managed
			if closed {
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

// close ends a session, and keeps its pause if it has one. The caller has its turn.
func (r *Runner) close(s *live, why string) { r.closeThen(s, why, func(store.Pause) {}) }

// closeThen is close, but calls handlePause if the session was paused.
func (r *Runner) closeThen(s *live, why string, handlePause func(store.Pause)) {
	s.savePause()
	var record api.Record
	released := task.Run(func() { record = s.release(why) })
	s.savingPause.Lock() // a save that began before the release must not come after handlePause
	if pause, found := r.pauses.get(s.id); found {
		handlePause(pause)
	}
	s.savingPause.Unlock()

	r.saving.Lock()
	defer r.saving.Unlock()
	if released {
		r.save(record)
	}
	r.mu.Lock()
	delete(r.sessions, s.id)
	r.mu.Unlock()
	r.opened.Add(-1)
	r.unswept.Store(true)
	r.log("session closed", "session", s.id, "why", why)
	if r.options.Changed != nil {
		r.options.Changed()
	}
}

// endTurn parks a session, or closes it if it has no more use. The caller has its turn.
func (r *Runner) endTurn(s *live, byUser bool) {
	s.finishTurn(r.life, byUser)
	s.savePause()
	r.reap(s)
}

// reap closes a session that nobody will come back to, and reports whether it did. A person who
// has control may finish first. The caller has its turn.
func (r *Runner) reap(s *live) bool {
	switch state := s.state.State(); {
	case state.ControlID != "" || state.Turn:
		return false
	case s.orphaned():
		r.closeForLeftClient(s)
	case s.temporary && state.Mode == control.Idle:
		r.close(s, "it was temporary, and its turn ended")
	default:
		return false
	}
	return true
}

func (r *Runner) keepHouse() {
	const ticksPerSecond = 2
	ticker := time.NewTicker(time.Second / ticksPerSecond)
	defer ticker.Stop()
	for tick := 0; ; tick++ {
		if tick%(3600*ticksPerSecond) == 0 || tick%(2*ticksPerSecond) == 0 && r.unswept.Swap(false) {
			open := map[string]bool{}
			for _, s := range r.all() {
				open[s.folder.Dir()] = true
			}
			files.Sweep(r.home.Sessions(), r.options.Now(), open)
		}
		select {
		case <-r.life.Done():
			return
		case <-ticker.C:
			r.tasks.Go(r.Expire) // so that the next one passes a session that is slow to close
			task.Run(func() { r.browsers.endEmptyWindows(r.life) })
		}
		if tick%(2*ticksPerSecond) == 1 {
			task.Run(r.saveChanged)
			r.pauses.flush()
		}
	}
}

// Expire applies the time limits now. What has gone unused for the idle timeout moves one step toward its end:
// a turn is parked, a person's hold lapses, and a session that is parked or waiting for a person closes.
func (r *Runner) Expire() {
	r.desktops.Expire()
	for _, s := range r.all() {
		s.expireGesture()
		if s.state.State().Mode == control.Human && s.state.IdleFor(r.options.IdleTimeout) {
			s.state.Revoke()
		}
		s.savePause() // a hold may have lapsed
		r.ifFree(s, func() {
			switch mode := s.state.State().Mode; {
			case r.reap(s) || !s.state.IdleFor(r.options.IdleTimeout) || mode == control.Human || s.isBusy():
			case mode == control.Agent:
				r.endTurn(s, false)
			default:
				r.close(s, "it went unused for too long")
			}
		})
	}
}

func (r *Runner) status() *api.Status {
	status := &api.Status{
		Runner: &api.RunnerStatus{
			PID:          os.Getpid(),
			Version:      version.String(),
			Browsers:     r.browsers.status(),
			Installation: r.installer.State(),
			Goroutines:   runtime.NumGoroutine(),
		},
		Sessions: []api.SessionStatus{},
	}
	for _, s := range r.all() {
		status.Sessions = append(status.Sessions, s.status())
	}
	for _, pause := range r.closedPauses() {
		status.Sessions = append(status.Sessions, pausedStatus(pause))
	}
	return status
}
