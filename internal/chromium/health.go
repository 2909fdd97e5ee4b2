package chromium

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"wheelhouse/internal/proc"
)

// This file finds the browser's processes that a signal has stopped. It reads /proc, so it
// finds none on a system that has no /proc.

// stoppedFor is how long a process must be stopped, with no CPU time, to count as frozen.
// A tool that limits CPU use also stops processes, but only for moments.
const stoppedFor = 2 * time.Second

// Kill ends the browser at once. Close must still be called.
func (p *Process) Kill() {
	select {
	case <-p.exited: // its PID may have been reused
	default:
		proc.KillGroup(p.cmd.Process)
	}
}

// IsFrozen reports whether the browser's main process is stopped.
func (p *Process) IsFrozen(ctx context.Context) bool {
	return len(p.frozen(ctx, func(commandLine string) bool { return !strings.Contains(commandLine, "--type=") })) > 0
}

// KillFrozenChildren kills the renderers and other child processes that are stopped, and
// reports whether there were any. The browser treats each as crashed, and replaces it.
func (p *Process) KillFrozenChildren(ctx context.Context) bool {
	frozen := p.frozen(ctx, func(commandLine string) bool {
		return strings.Contains(commandLine, "--type=")
	})
	for _, stat := range frozen {
		if process, err := os.FindProcess(stat.PID); err == nil {
			_ = process.Kill() // it may have gone since
		}
	}
	return len(frozen) > 0
}

// frozen returns the processes with a matching command line that stay stopped for stoppedFor.
func (p *Process) frozen(ctx context.Context, matches func(commandLine string) bool) []procfs.ProcStat {
	before := p.stopped(matches)
	if len(before) == 0 {
		return nil
	}
	select {
	case <-time.After(stoppedFor):
	case <-ctx.Done():
		return nil
	}
	return slices.DeleteFunc(p.stopped(matches), func(now procfs.ProcStat) bool {
		return !slices.ContainsFunc(before, func(then procfs.ProcStat) bool {
			return then.PID == now.PID && then.CPUTime() == now.CPUTime()
		})
	})
}

func (p *Process) stopped(matches func(commandLine string) bool) (stopped []procfs.ProcStat) {
	all, _ := procfs.AllProcs() // with no /proc there are none
	for _, process := range all {
		stat, err := process.Stat()
		if err != nil || stat.PGRP != p.cmd.Process.Pid || stat.State != "T" {
			continue
		}
		if args, err := process.CmdLine(); err == nil && matches(strings.Join(args, " ")) {
			stopped = append(stopped, stat)
		}
	}
	return stopped
}
