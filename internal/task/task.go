// Package task runs goroutines whose panic is logged, and does not end the process.
// One runner serves many sessions, so a bug that one of them meets must not end the others.
//
//	var tasks task.Group
//	tasks.Go(work)
//	tasks.Wait()
package task

import (
	"log/slog"
	"runtime/debug"
	"sync"
)

// Run calls work, and reports whether it returned without a panic.
func Run(work func()) (returned bool) {
	defer func() {
		if fault := recover(); fault != nil {
			slog.Error("panic", "fault", fault, "stack", string(debug.Stack()))
		}
	}()
	work()
	return true
}

// Go is Run in a new goroutine.
func Go(work func()) { go Run(work) }

// A Group is a sync.WaitGroup whose goroutines use Run. The zero value is ready.
type Group struct{ sync.WaitGroup }

// Go runs work in a new goroutine that Wait waits for.
func (g *Group) Go(work func()) { g.WaitGroup.Go(func() { Run(work) }) }
