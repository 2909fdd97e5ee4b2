// Package runner keeps the table of sessions. It decides when each opens and closes, and in what order
// its calls run.
//
//	machine := runner.NewMachine(options)
//	defer machine.Close()
//	r, err := machine.For(account)
//	service := r.Connect() // one for each client
//	result, err := service.Run(ctx, call)
//
// Each session's name has a queue. Whoever is first in it has exclusive use of the session, so a session
// runs one call at a time, in the order of their arrival. A person's requests do not join that queue.
//
// Different sessions run side by side, and share nothing but a browser process or a profile. The
// sessions of different accounts share neither.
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

	"wheelhouse/internal/api"
	"wheelhouse/internal/browserpool"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/fleet/copysync"
	"wheelhouse/internal/home"
	"wheelhouse/internal/profile"
	"wheelhouse/internal/queue"
	"wheelhouse/internal/secrets"
	"wheelhouse/internal/session"
	"wheelhouse/internal/store"
	"wheelhouse/internal/task"
	"wheelhouse/internal/version"
)

// errStopping is the failure of every call that is running when the runner stops.
var errStopping = api.Errorf(api.Cancelled, "the runner was stopped while the cell ran. Its tabs and store are gone")

// A Runner has the sessions of one account. It is safe for concurrent use.
type Runner struct {
	machine *Machine
	account api.Account
	home    home.Dir
	db      *store.DB
	// receipts is db, except in a pool.
	receipts receiptStore
	// copies is nil outside a pool.
	copies *copysync.Syncer
	disk   diskQuota
	// secrets is nil on a fleet.
	secrets *secrets.Store
	// host is what the runner gives its sessions.
	host *session.Host
	// operations has the running calls that have an operation id. See receipts.go.
	operations runningOperations
	// queues has the queue of each session's name.
	queues queue.Keyed[string]
	// life ends at shutDown, which then waits for tasks.
	life  context.Context
	stop  context.CancelCauseFunc
	tasks task.Group
	// needsSweep is set when a session has left its folder behind.
	needsSweep atomic.Bool

	// savingCards keeps a periodic save from overwriting the card that a session's close has just saved.
	// It guards lastSaveFailed.
	savingCards    sync.Mutex
	lastSaveFailed bool

	// mu guards sessions.
	mu       sync.Mutex
	sessions map[string]*session.Session
}

func newRunner(m *Machine, account api.Account, dir home.Dir) *Runner {
	options := m.options
	r := &Runner{
		machine:  m,
		account:  account,
		home:     dir,
		db:       store.New(dir.Database(), options.Now),
		sessions: map[string]*session.Session{},
	}
	r.receipts = r.db
	r.disk.profiles = r.profiles()
	r.db.CardRetention = max(store.Retention, options.RecordLimits.MaxAge)
	steps := store.NewSteps(dir.Records(), options.RecordLimits, options.Now)
	if err := r.db.MoveActivity(steps); err != nil {
		slog.Warn("the activity from an earlier release is not in the record yet", "error", err)
	}
	isEmpty := func(path string) bool { return path == "" }
	r.host = &session.Host{
		Now:          options.Now,
		IsInFleet:    account.ID != "",
		MaxFileBytes: options.MaxFileBytes,
		NoBrowser:    options.NoBrowser,
		FoldersDir:   dir.Sessions(),
		HiddenDirs: slices.DeleteFunc(
			[]string{string(options.Home), options.Scratch, options.SecretKey.File},
			isEmpty,
		),
		Panel:     options.Panel,
		IsOwnPage: m.isOwnPage,
		Browsers: browserpool.New(browserpool.Options{
			Scratch:    options.Scratch,
			Profiles:   r.profiles(),
			Ports:      options.Ports,
			Installer:  m.installer,
			Extension:  options.Extension,
			MaxWindows: options.MaxSessions,
			SecretKey:  options.SecretKey,
		}),
		Installer:        m.installer,
		Desktops:         m.desktops,
		DesktopOwner:     desktop.Owner{Account: account.ID, Dir: dir.Desktops()},
		Workers:          m.workers,
		PDFs:             m.pdfs,
		Pauses:           session.LoadPauses(r.db, options.Now()),
		DB:               r.db,
		Steps:            steps,
		KeepsDownloads:   options.KeepsDownloads,
		Notify:           r.newNotifier(),
		NoSecretCommands: options.NoSecretCommands,
	}
	if !r.host.IsInFleet {
		r.secrets = &secrets.Store{Path: dir.Secrets(), Key: options.SecretKey}
		r.host.Secret = r.secrets.Get
	}
	if options.PoolStore != nil && options.PoolStore() != nil {
		r.joinPool(options.PoolStore())
	}
	r.life, r.stop = context.WithCancelCause(context.Background())
	r.tasks.Go(r.runHousekeeping)
	if r.host.IsInFleet {
		r.tasks.Go(r.enforceDiskQuota)
	}
	if options.Extension != nil {
		r.tasks.Go(r.followPopupUntilStopped)
	}
	return r
}

func (r *Runner) shutDown() {
	r.stop(errStopping)
	r.tasks.Wait()
	var closing task.Group
	for _, s := range r.all() {
		closing.Go(func() {
			r.withExclusiveUse(s, func() { r.close(s, "the runner stopped", session.KeepPause) })
		})
	}
	closing.Wait()
	r.host.Browsers.Close()
	if r.copies != nil {
		r.copies.Stop()
	}
	r.host.Desktops.StopAll(r.host.DesktopOwner)
	r.host.Pauses.Flush()
	r.db.Close()
	r.host.Steps.Close()
}

func (r *Runner) profiles() profile.Store { return profile.Store(r.home.Profiles()) }

// SessionCount counts the open sessions.
func (r *Runner) SessionCount() int { return len(r.all()) }

// LeftWindowCount counts the visible browsers that stayed open for the user after their sessions closed.
// They end with the runner.
func (r *Runner) LeftWindowCount() int { return r.host.Browsers.LeftWindows() }

// IsOpen reports whether the session of that name is open.
func (r *Runner) IsOpen(id string) bool { return r.find(id) != nil }

// all returns the open sessions, in the order of their names.
func (r *Runner) all() []*session.Session {
	r.mu.Lock()
	defer r.mu.Unlock()
	byName := func(a, b *session.Session) int { return strings.Compare(a.ID, b.ID) }
	return slices.SortedFunc(maps.Values(r.sessions), byName)
}

// find returns nil if the session is not open.
func (r *Runner) find(id string) *session.Session {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sessions[id]
}

// withExclusiveUse waits in a session's queue and then runs use, unless the session has closed by then.
func (r *Runner) withExclusiveUse(s *session.Session, use func()) {
	place := r.queues.Join(s.ID)
	defer place.Leave()
	if place.Wait(context.Background()) == nil && r.find(s.ID) == s {
		use()
	}
}

// ifNotInUse is withExclusiveUse, but does nothing if it would have to wait.
func (r *Runner) ifNotInUse(s *session.Session, use func()) {
	place := r.queues.Join(s.ID)
	defer place.Leave()
	if place.IsFirst() && r.find(s.ID) == s {
		use()
	}
}

// isInUse reports whether anybody is in a session's queue.
func (r *Runner) isInUse(id string) bool {
	place := r.queues.Join(id)
	defer place.Leave()
	return !place.IsFirst()
}

func (r *Runner) log(message string, args ...any) {
	if r.account.ID != "" {
		args = append(args, "account", r.account.Name)
	}
	slog.Info(message, args...)
}

func (r *Runner) status() *api.Status {
	status := &api.Status{
		Runner: &api.RunnerStatus{
			PID:           os.Getpid(),
			Version:       version.String(),
			Browsers:      r.host.Browsers.Status(),
			Installation:  r.host.Installer.State(),
			Goroutines:    runtime.NumGoroutine(),
			SandboxLimits: r.host.Desktops.SandboxLimits(),
		},
		Sessions: []api.SessionStatus{},
	}
	for _, s := range r.all() {
		status.Sessions = append(status.Sessions, s.Status())
	}
	for _, pause := range r.pausesOfClosedSessions() {
		status.Sessions = append(status.Sessions, pausedStatus(pause))
	}
	return status
}
