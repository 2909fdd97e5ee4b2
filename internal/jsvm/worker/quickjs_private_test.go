package worker

import (
	"reflect"
	"strings"
	"testing"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
	"modernc.org/quickjs"
)

const upgradeAdvice = "An upgrade of modernc.org/quickjs has changed what quickjs_private.go relies on: update that file"

// requirePrivateFields fails the test unless each private field has the expected name and type.
func requirePrivateFields(t *testing.T) {
	t.Helper()
	vm, value := reflect.TypeFor[quickjs.VM](), reflect.TypeFor[quickjs.Value]()
	for _, field := range []struct {
		owner reflect.Type
		path  []string
		want  reflect.Type
	}{
		{vm, []string{vmRuntimeField, runtimeTLSField}, reflect.TypeFor[*libc.TLS]()},
		{vm, []string{vmRuntimeField, runtimePointerField}, reflect.TypeFor[uintptr]()},
		{value, []string{rawValueField}, reflect.TypeFor[lib.TJSValue]()},
	} {
		name := field.owner.String() + "." + strings.Join(field.path, ".")
		got := reflect.PointerTo(field.owner)
		for _, step := range field.path {
			if got.Kind() != reflect.Pointer || got.Elem().Kind() != reflect.Struct {
				t.Fatalf("%s is no longer reached through a pointer to a struct. %s", name, upgradeAdvice)
			}
			found, ok := got.Elem().FieldByName(step)
			if !ok {
				t.Fatalf("%s no longer exists. %s", name, upgradeAdvice)
			}
			got = found.Type
		}
		if got != field.want {
			t.Fatalf("%s is now a %s, not a %s. %s", name, got, field.want, upgradeAdvice)
		}
	}
}

func TestQuickJSPrivateFieldsAreAsExpected(t *testing.T) {
	requirePrivateFields(t)
	vm, err := quickjs.NewVM()
	if err != nil {
		t.Fatal(err)
	}
	defer vm.Close()
	eval := func(code string) any {
		t.Helper()
		result, err := vm.Eval(code, quickjs.EvalGlobal)
		if err != nil {
			t.Fatal(err)
		}
		return result
	}

	vm.SetMemoryLimit(64 << 20)
	heap := allocatorOf(vm)
	if heap.state.Fmalloc_limit != 64<<20 {
		t.Fatalf("allocatorOf does not find the memory limit. %s", upgradeAdvice)
	}
	watchMemory(heap, func() {}, func() {})
	before := heapBytes(vm)
	eval("var large = new ArrayBuffer(1 << 20); 0")
	if grown := heapBytes(vm) - before; grown < 1<<20 || heap.state.Fmalloc_limit == 64<<20 {
		t.Errorf("heapBytes or the wrapped allocator missed an allocation. %s", upgradeAdvice)
	}

	handler, err := vm.EvalValue("var seen; (_, reason) => { seen = reason }", quickjs.EvalGlobal)
	if err != nil {
		t.Fatal(err)
	}
	defer handler.Free()
	trackRejections(vm, &handler)
	defer trackRejections(vm, nil)
	if eval("Promise.reject('no'); seen") != "no" {
		t.Errorf("trackRejections missed a rejection. %s", upgradeAdvice)
	}
}
