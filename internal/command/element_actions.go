package command

import (
	"wheelhouse/internal/browser"
)

// This file has the commands that act on the element of a locator.

// QueryParams name the element or elements that a command is about.
type QueryParams struct {
	Query browser.Query `json:"query"`
}

// PointerParams are those of Click, Tap and Hover.
type PointerParams struct {
	Query   browser.Query          `json:"query"`
	Pointer browser.PointerOptions `json:"pointer"`
}

// Click clicks an element.
var Click = define(Spec{Name: "click", Scope: TabScope, Effect: Input},
	func(r *Request, p PointerParams) (None, error) {
		return None{}, r.Tab.Click(r.Ctx, p.Query, p.Pointer)
	})

// Tap touches an element.
var Tap = define(Spec{Name: "tap", Scope: TabScope, Effect: Input},
	func(r *Request, p PointerParams) (None, error) {
		return None{}, r.Tab.Tap(r.Ctx, p.Query, p.Pointer)
	})

// Hover moves the mouse onto an element.
var Hover = define(Spec{Name: "hover", Scope: TabScope, Effect: Input},
	func(r *Request, p PointerParams) (None, error) {
		return None{}, r.Tab.Hover(r.Ctx, p.Query, p.Pointer)
	})

// SetCheckedParams are those of SetChecked.
type SetCheckedParams struct {
	PointerParams
	Checked bool `json:"checked"`
}

// SetChecked checks or unchecks a checkbox, a radio button or a switch.
var SetChecked = define(Spec{Name: "check", Scope: TabScope, Effect: Input},
	func(r *Request, p SetCheckedParams) (None, error) {
		return None{}, r.Tab.SetChecked(r.Ctx, p.Query, p.Pointer, p.Checked)
	})

// DragParams are those of Drag.
type DragParams struct {
	Query browser.Query          `json:"query"`
	To    browser.Query          `json:"to"`
	Start browser.PointerOptions `json:"start"`
	End   browser.PointerOptions `json:"end"`
}

// Drag drags one element onto another.
var Drag = define(Spec{Name: "drag", Scope: TabScope, Effect: Input},
	func(r *Request, p DragParams) (None, error) {
		return None{}, r.Tab.Drag(r.Ctx, p.Query, p.To, p.Start, p.End)
	})

// FillParams are those of Fill.
type FillParams struct {
	Query browser.Query `json:"query"`
	Value string        `json:"value"`
	// Secret, if set, names what to fill in, in place of Value.
	Secret string `json:"secret,omitempty"`
}

// Fill replaces the text of a field or an editor.
var Fill = define(Spec{Name: "fill", Scope: TabScope, Effect: Input}, fill)

// KeysParams are those of Keys.
type KeysParams struct {
	Query  browser.Query     `json:"query"`
	Action browser.KeyAction `json:"action"`
}

// Keys gives an element the focus, and uses the keyboard on it.
var Keys = define(Spec{Name: "keys", Scope: TabScope, Effect: Input}, useKeysOnElement)

// SelectOptionParams are those of SelectOption.
type SelectOptionParams struct {
	Query browser.Query `json:"query"`
	browser.SelectOptions
}

// SelectOption chooses options of a select, and returns the values of those that are selected.
var SelectOption = define(Spec{Name: "selectOption", Scope: TabScope, Effect: Input},
	func(r *Request, p SelectOptionParams) ([]string, error) {
		return r.Tab.SelectOption(r.Ctx, p.Query, p.SelectOptions)
	})

// Focus gives an element the focus.
var Focus = define(Spec{Name: "focus", Scope: TabScope, Effect: Input},
	func(r *Request, p QueryParams) (None, error) { return None{}, r.Tab.Focus(r.Ctx, p.Query) })

// Blur takes the focus from an element.
var Blur = define(Spec{Name: "blur", Scope: TabScope, Effect: Input},
	func(r *Request, p QueryParams) (None, error) { return None{}, r.Tab.Blur(r.Ctx, p.Query) })

// SelectText selects all the text of an element.
var SelectText = define(Spec{Name: "selectText", Scope: TabScope, Effect: Input},
	func(r *Request, p QueryParams) (None, error) { return None{}, r.Tab.SelectText(r.Ctx, p.Query) })

// ScrollIntoView scrolls to an element.
var ScrollIntoView = define(Spec{Name: "scrollIntoView", Scope: TabScope, Effect: Input},
	func(r *Request, p QueryParams) (None, error) { return None{}, r.Tab.ScrollIntoView(r.Ctx, p.Query) })

// SetFilesParams give files to the file picker with the id Chooser or, if that is empty, to Query's input.
type SetFilesParams struct {
	Query   browser.Query
	Chooser string
	Files   []browser.File
	// Paths are the files, or the folder, as the cell named them. It is nil unless all came by their paths.
	Paths []string
	// Drop, if set, drops the files on Query's element, which need be no input.
	Drop *browser.Drop
}

// SetFiles uploads files that the caller has opened. A cell sends "upload", which opens them first.
var SetFiles = New(Spec{Name: "setFiles", Scope: TabScope, Effect: Input},
	func(r *Request, p SetFilesParams) (None, error) {
		if p.Drop != nil {
			return None{}, r.Tab.Drop(r.Ctx, p.Query, *p.Drop, p.Files)
		}
		if p.Chooser != "" {
			return None{}, r.Tab.AnswerFileChooser(r.Ctx, p.Chooser, p.Files)
		}
		return None{}, r.Tab.SetFiles(r.Ctx, p.Query, p.Files)
	})
