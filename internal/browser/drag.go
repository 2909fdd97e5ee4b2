package browser

import (
	"context"
	"time"

	"wheelhouse/internal/browser/driver"
)

// Once a page starts an HTML drag, it gets drag events and no more mouse events. The driver reports
// the start as a DragStarted event. From then on, the mouse's moves and its release are sent as drag
// events. A page that follows the mouse by itself starts no HTML drag, and goes on getting mouse events.

const (
	// dragStartTimeout is how long after a dragstart event the drag itself may take to begin.
	dragStartTimeout = 500 * time.Millisecond
	// dragThreshold is a movement, in pixels, that is enough to begin a drag.
	dragThreshold = 6
	// minDragSteps is the least number of moves on the way to the target.
	minDragSteps = 5
)

// Drag presses on one element, moves to another, and releases.
func (t *Tab) Drag(call Call, from, to Query, start, end PointerOptions) error {
	// Nothing is pressed until it is known that there is somewhere to go.
	if _, err := t.WaitFor(call, to, "visible"); err != nil {
		return err
	}
	var source actionTarget
	err := t.retryInput(call, from, "drag", func(call Call, l *resolvedLocator) (err error) {
		source, err = t.attemptPointerAction(call, l, pointerAction{PointerOptions: start, kind: dragStartAction})
		return err
	})
	if err != nil || start.Trial {
		return err
	}

	err = t.dragToTarget(call, Point{X: source.X, Y: source.Y}, to, end)
	if err != nil {
		input := t.newInput(call.WithContext(context.WithoutCancel(call)))
		input.pressKeysNamed("Escape")
		input.mouseUp(driver.LeftButton, 1)
		input.forget()
	}
	return uncertain(err)
}

// pressToDrag presses the left button. It releases it again if the guard kept the press from the page.
func (in *inputSequence) pressToDrag(at Point, g *guard, target actionTarget) {
	t := in.tab
	in.moveMouse(at, 1)
	in.mouseDown(driver.LeftButton, 1)
	in.flush()
	// The guard's report can come after the browser's answer to the press, but not after the page's
	// answer to a ping.
	hasAnswered := in.err == nil && t.ping(in.call, g.contexts[0].world.Target()) == nil
	if !hasAnswered || !locked(t.context, func() bool { return g.verdictLocked(target).hit }) {
		in.mouseUp(driver.LeftButton, 1)
	}
}

// dragToTarget moves the pressed mouse onto an element, and releases it.
func (t *Tab) dragToTarget(call Call, pressedAt Point, to Query, options PointerOptions) error {
	// The drag starts before any scrolling, while the mouse is still on its element.
	err := t.sendInput(call, func(input *inputSequence) {
		input.moveMouse(Point{X: pressedAt.X + dragThreshold, Y: pressedAt.Y + dragThreshold}, 2)
	})
	if err != nil {
		return err
	}
	options.Force = true // what is being dragged often covers the target
	return t.retry(call, to, "drag to", func(call Call, l *resolvedLocator) error {
		target, err := t.attemptPointerAction(call, l, pointerAction{PointerOptions: options, kind: dropPointAction})
		if err != nil {
			return err
		}
		point := Point{X: target.X, Y: target.Y}
		return t.sendInput(call, func(input *inputSequence) {
			input.moveMouse(point, max(options.Steps, minDragSteps))
			input.dropAt(point)
		})
	})
}

// dragAlong presses at the first point of a path, and releases at the last.
func (in *inputSequence) dragAlong(path []Point) {
	in.moveMouse(path[0], 1)
	in.mouseDown(driver.LeftButton, 1)
	for _, point := range path[1:] {
		in.moveMouse(point, 1)
	}
	in.dropAt(path[len(path)-1])
}

// dropAt releases the left button at a point that the mouse has reached. It moves there once more,
// because a drop needs a dragover event at its place.
func (in *inputSequence) dropAt(point Point) {
	in.moveMouse(point, 1)
	in.mouseUp(driver.LeftButton, 1)
}

// detectDragStart finds out whether the last move, with a button down, began an HTML drag.
func (in *inputSequence) detectDragStart() {
	t := in.tab
	in.flush()
	if in.err != nil || t.ping(in.call, t.page) != nil { // after the ping, any dragstart has been reported
		return
	}
	// If no drag follows a dragstart event, the page has cancelled it.
	_, _ = t.context.waitUntil(in.call, dragStartTimeout, func() bool {
		return !t.input.isDragStarting || t.input.drag != nil
	})
	state := t.changeInputState(func(s *inputState) { s.isDragStarting = false })
	if state.drag != nil {
		in.sendDragEvent(driver.DragEnter, state)
	}
}

func (in *inputSequence) sendDragEvent(eventType driver.DragEventType, state inputState) {
	event := driver.DragEvent{Type: eventType, At: state.at, Data: state.drag, Modifiers: state.modifiers}
	in.sent = append(in.sent, in.tab.page.Drag(event))
}

// endDrag drops or cancels the HTML drag that is under way, and reports whether there was one.
func (in *inputSequence) endDrag(how driver.DragEventType) bool {
	var before inputState
	in.tab.changeInputState(func(s *inputState) {
		before = *s
		s.drag = nil
	})
	if before.drag == nil {
		return false
	}
	if in.hasFailed() {
		how = driver.DragCancel
	}
	in.sendDragEvent(how, before)
	return true
}
