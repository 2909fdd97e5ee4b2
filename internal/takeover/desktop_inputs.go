package takeover

import (
	"cmp"
	"math"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/command"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/guest/link"
	"wheelhouse/internal/tools"
)

// This file has the kinds of input that a person can send to the desktop, besides those of computer_action.

// pixelsPerDesktopNotch is the turn of a viewer's wheel that makes one notch.
const pixelsPerDesktopNotch = 50

func (r *Remote) newDesktopInputs() command.Actions {
	return append(tools.DesktopActions(r.desktopFrame),
		tools.NewDesktopAction("press", r.desktopFrame, pressSteps),
		tools.NewDesktopAction("move", r.desktopFrame, moveSteps),
		tools.NewDesktopAction("wheel", r.desktopFrame, wheelSteps),
		command.NewAction(dragKind, command.Write, r.dragOnDesktop),
		command.NewAction("paste", command.Write, pasteOnDesktop),
		command.NewAction("clipboard", command.Read, readDesktopClipboard),
	)
}

// desktopFrame is the tools.FrameFunc of a person, whose coordinates are those of the whole screen.
func (r *Remote) desktopFrame(*desktop.Screen) (desktop.Frame, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.desktopArea == nil {
		return desktop.Frame{}, api.Errorf(api.FrameStale, "no frame of the desktop has been taken yet. Get one first")
	}
	return desktop.Frame{Area: *r.desktopArea}, nil
}

// pressSteps makes one click, whatever the count, because the X server counts clicks itself.
func pressSteps(frame desktop.Frame, a pressArguments) ([]link.Step, error) {
	at, err := frame.At(a.X, a.Y)
	if err != nil {
		return nil, err
	}
	click, err := desktop.Click(at, a.Button, 1)
	return desktop.Holding(a.Modifiers, click...), err
}

func moveSteps(frame desktop.Frame, to browser.Point) ([]link.Step, error) {
	at, err := frame.At(to.X, to.Y)
	return []link.Step{desktop.Move(at)}, err
}

// wheelSteps scrolls along the one axis on which the wheel turned further.
func wheelSteps(frame desktop.Frame, a wheelArguments) ([]link.Step, error) {
	at, err := frame.At(a.X, a.Y)
	if err != nil {
		return nil, err
	}
	delta, direction, opposite := a.DeltaY, "down", "up"
	if math.Abs(a.DeltaX) > math.Abs(a.DeltaY) {
		delta, direction, opposite = a.DeltaX, "right", "left"
	}
	if delta < 0 {
		direction = opposite
	}
	notches := min(math.Ceil(math.Abs(delta)/pixelsPerDesktopNotch), tools.MaxScrollNotches)
	return desktop.Scroll(at, direction, int(notches))
}

func (r *Remote) dragOnDesktop(request *command.Request, a dragArguments) (command.None, error) {
	return command.None{}, request.Desktop.UseScreen(request.Ctx, true, func(screen *desktop.Screen) error {
		frame, err := r.desktopFrame(screen)
		if err != nil {
			return err
		}
		at, err := frame.At(a.X, a.Y)
		if err := cmp.Or(err, a.check()); err != nil {
			return err
		}
		steps := []link.Step{desktop.Move(at)}
		switch a.Phase {
		case browser.DragStart:
			steps = append(steps, link.Step{Kind: "down", Button: 1})
		case browser.DragEnd:
			steps = append(steps, link.Step{Kind: "up", Button: 1})
		case browser.DragCancel:
			steps = cancelOnDesktop
		}
		r.noteDragStep(request, nil, a) // before the input, so that a failure cancels the drag
		return screen.Play(0, steps...)
	})
}
