package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"slices"

	"wheelhouse/internal/desktop"
	"wheelhouse/internal/guest/link"
)

// DesktopInput sends a person's input to the desktop, whose screen has that size.
func DesktopInput(ctx context.Context, world World, screen link.Rect, action json.RawMessage) (any, error) {
	frame := func(*command, *desktop.Screen) (desktop.Frame, error) { return desktop.Frame{Area: screen}, nil }
	live := map[string]gesture{"pointer": {"gestureId phase x y", world.Desk.pointer}}
	_, err := (&command{World: world, ctx: ctx, byPerson: true}).perform(
		action,
		onDesktop(frame, gestures, viewerGestures, live),
	)
	return &ack{OK: true, Generation: world.Generation()}, err
}

// notchPixels is the turn of a viewer's wheel that makes one notch.
const notchPixels = 50

var viewerGestures = map[string]gesture{
	// X counts the clicks itself.
	"press": {"x y button? count? modifiers?", func(f desktop.Frame, a *arguments) ([]link.Step, error) {
		at, errPoint := f.At(a.X, a.Y)
		steps, err := desktop.Click(at, a.Button, 1)
		return desktop.Holding(a.Modifiers, steps...), cmp.Or(errPoint, err)
	}},
	"move": {"x y", func(f desktop.Frame, a *arguments) ([]link.Step, error) {
		at, err := f.At(a.X, a.Y)
		return []link.Step{desktop.Move(at)}, err
	}},
	"wheel": {"x y deltaX deltaY", func(f desktop.Frame, a *arguments) ([]link.Step, error) {
		at, err := f.At(a.X, a.Y)
		delta, directions := a.DeltaY, []string{"down", "up"}
		if math.Abs(a.DeltaX) > math.Abs(a.DeltaY) {
			delta, directions = a.DeltaX, []string{"right", "left"}
		}
		if delta < 0 {
			slices.Reverse(directions)
		}
		steps, _ := desktop.Scroll(
			at,
			directions[0],
			int(min(math.Ceil(math.Abs(delta)/notchPixels), 50)),
		) // the direction is valid
		return steps, err
	}},
}

var cancelDrag = append(desktop.Holding([]string{"Escape"}), desktop.Release...)

func (d *Desk) pointer(f desktop.Frame, a *arguments) (steps []link.Step, err error) {
	at, err := f.At(a.X, a.Y)
	steps, known := map[string][]link.Step{
		"start": {desktop.Move(at), {Kind: "down", Button: 1}}, "move": {desktop.Move(at)}, "end": {desktop.Move(at), {Kind: "up", Button: 1}}, "cancel": cancelDrag,
	}[a.Phase]
	if err != nil || !known || a.GestureID == "" || len(a.GestureID) > 128 {
		return nil, cmp.Or(err, errPointer)
	}
	d.locked(func() { d.gesture = map[string]string{"start": a.GestureID, "move": a.GestureID}[a.Phase] })
	return steps, nil
}

// Gesture returns the id of the live drag under way, or "".
func (d *Desk) Gesture() (id string) {
	d.locked(func() { id = d.gesture })
	return id
}

// ForgetGesture ends the live drag, and reports whether there was one. Its button is for the caller to release.
func (d *Desk) ForgetGesture() (was bool) {
	d.locked(func() { was, d.gesture = d.gesture != "", "" })
	return was
}

// CancelDesktopGesture sends Escape and releases the button, if a live drag is under way.
func CancelDesktopGesture(ctx context.Context, world World) {
	if world.Desk.ForgetGesture() { // if it cannot be sent, control has changed, which releases the button too
		_ = world.Desktop.UseScreen(ctx, true, func(desk *desktop.Screen) error { return desk.Play(0, cancelDrag...) })
	}
}
