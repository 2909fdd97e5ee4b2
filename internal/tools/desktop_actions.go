package tools

import (
	"image"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"wheelhouse/internal/command"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/guest/link"
)

// This file has the kinds of action that computer_action takes. A person's input has them too.

const (
	defaultScrollNotches = 3
	// MaxScrollNotches bounds the notches of the wheel in one action.
	MaxScrollNotches = 50
	maxModifiers     = 4
)

// A FrameFunc returns the screenshot that an action's coordinates refer to.
type FrameFunc func(*desktop.Screen) (desktop.Frame, error)

// NewDesktopAction returns an action that sends the desktop the input which steps makes of its arguments.
func NewDesktopAction[P any](
	kind string, frameOf FrameFunc, steps func(desktop.Frame, P) ([]link.Step, error),
) command.Command {
	return command.NewAction(kind, command.Write, func(r *command.Request, arguments P) (done, error) {
		err := r.Desktop.UseScreen(r.Ctx, true, func(screen *desktop.Screen) error {
			frame, err := frameOf(screen)
			if err != nil {
				return err
			}
			input, err := steps(frame, arguments)
			if err != nil {
				return err
			}
			return screen.Play(0, input...)
		})
		return done{true}, err
	})
}

// DesktopActions returns the actions of computer_action.
func DesktopActions(frameOf FrameFunc) command.Actions {
	return command.Actions{
		NewDesktopAction("click", frameOf, clickSteps),
		NewDesktopAction("drag", frameOf, dragOnDesktopSteps),
		NewDesktopAction("text", frameOf, textSteps),
		NewDesktopAction("key", frameOf, keySteps),
		NewDesktopAction("scroll", frameOf, scrollSteps),
	}
}

// ClickArguments are those of a click at a point.
type ClickArguments struct {
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	Button string  `json:"button,omitzero"`
	Count  *int    `json:"count,omitzero"`
}

func clickSteps(frame desktop.Frame, a ClickArguments) ([]link.Step, error) {
	at, err := frame.At(a.X, a.Y)
	if err != nil {
		return nil, err
	}
	count, err := command.CountOr("count", a.Count, 1, 2)
	if err != nil {
		return nil, err
	}
	return desktop.Click(at, a.Button, count)
}

func dragOnDesktopSteps(frame desktop.Frame, a dragArguments) ([]link.Step, error) {
	from, err := frame.At(a.FromX, a.FromY)
	if err != nil {
		return nil, err
	}
	to, err := frame.At(a.ToX, a.ToY)
	return desktop.Drag(from, to), err
}

func textSteps(_ desktop.Frame, a textArguments) ([]link.Step, error) {
	return desktop.Type(string(a.Text))
}

// ChordArguments are those of a key that is pressed with modifiers.
type ChordArguments struct {
	Key       string   `json:"key"`
	Modifiers []string `json:"modifiers,omitzero"`
}

// Chord returns the keys joined with "+", such as "ctrl+s".
func (a ChordArguments) Chord() (string, error) {
	isUnknown := func(name string) bool {
		return !slices.Contains([]string{"ctrl", "alt", "shift", "super", "ControlOrMeta"}, name)
	}
	if len(a.Modifiers) > maxModifiers || slices.ContainsFunc(a.Modifiers, isUnknown) {
		return "", command.Invalid("modifiers must be up to four of ctrl, alt, shift and super")
	}
	return strings.Join(append(slices.Clone(a.Modifiers), a.Key), "+"), nil
}

var keyName = regexp.MustCompile(`^[A-Za-z0-9_+\- ]{1,40}$`)

func keySteps(_ desktop.Frame, a ChordArguments) ([]link.Step, error) {
	if !keyName.MatchString(a.Key) && utf8.RuneCountInString(a.Key) != 1 {
		return nil, command.Invalid("key must be one character, or a name such as Return")
	}
	chord, err := a.Chord()
	if err != nil {
		return nil, err
	}
	return desktop.Press(desktop.Chord(chord), 1, 0)
}

// NotchArguments are those of a turn of the wheel by a number of notches.
type NotchArguments struct {
	// Direction is up, down, left or right.
	Direction string `json:"direction"`
	Amount    *int   `json:"amount,omitzero"`
}

// Notches returns the amount, or its default.
func (a NotchArguments) Notches() (int, error) {
	return command.CountOr("amount", a.Amount, defaultScrollNotches, MaxScrollNotches)
}

func scrollSteps(frame desktop.Frame, a NotchArguments) ([]link.Step, error) {
	notches, err := a.Notches()
	if err != nil {
		return nil, err
	}
	return desktop.Scroll(image.Pt(frame.Area.Width/2, frame.Area.Height/2), a.Direction, notches)
}
