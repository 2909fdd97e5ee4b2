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
	"github.com/chromedp/cdproto/runtime"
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

	mu       sync.Mutex
	contexts map[protocol.BrowserContextID]*Context
}

// Attach takes charge of the browser at the end of conn.
func Attach(ctx context.Context, conn *cdp.Conn, version, downloads string) (*Browser, error) {
	b := &Browser{conn: conn, root: conn.Root(), version: version, downloads: downloads, contexts: map[protocol.BrowserContextID]*Context{}}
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
	b.mu.Lock()
	c := b.contexts[e.TargetInfo.BrowserContextID]
	b.mu.Unlock()
	if c != nil {
		c.update(func() { c.adopt(session, e.TargetInfo) })
		return
	}
	cdp.Send(session, runtime.RunIfWaitingForDebugger, cdp.None{})
	cdp.Send(b.root, target.DetachFromTarget, target.DetachFromTargetParams{SessionID: e.SessionID})
}

// each offers an event that names no context to all of them, under their locks.
func (b *Browser) each(handle func(*Context)) {
	b.mu.Lock()
	contexts := slices.Collect(maps.Values(b.contexts))
	b.mu.Unlock()
	for _, c := range contexts {
		c.update(func() { handle(c) })
	}
}

// open makes a new, empty browser context for c.
func (b *Browser) open(ctx context.Context, c *Context) (protocol.BrowserContextID, error) {
	created, err := cdp.Send(b.root, target.CreateBrowserContext, target.CreateBrowserContextParams{}).Wait(ctx)
	if err != nil {
		return "", err
	}
	id := created.BrowserContextID
	b.mu.Lock()
	b.contexts[id] = c
	b.mu.Unlock()
	// Files are named by their id, so that no site chooses a path.
	cdp.Send(b.root, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
		Behavior: "allowAndName", BrowserContextID: id, DownloadPath: b.downloads, EventsEnabled: new(true),
	})
	return id, nil
}

func (b *Browser) dispose(id protocol.BrowserContextID) {
	b.mu.Lock()
	delete(b.contexts, id)
	b.mu.Unlock()
	cdp.Send(b.root, target.DisposeBrowserContext, target.DisposeBrowserContextParams{BrowserContextID: id})
}
