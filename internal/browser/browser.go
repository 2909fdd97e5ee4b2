// Package browser drives pages: tabs, frames, actions and snapshots.
//
//	set := browser.NewSet(options)
//	defer set.Close()
//	c := set.Default(ctx)
//	tab, err := c.NewTab(ctx)
//	_, err = tab.Goto(ctx, "example.com", browser.Navigation{})
//	err = tab.Click(ctx, query, browser.Pointer{})
//
// No call waits without a bound, and none reports a success that it did not
// see. Errors are *api.Error, worded for a model. What must run beside the DOM
// is in ./page, and runs in an isolated world that pages cannot see.
//
// One mutex for each Context guards all of its tabs, frames and histories.
// Protocol events only update that state; calls wait for it to change.
package browser

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"

	"wheelhouse/internal/cdp"
)

// A Kind is a way to have a browser. In all but the first, a person has tabs there too.
type Kind int

// The kinds.
const (
	Headless Kind = iota
	// Window is a visible browser of ours.
	Window
	// Extension is the person's own, through our extension, and Attached any that another started.
	Extension
	Attached
)

// IsOurs reports whether we started the browser, so that its network, cookies and downloads are ours to manage.
func (k Kind) IsOurs() bool { return k <= Window }

// Setup describes a browser.
type Setup struct {
	Kind Kind
	// Downloads is a folder that a browser of ours and this process can both reach.
	Downloads string
	// Deliver, if set, takes a download that came from a tab of the person's.
	Deliver func(name, path string)
	// Refocus, if set, undoes a change of the active window that a popup made at about that moment.
	Refocus func(time.Time)
	// SyncCookies, if set, saves the profile's cookies, or restores them if they are lost.
	SyncCookies func(context.Context)
	// KillFrozenChildren, if set, kills the renderers that are frozen, and reports whether there were any.
	KillFrozenChildren func(context.Context) bool
}

// A Browser is a running Chromium, which the Contexts of several sessions may share.
type Browser struct {
	Setup
	conn    *cdp.Conn
	root    *cdp.Session
	version string
	// hidden is set while a cell wants the window out of sight.
	hidden atomic.Bool
	// frozen is set if the browser was killed because it had frozen.
	frozen atomic.Bool
	// strays names the person's downloads, by id. Only event handlers use it.
	strays map[string]string

	// jar keeps the profile's cookies from being read between their clearing and the return of the canary.
	jar sync.Mutex
	// networkProcess is the id of the process that was last given the canaries. It is guarded by jar.
	networkProcess int64

	mu sync.Mutex
	// contexts maps each to its browser context, which is empty for those that share the profile.
	contexts map[*Context]protocol.BrowserContextID
	// creating counts the pages that we have asked for, and unclaimed holds those that came meanwhile.
	creating  int
	unclaimed map[target.SessionID]*target.Info
	// drivers has the context of each tab that is driven where a person has tabs, and givers the session that left one in a window.
	drivers map[target.ID]*Context
	givers  map[target.ID]string
	// front has the tab in front of each window. It is kept as it was while popups are being put behind.
	front      []*target.Info
	frontAsked time.Time
	uncovering int
}

// Attach takes charge of the browser at the end of conn.
func Attach(ctx context.Context, conn *cdp.Conn, setup Setup) (*Browser, error) {
	b := &Browser{
		Setup:     setup,
		conn:      conn,
		root:      conn.Root(),
		contexts:  map[*Context]protocol.BrowserContextID{},
		strays:    map[string]string{},
		unclaimed: map[target.SessionID]*target.Info{},
		drivers:   map[target.ID]*Context{},
		givers:    map[target.ID]string{},
	}
	cdp.On(b.root, target.DetachedFromTarget, func(e *target.EventDetachedFromTarget) {
		session := conn.Session(string(e.SessionID))
		b.mu.Lock()
		delete(b.unclaimed, e.SessionID)
		b.mu.Unlock()
		b.each(func(c *Context) { c.targetGone(session) })
		session.Detach()
	})
	b.watchDownloads()
	if setup.Kind == Headless {
		cdp.On(b.root, target.AttachedToTarget, b.attached)
		cdp.Send(b.root, target.SetAutoAttach, attachTo("page"))
	} else { // which leaves the person's tabs untouched
		cdp.On(b.root, target.TargetCreated, b.discovered)
		cdp.On(b.root, target.TargetDestroyed, b.destroyed)
		cdp.Send(
			b.root,
			target.SetDiscoverTargets,
			target.SetDiscoverTargetsParams{Discover: true, Filter: target.Filter{{Type: "page"}}},
		)
	}
	version, err := ask(ctx, b, cdpbrowser.GetVersion, cdp.None{})
	b.version = version.Product[strings.IndexByte(version.Product, '/')+1:]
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

// MarkFrozen records that the browser is about to be killed because it has frozen.
func (b *Browser) MarkFrozen() { b.frozen.Store(true) }

// lossError returns the error of a command that was cut short by the loss of the browser.
func (b *Browser) lossError() error {
	switch {
	case !b.Kind.IsOurs():
		return errConnectionLost
	case b.frozen.Load():
		return errBrowserFrozen
	}
	return errBrowserLost
}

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
	if !seat.InProfile && b.Kind == Headless {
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
	if !b.Kind.IsOurs() {
		return "", nil
	}
	seat.Proxy.OnLoginLost(func(ctx context.Context) { b.greetAgain(ctx, id, seat.Proxy) })
	// Files are named by their id, so that no site chooses a path.
	cdp.Send(b.root, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
		Behavior: "allowAndName", BrowserContextID: id, DownloadPath: b.Downloads, EventsEnabled: new(true),
	})
	return id, nil
}

// dispose ends c's place, with its tabs.
func (b *Browser) dispose(c *Context, tabs []*Tab) {
	b.syncCookies(context.Background())
	b.mu.Lock()
	id := b.contexts[c]
	delete(b.contexts, c)
	last := len(b.contexts) == 0
	b.mu.Unlock()
	if b.Kind != Headless {
		b.leaveTabs(c, tabs)
		if last && b.hidden.Load() {
			_ = b.show(
				context.Background(),
				true,
			) // so that the person can close it; nobody is left to tell of a failure
		}
		return
	}
	if id != "" {
		cdp.Send(b.root, target.DisposeBrowserContext, target.DisposeBrowserContextParams{BrowserContextID: id})
		return
	}
	for _, t := range tabs {
		cdp.Send(b.root, target.CloseTarget, target.CloseTargetParams{TargetID: t.target})
	}
}
