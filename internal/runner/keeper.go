package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/profile"
	"wheelhouse/internal/task"
)

const (
	// journalEvery keeps a cookie that is a second old on disk. Chromium has no event for a change, so they are read.
	journalEvery = 300 * time.Millisecond
	// syncTimeout bounds the wait for a look that is out of turn.
	syncTimeout = 2 * time.Second
)

// A keeper keeps a profile's journal in step with its browser's cookies.
type keeper struct {
	lease *profile.Lease
	warn  func(string)

	browser *browser.Browser
	// last is the cookies as they were last seen.
	last json.RawMessage
	// looks takes a channel to close once the cookies have been looked at.
	looks   chan chan struct{}
	stop    func()
	failing bool
}

func newKeeper(lease *profile.Lease, warn func(string)) *keeper {
	return &keeper{lease: lease, warn: warn, looks: make(chan chan struct{})}
}

// start gives the browser the journal's cookies, and follows them from then on.
func (k *keeper) start(ctx context.Context, b *browser.Browser, program api.BrowserStatus) error {
	if before := k.lease.Executable; before != "" && before != program.Executable {
		k.warn(
			fmt.Sprintf(
				"Profile %q was made by %s, and is now opened by %s. "+
					"Its cookies carry over; what sites stored otherwise may not.",
				k.lease.Name,
				before,
				program.Executable,
			),
		)
	}
	k.report(k.lease.Record(program.Executable, program.Version))
	cookies, warning := k.lease.Cookies()
	if warning != "" {
		k.warn(warning)
	}
	k.browser, k.last = b, cookies
	if err := k.restore(ctx); err != nil {
		return err
	}

	following, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	k.stop = func() { cancel(); <-done }
	task.Go(func() {
		defer close(done)
		ticker := time.NewTicker(journalEvery)
		defer ticker.Stop()
		for {
			select {
			case <-following.Done():
				return
			case <-ticker.C:
				task.Run(func() { k.save(following) })
			case looked := <-k.looks:
				task.Run(func() { k.save(following) })
				close(looked)
			}
		}
	})
	return nil
}

func (k *keeper) restore(ctx context.Context) error {
	refused, err := k.browser.RestoreCookies(ctx, k.last)
	if refused > 0 {
		k.warn(fmt.Sprintf("The browser refused %d of the saved cookies of profile %q.", refused, k.lease.Name))
	}
	return err
}

// save says nothing of a browser that has gone, which its sessions report.
func (k *keeper) save(ctx context.Context) {
	cookies, err := k.browser.ProfileCookies(ctx)
	if errors.Is(err, browser.ErrCookiesLost) {
		_ = k.restore(ctx) // if it fails, they are still lost at the next look
	} else if err == nil {
		k.last = cookies
		k.report(k.lease.Save(cookies))
	}
}

// report warns once of each run of failures.
func (k *keeper) report(err error) {
	if err != nil && !k.failing {
		k.warn(
			fmt.Sprintf(
				"Profile %q cannot be saved (%v), so new logins will not outlast this browser. "+
					"What was saved before is intact. Tell the user.",
				k.lease.Name,
				err,
			),
		)
	}
	k.failing = err != nil
}

// sync saves the cookies now, or puts them back if the browser has lost them.
func (k *keeper) sync(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	looked := make(chan struct{})
	select {
	case k.looks <- looked:
	case <-ctx.Done():
	}
	select {
	case <-looked:
	case <-ctx.Done():
	}
}

// finish saves the cookies one last time.
func (k *keeper) finish() {
	if k.stop != nil {
		k.sync(context.Background())
		k.stop()
	}
}
