package cdpdriver

import (
	"maps"
	"slices"
	"time"

	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/runtime"
	cdptarget "github.com/chromedp/cdproto/target"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
)

// This file gives each worker to one page, as a child target that has the page's settings.
//
// A dedicated worker has one page by nature. Chromium attaches a service worker to every page that it
// serves, and a shared worker to the browser alone.

func (t *target) startWorker(url string) {
	kind := driver.DedicatedWorker
	switch t.targetType {
	case serviceWorkerTarget:
		kind = driver.ServiceWorker
	case sharedWorkerTarget:
		kind = driver.SharedWorker
	}
	t.page.emit(driver.WorkerAttached{Target: t, Kind: kind, URL: url})
	t.start(false)
}

// A serviceWorkerSession is one page's session with a service worker.
type serviceWorkerSession struct {
	*target
	info *cdptarget.Info
}

// addServiceWorker starts only the first session with a worker. Otherwise each of the worker's
// requests would be reported and intercepted once for every page. It runs in the context's queue.
func (c *browserContext) addServiceWorker(t *target, info *cdptarget.Info) {
	resume := func() { cdp.Send(t.session, runtime.RunIfWaitingForDebugger, cdp.None{}).Forget() }
	// A worker that has stopped waits for its sessions again when it restarts.
	cdp.On(t.session, inspector.TargetReloadedAfterCrash, func(*inspector.EventTargetReloadedAfterCrash) { resume() })
	isFirst := c.firstSessionWith(info.TargetID) == nil
	c.serviceWorkers = append(c.serviceWorkers, &serviceWorkerSession{t, info})
	if isFirst {
		t.startWorker(info.URL)
	} else {
		resume()
	}
}

func (c *browserContext) firstSessionWith(worker cdptarget.ID) *serviceWorkerSession {
	for _, s := range c.serviceWorkers {
		if s.info.TargetID == worker {
			return s
		}
	}
	return nil
}

// removeServiceWorkersWithin forgets the sessions that end with another session. If a worker's first
// session is among them, its next one is started. It runs in the context's queue.
func (c *browserContext) removeServiceWorkersWithin(ended *cdp.Session) {
	hasEnded := func(s *serviceWorkerSession) bool { return s.session.IsWithin(ended) }
	var orphans []cdptarget.ID
	for _, s := range c.serviceWorkers {
		if hasEnded(s) && c.firstSessionWith(s.info.TargetID) == s {
			orphans = append(orphans, s.info.TargetID)
		}
	}
	c.serviceWorkers = slices.DeleteFunc(c.serviceWorkers, hasEnded)
	for _, worker := range orphans {
		if next := c.firstSessionWith(worker); next != nil {
			next.startWorker(next.info.URL)
		}
	}
}

// onSharedWorkerAttached gives a shared worker to a page of its origin. It runs on the connection's reader.
func (b *Browser) onSharedWorkerAttached(e *cdptarget.EventAttachedToTarget) {
	session := b.conn.Session(string(e.SessionID))
	p := b.pageForWorker(e.TargetInfo)
	if p == nil {
		cdp.Send(session, runtime.RunIfWaitingForDebugger, cdp.None{})
		b.detachSession(session)
		return
	}
	session.SetQueue(p.context.queue)
	b.mu.Lock()
	b.sharedWorkers[e.SessionID] = p
	b.mu.Unlock()
	p.context.queue.Post(func() { newTarget(p, session, sharedWorkerTarget).startWorker(e.TargetInfo.URL) })
}

// pageForWorker returns the page of the worker's browser context that last loaded a frame of the
// worker's origin, or nil.
func (b *Browser) pageForWorker(info *cdptarget.Info) (best *page) {
	origin := driver.OriginOf(info.URL)
	b.mu.Lock()
	defer b.mu.Unlock()
	// A page in the profile has no id of a browser context, so it fits if no other page has that id.
	wantedID := info.BrowserContextID
	if !slices.ContainsFunc(
		slices.Collect(maps.Keys(b.contexts)),
		func(c *browserContext) bool { return c.id == wantedID },
	) {
		wantedID = ""
	}
	var latest time.Time
	for _, p := range b.pages {
		if loaded := p.originsLoaded[origin]; p.context.id == wantedID && loaded.After(latest) {
			best, latest = p, loaded
		}
	}
	return best
}

// noteOriginLoaded records that a frame of the page has loaded a URL.
func (p *page) noteOriginLoaded(url string, isMainFrame bool) {
	const maxOrigins = 100
	if note := p.browser.options.NoteProfileOrigin; note != nil && isMainFrame && p.context.options.InProfile {
		note(driver.OriginOf(url))
	}
	p.browser.mu.Lock()
	defer p.browser.mu.Unlock()
	if isMainFrame || p.originsLoaded == nil {
		p.originsLoaded = map[string]time.Time{}
	}
	if len(p.originsLoaded) < maxOrigins {
		p.originsLoaded[driver.OriginOf(url)] = time.Now()
	}
}

// detachSharedWorkers lets go of the shared workers of a page that has closed.
func (p *page) detachSharedWorkers() {
	b := p.browser
	b.mu.Lock()
	defer b.mu.Unlock()
	for id, owner := range b.sharedWorkers {
		if owner == p {
			b.detachSession(b.conn.Session(string(id))).Forget()
		}
	}
}
