package desktop

import (
	"context"
	"fmt"
	"log/slog"
	"os/exec"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cgroup"
)

// runFolderMiB is the size of a sandbox's /run.
const runFolderMiB = 16

// temporaryFolderArgs returns bubblewrap's arguments for the sandbox's temporary folders. Their
// files are held in memory, so together they are smaller than the memory limit.
func temporaryFolderArgs(memoryMiB int, isSized bool) (args []string) {
	for _, folder := range []struct {
		path string
		mib  int
	}{
		{"/tmp", memoryMiB / 2},
		{"/dev/shm", memoryMiB / 4},
		{"/var/tmp", memoryMiB / 8},
		{"/run", runFolderMiB},
	} {
		if isSized {
			args = append(args, "--size", fmt.Sprint(int64(folder.mib)<<20))
		}
		args = append(args, "--tmpfs", folder.path)
	}
	// /dev is a tmpfs too, whose size cannot be set. Its devices are mounts of their own.
	return append(args, "--remount-ro", "/dev")
}

// canSizeFolders reports whether bubblewrap takes --size. It does from version 0.7, unless it is
// setuid.
func canSizeFolders(ctx context.Context) bool {
	return exec.CommandContext(ctx, bubblewrap.path(), "--size", "1", "--tmpfs", "/tmp", "--version").Run() == nil
}

// limitSandbox puts bubblewrap's process in a cgroup. A sandbox also runs without one, so what is
// missing is only recorded, for the log and for doctor.
func (d *desktop) limitSandbox(ctx context.Context, pid int, hasSizedFolders bool) cgroup.Group {
	wanted := cgroup.Limits{CPUs: d.spec.CPUs, MemoryMiB: d.spec.MemoryMiB, PIDs: d.spec.PIDs}
	group, err := cgroup.Limit(ctx, "desktop", pid, wanted)
	report := describeLimits(d.spec, group.Limits(), err, hasSizedFolders)
	previous := d.pool.sandboxLimits.Swap(&report)
	if report.Missing != "" && (previous == nil || previous.Missing != report.Missing) {
		slog.Warn("a sandbox lacks some of its limits", "missing", report.Missing)
	}
	return group
}

// describeLimits compares a sandbox's settings with what its cgroup has. cause says why they differ.
func describeLimits(spec api.Computer, got cgroup.Limits, cause error, hasSizedFolders bool) api.SandboxLimits {
	var inForce, absent, missing []string
	for _, limit := range []struct {
		name, format string
		got, wanted  int
	}{
		{"CPU", "%d CPUs", got.CPUs, spec.CPUs},
		{"memory", "%d MiB of memory", got.MemoryMiB, spec.MemoryMiB},
		{"processes", "%d processes and threads", got.PIDs, spec.PIDs},
	} {
		if limit.got == limit.wanted {
			inForce = append(inForce, fmt.Sprintf(limit.format, limit.got))
		} else {
			absent = append(absent, limit.name)
		}
	}
	if len(absent) > 0 {
		missing = append(missing, fmt.Sprintf(
			"There is no limit on %s, because %v. Run wheelhouse in a login session of systemd with "+
				"cgroup v2, or as a service with Delegate=yes, or use --computer container",
			strings.Join(absent, " or "), cause,
		))
	}
	inForce = append(inForce, fmt.Sprintf("%d MiB of disk", spec.DiskMiB))
	if hasSizedFolders {
		inForce = append(inForce, fmt.Sprintf("%d MiB in /tmp", spec.MemoryMiB/2))
	} else {
		missing = append(missing, "The temporary folders have no size of their own. "+
			"Install bubblewrap 0.7 or later, without setuid")
	}
	return api.SandboxLimits{InForce: strings.Join(inForce, ", "), Missing: strings.Join(missing, ". ")}
}

// SandboxLimits returns the limits that the last sandbox to start was given, or nil if none has.
func (p *Pool) SandboxLimits() *api.SandboxLimits { return p.sandboxLimits.Load() }
