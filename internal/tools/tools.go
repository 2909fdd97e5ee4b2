// Package tools is the adapter for an agent's tools other than js: the managed_browser_* tools and the
// computer_* tools, which have the names and the results of Yaoyao's.
//
//	t := tools.New(options) // one for each session
//	result := t.Run(ctx, call, request, runOptions)
//
// Each tool is a command. It checks its arguments, runs the shared commands of package command, and
// shapes their results. Package catalog describes the tools to a client.
package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/command"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/tools/catalog"
)

// browserPrefix starts the name of every tool that uses the browser.
const browserPrefix = "managed_browser_"

const (
	stateTool  = browserPrefix + "state"
	actionTool = browserPrefix + "action"
)

// Options connect the tools to their session.
type Options struct {
	// Profile is empty for a session that keeps no logins.
	Profile string
	// Generation returns the generation of the session's control.
	Generation func() uint64
	// Readiness reports the installation, and why no browser can start if none can.
	Readiness func(context.Context) (api.Installation, error)
}

// Tools are one session's tools, with what they remember between calls. They are safe for concurrent use.
type Tools struct {
	// BrowserActions are the kinds of action that managed_browser_action takes.
	BrowserActions command.Actions

	options        Options
	byName         map[string]command.Command
	desktopActions command.Actions

	// mu guards the fields below.
	mu sync.Mutex
	// snapshots are the newest that were taken, oldest first.
	snapshots []takenSnapshot
	// desktopFrame is the agent's last screenshot of the desktop, until an action has used it.
	desktopFrame desktop.Frame
	// exportsInTurn counts the files that computer_export has given since the turn began.
	exportsInTurn int
}

// New returns the tools of a new session.
func New(options Options) *Tools {
	t := &Tools{options: options, byName: map[string]command.Command{}}
	t.BrowserActions = t.newBrowserActions()
	t.desktopActions = DesktopActions(t.lastDesktopFrame)
	for _, tool := range slices.Concat(t.browserTools(), t.desktopTools(), t.bridgeTools()) {
		t.byName[tool.Spec().Name] = tool
	}
	return t
}

// EndTurn starts the count of exports again.
func (t *Tools) EndTurn() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.exportsInTurn = 0
}

// A toolResult is the result of every tool's command. It is returned along with an error too.
type toolResult struct {
	value any
	// dialogs has the text of the dialogs that were dismissed while the tool ran.
	dialogs []string
}

// newTool returns a tool's command. A tool that uses the browser dismisses dialogs while it runs.
func newTool[P, R any](spec command.Spec, run func(*command.Request, P) (R, error)) command.Command {
	spec.Scope = command.SessionScope
	if spec.Decode == nil {
		spec.Decode = command.DecodeStrict
	}
	return command.New(spec, func(r *command.Request, params P) (outcome toolResult, err error) {
		if strings.HasPrefix(spec.Name, browserPrefix) {
			dismisser := startDismissingDialogs(r)
			defer func() { outcome.dialogs = dismisser.stop() }()
		}
		outcome.value, err = run(r, params)
		return outcome, err
	})
}

// needsBrowser, needsDesktop and needsBoth are the policy checks of the tools.
func needsBrowser(call *command.Call) error {
	switch {
	case call.NoBrowser == nil:
		return nil
	case call.IsSubagent:
		return api.Errorf(api.ToolForbidden, "%v", call.NoBrowser)
	}
	return api.Errorf(api.Disabled, "%v", call.NoBrowser)
}

func needsDesktop(call *command.Call) error { return call.NoDesktop }

func needsBoth(call *command.Call) error { return cmp.Or(needsDesktop(call), needsBrowser(call)) }

// Traits are what a session must know of a call before it runs.
type Traits struct {
	// Title says in a few words what the call does.
	Title string
	// OnlyReads is set if the call changes nothing, so that its result is soon out of date.
	OnlyReads bool
	// IsStatus is set if the call only asks for the browser's status.
	IsStatus bool
	// IsShell is set for a shell command, which holds up no other call. ShellTimeout is its own timeout.
	IsShell      bool
	ShellTimeout time.Duration
}

// prototype is a Tools of no session, in which TraitsOf looks up a tool. It never runs one.
var prototype = sync.OnceValue(func() *Tools { return New(Options{}) })

// TraitsOf describes a call. For a cell, every field is zero.
func TraitsOf(request api.Call) (traits Traits) {
	tool := prototype().byName[request.Tool]
	traits.Title = strings.ReplaceAll(strings.TrimPrefix(request.Tool, browserPrefix), "_", " ")
	traits.OnlyReads = tool != nil && tool.Spec().Effect == command.Read
	// Arguments that cannot be decoded here are refused when the call runs.
	switch request.Tool {
	case stateTool:
		traits.IsStatus = command.DecodeStrict(stateTool, request.Arguments, &command.None{}) == nil
	case actionTool:
		var arguments struct{ Action struct{ Kind string } }
		_ = json.Unmarshal(request.Arguments, &arguments)
		if action := prototype().BrowserActions.Find(arguments.Action.Kind); action != nil {
			traits.Title += " " + arguments.Action.Kind
			traits.OnlyReads = action.Spec().Effect == command.Read
		}
	case catalog.Shell:
		var arguments shellArguments
		_ = json.Unmarshal(request.Arguments, &arguments)
		traits.IsShell = true
		traits.ShellTimeout = max(0, arguments.line().Timeout())
	}
	return traits
}
