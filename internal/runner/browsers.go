package runner

import (
	"cmp"
	"context"
	"log/slog"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"

	"wheelhouse/internal/browser"
	"wheelhouse/internal/chromium"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/install"
	"wheelhouse/internal/node"
	"wheelhouse/internal/profile"
	"wheelhouse/internal/queue"
)

// browsers shares one Chromium among the sessions of a profile, and one among those with
// no profile and the same launch settings. It ends each when the last of them lets go.
type browsers struct {
	scratch   string
	profiles  profile.Store
	ports     *egress.Ports
	installer *install.Installer
	identity  func() (*egress.Identity, error)
	launching queue.Lines[kind]

	mu      sync.Mutex
	running []*shared
}

// A kind is what sessions must have in common to share a browser.
type kind struct {
	profile string
	launch  node.Launch
	hasCA   bool
}

func kindOf(spec node.SessionSpec) kind {
	if spec.Profile != "" {
		return kind{profile: spec.Profile}
	}
	return kind{launch: spec.Launch, hasCA: spec.Network.CA != ""}
}

type shared struct {
	// spec is that of the session that started it.
	spec    node.SessionSpec
	process *chromium.Process
	browser *browser.Browser
	// These two are set for a profile.
	proxy  *egress.Proxy
	keeper *keeper
	// users are told of what goes wrong with the profile. The map is guarded by browsers.mu.
	users map[*browser.Context]int
}

// acquire returns a place in a browser for a session's context.
func (b *browsers) acquire(ctx context.Context, spec node.SessionSpec, user *browser.Context) (seat browser.Seat, err error) {
	ticket := b.launching.Join(kindOf(spec))
	defer ticket.Leave()
	if err := ticket.Wait(ctx); err != nil {
		return seat, err
	}
	s, err := b.join(spec, user)
	if s == nil && err == nil {
		s, err = b.start(ctx, spec, user)
	}
	if err != nil {
		return seat, err
	}
	if s.proxy != nil {
		return browser.Seat{Browser: s.browser, Proxy: s.proxy, InProfile: true, Release: func() { b.release(s, user) }}, nil
	}
	own, err := b.startProxy(spec.Network)
	if err != nil {
		b.release(s, user)
		return seat, err
	}
	return browser.Seat{Browser: s.browser, Proxy: own, Release: func() { own.Close(); b.release(s, user) }}, nil
}

func (b *browsers) join(spec node.SessionSpec, user *browser.Context) (*shared, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, s := range b.running {
		if kindOf(s.spec) != kindOf(spec) || s.browser.Lost() {
			continue
		}
		if spec.Profile != "" && (!s.spec.Network.Serves(spec.Network) || namesOther(spec.Launch, s.spec.Launch)) {
			return nil, node.Errorf(node.ProfileBusy, "profile %q is open with another policy or browser. Sessions share a profile only if their "+
				"--policy, --allow, --only, proxy and --ca agree: use the same, or close the others (`wheelhouse status` lists them)", spec.Profile)
		}
		s.users[user]++
		return s, nil
	}
	return nil, nil
}

// namesOther reports whether wanted names a setting that differs from the one in use.
func namesOther(wanted, used node.Launch) bool {
	return wanted.Executable != "" && wanted.Executable != used.Executable || wanted.NoSandbox && !used.NoSandbox
}

func (b *browsers) startProxy(network node.Network) (_ *egress.Proxy, err error) {
	options := egress.Options{Network: network, Ports: b.ports}
	if network.CA != "" {
		if options.Identity, err = b.identity(); err != nil {
			return nil, err
		}
	}
	return egress.Start(options)
}

// options returns how to launch a browser. With no executable named, it tries preferred first, if that is still there.
func (b *browsers) options(launch node.Launch, preferred string) chromium.Options {
	if launch.Executable == node.Pinned {
		launch.Executable = cmp.Or(b.installer.Path(), node.Pinned)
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
func (b *browsers) probe(ctx context.Context, executable string) (node.BrowserStatus, error) {
	process, err := chromium.Launch(ctx, b.options(node.Launch{Executable: executable}, ""))
	if err != nil {
		return node.BrowserStatus{}, err
	}
	defer process.Close()
	return process.BrowserStatus, nil
}

func (b *browsers) start(ctx context.Context, spec node.SessionSpec, user *browser.Context) (_ *shared, err error) {
	s := &shared{spec: spec, users: map[*browser.Context]int{user: 1}}
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	options := b.options(spec.Launch, "")
	if spec.Profile != "" {
		lease, err := b.profiles.Acquire(ctx, spec.Profile)
		if err != nil {
			return nil, err
		}
		s.keeper = &keeper{lease: lease, warn: func(text string) { b.warn(s, text) }}
		if s.proxy, err = b.startProxy(spec.Network); err != nil {
			return nil, err
		}
		options = b.options(spec.Launch, lease.Executable)
		options.Profile, options.Lock, options.Proxy = lease.Dir(), lease.Lock, s.proxy.Address()
	}
	if spec.Network.CA != "" {
		identity, err := b.identity()
		if err != nil {
			return nil, err
		}
		options.Trust = identity.Fingerprint
	}
	if s.process, err = chromium.Launch(ctx, options); err != nil {
		return nil, err
	}
	if b.installer.Started(s.process.BrowserStatus); !s.process.Sandboxed {
		slog.Warn("Chromium's sandbox is off, because of --no-sandbox or because the runner is root")
	}
	if s.browser, err = browser.Attach(ctx, s.process.Conn, s.process.Version, filepath.Join(s.process.Dir, "downloads")); err != nil {
		return nil, err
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

func (b *browsers) warn(s *shared, text string) {
	slog.Warn(text)
	b.mu.Lock()
	defer b.mu.Unlock()
	for user := range s.users {
		user.Notify(text)
	}
}

func (b *browsers) release(s *shared, user *browser.Context) {
	b.mu.Lock()
	if s.users[user]--; s.users[user] == 0 {
		delete(s.users, user)
	}
	last := len(s.users) == 0
	if last {
		b.running = slices.DeleteFunc(b.running, func(other *shared) bool { return other == s })
	}
	b.mu.Unlock()
	if last {
		slog.Info("browser ended", "executable", s.process.Executable, "crashed", s.browser.Lost())
		s.close()
	}
}

// close ends as much as was started.
func (s *shared) close() {
	if s.keeper != nil {
		s.keeper.finish()
		defer s.keeper.lease.Release()
	}
	if s.proxy != nil {
		defer s.proxy.Close()
	}
	if s.process != nil {
		s.process.Close()
	}
}

func (b *browsers) status() []node.BrowserStatus {
	b.mu.Lock()
	defer b.mu.Unlock()
	statuses := []node.BrowserStatus{}
	for _, s := range b.running {
		statuses = append(statuses, s.process.BrowserStatus)
	}
	return statuses
}
