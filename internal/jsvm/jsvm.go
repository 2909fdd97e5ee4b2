package jsvm

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/task"
)

// stopGrace is how long a worker has to end a cell that was told to stop.
// One inside a native loop cannot, and is killed.
const stopGrace = 400 * time.Millisecond

// A Host serves everything that a cell asks of the world.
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

// An Event is news for a running cell.
type Event struct {
	Name  string
	Value any
}

// A Cell is code to run, and the world that it sees.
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

// NewVM returns a Kernel that takes workers from the pool as it needs them.
func (p *Pool) NewVM() *VM { return &VM{pool: p} }

// Close ends the kernel's worker. No cell may be running.
func (k *VM) Close() {
	if k.worker != nil {
		k.worker.kill()
		k.worker = nil
	}
}

// Run runs a cell to its end, and returns nil or why it failed. When ctx ends
// the cell is stopped, whatever it is doing, and fails with the context's cause.
func (k *VM) Run(ctx context.Context, cell Cell) *Failure {
	if k.worker == nil || k.worker.hasExited() {
		k.Close()
		worker, err := k.pool.take()
		if err != nil {
			return failureOf(err)
		}
		k.worker = worker
	}

	ended := make(chan struct{})
	var helpers task.Group
	worker := k.worker
	helpers.Go(func() { worker.forward(ctx, cell, ended) })
	helpers.Go(func() { worker.enforce(ctx, ended) })
	failure, err := worker.serve(cell.Host)
	close(ended)
	if err != nil || worker.heapFull { // a worker does not give all of a full heap back to the system
		k.Close()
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

// forward sends the cell, then its events, then the order to stop if there is one.
// A failed write means that the worker has gone, which serve finds out.
func (w *process) forward(ctx context.Context, cell Cell, ended <-chan struct{}) {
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

// enforce kills a worker that does not stop when told, or that stops reading.
func (w *process) enforce(ctx context.Context, ended <-chan struct{}) {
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
			reply(
				nil,
				nil,
				api.Errorf(
					api.RunnerBusy,
					"too many calls are waiting at once (the limit is %d). Await some before starting more",
					MaxOpenCalls,
				),
			)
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
	if err != nil { // if the worker has gone, this fails too
		_ = w.send(
			Message{
				Kind:  KindReply,
				ID:    id,
				Error: api.Errorf(api.OutputLimit, "the answer cannot be handed to the cell: %v. Ask for less", err),
			},
			nil,
			nil,
		)
	}
}

func (w *process) send(m Message, body any, data []byte) error {
	return w.conn.Send(struct {
		Message
		Body any `json:"body,omitempty"`
	}{m, body}, data)
}
