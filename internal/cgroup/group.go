package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	cpuPeriodMicros = 100_000
	// unlimitedBytes is below the huge number by which cgroup v1 says that memory has no limit.
	unlimitedBytes = 1 << 60
	// removeTimeout is how long Remove waits for killed processes to leave.
	removeTimeout = 10 * time.Second
)

// read returns the words of one of a controller's files, or nil if there is no such file.
func (g Group) read(controller, name string) []string {
	dir := g.dirs[controller]
	if dir == "" {
		return nil
	}
	text, _ := os.ReadFile(filepath.Join(dir, name))
	return strings.Fields(string(text))
}

// number returns the first word of a file as a number. It is 0 for "max", and for a missing file.
func (g Group) number(controller, name string) int64 {
	words := g.read(controller, name)
	if len(words) == 0 {
		return 0
	}
	n, _ := strconv.ParseInt(words[0], 10, 64)
	return n
}

// counter returns the number after key in a file. Kernels differ in whether they count an event in
// the cgroup that has the limit or in the one that has the process, so it reads both.
func (g Group) counter(controller, name, key string) (count int64) {
	for _, path := range []string{name, filepath.Join(g.leaf, name)} {
		words := g.read(controller, path)
		if at := slices.Index(words, key); at >= 0 && at+1 < len(words) {
			n, _ := strconv.ParseInt(words[at+1], 10, 64)
			count = max(count, n)
		}
	}
	return count
}

// Limits reads the group's limits back from the kernel.
func (g Group) Limits() Limits {
	cpuFile, memoryFile := "cpu.cfs_quota_us", "memory.limit_in_bytes"
	if g.isV2 {
		cpuFile, memoryFile = "cpu.max", "memory.max"
	}
	bytes := g.number(memory, memoryFile)
	if bytes > unlimitedBytes {
		bytes = 0
	}
	return Limits{
		CPUs:      int(g.number(cpu, cpuFile) / cpuPeriodMicros),
		MemoryMiB: int(bytes >> 20),
		PIDs:      int(g.number(pids, "pids.max")),
	}
}

// Events returns the counts since the group was made.
func (g Group) Events() Events {
	memoryFile := "memory.oom_control"
	if g.isV2 {
		memoryFile = "memory.events"
	}
	return Events{
		OOMKills:     g.counter(memory, memoryFile, "oom_kill"),
		RefusedForks: g.counter(pids, "pids.events", "max"),
	}
}

// CPUTime returns the CPU time that the group's processes have used, or 0 if the kernel does not say.
func (g Group) CPUTime() time.Duration {
	if g.isV2 {
		return time.Duration(g.counter(cpu, "cpu.stat", "usage_usec")) * time.Microsecond
	}
	return time.Duration(g.number(cpuacct, "cpuacct.usage"))
}

// PIDsInUse returns the number of processes and threads that count toward Limits.PIDs.
func (g Group) PIDsInUse() int { return int(g.number(pids, "pids.current")) }

// Processes returns the PIDs of the group's processes.
func (g Group) Processes() (found []int) {
	for _, word := range g.read(pids, filepath.Join(g.leaf, "cgroup.procs")) {
		if pid, err := strconv.Atoi(word); err == nil {
			found = append(found, pid)
		}
	}
	return found
}

// Remove removes the cgroups that Limit made. It fails if a process is still in them.
func (g Group) Remove() (err error) {
	deadline := time.Now().Add(removeTimeout)
	for _, dir := range g.dirs {
		failure := removeTree(dir)
		for failure != nil && time.Now().Before(deadline) {
			time.Sleep(5 * time.Millisecond)
			failure = removeTree(dir)
		}
		err = errors.Join(err, failure)
	}
	return err
}

// removeTree removes a cgroup and those beneath it. The kernel removes a cgroup's files with it.
func removeTree(dir string) error {
	entries, _ := os.ReadDir(dir) // os.Remove reports any problem
	for _, entry := range entries {
		if entry.IsDir() {
			_ = removeTree(filepath.Join(dir, entry.Name()))
		}
	}
	err := os.Remove(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("a cgroup was not removed: %w", err)
	}
	return nil
}
