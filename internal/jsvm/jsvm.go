package jsvm

import (
	"context"
	"encoding/json"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/task"
)

// stopGrace is how long a worker has to end a cell that was told to stop. A worker that is inside a
// loop in native code cannot do so, and is killed.
const stopGrace = 400 * time.Millisecond

// A Host handles a cell's requests, which are its only access to anything outside the worker.
type Host interface {
	// Serve is called for each request, in the order that the cell made them. It
	// must not block: slow work belongs in a goroutine that replies when done.
	Serve(*Request)
	// Lost is called when an engine that was kept has ended. why completes "it was lost, because".
	Lost(why string)
}

// A Request is a call from a cell. Every field is untrusted.
type Request struct {
	// ID is the engine's own number for it, or zero if it wants no reply.
	ID     int
	Method string
	Params json.RawMessage
	Data   []byte
	// Reply may be called once, from any goroutine.
	Reply func(value any, data []byte, err *api.Error)
}

// An Event is a notification for an engine, such as a page event.
type Event struct {
	Name  string
	Value any
}

// A Cell is code to run, with the host that it can use.
type Cell struct {
	Code string
	// Setup is handed to the worker's program before the code runs.
	Setup any
	// NewHost is called before the code runs, unless no worker can be had.
	NewHost func(*Engine) Host
}

// A VM runs one session's cells, one at a time. Its workers serve no other session.
type VM struct {
	pool   *Pool
	worker *process
}

// NewVM returns a VM that takes workers from the pool as it needs them.
func (p *Pool) NewVM() *VM { return &VM{pool: p} }

// Close ends the VM's worker. No cell may be running.
func (vm *VM) Close() {
	if vm.worker != nil {
		vm.worker.kill()
		vm.worker = nil
	}
}

// Run runs a cell to its end, and returns nil or why it failed. When ctx ends
// the cell is stopped, whatever it is doing, and fails with the context's cause.
func (vm *VM) Run(ctx context.Context, cell Cell) *Failure {
	if vm.worker == nil || vm.worker.hasExited() {
		vm.Close()
		worker, err := vm.pool.take()
		if err != nil {
			return failureOf(err)
		}
		vm.worker = worker
	}

	worker := vm.worker
	engine := newEngine(worker)
	host := cell.NewHost(engine)
	ended := make(chan struct{})
	var helpers task.Group
	helpers.Go(func() { engine.sendCell(ctx, cell, ended) })
	helpers.Go(func() { worker.killIfStuck(ctx, ended) })
	done, err := engine.serve(host)
	close(ended)
	mustEnd := err != nil || worker.heapFull // a worker does not give all of a full heap back to the system
	if mustEnd {
		vm.Close()
	}
	helpers.Wait()
	if done.Stays && !mustEnd {
		engine.isKept.Store(true)
		task.Go(func() { engine.serveKept(host) })
		vm.worker, _ = vm.pool.take() // on failure, the next Run tries again and reports the error
	} else {
		engine.detach()
	}

	failure := done.Failure
	switch {
	case ctx.Err() != nil && (err != nil || failure != nil):
		stopped := failureOf(context.Cause(ctx))
		if failure != nil {
			stopped.Line, stopped.Waiting = failure.Line, failure.Waiting
		}
		return stopped
	case api.HasCode(err, api.KernelFailed):
		return failureOf(err)
	case err != nil:
		return worker.crash().failure()
	}
	return failure
}

func failureOf(err error) *Failure {
	e := api.AsError(err, api.Cancelled)
	return &Failure{Code: e.Code, Message: e.Message}
}

// sendCell sends the cell to the worker, and a stop message if ctx ends. It ignores failed writes: they
// mean that the worker has exited, which serve detects.
func (e *Engine) sendCell(ctx context.Context, cell Cell, ended <-chan struct{}) {
	_ = e.worker.send(Message{Kind: KindRun}, cell.Setup, []byte(cell.Code))
	task.Go(e.sendEvents)
	select {
	case <-ctx.Done():
		_ = e.worker.send(Message{Kind: KindStop}, nil, nil)
	case <-ended:
	}
}

// killIfStuck kills the worker if the cell is still running stopGrace after ctx has ended. That also
// covers a worker that has stopped reading its pipe.
func (w *process) killIfStuck(ctx context.Context, ended <-chan struct{}) {
	select {
	case <-ended:
		return
	case <-ctx.Done():
	}
	select {
	case <-ended:
	case <-time.After(stopGrace):
		w.kill()
	}
}

func (w *process) send(m Message, body any, data []byte) error {
	return w.conn.Send(struct {
		Message
		Body any `json:"body,omitempty"`
	}{m, body}, data)
}
