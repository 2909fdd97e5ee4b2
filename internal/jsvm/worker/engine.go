package worker

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"modernc.org/quickjs"

	"wheelhouse/internal/jsvm"
)

// This is the contract between the worker and its JavaScript program.
//
// The worker defines a global function __native(name, ...strings); natives.go lists the names. The
// program must define a global function __dispatch(what, ...args), which the worker calls with:
//
//	"begin", setup               before the cell's code runs
//	"watch", promise, boxed      the code's promise; if boxed, it resolves to {value}
//	"reply", id, json, base64    the reply to a call: {body} or {error}
//	"event", name, json
//	"resolve", importer, name    returns the whole name of a module to import
//	"module", name               returns the source of a module to import
//	"timer"                      the time asked for with "wake" has come
//	"heapFull"                   after each event, once an allocation has failed
//	"idle"                       after each event, once the cell has ended
//	"finish", stopped            when the cell ends; returns a jsvm.Failure in JSON, or ""
//
// If the program has called the native "stay", it goes on getting replies, events and timers afterwards.
//
// The program must also define a global function __rejection; see trackRejections. The worker
// deletes all three globals before the cell runs.
const (
	nativeName    = "__native"
	dispatchName  = "__dispatch"
	rejectionName = "__rejection"
)

// firstCollectionBytes is the heap size at which QuickJS first searches for garbage with cycles. The program
// and most cells stay under it. Other garbage is freed at once, by reference counting.
const firstCollectionBytes = 4 << 20

// An engine is the JavaScript VM of one cell.
type engine struct {
	worker    *worker
	vm        *quickjs.VM
	dispatch  quickjs.Value
	rejection quickjs.Value

	memory *memoryWatch
	// settled is set once the cell's promise has resolved or rejected.
	settled bool
	// stays is set once the cell has added a handler. See kept.go.
	stays bool
	// wake fires when the cell's earliest timer is due.
	wake *time.Timer
	// backlog holds the messages that arrived while the cell was blocked in a synchronous call.
	backlog []*incoming
}

func newEngine(w *worker) (*engine, error) {
	vm, err := quickjs.NewVM()
	if err != nil {
		return nil, err
	}
	e := &engine{worker: w, vm: vm, wake: time.NewTimer(time.Hour)}
	e.wake.Stop()
	vm.SetMemoryLimit(jsvm.MemoryBytes)
	vm.SetGCThreshold(firstCollectionBytes)
	vm.SetModuleLoader(e.loadModule, e.resolveModule)
	if err := vm.RegisterHostFunc(nativeName, e.native); err != nil {
		return nil, err
	}
	if _, err := vm.EvalBytecode(w.bytecode); err != nil {
		return nil, fmt.Errorf("running the program: %w", err)
	}
	e.dispatch, err = vm.EvalValue(dispatchName, quickjs.EvalGlobal)
	if err != nil {
		return nil, err
	}
	e.rejection, err = vm.EvalValue(rejectionName, quickjs.EvalGlobal)
	if err != nil {
		return nil, err
	}
	_, err = vm.Eval(
		fmt.Sprintf("delete this.%s; delete this.%s; delete this.%s", nativeName, dispatchName, rejectionName),
		quickjs.EvalGlobal,
	)
	return e, err
}

func (e *engine) close() {
	e.wake.Stop()
	trackRejections(e.vm, nil)
	e.dispatch.Free()
	e.rejection.Free()
	e.vm.Close()
}

func (e *engine) resolveModule(_ *quickjs.VM, importer, name string) (string, error) {
	resolved, err := e.call("resolve", importer, name)
	text, _ := resolved.(string)
	return text, err
}

// loadModule asks the program for the source of a module that the cell imports.
func (e *engine) loadModule(_ *quickjs.VM, name string) (string, error) {
	source, err := e.call("module", name)
	text, _ := source.(string)
	return text, err
}

func (e *engine) call(args ...any) (any, error) {
	return e.dispatch.Call(quickjs.UndefinedValue, args...)
}

// run runs the cell until it settles or is stopped.
func (e *engine) run(code, setup string) *jsvm.Failure {
	trackRejections(e.vm, &e.rejection)
	e.memory = watchMemory(allocatorOf(e.vm), e.reportHeapFull, e.vm.Interrupt)
	e.worker.running.Store(e.vm)
	err := e.start(code, setup)
	for err == nil && !e.worker.stopping.Load() && !e.memory.exhausted {
		_, err = e.vm.ExecutePendingJobs()
		if err != nil && strings.Contains(err.Error(), "aborted draining") {
			err = nil // the wrapper gave up on a long chain of microtasks, which is legal
			continue
		}
		if err == nil && e.memory.refused {
			_, err = e.call("heapFull")
		}
		if err != nil || e.settled || e.memory.exhausted {
			break
		}
		err = e.deliver(e.next())
	}
	e.worker.running.Store(nil)
	return e.memory.classify(e.finish(err))
}

func (e *engine) reportHeapFull() {
	_ = e.worker.conn.Send(jsvm.Message{Kind: jsvm.KindHeapFull}, nil) // if the runner has gone, the reader exits
}

func (e *engine) start(code, setup string) error {
	if _, err := e.call("begin", setup); err != nil {
		return err
	}
	promise, boxed, err := evaluate(e.vm, code)
	if err != nil {
		return err
	}
	defer promise.Free()
	_, err = e.call("watch", promise, boxed)
	return err
}

// next waits for a reply or an event. It returns nil when a timer is due.
func (e *engine) next() *incoming {
	if len(e.backlog) > 0 {
		f := e.backlog[0]
		e.backlog = e.backlog[1:]
		return f
	}
	select {
	case f := <-e.worker.inbox:
		return f
	case <-e.wake.C:
		return nil
	}
}

// deliver passes the result of next to the program.
func (e *engine) deliver(f *incoming) (err error) {
	switch {
	case f == nil:
		_, err = e.call("timer")
	case f.Kind == jsvm.KindReply:
		_, err = e.call("reply", f.ID, f.replyJSON(), base64.StdEncoding.EncodeToString(f.data))
	case f.Kind == jsvm.KindEvent && (f.Method == "invoke" || f.Method == "socket"):
		err = e.callHandler(f)
	case f.Kind == jsvm.KindEvent:
		_, err = e.call("event", f.Method, string(f.Body))
	}
	return err
}

// replyJSON returns a reply in the form that the program reads.
func (f *incoming) replyJSON() string {
	switch {
	case f.Error != nil:
		text, _ := json.Marshal(f.Error) // plain fields cannot fail
		return `{"error":` + string(text) + `}`
	case f.Body != nil:
		return `{"body":` + string(f.Body) + `}`
	}
	return "{}"
}

// finish lets the program save the store, and returns the cell's failure, if any. err is an exception
// that reached Go.
func (e *engine) finish(err error) *jsvm.Failure {
	stopped := e.memory.exhausted || e.worker.stopping.Load() && !e.settled
	e.memory.finish()
	report, finishErr := e.call("finish", stopped || err != nil)
	var failure *jsvm.Failure
	if text, _ := report.(string); text != "" {
		finishErr = json.Unmarshal([]byte(text), &failure)
	}
	if stopped {
		if failure == nil {
			failure = &jsvm.Failure{} // the runner knows why it stopped the cell
		}
		if failure.Line == 0 && err != nil {
			failure.Line = failureFromError(err).Line
		}
		return failure
	}
	if err != nil {
		return failureFromError(err)
	}
	if finishErr != nil {
		return failureFromError(finishErr)
	}
	return failure
}

// failureFromError converts an exception that reached Go without the program catching it.
func failureFromError(err error) *jsvm.Failure {
	thrown, ok := errors.AsType[*quickjs.Error](err)
	switch {
	case !ok:
		return &jsvm.Failure{Message: err.Error()}
	case thrown.Name == "SyntaxError":
		return &jsvm.Failure{Name: thrown.Name, Message: "SyntaxError: " + thrown.Message, Line: thrown.LineNumber}
	}
	failure := &jsvm.Failure{Name: thrown.Name, Message: thrown.Error()}
	if _, place, found := strings.Cut(thrown.Stack, cellFile+":"); found {
		_, _ = fmt.Sscanf(place, "%d", &failure.Line) // stays unknown otherwise
	}
	return failure
}
