package fakedriver

import (
	"context"
	"fmt"
	"sync"
	"time"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
	"wheelhouse/internal/task"
)

// A Page implements driver.Page. It has one frame, and one Target, which is the page itself.
type Page struct {
	driver.Page
	context *browserContext
	id      driver.PageID

	// mu is the browser's mutex. It guards the fields below.
	mu       *sync.Mutex
	handle   func(driver.Event)
	settings driver.Settings
	// isolated is the injected script's World in the current document.
	isolated *world
	held     map[string]bool
	commands []*Command
}

// Frame returns the id of the main frame.
func (p *Page) Frame() driver.FrameID { return driver.FrameID(p.id) }

// Settings returns the settings that the page has now.
func (p *Page) Settings() driver.Settings {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.settings
}

// Emit delivers events to a page that has been started. It returns when they have been handled.
func (p *Page) Emit(events ...driver.Event) {
	p.mu.Lock()
	handle := p.handle
	p.mu.Unlock()

	p.context.delivering.Lock()
	defer p.context.delivering.Unlock()
	for _, event := range events {
		handle(event)
	}
}

// Report emits a message from the injected script of the current document.
func (p *Page) Report(report injected.Report) {
	p.mu.Lock()
	from := p.isolated
	p.mu.Unlock()
	p.Emit(driver.Reported{World: from, Report: report})
}

// Commit emits the events of a new document, which has not been parsed yet.
func (p *Page) Commit(loader driver.LoaderID, url string) {
	p.Emit(driver.NavigationCommitted{Target: p, Frame: driver.FrameInfo{ID: p.Frame(), Loader: loader, URL: url}})
	p.createWorlds(loader)
}

func (p *Page) createWorlds(loader driver.LoaderID) {
	own := &world{page: p, id: fmt.Sprint(p.id, "/", loader, "/own")}
	isolated := &world{page: p, id: fmt.Sprint(p.id, "/", loader, "/isolated")}
	p.mu.Lock()
	p.isolated = isolated
	p.mu.Unlock()
	p.Emit(
		driver.WorldCreated{Frame: p.Frame(), World: own},
		driver.WorldCreated{Frame: p.Frame(), World: isolated, IsIsolated: true},
	)
}

// OpenPopup delivers a page that this one has opened. It emits no driver.PopupRequested.
func (p *Page) OpenPopup() *Page {
	popup := p.context.addPage("")
	p.context.delivering.Lock()
	defer p.context.delivering.Unlock()
	p.context.events.PopupOpened(popup, p.id)
	return popup
}

// ID implements driver.Page.
func (p *Page) ID() driver.PageID { return p.id }

// Start implements driver.Page. The Worlds of the blank document come from another goroutine,
// because the caller holds the model's mutex.
func (p *Page) Start(settings driver.Settings, handle func(driver.Event)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.settings = settings
	p.handle = handle
	task.Go(func() { p.createWorlds("") })
}

// Apply implements driver.Page.
func (p *Page) Apply(settings driver.Settings) driver.Pending {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.settings = settings
	return driver.Answered(p, struct{}{}, nil)
}

// FinishOpening implements driver.Page.
func (p *Page) FinishOpening(context.Context) (madeRequests bool, err error) { return false, nil }

// ReadFrames implements driver.Page.
func (p *Page) ReadFrames() driver.Pending { return driver.Answered(p, struct{}{}, nil) }

// BeforeCommand implements driver.Page.
func (p *Page) BeforeCommand() {}

// ExplainLoad implements driver.Page. It gives an error page's code as the reason.
func (p *Page) ExplainLoad(load driver.LoadOutcome) error {
	if !load.IsErrorPage {
		return nil
	}
	return fmt.Errorf("could not open %s: %s", load.URL, load.ErrorCode)
}

// IsWithin implements driver.Target.
func (p *Page) IsWithin(other driver.Target) bool { return other == driver.Target(p) }

// Ping implements driver.Target.
func (p *Page) Ping() driver.Pending { return p.send(Ping, nil) }

// SampleCPU implements driver.Target. The page's main thread is always busy.
func (p *Page) SampleCPU(context.Context) (driver.CPUSample, error) {
	now := float64(time.Now().UnixMilli()) / 1000
	return driver.CPUSample{Wall: now, CPU: now}, nil
}

// Navigate implements driver.Target.
func (p *Page) Navigate(_ driver.FrameID, url, _ string) driver.Reply[driver.NavigateResult] {
	return navigateReply{p.send(Navigate, url)}
}

// StopLoading implements driver.Page.
func (p *Page) StopLoading() driver.Pending { return p.send(StopLoading, nil) }

// Mouse implements driver.Page.
func (p *Page) Mouse(event driver.MouseEvent) driver.Pending { return p.send(Mouse, event) }

// Key implements driver.Page.
func (p *Page) Key(event driver.KeyEvent) driver.Pending { return p.send(Key, event) }

// A world implements driver.World.
type world struct {
	driver.World
	page *Page
	id   string
	// hasScript is guarded by page.mu.
	hasScript bool
}

func (w *world) ID() string { return w.id }

func (w *world) Target() driver.Target { return w.page }

func (w *world) HasScript() bool {
	w.page.mu.Lock()
	defer w.page.mu.Unlock()
	return w.hasScript
}

func (w *world) Call(request injected.Request) driver.Reply[injected.Envelope] {
	w.page.mu.Lock()
	w.hasScript = true
	w.page.mu.Unlock()
	return operationReply{w.page.send(OperationName(request), request)}
}

// AbandonCoverage implements driver.Page.
func (p *Page) AbandonCoverage() bool { return false }
