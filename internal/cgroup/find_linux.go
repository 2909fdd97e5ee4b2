package cgroup

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

var (
	controllers   = []string{cpu, memory, pids}
	v1Controllers = []string{cpu, memory, pids, cpuacct}
)

// Find returns the cgroups of a process that something else has limited, such as a container
// engine. Only cgroups with id in their name count. The caller must not remove them.
func Find(pid int, id string) Group {
	g := groupOf(pid)
	for controller, dir := range g.dirs {
		switch parent := filepath.Dir(dir); {
		case strings.Contains(filepath.Base(dir), id):
		case strings.Contains(filepath.Base(parent), id): // crun keeps the processes in a child
			g.dirs[controller], g.leaf = parent, filepath.Base(dir)
		default:
			delete(g.dirs, controller)
		}
	}
	return g
}

// groupOf returns the cgroups that a process is in, as far as they are mounted.
func groupOf(pid int) Group {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return Group{}
	}
	memberships, _ := process.Cgroups() // the process may have exited
	mounts, _ := procfs.GetMounts()
	return locate(memberships, mounts)
}

// locate finds the folders of a process's cgroups. A system that mounts both versions has its
// controllers in v1.
func locate(memberships []procfs.Cgroup, mounts []*procfs.MountInfo) Group {
	v1, v2 := Group{dirs: map[string]string{}}, Group{dirs: map[string]string{}, isV2: true}
	for _, member := range memberships {
		for _, mount := range mounts {
			inside, err := filepath.Rel(mount.Root, member.Path)
			if err != nil || !filepath.IsLocal(inside) || strings.HasPrefix(member.Path, "/..") {
				continue
			}
			dir := filepath.Join(mount.MountPoint, inside)
			if mount.FSType == "cgroup2" && member.HierarchyID == 0 {
				v2 = inV2(dir)
			}
			for _, controller := range v1Controllers {
				_, isMounted := mount.SuperOptions[controller]
				if mount.FSType == "cgroup" && isMounted && slices.Contains(member.Controllers, controller) {
					v1.dirs[controller] = dir
				}
			}
		}
	}
	if len(v1.dirs) > 0 {
		return v1
	}
	return v2
}
