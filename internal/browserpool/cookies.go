package browserpool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/cdpdriver"
	"wheelhouse/internal/profile"
	"wheelhouse/internal/task"
)

const (
	// cookieSyncInterval is short enough that a cookie which is a second old is on the disk. Chromium has
	// no event for a change of cookies, so they must be read again and again.
	cookieSyncInterval = 300 * time.Millisecond
	// cookieSyncTimeout bounds the wait for a reading that was asked for.
	cookieSyncTimeout = 2 * time.Second
)

// A cookieSyncer keeps a profile's saved cookies and origins in step with its browser's. Once it has started, only
// its own goroutine uses the browser and the fields that change.
type cookieSyncer struct {
	lease   *profile.Lease
	warn    func(string)
	origins *originList
	// syncRequests takes a channel to close after the next reading.
	syncRequests chan chan struct{}
	// stopLoop is nil until start has succeeded.
	stopLoop context.CancelFunc
	loop     task.Group

	browser *cdpdriver.Browser
	// lastSeen is the cookies as they were last read.
	lastSeen json.RawMessage
	// isFailing is set from a save that failed until one that works. Any goroutine may read it.
	isFailing atomic.Bool
}

func newCookieSyncer(lease *profile.Lease, warn func(string)) *cookieSyncer {
	return &cookieSyncer{
		lease:        lease,
		warn:         warn,
		origins:      loadOrigins(lease.Origins()),
		syncRequests: make(chan chan struct{}),
	}
}

// start gives the browser the saved cookies, and saves its cookies from then on.
func (s *cookieSyncer) start(ctx context.Context, b *cdpdriver.Browser, program api.BrowserStatus) error {
	if before := s.lease.Executable; before != "" && before != program.Executable {
		s.warn(fmt.Sprintf("Profile %q was made by %s, and is now opened by %s. "+
			"Its cookies carry over; what sites stored otherwise may not.", s.lease.Name, before, program.Executable))
	}
	s.reportSave(s.lease.Record(program.Executable, program.Version))
	saved, warning := s.lease.Cookies()
	if warning != "" {
		s.warn(warning)
	}
	s.browser = b
	s.lastSeen = saved
	if err := s.restore(ctx); err != nil {
		return err
	}

	running, stop := context.WithCancel(context.Background())
	s.stopLoop = stop
	s.loop.Go(func() { s.saveUntilDone(running) })
	return nil
}

func (s *cookieSyncer) saveUntilDone(ctx context.Context) {
	ticker := time.NewTicker(cookieSyncInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			task.Run(func() { s.saveOrRestore(ctx) })
		case synced := <-s.syncRequests:
			task.Run(func() { s.saveOrRestore(ctx) })
			close(synced)
		}
	}
}

func (s *cookieSyncer) restore(ctx context.Context) error {
	refused, err := s.browser.RestoreCookies(ctx, s.lastSeen)
	if refused > 0 {
		s.warn(fmt.Sprintf("The browser refused %d of the saved cookies of profile %q.", refused, s.lease.Name))
	}
	return err
}

// saveOrRestore says nothing of a browser that has gone, because its sessions report that.
func (s *cookieSyncer) saveOrRestore(ctx context.Context) {
	cookies, err := s.browser.ProfileCookies(ctx)
	if errors.Is(err, cdpdriver.ErrCookiesLost) {
		_ = s.restore(ctx) // if this fails, the next reading finds them lost again
	} else if err == nil {
		s.lastSeen = cookies
		s.reportSave(cmp.Or(s.lease.Save(cookies), s.origins.save()))
	}
}

// reportSave warns once when saves begin to fail, and once when they work again.
func (s *cookieSyncer) reportSave(err error) {
	if err != nil && !s.isFailing.Load() {
		s.warn(fmt.Sprintf("Profile %q cannot be saved (%v), so new logins will not outlast this browser. "+
			"What was saved before is intact. Tell the user.", s.lease.Name, err))
	}
	if err == nil && s.isFailing.Load() {
		s.warn(fmt.Sprintf("Profile %q is being saved again, with the logins made since it failed.", s.lease.Name))
	}
	s.isFailing.Store(err != nil)
}

// sync saves the cookies now, or puts them back if the browser has lost them.
func (s *cookieSyncer) sync(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, cookieSyncTimeout)
	defer cancel()
	synced := make(chan struct{})
	select {
	case s.syncRequests <- synced:
	case <-ctx.Done():
	}
	select {
	case <-synced:
	case <-ctx.Done():
	}
}

// syncOrFail is sync for a caller that has promised to keep the cookies.
func (s *cookieSyncer) syncOrFail(ctx context.Context) error {
	s.sync(ctx)
	if s.isFailing.Load() {
		return api.Errorf(
			api.StorageInvalid,
			"the profile cannot be saved, so the logins will not last. The runner's log says why",
		)
	}
	return nil
}

// stop saves the cookies one last time.
func (s *cookieSyncer) stop() {
	if s.stopLoop != nil {
		s.sync(context.Background())
		s.stopLoop()
		s.loop.Wait()
	}
}
