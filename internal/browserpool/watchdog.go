package browserpool

import (
	"context"
	"log/slog"
	"time"
)

const (
	// pingInterval is how often a browser that we started is asked whether it still answers.
	pingInterval = 2 * time.Second
	// maxMissedPings is for how many intervals a headless browser may be silent, whatever the cause.
	// A window has no such limit, because a person may have opened a system dialog in it.
	maxMissedPings = 30
)

// killIfFrozen kills the browser once it has frozen, so that whatever waits for it ends, and its
// sessions get a new one. It returns when the browser has gone.
func (in *instance) killIfFrozen() {
	ticker := time.NewTicker(pingInterval)
	defer ticker.Stop()
	answered, missed := in.browser.StartPing(), 0
	for {
		select {
		case <-in.browser.Done():
			return
		case <-ticker.C:
		}
		select {
		case <-answered:
			answered, missed = in.browser.StartPing(), 0
			continue
		default:
			missed++
		}
		isSilentTooLong := missed >= maxMissedPings && !in.request.isWindow()
		if isSilentTooLong || in.process.IsFrozen(context.Background()) {
			slog.Warn("the browser has frozen, and is being killed", "browser", in.request.Backend.String())
			in.browser.MarkFrozen()
			in.process.Kill()
			return
		}
	}
}
