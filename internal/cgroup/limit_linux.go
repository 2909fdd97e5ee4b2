package cgroup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
)

// Limit moves a process into a new group with those limits. Processes that it has already started
// stay where they are. kind is a lowercase word for the group's name.
//
// If the error is not nil, some limits or all are missing, and it says why. The group has the rest.
func Limit(ctx context.Context, kind string, pid int, limits Limits) (g Group, err error) {
	name := fmt.Sprintf("wheelhouse-%s-%d-%d", kind, os.Getpid(), pid)
	own := groupOf(os.Getpid())
	switch {
	case len(own.dirs) == 0:
		return Group{}, errors.New("no cgroup file system is mounted")
	case !own.isV2:
		g, err = limitInV1(own, name, pid, limits)
	case isDelegated(delegatedRoot(own)):
		g, err = limitInDelegated(delegatedRoot(own), name, pid, limits)
	default:
		g, err = limitInScope(ctx, name, pid, limits)
	}
	g.leaf = leafName
	if err == nil && g.Limits() != limits {
		err = errors.New("the system does not delegate every one of the cpu, memory and pids controllers")
	}
	return g, err
}

// A setting is a value for one of a cgroup's files. An optional one's file may be missing.
type setting struct {
	file       string
	value      any
	isOptional bool
}

// settings returns what to write for one controller, in order. Swap is turned off where the kernel
// accounts for it, since the memory limit would not count what was swapped out.
func (l Limits) settings(controller string, isV2 bool) []setting {
	quota, bytes := l.CPUs*cpuPeriodMicros, int64(l.MemoryMiB)<<20
	switch {
	case controller == cpu && l.CPUs > 0 && isV2:
		return []setting{{file: "cpu.max", value: fmt.Sprint(quota, cpuPeriodMicros)}}
	case controller == cpu && l.CPUs > 0:
		return []setting{
			{file: "cpu.cfs_period_us", value: cpuPeriodMicros},
			{file: "cpu.cfs_quota_us", value: quota},
		}
	case controller == memory && bytes > 0 && isV2:
		return []setting{
			{file: "memory.max", value: bytes},
			{file: "memory.swap.max", value: 0, isOptional: true},
		}
	case controller == memory && bytes > 0:
		return []setting{
			{file: "memory.use_hierarchy", value: 1},
			{file: "memory.limit_in_bytes", value: bytes},
			{file: "memory.memsw.limit_in_bytes", value: bytes, isOptional: true},
		}
	case controller == pids && l.PIDs > 0:
		return []setting{{file: "pids.max", value: l.PIDs}}
	}
	return nil
}

func apply(dir string, settings []setting) error {
	for _, s := range settings {
		err := write(dir, s.file, s.value)
		if err != nil && (!s.isOptional || !errors.Is(err, fs.ErrNotExist)) {
			return err
		}
	}
	return nil
}

// write sets one of a cgroup's files, which the kernel has made.
func write(dir, name string, value any) error {
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = fmt.Fprint(file, value)
	return err
}

// moveInto moves a process into a cgroup, which it makes if needed.
func moveInto(dir string, pid int) error {
	if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return write(dir, "cgroup.procs", pid)
}

// limitInV1 makes a child of each of the caller's own cgroups. It returns the first error.
func limitInV1(own Group, name string, pid int, limits Limits) (g Group, firstErr error) {
	g.dirs = map[string]string{}
	for _, controller := range v1Controllers {
		parent := own.dirs[controller]
		if parent == "" {
			continue
		}
		removeAbandoned(parent)
		dir := filepath.Join(parent, name)
		err := os.MkdirAll(dir, 0o755) // two controllers may share a hierarchy
		if err == nil {
			err = apply(dir, limits.settings(controller, false))
		}
		if err == nil {
			err = moveInto(filepath.Join(dir, leafName), pid)
		}
		if err != nil {
			_ = removeTree(dir)        // it may not have been made
			if controller != cpuacct { // it enforces no limit
				firstErr = cmp.Or(firstErr, fmt.Errorf("cgroup v1 does not allow it: %w", err))
			}
			continue
		}
		g.dirs[controller] = dir
	}
	return g, firstErr
}

// groupName matches the names that Limit gives, and captures the PID of the process that called it.
var groupName = regexp.MustCompile(`^wheelhouse-[a-z]+-(\d+)-\d+$`)

// removeAbandoned removes the empty groups of callers that were killed before they could.
func removeAbandoned(parent string) {
	entries, _ := os.ReadDir(parent) // making the new group reports any problem
	for _, entry := range entries {
		match := groupName.FindStringSubmatch(entry.Name())
		if match == nil {
			continue
		}
		owner, _ := strconv.Atoi(match[1])
		if errors.Is(syscall.Kill(owner, 0), syscall.ESRCH) {
			_ = removeTree(filepath.Join(parent, entry.Name())) // the next call tries again
		}
	}
}
