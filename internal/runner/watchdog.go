package runner

import (
	"context"
	"log/slog"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"

	"wheelhouse/internal/cdp"
)

const (
	// pingInterval is how often a browser that we started is asked whether it still answers.
	pingInterval = 2 * time.Second
	// maxMissedPings is for how many intervals a headless browser may be silent, whatever the cause.
	// A window has no such limit, since a person may have opened a system dialog in it.
	maxMissedPings = 30
)

// killIfFrozen kills the browser once it has frozen, so that whatever waits for it ends, and its
// sessions get a new one. It returns when the browser has gone.
func (s *shared) killIfFrozen() {
	ticker := time.NewTicker(pingInterval)
	defer ticker.Stop()
	ping := cdp.Send(s.conn.Root(), cdpbrowser.GetVersion, cdp.None{})
	for missed := 0; ; {
		select {
		case <-s.conn.Done():
			return
		case <-ticker.C:
		}
		select {
		case <-ping.Done():
			missed = 0
			ping = cdp.Send(s.conn.Root(), cdpbrowser.GetVersion, cdp.None{})
			continue
		default:
			missed++
		}
		if missed >= maxMissedPings && !s.isWindow() || s.process.IsFrozen(context.Background()) {
			slog.Warn("the browser has frozen, and is being killed", "browser", s.backend.String())
			s.browser.MarkFrozen()
			s.process.Kill()
			return
		}
	}
}
