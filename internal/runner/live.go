package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"wheelhouse/internal/browser"
	"wheelhouse/internal/computer"
	"wheelhouse/internal/computer/use"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/files"
	"wheelhouse/internal/guest/link"
	"wheelhouse/internal/kernel"
	"wheelhouse/internal/node"
	"wheelhouse/internal/session"
	"wheelhouse/internal/tools"
)

// A live is an open session.
type live struct {
	runner *Runner
	// These are fixed when it opens.
	id, profile string
	temporary   bool
	managed     bool
	// life ends when it closes.
	life      context.Context
	end       context.CancelFunc
	state     *session.Session
	browserID string
	browser   *browser.Context
	folder    *files.Folder
	diary     *diary
	snapshots tools.Snapshots
	hands     hands
	// holder is set by the first call that names a desktop; screen is that desktop's when a person last saw it.
	holder atomic.Pointer[computer.Holder]
	screen atomic.Pointer[link.Rect]
	desk   tools.Desk
	seen   use.Memory

	// aside counts the calls that run without the session's turn.
	aside sync.WaitGroup

	// These belong to whoever has the session's turn.
	kernel  *kernel.Kernel
	store   string
	turnID  string
	usedTab bool

	// mu comes after the lock of state.
	mu   sync.Mutex
	spec node.SessionSpec
	// launched fixes the browser's settings. Until then, a call may correct one that did not work.
	launched bool
	// failure is why its browser last did not start.
	failure error
	proxy   *egress.Proxy
	parked  bool
	clients map[*client]bool
	// calls are those that are running: one with the turn, and any shell commands.
	calls     map[*context.CancelCauseFunc]bool
	closedFor string
}

func (r *Runner) newLive(spec node.SessionSpec) *live {
	spec.Network.Policy = cmp.Or(spec.Network.Policy, node.Local)
	spec.Profile, _ = spec.Keeps()
	s := &live{
		runner: r, id: spec.ID, profile: spec.Profile, temporary: spec.Temporary, managed: spec.Network.Policy == node.Managed, spec: spec,
		browserID: "cdp:" + strings.ToLower(rand.Text()), folder: files.NewFolder(r.home.Sessions(), spec.ID),
		diary: &diary{now: r.options.Now}, kernel: r.workers.Kernel(), clients: map[*client]bool{}, calls: map[*context.CancelCauseFunc]bool{},
	}
	s.life, s.end = context.WithCancel(r.life)
	s.state = session.New(r.options.Now, s.follow)
	s.browser = browser.NewContext(browser.Options{Source: s.acquireBrowser, Managed: s.managed, Keep: s.folder.Keep, MaxFileBytes: r.options.MaxFileBytes})
	return s
}

func (s *live) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *live) settings() (spec node.SessionSpec) {
	s.locked(func() { spec = s.spec })
	return spec
}

// agree refuses a call that names other settings than those the session runs with.
func (s *live) agree(spec node.SessionSpec) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	named, own := spec.Network, &s.spec.Network
	var other string
	switch {
	case named.Policy != "" && named.Policy != own.Policy:
		other = "the policy " + string(own.Policy)
	case len(named.Allow) > 0 && !slices.Equal(named.Allow, own.Allow), len(named.Only) > 0 && !slices.Equal(named.Only, own.Only):
		other = "another --allow or --only"
	case spec.Profile != "" && spec.Profile != s.profile:
		other = "another profile, or none"
	case spec.Temporary && !s.temporary, s.launched && (namesOther(spec.Launch, s.spec.Launch) || named.CA != "" && named.CA != own.CA):
		other = "other settings"
	}
	if other != "" {
		return s.conflict(other)
	}
	if s.spec.Keep = s.spec.Keep || spec.Keep; !s.launched {
		s.spec.Launch, s.spec.Source = spec.Launch, spec.Source
		own.HTTPProxy, own.HTTPSProxy, own.NoProxy, own.CA = named.HTTPProxy, named.HTTPSProxy, named.NoProxy, named.CA
	}
	return nil
}

func (s *live) conflict(other string) error {
	return node.Errorf(node.SessionConflict, "session %q is already open with %s. Use another --session, or close it with `wheelhouse end --close %[1]s`", s.id, other)
}

func (s *live) acquireBrowser(ctx context.Context) (seat browser.Seat, err error) {
	spec := s.settings()
	if err = s.prepare(ctx, spec); err == nil {
		seat, err = s.runner.browsers.acquire(ctx, spec, s.browser)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure = nil; err != nil {
		if ctx.Err() == nil && !node.HasCode(err, node.Preparing) {
			s.failure = err
		}
		return seat, err
	}
	s.launched, s.proxy = true, seat.Proxy
	s.proxy.Want(s, !s.parked)
	release := seat.Release
	seat.Release = func() {
		seat.Proxy.Want(s, false)
		release()
	}
	return seat, nil
}

// follow keeps the browser and the network in step with who has control. It runs under the lock of state.
func (s *live) follow(event session.Event, state session.State) {
	parked := s.managed && (state.Mode == session.Idle || state.Mode == session.Off)
	s.followOnDesktop(state, !parked)
	s.locked(func() {
		if s.parked = parked; s.proxy != nil {
			s.proxy.Want(s, !s.parked)
		}
	})
	s.browser.Pause(state.Paused())
	switch event {
	case session.Take:
		s.browser.LetGo()
		s.browser.TakeOver()
	case session.HandBack, session.Lapse, session.Settled:
		s.browser.LetGo()
	}
	s.diary.follow(event, state)
}

// interrupt stops the running calls.
func (s *live) interrupt(why error) {
	s.locked(func() {
		for cancel := range s.calls {
			(*cancel)(why)
		}
	})
}

func (s *live) isBusy() (busy bool) {
	s.locked(func() { busy = len(s.calls) > 0 })
	return busy
}

// orphaned reports whether the session's last client has left, and it was not to outlive them.
func (s *live) orphaned() (orphaned bool) {
	s.locked(func() { orphaned = len(s.clients) == 0 && !s.spec.Keep })
	return orphaned
}

// release frees all that the session holds, and returns its last record. The caller has its turn.
func (s *live) release(why string) node.Record {
	s.card(context.Background()) // for where it was last
	s.end()
	s.interrupt(node.Errorf(node.Cancelled, "the command was stopped, because its session closed"))
	s.state.Close()
	s.aside.Wait()
	if holder := s.holder.Load(); holder != nil {
		holder.Release()
	}
	downloads := s.browser.Downloads()
	s.browser.Close()
	s.kernel.Close()
	s.diary.close(why)
	for _, d := range downloads {
		if s.managed && d.Path != "" { // they may be as private as the login that fetched them
			_ = os.Remove(d.Path) // a cell may have moved it
		}
	}
	s.folder.Close(s.runner.options.Now())
	s.store = ""
	s.locked(func() { s.closedFor = why })
	return s.record(context.Background())
}

func (s *live) status() node.SessionStatus {
	state := s.state.State()
	status := node.SessionStatus{
		ID: s.id, Mode: string(state.Mode), Generation: state.Generation, LastUsed: state.LastUsed, Request: state.Request,
		Policy: s.settings().Network.Policy, Tabs: len(s.browser.Tabs(false)), Screenshot: s.diary.picture(0),
	}
	if s.profile != "" {
		status.Profile = &s.profile
	}
	s.locked(func() { status.Clients = len(s.clients) })
	return status
}
