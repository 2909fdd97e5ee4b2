package browser

import (
	"encoding/json"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
)

// scriptCheckInterval is how often a page that runs a long script is checked to be still answering.
const scriptCheckInterval = time.Second

// A Script is a cell's code, to run in a page's own JavaScript context.
type Script struct {
	// Source is the text of a function or, if IsFunction is false, of any script.
	Source     string `json:"source"`
	IsFunction bool   `json:"isFunction"`
	// Arg, like the result, is in the encoding of injected/codec.ts.
	Arg json.RawMessage `json:"arg"`
	// Handles are the elements and objects that Arg refers to.
	Handles []ScriptHandle `json:"handles"`
	// Subject is the function's first argument: the query's "one" element, "all" of them, or "" for none.
	// With "pair", Arg is a list of both arguments.
	Subject string `json:"subject"`
	// Worker, if set, is the id of the worker to run in.
	Worker string `json:"worker"`
	// KeepsResult asks for a Handle of the result.
	KeepsResult bool `json:"keepsResult"`
	// IsPoll is set for one attempt of waitForFunction.
	IsPoll bool `json:"isPoll"`
}

// A ScriptHandle has the ID of a Handle, the Query of an element, or both.
type ScriptHandle struct {
	ID    string `json:"id,omitempty"`
	Query *Query `json:"query,omitempty"`
}

var (
	opFindOne = injected.NewElementOp[injected.None, injected.Nodes]("findOne")
	opFindAll = injected.NewElementOp[injected.None, injected.Nodes]("findAll")
)

// A preparedScript is a Script whose elements have been found, and handed to the page.
type preparedScript struct {
	driver.Evaluation
	frame *frame
	world driver.World
}

// Evaluate runs a script in the frame that a query leads to. Unless the script keeps its result, only
// the Handle's Value is set, which is nil for undefined. It is nil too if the script raises a dialog,
// and a notice then says so.
func (t *Tab) Evaluate(call Call, q Query, script Script) (result Handle, err error) {
	if err := t.checkScriptedActivation(call, q, script); err != nil {
		return result, err
	}
	prepared, err := t.prepareScript(call, q, script)
	if err != nil {
		return result, err
	}
	defer prepared.Release()
	if err := t.ready(call); err != nil {
		return result, err
	}

	t.context.update(func() { t.traces.hasScript = true })
	barrier := t.beginAction(call, prepared.frame)
	limit := durationOr(q.Timeout, waitTimeout)
	waiter := scriptWaiter{t.waiter(call.withCellTimeout(q.Timeout)), limit, time.Now().Add(limit)}
	value, err := prepared.Run(waiter, driver.Script{
		Source:      script.Source,
		IsFunction:  script.IsFunction,
		Arg:         script.Arg,
		HandleCount: len(script.Handles),
		Subject:     script.Subject,
		KeepsResult: script.KeepsResult,
	})
	if api.HasCode(err, api.DialogOpen) {
		return result, nil
	}
	if err != nil {
		return result, uncertain(err)
	}
	result.Value = value.Value
	if script.KeepsResult {
		result, err = t.handleOf(call, prepared.world, value, false)
	}
	barrier.awaitEffects(call.withoutEffectsIf(q.NoWaitAfter))
	return result, uncertain(err)
}

// prepareScript finds the script's subject, if it has one, and the frame to run in.
func (t *Tab) prepareScript(call Call, q Query, script Script) (prepared *preparedScript, err error) {
	if script.Worker != "" {
		world, err := t.worldOfWorker(script.Worker)
		if err != nil {
			return nil, err
		}
		return t.prepareScriptInWorld(call, t.main, world, script.Handles, nil)
	}
	const verb = "evaluate on"
	withSubject := func(op injected.ElementOp[injected.None, injected.Nodes]) attemptFunc {
		return func(call Call, l *resolvedLocator) error {
			subjects, err := l.findNodes(call, op.Request(l.elements(), injected.None{}))
			if err == nil {
				prepared, err = t.prepareScriptInFrame(call, l.frame, script.Handles, subjects)
			}
			return err
		}
	}
	switch script.Subject {
	case "one":
		err = t.retry(call, q, verb, withSubject(opFindOne))
	case "all":
		err = t.withCurrentMatches(call, q, verb, withSubject(opFindAll))
	}
	if prepared != nil || err != nil {
		return prepared, err
	}

	// There is no subject. Or an iframe on the way to "all" is missing, which makes that an empty list.
	q.Label = "the page"
	err = t.retryInFrame(call, q, verb, func(call Call, l *resolvedLocator) (err error) {
		prepared, err = t.prepareScriptInFrame(call, l.frame, script.Handles, nil)
		return err
	})
	return prepared, err
}

func (t *Tab) prepareScriptInFrame(
	call Call, f *frame, handles []ScriptHandle, subjects []driver.NodeID,
) (*preparedScript, error) {
	page, err := t.mainContext(call, f)
	if err != nil {
		return nil, err
	}
	return t.prepareScriptInWorld(call, f, page.world, handles, subjects)
}

func (t *Tab) prepareScriptInWorld(
	call Call, f *frame, world driver.World, handles []ScriptHandle, subjects []driver.NodeID,
) (*preparedScript, error) {
	var arguments []driver.Argument
	for _, handle := range handles {
		argument, err := t.argumentOf(call, handle, world)
		if err != nil {
			return nil, err
		}
		arguments = append(arguments, argument)
	}
	for _, node := range subjects {
		arguments = append(arguments, driver.Argument{Node: node})
	}
	evaluation, err := world.PrepareScript(t.waiter(call), arguments)
	if err != nil {
		return nil, err
	}
	return &preparedScript{evaluation, f, world}, nil
}

// argumentOf prefers a handle's own object. An element can also be passed to another frame of its origin.
func (t *Tab) argumentOf(call Call, handle ScriptHandle, world driver.World) (argument driver.Argument, err error) {
	argument.Object, err = t.objectOf(handle.ID, world)
	if err == nil || handle.Query == nil {
		return argument, err
	}
	err = t.retry(call, *handle.Query, "pass", func(call Call, l *resolvedLocator) error {
		if l.world.Target() != world.Target() {
			return api.Errorf(api.InvalidArgument, "it is in another frame than the one that the script runs in")
		}
		found, err := l.findNodes(call, opFindOne.Request(l.elements(), injected.None{}))
		if err == nil {
			argument.Node = found[0]
		}
		return err
	})
	return argument, err
}

// A scriptWaiter is a driver.Waiter for a script that may rightly take long, as by awaiting a timer.
// It waits until its deadline, for as long as the page still answers other commands.
type scriptWaiter struct {
	waiter
	limit    time.Duration
	deadline time.Time
}

func (w scriptWaiter) Wait(command driver.Pending) error {
	defer command.Forget()
	t, call := w.tab, w.call
	for !isClosed(command.Done()) {
		remaining := time.Until(w.deadline)
		if remaining <= 0 {
			return api.Errorf(api.Timeout,
				"the script did not finish within %s, and may still be running in the page", formatDuration(w.limit))
		}
		briefly := call.withResponseTimeout(min(scriptCheckInterval, remaining))
		err := t.awaitDone(briefly, command.Target(), command.Done())
		if err == nil {
			break
		}
		if call.Err() != nil || locked(t.context, t.isBlockedLocked) {
			return err
		}
		if err := t.ping(call, command.Target()); err != nil && !isClosed(command.Done()) {
			return err
		}
	}
	return t.await(call, command)
}
