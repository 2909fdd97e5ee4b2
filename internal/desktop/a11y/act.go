package a11y

import (
	"cmp"
	"image"
	"math"
	"slices"
	"strings"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/guest/link"
)

// heldClick returns the steps of a left click that takes about as long as a person's. Some of
// LibreOffice's buttons ignore one that takes no time.
func heldClick(at image.Point) []link.Step {
	return []link.Step{desktop.Move(at), {Kind: "down", Button: 1}, {Kind: "wait", Ms: 60}, {Kind: "up", Button: 1}}
}

// A target is an element, a sheet's cell, or a point of an application's screenshot. With the type
// "screen" it is a point of the whole screen's screenshot.
type target struct {
	Type    string  `json:"type"`
	Index   *int    `json:"index"`
	X       float64 `json:"x"`
	Y       float64 `json:"y"`
	FrameID string  `json:"frame_id"`
	Address string  `json:"address"`
}

// isElement reports whether the target is in the tree, and not a point.
func (t *target) isElement() bool { return t != nil && (t.Type == "element" || t.Type == "cell") }

// An action is a call that sends input to an application. subject is nil if the input goes to the
// screen, whichever application is there.
type action struct {
	*call
	*subject
	// sendsClick is set for a plain click, which a disabled element would ignore.
	sendsClick bool
}

func actionTool(do func(action) error) func(*call) (Reply, error) {
	return func(c *call) (reply Reply, err error) {
		a := action{call: c}
		if at := cmp.Or(c.Target, c.From); c.App.given || at != nil && at.Type != "screen" {
			a.subject, err = c.findOnceIdle()
			if err != nil {
				return reply, err
			}
		}
		err = do(a)
		if err == nil || api.AsError(err, "").Uncertain {
			c.memory.recordAction()
		}
		reply.Value = (map[string]any{"ok": true, "dispatch_status": "sent"})
		if err != nil || c.ReturnState == "" || c.ReturnState == "none" {
			return reply, err
		}
		// The action has succeeded, so it is not an error if it closed the window.
		if s, err := c.find(false); err == nil {
			if _, state, err := c.state(s, c.ReturnState == "full"); err == nil {
				reply.Value, reply.State = state.Text, state
			}
		}
		return reply, nil
	}
}

// findOnceIdle finds the application once it has finished with the previous action. That may open or
// close a dialog, and keys that are sent meanwhile would go to the wrong window.
func (c *call) findOnceIdle() (*subject, error) {
	s, err := c.find(false)
	if err != nil || c.memory.hasSettled || !c.memory.actedRecently() {
		return s, err
	}
	c.awaitAppIdle(s, quietTime/2, busyTime-time.Since(c.memory.lastAction))
	return c.find(false)
}

// play sends input, if it would reach the application.
func (a action) play(steps []link.Step, err error) error {
	if err != nil {
		return err
	}
	if a.subject == nil {
		return a.screen.Play(0, steps...)
	}
	if err := a.requireInFront(); err != nil {
		return err
	}
	return a.screen.Play(a.window.ID, steps...)
}

// requireInFront refuses input that another window would get. The guest checks that too, but cannot
// tell two windows of one process apart.
func (s *subject) requireInFront() error {
	if s.isOtherInFront || s.pinned && !s.inFront {
		return api.Errorf(
			api.ForegroundRequired,
			"this window is not in front, so nothing was sent. Bring it there with await app.activate()",
		)
	}
	return nil
}

// latestView returns the observation that indexes refer to, or nil.
func (s *subject) latestView() *view {
	if s.pinned {
		return s.views[s.window.ID]
	}
	return s.views[s.latest]
}

// row returns the element that a target names in the latest observation.
func (a action) row(t *target) (row, error) {
	if t.Type == "cell" && a.subject != nil {
		return a.cellRow(t.Address)
	}
	if t.Type != "element" || t.Index == nil || *t.Index < 0 || a.subject == nil {
		return row{}, invalid("the target must be an element's index, from getAXState()")
	}
	v := a.latestView()
	if v == nil && a.latest == 0 {
		return row{}, api.Errorf(
			api.StaleState,
			"this window has not been observed since the desktop started or a person had control, so nothing was "+
				"sent. Call getAXState() first",
		)
	}
	if v != nil {
		if i := slices.IndexFunc(v.rows, func(r row) bool { return r.Index == *t.Index }); i >= 0 {
			return v.rows[i], a.requireNoNewDialog()
		}
	}
	return row{}, api.Errorf(
		api.ElementUnavailable,
		"element %d is not in the latest observation, or its window has closed, so nothing was sent. "+
			"Look again with getAXState()",
		*t.Index,
	)
}

func (a action) onElement(t *target, how link.Touching) (link.Element, error) {
	r, err := a.row(t)
	if err != nil {
		return link.Element{}, err
	}
	how.ID, how.Window = r.id, a.window
	return desktop.Ask(a.screen, link.Touch, how)
}

// requireNoNewDialog refuses an element of a window that a dialog has covered since it was
// observed. AT-SPI could still press the element, although a person could not.
func (a action) requireNoNewDialog() error {
	if !a.pinned && a.latest != 0 && a.latest != a.window.ID && a.window.Dialog &&
		a.views[a.latest] != nil {
		return api.Errorf(
			api.StaleState,
			"a dialog, %q, has opened since the last observation, so nothing was sent. Look again with getAXState()",
			a.window.Title,
		)
	}
	return nil
}

// point returns where on the screen a target is.
func (a action) point(t *target) (image.Point, error) {
	frame := a.memory.screenFrame
	switch {
	case t.isElement():
		e, err := a.onElement(t, link.Touching{Do: "describe"})
		if b := e.Bounds; err == nil && b.Width <= 0 {
			err = api.Errorf(
				api.ElementUnavailable,
				"that element is not in view, so nothing was sent. Scroll to it first",
			)
		}
		if err == nil && a.sendsClick && slices.Contains(e.Flags, "disabled") {
			err = api.Errorf(
				api.ActionUnavailable,
				"the %s %.60q is disabled, so nothing was sent",
				sanitize(e.Role, 40),
				e.Name,
			)
		}
		return image.Pt(e.Bounds.X+e.Bounds.Width/2, e.Bounds.Y+e.Bounds.Height/2), err
	case t.Type == "coordinate" && a.subject != nil:
		frame = a.frame
		if a.frameWindow.ID != a.window.ID || a.frameWindow.Bounds != a.window.Bounds {
			frame = desktop.Frame{}
		}
	case t.Type != "screen":
		return image.Point{}, invalid("a target's type must be element or coordinate")
	}
	if frame.ID == "" || t.FrameID != "" && t.FrameID != frame.ID {
		return image.Point{}, api.Errorf(
			api.StaleState,
			"there is no current screenshot for those coordinates: none was taken, or the window has since moved or "+
				"changed. Nothing was sent. Take a new one",
		)
	}
	return frame.At(t.X, t.Y)
}

func (a action) errNoTree(what string) error {
	return api.Errorf(
		api.ActionUnavailable,
		"%s cannot be done through the accessibility tree, so nothing was sent. Leave the strategy out",
		what,
	)
}

func click(a action) error {
	count := *cmp.Or(a.ClickCount, new(1))
	if _, err := desktop.Click(image.Point{}, a.Button, count); err != nil {
		return err
	}
	if err := a.checkControl(); err != nil {
		return err
	}
	if first, last, isRange := strings.Cut(a.Target.Address, ":"); isRange && a.Target.Type == "cell" {
		return a.selectRange(first, last)
	}
	plain := count == 1 && len(a.Modifiers) == 0 && strings.HasPrefix("left", a.Button)
	if plain && a.Target.isElement() && a.Strategy != "event" {
		r, err := a.row(a.Target)
		if err != nil {
			return err
		}
		prefersPointer := r.source.NeedsPointer && a.inFront && a.Strategy != "a11y"
		if name := clickAction(r.Actions); name != "" && !prefersPointer {
			_, err := a.onElement(a.Target, link.Touching{Do: "action", Text: name})
			return err
		}
	}
	if a.Strategy == "a11y" {
		return a.errNoTree("that click")
	}
	a.sendsClick = plain
	at, err := a.point(a.Target)
	steps, _ := desktop.Click(at, a.Button, count) // the arguments were checked above
	if plain && a.Target.isElement() {
		steps = heldClick(at)
	}
	return a.play(desktop.Holding(a.Modifiers, steps...), err)
}

func hover(a action) error {
	at, err := a.point(a.Target)
	return a.play([]link.Step{desktop.Move(at)}, err)
}

func drag(a action) error {
	from, err := a.point(a.From)
	if err != nil {
		return err
	}
	to, err := a.point(a.To)
	return a.play(desktop.Holding(a.Modifiers, desktop.Drag(from, to)...), err)
}

func scroll(a action) error {
	at, err := a.point(a.Target)
	if a.Strategy == "a11y" {
		err = a.errNoTree("scrolling")
	}
	// One notch scrolls a GTK view by its height to the power of 2/3: about an eighth of a window.
	const notchesPerPage = 8
	steps, wrong := desktop.Scroll(
		at, a.Direction, int(math.Ceil(max(0, min(a.Amount, 100))*notchesPerPage)),
	)
	return a.play(steps, cmp.Or(wrong, err))
}

func pressKey(a action) error {
	if a.Strategy == "a11y" {
		return a.errNoTree("a key")
	}
	return a.play(
		desktop.Press(
			desktop.Chord(a.Text),
			*cmp.Or(a.Repeat, new(1)),
			time.Duration(min(a.HoldSeconds, 3600)*float64(time.Second)),
		),
	)
}

func paste(a action) error {
	clip := link.Clip{Text: a.Text, HTML: a.Format == "html"}
	if a.subject != nil {
		if err := a.requireInFront(); err != nil {
			return err
		}
		clip.For = a.window.ID
	}
	_, err := desktop.Ask(a.screen, link.Paste, clip)
	return err
}

func performAction(a action) error {
	r, err := a.row(a.Target)
	if err != nil {
		return err
	}
	if !slices.Contains(r.Actions, strings.ToLower(a.Action)) {
		return api.Errorf(
			api.ActionUnavailable,
			"that %s has no action %.40q. It has [%s]",
			r.Kind,
			a.Action,
			strings.Join(r.Actions, ","),
		)
	}
	if err := a.checkControl(); err != nil {
		return err
	}
	_, err = a.onElement(a.Target, link.Touching{Do: "action", Text: a.Action})
	return err
}

func activate(a action) error {
	if a.subject == nil {
		return invalid("activate needs an app_ref")
	}
	_, err := desktop.Ask(a.screen, link.Activate, a.window.ID)
	return err
}
