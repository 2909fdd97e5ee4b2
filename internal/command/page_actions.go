package command

import (
	"wheelhouse/internal/browser"
	"wheelhouse/internal/policy"
)

// This file has the commands that act on a page as a whole.

// GotoParams are those of Goto.
type GotoParams struct {
	browser.NavigateOptions
	URL string `json:"url"`
}

// Goto opens a URL, and returns the page's request.
var Goto = define(Spec{Name: "goto", Scope: TabScope, Effect: Input, Navigates: true},
	func(r *Request, p GotoParams) (*browser.Request, error) {
		return r.Tab.Goto(r.Ctx, p.URL, p.NavigateOptions)
	})

// HistoryParams are those of MoveInHistory.
type HistoryParams struct {
	browser.NavigateOptions
	// Delta is -1 to go back, 1 to go forward, and 0 to reload, as for the DOM's history.go().
	Delta int `json:"delta"`
}

// MoveInHistory goes back, goes forward or reloads.
var MoveInHistory = define(Spec{Name: "moveInHistory", Scope: TabScope, Effect: Input, Navigates: true},
	func(r *Request, p HistoryParams) (*browser.Request, error) {
		if p.Delta == 0 {
			return r.Tab.Reload(r.Ctx, p.NavigateOptions)
		}
		return r.Tab.MoveInHistory(r.Ctx, p.Delta, p.NavigateOptions)
	})

// SetContentParams are those of SetContent.
type SetContentParams struct {
	browser.NavigateOptions
	HTML string `json:"html"`
}

// SetContent replaces a frame's document.
var SetContent = define(Spec{Name: "setContent", Scope: TabScope, Effect: Input, Navigates: true, Needs: policy.Script},
	func(r *Request, p SetContentParams) (None, error) {
		return None{}, r.Tab.SetContent(r.Ctx, p.HTML, p.NavigateOptions)
	})

// SetViewport resizes the tab.
var SetViewport = define(Spec{Name: "viewport", Scope: TabScope, Effect: Input},
	func(r *Request, size browser.Size) (None, error) { return None{}, r.Tab.SetViewport(r.Ctx, size) })

// SetAnyViewport is SetViewport with Playwright's wider limits.
var SetAnyViewport = define(Spec{Name: "anyViewport", Scope: TabScope, Effect: Input},
	func(r *Request, size browser.Size) (None, error) { return None{}, r.Tab.SetAnyViewport(r.Ctx, size) })

// TapAt touches a point of the viewport.
var TapAt = define(Spec{Name: "tapAt", Scope: TabScope, Effect: Input},
	func(r *Request, at browser.Point) (None, error) { return None{}, r.Tab.TapAt(r.Ctx, at) })

// MediaParams are those of EmulateMedia.
type MediaParams struct {
	Changes browser.MediaChanges `json:"changes"`
}

// EmulateMedia changes what the page's CSS media queries match.
var EmulateMedia = define(Spec{Name: "media", Scope: TabScope, Effect: Input},
	func(r *Request, p MediaParams) (None, error) { return None{}, r.Tab.EmulateMedia(r.Ctx, p.Changes) })

// Mouse uses the mouse at points of the viewport.
var Mouse = define(Spec{Name: "mouse", Scope: TabScope, Effect: Input},
	func(r *Request, action browser.MouseAction) (None, error) { return None{}, r.Tab.Mouse(r.Ctx, action) })

// Keyboard uses the keyboard on whatever has the focus.
var Keyboard = define(Spec{Name: "keyboard", Scope: TabScope, Effect: Input}, useKeyboard)

// AnswerDialogParams are those of AnswerDialog.
type AnswerDialogParams struct {
	ID     string `json:"id"`
	Accept bool   `json:"accept"`
	// Text is the answer to a prompt. Nil is the prompt's default value.
	Text *string `json:"text"`
}

// AnswerDialog closes a dialog. Its effect is Write and not Input, because the action before it in the
// order may be waiting for this answer.
var AnswerDialog = define(Spec{Name: "dialog.answer", Scope: TabScope, Effect: Write},
	func(r *Request, p AnswerDialogParams) (None, error) {
		return None{}, r.Tab.AnswerDialog(r.Ctx, p.ID, p.Accept, p.Text)
	})
