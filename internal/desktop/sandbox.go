package desktop

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/guest/link"
)

// etcFiles returns the files of /etc that are generated for the sandbox.
func etcFiles() map[string]string {
	id := make([]byte, 16)
	_, _ = rand.Read(id) // never fails
	return map[string]string{
		"passwd": "root:x:0:0::" + guestHome + ":/bin/bash\n" +
			"cua:x:1000:1000::" + guestHome + ":/bin/bash\n" +
			"nobody:x:65534:65534::/:/bin/false\n",
		"group":         "root:x:0:\ncua:x:1000:\nnogroup:x:65534:\n",
		"hosts":         "127.0.0.1 localhost desktop\n::1 localhost\n",
		"nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
		"machine-id":    fmt.Sprintf("%x\n", id),
	}
}

func planSandbox(_ context.Context, d *desktop) (launchPlan, error) {
	if err := requireLinux(api.Sandbox); err != nil {
		return launchPlan{}, err
	}
	if bubblewrap.path() == "" {
		return launchPlan{}, api.Errorf(
			api.ComputerUnavailable,
			"the sandbox needs programs that are not installed. On Debian: sudo apt-get install %s",
			strings.Join(Missing(), " "),
		)
	}
	settings, err := os.MkdirTemp(d.pool.options.Scratch, "etc")
	self, errSelf := os.Executable()
	err = errors.Join(err, errSelf, os.MkdirAll(d.workspace(), 0o700))

	args := strings.Fields(
		"--unshare-all --unshare-user --die-with-parent --new-session --cap-drop ALL --uid 1000 --gid 1000 " +
			"--hostname desktop " +
			"--proc /proc --dev /dev --tmpfs /tmp --tmpfs /var/tmp --tmpfs /run --tmpfs " + guestHome,
	)
	for pattern := range strings.FieldsSeq(sharedPaths) {
		paths, _ := filepath.Glob(pattern) // the patterns are valid
		for _, path := range paths {
			if target, err := os.Readlink(path); err == nil && filepath.Dir(path) == "/" {
				args = append(args, "--symlink", target, path)
			} else {
				args = append(args, "--ro-bind-try", path, path)
			}
		}
	}
	// A hidden folder may be under /usr, which is shared.
	for _, dir := range d.pool.options.Hidden {
		if resolved, err := filepath.EvalSymlinks(dir); err == nil &&
			strings.HasPrefix(resolved, "/usr/") {
			args = append(args, "--tmpfs", resolved)
		}
	}
	for name, text := range etcFiles() {
		if err == nil {
			err = os.WriteFile(filepath.Join(settings, name), []byte(text), 0o644)
		}
		args = append(args, "--ro-bind", filepath.Join(settings, name), "/etc/"+name)
	}
	const program = "/run/wheelhouse/wheelhouse"
	for _, point := range d.mountPoints() {
		args = append(args, "--bind", d.workspace(), point)
	}
	args = append(
		args,
		"--ro-bind",
		self,
		program,
		"--remount-ro",
		"/",
		"--chdir",
		guestWorkspace,
		program,
		"guest",
	)
	cleanUp := func() error { return os.RemoveAll(settings) }
	if err != nil {
		return launchPlan{}, api.Errorf(
			api.ComputerUnavailable,
			"the desktop's folders cannot be made: %v",
			errors.Join(err, cleanUp()),
		)
	}
	cmd := exec.Command(bubblewrap.path(), args...)
	// The environment is replaced here, because a program in the sandbox can read bubblewrap's own.
	cmd.Env = []string{
		"HOME=" + guestHome,
		"USER=cua",
		"LOGNAME=cua",
		"SHELL=/bin/bash",
		"LANG=C.UTF-8",
		"PATH=/usr/local/bin:/usr/bin:/bin",
		"no_proxy=localhost",
	}
	return launchPlan{
		cmd:     cmd,
		setup:   link.Setup{Sandboxed: true, Proxy: d.spec.Network != api.NoNetwork},
		cleanUp: cleanUp,
	}, nil
}
