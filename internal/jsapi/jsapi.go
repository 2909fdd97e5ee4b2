// Package jsapi is what a cell sees: the JavaScript objects in ./js, and their binding to Go.
//
//	result, usedTab := jsapi.Run(ctx, call, request, session)
//
// The objects only shape requests. This package is the adapter that sends each request through the
// command pipeline, where every decision is made. It also has the commands that only a cell needs, such
// as those for its output and for node:fs.
package jsapi

import (
	"context"
	_ "embed"
	"slices"
	"sync/atomic"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/command"
	"wheelhouse/internal/control"
	"wheelhouse/internal/desktop/a11y"
	"wheelhouse/internal/jsvm"
	"wheelhouse/internal/pdf"
	"wheelhouse/internal/result"
	"wheelhouse/internal/task"
	"wheelhouse/internal/video"
)

// Program is the JavaScript that a worker runs before each cell.
//
//go:embed cell.gen.js
var Program string

const (
	// maxQueuedEvents bounds the page events that wait for a cell's listeners.
	maxQueuedEvents = 4096
	// maxLargeReplies bounds the commands with a large reply that run at once, and so their memory.
	maxLargeReplies = 4
)

// The reasons why a subagent's cell has no browser and no desktop.
var (
	ErrSubagent = api.Errorf(api.BackendUnavailable, "Browser is not available in subagent. "+
		"Leave web work to the main agent, or ask the user to start wheelhouse with --allow-subagents")
	ErrSubagentDesktop = api.Errorf(api.ComputerForbidden, "Computer Use is not available in subagent. "+
		"Leave it to the main agent, or ask the user to start wheelhouse with --allow-subagents")
)

// A Session has the parts of a session that only cells use.
type Session struct {
	VM *jsvm.VM
	// Grant is the gate of the cell's call.
	Grant *control.Grant
	// AskPerson pauses the session for a person, and returns the URL at which one can take over.
	AskPerson func(ctx context.Context, reason string) (string, error)
	// Store is the JSON of the cells' `store` object, which a cell may replace. Empty is {}.
	Store    *string
	Recorder *video.Recorder
	PDFs     *pdf.Reader
	// DesktopMemory is what the session's cells have seen of the desktop.
	DesktopMemory *a11y.Memory
	// Notices are the runner's own, which come first in the result.
	Notices []string
}

// A cell serves the requests of one running cell. It implements jsvm.Host.
type cell struct {
	Session
	call *command.Call
	// ctx ends when the cell does, or at stop.
	ctx   context.Context
	stop  context.CancelCauseFunc
	began time.Time
	// commands are those that only cells have, by name.
	commands map[string]command.Command
	running  task.Group
	// largeReplies is a semaphore, with one element for each large reply that has not been written.
	largeReplies chan struct{}

	draft  result.Draft
	events browser.Subscription
	usage  browserUsage
	looks  cellLooks
	apps   *a11y.Cell
	// hasWaitedForPerson is set by the first agent.human.wait().
	hasWaitedForPerson atomic.Bool
}

func newCell(ctx context.Context, call *command.Call, session Session) *cell {
	c := &cell{
		Session:      session,
		call:         call,
		began:        time.Now(),
		commands:     map[string]command.Command{},
		largeReplies: make(chan struct{}, maxLargeReplies),
		apps:         a11y.NewCell(call.Desktop, session.DesktopMemory),
	}
	c.ctx, c.stop = context.WithCancelCause(ctx)
	call.AddHook(&c.usage)
	own := slices.Concat(c.outputCommands(), c.browserCommands(), c.humanCommands(), c.desktopCommands(),
		c.recordingCommands(), c.pdfCommands(), fileCommands)
	for _, each := range own {
		c.commands[each.Spec().Name] = each
	}
	return c
}

// Run runs a cell as a call, and returns what the model reads. It also reports whether the cell used
// a tab. When it returns, none of the cell's commands is still running.
func Run(ctx context.Context, call *command.Call, request api.Call, session Session) (_ *api.Result, usedTab bool) {
	c := newCell(ctx, call, session)
	for _, notice := range session.Notices {
		c.draft.Notice(notice)
	}
	failure := c.runCode(request)
	usedTab = c.usage.lastTab != nil

	notices := call.TakeNotices(ctx, c.Grant, false)
	for _, handback := range slices.Backward(notices.Handbacks) {
		c.draft.Announce(handback.Notice())
	}
	for _, notice := range notices.Browser {
		c.draft.Notice(notice)
	}
	var meta map[string]any
	if call.WillBeRead(ctx) {
		c.Grant.UnlessPaused(func() { meta = c.usage.meta(call.Browsers) })
		c.printLooks()
		c.lookAfterFailure(ctx, failure)
	}
	for _, notice := range notices.Desktop {
		c.draft.Notice(notice)
	}
	if call.Desktop != nil {
		meta = c.apps.AddMeta(meta)
	}

	return c.draft.Finish(ctx, failure, result.Options{
		Code:       request.Code,
		MaxOutput:  request.MaxOutput,
		SaveImages: request.SaveImages,
		Meta:       meta,
		Save:       call.Files.Own().SaveUnique,
	}), usedTab
}

// runCode runs the cell in the VM, and then stops whatever it left running. It returns nil for success.
func (c *cell) runCode(request api.Call) *jsvm.Failure {
	events := make(chan *jsvm.Event, maxQueuedEvents)
	c.events = c.call.Browsers.Subscribe(func(e browser.Event) bool {
		select {
		case events <- &jsvm.Event{Name: e.Kind, Value: e}:
			return true
		default:
			return false
		}
	})
	defer c.events.Close()

	failure := c.VM.Run(c.ctx, jsvm.Cell{Code: request.Code, Setup: c.setup(request), Host: c, Events: events})
	if cause := context.Cause(c.ctx); failure == nil && api.HasCode(cause, api.OutputLimit) {
		failure = &jsvm.Failure{Code: api.OutputLimit, Message: cause.Error()} // it ended before it could be stopped
	}
	c.stop(context.Canceled)
	c.running.Wait()

	if failure != nil && failure.Code == api.Timeout && c.Grant.WasRefused() {
		return &jsvm.Failure{Code: control.ErrPaused.Code, Message: control.ErrPaused.Message, Line: failure.Line}
	}
	return failure
}
