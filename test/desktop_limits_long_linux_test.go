//go:build long

package test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// windowTitles is a command that prints the title of each window.
const windowTitles = "xdotool search --onlyvisible --name . getwindowname %@"

// awaitWindow waits until a desktop has a window whose title matches a pattern.
func (a *agent) awaitWindow(pattern string) {
	a.t.Helper()
	wait := "until " + windowTitles + " | grep -qE '" + pattern + "'; do sleep 0.2; done"
	if got := a.slowly("(await agent.computer.shell(%q, { timeout: 100000 })).exitCode", wait); got != "=> 0" {
		a.t.Fatalf("no window matches %s: %s\n%s", pattern, got, a.shell("%s; cat /tmp/*.log", windowTitles))
	}
}

func TestLimitsSpareApplicationsWithWindows(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.limitDesktops(smallLimits)
	a := u.withDesktop("sandbox")
	a.shell("mousepad &")
	a.awaitWindow("Mousepad")
	if hasCgroups(t, u) {
		checkLimits(t, a)
		contains(t, a.shell("fork() { fork | fork & }; fork; sleep 20"), "limit of 100 processes")
	}
	contains(t, a.shell(writeSteadily), "its quota is 16 MiB")
	contains(t, a.shell("%s; rm ~/big", windowTitles), "Mousepad")

	// A writer inside an application can be stopped only with the desktop.
	contains(
		t,
		a.shell("xterm -e bash -c 'until [ -e go ]; do sleep 0.1; done; %s' &", writeSteadily),
		`"exitCode":0`,
	)
	a.awaitWindow("bash")
	got := a.shell("touch go")
	eventually(t, "the desktop to stop", func() bool { return len(u.processes("bwrap")) == 0 })
	got += a.shell("ls ~/big")
	contains(t, got, "The desktop was stopped, because it kept writing", `"stdout":"/home/cua/big\n"`)
}

func TestADesktopThatAnApplicationHasFilledCanBeRestarted(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.limitDesktops(smallLimits)
	a := u.withDesktop("sandbox")
	a.shell("touch /tmp/old")
	if !hasCgroups(t, u) {
		return
	}
	a.shell(
		`xterm -hold -e bash -c 'until [ -e go ]; do sleep 0.1; done; for i in {1..100}; do sleep 600 & done; wait' &`,
	)
	a.awaitWindow("bash")
	// The notice is given once, and may come with the result of the write.
	written := a.tool("computer_write_file", `{"path": "go", "content": "go"}`)
	eventually(t, "the limit", func() bool { return strings.Contains(written+a.js("1"), "limit of 100 processes") })
	const run = "await agent.computer.shell('ls /tmp/old').then(r => r.stderr, e => e.code + ' ' + e.message)"
	eventually(t, "a refusal", func() bool { return strings.Contains(a.js(run), "close an application") })
	contains(t, a.js(run), "=> LIMIT_EXCEEDED", "It has been stopped")
	contains(t, a.js(run), "No such file")
}

func TestApplicationsStartAgainAfterTheRunnerIsKilled(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	// The browsers get no network. Each program leaves a lock file in the home when it is killed.
	start := func() {
		a := u.withDesktop("sandbox", "--desktop", "kept", "--computer-network", "none")
		a.shell(`soffice --calc &>/tmp/office.log & firefox-esr about:blank &>/tmp/firefox.log &
			/usr/lib/chromium/chromium --no-first-run 'data:text/html,<title>Tern</title>' &>/tmp/chromium.log &`)
		for _, title := range []string{"Calc|Document Recovery", "Mozilla Firefox", "Tern - Chromium"} {
			a.awaitWindow(title)
		}
	}
	start()
	killed := u.status().Runner.PID
	must(t, syscall.Kill(killed, syscall.SIGKILL))
	eventually(t, "the desktop to end", func() bool {
		for dir := range strings.Lines(cgroupsOf(t, u, killed)) {
			left, _ := os.ReadFile(strings.TrimSpace(dir) + "/processes/tasks") // cgroup v1 has this
			if len(left) > 0 {
				return false
			}
		}
		return len(u.processes("bwrap")) == 0
	})
	_, err := os.Lstat(u.home + "/" + keptFolder + "/home/.config/chromium/SingletonLock")
	must(t, err)
	start()
	equal(t, cgroupsOf(t, u, killed), "")
}

func TestLibreOfficeStartsWhileOtherWindowsComeAndGo(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write(filepath.Join(u.home, keptFolder, "workspace", "windows.py"), readFile(t, "testdata/toolkits/windows.py"))
	a := u.withDesktop("sandbox", "--desktop", "kept", "--computer-network", "none")
	const start = "python3 windows.py & sleep 1; soffice --terminate_after_init --nologo && kill $! && echo started"
	contains(t, a.slowly("(await agent.computer.shell(%q, { timeout: 100000 })).stdout", start), "started")
}

func TestADesktopOverItsQuotaOpens(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.limitDesktops(`"diskMiB": 16`)
	u.write(filepath.Join(u.home, keptFolder, "workspace", "large"), strings.Repeat("x", 20<<20))
	a := u.withDesktop("sandbox", "--desktop", "kept")
	got := a.shell("head -c 3 large")
	contains(t, got, `"stdout":"xxx"`, "hold 21 MiB, and its quota is 16 MiB")
	lacks(t, got, "killed")
	const write = `{"path": "note", "content": "text"}`
	contains(t, a.tool("computer_write_file", write), "ERROR", "does not fit", "computers.diskMiB")
	contains(t, a.shell("rm large"), `"exitCode":0`)
	contains(t, a.tool("computer_write_file", write), `"ok":true`)
}

func TestTemporaryFoldersAreBounded(t *testing.T) {
	t.Parallel()
	a := newUser(t).withDesktop("sandbox")
	contains(
		t,
		a.shell("df -m --output=size /tmp /dev/shm /var/tmp /run | xargs; touch /dev/file; echo > /dev/null"),
		`"exitCode":0`, `2048 1024 512 16\n"`, "Read-only",
	)
	contains(
		t,
		a.js(`await agent.computer.shell('head -c 16M /dev/zero > /run/full');
			await agent.computer.writeFile('/run/more', 'text').catch(e => e.code + ' ' + e.message)`),
		"=> LIMIT_EXCEEDED the folder has no room",
	)
}

func TestDoctorWarnsOfMissingLimits(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.unprivileged()
	// This bubblewrap is as old as Ubuntu 22.04's, and there is no systemd to ask for a cgroup.
	old := filepath.Join(u.dir, "bin", "bwrap")
	u.write(old, "#!/bin/sh\ncase \" $* \" in *' --size '*) exit 1; esac\nexec /usr/bin/bwrap \"$@\"\n")
	u.env = []string{"PATH=" + filepath.Dir(old) + ":" + os.Getenv("PATH"), "XDG_RUNTIME_DIR=" + u.dir}
	contains(
		t,
		u.cli("doctor", "--computer", "sandbox"),
		"ok    desktop",
		"warn  limits    only 10240 MiB of disk. There is no limit on CPU or memory or processes, because",
		"Install bubblewrap 0.7",
	)
}
