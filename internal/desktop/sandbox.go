package desktop

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cgroup"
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

// hidingArgs returns the arguments that cover the hidden folders under /usr, which is shared, with
// empty ones that cannot be written to.
func hidingArgs(hidden []string) (args []string) {
	var covered []string
	for _, dir := range hidden {
		resolved, err := filepath.EvalSymlinks(dir)
		if err == nil && strings.HasPrefix(resolved, "/usr/") {
			covered = append(covered, resolved)
		}
	}
	// A folder comes before those that it is inside, since no mount point can be made in a cover.
	slices.Sort(covered)
	for _, dir := range slices.Backward(covered) {
		args = append(args, "--tmpfs", dir, "--remount-ro", dir)
	}
	return args
}

func planSandbox(ctx context.Context, d *desktop) (launchPlan, error) {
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
	if err := d.prepareStorage(); err != nil {
		return launchPlan{}, err
	}
	settings, err := os.MkdirTemp(d.pool.options.Scratch, "etc")
	self, errSelf := os.Executable()
	// Bubblewrap reads more arguments from this pipe until it is closed. None are sent: the pipe
	// keeps bubblewrap from starting a process before it is in its cgroup.
	hold, release, errPipe := os.Pipe()
	err = errors.Join(err, errSelf, errPipe)

	args := strings.Fields(
		"--unshare-all --unshare-user --die-with-parent --new-session --cap-drop ALL --uid 1000 --gid 1000 " +
			"--args 3 --hostname desktop --proc /proc --dev /dev",
	)
	hasSizedFolders := canSizeFolders(ctx)
	args = append(args, temporaryFolderArgs(d.spec.MemoryMiB, hasSizedFolders)...)
	for _, path := range sharedPaths(d.pool.options.Hidden) {
		if target, err := os.Readlink(path); err == nil && filepath.Dir(path) == "/" {
			args = append(args, "--symlink", target, path)
		} else {
			args = append(args, "--ro-bind-try", path, path)
		}
	}
	args = append(args, hidingArgs(d.pool.options.Hidden)...)
	for name, text := range etcFiles() {
		if err == nil {
			err = os.WriteFile(filepath.Join(settings, name), []byte(text), 0o644)
		}
		args = append(args, "--ro-bind", filepath.Join(settings, name), "/etc/"+name)
	}
	const program = "/run/wheelhouse/wheelhouse"
	for _, m := range d.mounts() {
		args = append(args, "--bind", m.source, m.target)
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
	cleanUp := func() error {
		hold.Close()
		release.Close()
		return os.RemoveAll(settings)
	}
	if err != nil {
		return launchPlan{}, api.Errorf(
			api.ComputerUnavailable,
			"the desktop's folders cannot be made: %v",
			errors.Join(err, cleanUp()),
		)
	}
	cmd := exec.Command(bubblewrap.path(), args...)
	cmd.ExtraFiles = []*os.File{hold}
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
		setup:   link.Setup{Sandboxed: true, Limited: true, Proxy: d.spec.Network != api.NoNetwork},
		cleanUp: cleanUp,
		limit: func(ctx context.Context, pid int) cgroup.Group {
			defer release.Close()
			return d.limitSandbox(ctx, pid, hasSizedFolders)
		},
	}, nil
}
