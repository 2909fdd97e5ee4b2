// Package tools adapts requests in JSON to the browser and the desktop: the managed_browser and computer
// tools of an agent, and the actions and input of a person.
//
//	result := tools.Run(ctx, call, world, grant)
//
// It checks arguments and shapes answers. All that touches a page is in package browser, and a desktop in package computer.
package tools

import (
	"context"
	"encoding/json"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/control"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/files"
)

// A World is the part of a session that a request may use.
type World struct {
	Browser *browser.Context
	// NoBrowser, if set, is why the browser may not be used.
	NoBrowser error
	// Desktop is nil if NoDesktop says why there is none.
	Desktop      *desktop.CallHandle
	NoDesktop    error
	Desk         *Desk
	Files        *files.View
	MaxFileBytes int64
	// Exports, if set, takes the files that are exported, which then do not go to the workspace.
	Exports   *[]api.Attachment
	Snapshots *Snapshots
	// Profile is empty for a session that keeps no logins.
	Profile    string
	Generation func() uint64
	// Readiness reports the installation, and why no browser can start if none can.
	Readiness func(context.Context) (api.Installation, error)
	// Notices are the runner's own, for the agent.
	Notices []string
	// CellIsRunning, if set, reports whether another call has taken the session's turn from this one.
	CellIsRunning func() bool
}

// A command is one request, with the world that it is for.
type command struct {
	World
	ctx context.Context
	// byPerson lets it reach the user's tabs too.
	byPerson bool
}

// A tool lists the arguments that it takes, with ? after those that it can do without.
type tool struct {
	keys string
	run  func(*command, *arguments) (any, error)
}

const prefix = "managed_browser_"

var managedTools = map[string]tool{
	"open":     {"url?", open},
	"state":    {"", func(c *command, _ *arguments) (any, error) { return Describe(c.ctx, c.World), nil }},
	"snapshot": {"", snapshot},
	"action":   {"action", func(c *command, a *arguments) (any, error) { return c.perform(a.Action, agentActions) }},
	"export":   {"downloadId", export},
	"upload":   {"fileId snapshotId ref", upload},
}

// Title says in a few words what a call does.
func Title(call api.Call) string {
	return strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(call.Tool, prefix), "_", " ") + " " + kindOf(call))
}

// Observes reports whether a call only reads, so that its result is soon out of date.
func Observes(call api.Call) bool {
	return call.Tool == prefix+"state" || call.Tool == prefix+"snapshot" || call.Tool == "computer_desktop_state" ||
		call.Tool == "computer_read_file" ||
		IsObservation(kindOf(call))
}

// IsStatus reports whether a call only asks for the browser's status.
func IsStatus(call api.Call) bool {
	_, err := decode(call.Tool, call.Arguments, "")
	return call.Tool == prefix+"state" && err == nil
}

// Report answers such a call for a session that is parked.
func Report(ctx context.Context, world World) *api.Result {
	return &api.Result{Content: present(Describe(ctx, world), nil, nil)}
}

// IsObservation reports whether an action of that kind only reads.
func IsObservation(kind string) bool {
	return kind == "state" || kind == "snapshot" || kind == "screenshot" || kind == "downloads"
}

func kindOf(call api.Call) string {
	var args struct{ Action struct{ Kind string } }
	if json.Unmarshal(call.Arguments, &args) != nil || agentActions[args.Action.Kind].run == nil {
		return ""
	}
	return args.Action.Kind
}

// Run runs an agent's call of a tool, and returns what the model reads.
func Run(ctx context.Context, call api.Call, world World, grant *control.Grant) *api.Result {
	value, dialogs, err := run(ctx, call, world, grant)
	notices := world.Notices
	var handbacks []control.Handback
	if world.Desktop != nil {
		notices = append(notices, world.Desktop.Notices()...)
	}
	willBeRead := ctx.Err() == nil || api.HasCode(context.Cause(ctx), api.Timeout)
	// A cell that runs beside a shell command needs the browser's notices and the handback itself.
	besideCell := world.CellIsRunning != nil && world.CellIsRunning()
	if (world.NoBrowser == nil || world.Desktop != nil) && willBeRead && !besideCell {
		grant.Peek(func() { notices = append(notices, world.Browser.Notices()...) })
		handbacks = grant.Handbacks()
	}
	result := &api.Result{}
	if err != nil {
		result, notices = call.Failure(renamed(err)), append(notices, dialogs...)
		for _, h := range handbacks {
			notices = append(notices, h.Notice())
		}
	} else {
		result.Content = present(value, dialogs, handbacks)
		if world.Exports != nil {
			result.Attachments = *world.Exports
		}
	}
	if len(notices) > 0 {
		result.Content = append(result.Content, api.Block{Text: strings.Join(notices, "\n")})
	}
	return result
}

func run(
	ctx context.Context,
	call api.Call,
	world World,
	grant *control.Grant,
) (value any, dialogs []string, err error) {
	t, known := managedTools[strings.TrimPrefix(call.Tool, prefix)]
	onDesktop, usesBrowser := !known, strings.HasPrefix(call.Tool, prefix)
	if onDesktop {
		t, known = desktopTools[call.Tool]
	}
	if !known {
		return nil, nil, api.Errorf(api.ToolForbidden, "this runner has no tool %.80q", call.Tool)
	}
	args, err := decode(call.Tool, call.Arguments, t.keys)
	if err != nil {
		return nil, nil, err
	}
	if onDesktop && world.NoDesktop != nil {
		return nil, nil, world.NoDesktop
	}
	if usesBrowser && world.NoBrowser != nil && (call.Tool != prefix+"state" || call.Context.Subagent()) {
		return nil, nil, api.Errorf(
			map[bool]api.Code{true: api.ToolForbidden, false: api.Disabled}[call.Context.Subagent()],
			"%v",
			world.NoBrowser,
		)
	}
	during, leave, err := grant.Pass(ctx)
	if err != nil {
		return nil, nil, err
	}
	if aside, _ := RunsAside(call); aside { // a takeover pauses a command, and does not end it
		leave()
	} else {
		ctx = during
		defer leave()
	}
	if usesBrowser {
		stop := dismissDialogs(ctx, world.Browser)
		defer func() { dialogs = stop() }()
	}
	value, err = t.run(&command{World: world, ctx: ctx}, args)
	return value, nil, err
}

// renamed gives an error of the browser's the code that these tools have for it.
func renamed(err error) error {
	e := *api.AsError(err, api.CommandFailed)
	switch e.Code {
	case api.RefNotFound:
		e.Code, e.Message = api.SnapshotExpired, strings.ReplaceAll(e.Message, "page.snapshot()", prefix+"snapshot")
	case api.BackendUnavailable:
		e.Code = api.Unavailable
	}
	return &e
}

func present(value any, dialogs []string, handbacks []control.Handback) (blocks []api.Block) {
	if s, isShot := value.(*shot); isShot {
		blocks = append(blocks, api.Block{Image: &api.Image{MimeType: "image/png", Data: s.Data}})
		s.Data = nil
	}
	text := encode(value)
	if len(dialogs) > 0 { // every value is an object with a field
		text = text[:len(text)-1] + `,"dialogs":` + encode(dialogs) + "}"
	}
	var notes []string
	for _, h := range handbacks {
		if h.Notes != "" {
			notes = append(notes, h.Notes)
		}
	}
	if len(notes) > 0 {
		text = encode(map[string]any{
			"result": json.RawMessage(text), "humanNote": strings.Join(notes, "\n"),
			"instruction": "A person had control, and left this note. Read the page again before going on.",
		})
	}
	blocks = append(blocks, api.Block{Text: text})
	if len(notes) == 0 && len(handbacks) > 0 {
		blocks = append(blocks, api.Block{Text: handbacks[0].Notice()})
	}
	return blocks
}

// encode leaves < and & as they are, since a model reads the text.
func encode(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // plain data cannot fail
	return strings.TrimSpace(text.String())
}
