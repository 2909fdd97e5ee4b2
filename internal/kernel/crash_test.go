package kernel

import (
	"testing"

	"wheelhouse/internal/node"
)

func TestAWorkerThatDiedOfMemoryIsNamed(t *testing.T) {
	for name, test := range map[string]struct {
		crash crash
		want  node.Code
	}{
		"the OOM killer":      {crash{summary: "signal: killed", oomKilled: true}, node.MemoryLimit},
		"an rlimit":           {crash{stderr: "fatal error: runtime: out of memory"}, node.MemoryLimit},
		"a fault in the heap": {crash{stderr: "unexpected fault address 0x8", heapFull: true}, node.MemoryLimit},
		"another kill":        {crash{summary: "signal: killed"}, node.KernelFailed},
	} {
		if got := test.crash.failure(); got.Code != test.want {
			t.Errorf("%s: got %+v, want the code %s", name, got, test.want)
		}
	}
}
