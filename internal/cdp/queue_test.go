package cdp

import (
	"testing"
	"testing/synctest"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
)

func isDone[R any](reply *Reply[R]) bool {
	select {
	case <-reply.Done():
		return true
	default:
		return false
	}
}

func TestABlockedHandlerDelaysOnlyItsOwnQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn, browser := connectInMemory(t)
		blocked, free := conn.Session("blocked"), conn.Session("free")
		blocked.SetQueue(NewQueue())
		free.SetQueue(NewQueue())
		unblock, handled := make(chan struct{}), make(chan struct{}, 1)
		On(blocked, page.LoadEventFired, func(*page.EventLoadEventFired) { <-unblock })
		On(free, page.LoadEventFired, func(*page.EventLoadEventFired) { handled <- struct{}{} })

		browser.emit("blocked", page.LoadEventFired.Method)
		browser.emit("free", page.LoadEventFired.Method)
		ping := func(s *Session) *Reply[None] {
			reply := Send(s, runtime.Enable, None{})
			browser.answer("{}")
			return reply
		}
		ofBlocked, ofItsFrame := ping(blocked), ping(blocked.Child("frame"))
		if len(handled) != 1 || !isDone(ping(free)) || !isDone(ping(conn.Root())) {
			t.Error("another session was delayed")
		}
		if isDone(ofBlocked) || isDone(ofItsFrame) {
			t.Error("a reply overtook an earlier event of its queue")
		}

		close(unblock)
		synctest.Wait()
		if !isDone(ofBlocked) || !isDone(ofItsFrame) {
			t.Error("the replies behind the handler never came")
		}
	})
}

func TestAPanicInAHandlerDoesNotEndItsQueue(t *testing.T) {
	captureLog(t)
	synctest.Test(t, func(t *testing.T) {
		conn, browser := connectInMemory(t)
		session := conn.Session("page")
		session.SetQueue(NewQueue())
		On(session, page.LoadEventFired, func(*page.EventLoadEventFired) { panic("a bug") })
		browser.emit("page", page.LoadEventFired.Method)
		reply := Send(session, runtime.Enable, None{})
		browser.answer("{}")
		if !isDone(reply) {
			t.Error("the reply never came")
		}
	})
}
