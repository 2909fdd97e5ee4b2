package worker

import (
	"regexp"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"

	"wheelhouse/internal/jsvm"
)

// QuickJS reports a failed allocation by throwing an error, and making that error takes memory too.
// When the heap is full to the last byte it throws null, or an error with no message or no stack,
// or it drops a promise's rejection altogether. The worker therefore wraps the engine's allocator,
// which lets it know of every refusal, and grant the engine a little room after each one.
const (
	// errorRoom is granted after each refusal. It is enough for an error, its stack and its handler.
	errorRoom = 256 << 10
	// hardLimit ends those grants. A cell that keeps catching the error and allocating is stopped there.
	hardLimit = jsvm.MemoryBytes + 16<<20
	// finishLimit leaves the program room to save the store after the cell has filled the heap.
	finishLimit = jsvm.MemoryBytes + jsvm.MemoryBytes/4
)

// mentionsMemory matches the engine's messages for a failed allocation, and for a string or a
// buffer that it refuses to try because of its size.
var mentionsMemory = regexp.MustCompile(
	`(?i)out of memory|string too long|invalid string length|invalid array buffer length`,
)

// A memoryWatch follows the allocations of the engine that runs a cell.
type memoryWatch struct {
	state   *lib.TJSMallocState
	malloc  mallocFunc
	realloc reallocFunc
	// onFirstRefusal and onExhausted are called from inside the allocator, and must not use the engine.
	onFirstRefusal, onExhausted func()

	// refused is set once an allocation has failed, and exhausted once the cell has reached hardLimit.
	refused, exhausted bool
	// finishing is set once the cell has ended, after which the limit stays at finishLimit.
	finishing bool
}

// watched belongs to the engine that is running a cell. The engine that is being built for the
// next cell still has the plain allocator, so only one goroutine uses this variable.
var watched *memoryWatch

// watchMemory wraps the allocator of an engine that is about to run a cell.
func watchMemory(heap allocator, onFirstRefusal, onExhausted func()) *memoryWatch {
	watched = &memoryWatch{
		state: heap.state, malloc: *heap.malloc, realloc: *heap.realloc,
		onFirstRefusal: onFirstRefusal, onExhausted: onExhausted,
	}
	*heap.malloc, *heap.realloc = watchedMalloc, watchedRealloc
	return watched
}

func watchedMalloc(tls *libc.TLS, state uintptr, size libc.Tsize_t) uintptr {
	block := watched.malloc(tls, state, size)
	watched.adjustLimit(block != 0)
	return block
}

func watchedRealloc(tls *libc.TLS, state, old uintptr, size libc.Tsize_t) uintptr {
	block := watched.realloc(tls, state, old, size)
	watched.adjustLimit(block != 0 || size == 0) // a size of zero frees the block
	return block
}

// adjustLimit updates the engine's limit after an allocation.
func (m *memoryWatch) adjustLimit(succeeded bool) {
	used := m.state.Fmalloc_size
	if succeeded {
		if used < jsvm.MemoryBytes-errorRoom && !m.finishing {
			m.state.Fmalloc_limit = jsvm.MemoryBytes
		}
		return
	}
	if !m.refused {
		m.refused = true
		m.onFirstRefusal()
	}
	if m.finishing {
		return
	}
	m.state.Fmalloc_limit = max(jsvm.MemoryBytes, min(used, hardLimit)+errorRoom)
	if used >= hardLimit {
		m.exhausted = true
		m.onExhausted()
	}
}

// finish raises the limit so that the program can save the store and report the cell's result.
func (m *memoryWatch) finish() {
	m.finishing = true
	m.state.Fmalloc_limit = finishLimit
}

// keep sets the limit of an engine that is kept. onRefusal must end the process.
func (m *memoryWatch) keep(onRefusal func()) {
	m.refused, m.onFirstRefusal = false, onRefusal
	m.state.Fmalloc_limit = jsvm.KeptMemoryBytes
}

// classify gives a cell's failure the code memory_limit if a lack of memory led to it.
func (m *memoryWatch) classify(failure *jsvm.Failure) *jsvm.Failure {
	if failure == nil || failure.Code != "" {
		return failure
	}
	outOfMemory := jsvm.OutOfMemory()
	outOfMemory.Line = failure.Line
	fromEngine := failure.Name == "InternalError" || failure.Name == "RangeError"
	switch {
	case m.exhausted, mentionsMemory.MatchString(failure.Message) && (m.refused || fromEngine):
		return outOfMemory
	case m.refused: // the cell caught the engine's error, and may have thrown another instead
		outOfMemory.Message = failure.Message + "\nBefore that, " + outOfMemory.Message
		return outOfMemory
	}
	return failure
}
