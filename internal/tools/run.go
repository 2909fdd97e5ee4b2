package tools

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/command"
	"wheelhouse/internal/control"
)

// RunOptions are the parts of a session that one call of a tool needs besides its Env.
type RunOptions struct {
	// Grant is the gate of the call.
	Grant *control.Grant
	// Notices are the runner's notices for the agent.
	Notices []string
	// IsOtherCallRunning, if set, reports whether another call of the session is running now.
	IsOtherCallRunning func() bool
}

// Run runs an agent's call of a tool, and returns what the model reads.
func (t *Tools) Run(ctx context.Context, call *command.Call, request api.Call, options RunOptions) *api.Result {
	outcome, err := t.runTool(ctx, call, request)

	// A cell that runs beside a shell command needs the browser's notices and the handback itself.
	leaveForOthers := options.IsOtherCallRunning != nil && options.IsOtherCallRunning()
	taken := call.TakeNotices(ctx, options.Grant, leaveForOthers)
	notices := slices.Concat(options.Notices, taken.Desktop, taken.Browser)

	answer := &api.Result{}
	if err != nil {
		answer = request.Failure(WithToolCodes(err))
		notices = append(notices, outcome.dialogs...)
		for _, handback := range taken.Handbacks {
			notices = append(notices, handback.Notice())
		}
	} else {
		answer.Content = present(outcome, taken.Handbacks)
		if call.Exports != nil {
			answer.Attachments = *call.Exports
		}
	}
	if len(notices) > 0 {
		answer.Content = append(answer.Content, api.Block{Text: strings.Join(notices, "\n")})
	}
	return answer
}

func (t *Tools) runTool(ctx context.Context, call *command.Call, request api.Call) (toolResult, error) {
	tool := t.byName[request.Tool]
	if tool == nil {
		return toolResult{}, api.Errorf(api.ToolForbidden, "this runner has no tool %.80q", request.Tool)
	}
	value, err := call.Prepare(tool, command.Target{}, request.Arguments, nil).Run(ctx)
	outcome, _ := value.(toolResult) // a tool that was refused has none
	return outcome, err
}

// StatusResult is the result of managed_browser_state, for a session that must stay parked.
func StatusResult(report api.BrowserReport) *api.Result {
	return &api.Result{Content: present(toolResult{value: report}, nil)}
}

// WithToolCodes gives an error of the browser's the code, and the advice, that the tools have for it.
func WithToolCodes(err error) error {
	if err == nil {
		return nil
	}
	e := *api.AsError(err, api.CommandFailed)
	switch e.Code {
	case api.RefNotFound:
		e.Code = api.SnapshotExpired
		e.Message = strings.ReplaceAll(e.Message, "page.look()", browserPrefix+"snapshot")
	case api.BackendUnavailable:
		e.Code = api.Unavailable
	}
	return &e
}

// present writes a tool's value as JSON text, after its image if it has one.
func present(outcome toolResult, handbacks []control.Handback) (blocks []api.Block) {
	if shot, isScreenshot := outcome.value.(*screenshot); isScreenshot {
		blocks = append(blocks, api.Block{Image: &api.Image{MimeType: "image/png", Data: shot.Data}})
		shot.Data = nil
	}
	text := encode(outcome.value)
	if len(outcome.dialogs) > 0 { // every value is an object with at least one key
		text = strings.TrimSuffix(text, "}") + `,"dialogs":` + encode(outcome.dialogs) + "}"
	}

	var notes []string
	for _, handback := range handbacks {
		if handback.Notes != "" {
			notes = append(notes, handback.Notes)
		}
	}
	if len(notes) > 0 {
		return append(blocks, api.Block{Text: encode(map[string]any{
			"result":      json.RawMessage(text),
			"humanNote":   strings.Join(notes, "\n"),
			"instruction": "A person had control, and left this note. Read the page again before going on.",
		})})
	}
	blocks = append(blocks, api.Block{Text: text})
	if len(handbacks) > 0 {
		blocks = append(blocks, api.Block{Text: handbacks[0].Notice()})
	}
	return blocks
}

// encode leaves < and & as they are, because a model reads the text.
func encode(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // plain data cannot fail
	return strings.TrimSpace(text.String())
}
