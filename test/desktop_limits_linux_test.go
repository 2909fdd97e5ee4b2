package test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// limitDesktops writes the computers block of the user's settings.
func (u *user) limitDesktops(settings string) {
	u.write(filepath.Join(u.home, "config.json"), `{"computers": {`+settings+`}}`)
}

// writeSteadily writes a MiB at a time to a file in the home, until it is killed. It ends by itself
// at 1,000 MiB, so that a failing test does not fill the disk.
const writeSteadily = "for i in {1..1000}; do head -c 1M /dev/zero; sleep 0.002; done >> ~/big"

func TestTheDiskQuotaStopsAWriter(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.unprivileged()
	must(t, os.Mkdir(u.home, 0o777))
	u.limitDesktops(`"diskMiB": 16`)
	if os.Geteuid() == 0 {
		must(t, os.Chown(u.home, 65534, 65534))
	}
	a := u.withDesktop("sandbox")
	// The files are in a folder that cannot be listed.
	contains(t, a.shell("mkdir shut; head -c 10M /dev/zero > shut/file; chmod 0 shut"), `"exitCode":0`)
	const write = codeOf + `await codeOf(agent.computer.writeFile(%q, 'x'.repeat(7 << 20)))`
	equal(t, a.js(write, "more"), "=> LIMIT_EXCEEDED")
	equal(t, a.js(write, "/tmp/more"), "=> no error")

	contains(
		t,
		a.shell(writeSteadily),
		`"exitCode":137`, "its quota is 16 MiB", "computers.diskMiB", "commands were killed",
	)
	contains(t, a.shell("stat -c %%a shut; ls /tmp/more; rm ~/big"), `"exitCode":0`, `"stdout":"0\n/tmp/more\n"`)
	contains(t, a.tool("computer_write_file", `{"path": "note", "content": "fits"}`), `"ok":true`)
}

// cgroupsOf returns the cgroups that the runner with that PID has made for its sandboxes.
func cgroupsOf(t *testing.T, u *user, pid int) string {
	found, err := u.sh("find /sys/fs/cgroup -name 'wheelhouse-desktop-%d-*' 2>/dev/null || true", pid)
	must(t, err)
	return found
}

// hasCgroups reports whether the user's last sandbox got every limit on this machine.
func hasCgroups(t *testing.T, u *user) bool {
	missing := u.status().Runner.SandboxLimits.Missing
	if missing != "" {
		contains(t, missing, "There is no limit on", "Delegate=yes")
		fmt.Fprintln(os.Stderr, "NOT TESTED here, but in TestAVirtualMachine: the cgroups of", t.Name())
	}
	return missing == ""
}

func TestTheLimitOnProcessesKeepsTheDesktop(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.limitDesktops(`"pids": 150`)
	a := u.withDesktop("sandbox")
	contains(t, a.shell("echo kept > /tmp/file"), `"exitCode":0`)
	runner := u.status().Runner
	if !hasCgroups(t, u) {
		return
	}
	equal(
		t,
		runner.SandboxLimits.InForce,
		"2 CPUs, 4096 MiB of memory, 150 processes and threads, 10240 MiB of disk, 2048 MiB in /tmp",
	)
	checkProcessLimit(t, a, 150)
	contains(t, a.shell("cat /tmp/file"), `"stdout":"kept\n"`)
	contains(t, cgroupsOf(t, u, runner.PID), "wheelhouse-desktop")
	u.cli("stop")
	equal(t, cgroupsOf(t, u, runner.PID), "")
}

// checkProcessLimit starts more processes than a desktop may have.
func checkProcessLimit(t *testing.T, a *agent, limit int) {
	t.Helper()
	contains(
		t,
		a.js(
			`(await agent.computer.shell('for i in {1..%d}; do sleep 600 & done; wait', { timeout: 50000 })).exitCode`,
			limit,
		),
		"=> 137",
		fmt.Sprintf("limit of %d processes", limit),
		"computers.pids",
		"commands were killed",
	)
}
