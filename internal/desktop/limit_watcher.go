package desktop

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cgroup"
	"wheelhouse/internal/guest/link"
)

const (
	watchInterval = 100 * time.Millisecond
	// killTimeout bounds the wait for the guest to kill the commands. Then the desktop is stopped.
	killTimeout = 5 * time.Second
)

// A limitWatcher enforces an isolated desktop's disk quota, and tells its agents about each limit
// that it reaches. It runs on the host, so it does not depend on what the guest says or does.
//
// When the disk is over its quota or no process can start, the watcher first has the guest kill the
// commands. That spares applications with windows, which may hold unsaved work. It stops the whole
// desktop only as the last resort.
type limitWatcher struct {
	guest *guest
	group cgroup.Group
	// hasNewCommand is set if a command has run since the commands were last killed for the quota.
	hasNewCommand atomic.Bool
	// staysFull is set while no process can start, although the commands have been killed.
	// hasRefusedCommand is set once the agent has been told so in an error.
	staysFull, hasRefusedCommand atomic.Bool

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

// check looks at every limit. A request that has just ended sets forRequest, so that the notice of
// what it did is part of its own result.
func (w *limitWatcher) check(forRequest bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.checkCgroupLocked()
	if w.guest.client.Err() == nil {
		w.checkDiskLocked(forRequest)
	}
}

// beforeCommand returns an error if no command can start. w is nil for a desktop with no limits.
func (w *limitWatcher) beforeCommand() error {
	if w == nil {
		return nil
	}
	w.hasNewCommand.Store(true)
	return w.refuseCommandOrStop()
}

// afterCommand checks the limits. It takes the command's error, and returns the one to report.
func (w *limitWatcher) afterCommand(err error) error {
	if w == nil {
		return err
	}
	w.check(true)
	// The guest reports that it could not fork in the system's words.
	if api.HasCode(err, api.ActionFailed) && strings.Contains(err.Error(), "temporarily unavailable") &&
		w.group.Events().RefusedForks > 0 {
		return api.Errorf(api.LimitExceeded, "the command did not start: the desktop %s. %s",
			w.describeProcessLimit(), processAdvice)
	}
	return err
}

// checkLast reports the limits that a desktop reached as it ended. Its cgroup must still exist.
func (w *limitWatcher) checkLast() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.checkCgroupLocked()
}

const commandsKilled = "The desktop's commands were killed, with what they had left running. " +
	"Applications with windows still run, unless root started them in a container."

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
