package command

import (
	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
)

// This file has the commands that read a page as a whole.

// WaitForLoad waits until a frame has reached a load state, and returns the request of its document.
var WaitForLoad = define(Spec{Name: "waitForLoad", Scope: TabScope},
	func(r *Request, options browser.NavigateOptions) (*browser.Request, error) {
		err := r.Tab.WaitForLoad(r.Ctx, options)
		return r.Tab.DocumentRequest(options.Frame), err
	})

// ReadPageParams are those of ReadPage.
type ReadPageParams struct {
	// Frame is the id of a frame. Empty is the main frame.
	Frame string `json:"frame"`
	// Property is "title", "content" or "contentWithShadow".
	Property string `json:"property"`
}

// ReadPage returns a property of a frame's document.
var ReadPage = define(Spec{Name: "readPage", Scope: TabScope},
	func(r *Request, p ReadPageParams) (string, error) { return r.Tab.ReadPage(r.Ctx, p.Frame, p.Property) })

// Frames lists the tab's frames.
var Frames = define(Spec{Name: "frames", Scope: TabScope},
	func(r *Request, _ None) ([]browser.FrameInfo, error) { return r.Tab.Frames(), nil })

// VisibleDOM returns the JSON of the elements that can be seen.
var VisibleDOM = define(Spec{Name: "visibleDom", Scope: TabScope},
	func(r *Request, _ None) (string, error) { return r.Tab.VisibleDOM(r.Ctx) })

// ElementsAt returns the JSON of the elements at a point.
var ElementsAt = define(Spec{Name: "elementsAt", Scope: TabScope},
	func(r *Request, probe browser.Probe) (string, error) { return r.Tab.ElementsAt(r.Ctx, probe) })

// Capture returns an image of the tab. A cell sends "screenshot", which also puts it in the result.
var Capture = New(Spec{Name: "capture", Scope: TabScope},
	func(r *Request, options browser.ScreenshotOptions) (Bytes, error) {
		return r.Tab.Screenshot(r.Ctx, options)
	})

// OpenDialog returns the tab's open dialog, or nil.
var OpenDialog = define(Spec{Name: "dialog", Scope: TabScope},
	func(r *Request, _ None) (*browser.Dialog, error) { return r.Tab.Dialog(), nil })

// LastFileChooser returns the file picker that the page last asked for, or nil.
var LastFileChooser = define(Spec{Name: "chooser", Scope: TabScope},
	func(r *Request, _ None) (*api.FileChooser, error) { return r.Tab.FileChooser(), nil })

// FrameElement returns the ref of the iframe element that holds a frame.
var FrameElement = define(Spec{Name: "frameElement", Scope: TabScope},
	func(r *Request, p FrameParams) (string, error) { return r.Tab.FrameElement(r.Ctx, p.Frame) })

// FileChooserElement returns the ref of a file picker's input.
var FileChooserElement = define(Spec{Name: "chooser.element", Scope: TabScope},
	func(r *Request, p IDParams) (string, error) { return r.Tab.FileChooserRef(r.Ctx, p.ID) })

// CaptureAsItIs returns a JPEG of the viewport, for a caller that runs beside the agent's own commands.
var CaptureAsItIs = New(Spec{Name: "captureAsItIs", Scope: TabScope},
	func(r *Request, _ None) (Bytes, error) { return r.Tab.CaptureAsItIs(r.Ctx) })
