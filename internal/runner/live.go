package runner

import (
	"cmp"
	"context"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/control"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/desktop/a11y"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/files"
	"wheelhouse/internal/guest/link"
	"wheelhouse/internal/jsvm"
	"wheelhouse/internal/task"
	"wheelhouse/internal/tools"
)

// A live is an open session.
type live struct {
	runner *Runner
	// These are fixed when it opens.
	id, profile string
	managed     bool
	openedAt    time.Time
	// life ends when it closes.
	life     context.Context
	end      context.CancelFunc
	state    *control.Controller
	browsers *browser.Set
	folder   *files.Folder
	diary    *diary
	*fate
	snapshots tools.Snapshots
	hands     hands
	// holder is set by the first call that names a desktop; screen is that desktop's when a person last saw it.
	holder atomic.Pointer[desktop.Lease]
	screen atomic.Pointer[link.Rect]
	desk   tools.Desk
	seen   a11y.Memory

	// popup is the hold of a person who took over in the extension. Only followPopup uses it.
	popup api.Credential

	// savingPause keeps the saves of its pause in order.
	savingPause sync.Mutex

	// aside counts the calls that run without the session's turn.
	aside task.Group

	// These belong to whoever has the session's turn.
	kernel  *jsvm.VM
	store   string
	turnID  string
	usedTab bool
	// untoldLoss is why the last session of this name closed, until an agent has been told.
	untoldLoss string

	// mu comes after the lock of state.
	mu   sync.Mutex
	spec api.SessionSpec
	// launched fixes the browser's settings. Until then, a call may correct one that did not work.
	launched bool
	// failure is why its browser last did not start.
	failure error
	// proxy is that of its headless browser, and display that of its last call.
	proxy   *egress.Proxy
	display []string
	parked  bool
	clients map[*client]bool
	// hadClient is false in a session that a person opened, until its agent calls.
	hadClient bool
	// calls are those that are running: one with the turn, and any shell commands.
	calls map[*context.CancelCauseFunc]bool
}

func (r *Runner) newLive(spec api.SessionSpec) *live {
	spec.Network.Policy = cmp.Or(spec.Network.Policy, api.Local)
	spec.Profile, _ = spec.StorageNames()
	if len(spec.Backends) == 0 {
		spec.Backends = []string{api.Headless}
	}
	s := &live{
		runner:  r,
		id:      spec.ID,
		profile: spec.Profile,
		managed: spec.Network.Policy == api.Managed,
		spec:    spec,
		folder:  files.NewFolder(r.home.Sessions(), spec.ID),
		fate:    &fate{temporary: spec.Temporary},
		diary: &diary{
			now: r.options.Now,
		},
		kernel:  r.workers.NewVM(),
		clients: map[*client]bool{},
		calls:   map[*context.CancelCauseFunc]bool{},
	}
	s.life, s.end = context.WithCancel(r.life)
	s.state = control.New(r.options.Now, s.follow)
	s.browsers = s.newBrowsers(spec)
	s.openedAt = r.options.Now()
	if pause, found := r.pauses.get(spec.ID); found {
		s.state.RestorePause(pause.Request, pause.Taken)
	}
	return s
}

func (s *live) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *live) settings() (spec api.SessionSpec) {
	s.locked(func() { spec = s.spec })
	return spec
}

// agree refuses a call that names other settings than those the session runs with.
func (s *live) agree(spec api.SessionSpec) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	named, own := spec.Network, &s.spec.Network
	var other string
	switch {
	case named.Policy != "" && named.Policy != own.Policy:
		other = "the policy " + string(own.Policy)
	case len(named.Allow) > 0 && !slices.Equal(named.Allow, own.Allow),
		len(named.Only) > 0 && !slices.Equal(named.Only, own.Only):
		other = "another --allow or --only"
	case len(spec.Backends) > 0 && !slices.Equal(spec.Backends, s.spec.Backends):
		other = "another --browser-use"
	case spec.Profile != "" && spec.Profile != s.profile:
		other = "another profile, or none"
	case spec.Temporary && !s.temporary,
		s.launched && (namesOther(spec.Launch, s.spec.Launch) || named.CA != "" && named.CA != own.CA):
		other = "other settings"
	}
	if other != "" {
		return s.conflict(other)
	}
	s.spec.Keep = s.spec.Keep || spec.Keep
	if !s.launched {
		s.spec.Launch, s.spec.Source = spec.Launch, spec.Source
		own.HTTPProxy, own.HTTPSProxy, own.NoProxy, own.CA = named.HTTPProxy, named.HTTPSProxy, named.NoProxy, named.CA
	}
	return nil
}

func (s *live) conflict(other string) error {
	return api.Errorf(
		api.SessionConflict,
		"session %q is already open with %s. Use another --session, or close it with `wheelhouse end --close %[1]s`",
		s.id,
		other,
	)
}

// follow keeps the browser and the network in step with who has control. It runs under the lock of state.
func (s *live) follow(event control.Event, state control.State) {
	parked := s.managed && (state.Mode == control.Idle || state.Mode == control.Off)
	s.followOnDesktop(state, !parked)
	s.locked(func() {
		s.parked = parked
		if s.proxy != nil {
			s.proxy.SetNetworkWanted(s, !s.parked)
		}
	})
	s.browsers.Each(func(c *browser.Context) {
		c.Pause(state.Paused())
		switch event {
		case control.Take:
			c.LetGo()
			c.TakeOver()
		case control.HandBack, control.Lapse, control.Settled:
			c.LetGo()
		}
	})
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
	s.locked(func() { orphaned = s.hadClient && len(s.clients) == 0 && !s.spec.Keep })
	return orphaned
}

// release frees all that the session holds, and returns its last record. The caller has its turn.
func (s *live) release(why string) api.Record {
	s.card(context.Background()) // for where it was last
	s.end()
	s.interrupt(api.Errorf(api.Cancelled, "the command was stopped, because its session closed"))
	s.state.Close()
	s.aside.Wait()
	if holder := s.holder.Load(); holder != nil {
		holder.Release()
	}
	downloads := browser.Gather(s.browsers, (*browser.Context).Downloads)
	s.browsers.Close()
	s.kernel.Close()
	s.diary.close(why)
	for _, d := range downloads {
		if s.managed && d.Path != "" { // they may be as private as the login that fetched them
			_ = os.Remove(d.Path) // a cell may have moved it
		}
	}
	s.folder.Close(s.runner.options.Now())
	s.store = ""
	s.closedFor.Store(&why)
	return s.record(context.Background())
}

func (s *live) status() api.SessionStatus {
	state := s.state.State()
	status := api.SessionStatus{
		ID:         s.id,
		Mode:       string(state.Mode),
		Generation: state.Generation,
		LastUsed:   state.LastUsed,
		Request:    state.Request,
		Policy:     s.settings().Network.Policy,
		Tabs:       len(browser.Gather(s.browsers, func(c *browser.Context) []*browser.Tab { return c.Tabs(false) })),
		Screenshot: s.diary.picture(0),
	}
	if s.profile != "" {
		status.Profile = &s.profile
	}
	s.locked(func() { status.Clients = len(s.clients) })
	return status
}
