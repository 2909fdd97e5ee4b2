// Package memory keeps a process small between calls, without slowing the calls.
//
//	defer memory.ReleaseWhenIdle() // in the code that serves a call
//
// A screenshot or a large snapshot allocates more than an idle process holds. A GOGC low enough to keep the heap
// near its idle size would cost such a call a quarter more CPU. So the heap may grow during a call, and is
// shrunk afterwards.
package memory

import (
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// idleDelay is how long after the last call the memory is released.
	idleDelay = 250 * time.Millisecond
	// maxLiveBytes is the size from which a heap takes too long to collect after every call. While it stays
	// that large, it is left to Go's own scavenger.
	maxLiveBytes = 16 << 20
)

var idleTimer = sync.OnceValue(func() *time.Timer { return time.AfterFunc(idleDelay, release) })

// ReleaseWhenIdle returns the unused heap to the system soon, unless it is called again first.
func ReleaseWhenIdle() { idleTimer().Reset(idleDelay) }

// wasLarge is set if the heap was large straight after the last release. isLarge alone would not do, since the
// last collection may have run in the middle of a large call.
var wasLarge atomic.Bool

func release() {
	if !wasLarge.Load() || !isLarge() {
		debug.FreeOSMemory()
		wasLarge.Store(isLarge())
	}
}

// isLarge reports whether more than maxLiveBytes were in use at the last collection.
func isLarge() bool { return readMetric("/gc/heap/live:bytes") > maxLiveBytes }

func readMetric(name string) uint64 {
	samples := []metrics.Sample{{Name: name}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}
