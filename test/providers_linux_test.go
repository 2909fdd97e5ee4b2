package test

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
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

// answersADialog shows that a desktop has a shell, a screen and trees.
func answersADialog(t *testing.T, a *agent) {
	t.Helper()
	equal(t, a.js(`await agent.computer.shell('zenity --entry --text Boat > answer &');
		const app = await agent.computerUse.getApp('zenity');
		await app.setValue((await app.waitFor({ kind: 'text', timeout: 50000 })).index, 'Tern 港');
		await app.click((await app.waitFor({ title: 'OK' })).index);
		(await agent.computer.shell('until [ -s answer ]; do sleep 0.05; done; cat answer')).stdout.trim()`), "=> Tern 港")
}

func TestADesktopOverSSH(t *testing.T) {
	u := newUser(t)
	_, err := u.sh(`for key in host client; do ssh-keygen -q -t ed25519 -N '' -f $key; done; [ $UID != 0 ] || mkdir -p /run/sshd`)
	must(t, err)
	u.write(filepath.Join(u.dir, "sshd_config"), fmt.Sprintf("HostKey %[1]s/host\nAuthorizedKeysFile %[1]s/client.pub\nStrictModes no\nUsePAM yes\nSetEnv HOME=%[1]s\n", u.dir))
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
	a := u.withDesktop("command", "--computer-command", fmt.Sprintf("ssh -F none -i %[1]s/client -o BatchMode=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=%[1]s/known -p %d 127.0.0.1 %s guest --workspace %[1]s/far",
		u.dir, listener.Addr().(*net.TCPAddr).Port, binary))
	contains(t, a.shell("echo $SSH_CONNECTION; pwd"), "127.0.0.1", u.dir+"/far")
	answersADialog(t, a)
}

func TestTheHostsOwnDisplay(t *testing.T) {
	u := newUser(t)
	contains(t, u.withDesktop("host").shell("true"), "ERROR", "DISPLAY is not set")
	server := exec.Command("Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset")
	output, _ := server.StdoutPipe()
	must(t, server.Start())
	t.Cleanup(func() { _, _ = server.Process.Signal(os.Interrupt), server.Wait() })
	number, err := bufio.NewReader(output).ReadString('\n')
	must(t, err)
	u.env = append(u.env, "DISPLAY=:"+strings.TrimSpace(number))
	a := u.withDesktop("host")
	contains(t, a.shell("echo $DISPLAY"), `"stdout":":`+strings.TrimSpace(number)+`\n"`)
	equal(t, a.js(`(await agent.computer.screenshot({ emit: false })).length > 100`), "=> true")
	contains(t, u.withDesktop("host", "--policy", "managed").shell("true"), "ERROR", "managed policy forbids")
}

func TestADesktopInAContainer(t *testing.T) {
	u := newUser(t)
	// The engine keeps all it has in the user's folder. Crun refuses hybrid cgroups, and a machine may forbid the default limits.
	u.write(filepath.Join(u.dir, "containers.conf"), "[containers]\ndefault_ulimits = [\"nofile=4096:4096\", \"nproc=4096:4096\"]\n[engine]\nruntime = \"runc\"\ncgroup_manager = \"cgroupfs\"\n"+
		"events_logger = \"none\"\ntmp_dir = \""+u.dir+"/engine\"\n")
	u.write(filepath.Join(u.dir, "storage.conf"), fmt.Sprintf("[storage]\ndriver = \"vfs\"\nrunroot = \"%[1]s/run\"\ngraphroot = \"%[1]s/images\"\n", u.dir))
	u.env = append(u.env, "CONTAINERS_CONF="+u.dir+"/containers.conf", "CONTAINERS_STORAGE_CONF="+u.dir+"/storage.conf")
	_, err := u.sh(`programs="/bin/bash /bin/cat /bin/id /bin/touch /bin/sleep"
		tar -ch $programs $(ldd $programs %s | grep -o '/[^ ]*\.so[^ ]*' | sort -u) | podman import - localhost/desktop`, binary)
	must(t, err)
	if _, err := u.sh("podman run --rm --network none --cpus 1 --memory 1g --pids-limit 64 localhost/desktop /bin/id"); err != nil {
		fmt.Fprintln(os.Stderr, "NOT TESTED: the container provider, since Podman cannot run a container here:", err)
		contains(t, u.withDesktop("container", "--computer-image", "localhost/desktop").shell("true"), "ERROR")
		return
	}
	contains(t, u.withDesktop("container").shell("true"), "ERROR", "needs --computer-image")
	contains(t, u.withDesktop("container", "--computer-image", "localhost/absent").shell("true"), "ERROR", "was not made")
	a := u.withDesktop("container", "--computer-image", "localhost/desktop", "--desktop", "boxed")
	contains(t, a.shell("id -u; pwd; echo kept > file"), `"stdout":"1000\n/home/cua/workspace\n"`)
	contains(t, a.tool("computer_shell", `{"command": "id -u", "user": "root"}`), `"stdout":"0\n"`)
	contains(t, a.tool("computer_desktop_state", `{}`), "ERROR", "no screen")
	u.cli("stop")
	left, err := u.sh("podman ps --all --quiet 2>/dev/null")
	must(t, err)
	equal(t, left, "")
	contains(t, u.withDesktop("container", "--computer-image", "localhost/desktop", "--desktop", "boxed").shell("cat file"), `"stdout":"kept\n"`)
}
