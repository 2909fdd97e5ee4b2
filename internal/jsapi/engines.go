package jsapi

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/command"
	"wheelhouse/internal/control"
	"wheelhouse/internal/jsvm"
	"wheelhouse/internal/task"
	"wheelhouse/internal/textutil"
)

// This file serves the engines in which handlers run, during their cells and afterwards.

const (
	// maxKeptEngines bounds the cells of a session whose handlers are still in use. Each has a process.
	maxKeptEngines = 20
	// maxHandlerLogs and maxHandlerLogBytes bound what handlers can add to one result after their cells.
	maxHandlerLogs     = 10
	maxHandlerLogBytes = 1000
)

var errCellHasEnded = api.Errorf(api.CapabilityUnsupported,
	"this handler's cell has ended, so it can use only its own route, request and responses. "+
		"Read what it needs before adding it, and keep that in a variable")

// Engines holds the JavaScript engines of one session's cells. The zero value has none. It is safe for
// concurrent use.
type Engines struct {
	mu sync.Mutex
	// kept has the engines that have outlasted their cells.
	kept []*engine
	// running is the cell that is running, or nil.
	running *cell
	// logs are what handlers have printed since the last result.
	logs []string
}

// An engine is the jsvm.Host of one cell's JavaScript engine, and the browser.Engine of its handlers.
type engine struct {
	vm       *jsvm.Engine
	all      *Engines
	env      command.Env
	isPaused func() bool
	// life ends when the engine has gone. It outlasts the cell, so that a handler can finish its work.
	life         context.Context
	end          context.CancelFunc
	requests     task.Group
	commands     map[string]command.Command
	largeReplies replySemaphore
	// hasHandlers is set once the cell has added a handler that runs in the engine.
	hasHandlers atomic.Bool
}

func (all *Engines) newEngine(vm *jsvm.Engine, c *cell) *engine {
	e := &engine{vm: vm, all: all, env: c.call.Env, isPaused: c.IsPaused, largeReplies: c.largeReplies}
	e.env.Desktop, e.env.NoDesktop, e.env.Exports = nil, errCellHasEnded, nil
	e.life, e.end = context.WithCancel(context.Background())
	e.commands = byName(e.handlerCommands())
	c.engine = e
	all.setRunning(c)
	return e
}

func (all *Engines) setRunning(c *cell) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.running = c
}

// Send implements browser.Engine.
func (e *engine) Send(event browser.Event) bool {
	return e.vm.Send(jsvm.Event{Name: event.Kind, Value: redactedValue(e.env.Secrets.Redactor, event)})
}

// ownRequestCommands read a handler's network request, its response, and their frame and tab. A handler may
// use them after its cell has ended.
var ownRequestCommands = []command.Command{
	command.AwaitNetworkRequest, command.NetworkRequestNow, command.NetworkRequestDetails, command.RequestBody,
	command.ResponseBody, command.Frames, command.TabInfo,
}

// Serve implements jsvm.Host.
func (e *engine) Serve(request *jsvm.Request) {
	redactReply(e.env.Secrets.Redactor, request)
	shared, isKept := command.ForCells(request.Method), e.vm.IsKept()
	isOwnRequest := e.hasHandlers.Load() && slices.Contains(ownRequestCommands, shared)
	switch {
	case e.commands[request.Method] != nil:
		e.runForHandler(e.commands[request.Method], request)
	// A reading of a request may wait, and must not be cut off by the end of the cell.
	case isOwnRequest && (isKept || strings.HasPrefix(request.Method, "request.")):
		e.runForHandler(shared, request)
	case isKept && (request.Method == "log" || request.Method == "notice"):
		e.all.addLog(request)
	case !e.serveInRunningCell(request):
		reply(request, nil, errCellHasEnded)
	}
}

// serveInRunningCell gives a request to the running cell, if that is the engine's own. It also does so
// while an action of a later cell is waiting for one of the engine's locator handlers.
func (e *engine) serveInRunningCell(request *jsvm.Request) (wasServed bool) {
	isUnblocking := e.vm.IsKept() && e.env.Browsers.IsWaitingFor(e)
	e.all.mu.Lock()
	c := e.all.running
	wasServed = c != nil && (c.engine == e || isUnblocking && command.ForCells(request.Method) != nil)
	if wasServed {
		c.serving.Add(1)
		defer c.serving.Done()
	}
	e.all.mu.Unlock()
	if wasServed {
		c.serve(request, e)
	}
	return wasServed
}

// runForHandler runs a command as a call of its own, which is refused while a person has control.
func (e *engine) runForHandler(wanted command.Command, request *jsvm.Request) {
	gate := control.GateFunc(func(ctx context.Context) (context.Context, func(), error) {
		if e.isPaused() {
			return nil, nil, control.ErrPaused
		}
		return ctx, func() {}, nil
	})
	call := command.BeginCall(command.CallOptions{Env: e.env, Actor: api.ByAgent, Gate: gate})
	prepared := call.Prepare(wanted, targetOf(wanted, request), request.Params, request.Data)
	run := func() {
		release, err := e.largeReplies.acquireFor(e.life, wanted)
		defer release()
		var value any
		if err == nil {
			value, err = prepared.Run(e.life)
		}
		call.End(err != nil)
		if e.isPaused() { // a command that waited may have seen what the person did
			value, err = nil, control.ErrPaused
		}
		reply(request, value, err)
	}
	if wanted.Spec().Scope == command.CallScope {
		run()
	} else {
		e.requests.Go(run)
	}
}

// Lost implements jsvm.Host.
func (e *engine) Lost(why string) {
	e.end()
	if e.hasHandlers.Load() {
		e.env.Browsers.EngineLost(e, why)
	}
	e.requests.Wait()
}

func (all *Engines) addLog(request *jsvm.Request) {
	var text string
	_ = json.Unmarshal(request.Params, &text) // anything else is logged as an empty line
	if request.Method == "log" {
		text = "A handler logged: " + text
	}
	all.mu.Lock()
	if len(all.logs) < maxHandlerLogs {
		all.logs = append(all.logs, textutil.Ellipsize(text, maxHandlerLogBytes))
	} else if len(all.logs) == maxHandlerLogs {
		all.logs = append(all.logs, "Handlers logged more than is shown here.")
	}
	all.mu.Unlock()
	reply(request, nil, nil)
}

func (all *Engines) takeLogs() []string {
	all.mu.Lock()
	defer all.mu.Unlock()
	logs := all.logs
	all.logs = nil
	return logs
}

// afterCell keeps the cell's engine if that has outlasted it, and closes every engine that no handler needs.
func (all *Engines) afterCell(e *engine) {
	if e.hasHandlers.Load() {
		e.env.Browsers.RemoveTemporaryHandlers()
	}
	if !e.vm.IsKept() {
		e.Lost("its cell had to be killed, or ran out of memory")
	}
	all.mu.Lock()
	kept := all.kept
	all.mu.Unlock()
	if e.vm.IsKept() {
		kept = append(slices.Clip(kept), e)
	}
	kept = slices.DeleteFunc(slices.Clone(kept), func(other *engine) bool {
		isNeeded := other.life.Err() == nil && other.env.Browsers.NeedsEngine(other)
		if !isNeeded {
			other.vm.Close()
		}
		return !isNeeded
	})
	all.mu.Lock()
	defer all.mu.Unlock()
	all.kept = kept
}

// checkRoom refuses a handler of the running cell, if no more engines can be kept.
func (all *Engines) checkRoom() error {
	all.mu.Lock()
	kept := all.kept
	all.mu.Unlock()
	isUnused := func(e *engine) bool { return e.life.Err() != nil || !e.env.Browsers.NeedsEngine(e) }
	if len(kept) < maxKeptEngines || slices.ContainsFunc(kept, isUnused) {
		return nil
	}
	return api.Errorf(api.InvalidArgument, "%d earlier cells have handlers that are still in use, which is the limit. "+
		"Remove some, as with page.unrouteAll(), and add them again in one cell", maxKeptEngines)
}

// Close ends the kept engines. No cell may be running.
func (all *Engines) Close() {
	all.mu.Lock()
	kept := all.kept
	all.kept = nil
	all.mu.Unlock()
	for _, e := range kept {
		e.vm.Close()
	}
}
