package cdpdriver

import (
	"runtime"

	"github.com/chromedp/cdproto/input"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
	"wheelhouse/internal/cdp"
)

// pressedForce is the PointerEvent.pressure of a mouse whose button is down.
const pressedForce = 0.5

// numpadLocation is KeyboardEvent.DOM_KEY_LOCATION_NUMPAD.
const numpadLocation = 3

// noOpCommand is an editing command that always succeeds and, with no value, changes nothing.
// Chromium runs a key event's own commands in place of the key's usual one, such as paste.
const noOpCommand = "defaultParagraphSeparator"

// macCommands are the Command shortcuts that macOS, and not the page's engine, turns into edits.
var macCommands = map[string]string{"KeyA": "selectAll", "KeyZ": "undo"}

// buttonName names the first button of a set.
func buttonName(buttons driver.Buttons) input.MouseButton {
	switch {
	case buttons&driver.LeftButton != 0:
		return "left"
	case buttons&driver.RightButton != 0:
		return "right"
	case buttons&driver.MiddleButton != 0:
		return "middle"
	}
	return "none"
}

// Mouse implements driver.Page. The bits of driver.Modifiers and driver.Buttons are CDP's too.
func (p *page) Mouse(e driver.MouseEvent) driver.Pending {
	params := input.DispatchMouseEventParams{
		X:          e.At.X,
		Y:          e.At.Y,
		Button:     buttonName(e.Button),
		Buttons:    int64(e.Held),
		ClickCount: int64(e.ClickCount),
		Modifiers:  int64(e.Modifiers),
	}
	switch e.Type {
	case driver.MouseMove:
		params.Type = "mouseMoved"
		params.Button = buttonName(e.Held)
		if e.Held != 0 {
			params.Force = pressedForce
		}
	case driver.MouseDown:
		params.Type = "mousePressed"
		params.Force = pressedForce
	case driver.MouseUp:
		params.Type = "mouseReleased"
		if e.Button == driver.MiddleButton {
			params.Twist = injected.NoPasteTwist
		}
	case driver.MouseCancel:
		params.Type = "mouseReleased"
		params.Twist = injected.CancelledReleaseTwist
	case driver.MouseWheel:
		// Chromium needs both deltas, even one that is zero.
		return send(p.target, cdp.Untyped(input.DispatchMouseEvent), map[string]any{
			"type":      "mouseWheel",
			"x":         e.At.X,
			"y":         e.At.Y,
			"deltaX":    e.Delta.X,
			"deltaY":    e.Delta.Y,
			"modifiers": e.Modifiers,
		})
	}
	return send(p.target, input.DispatchMouseEvent, params)
}

var dragEventNames = map[driver.DragEventType]input.DispatchDragEventType{
	driver.DragEnter:  "dragEnter",
	driver.DragOver:   "dragOver",
	driver.DragDrop:   "drop",
	driver.DragCancel: "dragCancel",
}

func (p *page) Drag(e driver.DragEvent) driver.Pending {
	data, _ := e.Data.(*input.DragData)
	return send(p.target, input.DispatchDragEvent, input.DispatchDragEventParams{
		Type:      dragEventNames[e.Type],
		X:         e.At.X,
		Y:         e.At.Y,
		Data:      data,
		Modifiers: int64(e.Modifiers),
	})
}

func (p *page) Key(e driver.KeyEvent) driver.Pending {
	params := input.DispatchKeyEventParams{
		Type:                  "keyUp",
		Modifiers:             int64(e.Modifiers),
		Key:                   e.Key,
		Code:                  e.Code,
		WindowsVirtualKeyCode: e.KeyCode,
		Location:              e.Location,
		IsKeypad:              new(e.Location == numpadLocation),
	}
	if !e.Down {
		return send(p.target, input.DispatchKeyEvent, params)
	}
	params.Type = "rawKeyDown"
	params.AutoRepeat = new(e.IsRepeat)
	if e.Text != "" {
		params.Type = "keyDown"
		params.Text = e.Text
		params.UnmodifiedText = e.Text
	}
	switch {
	case e.SkipDefault:
		params.Commands = []string{noOpCommand}
	case runtime.GOOS == "darwin" && e.Modifiers == driver.Meta && macCommands[e.Code] != "":
		params.Commands = []string{macCommands[e.Code]}
	}
	return send(p.target, input.DispatchKeyEvent, params)
}

func (p *page) InsertText(text string) driver.Pending {
	return send(p.target, input.InsertText, input.InsertTextParams{Text: text})
}

func (p *page) Touch(e driver.TouchEvent) driver.Pending {
	params := input.DispatchTouchEventParams{
		Type:        "touchEnd",
		TouchPoints: []*input.TouchPoint{},
		Modifiers:   int64(e.Modifiers),
	}
	if e.Down {
		params.Type = "touchStart"
		params.TouchPoints = append(params.TouchPoints, &input.TouchPoint{X: e.At.X, Y: e.At.Y})
	}
	return send(p.target, input.DispatchTouchEvent, params)
}
