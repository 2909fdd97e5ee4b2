// Package cgroup puts a process, and all that it starts later, under limits on CPU, memory and
// processes, with Linux's control groups.
//
//	group, err := cgroup.Limit(ctx, "desktop", pid, limits) // before pid starts any other process
//	defer group.Remove()                                    // after they have all exited
//	inForce := group.Limits()                               // err says why any is missing
//
// It makes cgroups only beneath the caller's own, or asks systemd for one.
package cgroup

// Limits are what a group's processes may use together. Zero means no limit.
type Limits struct {
	CPUs      int
	MemoryMiB int
	// PIDs counts threads as well as processes.
	PIDs int
}

// Events count how often a group has reached its limits.
type Events struct {
	// OOMKills counts the processes that the kernel killed for want of memory.
	OOMKills int64
	// RefusedForks counts the processes and threads that could not be started.
	RefusedForks int64
}

// The controllers that enforce Limits.
const (
	cpu    = "cpu"
	memory = "memory"
	pids   = "pids"
)

// cpuacct is the controller that counts CPU time under cgroup v1. Under v2, cpu does.
const cpuacct = "cpuacct"

// leafName names the child cgroup that holds the processes, while its parent has the limits. A
// process in a cgroup namespace can mount its own cgroup, and could otherwise raise them.
const leafName = "processes"

// A Group is the cgroups of some processes. The zero Group has none, and is safe to use.
type Group struct {
	// dirs has the folder of each controller's cgroup. Under cgroup v2 they are all the same.
	dirs map[string]string
	// leaf is the path, inside each of those, of the cgroup that has the processes.
	leaf string
	isV2 bool
}
