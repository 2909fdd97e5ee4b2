package browserpool

import (
	"runtime"
	"sync/atomic"
	"time"

	"wheelhouse/internal/task"
)

// This file keeps a busy account from slowing a quiet one. Equal cgroup weights divide the CPU time
// fairly, but a quiet browser would still wait for a busy one's time slice at every step of a call.
// So an account that has used more than its share has a low priority for the next interval. If it
// then gets less than its share, it has its normal priority back, so it is never starved.

const priorityInterval = 500 * time.Millisecond

// accountsWithBrowsers counts the accounts that share this runner's CPUs.
var accountsWithBrowsers atomic.Int64

// A cpuUser is the part of an account's cgroup.Group that measures and prioritises its CPU time.
type cpuUser interface {
	CPUTime() time.Duration
	SetLowPriority(isLow bool) error
}

// A cpuPriority sets the priority of one account's browsers.
type cpuPriority struct {
	user cpuUser
	// used is the account's CPU time at the last adjustment.
	used  time.Duration
	isLow bool
}

// adjust compares the CPU time that was used since the last adjustment with the account's share.
func (p *cpuPriority) adjust(share time.Duration) error {
	used := p.user.CPUTime()
	isAboveShare := used-p.used > share
	p.used = used
	if isAboveShare == p.isLow {
		return nil
	}
	p.isLow = isAboveShare
	return p.user.SetLowPriority(isAboveShare)
}

// manageCPUPriority adjusts an account's priority until stop is called.
func manageCPUPriority(user cpuUser) (stop func()) {
	accountsWithBrowsers.Add(1)
	stopping, stopped := make(chan struct{}), make(chan struct{})
	task.Go(func() {
		defer close(stopped)
		ticker := time.NewTicker(priorityInterval)
		defer ticker.Stop()
		priority, last := cpuPriority{user: user}, time.Now()
		for {
			select {
			case <-stopping:
				return
			case <-ticker.C:
			}
			available := time.Since(last) * time.Duration(runtime.GOMAXPROCS(0))
			last = time.Now()
			if priority.adjust(available/time.Duration(accountsWithBrowsers.Load())) != nil {
				return // the kernel has no such setting, and the equal weights still hold
			}
		}
	})
	return func() {
		close(stopping)
		<-stopped
		accountsWithBrowsers.Add(-1)
	}
}
