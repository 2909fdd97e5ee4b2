package browser

import (
	"time"

	"wheelhouse/internal/browser/injected"
)

// hoverDelay is how long a page may take to answer a hover, as with a menu that opens after a pause.
const hoverDelay = time.Second

// A pointerAction is something to do with the mouse, on an element.
type pointerAction struct {
	PointerOptions
	kind pointerActionKind
	// acceptsStandIn lets another element take the click, such as the styled box that a page draws over
	// its real checkbox. The caller checks the outcome.
	acceptsStandIn bool
}

type pointerActionKind int

const (
	clickAction pointerActionKind = iota
	tapAction
	hoverAction
	// dragStartAction presses the left button, and keeps it down.
	dragStartAction
	// dropPointAction only finds the point at which a drag will end.
	dropPointAction
)

// guardedEvents names the group of events, in injected/listeners.ts, that the action's guard watches.
func (a pointerAction) guardedEvents() guardedEvents {
	switch {
	case a.Trial || a.kind == dropPointAction:
		return guardNothing
	case a.kind == hoverAction:
		return guardMoves
	}
	return guardPresses
}

type guardedEvents string

const (
	guardNothing guardedEvents = ""
	guardPresses guardedEvents = "press"
	guardMoves   guardedEvents = "move"
)

// Values implements injected.Enum.
func (guardedEvents) Values() []string {
	return []string{string(guardNothing), string(guardPresses), string(guardMoves)}
}

// hitTestParams are the parameters of the hit test in each document, from the element's to the top.
type hitTestParams struct {
	Force   bool          `json:"force"`
	Guard   guardedEvents `json:"guard"`
	GuardID int64         `json:"guardId"`
	// AwaitPaint is set if the tab has frames in other processes. The browser routes input between
	// processes by what was last painted, so the paint must catch up with any scrolling.
	AwaitPaint bool `json:"awaitPaint"`
}

type findActionPointParams struct {
	hitTestParams
	Position       *Point `json:"position"`
	MustBeEnabled  bool   `json:"mustBeEnabled"`
	AcceptsStandIn bool   `json:"acceptsStandIn"`
	// MayHover is set if the mouse may be moved to reveal the element.
	MayHover bool `json:"mayHover"`
	NoScroll bool `json:"noScroll"`
	Attempt  int  `json:"attempt"`
}

type mapPointParams struct {
	hitTestParams
	// Owner is the number of an iframe element, and Point is in that iframe's viewport.
	Owner int   `json:"owner"`
	Point Point `json:"point"`
}

var (
	// opFindActionPoint waits for nothing. It checks that the element is visible, enabled and at rest,
	// scrolls to it, finds a point at which nothing covers it, and arms the guard.
	opFindActionPoint = injected.NewElementOp[findActionPointParams, actionTarget]("findActionPoint")
	// opMapPointThroughFrame turns a point inside an iframe into one in the parent document. It checks
	// that nothing covers the iframe there, and arms the guard in the parent.
	opMapPointThroughFrame = injected.NewOp[mapPointParams, Point]("mapPointThroughFrame")
)

// Click clicks the query's element.
func (t *Tab) Click(call Call, q Query, options PointerOptions) error {
	return t.retryInput(call, q, "click", func(call Call, l *resolvedLocator) error {
		_, err := t.attemptPointerAction(call, l, pointerAction{PointerOptions: options, kind: clickAction})
		return err
	})
}

// Hover moves the mouse onto the query's element.
func (t *Tab) Hover(call Call, q Query, options PointerOptions) error {
	return t.retryInput(call, q, "hover over", func(call Call, l *resolvedLocator) error {
		_, err := t.attemptPointerAction(call, l, pointerAction{PointerOptions: options, kind: hoverAction})
		return err
	})
}

// attemptPointerAction is one try of a click, a hover or the start of a drag. It returns a
// *notActionableError if nothing reached the page, and Tab.retry then calls it again.
func (t *Tab) attemptPointerAction(call Call, l *resolvedLocator, action pointerAction) (actionTarget, error) {
	modifiers, err := action.check()
	if err != nil {
		return actionTarget{}, err
	}
	guard := t.newGuard(l.executionContext)
	defer guard.close()

	// Check the element, scroll to it, choose a point on it, and arm the guard.
	hitTest := hitTestParams{
		Force:      action.Force,
		Guard:      action.guardedEvents(),
		GuardID:    guard.id,
		AwaitPaint: t.hasCrossSiteFrames(),
	}
	// While a button is held, a drag or a pointer capture keeps mouse events from the element under it.
	isHoverInDrag := action.kind == hoverAction && !action.Trial && t.isButtonHeld()
	if isHoverInDrag {
		hitTest.Guard = guardNothing
	}
	target, err := armGuard(call, guard, l, opFindActionPoint, findActionPointParams{
		hitTestParams:  hitTest,
		Position:       action.Position,
		MustBeEnabled:  action.kind != hoverAction && action.kind != dropPointAction,
		NoScroll:       action.Scroll == "none",
		AcceptsStandIn: action.acceptsStandIn,
		MayHover:       t.mayHoverToReveal(action.PointerOptions),
		Attempt:        l.attempt,
	})
	if err != nil {
		return target, err
	}
	if target.Concealed != "" {
		hitTest.Guard = guardNothing
	}

	// Carry the point out through each iframe around the element, and arm the guard there too.
	iframes, err := l.enclosingIframes(call)
	if err != nil {
		return target, err
	}
	point := Point{X: target.X, Y: target.Y}
	for _, iframe := range iframes {
		guard.contexts = append(guard.contexts, iframe.context)
		guard.needsDisarming = hitTest.Guard != guardNothing
		point, err = run(call, iframe.context, opMapPointThroughFrame, mapPointParams{hitTest, iframe.number, point})
		if err != nil {
			return target, err
		}
	}
	target.X, target.Y = point.X, point.Y

	// An element that only a hover shows gets that hover now, and its action at the next attempt.
	if target.Concealed != "" {
		if err := t.hoverToReveal(call, point); err != nil {
			return target, err
		}
		return target, notActionable(l.executionContext, target.Concealed)
	}
	if isHoverInDrag {
		input := t.newInput(call)
		input.moveMouse(point, 1)
		input.flush()
		return target, input.err
	}
	// A trial, and the search for a drop point, send no input.
	if hitTest.Guard == guardNothing {
		return target, nil
	}

	// Send real input.
	barrier := t.beginAction(call, l.frame)
	input := t.newInput(call)
	input.holdKeys(modifiers)
	switch action.kind {
	case clickAction:
		input.click(point, action.PointerOptions)
	case tapAction:
		input.tap(point)
	case hoverAction:
		input.moveMouse(point, 1)
	case dragStartAction:
		input.pressToDrag(point, guard, target)
	}
	input.releaseKeys(modifiers)
	input.flush()
	guard.disarm()

	// Make sure that the element got it, and wait for any navigation or popup that it began.
	if err := guard.confirm(input, barrier, target); err != nil {
		return target, err
	}
	barrier.awaitEffects(call)
	return target, nil
}

func (t *Tab) isButtonHeld() bool {
	return locked(t.context, func() bool { return t.input.buttons != 0 })
}

func (t *Tab) hasCrossSiteFrames() bool {
	t.context.mu.Lock()
	defer t.context.mu.Unlock()
	for _, f := range t.frames {
		if f.target != t.page {
			return true
		}
	}
	return false
}

// mayHoverToReveal reports whether an action may move the mouse to reveal its element. It may not
// while a button is held, or while the page may still be answering the cell's own hover.
func (t *Tab) mayHoverToReveal(options PointerOptions) bool {
	state := t.inputState()
	return !options.Force && !options.Trial && state.buttons == 0 && time.Since(state.hoveredAt) > hoverDelay
}

func (t *Tab) hoverToReveal(call Call, at Point) error {
	return t.sendInputWithMutexHeld(call, func(input *inputSequence) {
		input.moveMouse(at, 1)
		t.changeInputState(func(s *inputState) { s.hoveredAt = time.Time{} }) // this hover is not the cell's
	})
}
