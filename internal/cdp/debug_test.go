package cdp

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/storage"
)

func captureLog(t *testing.T) *strings.Builder {
	var logged strings.Builder
	previous := slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(&logged, nil)))
	t.Cleanup(func() { slog.SetDefault(previous) })
	return &logged
}

// logOf returns what a connection logs of some traffic, if WHEELHOUSE_DEBUG has that value.
func logOf(t *testing.T, debug string, traffic func(*Session, *memoryTransport)) string {
	t.Setenv(DebugVariable, debug)
	logged := captureLog(t)
	synctest.Test(t, func(t *testing.T) {
		conn, browser := connectInMemory(t)
		traffic(conn.Root(), browser)
	})
	return logged.String()
}

func navigate(s *Session, browser *memoryTransport) {
	Send(s, page.Navigate, page.NavigateParams{URL: "https://example.test/" + strings.Repeat("x", 5*maxLoggedBytes)})
	browser.answer(`{"frameId":"the-frame"}`)
	browser.emit("", page.LoadEventFired.Method)
}

func TestTrafficIsLoggedOnlyOnRequest(t *testing.T) {
	if logged := logOf(t, "", navigate); logged != "" {
		t.Errorf("logged unasked: %s", logged)
	}
	logged := logOf(t, "other,cdp", navigate)
	for _, want := range []string{
		`"cdp send" method=Page.navigate`, "https://example.test/",
		`"cdp receive" method=Page.navigate`, "the-frame",
		`"cdp receive" method=Page.loadEventFired`,
	} {
		if !strings.Contains(logged, want) {
			t.Errorf("the log lacks %s:\n%s", want, logged)
		}
	}
	if len(logged) > 2*maxLoggedBytes {
		t.Errorf("the log has %d bytes", len(logged))
	}
}

func TestTheLogLeavesOutKeystrokesAndCookies(t *testing.T) {
	logged := logOf(t, "cdp", func(s *Session, browser *memoryTransport) {
		Send(s, storage.GetCookies, storage.GetCookiesParams{})
		browser.answer(`{"cookies":[{"value":"secret"}]}`)
		Send(s, storage.GetCookies, storage.GetCookiesParams{}).Forget() // as after a timeout
		browser.answer(`{"cookies":[{"value":"secret"}]}`)
		Send(s, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Text: "secret"})
		Send(s, input.InsertText, input.InsertTextParams{Text: "secret"})
	})
	namesCommands := strings.Contains(logged, "Input.dispatchKeyEvent") && strings.Contains(logged, "Input.insertText")
	if strings.Contains(logged, "secret") || !namesCommands {
		t.Errorf("the log is:\n%s", logged)
	}
}
