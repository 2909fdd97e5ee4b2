//go:build long

package test

import (
	"os"
	"syscall"
	"testing"
)

// windowTitles is a command that prints the title of each window.
const windowTitles = "xdotool search --onlyvisible --name . getwindowname %@"

// awaitWindow waits until a desktop has a window whose title matches a pattern.
func (a *agent) awaitWindow(pattern string) {
	a.t.Helper()
	const wait = "(await agent.computer.shell(%q, { timeout: 100000 })).exitCode"
	equal(a.t, a.slowly(wait, "until "+windowTitles+" | grep -qE '"+pattern+"'; do sleep 0.2; done"), "=> 0")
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

func TestApplicationsStartAgainAfterTheRunnerIsKilled(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	// The browsers get no network. Each program leaves a lock file in the home when it is killed.
	start := func() {
		a := u.withDesktop("sandbox", "--desktop", "kept", "--computer-network", "none")
		a.shell(`soffice --calc & firefox-esr about:blank &
			/usr/lib/chromium/chromium --no-first-run 'data:text/html,<title>Tern</title>' &`)
		for _, title := range []string{"Calc|Document Recovery", "Mozilla Firefox", "Tern - Chromium"} {
			a.awaitWindow(title)
		}
	}
	start()
	killed := u.status().Runner.PID
	must(t, syscall.Kill(killed, syscall.SIGKILL))
	eventually(t, "the desktop to end", func() bool { return len(u.processes("bwrap")) == 0 })
	_, err := os.Lstat(u.home + "/" + keptFolder + "/home/.config/chromium/SingletonLock")
	must(t, err)
	start()
	equal(t, cgroupsOf(t, u, killed), "")
}
