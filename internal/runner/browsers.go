package runner

import (
	"cmp"
	"context"
	"log/slog"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/cdp"
	"wheelhouse/internal/chromium"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/extension"
	"wheelhouse/internal/install"
	"wheelhouse/internal/profile"
	"wheelhouse/internal/queue"
	"wheelhouse/internal/task"
)

// browsers shares one Chromium among the sessions of a profile, and one among those with
// no profile and the same launch settings. A window is a profile's or one session's, and a connection to
// another's browser is for all. It ends each when the last of them lets go.
type browsers struct {
	scratch   string
	profiles  profile.Store
	ports     *egress.Ports
	installer *install.Installer
	identity  func() (*egress.Identity, error)
	// extension may be nil, where no session can ask for it.
	extension  *extension.Listener
	maxWindows int
	launching  queue.Keyed[kind]

	mu      sync.Mutex
	running []*shared
}

// A want is a session's need of one browser.
type want struct {
	backend backend
	spec    api.SessionSpec
	// display is that of the person, if any, and is unset for a headless browser.
	display []string
}

// A kind is what sessions must have in common to share a browser.
type kind struct {
	backend          backend
	profile, session string
	launch           api.Launch
	hasCA            bool
}

func (w want) isWindow() bool { return w.backend.kind() == browser.Window }

func (w want) kind() kind {
	switch k := w.backend.kind(); {
	case !k.IsOurs():
		return kind{backend: w.backend}
	case w.spec.Profile != "":
		return kind{profile: w.spec.Profile}
	case k == browser.Window:
		return kind{session: w.spec.ID}
	}
	return kind{launch: w.spec.Launch, hasCA: w.spec.Network.CA != ""}
}

type shared struct {
	// want is that of the session that started it.
	want
	conn *cdp.Conn
	// process is nil for a browser that is not ours.
	process *chromium.Process
	browser *browser.Browser
	// A profile has both of these, and a window the first.
	proxy  *egress.Proxy
	keeper *keeper
	focus  *focusKeeper
	// users are told of what goes wrong with the profile. The map is guarded by browsers.mu.
	users map[*browser.Context]int
}

// acquire returns a place in a browser for a session's context.
func (b *browsers) acquire(ctx context.Context, w want, user *browser.Context) (seat browser.Seat, err error) {
	ticket := b.launching.Join(w.kind())
	defer ticket.Leave()
	if err := ticket.Wait(ctx); err != nil {
		return seat, err
	}
	s, err := b.join(w, user)
	if s == nil && err == nil {
		s, err = b.start(ctx, w, user)
	}
	if err != nil {
		return seat, err
	}
	if s.proxy != nil || s.process == nil {
		return browser.Seat{
			Browser:   s.browser,
			Proxy:     s.proxy,
			InProfile: true,
			Release:   func() { b.release(s, user) },
		}, nil
	}
	own, err := b.startProxy(w.spec.Network)
	if err != nil {
		b.release(s, user)
		return seat, err
	}
	return browser.Seat{Browser: s.browser, Proxy: own, Release: func() { own.Close(); b.release(s, user) }}, nil
}

func (b *browsers) join(w want, user *browser.Context) (*shared, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, s := range b.running {
		if s.kind() != w.kind() || s.browser.Lost() {
			continue
		}
		differs := s.backend != w.backend || !s.spec.Network.Serves(w.spec.Network) ||
			namesOther(w.spec.Launch, s.spec.Launch)
		if differs && w.spec.Profile != "" {
			return nil, api.Errorf(
				api.ProfileBusy,
				"profile %q is open with another policy or browser. "+
					"Sessions share a profile only if their --browser-use, "+
					"--policy, --allow, --only, proxy and --ca agree: use the same, or close the others "+
					"(`wheelhouse status` lists them) and any window of theirs",
				w.spec.Profile,
			)
		}
		if differs && w.isWindow() {
			return nil, api.Errorf(
				api.SessionConflict,
				"an earlier session of this name left a window open, with another policy or browser. "+
					"Close that window, or use another --session",
			)
		}
		s.users[user]++
		return s, nil
	}
	return nil, nil
}

// namesOther reports whether wanted names a setting that differs from the one in use.
func namesOther(wanted, used api.Launch) bool {
	return wanted.Executable != "" && wanted.Executable != used.Executable || wanted.NoSandbox && !used.NoSandbox
}

func (b *browsers) startProxy(network api.Network) (_ *egress.Proxy, err error) {
	options := egress.Options{Network: network, Ports: b.ports}
	if network.CA != "" {
		options.Identity, err = b.identity()
		if err != nil {
			return nil, err
		}
	}
	return egress.Start(options)
}

// options returns how to launch a browser. With no executable named, it tries preferred first, if that is still there.
func (b *browsers) options(launch api.Launch, preferred string) chromium.Options {
	if launch.Executable == api.Pinned {
		launch.Executable = cmp.Or(b.installer.Path(), api.Pinned)
	}
	return chromium.Options{Launch: launch, TempDir: b.scratch, Find: func() (found []string) {
		for _, path := range append([]string{preferred, b.installer.Path()}, chromium.Find()...) {
			if _, err := exec.LookPath(path); err == nil && !slices.Contains(found, path) {
				found = append(found, path)
			}
		}
		return found
	}}
}

// probe starts a browser, with its sandbox unless we are root, and ends it again.
func (b *browsers) probe(ctx context.Context, executable string) (api.BrowserStatus, error) {
	process, err := chromium.Launch(ctx, b.options(api.Launch{Executable: executable}, ""))
	if err != nil {
		return api.BrowserStatus{}, err
	}
	defer process.Close()
	return process.BrowserStatus, nil
}

func (b *browsers) start(ctx context.Context, w want, user *browser.Context) (_ *shared, err error) {
	s := &shared{want: w, focus: keepFocus(w.display), users: map[*browser.Context]int{user: 1}}
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	setup := browser.Setup{Kind: w.backend.kind(), Refocus: s.focus.refocus}
	if !setup.Kind.IsOurs() {
		s.conn, err = b.connect(ctx, w)
	} else if err = b.launch(ctx, s); err == nil {
		s.conn, setup.Downloads = s.process.Conn, filepath.Join(s.process.Dir, "downloads")
		setup.KillFrozenChildren = s.process.KillFrozenChildren
	}
	if err != nil {
		return nil, err
	}
	if setup.Kind == browser.Window {
		setup.Deliver = deliver
		s.proxy.SetNetworkWanted(s, true) // the person's tabs have a network, whoever is parked
	}
	if s.keeper != nil {
		setup.SyncCookies = s.keeper.sync
	}
	s.browser, err = browser.Attach(ctx, s.conn, setup)
	if err != nil {
		return nil, err
	}
	if s.process != nil {
		task.Go(s.killIfFrozen)
	}
	if s.keeper != nil {
		if err := s.keeper.start(ctx, s.browser, s.process.BrowserStatus); err != nil {
			return nil, err
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.running = append(b.running, s)
	return s, nil
}

// launch starts a browser of ours.
func (b *browsers) launch(ctx context.Context, s *shared) (err error) {
	spec, options := s.spec, b.options(s.spec.Launch, "")
	if left := len(b.windowsLeft()); s.isWindow() && left >= b.maxWindows {
		return api.Errorf(
			api.Capacity,
			"%d windows of earlier sessions are still open, which is the limit. Ask the user to close some",
			left,
		)
	}
	if spec.Profile != "" {
		lease, err := b.profiles.Acquire(ctx, spec.Profile)
		if err != nil {
			return err
		}
		s.keeper = newKeeper(lease, func(text string) { b.warn(s, text) })
		options = b.options(spec.Launch, lease.Executable)
		options.Profile, options.Lock = lease.Dir(), lease.Lock
	}
	options.Display = s.display
	if spec.Profile != "" || s.isWindow() {
		s.proxy, err = b.startProxy(spec.Network)
		if err != nil {
			return err
		}
		options.Proxy = s.proxy.Address()
	}
	if spec.Network.CA != "" {
		identity, err := b.identity()
		if err != nil {
			return err
		}
		options.Trust = identity.Fingerprint
	}
	s.process, err = chromium.Launch(ctx, options)
	if err != nil {
		return err
	}
	b.installer.Started(s.process.BrowserStatus)
	if !s.process.Sandboxed {
		slog.Warn("Chromium's sandbox is off, because of --no-sandbox or because the runner is root")
	}
	return nil
}

func (b *browsers) warn(s *shared, text string) {
	slog.Warn(text)
	b.mu.Lock()
	defer b.mu.Unlock()
	for user := range s.users {
		user.Notify(text)
	}
}

// release leaves a window that has tabs to the person.
func (b *browsers) release(s *shared, user *browser.Context) {
	b.mu.Lock()
	s.users[user]--
	if s.users[user] == 0 {
		delete(s.users, user)
	}
	b.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), titlePatience) // endEmptyWindows asks again
	defer cancel()
	if !s.isWindow() || !s.browser.HasPages(ctx) {
		b.endIfUnused(s)
	}
}

func (b *browsers) endIfUnused(s *shared) {
	b.mu.Lock()
	unused := len(s.users) == 0 && slices.Contains(b.running, s)
	if unused {
		b.running = slices.DeleteFunc(b.running, func(other *shared) bool { return other == s })
	}
	b.mu.Unlock()
	if unused {
		slog.Info("browser ended", "browser", s.backend.String(), "crashed", s.browser.Lost())
		s.close()
	}
}

// close ends as much as was started.
func (s *shared) close() {
	s.focus.end()
	if s.keeper != nil {
		s.keeper.finish()
		defer s.keeper.lease.Release()
	}
	if s.proxy != nil {
		defer s.proxy.Close()
	}
	if s.process != nil {
		s.process.Close()
	} else if s.conn != nil {
		s.conn.Close()
	}
}

func (b *browsers) status() []api.BrowserStatus {
	b.mu.Lock()
	defer b.mu.Unlock()
	statuses := []api.BrowserStatus{}
	for _, s := range b.running {
		if s.process != nil {
			statuses = append(statuses, s.process.BrowserStatus)
		}
	}
	return statuses
}
