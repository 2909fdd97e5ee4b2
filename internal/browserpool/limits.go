package browserpool

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"wheelhouse/internal/cgroup"
)

// A sharedGroup puts all the browsers of a Pool in one cgroup, which exists while any of them runs.
// Besides enforcing limits, it makes the kernel share a busy CPU evenly between accounts, however
// many processes each has.
type sharedGroup struct {
	mu sync.Mutex // guards the fields below
	// limits is nil until SetLimits is called. While it is nil, no cgroup is made.
	limits   *cgroup.Limits
	group    cgroup.Group
	browsers int
	// stopManaging ends the changes to the group's CPU priority.
	stopManaging func()
	// toldOfKills is how many of the group's OOM kills an agent has been told of.
	toldOfKills int64
}

// warnOfNoCgroups logs only the first failure, since every browser of the machine would have the same.
var warnOfNoCgroups sync.Once

// SetLimits limits the CPUs and the memory of the pool's browsers together. Zero means no limit.
func (p *Pool) SetLimits(cpus, memoryMiB int) {
	g, limits := &p.limited, cgroup.Limits{CPUs: cpus, MemoryMiB: memoryMiB}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.limits != nil && *g.limits == limits {
		return
	}
	g.limits = &limits
	if err := g.group.Change(limits); err != nil {
		slog.Warn("an account's new limits apply once its browsers here have all closed", "error", err)
	}
}

// add moves a browser that has loaded no page yet into the group. leave must be called once it has exited.
func (g *sharedGroup) add(ctx context.Context, pid int) (leave func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.limits == nil {
		return func() {}
	}
	var err error
	if g.browsers == 0 {
		g.group, err = cgroup.Limit(ctx, "account", pid, *g.limits)
		g.stopManaging = manageCPUPriority(g.group)
	}
	if addErr := g.group.AddTree(pid); err == nil {
		err = addErr
	}
	if err != nil {
		warnOfNoCgroups.Do(func() {
			slog.Warn("the accounts' limits on CPU and memory are not all in force on this runner", "error", err)
		})
	}
	g.browsers++
	return g.leave
}

func (g *sharedGroup) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.browsers--
	if g.browsers > 0 {
		return
	}
	g.stopManaging()
	if err := g.group.Remove(); err != nil {
		slog.Warn("the cgroup of an account's browsers is left behind", "error", err)
	}
	g.group, g.toldOfKills = cgroup.Group{}, 0
}

// TakeMemoryNotice returns a notice if the kernel has killed a browser's process since the last
// call, because the pool was at its limit. Otherwise it returns "".
func (p *Pool) TakeMemoryNotice() string {
	g := &p.limited
	if !g.mu.TryLock() { // a browser is starting or ending, which no call should wait for
		return ""
	}
	defer g.mu.Unlock()
	if g.limits == nil || g.limits.MemoryMiB == 0 {
		return ""
	}
	kills := g.group.Events().OOMKills
	if kills <= g.toldOfKills {
		return ""
	}
	g.toldOfKills = kills
	return fmt.Sprintf("This account's browsers reached their limit of %d MiB of memory on this runner, so a page "+
		"was killed. Close some tabs or sessions, or ask the server's admin to raise --max-memory-mib.", g.limits.MemoryMiB)
}
