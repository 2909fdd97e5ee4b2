package cgroup

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// AddTree moves a process and its descendants into the group. The memory that they already use
// does not count toward its limit.
func (g Group) AddTree(pid int) (err error) {
	if len(g.dirs) == 0 {
		return nil
	}
	moved := map[string]bool{}
	for _, dir := range g.dirs {
		if !moved[dir] {
			moved[dir] = true
			err = cmp.Or(err, write(filepath.Join(dir, g.leaf), "cgroup.procs", pid))
		}
	}
	if errors.Is(err, syscall.ESRCH) { // it has exited
		return nil
	}
	// The children are listed after the move, so any that is not listed starts inside the group.
	for _, child := range childrenOf(pid) {
		err = cmp.Or(err, g.AddTree(child))
	}
	return err
}

func childrenOf(pid int) (children []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid)) // the pattern is valid
	for _, list := range lists {
		text, _ := os.ReadFile(list) // the thread may have exited
		for word := range strings.FieldsSeq(string(text)) {
			child, _ := strconv.Atoi(word) // the kernel writes numbers
			children = append(children, child)
		}
	}
	return children
}

// Change gives the group other limits. It cannot take a limit away.
func (g Group) Change(limits Limits) error {
	for controller, dir := range g.dirs {
		settings := limits.settings(controller, g.isV2)
		// Cgroup v1 refuses a limit on memory that is above the one on memory and swap together.
		if controller == memory && !g.isV2 {
			_ = write(dir, "memory.memsw.limit_in_bytes", -1) // the file may be missing
		}
		if err := apply(dir, settings); err != nil {
			return err
		}
	}
	return nil
}

// SetLowPriority makes the group's processes give way at once to those beside the group, or ends
// that. It needs Linux 5.15.
func (g Group) SetLowPriority(isLow bool) error {
	dir := g.dirs[cpu]
	if dir == "" {
		return errors.New("the group has no cpu controller")
	}
	if isLow {
		return write(dir, "cpu.idle", 1)
	}
	return write(dir, "cpu.idle", 0)
}
