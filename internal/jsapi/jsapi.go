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
	"embed"
	"io/fs"
	"slices"
	"sync"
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
	"wheelhouse/internal/trace"
	"wheelhouse/internal/video"
)

//go:embed program/*.gen.js
var programFiles embed.FS

// Program is the JavaScript that a worker runs for each cell.
var Program, _ = fs.Sub(programFiles, "program") // the folder's name is valid

const (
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
	VM      *jsvm.VM
	Engines *Engines
	// IsPaused reports whether the agent is locked out.
	IsPaused func() bool
	// TestIDAttribute is the attribute of getByTestId. Empty is data-testid.
	TestIDAttribute string
	// Grant is the gate of the cell's call.
	Grant *control.Grant
	// AskPerson pauses the session for a person, and returns the URL at which one can take over.
	AskPerson func(ctx context.Context, reason string) (string, error)
	// Store is the JSON of the cells' `store` object, which a cell may replace. Empty is {}.
	Store    *string
	Recorder *video.Recorder
	Record   *trace.Recorder
	PDFs     *pdf.Reader
	// DesktopMemory is what the session's cells have seen of the desktop.
	DesktopMemory *a11y.Memory
	// Notices are the runner's notices, which come first in the result.
	Notices []string
}

// A cell serves the requests of one running cell.
type cell struct {
	Session
	call *command.Call
	// ctx ends when the cell does, or at stop.
	ctx   context.Context
	stop  context.CancelCauseFunc
	began time.Time
	// commands has, by name, the commands that only cells have.
	commands map[string]command.Command
	// engine is nil until the cell has a worker.
	engine *engine
	// serving counts the calls of serve that have not returned, and running the commands that they started.
	serving task.Group
	running task.Group
	// cancels has the function that stops each running command, by its requestKey.
	cancels      sync.Map
	largeReplies replySemaphore

	draft  result.Draft
	events browser.Subscription
	usage  browserUsage
	looks  cellLooks
	apps   *a11y.Cell
	// failurePicture shows how the last toHaveScreenshot() failed.
	failurePicture atomic.Pointer[[]byte]
	// hasWaitedForPerson is set by the first agent.human.wait().
	hasWaitedForPerson atomic.Bool
}

func newCell(ctx context.Context, call *command.Call, session Session) *cell {
	c := &cell{
		Session:      session,
		call:         call,
		began:        time.Now(),
		largeReplies: make(replySemaphore, maxLargeReplies),
		apps:         a11y.NewCell(call.Desktop, session.DesktopMemory, call.Secrets, call.Approvals),
	}
	c.draft.Redact = call.Secrets.Redactor.Text
	c.ctx, c.stop = context.WithCancelCause(ctx)
	call.AddHook(&c.usage)
	c.commands = byName(slices.Concat(
		c.outputCommands(),
		c.browserCommands(),
		c.humanCommands(),
		c.desktopCommands(),
		c.recordingCommands(),
		c.pdfCommands(),
		c.addAndRemoveCommands(),
		c.expectCommands(),
		c.traceCommands(),
		fileCommands,
	))
	return c
}

func byName(commands []command.Command) map[string]command.Command {
	named := make(map[string]command.Command, len(commands))
	for _, each := range commands {
		named[each.Spec().Name] = each
	}
	return named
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
	c.finishBrowserWork(ctx, failure)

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
	newHost := func(vm *jsvm.Engine) jsvm.Host {
		host := c.Engines.newEngine(vm, c)
		c.events = c.call.Browsers.Subscribe(host.Send)
		return host
	}
	failure := c.VM.Run(c.ctx, jsvm.Cell{Code: request.Code, Setup: c.setup(request), NewHost: newHost})
	c.Engines.setRunning(nil)
	c.serving.Wait()
	if cause := context.Cause(c.ctx); failure == nil && api.HasCode(cause, api.OutputLimit) {
		failure = &jsvm.Failure{Code: api.OutputLimit, Message: cause.Error()} // it ended before it could be stopped
	}
	c.stop(context.Canceled)
	c.running.Wait()
	if c.engine != nil {
		c.events.Close()
		c.Engines.afterCell(c.engine)
	}

	if failure != nil && failure.Code == api.Timeout && c.Grant.WasRefused() {
		return &jsvm.Failure{Code: control.ErrPaused.Code, Message: control.ErrPaused.Message, Line: failure.Line}
	}
	return failure
}

// finishBrowserWork writes the HAR files that are being recorded, and gives the result what handlers have
// logged and what an assertion saw.
func (c *cell) finishBrowserWork(ctx context.Context, failure *jsvm.Failure) {
	if c.call.NoBrowser != nil || c.IsPaused() {
		return
	}
	for _, each := range c.call.Browsers.All {
		if err := c.call.SaveHARs(ctx, each); err != nil {
			c.draft.Notice("A HAR file could not be written: " + err.Error())
		}
	}
	if !c.call.WillBeRead(ctx) {
		return
	}
	c.call.Browsers.MapExceptions(browser.NewCall(ctx, api.ByRecording))
	for _, line := range c.Engines.takeLogs() {
		c.draft.Notice(line)
	}
	if picture := c.failurePicture.Load(); picture != nil && failure != nil {
		_ = c.draft.Image("image/png", *picture) // the failure names its file, in case there is no room
	}
}
