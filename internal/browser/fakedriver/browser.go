// Package fakedriver is an in-memory driver.Browser, for quick tests of the order of events.
//
//	b := fakedriver.New() // Options.Acquire returns it in a Lease
//	tab, err := set.Default(call).NewTab(call)
//	page := b.LastPage()
//	page.Hold(fakedriver.Navigate)
//	go tab.Goto(call, "https://example.test/", browser.NavigateOptions{})
//	synctest.Wait()
//	page.Commit("next", "https://example.test/") // the commit comes before the answer
//	page.Take(fakedriver.Navigate).Answer(driver.NavigateResult{Loader: "next"})
//
// A page runs no script and has no DOM. It answers each command at once with a zero result, unless
// the test holds that command back. After its first blank document, it sends only the events that
// the test emits.
//
// Each type embeds its interface, as nil, for the methods that no test has needed. Calling one of
// those panics.
package fakedriver

import (
	"context"
	"fmt"
	"sync"

	"wheelhouse/internal/browser/driver"
)

// A Browser implements driver.Browser.
type Browser struct {
	driver.Browser
	// CrashOnAttach makes Context.AttachPage end the browser. Set it before the browser is used.
	CrashOnAttach bool

	done     chan struct{}
	doneOnce sync.Once

	// mu guards pages, and the mutable fields of every Page and Command.
	mu    sync.Mutex
	pages []*Page
}

// New returns a running browser with no pages.
func New() *Browser { return &Browser{done: make(chan struct{})} }

// Crash ends the browser.
func (b *Browser) Crash() { b.doneOnce.Do(func() { close(b.done) }) }

// LastPage returns the page that was opened or attached last.
func (b *Browser) LastPage() *Page {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.pages[len(b.pages)-1]
}

// Done implements driver.Browser.
func (b *Browser) Done() <-chan struct{} { return b.done }

// LossError implements driver.Browser.
func (b *Browser) LossError() error { return driver.ErrConnectionLost }

// Ping implements driver.Browser.
func (b *Browser) Ping(context.Context) error { return nil }

// KillFrozenRenderers implements driver.Browser.
func (b *Browser) KillFrozenRenderers(context.Context) bool { return false }

// NewContext implements driver.Browser.
func (b *Browser) NewContext(_ context.Context, options driver.ContextOptions) (driver.Context, error) {
	return &browserContext{browser: b, events: options.Events}, nil
}

// A browserContext implements driver.Context.
type browserContext struct {
	driver.Context
	browser *Browser
	events  driver.ContextEvents
	// delivering is held while an event is handled, so that they come one at a time.
	delivering sync.Mutex
}

func (c *browserContext) NewPage(context.Context) (driver.Page, error) { return c.addPage(""), nil }

func (c *browserContext) AttachPage(_ context.Context, id driver.PageID) (driver.Page, error) {
	if c.browser.CrashOnAttach {
		c.browser.Crash()
		return nil, c.browser.LossError()
	}
	return c.addPage(id), nil
}

func (c *browserContext) Close([]driver.Page) {}

// addPage returns a page that has not been started. If id is empty, the page gets a new one.
func (c *browserContext) addPage(id driver.PageID) *Page {
	b := c.browser
	b.mu.Lock()
	defer b.mu.Unlock()
	if id == "" {
		id = driver.PageID(fmt.Sprint("page-", len(b.pages)+1))
	}
	p := &Page{context: c, id: id, mu: &b.mu, held: map[string]bool{}}
	b.pages = append(b.pages, p)
	return p
}
