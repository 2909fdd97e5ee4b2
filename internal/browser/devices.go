package browser

import (
	"cmp"
	"context"
	"slices"

	"wheelhouse/internal/api"
)

// Pointer holds the options of what the mouse does.
type Pointer struct {
	// Button is left, right or middle. Empty is left.
	Button     string   `json:"button"`
	ClickCount int      `json:"clickCount"`
	Delay      float64  `json:"delay"` // ms between press and release
	Modifiers  []string `json:"modifiers"`
	Steps      int      `json:"steps"`
	// Position is from the element's top left corner, in place of its middle.
	Position *Point `json:"position"`
	// Force skips the checks that the element is enabled, at rest and uncovered.
	Force bool `json:"force"`
	// Trial makes the checks, and sends nothing.
	Trial bool `json:"trial"`

	// standIns lets what is drawn over a checkbox take its click.
	standIns bool
}

func (p Pointer) button() string { return cmp.Or(p.Button, "left") }

// check refuses bad options, and returns the keys to hold.
func (p Pointer) check() (held []*key, err error) {
	if buttonBits[p.button()] == 0 {
		return nil, api.Errorf(api.InvalidArgument, "button must be left, right or middle, not %.40q", p.Button)
	}
	if p.ClickCount < 0 || p.ClickCount > 100 {
		return nil, api.Errorf(api.InvalidArgument, "clickCount must be 1 to 100")
	}
	for _, name := range p.Modifiers {
		k, err := keyNamed(name)
		if err != nil || k.modifier == 0 {
			return nil, api.Errorf(
				api.InvalidArgument,
				"%.40q is not a modifier. They are Alt, Control, ControlOrMeta, Meta and Shift",
				name,
			)
		}
		if !slices.Contains(held, k) {
			held = append(held, k)
		}
	}
	return held, nil
}

// A MouseAction is something to do with the mouse, at points of the viewport.
type MouseAction struct {
	Pointer
	// Kind is move, click, down, up, wheel or drag; or press, which is only the last click of ClickCount.
	Kind string `json:"kind"`
	// Path is where: one point, every point of a drag, or none to stay in place.
	Path  []Point `json:"path"`
	Delta Point   `json:"delta"` // of the wheel
}

// Mouse uses the mouse, on whatever is there.
func (t *Tab) Mouse(ctx context.Context, a MouseAction) error {
	held, err := a.check()
	if err != nil {
		return err
	}
	if a.Kind != "move" && len(a.Path) > 0 {
		if err := t.Within(a.Path[0]); err != nil {
			return err
		}
	}
	if len(a.Path) == 0 {
		a.Path = []Point{locked(t.context, func() Point { return t.input.at })}
	}
	perform := map[string]func(*gesture){
		"move":  func(g *gesture) { g.move(a.Path[0], a.Steps) },
		"click": func(g *gesture) { g.click(a.Path[0], a.Pointer) },
		"press": func(g *gesture) {
			g.move(a.Path[0], 1)
			g.down(a.button(), max(a.ClickCount, 1))
			g.up(a.button(), max(a.ClickCount, 1))
		},
		"down":  func(g *gesture) { g.down(a.button(), max(a.ClickCount, 1)) },
		"up":    func(g *gesture) { g.up(a.button(), max(a.ClickCount, 1)) },
		"wheel": func(g *gesture) { g.move(a.Path[0], 1); g.wheel(a.Delta) },
		"drag":  func(g *gesture) { g.drag(a.Path) },
	}[a.Kind]
	if perform == nil {
		return api.Errorf(api.InvalidArgument, "the mouse cannot %.40q", a.Kind)
	}
	err = t.play(
		ctx,
		func(g *gesture) { g.holding(held, func() { perform(g) }) },
	)
	if err != nil || a.Kind != "wheel" || isByHand(ctx) {
		return err
	}
	t.awaitScroll(ctx)
	return nil
}

// Within refuses a point that is outside the viewport.
func (t *Tab) Within(p Point) error {
	if size := t.Info().Viewport; p.X < 0 || p.Y < 0 || p.X >= float64(size.Width) || p.Y >= float64(size.Height) {
		return api.Errorf(
			api.InvalidArgument,
			"(%g, %g) is outside the viewport, which is %d by %d. Scroll first",
			p.X,
			p.Y,
			size.Width,
			size.Height,
		)
	}
	return nil
}

// MouseOrMiddle returns where the mouse is or, if it has not been in the page, the middle of the viewport.
func (t *Tab) MouseOrMiddle() Point {
	size, at := t.Info().Viewport, locked(t.context, func() Point { return t.input.at })
	if at == (Point{}) || t.Within(at) != nil {
		return Point{float64(size.Width / 2), float64(size.Height / 2)}
	}
	return at
}

// awaitScroll waits for what a wheel does after its event has been handled.
func (t *Tab) awaitScroll(ctx context.Context) {
	if world, err := t.world(ctx, t.main); err == nil {
		_ = world.run(ctx, "scrolled", nil, nil) // the wheel has turned either way
	}
}

func (g *gesture) drag(path []Point) {
	g.move(path[0], 1)
	g.down("left", 1)
	for _, p := range path[1:] {
		g.move(p, 1)
	}
	g.move(path[len(path)-1], 1) // a drop needs a dragover where it lands
	g.up("left", 1)
}

// A KeyAction is something to do with the keyboard.
type KeyAction struct {
	// Kind is press, down or up, of the keys named by Text; or type or insert, of Text itself.
	Kind  string  `json:"kind"`
	Text  string  `json:"text"`
	Delay float64 `json:"delay"` // ms that each key is held
}

func (a KeyAction) gesture() (func(*gesture), error) {
	switch a.Kind {
	case "type":
		return func(g *gesture) { g.write(a.Text, milliseconds(a.Delay)) }, nil
	case "insert":
		return func(g *gesture) { g.insert(a.Text) }, nil
	}
	keys, err := chord(a.Text)
	return func(g *gesture) {
		if a.Kind == "press" {
			g.press(keys, milliseconds(a.Delay))
			return
		}
		for _, k := range keys {
			if a.Kind == "down" {
				g.keyDown(k)
			} else {
				g.keyUp(k)
			}
		}
	}, err
}

// Keyboard uses the keyboard, on whatever has the focus.
func (t *Tab) Keyboard(ctx context.Context, a KeyAction) error {
	perform, err := a.gesture()
	if err != nil {
		return err
	}
	return t.play(ctx, perform)
}
