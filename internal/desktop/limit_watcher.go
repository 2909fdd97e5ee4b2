package desktop

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cgroup"
	"wheelhouse/internal/guest/link"
)

const (
	watchInterval = 100 * time.Millisecond
	// diskGrace is how much more a desktop that is over its quota may write, so that it can start,
	// and its applications can save what is open.
	diskGrace = 32 << 20
	// spareThreads is how many processes and threads must be free for a command to start.
	spareThreads = 16
	// killTimeout bounds the wait for the guest to kill the commands. Then the desktop is stopped.
	killTimeout = 5 * time.Second
)

// A limitWatcher enforces an isolated desktop's disk quota, and tells its agents about each limit
// that it reaches. It runs on the host, so it does not depend on what the guest says or does.
//
// When the disk is over its quota or no process can start, the watcher first has the guest kill the
// commands. That spares applications with windows, which may hold unsaved work. It stops the whole
// desktop only if that does not help.
type limitWatcher struct {
	guest *guest
	group cgroup.Group
	// hasNewCommand is set if a command has run since the commands were last killed for the quota.
	hasNewCommand atomic.Bool

	mu     sync.Mutex // guards the fields below, and is held during a check
	meter  diskMeter
	events cgroup.Events
	// ceiling is the usage above which the watcher acts. It is the quota, unless the desktop has
	// passed that already. It is zero before the first check.
	ceiling int64
}

func newLimitWatcher(g *guest, group cgroup.Group) *limitWatcher {
	w := &limitWatcher{guest: g, group: group, meter: diskMeter{dir: g.desktop.dir, group: group}}
	w.hasNewCommand.Store(true)
	return w
}

// run checks the limits until the guest has ended.
func (w *limitWatcher) run() {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		w.check(false)
		select {
		case <-ticker.C:
		case <-w.guest.client.Done():
			return
		}
	}
}

// check looks at every limit. A request that has just ended passes isWanted, so that the notice of
// what it did is part of its own result.
func (w *limitWatcher) check(isWanted bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.checkCgroupLocked()
	if w.guest.client.Err() == nil {
		w.checkDiskLocked(isWanted)
	}
}

// beginCommand is called before a command. The function that it returns is called afterwards, with
// the command's error, and returns the error to report.
func (w *limitWatcher) beginCommand() (end func(error) error) {
	if w == nil {
		return func(err error) error { return err }
	}
	w.hasNewCommand.Store(true)
	before := w.group.Events()
	return func(err error) error {
		w.check(true)
		if api.HasCode(err, api.ActionFailed) && w.group.Events().RefusedForks > before.RefusedForks {
			return api.Errorf(
				api.LimitExceeded,
				"the command failed at the desktop's limit of %d processes and threads: %v",
				w.guest.desktop.spec.PIDs, err,
			)
		}
		return err
	}
}

// checkLast reports the limits that a desktop reached as it ended. Its cgroup must still exist.
func (w *limitWatcher) checkLast() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.checkCgroupLocked()
}

func (w *limitWatcher) checkCgroupLocked() {
	d, before, now := w.guest.desktop, w.events, w.group.Events()
	if now.OOMKills > before.OOMKills {
		w.events.OOMKills = now.OOMKills
		d.addLimitNotice(fmt.Sprintf(
			"The desktop ran out of memory, so the system killed its largest process (exit code 137). "+
				"Its limit is %d MiB, and files in its temporary folders count. Close programs, work in "+
				"smaller parts, or ask the user to raise computers.memoryMiB.",
			d.spec.MemoryMiB,
		))
	}
	if now.RefusedForks <= before.RefusedForks {
		return
	}
	w.events.RefusedForks = now.RefusedForks
	reached := fmt.Sprintf("reached its limit of %d processes and threads", d.spec.PIDs)
	const advice = "Run fewer at once, or ask the user to raise computers.pids"
	d.addLimitNotice("The desktop " + reached + ", so some could not start. " + advice + ".")
	// Not even `kill` could run now, so the agent has no way to make room.
	isFull := func() bool { return w.group.PIDsInUse() > d.spec.PIDs-spareThreads }
	if !isFull() {
		return
	}
	if w.killCommands() && !staysTrue(isFull) {
		w.events.RefusedForks = w.group.Events().RefusedForks
		d.addLimitNotice(commandsKilled)
		return
	}
	w.stopDesktop("it " + reached + ". " + advice)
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

const commandsKilled = "The desktop's commands were killed, with what they had left running. " +
	"Applications with windows still run."

func (w *limitWatcher) quota() int64 { return int64(w.guest.desktop.spec.DiskMiB) << 20 }

// describeUsage returns the words for a desktop that is over its quota, or would be.
func (w *limitWatcher) describeUsage(used int64) string {
	return fmt.Sprintf(
		"home and workspace hold %d MiB, and its quota is %d MiB",
		(used+1<<20-1)>>20, w.guest.desktop.spec.DiskMiB,
	)
}

const diskAdvice = "Remove files (`du -ahx ~ . | sort -h | tail` lists the largest), " +
	"or ask the user to raise computers.diskMiB"

func (w *limitWatcher) checkDiskLocked(isWanted bool) {
	d, ctx := w.guest.desktop, w.guest.client.Context()
	used := w.meter.update(ctx, w.ceiling, isWanted)
	over := func() string {
		return "The desktop's " + w.describeUsage(used) + ". No file was deleted. " + diskAdvice + "."
	}
	switch {
	case used <= w.quota():
		w.ceiling = w.quota()
	case w.ceiling == 0:
		w.ceiling = used + diskGrace
		d.addLimitNotice(over())
	case used <= w.ceiling:
		w.ceiling = min(w.ceiling, used+diskGrace)
	case (w.hasNewCommand.Swap(false) || w.ceiling == w.quota()) && w.killCommands():
		w.meter.measure(ctx)
		used = max(used, w.meter.used)
		w.ceiling = w.meter.used + diskGrace
		d.addLimitNotice(over())
		d.addLimitNotice(commandsKilled)
	default:
		w.stopDesktop("it kept writing, and its " + w.describeUsage(used) + ". " + diskAdvice)
	}
}

// checkRoomFor returns an error if a new file of that size would put the desktop over its quota.
func (w *limitWatcher) checkRoomFor(ctx context.Context, size int64) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	used := w.meter.update(ctx, w.quota()-size, true)
	if used+size <= w.quota() {
		return nil
	}
	return api.Errorf(
		api.LimitExceeded,
		"a file of %d bytes does not fit, so nothing was written: the desktop's %s. %s",
		size, w.describeUsage(used), diskAdvice,
	)
}

// killCommands kills all that commands have started, except for applications with windows. It
// reports whether the guest says that it has.
func (w *limitWatcher) killCommands() bool {
	ctx, cancel := context.WithTimeout(context.Background(), killTimeout)
	defer cancel()
	if root := w.guest.root.Load(); root != nil {
		// The root guest has no display, and so knows of no windows. It may have ended.
		_, _, _ = link.Call(ctx, root.client, link.KillWindowless, link.None{}, nil)
	}
	_, _, err := link.Call(ctx, w.guest.client, link.KillWindowless, link.None{}, nil)
	return err == nil
}

// stopDesktop ends the link, and withdraws any notice that says that applications still run.
func (w *limitWatcher) stopDesktop(why string) {
	w.guest.client.Close(why)
	d := w.guest.desktop
	d.pool.mu.Lock()
	defer d.pool.mu.Unlock()
	for _, l := range d.leases {
		l.limitNotices = slices.DeleteFunc(l.limitNotices, func(text string) bool { return text == commandsKilled })
	}
}

// maxLimitNotices bounds the notices that wait for one session.
const maxLimitNotices = 4

// addLimitNotice queues a message for each session that has the desktop, unless it waits already.
func (d *desktop) addLimitNotice(text string) {
	d.pool.mu.Lock()
	defer d.pool.mu.Unlock()
	for _, l := range d.leases {
		if !slices.Contains(l.limitNotices, text) {
			l.limitNotices = append(l.limitNotices, text)
			l.limitNotices = l.limitNotices[max(0, len(l.limitNotices)-maxLimitNotices):]
		}
	}
}
