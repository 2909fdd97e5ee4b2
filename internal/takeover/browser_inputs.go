package takeover

import (
	"slices"
	"strings"

	"wheelhouse/internal/browser"
	"wheelhouse/internal/command"
	"wheelhouse/internal/tools"
)

// This file has the kinds of mouse and keyboard input that a person can send to a tab.

// pixelsPerNotch is how far one notch of the wheel scrolls a page.
const pixelsPerNotch = 80

var scrollDirections = map[string]browser.Point{"up": {Y: -1}, "down": {Y: 1}, "left": {X: -1}, "right": {X: 1}}

// focusKeys are those after which a select or a date may show its popup, or the focus may have moved.
var focusKeys = []string{" ", "space", "enter", "return", "arrowdown", "arrowup", "down", "up", "f4", "tab"}

// An InputResult acknowledges a person's input. It says what has the focus if that may have changed,
// so that the viewer can show a keyboard or a picker.
type InputResult struct {
	tools.Ack
	Focus *browser.Focus `json:"focus,omitempty"`
	// Clipboard has the text of each MIME type or, for an image, its base64.
	Clipboard map[string]string `json:"clipboard,omitempty"`
	// Pans is set if a swipe to the side should scroll, and not drag.
	Pans bool `json:"pans,omitempty"`
}

func (r *Remote) newBrowserInputs() command.Actions {
	return command.Actions{
		r.options.Tools.BrowserActions.Find("drag"),
		r.options.Tools.BrowserActions.Find("text"),
		command.NewAction("click", command.Write, r.click),
		command.NewAction("press", command.Write, r.press),
		command.NewAction("move", command.Write, r.move),
		command.NewAction("wheel", command.Write, r.wheel),
		command.NewAction("scroll", command.Write, r.scroll),
		command.NewAction("key", command.Write, r.key),
		command.NewAction(dragKind, command.Write, r.dragOnTab),
		command.NewAction("paste", command.Write, r.paste),
		command.NewAction("clipboard", command.Read, readClipboard),
		command.NewAction("focus", command.Read, func(request *command.Request, _ command.None) (*InputResult, error) {
			return &InputResult{Focus: focusOf(request, focusParams{})}, nil
		}),
		command.NewAction("pans", command.Read, r.pansAt),
	}
}

type focusParams struct{ WithSelection bool }

var describeFocus = command.New(command.Spec{Name: "person.focus", Scope: command.TabScope},
	func(r *command.Request, p focusParams) (*browser.Focus, error) {
		return new(r.Tab.DescribeFocus(r.Ctx, p.WithSelection)), nil
	})

// focusOf returns nil if there is no tab.
func focusOf(request *command.Request, params focusParams) *browser.Focus {
	tab, _ := tools.ActiveTab(request)
	if tab == nil {
		return nil
	}
	focus, _ := describeFocus.RunWithin(request, command.OnTab(tab), params) // the input itself has worked
	return focus
}

func (r *Remote) useMouse(request *command.Request, action browser.MouseAction) (*tools.Ack, error) {
	return tools.OnActiveTab(r.options.Tools, request, command.Mouse, action)
}

func (r *Remote) click(request *command.Request, a tools.ClickArguments) (*tools.Ack, error) {
	clicks, err := command.CountOr("count", a.Count, 1, 2)
	if err != nil {
		return nil, err
	}
	return r.useMouse(request, browser.MouseAction{
		Kind:           "click",
		Path:           []browser.Point{{X: a.X, Y: a.Y}},
		PointerOptions: browser.PointerOptions{Button: a.Button, ClickCount: clicks},
	})
}

// pressArguments are those of one click that a viewer sends as it happens. Count is 2 for the second
// click of a double click.
type pressArguments struct {
	X         float64  `json:"x"`
	Y         float64  `json:"y"`
	Button    string   `json:"button,omitzero"`
	Count     *int     `json:"count,omitzero"`
	Modifiers []string `json:"modifiers,omitzero"`
}

func (r *Remote) press(request *command.Request, a pressArguments) (*InputResult, error) {
	count, err := command.CountOr("count", a.Count, 1, 3)
	if err != nil {
		return nil, err
	}
	ack, err := r.useMouse(request, browser.MouseAction{
		Kind:           "press",
		Path:           []browser.Point{{X: a.X, Y: a.Y}},
		PointerOptions: browser.PointerOptions{Button: a.Button, ClickCount: count, Modifiers: a.Modifiers},
	})
	if err != nil {
		return nil, err
	}
	return &InputResult{Ack: *ack, Focus: focusOf(request, focusParams{})}, nil
}

func (r *Remote) move(request *command.Request, to browser.Point) (*tools.Ack, error) {
	return r.useMouse(request, browser.MouseAction{Kind: "move", Path: []browser.Point{to}})
}

type wheelArguments struct {
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	DeltaX float64 `json:"deltaX"`
	DeltaY float64 `json:"deltaY"`
}

func (r *Remote) wheel(request *command.Request, a wheelArguments) (*tools.Ack, error) {
	return r.options.Tools.TurnWheel(request, &browser.Point{X: a.X, Y: a.Y}, browser.Point{X: a.DeltaX, Y: a.DeltaY})
}

func (r *Remote) scroll(request *command.Request, a tools.NotchArguments) (*tools.Ack, error) {
	notches, err := a.Notches()
	if err != nil {
		return nil, err
	}
	direction, isKnown := scrollDirections[a.Direction]
	if !isKnown {
		return nil, command.Invalid("direction must be up, down, left or right")
	}
	pixels := float64(notches * pixelsPerNotch)
	return r.options.Tools.TurnWheel(request, nil, browser.Point{X: direction.X * pixels, Y: direction.Y * pixels})
}

func (r *Remote) key(request *command.Request, a tools.ChordArguments) (*InputResult, error) {
	chord, err := a.Chord()
	if err != nil {
		return nil, err
	}
	// At a copy or a cut, the viewer is given the selection, for the person's own clipboard.
	var focus *browser.Focus
	isCopyOrCut := len(a.Modifiers) > 0 && (a.Key == "c" || a.Key == "x")
	if isCopyOrCut {
		focus = focusOf(request, focusParams{WithSelection: true})
	}
	ack, err := tools.OnActiveTab(r.options.Tools, request, command.Keyboard, browser.KeyAction{
		Kind: "press",
		Text: chord,
	})
	if err != nil {
		return nil, err
	}
	if slices.Contains(focusKeys, strings.ToLower(a.Key)) {
		focus = focusOf(request, focusParams{})
	}
	return &InputResult{Ack: *ack, Focus: focus}, nil
}

var pansAt = command.New(command.Spec{Name: "person.pansAt", Scope: command.TabScope},
	func(r *command.Request, at browser.Point) (bool, error) { return r.Tab.PansAt(r.Ctx, at), nil })

func (r *Remote) pansAt(request *command.Request, at browser.Point) (*InputResult, error) {
	tab, err := tools.ActiveTab(request)
	if err != nil {
		return nil, err
	}
	pans, err := pansAt.RunWithin(request, command.OnTab(tab), at)
	return &InputResult{Pans: pans}, err
}

var liveDragStep = command.New(command.Spec{Name: "person.drag", Scope: command.TabScope, Effect: command.Input},
	func(r *command.Request, a dragArguments) (command.None, error) {
		return command.None{}, r.Tab.LiveDrag(r.Ctx, a.Phase, browser.Point{X: a.X, Y: a.Y})
	})

func (r *Remote) dragOnTab(request *command.Request, a dragArguments) (*InputResult, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	tab, err := tools.ActiveTab(request)
	if err != nil {
		return nil, err
	}
	ack, err := tools.OnActiveTab(r.options.Tools, request, liveDragStep, a)
	if err != nil {
		return nil, err
	}
	r.noteDragStep(request, tab, a)
	result := &InputResult{Ack: *ack}
	if a.Phase == browser.DragEnd { // a slow click is a drag too, and may open a picker
		result.Focus = focusOf(request, focusParams{})
	}
	return result, nil
}
