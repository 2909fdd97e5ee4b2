//go:build long

package test

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// vmPackages are for running wheelhouse itself in the machine. A desktop needs none of them.
const vmPackages = "bubblewrap,podman,crun,uidmap"

// A vm is a running machine of scripts/vm, which has wheelhouse on its PATH.
type vm struct{ dir, port string }

// ssh returns the command that runs a line in the machine as that user.
func (m vm) ssh(login, line string) *exec.Cmd {
	return exec.Command("ssh", "-F", filepath.Join(m.dir, "ssh_config"), "-p", m.port, login+"@vm", line)
}

func (m vm) run(t *testing.T, login, line string) string {
	t.Helper()
	return outputOf(t, m.ssh(login, line))
}

func outputOf(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, output)
	}
	return strings.TrimSpace(string(output))
}

// bootVM builds the machine under bin, once for each version of the script, and runs it until the
// test ends. It uses software emulation unless ACCEL is set, since /dev/kvm may exist and not work.
func bootVM(t *testing.T) vm {
	const script = "../scripts/vm"
	version := sha256.Sum256([]byte(readFile(t, script) + vmPackages))
	dir, err := filepath.Abs(fmt.Sprintf("../bin/vm-%x", version[:4]))
	must(t, err)
	build := exec.Command(script, "build", dir)
	build.Env = append(os.Environ(), "PACKAGES="+vmPackages)
	outputOf(t, build)

	_, port, _ := net.SplitHostPort(freeAddress(t))
	m := vm{dir, port}
	qemu := startDaemon(t, func() *exec.Cmd {
		cmd := exec.Command(script, "run", dir, port, "-snapshot")
		cmd.Env = append(os.Environ(), "ACCEL="+cmp.Or(os.Getenv("ACCEL"), "tcg"))
		return cmd
	})
	// The race detector would make the program too slow under emulation.
	program := filepath.Join(t.TempDir(), "wheelhouse")
	compile := exec.Command("go", "build", "-ldflags=-s -w", "-o", program, "../cmd/wheelhouse")
	compile.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH=amd64")
	outputOf(t, compile)

	for deadline := time.Now().Add(10 * time.Minute); ; time.Sleep(time.Second) {
		probe := m.ssh("cua", "true")
		probe.Args = append([]string{"ssh", "-o", "ConnectTimeout=10"}, probe.Args[1:]...)
		output, err := probe.CombinedOutput()
		if err == nil {
			break
		}
		select {
		case <-qemu.ended:
			t.Fatal("QEMU exited")
		default:
		}
		if time.Now().After(deadline) {
			t.Fatalf("the machine did not boot: %s", output)
		}
	}
	install := m.ssh("root", "cat > /usr/local/bin/wheelhouse && chmod 755 /usr/local/bin/wheelhouse")
	install.Stdin = strings.NewReader(readFile(t, program))
	outputOf(t, install)
	return m
}

// userInside returns a user whose wheelhouse runs in the machine as cua, with a home of that name
// and those desktop settings. It has none of the login's variables, as under an MCP client.
func (m vm) userInside(t *testing.T, home, settings string) *user {
	home = "/home/cua/" + home
	m.run(t, "cua", fmt.Sprintf(
		`mkdir -m 700 %s && echo '{"computers": {%s}}' > %[1]s/config.json`, home, settings,
	))
	u := newUser(t)
	u.prepare = func(cmd *exec.Cmd) {
		line := "env -i HOME=$HOME PATH=$PATH WHEELHOUSE_HOME=" + home + " wheelhouse"
		for _, arg := range cmd.Args[1:] {
			line += " '" + arg + "'"
		}
		remote := m.ssh("cua", line)
		cmd.Path, cmd.Args = remote.Path, remote.Args
	}
	return u
}

func TestAVirtualMachine(t *testing.T) {
	m := bootVM(t)
	t.Run("command", m.testCommand)
	t.Run("sandbox in a login session", m.testSandboxInSession)
	t.Run("sandbox in a service", m.testSandboxInService)
	t.Run("rootless Podman", m.testRootlessPodman)
}

// slowly runs a cell with the time that software emulation needs.
func (a *agent) slowly(format string, args ...any) string {
	a.t.Helper()
	return shown(a.call(map[string]any{"code": fmt.Sprintf(format, args...), "timeout_ms": 120_000}, nil))
}

func (m vm) testCommand(t *testing.T) {
	u := newUser(t)
	command := fmt.Sprintf("ssh -F %s/ssh_config -p %s vm wheelhouse guest", m.dir, m.port)
	a := u.withDesktop("command", "--computer-command", command)
	contains(
		t,
		a.shell("hostname; id -un; pwd; systemd-detect-virt --vm --quiet"),
		`"exitCode":0`, `"stdout":"vm\ncua\n/home/cua/workspace\n"`,
	)

	u.write(filepath.Join(u.workspace, "in.txt"), "Tern 港")
	equal(t, a.slowly(`const { computer, computerUse } = agent;
		await computer.copyIn('in.txt', 'notes.txt');
		await computer.shell('mousepad notes.txt >/dev/null 2>&1 &');
		// getApp would start a second editor if the first were slow to show its window.
		while (!(await computerUse.listApps({ emit: false })).length) await computer.shell('sleep 0.5');
		const app = await computerUse.getApp('mousepad');
		const text = await app.waitFor({ kind: 'text', value: /Tern/, timeout: 60000 });
		await app.click(text.index);
		await app.pressKey('ctrl+End');
		await app.typeText(' at berth 12');
		await app.pressKey('ctrl+s');
		await computer.shell('until grep -q 12 notes.txt; do sleep 0.1; done');
		await computer.copyOut('notes.txt', 'out.txt');
		(await computer.screenshot({ emit: false })).length > 1000`), "=> true")
	equal(t, readFile(t, filepath.Join(u.workspace, "out.txt")), "Tern 港 at berth 12")

	// QEMU would pass 10.0.2.2 on to the host's loopback, if the machine were not restricted.
	site := watch(t, map[string]string{"/": "host"})
	_, port, _ := net.SplitHostPort(strings.TrimPrefix(site.url, "http://"))
	lacks(t, a.shell("timeout 5 bash -c 'exec 3<>/dev/tcp/10.0.2.2/%s'", port), `"exitCode":0`)

	u.cli("stop")
	eventually(t, "the desktop's programs to end", func() bool {
		return m.run(t, "cua", "pidof Xvfb mousepad wheelhouse || true") == ""
	})
	contains(t, a.shell("cat notes.txt"), "berth 12")
}

const smallLimits = `"cpus": 1, "memoryMiB": 1024, "pids": 100, "diskMiB": 16`

// checkLimits reaches each of smallLimits but the CPU's, and checks that the desktop goes on.
func checkLimits(t *testing.T, a *agent) {
	t.Helper()
	contains(t, a.shell("echo kept > /tmp/file"), `"exitCode":0`)
	const run = "(await agent.computer.shell(%q, { timeout: 100000 })).exitCode"
	contains(t, a.slowly(run, "tail /dev/zero"), "=> 137", "out of memory", "1024 MiB", "computers.memoryMiB")
	checkProcessLimit(t, a, 100)
	contains(t, a.slowly(run, writeSteadily), "=> 137", "its quota is 16 MiB")
	contains(t, a.shell("rm ~/big; cat /tmp/file"), `"stdout":"kept\n"`)
}

// sandboxCgroups prints the path and the limits of each sandbox's cgroup.
const sandboxCgroups = `for dir in $(find /sys/fs/cgroup -name 'wheelhouse-desktop-*'); do
	echo $dir $(cat $dir/{cpu.max,memory.max,memory.swap.max,pids.max}); done`

// checkSandbox checks the limits of a user's sandbox, whose cgroup must be beneath parent.
func (m vm) checkSandbox(t *testing.T, u *user, a *agent, parent string) {
	checkLimits(t, a)
	limits := u.status().Runner.SandboxLimits
	equal(t, limits.Missing, "")
	contains(t, limits.InForce, "1 CPUs, 1024 MiB of memory, 100 processes")
	contains(t, m.run(t, "cua", sandboxCgroups), parent+"/wheelhouse-desktop-", "100000 100000 1073741824 0 100")
	u.cli("end", "--close", u.status().Sessions[0].ID)
	eventually(t, "the cgroup to go", func() bool { return m.run(t, "cua", sandboxCgroups) == "" })
}

// keepLoggedIn keeps cua's own systemd running between SSH connections.
func (m vm) keepLoggedIn(t *testing.T) { m.run(t, "root", "loginctl enable-linger cua") }

func (m vm) testSandboxInSession(t *testing.T) {
	m.keepLoggedIn(t)
	u := m.userInside(t, "session", smallLimits)
	m.checkSandbox(t, u, u.withDesktop("sandbox"), "user@1000.service/app.slice")
}

func (m vm) testSandboxInService(t *testing.T) {
	u := m.userInside(t, "service", smallLimits)
	// The client starts first, since a runner exits if none comes within 10 s.
	a := u.withDesktop("sandbox")
	m.run(t, "root", "systemd-run --unit desk --uid cua -p Delegate=yes -p NoNewPrivileges=yes "+
		"--setenv WHEELHOUSE_HOME=/home/cua/service wheelhouse local-runner && "+
		"timeout 60 sh -c 'until [ -S /home/cua/service/run/runner.sock ]; do sleep 0.2; done'")
	m.checkSandbox(t, u, a, "system.slice/desk.service")
}

func (m vm) testRootlessPodman(t *testing.T) {
	m.keepLoggedIn(t)
	m.run(t, "cua", `set -e
		# Debian's default, vfs, would copy the whole image for each container.
		mkdir -p .config/containers; printf '[storage]\ndriver = "overlay"\n' > .config/containers/storage.conf
		programs=$(which bash sh cat id sleep head tail rm mkdir Xvfb xkbcomp openbox)
		mkdir -p extra/tmp extra/var/lib/xkb extra/home/cua; chmod 1777 extra/tmp; echo image > extra/home/cua/note
		tar -ch /bin/bash /bin/sh $programs $(ldd $programs | grep -o '/[^ ]*\.so[^ ]*' | sort -u) \
			/usr/share/X11/xkb /usr/share/themes/Clearlooks /etc/xdg/openbox -C extra . |
			podman import --change ENV=PATH=/usr/bin:/bin - localhost/desktop`)
	u := m.userInside(t, "podman", smallLimits)
	a := u.withDesktop("container", "--computer-image", "localhost/desktop", "--desktop", "kept")
	const run = "(await agent.computer.shell(%q, { timeout: 100000 })).stdout"
	equal(t, a.slowly(run, "echo added >> ~/note; echo kept > file; id -u"), "=> 1000\n")
	contains(t, a.tool("computer_desktop_state", `{}`), `"width":1280`)
	checkLimits(t, a)

	// The runner cannot read a folder that the container's root has made for itself.
	const asRoot = "(await agent.computer.shell(%q, { user: 'root', timeout: 100000 })).exitCode"
	contains(
		t,
		a.slowly(asRoot, "mkdir -m 700 ~/private; HOME=~/private; "+writeSteadily),
		"=> 137", "its quota is 16 MiB",
	)
	contains(t, a.slowly(asRoot, "rm -r ~/private"), "=> 0")

	u.cli("stop")
	equal(t, m.run(t, "cua", "podman ps --all --quiet"), "")
	contains(t, a.slowly(run, "cat ~/note file"), "=> image\nadded\nkept\n")
}
