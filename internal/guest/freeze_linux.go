package guest

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"syscall"
)

// This file stops the agent's processes while a person has control, so that they cannot watch.

// A freeze is the state of a takeover.
type freeze struct {
	// stopped holds the PIDs that were stopped.
	stopped []int
	// keysBefore is the number of keys that had been pressed at the takeover.
	keysBefore uint64
}

func (s *shell) isFrozen() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.freeze != nil
}

// freezeAll stops all that the commands have started, except what the person needs to use.
func (s *shell) freezeAll(d *desktop) {
	owners, servers := d.windowOwners(), d.serverPIDs()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.freeze == nil {
		s.freeze = &freeze{keysBefore: d.keysSent()}
	}
	// A process may fork while it is being stopped, so this goes on until no new one is found.
	const maxRounds = 20
	for range maxRounds {
		all := readProcesses()
		needed := all.applications(owners)
		fresh := slices.DeleteFunc(s.agentProcessesLocked(all, servers), func(pid int) bool {
			// One that is stopped already must stay so at the handback.
			return needed[pid] || all[pid].State == "T" || slices.Contains(s.freeze.stopped, pid)
		})
		if len(fresh) == 0 {
			return
		}
		signalAll(fresh, syscall.SIGSTOP)
		s.freeze.stopped = append(s.freeze.stopped, fresh...)
	}
}

// agentProcessesLocked returns the processes that commands have started. In a sandbox that includes
// those whose supervisor was killed: there, every process is the agent's unless it is the guest's
// own, or shares a session with one of the desktop's servers.
//
// Parents come before their children, so that a shell is stopped before it can react to what
// happens to its jobs.
func (s *shell) agentProcessesLocked(all processes, servers []int) (pids []int) {
	var supervisors []int
	for _, j := range s.jobs {
		supervisors = append(supervisors, j.pid)
	}
	if !s.sandboxed.Load() {
		return all.descendants(supervisors...)
	}
	own := append(supervisors, 1, os.Getpid())
	for pid, stat := range all {
		if !slices.Contains(own, pid) && !slices.Contains(servers, stat.Session) {
			pids = append(pids, pid)
		}
	}
	slices.SortFunc(pids, func(a, b int) int {
		return cmp.Or(cmp.Compare(all[a].Starttime, all[b].Starttime), cmp.Compare(a, b))
	})
	return pids
}

// applications returns the processes that have a window, and those below them, such as a browser's
// renderers and a terminal's shell. It leaves out the background jobs of a terminal.
func (p processes) applications(windowOwners []int) map[int]bool {
	found := map[int]bool{}
	for _, pid := range p.descendants(windowOwners...) {
		stat := p[pid]
		isBackgroundJob := stat.TTY != 0 && stat.PGRP != stat.TPGID && stat.PGRP != stat.Session
		// A shell that has started a job is in the background too, and must not be stopped.
		found[pid] = !isBackgroundJob || p.hasChildInForeground(pid)
	}
	// An application that was started from a terminal keeps all that is below it.
	for _, owner := range windowOwners {
		found[owner] = true
		for _, pid := range p.descendants(owner) {
			found[pid] = found[pid] || p[pid].Session == p[owner].Session
		}
	}
	return found
}

func (p processes) hasChildInForeground(parent int) bool {
	return slices.ContainsFunc(p.descendants(parent), func(pid int) bool { return p[pid].PGRP == p[pid].TPGID })
}

// thaw resumes the stopped processes. If the person has pressed keys, it kills those that had
// subscribed to input, because the display and the bus have queued the keys for them meanwhile.
func (s *shell) thaw(ctx context.Context, d *desktop) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.freeze == nil {
		return
	}
	if len(s.freeze.stopped) > 0 && d.keysSent() != s.freeze.keysBefore {
		listeners := slices.DeleteFunc(d.inputListeners(ctx), func(pid int) bool {
			return !slices.Contains(s.freeze.stopped, pid)
		})
		s.reportKilledLocked(listeners)
		signalAll(listeners, syscall.SIGKILL)
	}
	signalAll(s.freeze.stopped, syscall.SIGCONT)
	s.freeze = nil
}

// reportKilledLocked adds a line to the standard error of each command that one of pids belongs to.
func (s *shell) reportKilledLocked(pids []int) {
	all := readProcesses()
	for _, j := range s.jobs {
		for _, pid := range all.descendants(j.pid) {
			if slices.Contains(pids, pid) {
				fmt.Fprintf(
					stream{&j.output, &j.output.stderr},
					"[%s was killed, because it was listening to the display while a person typed]\n",
					all[pid].Comm,
				)
			}
		}
	}
}
