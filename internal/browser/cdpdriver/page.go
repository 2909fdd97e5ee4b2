package cdpdriver

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chromedp/cdproto/heapprofiler"
	cdpio "github.com/chromedp/cdproto/io"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/inspector"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	cdptarget "github.com/chromedp/cdproto/target"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
)

// ForeignFrameReason is the reason that our extension gives in Inspector.detached, when Chrome has
// ended the debugging of a tab because another extension loaded a frame there.
const ForeignFrameReason = "wheelhouse_foreign_frame"

// A page implements driver.Page.
type page struct {
	// target is that of the main frame.
	*target
	browser *Browser
	context *browserContext
	id      cdptarget.ID
	// isReleased is set once the context no longer owns the page. browser.mu guards it.
	isReleased bool
	// originsLoaded has when a frame last loaded each origin. browser.mu guards it.
	originsLoaded map[string]time.Time
	// onTraceComplete is set while a profiler waits for its trace.
	onTraceComplete atomic.Pointer[chan cdpio.StreamHandle]
	// unansweredCaptures counts the screenshots that Chromium may still be working on.
	unansweredCaptures atomic.Int64

	// mu guards the fields below.
	mu sync.Mutex
	// handle is nil until Start.
	handle   func(driver.Event)
	isClosed bool
	settings driver.Settings
	// children are the targets of the page's cross-site frames and workers.
	children map[*cdp.Session]*target
	// isScreencasting is set between StartScreencast and StopScreencast.
	isScreencasting bool
	// frameWaiters has a channel for each call of NextFrame.
	frameWaiters map[chan []byte]bool
	// coverage has the languages whose use is being measured.
	coverage map[string]*coverage
}

func newPage(c *browserContext, session *cdp.Session, id cdptarget.ID) *page {
	p := &page{browser: c.browser, context: c, id: id, children: map[*cdp.Session]*target{}}
	p.coverage, p.frameWaiters = map[string]*coverage{}, map[chan []byte]bool{}
	p.target = newTarget(p, session, pageTarget)
	return p
}

func (p *page) ID() driver.PageID { return driver.PageID(p.id) }

// emit delivers an event. It is called only from the context's queue.
func (p *page) emit(event driver.Event) {
	p.mu.Lock()
	handle := p.handle
	p.mu.Unlock()
	if handle != nil {
		handle(event)
	}
}

// Start implements driver.Page.
func (p *page) Start(settings driver.Settings, handle func(driver.Event)) {
	p.mu.Lock()
	p.handle = handle
	p.settings = settings
	wasClosed := p.isClosed
	p.mu.Unlock()
	if wasClosed {
		p.context.queue.Post(func() { p.emit(driver.Closed{}) })
		return
	}

	p.listenToPage()
	p.addAuthenticator()
	// The browser gives each HTML drag to us, because its own switch from mouse events to drag
	// events comes late, and a quick release would be lost.
	cdp.Send(p.session, input.SetInterceptDrags, input.SetInterceptDragsParams{Enabled: true})
	// A page that believes itself focused keeps painting, and takes keys, in the background.
	cdp.Send(p.session, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	// Only a headless browser pauses its new pages for us.
	p.start(p.browser.options.Kind.HasUserTabs())
	if settings.Viewport == (driver.Size{}) {
		p.measureWindow()
	}
	p.keepPainting()
}

// listenToPage handles the events that only a page's top-level target sends.
func (p *page) listenToPage() {
	s := p.session
	p.listenToTracing()
	p.listenToSources()
	cdp.On(s, inspector.TargetCrashed, func(*inspector.EventTargetCrashed) {
		clear(p.worlds)
		p.emit(driver.Crashed{})
	})
	cdp.On(s, inspector.Detached, func(e *inspector.EventDetached) {
		if e.Reason == ForeignFrameReason {
			p.release()
			p.emit(driver.Disconnected{})
		}
	})
	cdp.On(s, cdppage.JavascriptDialogOpening, func(e *cdppage.EventJavascriptDialogOpening) {
		p.emit(driver.DialogOpened{Type: string(e.Type), Message: e.Message, DefaultValue: e.DefaultPrompt})
	})
	cdp.On(s, cdppage.JavascriptDialogClosed, func(e *cdppage.EventJavascriptDialogClosed) {
		p.emit(driver.DialogClosed{Accepted: e.Result})
	})
	cdp.On(s, input.DragIntercepted, func(e *input.EventDragIntercepted) {
		p.emit(driver.DragStarted{Data: e.Data})
	})
	cdp.On(s, cdppage.FrameResized, func(*cdppage.EventFrameResized) { p.measureWindow() })
	cdp.On(s, cdppage.ScreencastFrame, p.onScreencastFrame)
	if !p.browser.options.Kind.IsOurs() {
		cdp.On(s, pageDownloadWillBegin, func(e *cdpbrowser.EventDownloadWillBegin) {
			p.context.options.Events.DownloadBegan(convertDownload(e))
		})
	}
}

// onClosed runs in the context's queue, after the page's last event.
func (p *page) onClosed() {
	p.mu.Lock()
	p.isClosed = true
	p.mu.Unlock()
	p.emit(driver.Closed{})
	p.context.removeServiceWorkersWithin(p.session)
	p.detachSharedWorkers()
	p.browser.passkeys.forgetPage(p)
	p.session.Detach()
}

// FinishOpening implements driver.Page. The context's first page signs in to the proxy.
func (p *page) FinishOpening(ctx context.Context) (madeRequests bool, err error) {
	p.browser.syncCookies(ctx)
	proxy := p.context.options.Proxy
	if proxy == nil || proxy.IsAuthenticated() {
		return false, nil
	}
	return true, p.context.authenticateProxy(ctx, p.interceptor)
}

func (p *page) ReadFrames() driver.Pending { return send(p.target, cdppage.GetFrameTree, cdp.None{}) }

// Title implements driver.Page. It asks the browser's main process, and not the page.
func (p *page) Title(ctx context.Context) (string, error) {
	found, err := callBrowser(ctx, p.browser, cdptarget.GetTargetInfo, cdptarget.GetTargetInfoParams{TargetID: p.id})
	if err != nil {
		return "", err
	}
	return found.TargetInfo.Title, nil
}

func (p *page) Close(ctx context.Context) error {
	p.browser.syncCookies(ctx)
	_, err := callBrowser(ctx, p.browser, closeTargetCommand, cdptarget.CloseTargetParams{TargetID: p.id})
	return err
}

func (p *page) AskToClose() { cdp.Send(p.session, cdppage.Close, cdp.None{}).Forget() }

func (p *page) CollectGarbage() driver.Pending {
	return send(p.target, heapprofiler.CollectGarbage, cdp.None{})
}

// Discard implements driver.Page. A paused page is resumed first, because its opener waits for it.
func (p *page) Discard() {
	cdp.Send(p.session, runtime.RunIfWaitingForDebugger, cdp.None{}).Forget()
	p.browser.closeTarget(p.id).Forget()
}

func (p *page) AnswerDialog(ctx context.Context, accept bool, promptText string) error {
	ctx, cancel := withBrowserTimeout(ctx)
	defer cancel()
	params := cdppage.HandleJavaScriptDialogParams{Accept: accept, PromptText: promptText}
	_, err := cdp.Send(p.session, cdppage.HandleJavaScriptDialog, params).Wait(ctx)
	return p.browser.translate(err)
}

// StuckRemedy implements driver.Page. Chrome lets an extension neither kill a process nor stop a script.
func (p *page) StuckRemedy() driver.Remedy {
	switch p.browser.options.Kind {
	case driver.Headless:
		// The whole browser crashes if a renderer ends during a screenshot. Stopping the script lets that finish.
		if p.unansweredCaptures.Swap(0) > 0 {
			return driver.RemedyStopScript
		}
		return driver.RemedyKillRenderer
	case driver.Extension:
		return driver.RemedyOpenBlank
	}
	return driver.RemedyStopScript
}

func (p *page) KillRenderer() { cdp.Send(p.session, cdppage.Crash, cdp.None{}).Forget() }

func (p *page) StopScript() { cdp.Send(p.session, runtime.TerminateExecution, cdp.None{}).Forget() }

// unfreeze wakes a page that the browser has frozen to save power, in which no timer runs and
// nothing is painted.
func (p *page) unfreeze() {
	cdp.Send(p.session, cdppage.SetWebLifecycleState, cdppage.SetWebLifecycleStateParams{State: "active"}).Forget()
}
