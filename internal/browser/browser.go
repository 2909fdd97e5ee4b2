// Package browser drives pages: tabs, frames, actions and snapshots.
//
//	c := browser.NewContext(options)
//	tab, err := c.NewTab(ctx)
//	_, err = tab.Goto(ctx, "example.com", browser.Navigation{})
//	err = tab.Click(ctx, query, browser.Pointer{})
//
// No call waits without a bound, and none reports a success that it did not
// see. Errors are *node.Error, worded for a model. What must run beside the DOM
// is in ./page, and runs in an isolated world that pages cannot see.
//
// One mutex for each Context guards all of its tabs, frames and histories.
// Protocol events only update that state; calls wait for it to change.
package browser

import (
	"context"
	"maps"
	"slices"
	"sync"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"

	"wheelhouse/internal/cdp"
)

// A Browser is a running Chromium, which the Contexts of several sessions may share.
type Browser struct {
	conn    *cdp.Conn
	root    *cdp.Session
	version string
	// downloads is a folder that the browser and this process can both reach.
	downloads string

	// jar keeps the profile's cookies from being read between their clearing and the return of the canary.
	jar sync.Mutex

	mu sync.Mutex
	// contexts maps each to its browser context, which is empty for those that share the profile.
	contexts map[*Context]protocol.BrowserContextID
	// creating counts the pages that we have asked for, and unclaimed holds those that came meanwhile.
	creating  int
	unclaimed map[target.SessionID]*target.Info
}

// Attach takes charge of the browser at the end of conn.
func Attach(ctx context.Context, conn *cdp.Conn, version, downloads string) (*Browser, error) {
	b := &Browser{conn: conn, root: conn.Root(), version: version, downloads: downloads, contexts: map[*Context]protocol.BrowserContextID{}}
	b.unclaimed = map[target.SessionID]*target.Info{}
	cdp.On(b.root, target.AttachedToTarget, b.attached)
	cdp.On(b.root, target.DetachedFromTarget, func(e *target.EventDetachedFromTarget) {
		session := conn.Session(string(e.SessionID))
		b.mu.Lock()
		delete(b.unclaimed, e.SessionID)
		b.mu.Unlock()
		b.each(func(c *Context) { c.targetGone(session) })
		session.Detach()
	})
	cdp.On(b.root, cdpbrowser.DownloadWillBegin, func(e *cdpbrowser.EventDownloadWillBegin) {
		b.each(func(c *Context) { c.downloadBegan(e) })
	})
	cdp.On(b.root, cdpbrowser.DownloadProgress, func(e *cdpbrowser.EventDownloadProgress) {
		b.each(func(c *Context) { c.downloadProgressed(e) })
	})
	_, err := cdp.Send(b.root, target.SetAutoAttach, attachTo("page")).Wait(ctx)
	return b, err
}

// attachTo holds new targets of those types at their start, so that nothing they do is missed.
func attachTo(types ...string) target.SetAutoAttachParams {
	params := target.SetAutoAttachParams{AutoAttach: true, WaitForDebuggerOnStart: true, Flatten: new(true)}
	for _, kind := range types {
		params.Filter = append(params.Filter, target.FilterEntry{Type: kind})
	}
	return params
}

// Lost reports whether the browser has gone.
func (b *Browser) Lost() bool { return isClosed(b.conn.Done()) }

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// each offers an event that names no context to all of them, under their locks.
func (b *Browser) each(handle func(*Context)) {
	b.mu.Lock()
	contexts := slices.Collect(maps.Keys(b.contexts))
	b.mu.Unlock()
	for _, c := range contexts {
		c.update(func() { handle(c) })
	}
}

// open gives c a place: in the profile, or in a new, empty browser context.
func (b *Browser) open(ctx context.Context, c *Context, seat Seat) (id protocol.BrowserContextID, err error) {
	if !seat.InProfile {
		// Without the second, loopback would go around the proxy.
		params := target.CreateBrowserContextParams{ProxyServer: seat.Proxy.Address(), ProxyBypassList: "<-loopback>"}
		created, err := cdp.Send(b.root, target.CreateBrowserContext, params).Wait(ctx)
		if err != nil {
			return "", err
		}
		id = created.BrowserContextID
	}
	b.mu.Lock()
	b.contexts[c] = id
	b.mu.Unlock()
	seat.Proxy.WhenForgotten(func(ctx context.Context) { b.greetAgain(ctx, id, seat.Proxy) })
	// Files are named by their id, so that no site chooses a path.
	cdp.Send(b.root, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
		Behavior: "allowAndName", BrowserContextID: id, DownloadPath: b.downloads, EventsEnabled: new(true),
	})
	return id, nil
}

// dispose ends c's place, with its tabs.
func (b *Browser) dispose(c *Context, tabs []*Tab) {
	b.mu.Lock()
	id := b.contexts[c]
	delete(b.contexts, c)
	b.mu.Unlock()
	if id != "" {
		cdp.Send(b.root, target.DisposeBrowserContext, target.DisposeBrowserContextParams{BrowserContextID: id})
		return
	}
	for _, t := range tabs {
		cdp.Send(b.root, target.CloseTarget, target.CloseTargetParams{TargetID: t.target})
	}
}
