package worker

import (
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"wheelhouse/internal/jsvm"
)

// This file runs an engine whose cell has ended, for as long as the runner needs the cell's handlers.

const (
	// maxTurn is how long a handler may run without a pause before it is interrupted.
	maxTurn = 5 * time.Second
	// maxBusyTime bounds the work of a kept engine between two events. Timers could otherwise keep it
	// busy for ever. It also ends a loop in native code, which cannot be interrupted.
	maxBusyTime = 10 * time.Second
)

// callHandler passes the program an event that calls a handler. A handler that is interrupted has
// failed, which the program or else the runner's own time limit reports.
func (e *engine) callHandler(f *incoming) error {
	var wasInterrupted atomic.Bool
	watchdog := time.AfterFunc(maxTurn, func() {
		wasInterrupted.Store(true)
		e.vm.Interrupt()
	})
	defer watchdog.Stop()
	_, err := e.call("event", f.Method, string(f.Body))
	if wasInterrupted.Load() {
		return nil
	}
	return err
}

// runKept never returns. It exits the process if the handlers pass one of their limits.
func (e *engine) runKept() {
	outOfMemory := fmt.Sprintf("its cell's variables took over %d MiB", jsvm.KeptMemoryBytes>>20)
	collectGarbage(e.vm)
	if heapBytes(e.vm) > jsvm.KeptMemoryBytes {
		e.worker.exit(outOfMemory)
	}
	e.memory.keep(func() { e.worker.exit(outOfMemory) })

	var busy time.Duration
	for {
		f := e.next()
		e.worker.stopping.Store(false) // a stop that was meant for the cell may come after its end
		if f != nil && f.Kind == jsvm.KindEvent {
			busy = 0
		}
		began := time.Now()
		interrupting := time.AfterFunc(maxTurn, e.vm.Interrupt)
		exiting := time.AfterFunc(maxBusyTime-busy, func() {
			e.worker.exit(fmt.Sprintf("its cell's handlers ran for %s with nothing to handle", maxBusyTime))
		})
		// An exception that reaches Go is an interrupt, after which the engine can go on.
		_ = e.deliver(f)
		for _, err := e.vm.ExecutePendingJobs(); err != nil; {
			_, err = e.vm.ExecutePendingJobs()
		}
		_, _ = e.call("idle")
		interrupting.Stop()
		exiting.Stop()
		// Short turns are not counted, so that a mock may send a message every second for hours.
		if turn := time.Since(began); turn > 5*time.Millisecond || f != nil {
			busy += turn
		}
	}
}

// exit tells the runner why the engine is ending.
func (w *worker) exit(why string) {
	_ = w.conn.Send(jsvm.Message{Kind: jsvm.KindDone, Failure: &jsvm.Failure{Message: why}}, nil)
	os.Exit(0)
}
