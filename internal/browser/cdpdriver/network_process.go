package cdpdriver

// Chromium restarts its network process after a crash, and sends no event about it. Two things stay
// broken, and this file finds both by watching the process's id:
//   - A running download stays "in progress" for ever.
//   - A browser context loses its proxy, which it is given only when it is created. It falls back on
//     the command line's proxy, which leads nowhere. Only a new browser context has a network again.

import (
	"context"
	"strings"
	"sync"
	"time"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/systeminfo"
	cdptarget "github.com/chromedp/cdproto/target"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
	"wheelhouse/internal/task"
)

// stallCheckInterval is how often a running download checks the network process.
const stallCheckInterval = time.Second

// proxyUnreachable is the error of every request in a browser context that has lost its proxy.
const proxyUnreachable = "net::ERR_PROXY_CONNECTION_FAILED"

// networkProcessOf returns the id of the network process, or zero if there is none now.
func networkProcessOf(processes systeminfo.GetProcessInfoResult) int64 {
	for _, process := range processes.ProcessInfo {
		if strings.Contains(process.Type, "NetworkService") {
			return process.ID
		}
	}
	return 0
}

func (b *Browser) networkProcessID(ctx context.Context) (int64, error) {
	processes, err := callBrowser(ctx, b, systeminfo.GetProcessInfo, cdp.None{})
	return networkProcessOf(processes), err
}

// watchForStall reports a download as stalled if the network process is replaced before it ends.
func (c *browserContext) watchForStall(id string, ended <-chan struct{}) {
	// This command is sent now, so that its answer names the process that began the download.
	atStart := cdp.Send(c.browser.root, systeminfo.GetProcessInfo, cdp.None{})
	task.Go(func() {
		processes, err := atStart.Wait(c.life)
		if err != nil {
			return
		}
		for {
			select {
			case <-ended:
				return
			case <-c.life.Done():
				return
			case <-time.After(stallCheckInterval):
			}
			current, err := c.browser.networkProcessID(c.life)
			if err == nil && current != networkProcessOf(processes) {
				stalled := driver.DownloadProgress{ID: id, State: driver.DownloadStalled}
				c.queue.Post(func() { c.options.Events.DownloadProgressed(stalled) })
				return
			}
		}
	})
}

// A networkWatch remembers which network process a CDP browser context began with.
type networkWatch struct {
	// mu guards the fields below.
	mu        sync.Mutex
	contextID protocol.BrowserContextID
	// process is zero until the browser has answered.
	process int64
	// isChecking is set while replaceIfNetworkLost runs.
	isChecking bool
}

// noteRequest records the network process at the first request of a CDP browser context.
func (c *browserContext) noteRequest() {
	id := c.currentID()
	watch := &c.network
	watch.mu.Lock()
	defer watch.mu.Unlock()
	if id == "" || watch.contextID == id {
		return
	}
	watch.contextID = id
	watch.process = 0
	cdp.Then(c.browser.root, systeminfo.GetProcessInfo, cdp.None{}, func(processes systeminfo.GetProcessInfoResult) {
		watch.mu.Lock()
		defer watch.mu.Unlock()
		if watch.contextID == id {
			watch.process = networkProcessOf(processes)
		}
	})
}

// noteProxyUnreachable starts to check whether a crash of the network process is the cause.
func (c *browserContext) noteProxyUnreachable() {
	isInProfile := c.currentID() == ""
	watch := &c.network
	watch.mu.Lock()
	defer watch.mu.Unlock()
	if isInProfile || watch.isChecking || c.life.Err() != nil {
		return
	}
	watch.isChecking = true
	c.tasks.Go(func() {
		c.replaceIfNetworkLost()
		watch.mu.Lock()
		defer watch.mu.Unlock()
		watch.isChecking = false
	})
}

// stop ends the context's life, so that noteProxyUnreachable starts no further task, and waits for
// one that is running.
func (c *browserContext) stop() {
	c.network.mu.Lock()
	c.end()
	c.network.mu.Unlock()
	c.tasks.Wait()
}

// replaceIfNetworkLost moves to a new CDP browser context, if the network process is not the one
// that the old context began with. The browser's other contexts are left alone.
func (c *browserContext) replaceIfNetworkLost() {
	unlock, err := c.replacing.Lock(c.life)
	if err != nil {
		return
	}
	defer unlock()
	current, err := c.browser.networkProcessID(c.life)
	c.network.mu.Lock()
	oldID, oldProcess := c.network.contextID, c.network.process
	c.network.mu.Unlock()
	if err != nil || current == oldProcess || oldID != c.currentID() {
		return
	}
	// The command is not cancelled with the context, so that Close always knows which id to dispose of.
	if c.open(context.Background()) != nil {
		return // the next request that fails tries again
	}
	delivered := make(chan struct{})
	c.queue.Post(func() {
		defer close(delivered)
		c.options.Events.NetworkLost()
	})
	<-delivered
	// This comes last, so that the old pages are not reported as having closed themselves.
	params := cdptarget.DisposeBrowserContextParams{BrowserContextID: oldID}
	cdp.Send(c.browser.root, cdptarget.DisposeBrowserContext, params).Forget()
}
