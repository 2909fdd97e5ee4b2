package test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func (a *agent) shell(format string, args ...any) string {
	a.t.Helper()
	arguments, _ := json.Marshal(map[string]string{"command": fmt.Sprintf(format, args...)})
	return a.tool("computer_shell", string(arguments))
}

func (u *user) withDesktop(provider string, flags ...string) *agent {
	return u.connect(append([]string{"--computer", provider, "--tools", "js,computer"}, flags...)...)
}

func TestASandboxHasNothingOfTheHost(t *testing.T) {
	t.Parallel()
	allowed, other := watch(t, map[string]string{"/": "allowed"}), watch(t, map[string]string{"/": "other"})
	u := newUser(t)
	u.unprivileged()
	u.env = append(u.env, "HARBOUR_KEY=private")
	u.write(filepath.Join(u.workspace, "kept.txt"), "private")
	a := u.withDesktop("sandbox", "--allow", strings.TrimPrefix(allowed.url, "http://"))
	got := a.shell(
		`id -un; cat %s/kept.txt /proc/*/environ; ls %s /etc/shadow; touch /usr/x`,
		u.workspace,
		u.home,
	)
	contains(t, got, `"stdout":"cua\n`, "Read-only")
	lacks(t, got, "private", "runner.log")

	const get = `exec 3<>/dev/tcp/127.0.0.1/3128; url=%s; printf "GET $url/ HTTP/1.0\r\nHost: ${url#*//}\r\n\r\n" >&3; cat <&3`
	contains(t, a.shell(get, allowed.url), `"exitCode":0`, "HTTP/1.0 200 OK", "allowed")
	contains(t, a.shell(get, other.url), " 403 ")
	contains(
		t,
		a.shell("exec 3<>/dev/tcp/%s", strings.NewReplacer("http://", "", ":", "/").Replace(other.url)),
		"refused",
	)
	equal(t, other.count("/"), 0)
	contains(t, u.withDesktop("sandbox", "--computer-network", "none").shell(get, allowed.url), "refused")
}

func TestCommandsAreBounded(t *testing.T) {
	t.Parallel()
	a := newUser(t).withDesktop("sandbox")
	equal(
		t,
		a.js(`const { stdout, truncated } = await agent.computer.shell('yes'); [stdout.length, truncated].join()`),
		"=> 8388608,true",
	)
	contains(
		t,
		a.tool("computer_shell", `{"command": "setsid sleep 7001 & sleep 7002", "timeout_ms": 300}`),
		`"exitCode":124`,
	)
	contains(
		t,
		a.shell(`cat /proc/*/cmdline | tr -d '\0' | grep -c 'sleep700[12]'; exit 3`),
		`"exitCode":3`,
		`"stdout":"0\n"`,
	)
	contains(t, a.tool("computer_shell", `{"command": ""}`), "ERROR", "invalid_argument")
}

func TestCancellingKillsOneHoldersCommands(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	a, b := u.withDesktop("sandbox", "--desktop", "d"), u.withDesktop("sandbox", "--desktop", "d")
	sleepers := func(want string) func() bool {
		return func() bool {
			return strings.Contains(
				b.shell(`cat /proc/*/cmdline | tr -d '\0' | grep -o 'sleep700[0-9]' | sort | xargs`),
				`"stdout":"`+want+`\n"`,
			)
		}
	}
	b.shell("setsid sleep 7001 &")
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = a.CallTool(
			ctx,
			&mcp.CallToolParams{
				Name: "computer_shell",
				Arguments: map[string]any{
					"command":    "(setsid env -i sleep 7002 &); sleep 7003",
					"timeout_ms": 600000,
				},
			},
		)
	}()
	eventually(t, "all three", sleepers("sleep7001 sleep7002 sleep7003"))
	cancel()
	eventually(t, "only the other holder's", sleepers("sleep7001"))
}

func TestTransfersOverwriteNothingUnasked(t *testing.T) {
	t.Parallel()
	a := newUser(t).withDesktop("sandbox")
	equal(t, a.js(codeOf+`const { computer } = agent;
		await computer.shell('head -c 3000000 /dev/urandom > big; truncate -s 2G huge; mkfifo pipe');
		const out = await computer.copyOut('big', nodeRepl.tmpDir + '/big');
		await computer.copyIn(nodeRepl.tmpDir + '/big', 'a b/港');
		const refused = [await codeOf(computer.writeFile('big', 'x')), await codeOf(computer.copyOut('big', nodeRepl.tmpDir + '/big')),
			await codeOf(computer.readBytes('huge')), await codeOf(computer.readBytes('pipe')), await codeOf(computer.writeFile('/usr/x', 'x'))];
		const { stdout } = await computer.shell('cmp big "a b/港" && sha256sum < big; ls -A . "a b" | xargs');
		[refused.includes('no error'), stdout.replace(out.sha256, 'SAME')].join()`), "=> false,SAME  -\n.: a b big huge pipe a b: 港\n")
}

func TestALostGuestIsReplaced(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	// The command provider runs its guest where the test can reach it.
	a := u.withDesktop(
		"command",
		"--computer-command",
		fmt.Sprintf("exec %s guest --workspace %s/guest", binary, u.dir),
	)
	contains(t, a.shell("echo kept > file"), `"exitCode":0`)
	for why, signal := range map[string]syscall.Signal{
		"it ended":             syscall.SIGKILL,
		"it stopped answering": syscall.SIGSTOP,
	} {
		ended := make(chan string)
		began := filepath.Join(u.dir, "guest", "began")
		go func() { ended <- a.shell("touch began; sleep 25") }()
		eventually(t, "the command", func() bool { return os.Remove(began) == nil })
		for _, pid := range u.processes("guest\x00--workspace") {
			_ = syscall.Kill(pid, signal)
		}
		contains(t, <-ended, "ERROR", "the desktop was lost, because "+why)
		contains(t, a.shell("cat file"), `"stdout":"kept\n"`)
	}
	eventually(t, "the buses of the lost guests to end", func() bool {
		return len(u.processes("dbus-daemon\x00--session")) <= 2 // the newest guest's, and its restart loop
	})
	for command, want := range map[string]string{
		"echo no route >&2":                 "no route",
		"echo wheelhouse-guest 99; cat":     "version",
		"echo wheelhouse-guest 1; exec yes": "not an answer",
		"exec yes":                          "does not speak as a wheelhouse guest",
	} {
		contains(
			t,
			u.withDesktop("command", "--computer-command", command).shell("touch %s/on-host", u.dir),
			"ERROR",
			want,
		)
	}
	equal(t, exists(filepath.Join(u.dir, "on-host")), false)
}

func TestDoctorTriesTheDesktop(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	contains(
		t,
		u.cli("doctor", "--computer", "sandbox"),
		"the shell, the screen and the accessibility bus work",
		"10240 MiB of disk, 2048 MiB in /tmp",
	)
	output, code := u.run("", "doctor", "--computer", "command", "--computer-command", "echo no route >&2")
	contains(t, output, "no route")
	equal(t, code, 1)
}

func TestAnIdleDesktopStopsAndKeepsItsWorkspace(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write(filepath.Join(u.home, "config.json"), `{"computers": {"idleTimeoutMs": 1}}`)
	a := u.withDesktop("sandbox", "--session", "s")
	contains(t, a.shell("echo kept > file; echo lost > /tmp/file"), `"exitCode":0`)
	equal(t, len(u.processes("bwrap")) > 0, true)
	u.cli("end", "s")
	eventually(t, "the desktop to stop", func() bool { return len(u.processes("bwrap")) == 0 })
	contains(t, a.shell("cat file /tmp/file"), `"stdout":"kept\n"`)
}

func TestACommandLeavesNoticesToTheCellBesideIt(t *testing.T) {
	t.Parallel()
	u, site := newUser(t), watch(t, map[string]string{"/": `<a href=/popup target=_blank>Open</a>`, "/popup": ""})
	a := u.withDesktop("sandbox", "--desktop", "d")
	other := u.withDesktop("sandbox", "--desktop", "d")
	ended := make(chan string)
	go func() { ended <- a.shell("touch began; until [ -e opened ]; do sleep 0.02; done") }()
	other.shell("until [ -e began ]; do sleep 0.02; done")
	cell := make(chan string)
	go func() {
		cell <- a.js(`await page.goto(%q); await page.click('a');
			await agent.computer.shell('touch opened; until [ -e ended ]; do sleep 0.02; done'); 'done'`, site.url)
	}()
	lacks(t, <-ended, "opened tab")
	other.shell("touch ended")
	contains(t, <-cell, "=> done", "opened tab")
}

func TestAGestureWithNoIDIsRefusedOnADesktop(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	a := u.withDesktop("sandbox", "--session", "desk")
	a.shell("true")
	p := u.person("desk")
	p.take()
	// It is sent before any frame has been taken.
	got := p.send("/computer/input", p.request(`{"kind":"pointer","phase":"cancel","x":1,"y":1}`))
	lacks(t, got, "200 ", "500 ")
	contains(t, got, "gesture")
	p.giveBack("")
	contains(t, a.shell("true"), `"exitCode":0`)
}
