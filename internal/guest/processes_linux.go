package guest

import (
	"context"
	"slices"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"wheelhouse/internal/guest/link"
)

// processes has the machine's processes, by PID.
type processes map[int]procfs.ProcStat

func readProcesses() processes {
	all, _ := procfs.AllProcs() // with no /proc there are none
	found := processes{}
	for _, process := range all {
		if stat, err := process.Stat(); err == nil { // or it has gone
			found[stat.PID] = stat
		}
	}
	return found
}

// descendants returns the PIDs under some processes.
func (p processes) descendants(roots ...int) []int {
	children := map[int][]int{}
	for pid, stat := range p {
		children[stat.PPID] = append(children[stat.PPID], pid)
	}
	all := slices.Clone(roots)
	for i := 0; i < len(all); i++ {
		all = append(all, children[all[i]]...)
		delete(children, all[i]) // /proc was not read atomically, so there could be a cycle
	}
	return all[len(roots):]
}

func signalAll(pids []int, signal syscall.Signal) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal) // it may have gone
	}
}

// processorDemand returns how long the threads of some processes have run, or have waited for a
// processor. On a busy machine, an application at work does more of the second than of the first.
func processorDemand(pids []int) (total time.Duration) {
	for _, pid := range pids {
		threads, _ := procfs.AllThreads(pid) // it may have gone
		for _, thread := range threads {
			stat, _ := thread.Schedstat() // a kernel without it makes every process seem idle
			total += time.Duration(stat.RunningNanoseconds + stat.WaitingNanoseconds)
		}
	}
	return total
}

// isAtWork reports whether a process is running, or waiting for a processor or for the disk.
func isAtWork(pid int) bool {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return false
	}
	stat, _ := process.Stat() // it may have gone
	return stat.State == "R" || stat.State == "D"
}

// awaitIdle handles link.AwaitIdle. An application counts as idle if it and its children, such as a
// browser's renderers, want a processor for under a fifth of the time.
func awaitIdle(ctx context.Context, request link.IdleRequest) (bool, error) {
	quiet := time.Duration(request.QuietMs) * time.Millisecond
	deadline := time.Now().Add(time.Duration(request.LimitMs) * time.Millisecond)
	pids := []int{request.PID}
	if request.PID > 0 {
		// What runs in a terminal is in another session, and is not the application's own work.
		all := readProcesses()
		pids = append(pids, slices.DeleteFunc(all.descendants(request.PID), func(pid int) bool {
			return all[pid].Session != all[request.PID].Session
		})...)
	}
	for {
		before := processorDemand(pids)
		select {
		case <-time.After(quiet):
		case <-ctx.Done():
			return false, ctx.Err()
		}
		isIdle := processorDemand(pids)-before < quiet/5 && !isAtWork(request.PID)
		if isIdle || time.Now().After(deadline) {
			return isIdle, nil
		}
	}
}
