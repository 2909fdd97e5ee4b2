package tools

import (
	"context"
	"fmt"
	"math"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/task"
)

// navigationMs bounds a navigation.
const navigationMs = 20_000.0

var agentActions = map[string]tool{
	"state":      {"", func(c *command, _ *arguments) (any, error) { return c.state(), nil }},
	"snapshot":   {"", snapshot},
	"downloads":  {"", func(c *command, _ *arguments) (any, error) { return c.downloads(), nil }},
	"screenshot": {"", screenshot},

	"navigate": {"url", func(c *command, a *arguments) (any, error) { return c.visit(a.URL, false) }},
	"back":     {"", travel(-1)},
	"forward":  {"", travel(1)},
	"reload":   {"", travel(0)},

	"new-tab": {"url?", func(c *command, a *arguments) (any, error) {
		_, err := c.visit(a.URL, true)
		return c.state(), err
	}},
	"select-tab": {"tabId", func(c *command, a *arguments) (any, error) {
		t, err := c.tab(a.TabID)
		if err == nil {
			t.Select()
		}
		return c.state(), err
	}},
	"close-tab": {"tabId", closeTab},

	"click": {"snapshotId ref", func(c *command, a *arguments) (any, error) {
		return c.onElement(
			a,
			func(t *browser.Tab, q browser.Query) error { return t.Click(c.ctx, q, browser.Pointer{}) },
		)
	}},
	"hover": {"snapshotId ref", func(c *command, a *arguments) (any, error) {
		return c.onElement(
			a,
			func(t *browser.Tab, q browser.Query) error { return t.Hover(c.ctx, q, browser.Pointer{}) },
		)
	}},
	"fill": {"snapshotId ref text", fill},

	"coordinate": {
		"x y button? clickCount?",
		func(c *command, a *arguments) (any, error) { return c.click("click", a, "clickCount", a.ClickCount, 2) },
	},
	"drag": {"fromX fromY toX toY", drag},
	"key":  {"key", func(c *command, a *arguments) (any, error) { return c.keyboard("press", a.Key) }},
	"text": {"text", func(c *command, a *arguments) (any, error) { return c.keyboard("insert", *a.Text) }},
	"scroll": {
		"deltaY deltaX?",
		func(c *command, a *arguments) (any, error) { return c.wheel(nil, a.DeltaX, a.DeltaY) },
	},
}

func open(c *command, a *arguments) (any, error) {
	if _, err := c.visit(a.URL, false); err != nil {
		return nil, err
	}
	return Describe(c.ctx, c.World), nil
}

func (c *command) navigation() browser.Navigation {
	if c.byPerson {
		return browser.Navigation{WaitUntil: "commit", Timeout: new(navigationMs)}
	}
	return browser.Navigation{WaitUntil: "domcontentloaded", Timeout: new(navigationMs)}
}

// visit goes to an address, if there is one, in the active tab or a new one.
func (c *command) visit(address string, inNewTab bool) (_ *ack, err error) {
	base := ""
	t, _ := c.active() // one is opened below
	if t != nil {
		base = t.Info().URL
	}
	if address != "" {
		address, err = browser.Address(address, base)
	}
	if err == nil && (t == nil || inNewTab) {
		_, err = c.Browser.NewTab(c.ctx)
	}
	if err != nil {
		return nil, err
	}
	return c.onTab(func(t *browser.Tab) (err error) {
		if address != "" {
			_, err = t.Goto(c.ctx, address, c.navigation())
		}
		return err
	})
}

func travel(delta int) func(*command, *arguments) (any, error) {
	return func(c *command, _ *arguments) (any, error) {
		return c.onTab(func(t *browser.Tab) (err error) {
			if delta == 0 {
				_, err = t.Reload(c.ctx, c.navigation())
			} else {
				_, err = t.Go(c.ctx, delta, c.navigation())
			}
			return err
		})
	}
}

func closeTab(c *command, a *arguments) (any, error) {
	t, err := c.tab(a.TabID)
	if err == nil {
		err = t.Close(c.ctx)
	}
	if err == nil && len(c.reachable()) == 0 {
		_, err = c.Browser.NewTab(c.ctx)
	}
	return c.state(), err
}

func fill(c *command, a *arguments) (any, error) {
	return c.onElement(a, func(t *browser.Tab, q browser.Query) error {
		control, err := t.Read(c.ctx, q, "control", "")
		switch {
		case err != nil:
		case string(control) == `"file"`:
			err = api.Errorf(api.UploadRequired, "that is a file input. Give it a file with %supload", prefix)
		case string(control) == `"select"`:
			_, err = t.Change(
				c.ctx,
				q,
				"selectOption",
				map[string]any{"choices": []map[string]string{{"any": *a.Text}}},
			)
		default:
			err = t.Fill(c.ctx, q, *a.Text)
		}
		return err
	})
}

func (c *command) mouse(action browser.MouseAction) (*ack, error) {
	return c.onTab(func(t *browser.Tab) error { return t.Mouse(c.ctx, action) })
}

func (c *command) keyboard(kind, text string) (*ack, error) {
	return c.onTab(func(t *browser.Tab) error { return t.Keyboard(c.ctx, browser.KeyAction{Kind: kind, Text: text}) })
}

func (c *command) click(kind string, a *arguments, countName string, count *int, most int) (*ack, error) {
	clicks, err := between(countName, count, 1, most)
	if err != nil {
		return nil, err
	}
	pointer := browser.Pointer{Button: a.Button, ClickCount: clicks, Modifiers: a.Modifiers}
	return c.mouse(browser.MouseAction{Kind: kind, Pointer: pointer, Path: []browser.Point{{X: a.X, Y: a.Y}}})
}

func drag(c *command, a *arguments) (any, error) {
	const steps = 12
	var path []browser.Point
	for step := range steps + 1 {
		part := float64(step) / steps
		path = append(path, browser.Point{X: a.FromX + (a.ToX-a.FromX)*part, Y: a.FromY + (a.ToY-a.FromY)*part})
	}
	return c.onTab(func(t *browser.Tab) error {
		if err := t.Within(browser.Point{X: a.ToX, Y: a.ToY}); err != nil {
			return err
		}
		return t.Mouse(c.ctx, browser.MouseAction{Kind: "drag", Path: path})
	})
}

// wheel turns the wheel at a point, or else where the mouse is; if it has never moved, in the middle of the page.
func (c *command) wheel(at *browser.Point, x, y float64) (*ack, error) {
	if max(math.Abs(x), math.Abs(y)) > 5000 {
		return nil, invalid("deltaX and deltaY must be within 5000 of zero")
	}
	return c.onTab(func(t *browser.Tab) error {
		if at == nil {
			at = new(t.MouseOrMiddle())
		}
		return t.Mouse(
			c.ctx,
			browser.MouseAction{Kind: "wheel", Path: []browser.Point{*at}, Delta: browser.Point{X: x, Y: y}},
		)
	})
}

// A shot is a PNG of the viewport.
type shot struct {
	Width      int64  `json:"width"`
	Height     int64  `json:"height"`
	Generation uint64 `json:"generation,omitempty"`
	Data       []byte `json:"data,omitempty"`
}

func screenshot(c *command, _ *arguments) (any, error) {
	t, err := c.active()
	if err != nil {
		return nil, err
	}
	data, err := t.Screenshot(c.ctx, browser.Shot{})
	size := t.Info().Viewport
	return &shot{size.Width, size.Height, c.Generation(), data}, err
}

// maxDialogs bounds those that one result reports.
const maxDialogs = 10

// dismissDialogs answers every dialog until stop is called, which returns what they said.
// One that asks whether to leave the page is accepted, since leaving is what was asked for.
func dismissDialogs(ctx context.Context, b *browser.Context) (stop func() []string) {
	opened := make(chan struct{}, 1)
	watcher := b.Watch(func(browser.Event) bool {
		select {
		case opened <- struct{}{}:
		default:
		}
		return true
	})
	watcher.Listen(nil, "dialog", browser.Handling)
	var said []string
	dismiss := func() {
		for _, t := range b.Tabs(false) {
			d := t.Dialog()
			if d != nil && t.Answer(ctx, d.ID, d.Type == "beforeunload", nil) == nil && len(said) < maxDialogs {
				said = append(said, fmt.Sprintf("%s: %.1000s", d.Type, d.Message))
			}
		}
	}
	dismiss()
	done := make(chan struct{})
	var answering task.Group
	answering.Go(func() {
		for {
			select {
			case <-opened:
				dismiss()
			case <-done:
				return
			}
		}
	})
	return func() []string {
		close(done)
		answering.Wait()
		dismiss()
		watcher.Close()
		return said
	}
}
