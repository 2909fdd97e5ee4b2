// Package worker is the jailed process in which cells run.
//
//	err := worker.Main(os.Stdin, os.Stdout, program)
//
// The program is JavaScript that builds what a cell sees. It is compiled once,
// and evaluated in a new engine for every cell, after the last one or while a long
// one waits. Its contract with this package is in engine.go.
package worker

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/text/collate"
	"modernc.org/quickjs"

	"wheelhouse/internal/api"
	"wheelhouse/internal/jail"
	"wheelhouse/internal/jsvm"
	"wheelhouse/internal/wire"
)

// inboxFrames is room for the reply to every call that a busy cell may have open.
const inboxFrames = jsvm.MaxOpenCalls

// Building an engine takes a core for 5 ms. That is done during a cell that is long enough not to notice, or else once the result has had a head start.
const (
	longCell  = 100 * time.Millisecond
	headStart = time.Millisecond
)

// A frame is a message from the runner, with its data.
type frame struct {
	jsvm.Message
	data []byte
}

type worker struct {
	conn     *wire.Conn
	inbox    chan *frame
	bytecode []byte
	timeZone string

	collation    *collate.Collator
	collationKey string

	// These let the reader stop a cell that never returns to its event loop.
	stopping atomic.Bool
	running  atomic.Pointer[quickjs.VM]
}

// Main jails the process and runs cells. It exits the process when its input ends.
func Main(in io.Reader, out io.Writer, program string) error {
	w := &worker{conn: wire.New(in, out, jsvm.MaxMessageBytes), inbox: make(chan *frame, inboxFrames)}
	if err := w.warmUp(program); err != nil {
		return fmt.Errorf("preparing the engine: %w", err)
	}
	if err := jail.Enter(); err != nil {
		return w.conn.Send(
			jsvm.Message{
				Kind: jsvm.KindReady,
				Error: api.Errorf(api.KernelFailed, "no cell can run, because the sandbox "+
					"cannot start: %v. It needs a Linux kernel with seccomp filters; in a container, allow the "+
					"seccomp system call", err),
			},
			nil,
		)
	}
	if err := w.conn.Send(jsvm.Message{Kind: jsvm.KindReady}, nil); err != nil {
		return err
	}
	go w.read()
	e, err := newEngine(w)
	for err == nil {
		e, err = w.runNext(e)
	}
	return err
}

// warmUp does all that needs files, before the jail closes.
func (w *worker) warmUp(program string) error {
	vm, err := quickjs.NewVM()
	if err != nil {
		return err
	}
	defer vm.Close()
	w.timeZone = localTimeZone()
	if _, err := vm.Eval("String(new Date)", quickjs.EvalGlobal); err != nil {
		return err
	}
	return withoutLines(vm, func() (err error) {
		w.bytecode, err = vm.Compile(program, quickjs.EvalGlobal)
		return err
	})
}

func (w *worker) read() {
	for {
		f := new(frame)
		var err error
		f.data, err = w.conn.Receive(&f.Message)
		if err != nil {
			os.Exit(0) // the runner has gone, and the cell may be in a loop that nothing else ends
		}
		switch f.Kind {
		case jsvm.KindRun:
			w.stopping.Store(false)
		case jsvm.KindStop:
			w.stopping.Store(true)
			if vm := w.running.Load(); vm != nil {
				vm.Interrupt()
			}
		}
		w.inbox <- f
	}
}

// runNext runs a cell in an engine, and returns the engine for the one after it.
func (w *worker) runNext(e *engine) (*engine, error) {
	run := <-w.inbox
	for run.Kind != jsvm.KindRun { // the rest is late news for the last cell
		run = <-w.inbox
	}
	next := sync.OnceValues(func() (*engine, error) { return newEngine(w) })
	// Two engines can work at once: each has its own runtime and libc thread state, and the little
	// that they share (libc's allocator, and the wrapper's tables of host functions) is behind mutexes.
	early := time.AfterFunc(longCell, func() { _, _ = next() })
	failure := e.run(string(run.data), string(run.Body))
	early.Stop()
	if err := w.conn.Send(jsvm.Message{Kind: jsvm.KindDone, Failure: failure}, nil); err != nil {
		return nil, err
	}
	time.Sleep(headStart)
	e.close()
	return next()
}
