package cdpdriver

import (
	"slices"
	"testing"
	"testing/synctest"

	"wheelhouse/internal/browser/driver"
)

// eventFunc passes the one event of a context that these tests send to a function.
type eventFunc struct {
	driver.ContextEvents
	handle func(driver.Event)
}

func (e eventFunc) UserPageClosed(id driver.PageID) { e.handle(id) }

func TestABlockedContextDelaysNoOther(t *testing.T) {
	withFixture(t, func(f *fixture) {
		settings := driver.Settings{Viewport: driver.Size{Width: 800, Height: 600}}
		unblock := make(chan struct{})
		var ofBlocked, ofFree []driver.Event
		handleSlowly := func(event driver.Event) {
			<-unblock
			ofBlocked = append(ofBlocked, event)
		}
		handleQuickly := func(event driver.Event) { ofFree = append(ofFree, event) }
		blocked, blockedSession := f.startPage(eventFunc{handle: handleSlowly}, settings, handleSlowly)
		free, freeSession := f.startPage(eventFunc{handle: handleQuickly}, settings, handleQuickly)

		// Both contexts get an event of their page, one of the whole browser, and an answer.
		f.emit(blockedSession, "Page.windowOpen", `{"url":"about:blank"}`)
		f.emit(freeSession, "Page.windowOpen", `{"url":"about:blank"}`)
		f.emit("", "Target.targetDestroyed", `{"targetId":"the user's"}`)
		want := []driver.Event{driver.PopupRequested{URL: driver.BlankURL}, driver.PageID("the user's")}
		blockedPing, freePing := blocked.Ping(), free.Ping()
		synctest.Wait()

		if !slices.Equal(ofFree, want) || !isClosed(freePing.Done()) {
			f.Errorf("the other context was delayed. It has the events %v", ofFree)
		}
		if err := f.browser.Ping(f.Context()); err != nil {
			f.Errorf("the browser's own answer: %v", err)
		}
		if isClosed(blockedPing.Done()) {
			f.Error("an answer overtook an earlier event of its page")
		}

		close(unblock)
		<-blockedPing.Done()
		if !slices.Equal(ofBlocked, want) {
			f.Errorf("the blocked context got %v", ofBlocked)
		}
	})
}
