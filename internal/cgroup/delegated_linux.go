package cgroup

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// mainName names the child of a delegated cgroup into which the caller moves. Cgroup v2 gives
// controllers to a cgroup's children only if it has no processes itself.
const mainName = "wheelhouse-main"

// delegatedRoot returns the v2 cgroup in which the caller was started.
func delegatedRoot(own Group) string {
	dir := own.dirs[pids]
	if filepath.Base(dir) == mainName {
		return filepath.Dir(dir)
	}
	return dir
}

// isDelegated reports whether the caller may rearrange a cgroup: systemd has marked it as delegated
// (Delegate=yes, since systemd 251), and it holds no other program's processes.
func isDelegated(dir string) bool {
	mark := make([]byte, 1)
	if _, err := unix.Getxattr(dir, "user.delegate", mark); err != nil || mark[0] != '1' {
		return false
	}
	if unix.Access(dir, unix.W_OK) != nil {
		return false
	}
	return !slices.ContainsFunc(inV2(dir).Processes(), isForeign)
}

// isForeign reports whether a process is running, and is neither the caller nor a descendant of it.
func isForeign(pid int) bool {
	for pid != os.Getpid() {
		if pid == 0 {
			return true
		}
		process, err := procfs.NewProc(pid)
		if err != nil {
			return false
		}
		stat, err := process.Stat()
		if err != nil {
			return false
		}
		pid = stat.PPID
	}
	return false
}

// inV2 returns the Group for a folder of cgroup v2.
func inV2(dir string) Group {
	return Group{dirs: map[string]string{cpu: dir, memory: dir, pids: dir}, isV2: true}
}

// limitInDelegated makes a child of a delegated cgroup. It returns the first error.
func limitInDelegated(root, name string, pid int, limits Limits) (_ Group, firstErr error) {
	removeAbandoned(root)
	for range 3 { // a process may fork while it is being moved
		for _, own := range inV2(root).Processes() {
			_ = moveInto(filepath.Join(root, mainName), own) // it may have exited
		}
	}
	dir := filepath.Join(root, name)
	if err := os.Mkdir(dir, 0o755); err != nil {
		return Group{}, err
	}
	for _, controller := range controllers {
		err := write(root, "cgroup.subtree_control", "+"+controller)
		if err == nil {
			err = apply(dir, limits.settings(controller, true))
		}
		if err != nil {
			firstErr = cmp.Or(firstErr, fmt.Errorf("the %s controller cannot be used: %w", controller, err))
		}
	}
	if err := moveInto(filepath.Join(dir, leafName), pid); err != nil {
		_ = removeTree(dir) // removeAbandoned tries again
		return Group{}, err
	}
	return inV2(dir), firstErr
}
