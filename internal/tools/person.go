package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"wheelhouse/internal/browser"
	"wheelhouse/internal/files"
)

// Act does an action of a person's that needs no frame: one of an agent's kinds, or an answer to the browser.
func Act(ctx context.Context, world World, action json.RawMessage) (any, error) {
	value, err := (&command{World: world, ctx: browser.ByHand(ctx), byPerson: true}).perform(
		action,
		agentActions,
		answers,
	)
	if err != nil {
		return nil, renamed(err)
	}
	return value, nil
}

// Input sends a person's input to the tab that they see.
func Input(ctx context.Context, world World, action json.RawMessage) (any, error) {
	value, err := (&command{World: world, ctx: browser.ByHand(ctx), byPerson: true}).perform(action, inputs)
	if err != nil {
		return nil, renamed(err)
	}
	return value, nil
}

// scrollStep is the pixels of one notch of a wheel.
const scrollStep = 80

var inputs = map[string]tool{
	"click": {
		"x y button? count?",
		func(c *command, a *arguments) (any, error) { return c.click("click", a, "count", a.Count, 2) },
	},
	// A press is the last click of count, for a viewer that sends each as it happens.
	"press": {"x y button? count? modifiers?", func(c *command, a *arguments) (any, error) {
		done, err := c.click("press", a, "count", a.Count, 3)
		return c.withFocus(done, false), err
	}},
	"move": {"x y", func(c *command, a *arguments) (any, error) {
		return c.mouse(browser.MouseAction{Kind: "move", Path: []browser.Point{{X: a.X, Y: a.Y}}})
	}},
	"wheel": {"x y deltaX deltaY", func(c *command, a *arguments) (any, error) {
		return c.wheel(&browser.Point{X: a.X, Y: a.Y}, a.DeltaX, a.DeltaY)
	}},
	"scroll": {"direction amount?", func(c *command, a *arguments) (any, error) {
		way, known := map[string][2]float64{"up": {0, -1}, "down": {0, 1}, "left": {-1, 0}, "right": {1, 0}}[a.Direction]
		amount, err := between("amount", a.Amount, 3, 50)
		if err != nil || !known {
			return nil, cmp.Or(err, invalid("direction must be up, down, left or right"))
		}
		return c.wheel(nil, way[0]*float64(amount*scrollStep), way[1]*float64(amount*scrollStep))
	}},
	"drag":    agentActions["drag"],
	"text":    agentActions["text"],
	"key":     {"key modifiers?", key},
	"pointer": {"gestureId phase x y", pointer},
}

// opensPicker lists the keys after which a select or a date may show its popup, or the focus may have moved.
var opensPicker = []string{" ", "space", "enter", "return", "arrowdown", "arrowup", "down", "up", "f4", "tab"}

func checkModifiers(names []string) error {
	for _, name := range names {
		if len(names) > 4 || !slices.Contains([]string{"ctrl", "alt", "shift", "super", "ControlOrMeta"}, name) {
			return invalid("modifiers must be up to four of ctrl, alt, shift and super")
		}
	}
	return nil
}

func key(c *command, a *arguments) (any, error) {
	if err := checkModifiers(a.Modifiers); err != nil {
		return nil, err
	}
	var before *ack
	if len(a.Modifiers) > 0 && (a.Key == "c" || a.Key == "x") { // the viewer has its own clipboard to put it on
		before = c.withFocus(&ack{}, true)
	}
	done, err := c.keyboard("press", strings.Join(append(a.Modifiers, a.Key), "+"))
	if err == nil && before != nil {
		done.Focus = before.Focus
	} else if slices.Contains(opensPicker, strings.ToLower(a.Key)) {
		done = c.withFocus(done, false)
	}
	return done, err
}

func (c *command) withFocus(done *ack, withSelection bool) *ack {
	if t, _ := c.active(); t != nil && done != nil {
		done.Focus = new(t.Focus(c.ctx, withSelection))
	}
	return done
}

var errPointer = invalid("a pointer needs a gestureId, and a phase of start, move, end or cancel")

func pointer(c *command, a *arguments) (any, error) {
	if a.GestureID == "" || len(a.GestureID) > 128 ||
		!slices.Contains([]string{"start", "move", "end", "cancel"}, a.Phase) {
		return nil, errPointer
	}
	done, err := c.onTab(func(t *browser.Tab) error {
		if a.Phase != "cancel" {
			return t.Pointer(c.ctx, a.GestureID, a.Phase, browser.Point{X: a.X, Y: a.Y})
		}
		if t.Gesture() != a.GestureID {
			return browser.ErrGestureExpired
		}
		t.CancelGesture()
		return nil
	})
	if a.Phase == "end" { // a slow click is a drag too, and may open a picker
		done = c.withFocus(done, false)
	}
	return done, err
}

// answers are for what the browser's own window would ask a person.
var answers = map[string]tool{
	"dialog": {"id accept text?", func(c *command, a *arguments) (any, error) {
		return c.onTab(func(t *browser.Tab) error { return t.Answer(c.ctx, a.ID, a.Accept, a.Text) })
	}},
	"choose": {"ref index? text?", func(c *command, a *arguments) (any, error) {
		return c.onTab(func(t *browser.Tab) (err error) {
			if a.Text != nil {
				return t.Fill(c.ctx, browser.ByRef(a.Ref), *a.Text)
			}
			if a.Index == nil {
				return invalid("choose needs an option's index, or a text")
			}
			_, err = t.Change(
				c.ctx,
				browser.ByRef(a.Ref),
				"selectOption",
				map[string]any{"choices": []map[string]int{{"index": *a.Index}}, "force": true},
			)
			return err
		})
	}},
	"files": {"id files", func(c *command, a *arguments) (any, error) {
		room := c.MaxFileBytes
		for i, file := range a.Files {
			a.Files[i].MimeType = cmp.Or(file.MimeType, files.TypeOf(file.Name))
			room -= int64(len(file.Data))
			if room < 0 {
				return nil, c.tooLarge()
			}
		}
		return c.onTab(func(t *browser.Tab) (err error) {
			if len(a.Files) > 0 {
				err = t.Choose(c.ctx, a.ID, a.Files)
			}
			if err == nil {
				t.DismissChooser()
			}
			return err
		})
	}},
	// With no size, the tab gets its own back. It does so too when control changes.
	"viewport": {"width? height?", func(c *command, a *arguments) (any, error) {
		return c.onTab(
			func(t *browser.Tab) error { return t.Borrow(c.ctx, browser.Size{Width: a.Width, Height: a.Height}) },
		)
	}},
}
