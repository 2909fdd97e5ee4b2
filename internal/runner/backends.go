package runner

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/proc"
)

// A backend is one value of --browser-use.
type backend string

func (b backend) kind() browser.Kind {
	if kind, named := map[backend]browser.Kind{api.Headless: browser.Headless, api.Window: browser.Window, api.Extension: browser.Extension}[b]; named {
		return kind
	}
	return browser.Attached
}

// String leaves out of a URL all that may be a key.
func (b backend) String() string {
	switch b.kind() {
	case browser.Headless:
		return "wheelhouse headless Chromium"
	case browser.Window:
		return "wheelhouse window"
	case browser.Extension:
		return "the user's browser, through the extension"
	}
	u, _ := url.Parse(string(b))
	return "the browser at " + cmp.Or(u, &url.URL{}).Host
}

// checkBackends refuses rules for the network where there is no proxy to keep them.
func checkBackends(spec api.SessionSpec) error {
	foreign := slices.ContainsFunc(spec.Backends, func(name string) bool { return !backend(name).kind().IsOurs() })
	if foreign && (spec.Network.Policy == api.Managed || len(spec.Network.Only) > 0) {
		return api.Errorf(
			api.InvalidConfig,
			"the managed policy and --only cannot be kept in a browser that wheelhouse did not start. "+
				"Use --browser-use window or headless, or leave them out",
		)
	}
	return nil
}

// browser returns the one that a person sees, and that the managed tools use.
func (s *live) browser() *browser.Context { return s.browsers.Shown() }

func (s *live) newBrowsers(spec api.SessionSpec) *browser.Set {
	var all []browser.Options
	for _, name := range spec.Backends {
		b := backend(name)
		all = append(all, browser.Options{
			Kind:         b.kind(),
			Name:         b.String(),
			Session:      s.id,
			Managed:      s.managed,
			Keep:         s.folder.SaveUnique,
			MaxFileBytes: s.runner.options.MaxFileBytes,
			IsOwnPage:    s.runner.isOwnPage,
			Source:       func(ctx context.Context, user *browser.Context) (browser.Seat, error) { return s.acquire(ctx, b, user) },
			Probe:        func(ctx context.Context, user *browser.Context) error { return s.probe(ctx, b, user) },
		})
	}
	return browser.NewSet(all...)
}

func (c *common) isOwnPage(address string) bool {
	u, err := url.Parse(address)
	return err == nil &&
		(c.options.Ports.Serves(u) || slices.Contains(c.options.OwnOrigins, strings.ToLower(u.Scheme+"://"+u.Host)))
}

var errNoScreen = api.Errorf(
	api.BackendUnavailable,
	"there is no display for a window: DISPLAY is not set where wheelhouse is started. "+
		"Pass it in the MCP client's settings, or use --browser-use headless",
)

// want says which browser the session needs for a back end. With a window and a headless one, the window has the profile.
func (s *live) want(b backend) (w want, _ error) {
	s.locked(func() { w = want{backend: b, spec: s.spec, display: s.display} })
	if b.kind() == browser.Headless {
		w.display = nil
	}
	if w.isWindow() && !proc.HasScreen(w.display) {
		return w, errNoScreen
	}
	if !w.isWindow() && (!b.kind().IsOurs() || slices.Contains(w.spec.Backends, api.Window)) {
		w.spec.Profile = ""
	}
	return w, nil
}

func (s *live) probe(ctx context.Context, b backend, user *browser.Context) error {
	w, err := s.want(b)
	if err != nil || b.kind().IsOurs() {
		return err
	}
	return s.runner.browsers.reach(ctx, w, user)
}

func (s *live) acquire(ctx context.Context, b backend, user *browser.Context) (seat browser.Seat, err error) {
	w, err := s.want(b)
	if err == nil && b.kind() == browser.Headless {
		err = s.prepare(ctx, w.spec)
	} else if err == nil {
		err = checkSandbox(w.spec)
	}
	if err == nil {
		seat, err = s.runner.browsers.acquire(ctx, w, user)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = nil
	if err != nil {
		if ctx.Err() == nil && !api.HasCode(err, api.Preparing) {
			s.failure = err
		}
		return seat, err
	}
	s.launched = s.launched || b.kind().IsOurs()
	if b.kind() != browser.Headless {
		return seat, nil
	}
	s.proxy = seat.Proxy
	s.proxy.SetNetworkWanted(s, !s.parked)
	release := seat.Release
	seat.Release = func() {
		seat.Proxy.SetNetworkWanted(s, false)
		release()
	}
	return seat, nil
}
