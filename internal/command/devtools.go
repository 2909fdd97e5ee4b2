package command

import (
	"encoding/json"

	"wheelhouse/internal/browser"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/policy"
)

// This file has the commands that a web developer uses to examine a page.

// ProfileParams are those of StartProfile and StopProfile.
type ProfileParams struct {
	// Path, if set, is where to save a trace.
	Path string `json:"path"`
}

// StartProfile starts to measure a tab.
var StartProfile = define(Spec{Name: "profile.start", Scope: TabScope, Effect: Input},
	func(r *Request, p ProfileParams) (None, error) {
		if p.Path != "" && !r.FeaturesOf(r.Browser).Has(policy.Secrets) { // a trace has the headers of responses
			return None{}, Unsupported("a profile's path")
		}
		return None{}, r.Tab.StartProfile(r.Ctx, p.Path != "")
	})

// StopProfile says why the tab was slow since StartProfile.
var StopProfile = define(Spec{Name: "profile.stop", Scope: TabScope, Effect: Input},
	func(r *Request, p ProfileParams) (string, error) {
		report, trace, err := r.Tab.StopProfile(r.Ctx)
		if err == nil && trace != nil {
			_, err = r.Files.Save(p.Path, r.Secrets.Redactor.Bytes(trace))
		}
		return report, err
	})

// StartCoverage starts to record which of a page's code is used.
var StartCoverage = define(Spec{Name: "coverage.start", Scope: TabScope, Needs: policy.Script},
	func(r *Request, options driver.CoverageOptions) (None, error) {
		return None{}, r.Tab.StartCoverage(r.Ctx, options)
	})

// StopCoverage returns what was used.
var StopCoverage = define(Spec{Name: "coverage.stop", Scope: TabScope, Needs: policy.Script, LargeReply: true},
	func(r *Request, options driver.CoverageOptions) ([]driver.CoverageEntry, error) {
		return r.Tab.StopCoverage(r.Ctx, options.Language)
	})

// CollectGarbage has a page free what it no longer uses.
var CollectGarbage = define(Spec{Name: "collectGarbage", Scope: TabScope},
	func(r *Request, _ None) (None, error) { return None{}, r.Tab.CollectGarbage(r.Ctx) })

// StackParams are those of OriginalStack.
type StackParams struct {
	Stack string `json:"stack"`
}

// OriginalStack rewrites a stack trace with the page's source maps.
var OriginalStack = define(Spec{Name: "originalStack", Scope: TabScope},
	func(r *Request, p StackParams) (string, error) { return r.Tab.OriginalStack(r.Ctx, p.Stack), nil })

// HistoryFilterParams are those of ConsoleMessages and PageErrors.
type HistoryFilterParams struct {
	Filter browser.HistoryFilter `json:"filter"`
}

// ConsoleMessages returns the tab's newest console messages.
var ConsoleMessages = define(Spec{Name: "history.console", Scope: TabScope},
	func(r *Request, p HistoryFilterParams) ([]browser.Message, error) {
		return r.Tab.ConsoleMessages(p.Filter)
	})

// PageErrors returns the newest errors that the tab's pages did not catch.
var PageErrors = define(Spec{Name: "history.errors", Scope: TabScope},
	func(r *Request, p HistoryFilterParams) ([]browser.Message, error) { return r.Tab.PageErrors(p.Filter) })

// ClearConsoleMessages empties the tab's history of console messages.
var ClearConsoleMessages = define(Spec{Name: "history.clearConsole", Scope: TabScope},
	func(r *Request, _ None) (None, error) {
		r.Tab.ClearConsoleMessages()
		return None{}, nil
	})

// ClearPageErrors empties the tab's history of uncaught errors.
var ClearPageErrors = define(Spec{Name: "history.clearErrors", Scope: TabScope},
	func(r *Request, _ None) (None, error) {
		r.Tab.ClearPageErrors()
		return None{}, nil
	})

// ConsoleArgs returns handles of the values that a message logged.
var ConsoleArgs = define(Spec{Name: "console.args", Scope: TabScope, Needs: policy.Script},
	func(r *Request, p IDParams) ([]browser.Handle, error) { return r.Tab.ConsoleArgs(r.Ctx, p.ID) })

// Workers lists a tab's dedicated workers.
var Workers = define(Spec{Name: "workers", Scope: TabScope},
	func(r *Request, _ None) ([]browser.WorkerInfo, error) { return r.Tab.Workers(), nil })

// HighlightParams are those of Highlight and HideHighlight.
type HighlightParams struct {
	Query browser.Query `json:"query"`
	// Style is more CSS for the boxes.
	Style string `json:"style"`
}

// Highlight draws a box over each element that matches now.
var Highlight = define(Spec{Name: "highlight", Scope: TabScope, Effect: Write},
	func(r *Request, p HighlightParams) (None, error) {
		if p.Style != "" && r.IsManaged {
			return None{}, Unsupported("a highlight's style")
		}
		r.Tab.RemoveOverlay(p.Query.Label)
		overlay := browser.Overlay{Name: p.Query.Label, Style: "background: #6fa8dc80; " + p.Style}
		return None{}, r.Tab.AddOverlay(r.Ctx, p.Query, overlay)
	})

// HideHighlight removes the boxes of a locator, or all boxes if there is no query.
var HideHighlight = define(Spec{Name: "hideHighlight", Scope: TabScope, Effect: Write},
	func(r *Request, p HighlightParams) (None, error) {
		r.Tab.RemoveOverlay(p.Query.Label)
		return None{}, nil
	})

// FrameParams name a frame. An empty Frame is the main frame.
type FrameParams struct {
	Frame string `json:"frame"`
}

// ListTools returns the WebMCP tools of a frame.
var ListTools = define(Spec{Name: "webmcp.tools", Scope: TabScope},
	func(r *Request, p FrameParams) ([]browser.Tool, error) { return r.Tab.Tools(r.Ctx, p.Frame) })

// CallTool runs a WebMCP tool of a frame.
var CallTool = define(Spec{Name: "webmcp.call", Scope: TabScope, Effect: Input},
	func(r *Request, call browser.ToolCall) (json.RawMessage, error) { return r.Tab.CallTool(r.Ctx, call) })
