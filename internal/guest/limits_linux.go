package guest

import (
	"context"
	"os"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"wheelhouse/internal/api"
)

// The threads that a guest and a supervisor start in advance. See reserveThreads.
const (
	guestThreads      = 12
	supervisorThreads = 3
)

// reserveThreads starts idle threads, which the Go runtime keeps for later. A Go program crashes if
// it needs a thread while its cgroup is at the limit on processes. The program is also held to that
// many processors, since each may need a thread.
func reserveThreads(count, processors int) {
	runtime.GOMAXPROCS(min(processors, runtime.GOMAXPROCS(0)))
	var started, ended sync.WaitGroup
	started.Add(count)
	for range count {
		ended.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			started.Done()
			started.Wait()
		})
	}
	ended.Wait()
}

// PrepareSupervisor readies this process to outlast a command that reaches the desktop's limits.
// Call it before Supervise.
func PrepareSupervisor() {
	reserveThreads(supervisorThreads, 1)
	// The command inherits this, so that when memory runs out the kernel kills one of the command's
	// processes, and not the guest or the X server. It fails only if the score is higher already.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("500"), 0)
}

// scansToBeSure is how many scans in a row must find nothing. One scan can miss processes that fork and exit
// while it runs, as those of a fork bomb do.
const scansToBeSure = 10

// killWindowless kills every process that a command has started, except for those that have a
// window and their descendants. It returns when they have all exited.
func (s *shell) killWindowless(ctx context.Context, d *desktop) error {
	owners, servers := d.windowOwners(), d.serverPIDs()
	for emptyScans := 0; ctx.Err() == nil; {
		s.mu.Lock()
		all := readProcesses()
		pids := s.agentProcessesLocked(all, servers)
		s.mu.Unlock()
		spared := append(all.descendants(owners...), owners...)
		pids = slices.DeleteFunc(pids, func(pid int) bool { return slices.Contains(spared, pid) })
		if len(pids) > 0 {
			emptyScans = 0
		} else {
			emptyScans++
		}
		if emptyScans == scansToBeSure {
			return nil
		}
		// Stopping them first keeps the rest from forking into the room that the first ones leave.
		signalAll(pids, syscall.SIGSTOP)
		signalAll(pids, syscall.SIGKILL)
		time.Sleep(5 * time.Millisecond)
	}
	return api.Errorf(api.ActionFailed, "a process of a command would not end")
}
