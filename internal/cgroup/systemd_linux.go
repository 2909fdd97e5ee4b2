package cgroup

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/godbus/dbus/v5"
)

// scopeTimeout bounds the wait for systemd.
const scopeTimeout = 10 * time.Second

// A property is one setting of a systemd unit.
type property struct {
	Name  string
	Value dbus.Variant
}

// limitInScope asks systemd for a transient scope, which systemd removes once it is empty.
func limitInScope(ctx context.Context, name string, pid int, limits Limits) (Group, error) {
	ctx, cancel := context.WithTimeout(ctx, scopeTimeout)
	defer cancel()
	unit := name + ".scope"
	if err := startScope(ctx, unit, scopeProperties(pid, limits)); err != nil {
		return Group{}, fmt.Errorf("no cgroup is delegated to wheelhouse, and systemd made none: %w", err)
	}
	// The call only queues a job, which moves the process.
	for {
		dir := groupOf(pid).dirs[pids]
		if filepath.Base(dir) == unit {
			return inV2(dir), moveInto(filepath.Join(dir, leafName), pid)
		}
		select {
		case <-time.After(2 * time.Millisecond):
		case <-ctx.Done():
			return Group{}, fmt.Errorf("systemd did not start %s: %w", unit, ctx.Err())
		}
	}
}

func scopeProperties(pid int, limits Limits) []property {
	properties := []property{
		{"PIDs", dbus.MakeVariant([]uint32{uint32(pid)})},
		{"CollectMode", dbus.MakeVariant("inactive-or-failed")},
		// Delegation allows the child cgroup. It also keeps systemd from stopping the whole scope
		// when the kernel kills one process for want of memory.
		{"Delegate", dbus.MakeVariant(true)},
	}
	add := func(name string, value uint64) {
		properties = append(properties, property{name, dbus.MakeVariant(value)})
	}
	if limits.CPUs > 0 {
		add("CPUQuotaPerSecUSec", uint64(limits.CPUs)*1e6)
	}
	if limits.MemoryMiB > 0 {
		add("MemoryMax", uint64(limits.MemoryMiB)<<20)
		add("MemorySwapMax", 0)
	}
	if limits.PIDs > 0 {
		add("TasksMax", uint64(limits.PIDs))
	} else {
		add("TasksMax", math.MaxUint64) // no limit, in place of systemd's DefaultTasksMax
	}
	return properties
}

// startScope calls the user's systemd, or for root the system's.
func startScope(ctx context.Context, unit string, properties []property) error {
	socket := "/run/dbus/system_bus_socket"
	if os.Geteuid() != 0 {
		// An MCP client may start wheelhouse with few of the session's variables.
		runtimeDir := cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), fmt.Sprint("/run/user/", os.Geteuid()))
		socket = filepath.Join(runtimeDir, "bus")
	}
	bus, err := dbus.Connect("unix:path="+dbus.EscapeBusAddressValue(socket), dbus.WithContext(ctx))
	if err != nil {
		return err
	}
	defer bus.Close()
	var noOtherUnits []struct {
		Name       string
		Properties []property
	}
	const method = "org.freedesktop.systemd1.Manager.StartTransientUnit"
	manager := bus.Object("org.freedesktop.systemd1", "/org/freedesktop/systemd1")
	return manager.CallWithContext(ctx, method, 0, unit, "fail", properties, noOtherUnits).Err
}
