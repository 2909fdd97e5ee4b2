package browser

import (
	"cmp"
	"slices"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
)

const (
	maxClickCount = 100
	maxMoveSteps  = 1000
)

var buttonsByName = map[string]driver.Buttons{
	"left":   driver.LeftButton,
	"right":  driver.RightButton,
	"middle": driver.MiddleButton,
}

// opAwaitScrollEnd returns once scrolling has stopped, or soon if it does not.
var opAwaitScrollEnd = injected.NewOp[injected.None, injected.None]("waitForScrollEnd")

// PointerOptions are Playwright's options for a click or a hover.
type PointerOptions struct {
	// Button is left, right or middle. Empty is left.
	Button     string `json:"button"`
	ClickCount int    `json:"clickCount"`
	// Delay is the milliseconds between the press and the release.
	Delay     float64  `json:"delay"`
	Modifiers []string `json:"modifiers"`
	// Steps is the number of moves by which the mouse gets there.
	Steps int `json:"steps"`
	// Position is from the element's top left corner. Nil is the element's middle.
	Position *Point `json:"position"`
	// Force skips the checks that the element is enabled, at rest and not covered.
	Force bool `json:"force"`
	// Trial makes the checks, and sends nothing.
	Trial bool `json:"trial"`
	// Scroll is "none" to act only on an element that is in view already.
	Scroll string `json:"scroll,omitempty"`
}

func (o PointerOptions) button() driver.Buttons { return buttonsByName[cmp.Or(o.Button, "left")] }

func (o PointerOptions) clicks() int { return max(o.ClickCount, 1) }

// check refuses bad options, and returns the modifier keys to hold.
func (o PointerOptions) check() (modifiers []*key, err error) {
	if o.button() == 0 {
		return nil, api.Errorf(api.InvalidArgument, "button must be left, right or middle, not %.40q", o.Button)
	}
	if err := checkChoice("scroll", o.Scroll, "auto", "none"); err != nil {
		return nil, err
	}
	if o.ClickCount < 0 || o.ClickCount > maxClickCount {
		return nil, api.Errorf(api.InvalidArgument, "clickCount must be 1 to %d", maxClickCount)
	}
	for _, name := range o.Modifiers {
		k, err := keyNamed(name)
		if err != nil || k.modifier == 0 {
			return nil, api.Errorf(api.InvalidArgument,
				"%.40q is not a modifier. They are Alt, Control, ControlOrMeta, Meta and Shift", name)
		}
		if !slices.Contains(modifiers, k) {
			modifiers = append(modifiers, k)
		}
	}
	return modifiers, nil
}

// A MouseAction is something to do with the mouse, at points of the viewport.
type MouseAction struct {
	PointerOptions
	// Kind is move, click, down, up, wheel, drag or press. A press is only the last click of ClickCount.
	Kind string `json:"kind"`
	// Path has one point, or every point of a drag. With none, the mouse stays where it is.
	Path []Point `json:"path"`
	// Delta is how far the wheel scrolls.
	Delta Point `json:"delta"`
	// SkipScrollWait has a wheel return before the page has stopped scrolling.
	SkipScrollWait bool `json:"-"`
}

var mouseActionKinds = []string{"move", "click", "press", "down", "up", "wheel", "drag"}

// Mouse uses the mouse on whatever is at a point.
func (t *Tab) Mouse(call Call, action MouseAction) error {
	modifiers, err := action.check()
	if err != nil {
		return err
	}
	if len(action.Path) == 0 {
		action.Path = []Point{t.MousePosition()}
	} else if action.Kind != "move" {
		if err := t.CheckInViewport(action.Path[0]); err != nil {
			return err
		}
	}
	if !slices.Contains(mouseActionKinds, action.Kind) {
		return api.Errorf(api.InvalidArgument, "the mouse cannot %.40q", action.Kind)
	}

	err = t.sendInput(call, func(input *inputSequence) {
		input.holdKeys(modifiers)
		input.useMouse(action)
		input.releaseKeys(modifiers)
	})
	if err == nil && action.Kind == "wheel" && !action.SkipScrollWait && !call.isByPerson() {
		t.AwaitScrollEnd(call)
	}
	return err
}

func (in *inputSequence) useMouse(action MouseAction) {
	at, button, clicks := action.Path[0], action.button(), action.clicks()
	switch action.Kind {
	case "move":
		in.moveMouse(at, action.Steps)
	case "click":
		in.click(at, action.PointerOptions)
	case "press":
		in.moveMouse(at, 1)
		in.mouseDown(button, clicks)
		in.mouseUp(button, clicks)
	case "down":
		in.mouseDown(button, clicks)
	case "up":
		in.mouseUp(button, clicks)
	case "wheel":
		in.moveMouse(at, 1)
		in.turnWheel(action.Delta)
	case "drag":
		in.dragAlong(action.Path)
	}
}

// MousePosition returns where the mouse is. It is at (0, 0) until it has moved.
func (t *Tab) MousePosition() Point { return t.inputState().at }

// MousePositionOrMiddle returns where the mouse is or, if that is not in the page, the viewport's middle.
func (t *Tab) MousePositionOrMiddle() Point {
	size, at := t.Info().Viewport, t.MousePosition()
	if at == (Point{}) || t.CheckInViewport(at) != nil {
		return Point{X: float64(size.Width / 2), Y: float64(size.Height / 2)}
	}
	return at
}

// AwaitScrollEnd waits for the scrolling that goes on after a wheel event has been handled.
func (t *Tab) AwaitScrollEnd(call Call) {
	if ec, err := t.isolatedContext(call, t.main); err == nil {
		_, _ = run(call, ec, opAwaitScrollEnd, injected.None{}) // the wheel has turned either way
	}
}

func (in *inputSequence) sendMouseEvent(event driver.MouseEvent, state inputState) {
	event.At = state.at
	event.Held = state.buttons
	event.Modifiers = state.modifiers
	in.sent = append(in.sent, in.tab.page.Mouse(event))
}

// moveMouse goes to a point in that many even steps.
func (in *inputSequence) moveMouse(to Point, steps int) {
	from := in.tab.changeInputState(func(s *inputState) { s.hoveredAt = time.Now() }).at
	steps = min(max(steps, 1), maxMoveSteps)
	for step := 1; step <= steps && !in.hasFailed(); step++ {
		state := in.tab.changeInputState(func(s *inputState) {
			s.at = PointBetween(from, to, float64(step)/float64(steps))
		})
		if state.drag != nil {
			in.sendDragEvent(driver.DragOver, state)
			in.flush()
			continue
		}
		in.sendMouseEvent(driver.MouseEvent{Type: driver.MouseMove}, state)
		if state.buttons != 0 {
			in.detectDragStart()
		} else if steps > 1 {
			in.flush() // otherwise the browser would merge the moves
		}
	}
}

func (in *inputSequence) mouseDown(button driver.Buttons, clickCount int) {
	if in.hasFailed() || !in.mayActivate(activationParams{Point: new(in.tab.MousePosition())}, false) {
		return
	}
	state := in.tab.changeInputState(func(s *inputState) {
		s.buttons |= button
		s.hoveredAt = time.Time{}
	})
	in.sendMouseEvent(driver.MouseEvent{Type: driver.MouseDown, Button: button, ClickCount: clickCount}, state)
}

func (in *inputSequence) mouseUp(button driver.Buttons, clickCount int) {
	var wasHeld bool
	state := in.tab.changeInputState(func(s *inputState) {
		wasHeld = s.buttons&button != 0
		s.buttons &^= button
	})
	if in.endDrag(driver.DragDrop) {
		return
	}
	if !wasHeld && in.hasFailed() {
		return
	}
	// A page that is leaving cannot be asked what is under the mouse.
	isUncheckable := in.tab.holdsControls(in.call) && locked(in.tab.context, in.tab.main.isLeaving)
	if isUncheckable || !in.mayActivate(activationParams{Point: &state.at}, true) {
		state.at = Point{X: -1, Y: -1} // the button must not stay down, so it is released outside the page
		in.releasedOutside = true
	}
	in.sendMouseEvent(driver.MouseEvent{Type: driver.MouseUp, Button: button, ClickCount: clickCount}, state)
}

func (in *inputSequence) click(at Point, options PointerOptions) {
	in.moveMouse(at, options.Steps)
	for count := 1; count <= options.clicks() && !in.hasFailed(); count++ {
		in.mouseDown(options.button(), count)
		in.pause(milliseconds(options.Delay))
		in.mouseUp(options.button(), count)
	}
}

func (in *inputSequence) turnWheel(delta Point) {
	if !in.hasFailed() {
		in.sendMouseEvent(driver.MouseEvent{Type: driver.MouseWheel, Delta: delta}, in.tab.inputState())
	}
}
