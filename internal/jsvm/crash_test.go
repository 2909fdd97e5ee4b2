package jsvm

import (
	"testing"

	"wheelhouse/internal/api"
)

func TestACrashFromLackOfMemoryReportsTheMemoryLimit(t *testing.T) {
	for name, test := range map[string]struct {
		crash crash
		want  api.Code
	}{
		"the OOM killer":      {crash{summary: "signal: killed", oomKilled: true}, api.MemoryLimit},
		"an rlimit":           {crash{stderr: "fatal error: runtime: out of memory"}, api.MemoryLimit},
		"a fault in the heap": {crash{stderr: "unexpected fault address 0x8", heapFull: true}, api.MemoryLimit},
		"another kill":        {crash{summary: "signal: killed"}, api.KernelFailed},
	} {
		if got := test.crash.failure(); got.Code != test.want {
			t.Errorf("%s: got %+v, want the code %s", name, got, test.want)
		}
	}
}
