// Package cdpdriver implements package driver for Chromium, over the Chrome DevTools Protocol (CDP).
//
//	b, err := cdpdriver.Connect(ctx, conn, cdpdriver.Options{Kind: driver.Headless})
//	c, err := b.NewContext(ctx, options)
//	page, err := c.NewPage(ctx)
//
// It owns the CDP sessions and targets, and every workaround for Chromium's behaviour.
// docs/chromium.md lists those.
//
// Events of the browser as a whole are handled on the connection's reader, which all contexts
// share. Those handlers never call the page model: they post to the cdp.Queue of the context
// concerned. No mutex in this package is held while an event is delivered.
package cdpdriver

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	protocol "github.com/chromedp/cdproto/cdp"
	cdptarget "github.com/chromedp/cdproto/target"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
)

// Options describe a browser, and connect it to whoever started it. The functions may be nil.
type Options struct {
	Kind driver.Kind
	// SharedDir is a folder that a browser of ours and this process can both reach.
	SharedDir string
	// SaveUserDownload takes a finished download that came from one of the user's own tabs.
	SaveUserDownload func(name, path string)
	// RestoreFocus undoes a change of the active window that a popup made at about that time.
	RestoreFocus func(time.Time)
	// SyncCookies saves the profile's cookies, or restores them if the browser has lost them.
	SyncCookies func(context.Context)
	// KillFrozenChildren kills the child processes that are frozen, and reports whether there were any.
	KillFrozenChildren func(context.Context) bool
	// ReviewsRequests lets contexts have a driver.RequestReviewer. Every request is then intercepted.
	ReviewsRequests bool
	// NoteProfileOrigin is called with the origin of each page that loads in the profile. It must not wait.
	NoteProfileOrigin func(origin string)
}

// A Browser is a running Chromium. It implements driver.Browser.
type Browser struct {
	options            Options
	conn               *cdp.Conn
	root               *cdp.Session
	version, userAgent string
	// hidden is set while a cell wants the windows out of sight.
	hidden atomic.Bool
	// frozen is set if the browser was killed because it had frozen.
	frozen atomic.Bool
	// downloads has the running downloads by id. Only the connection's reader uses it.
	downloads map[string]*download

	profileCookies profileCookies
	frontTabs      frontTabs
	passkeys       passkeys

	// mu guards the fields below, and each context's id.
	mu       sync.Mutex
	contexts map[*browserContext]bool
	// reviewed has the contexts with a reviewer, including those that have just closed.
	reviewed []*browserContext
	// pages has the pages that belong to a context, by their CDP session.
	pages map[cdptarget.SessionID]*page
	// sharedWorkers has the page to which each shared worker was given, by the worker's CDP session.
	sharedWorkers map[cdptarget.SessionID]*page
	// owners has the context that drives each page, or is about to.
	owners map[cdptarget.ID]*browserContext
	// leftBy has the name of the session that left each page open in a window.
	leftBy map[cdptarget.ID]string
	// creating counts our Target.createTarget commands that have no answer yet, and unassigned
	// has the pages that attached meanwhile.
	creating   int
	unassigned map[cdptarget.SessionID]*cdptarget.Info
}

// Connect starts to drive the browser at the other end of conn.
func Connect(ctx context.Context, conn *cdp.Conn, options Options) (*Browser, error) {
	b := &Browser{
		options:       options,
		conn:          conn,
		root:          conn.Root(),
		downloads:     map[string]*download{},
		contexts:      map[*browserContext]bool{},
		pages:         map[cdptarget.SessionID]*page{},
		sharedWorkers: map[cdptarget.SessionID]*page{},
		owners:        map[cdptarget.ID]*browserContext{},
		leftBy:        map[cdptarget.ID]string{},
		unassigned:    map[cdptarget.SessionID]*cdptarget.Info{},
	}
	cdp.On(b.root, cdptarget.DetachedFromTarget, b.onPageDetached)
	cdp.On(b.root, cdpbrowser.DownloadWillBegin, b.onDownloadBegan)
	cdp.On(b.root, cdpbrowser.DownloadProgress, b.onDownloadProgress)
	if options.Kind.HasUserTabs() {
		// Discovery lists pages without attaching to them, which leaves the user's tabs untouched.
		cdp.On(b.root, cdptarget.TargetCreated, b.onPageDiscovered)
		cdp.On(b.root, cdptarget.TargetDestroyed, b.onPageDestroyed)
		onlyPages := cdptarget.Filter{{Type: "page"}}
		discover := cdptarget.SetDiscoverTargetsParams{Discover: true, Filter: onlyPages}
		cdp.Send(b.root, cdptarget.SetDiscoverTargets, discover)
	}
	cdp.On(b.root, cdptarget.AttachedToTarget, b.onTargetAttached)
	switch options.Kind {
	case driver.Headless:
		cdp.Send(b.root, cdptarget.SetAutoAttach, autoAttach("page", "shared_worker"))
	case driver.Window:
		cdp.Send(b.root, cdptarget.SetAutoAttach, autoAttach("shared_worker"))
	}
	version, err := callBrowser(ctx, b, cdpbrowser.GetVersion, cdp.None{})
	b.version = version.Product[strings.IndexByte(version.Product, '/')+1:]
	b.userAgent = version.UserAgent
	if options.ReviewsRequests && err == nil {
		err = b.startReviewing(ctx)
	}
	return b, err
}

// autoAttach attaches to new targets of those types, and pauses each before its first script, so
// that nothing that it does is missed.
func autoAttach(types ...string) cdptarget.SetAutoAttachParams {
	params := cdptarget.SetAutoAttachParams{AutoAttach: true, WaitForDebuggerOnStart: true, Flatten: new(true)}
	for _, targetType := range types {
		params.Filter = append(params.Filter, cdptarget.FilterEntry{Type: targetType})
	}
	return params
}

// Version returns Chromium's version number.
func (b *Browser) Version() string { return b.version }

// UserAgent implements driver.Browser.
func (b *Browser) UserAgent() string { return b.userAgent }

// Done is closed when the connection has ended.
func (b *Browser) Done() <-chan struct{} { return b.conn.Done() }

// IsLost reports whether the connection has ended.
func (b *Browser) IsLost() bool { return isClosed(b.conn.Done()) }

// MarkFrozen records that the browser is about to be killed because it has frozen.
func (b *Browser) MarkFrozen() { b.frozen.Store(true) }

// LossError implements driver.Browser.
func (b *Browser) LossError() error {
	switch {
	case !b.options.Kind.IsOurs():
		return driver.ErrConnectionLost
	case b.frozen.Load():
		return driver.ErrBrowserFrozen
	}
	return driver.ErrBrowserCrashed
}

// Ping implements driver.Browser.
func (b *Browser) Ping(ctx context.Context) error {
	_, err := callBrowser(ctx, b, cdpbrowser.GetVersion, cdp.None{})
	return err
}

// StartPing returns a channel that is closed when the browser's main process has answered.
// Unlike Ping, it has no timeout.
func (b *Browser) StartPing() <-chan struct{} {
	return cdp.Send(b.root, cdpbrowser.GetVersion, cdp.None{}).Done()
}

// KillFrozenRenderers implements driver.Browser.
func (b *Browser) KillFrozenRenderers(ctx context.Context) bool {
	return b.options.KillFrozenChildren != nil && b.options.KillFrozenChildren(ctx)
}

// SharedDir implements driver.Browser.
func (b *Browser) SharedDir() string { return b.options.SharedDir }

// historyCommand is a command that only wheelhouse's extension has.
var historyCommand = protocol.Command[driver.HistorySearch, struct {
	Visits []driver.Visit `json:"visits"`
}]{Method: "Wheelhouse.history"}

// SearchHistory implements driver.Browser.
func (b *Browser) SearchHistory(ctx context.Context, search driver.HistorySearch) ([]driver.Visit, error) {
	found, err := callBrowser(ctx, b, historyCommand, search)
	return found.Visits, err
}

// AllowedLogins are what the user has let the extension give.
type AllowedLogins struct {
	// Sites are those that the user allowed. Cookies is a list in the form of Chrome's API for extensions.
	Sites   []string        `json:"sites"`
	Cookies json.RawMessage `json:"cookies"`
	// Origins are those of the sites' open tabs.
	Origins []string `json:"origins"`
}

// loginsCommand is another command that only the extension has.
var loginsCommand = protocol.Command[map[string][]string, AllowedLogins]{Method: "Wheelhouse.logins"}

// AskForLogins returns once the user has allowed or refused each site in the extension's popup, which gives up
// after two minutes.
func (b *Browser) AskForLogins(ctx context.Context, sites []string) (AllowedLogins, error) {
	allowed, err := cdp.Send(b.root, loginsCommand, map[string][]string{"sites": sites}).Wait(ctx)
	if err != nil {
		return allowed, b.translate(err)
	}
	return allowed, nil
}

func (b *Browser) allContexts() []*browserContext {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Collect(maps.Keys(b.contexts))
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
