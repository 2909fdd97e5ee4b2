package jsvm

import (
	"sync"
	"sync/atomic"

	"wheelhouse/internal/api"
	"wheelhouse/internal/textutil"
)

// maxQueuedEvents bounds the events that wait for one engine.
const maxQueuedEvents = 4096

// An Engine is the runner's handle on the JavaScript engine of one cell.
//
// An engine usually ends with its cell. If the cell has left handlers, the engine is kept, along with
// its worker, until Close. The VM then takes another worker for its next cell.
type Engine struct {
	worker *process
	// hasEvents wakes sendEvents.
	hasEvents chan struct{}
	// ended is closed when the engine has gone.
	ended  chan struct{}
	isKept atomic.Bool
	// openCalls and openBytes count the requests that have no reply yet.
	openCalls, openBytes atomic.Int64

	// writing is held while anything is written for the engine, and guards isDetached.
	writing    sync.Mutex
	isDetached bool

	// mu guards events.
	mu     sync.Mutex
	events []Event
}

func newEngine(worker *process) *Engine {
	return &Engine{worker: worker, hasEvents: make(chan struct{}, 1), ended: make(chan struct{})}
}

// IsKept reports whether the engine has outlasted its cell.
func (e *Engine) IsKept() bool { return e.isKept.Load() }

// Close ends an engine that was kept, and waits until its Host has been told.
func (e *Engine) Close() {
	if e.IsKept() {
		e.worker.kill()
		<-e.ended
	}
}

// Send queues an event, and reports whether there was room. It never waits. The event reaches the
// engine before any reply that is made afterwards.
func (e *Engine) Send(event Event) bool {
	select {
	case <-e.ended:
		return false
	default:
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.events) >= maxQueuedEvents {
		return false
	}
	e.events = append(e.events, event)
	select {
	case e.hasEvents <- struct{}{}:
	default:
	}
	return true
}

func (e *Engine) sendEvents() {
	for {
		select {
		case <-e.hasEvents:
			_ = e.write(nil, nil, nil)
		case <-e.ended:
			return
		}
	}
}

// write sends the queued events and then m, unless that is nil. A failure means that the message is too
// large, or that the worker has exited, which serve detects.
func (e *Engine) write(m *Message, body any, data []byte) error {
	e.writing.Lock()
	defer e.writing.Unlock()
	if e.isDetached {
		return nil
	}
	e.mu.Lock()
	events := e.events
	e.events = nil
	e.mu.Unlock()
	for _, event := range events {
		_ = e.worker.send(Message{Kind: KindEvent, Method: event.Name}, event.Value, nil)
	}
	if m == nil {
		return nil
	}
	return e.worker.send(*m, body, data)
}

// detach makes sure that nothing more for this engine reaches the worker, which may run another cell.
func (e *Engine) detach() {
	e.writing.Lock()
	defer e.writing.Unlock()
	e.isDetached = true
	close(e.ended)
}

// serve hands the engine's requests to its host, and returns the message that ends the cell.
func (e *Engine) serve(host Host) (done Message, err error) {
	for {
		var m Message
		data, err := e.worker.conn.Receive(&m)
		switch {
		case err != nil:
			return done, err
		case m.Kind == KindReady && m.Error != nil:
			return done, api.Errorf(api.KernelFailed, "%s", m.Error.Message)
		case m.Kind == KindDone:
			return m, nil
		case m.Kind == KindHeapFull:
			e.worker.heapFull = true
		case m.Kind == KindCall:
			e.serveCall(host, m, data)
		}
	}
}

func (e *Engine) serveCall(host Host, m Message, data []byte) {
	size := int64(len(m.Body) + len(data))
	calls, bytes := e.openCalls.Add(1), e.openBytes.Add(size)
	reply := func(value any, data []byte, failure *api.Error) {
		e.openCalls.Add(-1)
		e.openBytes.Add(-size)
		if m.ID != 0 {
			e.reply(m.ID, value, data, failure)
		}
	}
	if calls > MaxOpenCalls || bytes > maxOpenBytes {
		const message = "too many calls are waiting at once (the limit is %d). Await some before starting more"
		reply(nil, nil, api.Errorf(api.RunnerBusy, message, MaxOpenCalls))
		return
	}
	host.Serve(&Request{ID: m.ID, Method: m.Method, Params: m.Body, Data: data, Reply: reply})
}

func (e *Engine) reply(id int, value any, data []byte, failure *api.Error) {
	if failure != nil {
		value, data = nil, nil
	}
	if err := e.write(&Message{Kind: KindReply, ID: id, Error: failure}, value, data); err != nil {
		// Either the reply is too large, or the worker has exited and this write fails as well.
		failure = api.Errorf(api.OutputLimit, "the answer cannot be handed to the cell: %v. Ask for less", err)
		_ = e.write(&Message{Kind: KindReply, ID: id, Error: failure}, nil, nil)
	}
}

// serveKept serves an engine after its cell, until its worker ends.
func (e *Engine) serveKept(host Host) {
	done, err := e.serve(host)
	e.worker.kill()
	why := "its sandbox crashed"
	if err == nil && done.Failure != nil {
		why = textutil.Ellipsize(done.Failure.Message, 200)
	}
	host.Lost(why)
	e.detach()
}
