package worker

import (
	"reflect"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
	"modernc.org/quickjs"
)

// QuickJS has features that its Go wrapper does not expose, so this file reaches the engine through
// the wrapper's private fields. It is the only file of the package that uses reflect or unsafe.
// TestQuickJSPrivateFieldsAreAsExpected fails if an upgrade changes the fields.
const (
	vmRuntimeField      = "runtime"  // of quickjs.VM
	runtimeTLSField     = "tls"      // of that runtime
	runtimePointerField = "cRuntime" // of that runtime
	rawValueField       = "v"        // of quickjs.Value
)

// runtimeOf returns the libc thread state and the JSRuntime pointer that libquickjs functions take.
func runtimeOf(vm *quickjs.VM) (*libc.TLS, uintptr) {
	runtime := reflect.ValueOf(vm).Elem().FieldByName(vmRuntimeField).Elem()
	tls := (*libc.TLS)(runtime.FieldByName(runtimeTLSField).UnsafePointer())
	return tls, uintptr(runtime.FieldByName(runtimePointerField).Uint())
}

type (
	mallocFunc  = func(tls *libc.TLS, state uintptr, size libc.Tsize_t) uintptr
	reallocFunc = func(tls *libc.TLS, state, block uintptr, size libc.Tsize_t) uintptr
)

// An allocator points into a JSRuntime. Writing through its fields changes how the engine allocates.
type allocator struct {
	state   *lib.TJSMallocState
	malloc  *mallocFunc
	realloc *reallocFunc
}

func allocatorOf(vm *quickjs.VM) allocator {
	_, runtime := runtimeOf(vm)
	context := &(*(**lib.TJSRuntime)(unsafe.Pointer(&runtime))).Fmalloc_ctx
	// The translated C keeps a Go function value in each of its function pointers.
	return allocator{
		state:   &context.Fmalloc_state,
		malloc:  (*mallocFunc)(unsafe.Pointer(&context.Fmf.Fjs_malloc)),
		realloc: (*reallocFunc)(unsafe.Pointer(&context.Fmf.Fjs_realloc)),
	}
}

// heapBytes returns how much memory the engine has allocated.
func heapBytes(vm *quickjs.VM) int64 {
	tls, runtime := runtimeOf(vm)
	var usage lib.TJSMemoryUsage
	size := int(unsafe.Sizeof(usage))
	out := tls.Alloc(size)
	defer tls.Free(size)
	lib.XJS_ComputeMemoryUsage(tls, runtime, out)
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&usage)), size), libc.GoBytes(out, size))
	return usage.Fmalloc_size
}

func collectGarbage(vm *quickjs.VM) { lib.XJS_RunGC(runtimeOf(vm)) }

// withoutLines runs compile so that the code it compiles has no line numbers.
// Every line in a stack trace is then a line of the cell.
func withoutLines(vm *quickjs.VM, compile func() error) error {
	tls, runtime := runtimeOf(vm)
	lib.XJS_SetStripInfo(tls, runtime, lib.MJS_STRIP_DEBUG)
	defer lib.XJS_SetStripInfo(tls, runtime, 0)
	return compile()
}

// onRejection is the program's rejection handler. It can be global because a worker runs one cell at
// a time.
var onRejection lib.TJSValue

// trackRejections makes vm call handler(promise, reason) for an unhandled rejection, and
// handler(promise) if that rejection is handled later. A nil handler stops the tracking. This is
// the only way to learn of a failure inside an async function that the cell did not await.
func trackRejections(vm *quickjs.VM, handler *quickjs.Value) {
	tls, runtime := runtimeOf(vm)
	var callback uintptr
	if handler != nil {
		onRejection = *(*lib.TJSValue)(reflect.ValueOf(handler).Elem().FieldByName(rawValueField).Addr().UnsafePointer())
		fn := reportRejection
		callback = *(*uintptr)(unsafe.Pointer(&fn)) // the translated C's form of a function pointer
	}
	lib.XJS_SetHostPromiseRejectionTracker(tls, runtime, callback, 0)
}

func reportRejection(tls *libc.TLS, ctx uintptr, promise, reason lib.TJSValue, handled int32, _ uintptr) {
	args := []lib.TJSValue{promise, reason}
	if handled != 0 {
		args = args[:1]
	}
	size := len(args) * int(unsafe.Sizeof(promise))
	argv := tls.Alloc(size)
	defer tls.Free(size)
	copy(libc.GoBytes(argv, size), unsafe.Slice((*byte)(unsafe.Pointer(&args[0])), size))
	lib.XFreeValue(tls, ctx, lib.XJS_Call(tls, ctx, onRejection, onRejection, int32(len(args)), argv))
}
