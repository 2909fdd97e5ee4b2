package jsvm

import (
	"context"
	"encoding/json"
	"sync/atomic"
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
}

// A Request is a call from a cell. Every field is untrusted.
type Request struct {
	Method string
	Params json.RawMessage
	Data   []byte
	// Reply must be called once, from any goroutine, before the next cell runs.
	Reply func(value any, data []byte, err *api.Error)
}

// An Event is a notification for a running cell, such as a page event.
type Event struct {
	Name  string
	Value any
}

// A Cell is code to run, with the host and the events that it can use.
type Cell struct {
	Code string
	// Setup is handed to the worker's program before the code runs.
	Setup  any
	Host   Host
	Events <-chan *Event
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

	ended := make(chan struct{})
	var helpers task.Group
	worker := vm.worker
	helpers.Go(func() { worker.sendCell(ctx, cell, ended) })
	helpers.Go(func() { worker.killIfStuck(ctx, ended) })
	failure, err := worker.serve(cell.Host)
	close(ended)
	if err != nil || worker.heapFull { // a worker does not give all of a full heap back to the system
		vm.Close()
	}
	helpers.Wait()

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

// sendCell sends the cell to the worker, then its events, and a stop message if ctx ends. It ignores
// failed writes: they mean that the worker has exited, which serve detects.
func (w *process) sendCell(ctx context.Context, cell Cell, ended <-chan struct{}) {
	_ = w.send(Message{Kind: KindRun}, cell.Setup, []byte(cell.Code))
	for {
		select {
		case event := <-cell.Events:
			_ = w.send(Message{Kind: KindEvent, Method: event.Name}, event.Value, nil)
		case <-ctx.Done():
			_ = w.send(Message{Kind: KindStop}, nil, nil)
			return
		case <-ended:
			return
		}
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

// serve hands the cell's requests to its host until the cell is done.
func (w *process) serve(host Host) (*Failure, error) {
	var openCalls, openBytes atomic.Int64
	for {
		var m Message
		data, err := w.conn.Receive(&m)
		switch {
		case err != nil:
			return nil, err
		case m.Kind == KindReady && m.Error != nil:
			return nil, api.Errorf(api.KernelFailed, "%s", m.Error.Message)
		case m.Kind == KindDone:
			return m.Failure, nil
		case m.Kind == KindHeapFull:
			w.heapFull = true
			continue
		case m.Kind != KindCall:
			continue
		}

		size := int64(len(m.Body) + len(data))
		calls, bytes := openCalls.Add(1), openBytes.Add(size)
		reply := func(value any, data []byte, failure *api.Error) {
			openCalls.Add(-1)
			openBytes.Add(-size)
			if m.ID != 0 {
				w.reply(m.ID, value, data, failure)
			}
		}
		if calls > MaxOpenCalls || bytes > maxOpenBytes {
			const message = "too many calls are waiting at once (the limit is %d). Await some before starting more"
			reply(nil, nil, api.Errorf(api.RunnerBusy, message, MaxOpenCalls))
			continue
		}
		host.Serve(&Request{Method: m.Method, Params: m.Body, Data: data, Reply: reply})
	}
}

func (w *process) reply(id int, value any, data []byte, failure *api.Error) {
	if failure != nil {
		value, data = nil, nil
	}
	err := w.send(Message{Kind: KindReply, ID: id, Error: failure}, value, data)
	if err != nil {
		// Either the reply is too large, or the worker has exited and this send fails as well.
		failure = api.Errorf(api.OutputLimit, "the answer cannot be handed to the cell: %v. Ask for less", err)
		_ = w.send(Message{Kind: KindReply, ID: id, Error: failure}, nil, nil)
	}
}

func (w *process) send(m Message, body any, data []byte) error {
	return w.conn.Send(struct {
		Message
		Body any `json:"body,omitempty"`
	}{m, body}, data)
}
