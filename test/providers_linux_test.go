package test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// sh runs a script in the user's folder, with the user's variables.
func (u *user) sh(format string, args ...any) (string, error) {
	cmd := exec.Command("bash", "-ec", fmt.Sprintf(format, args...))
	cmd.Dir, cmd.Env = u.dir, u.variables()
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, output)
	}
	return string(output), err
}

// checkDesktopWorks answers a dialog, which needs the shell, the screen and the accessibility tree.
func checkDesktopWorks(t *testing.T, a *agent) {
	t.Helper()
	equal(t, a.js(`await agent.computer.shell('zenity --entry --text Boat > answer &');
		const app = await agent.computerUse.getApp('zenity');
		await app.setValue((await app.waitFor({ kind: 'text', timeout: 50000 })).index, 'Tern 港');
		await app.click((await app.waitFor({ title: 'OK' })).index);
		(await agent.computer.shell('until [ -s answer ]; do sleep 0.05; done; cat answer')).stdout.trim()`), "=> Tern 港")
}

func TestADesktopOverSSH(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	_, err := u.sh(
		`for key in host client; do ssh-keygen -q -t ed25519 -N '' -f $key; done; [ $UID != 0 ] || mkdir -p /run/sshd`,
	)
	must(t, err)
	u.write(
		filepath.Join(u.dir, "sshd_config"),
		fmt.Sprintf(
			"HostKey %[1]s/host\nAuthorizedKeysFile %[1]s/client.pub\nStrictModes no\nUsePAM yes\nSetEnv HOME=%[1]s\n",
			u.dir,
		),
	)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			socket, _ := conn.(*net.TCPConn).File()
			sshd := exec.Command("/usr/sbin/sshd", "-i", "-f", filepath.Join(u.dir, "sshd_config"))
			sshd.Stdin, sshd.Stdout = socket, socket
			_ = sshd.Run()
			socket.Close()
			conn.Close()
		}
	}()
	a := u.withDesktop(
		"command",
		"--computer-command",
		fmt.Sprintf(
			"ssh -F none -i %[1]s/client -o BatchMode=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=%[1]s/known -p %d 127.0.0.1 %s guest --workspace %[1]s/far",
			u.dir,
			listener.Addr().(*net.TCPAddr).Port,
			binary,
		),
	)
	contains(t, a.shell("echo $SSH_CONNECTION; pwd"), "127.0.0.1", u.dir+"/far")
	checkDesktopWorks(t, a)
}

func TestTheHostsOwnDisplay(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	contains(t, u.withDesktop("host").shell("true"), "ERROR", "DISPLAY is not set")
	display := u.withDisplay()
	a := u.withDesktop("host")
	contains(t, a.shell("echo $DISPLAY"), `"stdout":"`+display+`\n"`)
	equal(t, a.js(`(await agent.computer.screenshot({ emit: false })).length > 100`), "=> true")
	contains(t, u.withDesktop("host", "--policy", "managed").shell("true"), "ERROR", "managed policy forbids")
}

func TestADesktopInAContainer(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	// Podman keeps all its state in the user's folder. It uses runc, because crun refuses hybrid
	// cgroups, and sets its own ulimits, because a machine may forbid the default ones.
	u.write(
		filepath.Join(u.dir, "containers.conf"),
		"[containers]\ndefault_ulimits = [\"nofile=4096:4096\", \"nproc=4096:4096\"]\n[engine]\nruntime = \"runc\"\ncgroup_manager = \"cgroupfs\"\n"+
			"events_logger = \"none\"\ntmp_dir = \""+u.dir+"/engine\"\n",
	)
	u.write(
		filepath.Join(u.dir, "storage.conf"),
		fmt.Sprintf(
			"[storage]\ndriver = \"vfs\"\nrunroot = \"%[1]s/run\"\ngraphroot = \"%[1]s/images\"\n",
			u.dir,
		),
	)
	u.env = append(
		u.env,
		"CONTAINERS_CONF="+u.dir+"/containers.conf",
		"CONTAINERS_STORAGE_CONF="+u.dir+"/storage.conf",
	)
	_, err := u.sh(
		`programs="/bin/bash /bin/sh /bin/cat /bin/id /bin/sleep /usr/bin/Xvfb /usr/bin/xkbcomp /usr/bin/openbox"
		mkdir -p extra/usr/bin extra/tmp extra/var/lib/xkb extra/home/cua; echo image > extra/home/cua/note
		chmod -R 755 extra; chmod 1777 extra/tmp; cp %s extra/usr/bin/wheelhouse
		tar -ch $programs $(ldd $programs %[1]s | grep -o '/[^ ]*\.so[^ ]*' | sort -u) /usr/share/X11/xkb /usr/share/themes/Clearlooks /etc/xdg/openbox -C extra . |
			podman import --change ENV=PATH=/usr/bin:/bin - localhost/desktop`,
		binary,
	)
	must(t, err)
	_, err = u.sh(
		"podman run --rm --network none --cpus 1 --memory 1g --pids-limit 64 localhost/desktop /bin/id",
	)
	if err != nil {
		fmt.Fprintln(
			os.Stderr,
			"NOT TESTED: the container provider, since Podman cannot run a container here:",
			err,
		)
		contains(
			t,
			u.withDesktop("container", "--computer-image", "localhost/desktop").shell("true"),
			"ERROR",
		)
		return
	}
	contains(t, u.withDesktop("container").shell("true"), "ERROR", "needs --computer-image")
	contains(
		t,
		u.withDesktop("container", "--computer-image", "localhost/absent").shell("true"),
		"ERROR",
		"was not made",
	)
	a := u.withDesktop(
		"container",
		"--computer-image",
		"localhost/desktop",
		"--desktop",
		"boxed",
		"--computer-network",
		"public-proxy",
		"--computer-directory",
		"/srv/work",
	)
	contains(t, a.shell("id -u; pwd; echo kept > file; echo added >> ~/note"), `"stdout":"1000\n/srv/work\n"`)
	contains(
		t,
		a.shell(
			`exec 3<>/dev/tcp/127.0.0.1/3128; printf "CONNECT localhost:443 HTTP/1.1\r\nHost: localhost\r\n\r\n" >&3; read line <&3; echo $line`,
		),
		"403",
	)
	contains(
		t,
		a.tool("computer_shell", `{"command": "id -u; echo $http_proxy", "user": "root"}`),
		`"stdout":"0\nhttp://127.0.0.1:3128\n"`,
	)
	contains(t, a.tool("computer_desktop_state", `{}`), `"width":1280`)
	u.cli("stop")
	left, err := u.sh("podman ps --all --quiet 2>/dev/null")
	must(t, err)
	equal(t, left, "")
	contains(
		t,
		u.withDesktop(
			"container",
			"--computer-image",
			"localhost/desktop",
			"--desktop",
			"boxed",
		).shell(
			"cat file ~/note",
		),
		`"stdout":"kept\nimage\nadded\n"`,
	)

	// A container that Compose manages is used, but neither created nor removed.
	u.write(
		filepath.Join(u.home, "config.json"),
		`{"computers": {"runtime": "podman", "managedBy": "compose"}}`,
	)
	contains(
		t,
		u.withDesktop("container").tool("computer_shell", `{"command": "true"}`),
		"compose_desktop_managed",
	)
	fixed := u.withDesktop("container", "--desktop", "front desk")
	contains(t, fixed.tool("computer_shell", `{"command": "true"}`), "compose_desktop_offline")
	_, err = u.sh(
		"podman run --detach --name fixed --hostname fixed --network none --label 'wheelhouse.desktop=front desk' localhost/desktop sleep 600",
	)
	must(t, err)
	t.Cleanup(func() { _, _ = u.sh("podman rm --force --time 0 fixed") })
	contains(t, fixed.shell("echo $HOSTNAME"), `"stdout":"fixed\n"`)
	u.cli("stop")
	left, err = u.sh("podman ps --format '{{.Names}}' 2>/dev/null")
	must(t, err)
	equal(t, left, "fixed\n")
}

func TestAWorkingDirectoryOfOnesOwn(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	a := u.withDesktop("sandbox", "--computer-directory", "/Users/me/港 work")
	contains(t, a.tool("computer_write_file", `{"path": "note", "content": "here"}`), `"ok":true`)
	contains(t, a.shell("pwd; cat note ~/workspace/note"), `"stdout":"/Users/me/港 work\nherehere"`)
	contains(
		t,
		u.withDesktop("sandbox", "--computer-directory", "/home/cua/workspace/inner").shell("pwd"),
		`"stdout":"/home/cua/workspace/inner\n"`,
	)
	for _, bad := range []string{
		"work", "/", "/home/cua", "/srv/../etc", "/srv/", "/a,b", "/a\nb", "/proc/1", "/usr/local",
		"/tmp",
	} {
		contains(
			t,
			u.withDesktop("sandbox", "--computer-directory", bad).shell("true"),
			"ERROR",
			"--computer-directory must be",
		)
	}
}
