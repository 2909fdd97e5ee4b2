package cdpdriver

import (
	"cmp"
	"encoding/json"
	"strings"

	protocol "github.com/chromedp/cdproto/cdp"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
)

// This file lists and calls the tools that a page offers through WebMCP. It has its own types,
// because those of cdproto name a tool by an id, and Chromium 156 names it by its frame and its name.

type toolList struct {
	Tools []struct {
		driver.Tool
		FrameID driver.FrameID `json:"frameId"`
	} `json:"tools"`
}

type toolInvocation struct {
	InvocationID string `json:"invocationId"`
}

type toolResponse struct {
	toolInvocation
	Status    string          `json:"status"`
	Output    json.RawMessage `json:"output"`
	ErrorText string          `json:"errorText"`
	Exception struct {
		Description string `json:"description"`
	} `json:"exception"`
}

var (
	enableWebMCP  = protocol.Command[cdp.None, cdp.None]{Method: "WebMCP.enable"}
	invokeTool    = protocol.Command[map[string]any, toolInvocation]{Method: "WebMCP.invokeTool"}
	toolsAdded    = protocol.Event[toolList]{Method: "WebMCP.toolsAdded"}
	toolsRemoved  = protocol.Event[toolList]{Method: "WebMCP.toolsRemoved"}
	toolResponded = protocol.Event[toolResponse]{Method: "WebMCP.toolResponded"}
)

func (t *target) listenToTools() {
	emit := t.page.emit
	cdp.On(t.session, toolsAdded, func(e *toolList) {
		for _, added := range e.Tools {
			emit(driver.ToolAdded{Frame: added.FrameID, Tool: added.Tool})
		}
	})
	cdp.On(t.session, toolsRemoved, func(e *toolList) {
		for _, removed := range e.Tools {
			emit(driver.ToolRemoved{Frame: removed.FrameID, Name: removed.Name})
		}
	})
	cdp.On(t.session, toolResponded, func(e *toolResponse) {
		answered := driver.ToolAnswered{CallID: e.InvocationID, Output: e.Output}
		if e.Status != "Completed" {
			thrown, _, _ := strings.Cut(e.Exception.Description, "\n    at ")
			answered.Failure = cmp.Or(thrown, e.ErrorText, e.Status)
		}
		emit(answered)
	})
}

// CallTool implements driver.Target.
func (t *target) CallTool(w driver.Waiter, frame driver.FrameID, name string, input json.RawMessage) (string, error) {
	invoked, err := call(w, t, invokeTool, map[string]any{"frameId": frame, "toolName": name, "input": input})
	return invoked.InvocationID, err
}
