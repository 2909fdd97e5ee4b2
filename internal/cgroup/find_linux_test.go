package cgroup

import (
	"maps"
	"testing"

	"github.com/prometheus/procfs"
)

func TestLocate(t *testing.T) {
	unified := &procfs.MountInfo{FSType: "cgroup2", Root: "/", MountPoint: "/cg"}
	v1 := func(root, point string, names ...string) *procfs.MountInfo {
		options := map[string]string{}
		for _, name := range names {
			options[name] = ""
		}
		return &procfs.MountInfo{FSType: "cgroup", Root: root, MountPoint: point, SuperOptions: options}
	}
	for name, c := range map[string]struct {
		memberships []procfs.Cgroup
		mounts      []*procfs.MountInfo
		want        Group
	}{
		"v2": {[]procfs.Cgroup{{Path: "/a.scope"}}, []*procfs.MountInfo{unified}, inV2("/cg/a.scope")},
		"both versions": {
			[]procfs.Cgroup{
				{Path: "/a"},
				{HierarchyID: 1, Controllers: []string{"cpu", "cpuacct"}, Path: "/b"},
				{HierarchyID: 2, Controllers: []string{"memory"}, Path: "/c"},
			},
			[]*procfs.MountInfo{unified, v1("/", "/cpu", "cpu", "cpuacct"), v1("/", "/memory", "memory")},
			Group{dirs: map[string]string{cpu: "/cpu/b", cpuacct: "/cpu/b", memory: "/memory/c"}},
		},
		"a container's part of v1": {
			[]procfs.Cgroup{{HierarchyID: 1, Controllers: []string{"pids"}, Path: "/docker/1/a"}},
			[]*procfs.MountInfo{v1("/docker/1", "/pids", "pids"), v1("/docker/2", "/other", "pids")},
			Group{dirs: map[string]string{pids: "/pids/a"}},
		},
		"outside the namespace": {
			[]procfs.Cgroup{{Path: "/../a.scope"}}, []*procfs.MountInfo{unified}, Group{isV2: true},
		},
	} {
		got := locate(c.memberships, c.mounts)
		if !maps.Equal(got.dirs, c.want.dirs) || got.isV2 != c.want.isV2 {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
