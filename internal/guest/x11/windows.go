package x11

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/jezek/xgb/xproto"

	"wheelhouse/internal/api"
	"wheelhouse/internal/guest/link"
)

func (d *Display) active() xproto.Window {
	return xproto.Window(d.number(d.root, "_NET_ACTIVE_WINDOW"))
}

// Windows lists the applications' windows, from the top down.
func (d *Display) Windows() (windows []link.Window) {
	active := d.active()
	for _, id := range slices.Backward(d.numbers(d.root, "_NET_CLIENT_LIST_STACKING")) {
		w := xproto.Window(id)
		size, errSize := xproto.GetGeometry(d.conn, xproto.Drawable(w)).Reply()
		place, errPlace := xproto.TranslateCoordinates(d.conn, w, d.root, 0, 0).Reply()
		kinds := d.numbers(w, "_NET_WM_WINDOW_TYPE")
		isA := func(kind string) bool { return slices.Contains(kinds, uint32(d.atom("_NET_WM_WINDOW_TYPE_"+kind))) }
		if errSize != nil || errPlace != nil || isA("DOCK") || isA("DESKTOP") || isA("SPLASH") {
			continue
		}
		pid := int(d.number(w, "_NET_WM_PID"))
		if pid == 0 {
			pid = d.processOf(id)
		}
		instance, class, _ := strings.Cut(
			strings.TrimRight(string(d.property(w, "WM_CLASS")), "\x00"), "\x00",
		)
		window := link.Window{
			ID:    id,
			Title: cmp.Or(string(d.property(w, "_NET_WM_NAME")), string(d.property(w, "WM_NAME"))),
			PID:   pid,
			Bounds: link.Rect{
				X:      int(place.DstX),
				Y:      int(place.DstY),
				Width:  int(size.Width),
				Height: int(size.Height),
			},
			Name:     instance,
			BundleID: string(d.property(w, "_GTK_APPLICATION_ID")),
			Aliases:  []string{strings.ToLower(instance), strings.ToLower(class)},
			Active:   w == active,
			Dialog:   isA("DIALOG"),
			Parent:   d.number(w, "WM_TRANSIENT_FOR"),
		}
		// This request comes last, so that it fails for a window that closed while its properties were read.
		if state, err := xproto.GetWindowAttributes(d.conn, w).Reply(); err == nil {
			window.Onscreen = state.MapState == xproto.MapStateViewable
			windows = append(windows, window)
		}
	}
	return windows
}

// Activate brings a window to the front.
func (d *Display) Activate(ctx context.Context, id uint32) error {
	const fromPager = 2 // a window manager always obeys a pager
	d.sendToWindowManager(xproto.Window(id), "_NET_ACTIVE_WINDOW", fromPager)
	itOrItsDialog := func() bool {
		active := d.active()
		return active == xproto.Window(id) ||
			d.sameClient(active, xproto.Window(id)) && d.number(active, "WM_TRANSIENT_FOR") != 0
	}
	if !poll(ctx, 2*time.Second, itOrItsDialog) {
		return api.Errorf(
			api.ForegroundRequired, "the window manager did not bring the window to the front",
		)
	}
	return nil
}

// sameClient reports whether one X client created both windows, which the high bits of their IDs
// show.
func (d *Display) sameClient(a, b xproto.Window) bool {
	mask := xproto.Window(xproto.Setup(d.conn).ResourceIdMask)
	return a&^mask == b&^mask
}

func (d *Display) requireFront(id uint32) error {
	if id != 0 && !d.sameClient(d.active(), xproto.Window(id)) {
		return api.Errorf(
			api.ForegroundRequired,
			"the application is not in front, so nothing was sent. Bring it there with await app.activate()",
		)
	}
	return nil
}

// requireUnder refuses a point at which another application's window would get the input.
func (d *Display) requireUnder(id uint32, x, y int) error {
	for w := d.root; w != 0; {
		if id == 0 || d.sameClient(w, xproto.Window(id)) {
			return nil
		}
		inner, err := xproto.TranslateCoordinates(d.conn, d.root, w, int16(x), int16(y)).Reply()
		if err != nil {
			break
		}
		w = inner.Child
	}
	return api.Errorf(
		api.ForegroundRequired,
		"the application does not show at that point, so nothing was sent. Another window may cover it",
	)
}
