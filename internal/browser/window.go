package browser

import (
	"context"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cdp"
)

const (
	// offScreen is where a window goes on a display that has no window manager to minimise it.
	offScreen = -30_000
	// managerTime is how long a window manager has to do as it is asked.
	managerTime = time.Second
)

func (b *Browser) windows(ctx context.Context) (map[cdpbrowser.WindowID]*cdpbrowser.Bounds, error) {
	pages, err := b.pages(ctx)
	windows := map[cdpbrowser.WindowID]*cdpbrowser.Bounds{}
	for _, info := range pages {
		got, err := ask(
			ctx,
			b,
			cdpbrowser.GetWindowForTarget,
			cdpbrowser.GetWindowForTargetParams{TargetID: info.TargetID},
		)
		if err == nil { // or it has just closed
			windows[got.WindowID] = got.Bounds
		}
	}
	return windows, err
}

func isMinimised(bounds *cdpbrowser.Bounds) bool { return bounds.WindowState == "minimized" }

func isOffScreen(bounds *cdpbrowser.Bounds) bool {
	return bounds.Left != nil && *bounds.Left <= offScreen/2
}

func (b *Browser) isVisible(ctx context.Context) (bool, error) {
	windows, err := b.windows(ctx)
	for _, bounds := range windows {
		if !isMinimised(bounds) && !isOffScreen(bounds) {
			return true, nil
		}
	}
	return false, err
}

// show returns once the windows are as asked.
func (b *Browser) show(ctx context.Context, visible bool) error {
	b.hidden.Store(!visible)
	for began := time.Now(); time.Since(began) < 3*managerTime; {
		windows, err := b.windows(ctx)
		if err != nil {
			return err
		}
		done := true
		for id, bounds := range windows {
			var change map[string]any
			switch {
			case visible && isMinimised(bounds):
				change = map[string]any{"windowState": "normal"}
			case visible && isOffScreen(bounds):
				change = map[string]any{"left": 0, "top": 0}
			case visible || isMinimised(bounds) || isOffScreen(bounds):
				continue
			case time.Since(began) < managerTime:
				change = map[string]any{"windowState": "minimized"}
			default:
				change = map[string]any{"left": offScreen, "top": offScreen}
			}
			done = false
			_, _ = ask(
				ctx,
				b,
				cdp.Untyped(cdpbrowser.SetWindowBounds),
				map[string]any{"windowId": id, "bounds": change},
			) // the next look says if it worked
		}
		if done {
			return nil
		}
		if err := sleep(ctx, 4*recheck); err != nil {
			return err
		}
	}
	return api.Errorf(
		api.CommandFailed,
		"the window manager did not %s the window",
		map[bool]string{true: "show", false: "hide"}[visible],
	)
}

// Visible reports whether a window is open, and not minimised.
func (c *Context) Visible(ctx context.Context) (bool, error) {
	b, _, err := c.connect(ctx)
	if err != nil {
		return false, err
	}
	return b.isVisible(ctx)
}

// SetVisible shows the window, opening one if it must, or hides it and any that follows.
func (c *Context) SetVisible(ctx context.Context, visible bool) error {
	b, _, err := c.connect(ctx)
	if err == nil {
		err = b.show(ctx, visible)
	}
	if err == nil && visible && !b.HasPages(ctx) {
		_, err = c.NewTab(ctx)
	}
	return err
}
