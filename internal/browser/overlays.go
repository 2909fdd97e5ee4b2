package browser

import (
	"cmp"
	"regexp"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/injected"
)

// This file changes how a page looks for a while: for a screenshot, and to highlight elements.

// ScreenshotStyling has the options of Playwright's screenshots that change the page.
type ScreenshotStyling struct {
	// Animations is "disabled" to finish or cancel them, and Caret is "hide" to hide the text cursor.
	Animations string `json:"animations"`
	Caret      string `json:"caret"`
	// Style is a style sheet to apply.
	Style string `json:"style"`
}

// An Overlay is a box over each element of a locator.
type Overlay struct {
	// Name says which overlays to replace or remove. An empty name stands for all, in a removal.
	Name string `json:"name"`
	// Style is the CSS of each box.
	Style string `json:"style"`
}

const maskOverlay = "screenshot mask"

var (
	opStyleForScreenshot = injected.NewOp[ScreenshotStyling, injected.None]("styleForScreenshot")
	opUndoStyling        = injected.NewOp[injected.None, injected.None]("undoScreenshotStyling")
	opAddOverlay         = injected.NewElementOp[Overlay, injected.None]("addOverlay")
	opRemoveOverlay      = injected.NewOp[Overlay, injected.None]("removeOverlay")
)

// cssColor matches a colour, and nothing that could load a URL or end the declaration.
var cssColor = regexp.MustCompile(`^(#?\w*|(rgb|hsl|hwb|lab|lch|oklab|oklch)a?\([\w\s.,%/-]*\))$`)

// styleForScreenshot applies a screenshot's styling and masks. The caller must call undo, even after an error.
func (t *Tab) styleForScreenshot(call Call, options ScreenshotOptions) (undo func(), err error) {
	var styled []*executionContext
	undo = func() {
		for _, ec := range styled {
			sendWithoutWaiting(ec, opUndoStyling, injected.None{})
		}
		if len(options.Mask) > 0 {
			t.RemoveOverlay(maskOverlay)
		}
	}
	if options.Style != "" && t.context.options.Managed { // CSS can show a password, and send it elsewhere
		return undo, api.Errorf(api.CapabilityUnsupported, "a screenshot can have no style under the managed policy")
	}
	if !cssColor.MatchString(options.MaskColor) {
		return undo, api.Errorf(api.InvalidArgument, "maskColor must be a CSS colour, such as '#00ff00'")
	}
	if options.Animations == "disabled" || options.Caret == "hide" || options.Style != "" {
		for _, f := range locked(t.context, t.main.subtree) {
			// A frame that is stuck or has gone does not cost the picture of the page around it.
			if ec, err := t.isolatedContext(call.withResponseTimeout(iframeTimeout), f); err == nil {
				styled = append(styled, ec)
				_, _ = run(call.withResponseTimeout(iframeTimeout), ec, opStyleForScreenshot, options.ScreenshotStyling)
			}
		}
	}
	for _, q := range options.Mask {
		if err := t.AddOverlay(
			call,
			q,
			Overlay{maskOverlay, "background: " + cmp.Or(options.MaskColor, "#f0f")},
		); err != nil {
			return undo, err
		}
	}
	return undo, nil
}

// AddOverlay covers each element that matches now.
func (t *Tab) AddOverlay(call Call, q Query, overlay Overlay) error {
	_, err := runOnCurrentMatches(call, t, q, "mark", opAddOverlay, overlay)
	return err
}

// RemoveOverlay removes the overlays of that name from every frame, or all overlays for "".
func (t *Tab) RemoveOverlay(name string) {
	t.context.mu.Lock()
	defer t.context.mu.Unlock()
	for _, f := range t.frames {
		if ec := f.isolatedContext; ec != nil && ec.world.HasScript() {
			sendWithoutWaiting(ec, opRemoveOverlay, Overlay{Name: name})
		}
	}
}
