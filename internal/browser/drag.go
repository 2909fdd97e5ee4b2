package browser

import (
	"context"

	"github.com/chromedp/cdproto/input"

	"wheelhouse/internal/cdp"
)

// Once a page starts an HTML drag, it hears drag events and no more of the mouse.
// Left to itself the browser makes that switch late, and a quick release is lost. So it
// hands each drag to us instead, and the mouse's moves and release are sent as drag events.

// reportDrag is what the page script reports at a dragstart event, which the page may yet cancel.
const reportDrag = "dragstart"

func (t *Tab) watchDrags() {
	on(t.context, t.session, input.DragIntercepted, func(e *input.EventDragIntercepted) { t.input.drag = e.Data })
	cdp.Send(t.session, input.SetInterceptDrags, input.SetInterceptDragsParams{Enabled: true})
}

// noticeDrag finds out whether the move just made, with the button down, began a drag.
func (g *gesture) noticeDrag() {
	t, c := g.tab, g.tab.context
	if g.sync() != nil || t.ping(g.ctx, t.session) != nil { // after which any report is in
		return
	}
	_, _ = c.until(
		g.ctx,
		startGrace/2,
		func() bool { return !t.input.dragReported || t.input.drag != nil },
	) // or the page cancelled it
	if s := g.state(func(s *inputState) { s.dragReported = false }); s.drag != nil {
		g.dragEvent("dragEnter", s)
	}
}

func (g *gesture) dragEvent(kind input.DispatchDragEventType, s inputState) {
	params := input.DispatchDragEventParams{Type: kind, X: s.at.X, Y: s.at.Y, Data: s.drag, Modifiers: s.modifiers}
	g.replies = append(g.replies, cdp.Send(g.tab.session, input.DispatchDragEvent, params))
}

// endDrag drops or cancels the drag under way, and reports whether there was one.
func (g *gesture) endDrag(how input.DispatchDragEventType) bool {
	var before inputState
	g.state(func(s *inputState) { before, s.drag = *s, nil })
	if before.drag == nil {
		return false
	}
	if g.stopped() {
		how = "dragCancel"
	}
	g.dragEvent(how, before)
	return true
}

// Drag presses on one element, moves to another, and releases.
// It serves both HTML drag and drop, and pages that follow the mouse themselves.
func (t *Tab) Drag(ctx context.Context, from, to Query, start, end Pointer) error {
	// Nothing is pressed until it is known that there is somewhere to go.
	if _, err := t.WaitFor(ctx, to, "visible"); err != nil {
		return err
	}
	release := func(g *gesture) { g.up("left", 1) }
	var source *spot
	var pressed Point
	err := t.retryInput(ctx, from, "drag", func(ctx context.Context, s *spot, try int) error {
		_, err := s.point(ctx, start, "press", try, func(g *gesture, at Point) {
			source, pressed = s, at
			g.move(at, 1)
			g.down("left", 1)
			// The guard's report can trail the browser's answer to the press, but not the page's to a ping.
			if g.sync() != nil || t.ping(ctx, s.session) != nil ||
				locked(t.context, func() bool { return s.verdict != verdictHit && s.guarded }) {
				release(g)
			}
		})
		return err
	})
	if err != nil || source == nil {
		return err
	}
	// The drag starts before any scrolling, while the mouse is still on its element.
	err = t.play(ctx, func(g *gesture) { g.move(Point{pressed.X + 6, pressed.Y + 6}, 2) })
	if err == nil {
		err = t.retry(ctx, to, "drag to", func(ctx context.Context, s *spot, try int) error {
			end.Force = true // what is being dragged often covers the target
			a, err := s.aimPointer(ctx, end, "", false, try)
			if err != nil {
				return err
			}
			return t.play(ctx, func(g *gesture) {
				g.move(a.Point, max(end.Steps, 5))
				g.move(a.Point, 1) // a drop needs a dragover where it lands
				release(g)
			})
		})
	}
	if err != nil {
		g := &gesture{ctx: context.WithoutCancel(ctx), tab: t}
		g.press([]*key{layout()["escape"]}, 0)
		release(g)
	}
	return uncertain(err)
}
