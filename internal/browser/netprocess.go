package browser

import (
	"context"
	"slices"
	"strings"
	"time"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/systeminfo"
	"github.com/chromedp/cdproto/target"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cdp"
)

// downloadCheckInterval is how often a running download checks that Chromium's network process is still there.
const downloadCheckInterval = time.Second

// networkCrashed is why a download failed that was running when the network process died.
const networkCrashed = "the browser's network process crashed. Start the download again"

// networkProcessOf returns the id of Chromium's network process, or zero if it has none now.
func networkProcessOf(processes systeminfo.GetProcessInfoResult) int64 {
	for _, process := range processes.ProcessInfo {
		if strings.Contains(process.Type, "NetworkService") {
			return process.ID
		}
	}
	return 0
}

// watchNetworkProcessLocked fails a download if Chromium's network process dies before it ends.
// Chromium starts a new process, but leaves the download in progress and sends no event for it.
func (c *Context) watchNetworkProcessLocked(d *Download) {
	if !strings.HasPrefix(d.URL, "http") { // a blob or a data URL does not go through that process
		return
	}
	b := c.browser
	// This is sent now, so that the answer names the process that began the download.
	atStart := cdp.Send(b.root, systeminfo.GetProcessInfo, cdp.None{})
	c.tasks.Go(func() {
		processes, err := atStart.Wait(c.life)
		if err == nil && c.outlivesProcess(c.life, b, d, networkProcessOf(processes)) {
			c.update(func() { c.abort(d, networkCrashed) })
		}
	})
}

// outlivesProcess waits until a download ends or its network process has gone, and reports whether the second came first.
func (c *Context) outlivesProcess(ctx context.Context, b *Browser, d *Download, process int64) bool {
	for {
		over, err := c.until(ctx, downloadCheckInterval, func() bool { return d.ended() || d.received })
		if over || err != nil {
			return false
		}
		processes, err := ask(ctx, b, systeminfo.GetProcessInfo, cdp.None{})
		if err == nil && networkProcessOf(processes) != process {
			return true
		}
	}
}

// Chromium gives a browser context its proxy only when the context is made. After the network
// process crashes, the context falls back on the command line's proxy, which leads nowhere, so
// every request fails with proxyUnreachable from then on. Only a new context has a network again.
const proxyUnreachable = "net::ERR_PROXY_CONNECTION_FAILED"

var errNetworkLost = api.Errorf(api.BackendUnavailable,
	"the browser's network process crashed, and this tab had to be closed. Open the page again in a new cell")

// A networkOrigin says which network process a browser context began with.
type networkOrigin struct {
	context protocol.BrowserContextID
	// process is zero until the browser has answered.
	process int64
	// checking is set while replaceIfNetworkLost runs.
	checking bool
}

// noteNetworkProcessLocked records the network process at the first request of a browser context.
func (c *Context) noteNetworkProcessLocked() {
	if c.id == "" || c.browser == nil || c.networkOrigin.context == c.id {
		return
	}
	id := c.id
	c.networkOrigin = networkOrigin{context: id}
	cdp.Then(c.browser.root, systeminfo.GetProcessInfo, cdp.None{}, func(processes systeminfo.GetProcessInfoResult) {
		c.update(func() {
			if c.networkOrigin.context == id {
				c.networkOrigin.process = networkProcessOf(processes)
			}
		})
	})
}

// proxyFailedLocked starts to replace the browser context, if a crash of the network process took its proxy.
func (c *Context) proxyFailedLocked() {
	if c.id == "" || c.browser == nil || c.networkOrigin.checking || c.life.Err() != nil {
		return
	}
	c.networkOrigin.checking = true
	b, seat := c.browser, c.seat
	c.tasks.Go(func() {
		c.replaceIfNetworkLost(b, seat)
		c.update(func() { c.networkOrigin.checking = false })
	})
}

// replaceIfNetworkLost moves the session to a new browser context if the network process is not
// the one that the old context began with. The other sessions of the browser are left alone.
func (c *Context) replaceIfNetworkLost(b *Browser, seat Seat) {
	ticket := c.opening.Join(struct{}{}) // so that a new tab waits for the new context
	defer ticket.Leave()
	if ticket.Wait(c.life) != nil {
		return
	}
	processes, err := ask(c.life, b, systeminfo.GetProcessInfo, cdp.None{})
	origin := locked(c, func() networkOrigin { return c.networkOrigin })
	if err != nil || networkProcessOf(processes) == origin.process {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), browserPatience)
	defer cancel()
	id, err := b.open(ctx, c, seat)
	if err != nil {
		return // the next request that fails tries again
	}
	// This comes last, so that the old tabs are not reported as having closed themselves.
	defer func() {
		params := target.DisposeBrowserContextParams{BrowserContextID: origin.context}
		cdp.Send(b.root, target.DisposeBrowserContext, params).Forget()
	}()
	if c.life.Err() != nil { // the session closed meanwhile, and knew only the old context
		b.dispose(c, nil)
		return
	}
	c.update(func() {
		var addresses []string
		for _, t := range slices.Clone(c.tabs) {
			addresses = append(addresses, clip(t.main.url, 300))
			t.gone = errNetworkLost
			c.targetGone(t.session)
		}
		for _, d := range c.downloads {
			c.abort(d, networkCrashed)
		}
		c.id = id
		c.notice(
			"The browser's network process crashed. This session's logins and refs are gone, and so are its tabs, "+
				"which were at: %s",
			strings.Join(addresses, " , "),
		)
	})
}
