package worker

import (
	"reflect"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
	"modernc.org/quickjs"
)

// QuickJS has features that its Go wrapper does not expose, so this file
// reaches the engine through the wrapper's private fields. The tests of cells
// fail if an upgrade moves them.

func runtimeOf(vm *quickjs.VM) (*libc.TLS, uintptr) {
	runtime := reflect.ValueOf(vm).Elem().FieldByName("runtime").Elem()
	return (*libc.TLS)(runtime.FieldByName("tls").UnsafePointer()), uintptr(runtime.FieldByName("cRuntime").Uint())
}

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

// withoutLines runs compile so that the code it compiles has no line numbers.
// Every line in a stack trace is then a line of the cell.
func withoutLines(vm *quickjs.VM, compile func() error) error {
	tls, runtime := runtimeOf(vm)
	lib.XJS_SetStripInfo(tls, runtime, lib.MJS_STRIP_DEBUG)
	defer lib.XJS_SetStripInfo(tls, runtime, 0)
	return compile()
}

// onRejection is the program's handler. A worker runs one engine at a time.
var onRejection lib.TJSValue

// trackRejections has vm call handler(promise, reason) for a rejection that nothing
// handles, and handler(promise) if something later does. A nil handler ends that.
// It is the only way to learn of a failure inside an async function that nobody awaited.
func trackRejections(vm *quickjs.VM, handler *quickjs.Value) {
	tls, runtime := runtimeOf(vm)
	var callback uintptr
	if handler != nil {
		onRejection = *(*lib.TJSValue)(reflect.ValueOf(handler).Elem().FieldByName("v").Addr().UnsafePointer())
		fn := reportRejection
		callback = *(*uintptr)(unsafe.Pointer(&fn)) // how the translated C calls a function pointer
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
