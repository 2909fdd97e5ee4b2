package command

import (
	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
)

// This file has the commands that read a page as a whole.

// WaitForLoad waits until a frame has reached a load state.
var WaitForLoad = define(Spec{Name: "waitForLoad", Scope: TabScope},
	func(r *Request, options browser.NavigateOptions) (None, error) {
		return None{}, r.Tab.WaitForLoad(r.Ctx, options)
	})

// ReadPageParams are those of ReadPage.
type ReadPageParams struct {
	// Frame is the id of a frame. Empty is the main frame.
	Frame string `json:"frame"`
	// Property is "title" or "content".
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

// ConsoleMessages returns the tab's newest console messages.
var ConsoleMessages = define(Spec{Name: "history.console", Scope: TabScope},
	func(r *Request, _ None) ([]browser.Message, error) { return r.Tab.ConsoleMessages(), nil })

// PageErrors returns the newest errors that the tab's pages did not catch.
var PageErrors = define(Spec{Name: "history.errors", Scope: TabScope},
	func(r *Request, _ None) ([]browser.Message, error) { return r.Tab.PageErrors(), nil })

// NetworkRequests returns the tab's newest requests.
var NetworkRequests = define(Spec{Name: "history.requests", Scope: TabScope},
	func(r *Request, _ None) ([]*browser.Request, error) { return r.Tab.Requests(), nil })

// NetworkRequestParams name one of the tab's requests.
type NetworkRequestParams struct {
	ID string `json:"id"`
	// Whole has AwaitNetworkRequest wait for the end of the body too.
	Whole bool `json:"whole"`
}

// AwaitNetworkRequest returns a request once it has a response, or has failed.
var AwaitNetworkRequest = define(Spec{Name: "request.await", Scope: TabScope},
	func(r *Request, p NetworkRequestParams) (*browser.Request, error) {
		return r.Tab.AwaitRequest(r.Ctx, p.ID, p.Whole)
	})

// ResponseBody returns the body of a request's response.
var ResponseBody = define(Spec{Name: "request.body", Scope: TabScope, LargeReply: true},
	func(r *Request, p NetworkRequestParams) (Bytes, error) { return r.Tab.ResponseBody(r.Ctx, p.ID) })
