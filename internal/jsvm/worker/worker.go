// Package worker is the jailed process in which cells run.
//
//	err := worker.Main(os.Stdin, os.Stdout, program)
//
// The program is the JavaScript that defines a cell's globals. Each part of it is compiled once, and evaluated in
// a new engine for every cell. That engine is built ahead: after the previous cell ends, or during
// it if it runs long. engine.go describes the contract between the program and this package.
package worker

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/text/collate"
	"modernc.org/quickjs"

	"wheelhouse/internal/api"
	"wheelhouse/internal/jail"
	"wheelhouse/internal/jsvm"
	"wheelhouse/internal/memory"
	"wheelhouse/internal/wire"
)

// inboxSize leaves room for a reply to every call that a busy cell may have open.
const inboxSize = jsvm.MaxOpenCalls

// Building the next cell's engine takes 5 to 15 ms of CPU, which should not delay the current cell.
const (
	// longCellDelay is how long a cell must have run for the build to start during it.
	longCellDelay = 100 * time.Millisecond
	// resultHeadStart is the pause after a cell, in which its result reaches the client. The next cell ends it early.
	resultHeadStart = 8 * time.Millisecond
)

// An incoming is a message from the runner, with its data.
type incoming struct {
	jsvm.Message
	data []byte
}

type worker struct {
	conn    *wire.Conn
	inbox   chan *incoming
	program jsvm.Program
	// bytecode is that of the program's main part. parts has the others that cells have loaded.
	bytecode []byte
	parts    map[string][]byte
	timeZone string

	lastCollator    *collate.Collator
	lastCollatorKey string

	// stopping and running let readMessages stop a cell that never returns to its event loop.
	stopping atomic.Bool
	running  atomic.Pointer[quickjs.VM]
}

// Main jails the process and runs cells. It exits the process when its input ends.
func Main(in io.Reader, out io.Writer, program jsvm.Program) error {
	w := &worker{conn: wire.New(in, out, jsvm.MaxMessageBytes), inbox: make(chan *incoming, inboxSize)}
	w.program, w.parts = program, map[string][]byte{}
	if err := w.warmUp(); err != nil {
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
	go w.readMessages()
	return w.runCells()
}

// warmUp compiles the program and loads the time zone. It runs before the process enters the jail,
// where no file can be opened.
func (w *worker) warmUp() error {
	vm, err := quickjs.NewVM()
	if err != nil {
		return err
	}
	defer vm.Close()
	w.timeZone = localTimeZone()
	if _, err := vm.Eval("String(new Date)", quickjs.EvalGlobal); err != nil {
		return err
	}
	w.bytecode, err = w.compilePart(vm, "main")
	return err
}

func (w *worker) compilePart(vm *quickjs.VM, name string) (bytecode []byte, err error) {
	source, err := fs.ReadFile(w.program, name+".gen.js")
	if err != nil {
		return nil, err
	}
	err = withoutLines(vm, func() (err error) {
		bytecode, err = vm.Compile(string(source), quickjs.EvalGlobal)
		return err
	})
	return bytecode, err
}

// readMessages moves messages from the runner to the inbox, and interrupts the engine on KindStop.
func (w *worker) readMessages() {
	for {
		f := new(incoming)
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

// awaitCell returns the next cell, or nil if timeout fires first.
func (w *worker) awaitCell(timeout <-chan time.Time) *incoming {
	for {
		select {
		case f := <-w.inbox:
			if f.Kind == jsvm.KindRun { // any other message came too late for the previous cell
				return f
			}
		case <-timeout:
			return nil
		}
	}
}

// runCells runs each cell in a new engine. It returns only on an error.
func (w *worker) runCells() error {
	nextEngine := func() (*engine, error) { return newEngine(w) }
	var cell *incoming
	for {
		e, err := nextEngine()
		if err != nil {
			return err
		}
		if cell == nil {
			cell = w.awaitCell(nil)
		}
		// Two engines can work at once: each has its own runtime and libc thread state, and the little
		// that they share (libc's allocator, and the wrapper's tables of host functions) is behind mutexes.
		buildOnce := sync.OnceValues(func() (*engine, error) { return newEngine(w) })
		nextEngine = buildOnce
		early := time.AfterFunc(longCellDelay, func() { _, _ = buildOnce() })
		failure := e.run(string(cell.data), string(cell.Body))
		early.Stop()
		if err := w.conn.Send(jsvm.Message{Kind: jsvm.KindDone, Failure: failure, Stays: e.stays}, nil); err != nil {
			return err
		}
		memory.ReleaseWhenIdle()
		if e.stays {
			e.runKept()
		}
		cell = w.awaitCell(time.After(resultHeadStart))
		e.close()
	}
}
