package session

import (
	"context"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browserpool"
	"wheelhouse/internal/control"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/tools"
)

func (s *Session) newBrowsers(spec api.SessionSpec) *browser.Set {
	defaults, defaultsErr := LoadPageDefaults(spec)
	var all []browser.Options
	for _, name := range spec.Backends {
		backend := browserpool.Backend(name)
		all = append(all, browser.Options{
			Kind:            backend.Kind(),
			Name:            backend.String(),
			Session:         s.ID,
			Managed:         s.IsManaged,
			MaxFileBytes:    s.host.MaxFileBytes,
			Defaults:        defaults,
			IsPaused:        s.Control.IsPaused,
			IsOwnPage:       s.host.IsOwnPage,
			SaveFile:        s.folder.SaveUnique,
			SavePersonsFile: s.personsFolder.SaveUnique,
			Observer:        s.record,
			HasSecrets:      len(spec.Secrets) > 0,
			Redactor:        s.secrets.Redactor,
			Approvals:       s.Approvals,
			IsPersonDriving: func() bool { return s.Control.State().Mode == control.Human },
			// A download may be as private as the login that fetched it.
			DiscardsDownloads: s.IsManaged && !s.host.KeepsDownloads,
			Acquire: func(ctx context.Context, user *browser.Context) (browser.Lease, error) {
				if defaultsErr != nil {
					return browser.Lease{}, defaultsErr
				}
				return s.acquireBrowser(ctx, backend, user)
			},
			CheckAvailable: func(ctx context.Context, user *browser.Context) error {
				request, err := s.browserRequest(backend)
				if err != nil {
					return err
				}
				return s.host.Browsers.CheckAvailable(ctx, request, user)
			},
		})
	}
	return browser.NewSet(all...)
}

func (s *Session) browserRequest(backend browserpool.Backend) (browserpool.Request, error) {
	s.mu.Lock()
	spec, display := s.spec, s.display
	s.mu.Unlock()
	return browserpool.NewRequest(backend, spec, display)
}

func (s *Session) acquireBrowser(
	ctx context.Context, backend browserpool.Backend, user *browser.Context,
) (lease browser.Lease, err error) {
	request, err := s.browserRequest(backend)
	if err == nil {
		err = s.host.Installer.Prepare(ctx, s.life, request)
	}
	if err == nil {
		lease, err = s.host.Browsers.Acquire(ctx, request, user)
	}

	s.mu.Lock()
	s.launchFailure = nil
	if err == nil {
		s.hasLaunched = s.hasLaunched || backend.Kind().IsOurs()
	} else if ctx.Err() == nil && !api.HasCode(err, api.Preparing) {
		s.launchFailure = err
	}
	s.mu.Unlock()
	if err != nil || !backend.Kind().IsOurs() {
		return lease, err
	}
	startProxy := lease.StartProxy
	lease.StartProxy = func() (*egress.Proxy, func(), error) {
		proxy, stop, err := startProxy()
		if err != nil {
			return nil, nil, err
		}
		return proxy, s.controlNetwork(proxy, stop), nil
	}
	if backend.Kind() == driver.Headless {
		lease.Release = s.controlNetwork(lease.Proxy, lease.Release)
	}
	return lease, nil
}

// controlNetwork lets the session turn off a proxy's network while it is parked. It returns a function
// that ends that, and then calls release.
func (s *Session) controlNetwork(proxy *egress.Proxy, release func()) func() {
	s.Control.WithState(func(state control.State) {
		s.proxies = append(s.proxies, proxy)
		s.updateProxies(state)
	})
	return func() {
		s.Control.WithState(func(control.State) {
			s.proxies = slices.DeleteFunc(s.proxies, func(other *egress.Proxy) bool { return other == proxy })
			proxy.SetNetworkWanted(s, false)
		})
		release()
	}
}

// BrowserReport describes the session's browser. It starts none.
func (s *Session) BrowserReport(ctx context.Context) api.BrowserReport {
	return s.tools.Report(ctx, s.browsers.Shown(), s.host.NoBrowser)
}

// BrowserReport describes the browser that a session with those settings would get, if it were opened.
func (h *Host) BrowserReport(ctx context.Context, spec api.SessionSpec) api.BrowserReport {
	unopened := tools.New(tools.Options{
		Generation: func() uint64 { return 0 },
		Readiness:  func(ctx context.Context) (api.Installation, error) { return h.Installer.Readiness(ctx, spec) },
	})
	return unopened.Report(ctx, nil, h.NoBrowser)
}
