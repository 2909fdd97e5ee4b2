package browser

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/textutil"
)

// A page can offer functions of its own to agents, through WebMCP. All that it says of them is its own text.

const (
	maxToolsPerFrame = 100
	// maxToolBytes bounds one tool's description and schema, and maxToolOutputBytes its answer.
	maxToolBytes       = 32 << 10
	maxToolOutputBytes = 4 << 20
	// maxToolsNamed bounds the names that a look lists.
	maxToolsNamed = 12
)

// A Tool is a function that a page offers.
type Tool = driver.Tool

func (t *Tab) onToolAddedLocked(e driver.ToolAdded) {
	t.onToolRemovedLocked(driver.ToolRemoved{Frame: e.Frame, Name: e.Tool.Name})
	f := t.frames[e.Frame]
	if f == nil {
		return
	}
	if len(f.document.tools) == maxToolsPerFrame || len(e.Tool.Description)+len(e.Tool.InputSchema) > maxToolBytes {
		t.context.addNoticeLocked(
			noticef("Tab %s has WebMCP tools that are not listed: the limit is %d, of %d KiB each.",
				t.ID, maxToolsPerFrame, maxToolBytes>>10),
		)
		return
	}
	f.document.tools = append(f.document.tools, e.Tool)
}

func (t *Tab) onToolRemovedLocked(e driver.ToolRemoved) {
	if f := t.frames[e.Frame]; f != nil {
		f.document.tools = slices.DeleteFunc(f.document.tools, func(tool Tool) bool { return tool.Name == e.Name })
	}
}

// onToolAnsweredLocked keeps an answer only while a call waits, because the page can call its tools too.
func (t *Tab) onToolAnsweredLocked(e driver.ToolAnswered) {
	if t.toolAnswers != nil && len(t.toolAnswers) < maxToolsPerFrame {
		t.toolAnswers[e.CallID] = e
	}
}

// Tools lists the WebMCP tools of a frame's document.
func (t *Tab) Tools(call Call, frameID string) ([]Tool, error) {
	f, err := t.frameByID(frameID)
	if err == nil {
		err = t.ready(call)
	}
	if err == nil {
		err = t.ping(call, t.targetOf(f)) // so that a tool which was just registered is known
	}
	if err != nil {
		return nil, err
	}
	return locked(t.context, func() []Tool { return append([]Tool{}, f.document.tools...) }), nil
}

func namesOf(tools []Tool) string {
	var names []string
	for _, tool := range tools[:min(len(tools), maxToolsNamed)] {
		names = append(names, textutil.Ellipsize(tool.Name, 60))
	}
	if len(tools) > maxToolsNamed {
		names = append(names, fmt.Sprintf("and %d more", len(tools)-maxToolsNamed))
	}
	return strings.Join(names, ", ")
}

// toolsLine returns the line by which a look mentions the page's tools, or "".
func (t *Tab) toolsLine() string {
	names := locked(t.context, func() string { return namesOf(t.main.document.tools) })
	if names == "" {
		return ""
	}
	return "tools: " + names + " (see page.tools() and page.callTool(name, input))\n"
}

// A ToolCall names a tool of a frame's document, and has its input.
type ToolCall struct {
	Frame   string          `json:"frame"`
	Name    string          `json:"name"`
	Input   json.RawMessage `json:"input"`
	Timeout Timeout         `json:"timeout"`
}

// CallTool runs a tool, and returns the JSON of its result. Only one call at a time may run in a tab.
func (t *Tab) CallTool(call Call, request ToolCall) (json.RawMessage, error) {
	c := t.context
	tools, err := t.Tools(call, request.Frame)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(tools, func(tool Tool) bool { return tool.Name == request.Name }) {
		return nil, api.Errorf(
			api.InvalidArgument,
			"the page has no tool %.130q. It has %s",
			request.Name,
			cmp.Or(namesOf(tools), "none"),
		)
	}
	f, err := t.frameByID(request.Frame)
	if err != nil {
		return nil, err
	}
	if request.Input == nil {
		request.Input = json.RawMessage("{}")
	}
	if err := t.checkToolCall(call, request); err != nil {
		return nil, err
	}
	c.update(func() { t.toolAnswers = map[string]driver.ToolAnswered{} })
	defer c.update(func() { t.toolAnswers = nil })

	barrier := t.beginAction(call, f)
	id, err := t.targetOf(f).CallTool(t.waiter(call), f.id, request.Name, request.Input)
	if err != nil {
		return nil, uncertain(err)
	}
	var answer driver.ToolAnswered
	var isAnswered bool
	limit := durationOr(request.Timeout, waitTimeout)
	_, err = c.waitUntil(call, limit, func() bool {
		answer, isAnswered = t.toolAnswers[id]
		return isAnswered || t.isBlockedLocked() || f.isDetached
	})
	switch {
	case !isAnswered && locked(c, func() bool { return f.isDetached }):
		return nil, uncertain(api.Errorf(api.ExecutionError,
			"the frame of the tool %.130s was removed before it answered. Look at the page", request.Name))
	case !isAnswered:
		tooSlow := api.Errorf(api.Timeout, "the tool %.130s did not answer within %s. "+
			"A form's tool may wait for its submit button: look at the page", request.Name, formatDuration(limit))
		return nil, uncertain(cmp.Or(err, locked(c, t.blockedLocked), error(tooSlow)))
	case answer.Failure != "":
		return nil, uncertain(
			api.Errorf(api.ExecutionError, "the tool %.130s failed: %s", request.Name, textutil.Quote(answer.Failure)),
		)
	case len(answer.Output) > maxToolOutputBytes:
		return nil, uncertain(
			api.Errorf(api.OutputLimit, "the tool ran, but its answer is over %d MiB", maxToolOutputBytes>>20),
		)
	}
	barrier.awaitEffects(call)
	return answer.Output, nil
}
