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
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"wheelhouse/internal/cdp"
	"wheelhouse/internal/queue"
)

// A Browser is a running Chromium, which the Contexts of several sessions may share.
type Browser struct {
	conn    *cdp.Conn
	root    *cdp.Session
	version string
	// downloads is a folder that the browser and this process can both reach.
	downloads string

	// creating lets one context at a time open a tab in the profile, since the browser says of a new one only that it is there.
	creating queue.Lines[struct{}]

	mu sync.Mutex
	// contexts maps each to its browser context, which is empty for those that share the profile.
	contexts map[*Context]protocol.BrowserContextID
	creator  *Context
}

// Attach takes charge of the browser at the end of conn.
func Attach(ctx context.Context, conn *cdp.Conn, version, downloads string) (*Browser, error) {
	b := &Browser{conn: conn, root: conn.Root(), version: version, downloads: downloads, contexts: map[*Context]protocol.BrowserContextID{}}
	cdp.On(b.root, target.AttachedToTarget, b.attached)
	cdp.On(b.root, target.DetachedFromTarget, func(e *target.EventDetachedFromTarget) {
		session := conn.Session(string(e.SessionID))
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

func (b *Browser) attached(e *target.EventAttachedToTarget) {
	session := b.conn.Session(string(e.SessionID))
	if c := b.owner(e.TargetInfo); c != nil {
		c.update(func() { c.adopt(session, e.TargetInfo) })
		return
	}
	cdp.Send(session, runtime.RunIfWaitingForDebugger, cdp.None{})
	cdp.Send(b.root, target.DetachFromTarget, target.DetachFromTargetParams{SessionID: e.SessionID})
}

// owner returns the context of a new page: that of its browser context or, in the profile, the one that
// has its opener, that is opening a tab, or that acted last, as by a click with the middle button.
func (b *Browser) owner(info *target.Info) (owner *Context) {
	b.mu.Lock()
	contexts, creator := maps.Clone(b.contexts), b.creator
	b.mu.Unlock()
	var latest time.Time
	for c, id := range contexts {
		if id == info.BrowserContextID || locked(c, func() bool { return c.byTarget(info.OpenerID) != nil }) {
			return c
		}
		if acted := locked(c, c.lastActed); id == "" && acted.After(latest) {
			owner, latest = c, acted
		}
	}
	return cmp.Or(creator, owner)
}

// newPage opens a blank page for c.
func (b *Browser) newPage(ctx context.Context, c *Context, id protocol.BrowserContextID) (target.ID, error) {
	if id == "" {
		ticket := b.creating.Join(struct{}{})
		defer ticket.Leave()
		if err := ticket.Wait(ctx); err != nil {
			return "", err
		}
		creating := func(c *Context) {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.creator = c
		}
		creating(c)
		defer creating(nil)
		ctx = context.WithoutCancel(ctx) // or the page could fall to the next in line
	}
	created, err := ask(ctx, b, target.CreateTarget, target.CreateTargetParams{URL: blank, BrowserContextID: id})
	return created.TargetID, err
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
