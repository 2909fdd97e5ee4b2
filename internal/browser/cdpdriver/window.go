package cdpdriver

import (
	"context"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cdp"
)

const (
	// offScreen is the position of a hidden window on a display with no window manager to minimise it.
	offScreen = -30_000
	// windowManagerTimeout is how long a window manager has to minimise a window.
	windowManagerTimeout = time.Second
	windowPollInterval   = 100 * time.Millisecond
)

func (b *Browser) windows(ctx context.Context) (map[cdpbrowser.WindowID]*cdpbrowser.Bounds, error) {
	pages, err := b.listPages(ctx)
	windows := map[cdpbrowser.WindowID]*cdpbrowser.Bounds{}
	for _, info := range pages {
		params := cdpbrowser.GetWindowForTargetParams{TargetID: info.TargetID}
		window, err := callBrowser(ctx, b, cdpbrowser.GetWindowForTarget, params)
		if err == nil { // otherwise the page has just closed
			windows[window.WindowID] = window.Bounds
		}
	}
	return windows, err
}

func isMinimised(bounds *cdpbrowser.Bounds) bool { return bounds.WindowState == "minimized" }

func isOffScreen(bounds *cdpbrowser.Bounds) bool {
	return bounds.Left != nil && *bounds.Left <= offScreen/2
}

// IsVisible implements driver.Browser.
func (b *Browser) IsVisible(ctx context.Context) (bool, error) {
	windows, err := b.windows(ctx)
	for _, bounds := range windows {
		if !isMinimised(bounds) && !isOffScreen(bounds) {
			return true, nil
		}
	}
	return false, err
}

// SetVisible implements driver.Browser. It returns once the windows are as asked.
func (b *Browser) SetVisible(ctx context.Context, visible bool) error {
	b.hidden.Store(!visible)
	for began := time.Now(); time.Since(began) < 3*windowManagerTimeout; {
		windows, err := b.windows(ctx)
		if err != nil {
			return err
		}
		isDone := true
		for id, bounds := range windows {
			change := nextBounds(bounds, visible, time.Since(began))
			if change == nil {
				continue
			}
			isDone = false
			params := map[string]any{"windowId": id, "bounds": change}
			_, _ = callBrowser(ctx, b, cdp.Untyped(cdpbrowser.SetWindowBounds), params) // the next round checks
		}
		if isDone {
			return nil
		}
		if err := sleep(ctx, windowPollInterval); err != nil {
			return err
		}
	}
	verb := "hide"
	if visible {
		verb = "show"
	}
	return api.Errorf(api.CommandFailed, "the window manager did not %s the window", verb)
}

// nextBounds returns the next change that shows or hides a window, or nil if none is needed.
func nextBounds(bounds *cdpbrowser.Bounds, visible bool, triedFor time.Duration) map[string]any {
	switch {
	case visible && isMinimised(bounds):
		return map[string]any{"windowState": "normal"}
	case visible && isOffScreen(bounds):
		return map[string]any{"left": 0, "top": 0}
	case visible || isMinimised(bounds) || isOffScreen(bounds):
		return nil
	case triedFor < windowManagerTimeout:
		return map[string]any{"windowState": "minimized"}
	}
	return map[string]any{"left": offScreen, "top": offScreen}
}
