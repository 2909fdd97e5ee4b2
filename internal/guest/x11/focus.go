package x11

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/jezek/xgb/xproto"
)

const (
	// popupEventDelay is how much later than the window manager the caller may learn of a popup.
	popupEventDelay = 500 * time.Millisecond
	// raiseTime is how long after that a browser may still raise its window.
	raiseTime = time.Second
)

// A focusHistory records the active window, and the one before it.
type focusHistory struct {
	mu            sync.Mutex // guards the fields below
	now, previous xproto.Window
	since         time.Time
}

// FollowFocus starts to note which window is active, for Refocus.
func (d *Display) FollowFocus() {
	xproto.ChangeWindowAttributes(
		d.conn,
		d.root,
		xproto.CwEventMask,
		[]uint32{pingReplyMask | xproto.EventMaskPropertyChange},
	)
	d.noteFocus()
}

func (d *Display) noteFocus() {
	trail := &d.focus
	trail.mu.Lock()
	defer trail.mu.Unlock()
	if w := d.active(); w != 0 && w != trail.now {
		trail.previous, trail.now, trail.since = trail.now, w, time.Now()
	}
}

// Refocus gives the focus back whenever a browser window takes it at about that moment.
func (d *Display) Refocus(ctx context.Context, moment time.Time) {
	var owner xproto.Window
	poll(ctx, raiseTime, func() bool {
		d.focus.mu.Lock()
		now, previous, since := d.focus.now, d.focus.previous, d.focus.since
		d.focus.mu.Unlock()
		isBrowser := slices.Contains(
			[]string{"browser", "pop-up"}, string(d.property(now, "WM_WINDOW_ROLE")),
		)
		if !isBrowser || now == owner || previous == 0 || since.Before(moment.Add(-popupEventDelay)) {
			return false
		}
		owner = previous
		return d.Activate(ctx, uint32(owner)) != nil
	})
}
