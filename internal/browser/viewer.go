package browser

import (
	"context"
	"encoding/json"
	"path/filepath"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/injected"
)

// A person in the panel sees only a picture of the page. This file describes what a browser's own
// window would show them besides.

// focusTimeout keeps a busy page from delaying a person's next input.
const focusTimeout = time.Second

// View describes the tab's state to a viewer.
func (t *Tab) View() api.PageView { return locked(t.context, t.viewLocked) }

func (t *Tab) viewLocked() api.PageView {
	view := api.PageView{
		Viewport:       api.Size(t.viewportLocked()),
		HasAgentScript: t.traces.hasScript,
		IsMocked:       t.traces.isMocked,
		Loading:        t.main.isLeaving() || !t.main.document.isParsed(),
		Login:          t.loginPromptLocked(),
	}
	if t.chooser != nil && t.chooser.input != 0 {
		view.Chooser = new(t.chooser.FileChooser)
	}
	if t.dialog != nil {
		view.Dialog = new(t.dialog.Dialog)
	}
	if t.isCrashed {
		view.Failure = "The page has crashed. Reload it."
	} else if err := t.loadFailureLocked(t.main); err != nil && !view.Loading {
		view.Failure = err.Error()
	}
	return view
}

// A ViewVersion stands for all that a viewer shows of a context, except its titles and its picture.
type ViewVersion string

// ViewVersion returns the version of the context as it is now.
func (c *Context) ViewVersion() ViewVersion { return locked(c, c.viewVersionLocked) }

func (c *Context) viewVersionLocked() ViewVersion {
	var parts []any
	for _, t := range c.tabs {
		parts = append(parts, t.ID, t.main.url, t.main.document.loaded.IsZero())
	}
	if shown := c.shownLocked(); shown != nil {
		parts = append(parts, shown.ID, shown.viewLocked())
	}
	parts = append(parts, c.downloadViewsLocked(filepath.Base), c.set.PersonsCopies())
	encoded, _ := json.Marshal(parts) // plain data cannot fail
	return ViewVersion(encoded)
}

// AwaitViewChange returns when the context no longer has that version, or when ctx ends.
func (c *Context) AwaitViewChange(ctx context.Context, from ViewVersion) {
	_, _ = c.waitUntil(ctx, noLimit, func() bool { return c.viewVersionLocked() != from })
}

// A Focus describes the element that has the focus.
type Focus struct {
	Editable  bool    `json:"editable"`
	Secret    bool    `json:"secret"`
	Selection string  `json:"selection,omitzero"`
	Picker    *Picker `json:"picker,omitzero"`
	// InputMode says which keys a phone should show, as the HTML attribute does.
	InputMode string `json:"inputMode,omitzero"`
	// Suggestions are those of a datalist, for the field with that Ref.
	Suggestions []string `json:"suggestions,omitzero"`
	Ref         string   `json:"ref,omitzero"`
}

// A Picker is a popup of the browser's own, such as a select's list. It is not in the page's picture,
// so a viewer must draw it.
type Picker struct {
	Ref string `json:"ref"`
	pickerDescription
}

type pickerDescription struct {
	// Kind is select, or the type of an input.
	Kind    string            `json:"kind"`
	Label   string            `json:"label"`
	Value   string            `json:"value"`
	Options []json.RawMessage `json:"options,omitzero"`
	// These are the attributes of a date or a time.
	Min  string `json:"min,omitzero"`
	Max  string `json:"max,omitzero"`
	Step string `json:"step,omitzero"`
}

type numberedPicker struct {
	Number int `json:"number"`
	pickerDescription
}

type describeFocusParams struct {
	WithSelection bool `json:"withSelection"`
}

// A documentFocus is what one document says of the focus. If Frame is set, that iframe has it.
type documentFocus struct {
	Frame     int             `json:"frame,omitzero"`
	Editable  bool            `json:"editable,omitzero"`
	Secret    bool            `json:"secret,omitzero"`
	Selection string          `json:"selection,omitzero"`
	Picker    *numberedPicker `json:"picker,omitzero"`
	InputMode string          `json:"inputMode,omitzero"`
	// Number is that of a field that has Suggestions.
	Suggestions []string `json:"suggestions,omitzero"`
	Number      int      `json:"number,omitzero"`
}

var opDescribeFocus = injected.NewOp[describeFocusParams, documentFocus]("describeFocus")

// DescribeFocus describes what has the focus, and closes any picker that it has opened. On a page that
// is busy or leaving, the result is empty.
func (t *Tab) DescribeFocus(call Call, withSelection bool) (focus Focus) {
	call = call.withResponseTimeout(focusTimeout)
	t.descendFrames(call, func(ec *executionContext) int {
		found, err := run(call, ec, opDescribeFocus, describeFocusParams{withSelection})
		if err != nil {
			return 0
		}
		if found.Frame != 0 {
			return found.Frame
		}
		focus = Focus{
			Editable:  found.Editable,
			Secret:    found.Secret,
			Selection: found.Selection,
			InputMode: found.InputMode,
		}
		if found.Number != 0 {
			focus.Suggestions, focus.Ref = found.Suggestions, ec.refOf(found.Number)
		}
		if picker := found.Picker; picker != nil {
			focus.Picker = &Picker{ec.refOf(picker.Number), picker.pickerDescription}
			// The popup takes this key, so the page does not see it.
			_ = t.Keyboard(call, KeyAction{Kind: "press", Text: "Escape"})
		}
		return 0
	})
	return focus
}

// descendFrames calls visit for the main document, and then for the iframe whose element number it returns.
// It stops when visit returns zero, or at a frame that is navigating or does not answer.
func (t *Tab) descendFrames(call Call, visit func(*executionContext) int) {
	f := t.main
	for depth := 0; f != nil && depth <= maxFrameDepth && !locked(t.context, f.isLeaving); depth++ {
		ec, err := t.isolatedContext(call, f)
		if err != nil {
			return
		}
		iframe := visit(ec)
		if iframe == 0 {
			return
		}
		f, _ = ec.frameInside(call, iframe) // with no frame, the loop ends
	}
}

// A documentPan is what one document says of a point. If Frame is set, the point is in that iframe, at Inside.
type documentPan struct {
	Pans   bool   `json:"pans"`
	Frame  int    `json:"frame,omitzero"`
	Inside *Point `json:"inside,omitzero"`
}

var opPansAt = injected.NewOp[Point, documentPan]("pansAt")

// PansAt reports whether a finger that moves sideways at a point would scroll. It reports false if
// the page does not say.
func (t *Tab) PansAt(call Call, at Point) (pans bool) {
	call = call.withResponseTimeout(focusTimeout)
	t.descendFrames(call, func(ec *executionContext) int {
		found, err := run(call, ec, opPansAt, at)
		if err != nil || found.Inside == nil {
			pans = found.Pans
			return 0
		}
		at = *found.Inside
		return found.Frame
	})
	return pans
}
