package browser

import (
	"context"
	"slices"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/selector"
)

type byHandKey struct{}

// ByHand marks calls as a person's. They return as soon as the page has had the input, since a person watches for what follows.
func ByHand(ctx context.Context) context.Context { return context.WithValue(ctx, byHandKey{}, true) }

func isByHand(ctx context.Context) bool { return ctx.Value(byHandKey{}) != nil }

// Shown returns the tab that a person sees, or nil. Unlike Selected, it may be one of the user's.
func (c *Context) Shown() *Tab { return locked(c, func() *Tab { c.noteLoss(); return c.shownTab() }) }

func (c *Context) shownTab() *Tab {
	if c.selected != nil {
		return c.selected
	}
	if t := c.selectedTab(); t != nil || len(c.tabs) == 0 {
		return t
	}
	return c.tabs[len(c.tabs)-1]
}

// AllTabs returns the agent's tabs and the user's, oldest first.
func (c *Context) AllTabs() []*Tab {
	return locked(c, func() []*Tab { c.noteLoss(); return slices.Clone(c.tabs) })
}

// Surroundings are what a browser's own window would show around a page.
type Surroundings struct {
	Viewport Size `json:"viewport"`
	Loading  bool `json:"loading"`
	// Failure is why there is no page to show, if there is none.
	Failure string   `json:"failure,omitempty"`
	Dialog  *Dialog  `json:"dialog,omitempty"`
	Chooser *chooser `json:"chooser,omitempty"`
}

// Surroundings describes the tab's.
func (t *Tab) Surroundings() Surroundings {
	return locked(t.context, func() Surroundings {
		s := Surroundings{Viewport: t.viewport, Loading: t.main.leaving() || t.main.document.parsed.IsZero()}
		if t.chooser != nil && t.chooser.input != 0 {
			s.Chooser = t.chooser
		}
		if t.dialog != nil {
			s.Dialog = new(*t.dialog)
		}
		if err := t.loadFailure(t.main); t.crashed {
			s.Failure = "The page has crashed. Reload it."
		} else if err != nil && !s.Loading {
			s.Failure = err.Error()
		}
		return s
	})
}

// Borrow resizes the tab until control changes, so that a page fits a person's screen. The zero Size ends that now.
func (t *Tab) Borrow(ctx context.Context, size Size) error {
	if size == (Size{}) {
		t.context.update(t.endBorrowLocked)
		return t.ping(ctx, t.session)
	}
	t.context.update(func() {
		if t.lent == nil {
			t.lent = new(t.viewportSettingLocked())
		}
	})
	return t.SetViewport(ctx, size)
}

func (t *Tab) endBorrowLocked() {
	if t.lent != nil {
		t.restoreViewportLocked(*t.lent)
		t.lent = nil
	}
}

// A Focus describes the element that has the focus.
type Focus struct {
	Editable  bool    `json:"editable"`
	Secret    bool    `json:"secret"`
	Selection string  `json:"selection,omitzero"`
	Picker    *Picker `json:"picker,omitzero"`
	// Frame is the page script's number for the iframe in which to look further.
	Frame int `json:"frame,omitzero"`
}

// A Picker is a popup of the browser's own, such as a select's, which a viewer must draw itself.
type Picker struct {
	Ref string `json:"ref"`
	// Kind is select, or the type of an input.
	Kind    string           `json:"kind"`
	Label   string           `json:"label"`
	Value   string           `json:"value"`
	Options []map[string]any `json:"options,omitzero"`
	Number  int              `json:"number,omitzero"`
}

// Focus describes what has the focus, and closes any picker that it opened. On a page that is busy or leaving, it is empty.
func (t *Tab) Focus(ctx context.Context, withSelection bool) (focus Focus) {
	ctx = withPatience(ctx, time.Second)
	for f, depth := t.main, 0; f != nil && depth <= maxFrameDepth && !locked(t.context, f.leaving); depth++ {
		world, err := t.world(ctx, f)
		focus = (Focus{})
		if err != nil || world.run(ctx, "attention", map[string]bool{"selection": withSelection}, &focus) != nil {
			break
		}
		if focus.Frame != 0 {
			f, _ = world.childAt(ctx, focus.Frame) // without it, the loop ends
			continue
		}
		if p := focus.Picker; p != nil {
			p.Ref, p.Number = world.refOf(p.Number), 0
			_ = t.Keyboard(
				ctx,
				KeyAction{Kind: "press", Text: "Escape"},
			) // which the popup takes, and the page does not see
		}
		return focus
	}
	return Focus{}
}

// ByRef returns the query for a ref.
func ByRef(ref string) Query {
	return Query{Steps: []selector.Step{{Kind: selector.Ref, Value: ref}}, Label: "ref " + clip(ref, 40)}
}

// Gesture returns the id of the live drag under way in the tab, or "".
func (t *Tab) Gesture() string { return locked(t.context, func() string { return t.input.gesture }) }

// CancelGesture sends Escape and releases the button, if a live drag is under way.
func (t *Tab) CancelGesture() {
	t.context.update(func() {
		if t.input.gesture != "" {
			t.letGo()
		}
	})
}

// Pointer makes one step of a live drag: start, move or end. A step that fails cancels the drag.
func (t *Tab) Pointer(ctx context.Context, id, phase string, at Point) error {
	if err := t.Within(at); err != nil {
		return err
	}
	if phase != "start" && t.Gesture() != id {
		return ErrGestureExpired
	}
	err := t.play(ctx, func(g *gesture) {
		g.move(at, 1)
		switch phase {
		case "start":
			g.state(func(s *inputState) { s.gesture = id })
			g.down("left", 1)
		case "end":
			g.move(at, 1) // a drop needs a dragover where it lands
			if g.state(func(*inputState) {}).gesture == id {
				g.up("left", 1)
			}
			g.state(func(s *inputState) { s.gesture = "" })
		}
	})
	if err != nil {
		t.CancelGesture()
	}
	return err
}

// ErrGestureExpired refuses a step of a live drag that is not the one under way.
var ErrGestureExpired = api.Errorf(
	api.GestureExpired,
	"that drag has ended, and its button was released. Start a new one",
)
