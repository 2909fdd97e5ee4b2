package jsvm

import (
	"os"
	"regexp"
	"strconv"

	"wheelhouse/internal/api"
)

var (
	// runtimeOutOfMemory matches what the Go runtime prints when the system refuses it memory.
	runtimeOutOfMemory = regexp.MustCompile(`out of memory|cannot allocate memory`)
	oomKillCount       = regexp.MustCompile(`(?m)^oom_kill (\d+)$`)
)

// oomKills returns how many processes Linux has killed for lack of memory, in any cgroup.
// It returns zero on other systems.
func oomKills() int {
	vmstat, _ := os.ReadFile("/proc/vmstat")
	match := oomKillCount.FindSubmatch(vmstat)
	if match == nil {
		return 0
	}
	count, _ := strconv.Atoi(string(match[1])) // the pattern allows only digits
	return count
}

// A crash describes a worker that exited in the middle of a cell.
type crash struct {
	// summary is the first line that the worker printed, or else its exit status.
	summary, stderr string
	// heapFull is set if the engine had refused the cell an allocation.
	heapFull bool
	// oomKilled is set if the worker ended by a signal, and the system's OOM killer has run since it started.
	oomKilled bool
}

func (c crash) failure() *Failure {
	switch {
	case c.oomKilled || runtimeOutOfMemory.MatchString(c.stderr):
		return &Failure{
			Code: api.MemoryLimit,
			Message: "the cell ran out of memory: the machine had no more to give it. " +
				"The tabs are still open. Work on less data at a time",
		}
	case c.heapFull:
		return OutOfMemory()
	}
	return &Failure{
		Code:    api.KernelFailed,
		Message: "the cell's sandbox crashed (" + c.summary + "). The tabs are still open",
	}
}

// crash describes a worker that has exited.
func (w *process) crash() crash {
	return crash{
		summary:   w.exitSummary(),
		stderr:    w.stderr.String(),
		heapFull:  w.heapFull,
		oomKilled: !w.cmd.ProcessState.Exited() && oomKills() > w.oomKillsAtStart,
	}
}
