package cdpdriver

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	protocol "github.com/chromedp/cdproto/cdp"
	cdptarget "github.com/chromedp/cdproto/target"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
	"wheelhouse/internal/queue"
	"wheelhouse/internal/task"
)

// leaveTimeout is how long a browser with user tabs has to close or detach a context's pages.
const leaveTimeout = 2 * time.Second

// A browserContext implements driver.Context.
type browserContext struct {
	browser *Browser
	options driver.ContextOptions
	// queue delivers the events of the context and of all its pages.
	queue   *cdp.Queue
	network networkWatch
	// serviceWorkers are the sessions of the context's pages with service workers. Only queue uses it.
	serviceWorkers []*serviceWorkerSession
	hasPermissions atomic.Bool
	// replacing is held while the CDP browser context is replaced, after a crash of the network
	// process.
	replacing queue.Mutex
	// life ends at Close, which then waits for tasks.
	life  context.Context
	end   context.CancelFunc
	tasks task.Group

	// id is that of the CDP browser context, or empty for the browser's profile. browser.mu guards it.
	id protocol.BrowserContextID
}

// NewContext implements driver.Browser.
func (b *Browser) NewContext(ctx context.Context, options driver.ContextOptions) (driver.Context, error) {
	if options.Reviewer != nil && !b.options.ReviewsRequests {
		return nil, api.Errorf(api.BackendUnavailable, "this browser cannot hold requests for approval")
	}
	c := &browserContext{browser: b, options: options, queue: cdp.NewQueue()}
	if err := c.open(ctx); err != nil {
		return nil, err
	}
	c.life, c.end = context.WithCancel(context.Background())
	b.mu.Lock()
	defer b.mu.Unlock()
	b.contexts[c] = true
	if options.Reviewer != nil {
		b.reviewed = append(b.reviewed, c)
	}
	return c, nil
}

// open gives the context a new, empty CDP browser context, unless it is in the profile.
func (c *browserContext) open(ctx context.Context) error {
	b := c.browser
	var id protocol.BrowserContextID
	if !c.options.InProfile && b.options.Kind.IsOurs() {
		// Without "<-loopback>", requests to loopback would bypass the proxy.
		params := cdptarget.CreateBrowserContextParams{
			ProxyServer:     c.options.Proxy.Address(),
			ProxyBypassList: "<-loopback>",
		}
		created, err := callBrowser(ctx, b, cdptarget.CreateBrowserContext, params)
		if err != nil {
			return err
		}
		id = created.BrowserContextID
	}
	b.mu.Lock()
	c.id = id
	b.mu.Unlock()
	if !b.options.Kind.IsOurs() {
		return nil
	}
	c.options.Proxy.OnLoginLost(func(ctx context.Context) { c.authenticateProxyAgain(ctx, id) })
	// With "allowAndName", a file is named after its download's id, so no site chooses a path.
	cdp.Send(b.root, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
		Behavior:         "allowAndName",
		BrowserContextID: id,
		DownloadPath:     b.options.SharedDir,
		EventsEnabled:    new(true),
	})
	return nil
}

func (c *browserContext) currentID() protocol.BrowserContextID {
	c.browser.mu.Lock()
	defer c.browser.mu.Unlock()
	return c.id
}

// awaitID is currentID, but waits for a replacement that is under way.
func (c *browserContext) awaitID(ctx context.Context) (protocol.BrowserContextID, error) {
	unlock, err := c.replacing.Lock(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()
	return c.currentID(), nil
}

// NewPage implements driver.Context.
func (c *browserContext) NewPage(ctx context.Context) (driver.Page, error) {
	id, err := c.awaitID(ctx)
	if err != nil {
		return nil, err
	}
	session, targetID, err := c.browser.createTarget(ctx, id, true)
	if err != nil {
		return nil, err
	}
	return c.addPage(session, targetID), nil
}

// Close implements driver.Context.
func (c *browserContext) Close(keep []driver.Page) {
	b := c.browser
	c.stop()
	c.stopReviewingSoon()
	b.syncCookies(context.Background())

	var pages []*page
	b.mu.Lock()
	id := c.id
	delete(b.contexts, c)
	wasLast := len(b.contexts) == 0
	for _, p := range b.pages {
		if p.context == c && !p.isReleased {
			pages = append(pages, p)
		}
	}
	b.mu.Unlock()

	if id != "" {
		cdp.Send(b.root, cdptarget.DisposeBrowserContext, cdptarget.DisposeBrowserContextParams{BrowserContextID: id})
		return
	}
	if c.hasPermissions.Load() { // the profile outlasts the session
		cdp.Send(b.root, cdpbrowser.ResetPermissions, cdpbrowser.ResetPermissionsParams{}).Forget()
	}
	var replies []<-chan struct{}
	for _, p := range pages {
		if slices.Contains(keep, driver.Page(p)) {
			replies = append(replies, p.detach().Done())
		} else {
			replies = append(replies, b.closeTarget(p.id).Done())
		}
	}
	if !b.options.Kind.HasUserTabs() {
		return
	}
	// The connection may be closed next, so the commands must have arrived.
	ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
	defer cancel()
	for _, done := range replies {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
	if wasLast && b.hidden.Load() {
		// The user must be able to close the window. Nobody is left to be told of a failure.
		_ = b.SetVisible(context.Background(), true)
	}
}
