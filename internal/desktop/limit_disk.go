package desktop

import (
	"context"
	"fmt"

	"wheelhouse/internal/api"
)

// diskGrace is how much more a desktop that is over its quota may write, so that it can start,
// and its applications can save what is open.
const diskGrace = 32 << 20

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

func (w *limitWatcher) checkDiskLocked(forRequest bool) {
	d, ctx := w.guest.desktop, w.guest.client.Context()
	used := w.meter.update(ctx, w.ceiling, forRequest)
	over := func() string {
		return "The desktop's " + w.describeUsage(used) + ". No file was deleted. " + diskAdvice + "."
	}
	switch {
	case used <= w.quota():
		w.ceiling = w.quota()
	case w.ceiling == 0: // it has started over its quota
		w.ceiling = used + diskGrace
		d.addLimitNotice(over())
	case used <= w.ceiling: // it is within its grace, which shrinks as files are removed
		w.ceiling = min(w.ceiling, used+diskGrace)
	case (w.hasNewCommand.Swap(false) || w.ceiling == w.quota()) && w.killCommands():
		w.meter.measure(ctx)
		used = max(used, w.meter.used)
		w.ceiling = w.meter.used + diskGrace
		d.addLimitNotice(over())
		d.addLimitNotice(commandsKilled)
	default: // what writes is not a command, or the commands could not be killed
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
