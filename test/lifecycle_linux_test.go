package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// processes returns the PIDs of the user's processes whose command line contains text.
func (u *user) processes(text string) (pids []int) {
	entries, _ := filepath.Glob("/proc/[0-9]*")
	for _, entry := range entries {
		line, _ := os.ReadFile(entry + "/cmdline")
		variables, _ := os.ReadFile(entry + "/environ")
		folder, _ := os.Readlink(entry + "/cwd")
		if strings.Contains(string(variables)+string(line)+folder, u.dir) &&
			strings.Contains(string(line), text) {
			pid, _ := strconv.Atoi(filepath.Base(entry))
			pids = append(pids, pid)
		}
	}
	return pids
}

func (u *user) kill(text string) {
	u.t.Helper()
	pids := u.processes(text)
	if len(pids) == 0 {
		u.t.Fatal("no process with", text)
	}
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGKILL) // it may have gone with an earlier one
	}
}

func (u *user) scratch() string { return readFile(u.t, filepath.Join(u.home, "run", "scratch")) }

func TestNothingIsLeftWhenTheClientLeaves(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	a := u.connect()
	a.js("await page.goto(%q)", demoSite(t))
	scratch := u.scratch()
	must(t, a.server.Process.Kill())
	eventually(t, "every process to exit", func() bool { return len(u.processes("")) == 0 })
	equal(t, exists(scratch), false)
	left, _ := filepath.Glob(filepath.Join(u.dir, "tmp", "*"))
	equal(t, fmt.Sprint(left), "[]")
}

func TestAKilledRunnerIsReplacedAndSweptUpAfter(t *testing.T) {
	t.Parallel()
	u, site := newUser(t), demoSite(t)
	a := u.connect()
	a.js("await page.goto(%q)", site)
	scratch, pid := u.scratch(), u.status().Runner.PID
	var killing sync.WaitGroup
	killing.Go(func() {
		eventually(t, "the cell to begin", func() bool { return exists(filepath.Join(u.workspace, "runs")) })
		_ = syscall.Kill(pid, syscall.SIGKILL) // the cell's result shows if it failed
	})
	contains(
		t,
		a.js("require('fs').appendFileSync('runs', 'x'); for (;;);"),
		"ERROR the runner stopped before it answered",
		"code: runner_command_uncertain",
	)
	killing.Wait()
	eventually(
		t,
		"the browser and the workers to exit",
		func() bool { return len(u.processes("chrom"))+len(u.processes("cell-worker")) == 0 },
	)

	equal(t, a.js("await page.goto(%q); await page.title()", site), "=> Book a berth")
	equal(t, readFile(t, filepath.Join(u.workspace, "runs")), "x")
	equal(t, exists(scratch), false)
}

func TestCrashes(t *testing.T) {
	t.Parallel()
	u, site := newUser(t), demoSite(t)
	a := u.connect()
	a.js("await page.goto('%s/?first'); await (await browser.tabs.new()).goto('%[1]s/?second'); store.kept = 1", site)

	u.kill("--type=renderer")
	var heard string
	eventually(
		t,
		"the notice",
		func() bool {
			heard += a.js("0")
			return strings.Contains(heard, "Tab t2 crashed at "+site+"/?second")
		},
	)
	contains(t, a.js("await page.title()"), "code: renderer_unreachable")
	contains(t, a.js("await page.reload(); await page.title()"), "=> Book a berth")

	u.kill("cell-worker")
	eventually(t, "a new worker", func() bool { return a.js("store.kept") == "=> 1" })

	u.kill("--remote-debugging-pipe")
	eventually(t, "the loss to be seen", func() bool { return u.status().Sessions[0].Tabs == 0 })
	contains(
		t,
		a.js("await page.goto(%q); [tab.id, store.kept].join()", site),
		"=> t3,1",
		"The browser crashed",
		site+"/?first , "+site+"/?second",
	)
}

func TestStopEndsARunnerThatIsStuck(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.cli("js", "1")
	must(t, syscall.Kill(u.status().Runner.PID, syscall.SIGSTOP))
	equal(t, u.cli("stop"), "The runner has stopped.")
	contains(t, u.cli("js", "2"), "=> 2", "its runner was killed")
}

func TestWorkersAreJailedAndKnowNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.env = []string{"SECRET=canary"}
	u.cli("js", "1")
	eventually(t, "the session's worker to be jailed", func() bool {
		jailed := 0
		for _, pid := range u.processes("cell-worker") {
			status := readFile(t, fmt.Sprintf("/proc/%d/status", pid))
			if strings.Contains(status, "Seccomp:\t2") && strings.Contains(status, "NoNewPrivs:\t1") {
				jailed++
			}
			equal(t, strings.Contains(readFile(t, fmt.Sprintf("/proc/%d/environ", pid)), "canary"), false)
		}
		return jailed == 1
	})
}

// unprivileged makes the user's commands run as nobody, if the tests run as root.
func (u *user) unprivileged() {
	const nobody = 65534
	if os.Geteuid() != 0 {
		return
	}
	for _, dir := range []string{u.dir, u.workspace, filepath.Join(u.dir, "tmp")} {
		must(u.t, os.Chown(dir, nobody, nobody))
	}
	u.prepare = func(cmd *exec.Cmd) {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
}

func TestABrowserWithNoSandboxIsPassedOver(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.unprivileged()
	fake := filepath.Join(u.dir, "bin", "chromium-headless-shell")
	u.write(
		fake,
		"#!/bin/sh\necho '[0101:FATAL:zygote.cc] No usable sandbox! Update your kernel' >&2\nexit 1\n",
	)
	u.env = []string{"PATH=" + filepath.Dir(fake) + ":" + os.Getenv("PATH")}

	contains(
		t,
		u.connect("--browser-executable", fake).js("page.url()"),
		"ERROR the browser did not start",
		"no usable sandbox",
		"user namespaces",
		"--no-sandbox",
	)
	equal(t, u.connect().js("await page.goto(%q); await page.title()", demoSite(t)), "=> Book a berth")
	if used := u.status().Runner.Browsers[0]; used.Executable == fake || !used.Sandboxed {
		t.Errorf("running %+v", used)
	}
	contains(t, u.cli("doctor"), "ok    browser", "sandbox on")
}

func TestAnUnwritableHome(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.unprivileged()
	must(t, os.Mkdir(u.home, 0o555))
	contains(
		t,
		u.connect().js("1"),
		"ERROR wheelhouse cannot write to its home, "+u.home,
		"set WHEELHOUSE_HOME",
	)
}
