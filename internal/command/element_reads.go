package command

import (
	"encoding/json"

	"wheelhouse/internal/browser"
	"wheelhouse/internal/policy"
)

// This file has the commands that read the elements of a locator.

// PropertyParams name one of the properties in browser/injected/read.ts.
type PropertyParams struct {
	Query    browser.Query `json:"query"`
	Property string        `json:"property"`
	// Name is that of an attribute.
	Name string `json:"name"`
}

// ReadProperty returns a property of one element.
var ReadProperty = define(Spec{Name: "read", Scope: TabScope},
	func(r *Request, p PropertyParams) (json.RawMessage, error) {
		return r.Tab.Read(r.Ctx, p.Query, p.Property, p.Name)
	})

// ReadAll returns a property of every element that matches now.
var ReadAll = define(Spec{Name: "readAll", Scope: TabScope},
	func(r *Request, p PropertyParams) ([]json.RawMessage, error) {
		return r.Tab.ReadAll(r.Ctx, p.Query, p.Property)
	})

// Count returns how many elements match now.
var Count = define(Spec{Name: "count", Scope: TabScope},
	func(r *Request, p QueryParams) (int, error) { return r.Tab.Count(r.Ctx, p.Query) })

// Refs returns a ref for each element that matches now.
var Refs = define(Spec{Name: "refs", Scope: TabScope},
	func(r *Request, p QueryParams) ([]string, error) { return r.Tab.Refs(r.Ctx, p.Query) })

// IsVisible reports whether an element is there and visible now.
var IsVisible = define(Spec{Name: "isVisible", Scope: TabScope},
	func(r *Request, p QueryParams) (bool, error) { return r.Tab.IsVisible(r.Ctx, p.Query) })

// BoundingBox returns an element's box in the viewport.
var BoundingBox = define(Spec{Name: "box", Scope: TabScope},
	func(r *Request, p QueryParams) (*browser.Box, error) { return r.Tab.BoundingBox(r.Ctx, p.Query) })

// InputValue returns the text of a field, a select or an editor.
var InputValue = define(Spec{Name: "inputValue", Scope: TabScope},
	func(r *Request, p QueryParams) (string, error) { return r.Tab.InputValue(r.Ctx, p.Query) })

// WaitForParams are those of WaitFor.
type WaitForParams struct {
	Query browser.Query `json:"query"`
	// State is attached, detached, visible or hidden.
	State string `json:"state"`
}

// WaitFor waits until an element is in a state, and returns its ref if it has one.
var WaitFor = define(Spec{Name: "waitFor", Scope: TabScope},
	func(r *Request, p WaitForParams) (string, error) { return r.Tab.WaitFor(r.Ctx, p.Query, p.State) })

// SnapshotParams are those of Snapshot, and of a look.
type SnapshotParams struct {
	Query browser.Query           `json:"query"`
	View  browser.SnapshotOptions `json:"view"`
}

// Snapshot describes the page, or one element, as text.
var Snapshot = define(Spec{Name: "snapshot", Scope: TabScope, LargeReply: true},
	func(r *Request, p SnapshotParams) (string, error) { return r.Tab.Snapshot(r.Ctx, p.Query, p.View) })

// TableParams are those of Table.
type TableParams struct {
	Query   browser.Query `json:"query"`
	MaxRows int           `json:"maxRows"`
}

// Table returns the rows of a table or a grid. Its effect is Input, because it may scroll.
var Table = define(Spec{Name: "table", Scope: TabScope, Effect: Input},
	func(r *Request, p TableParams) (browser.Table, error) {
		return r.Tab.ReadTable(r.Ctx, p.Query, p.MaxRows)
	})

// EvaluateParams are those of Evaluate.
type EvaluateParams struct {
	Query  browser.Query  `json:"query"`
	Script browser.Script `json:"script"`
}

// Evaluate runs a script in the page.
var Evaluate = define(Spec{Name: "evaluate", Scope: TabScope, Effect: Write, Needs: policy.Script},
	func(r *Request, p EvaluateParams) (browser.Handle, error) {
		return r.Tab.Evaluate(r.Ctx, p.Query, p.Script)
	})

// DisposeHandle lets a page discard the object of a handle.
var DisposeHandle = define(Spec{Name: "handle.dispose", Scope: BrowserScope},
	func(r *Request, p IDParams) (None, error) {
		r.Browser.DisposeHandle(p.ID)
		return None{}, nil
	})

// InspectParams are those of Inspect.
type InspectParams struct {
	Query browser.Query `json:"query"`
	browser.InspectParams
}

// Inspect returns a property of every element that matches now, for an assertion.
var Inspect = define(Spec{Name: "inspect", Scope: TabScope},
	func(r *Request, p InspectParams) ([]json.RawMessage, error) {
		return r.Tab.Inspect(r.Ctx, p.Query, p.InspectParams)
	})

// AriaTreeParams are those of AriaTree.
type AriaTreeParams struct {
	Query browser.Query `json:"query"`
	browser.AriaOptions
}

// AriaTree returns the tree from which an ARIA snapshot is written.
var AriaTree = define(Spec{Name: "ariaTree", Scope: TabScope, LargeReply: true},
	func(r *Request, p AriaTreeParams) ([]browser.AriaNode, error) {
		return r.Tab.AriaTree(r.Ctx, p.Query, p.AriaOptions)
	})

// FrameOfParams are those of FrameOf.
type FrameOfParams struct {
	Query     browser.Query `json:"query"`
	IsContent bool          `json:"isContent"`
}

// FrameOf returns the frame that an element is in, or the one that it holds.
var FrameOf = define(Spec{Name: "frameOf", Scope: TabScope},
	func(r *Request, p FrameOfParams) (*browser.FrameInfo, error) {
		return r.Tab.FrameOf(r.Ctx, p.Query, p.IsContent)
	})
