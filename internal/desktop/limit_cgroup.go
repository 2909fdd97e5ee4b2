package desktop

import (
	"fmt"
	"time"

	"wheelhouse/internal/api"
)

// spareThreads is how many processes and threads must be free for a command to start.
const spareThreads = 16

const processAdvice = "Run fewer at once, or ask the user to raise computers.pids"

func (w *limitWatcher) describeProcessLimit() string {
	return fmt.Sprintf("reached its limit of %d processes and threads", w.guest.desktop.spec.PIDs)
}

// isFull reports whether the desktop has too many processes for a command to start.
func (w *limitWatcher) isFull() bool {
	return w.group.PIDsInUse() > w.guest.desktop.spec.PIDs-spareThreads
}

// checkCgroupLocked reports what the kernel has killed or refused since the last check.
func (w *limitWatcher) checkCgroupLocked() {
	d, before := w.guest.desktop, w.events
	w.events = w.group.Events()
	if w.events.OOMKills > before.OOMKills {
		d.addLimitNotice(fmt.Sprintf(
			"The desktop ran out of memory, so the system killed its largest process (exit code 137). "+
				"Its limit is %d MiB, and files in its temporary folders count. Close programs, work in "+
				"smaller parts, or ask the user to raise computers.memoryMiB.",
			d.spec.MemoryMiB,
		))
	}
	if w.staysFull.Load() && !w.isFull() {
		w.staysFull.Store(false)
		w.hasRefusedCommand.Store(false)
	}
	if w.events.RefusedForks <= before.RefusedForks {
		return
	}
	d.addLimitNotice(
		"The desktop " + w.describeProcessLimit() + ", so some could not start. " + processAdvice + ".",
	)
	// In a full desktop not even `kill` can start, so the agent cannot end its own commands.
	if w.isFull() && !w.staysFull.Load() {
		if w.killCommands() {
			d.addLimitNotice(commandsKilled)
		}
		w.staysFull.Store(staysTrue(w.isFull))
		w.events.RefusedForks = w.group.Events().RefusedForks
	}
}

// staysTrue reports whether a condition holds for a whole second. A killed process counts toward
// the limit until its parent has collected it.
func staysTrue(condition func() bool) bool {
	for deadline := time.Now().Add(time.Second); condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return true
		}
	}
	return false
}

// refuseCommandOrStop refuses a command in a desktop that killing the commands has left full. The
// agent can still save its work and close applications. A second command stops the desktop, which
// is the way out if that does not help.
func (w *limitWatcher) refuseCommandOrStop() error {
	if !w.staysFull.Load() || !w.isFull() {
		return nil
	}
	next := "Save your work and close an application. Another command before that stops the desktop"
	if w.hasRefusedCommand.Swap(true) {
		w.stopDesktop("it " + w.describeProcessLimit())
		next = "It has been stopped, and the next call starts it again. " + processAdvice
	}
	return api.Errorf(
		api.LimitExceeded, "the command did not start: the desktop %s. %s", w.describeProcessLimit(), next,
	)
}
