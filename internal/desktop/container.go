package desktop

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cgroup"
	"wheelhouse/internal/guest/link"
)

// An engine is Docker or Podman.
type engine struct {
	path   string
	podman bool
}

func (e engine) run(ctx context.Context, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, e.path, args...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf(
			"%s %s: %.400s",
			e.path,
			args[0],
			cmp.Or(strings.TrimSpace(stderr.String()), err.Error()),
		)
	}
	return output, nil
}

func findEngine(ctx context.Context, name string) (engine, error) {
	e := engine{
		path: requirement{programs: []string{cmp.Or(name, "podman"), cmp.Or(name, "docker")}}.path(),
	}
	e.podman = strings.Contains(e.path, "podman")
	if e.path == "" {
		return e, api.Errorf(
			api.ComputerUnavailable,
			"the container provider needs %s, which is not installed",
			cmp.Or(name, "Podman or Docker"),
		)
	}
	address := os.Getenv("CONTAINER_HOST")
	if !e.podman {
		// If the engine does not work, the next command reports it.
		output, _ := e.run(ctx, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
		address = cmp.Or(os.Getenv("DOCKER_HOST"), strings.TrimSpace(string(output)))
	}
	if address != "" && !strings.HasPrefix(address, "unix:") && !strings.HasPrefix(address, "npipe:") {
		return e, api.Errorf(
			api.ConfigurationUnsafe,
			"the container engine is on another machine, where the workspace is not. "+
				"Use a local one, or --computer command",
		)
	}
	return e, nil
}

// remove kills and removes a container, and checks that it is gone.
func (e engine) remove(name string) error {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	_, _ = e.run(ctx, "kill", name) // the container may not exist; ps below decides
	_, _ = e.run(ctx, "rm", "--force", name)
	if left, err := e.run(ctx, "ps", "--all", "--quiet", "--filter", "name="+name); err != nil {
		return api.Errorf(api.ComputerUnavailable, "the container engine does not work: %v", err)
	} else if len(bytes.TrimSpace(left)) > 0 {
		return api.Errorf(
			api.StopUncertain,
			"the desktop's last container could not be removed, so no new one is started. "+
				"Remove it with: %s rm --force %s",
			e.path,
			name,
		)
	}
	return nil
}

// copyImageHome starts a desktop's home as a copy of the image's, which the mount would otherwise
// hide. It uses a container of that name, which never runs. An image need not have such a home, and
// any other failure recurs when the real container is created.
func (e engine) copyImageHome(ctx context.Context, d *desktop, name string) {
	_, err := e.run(
		ctx, "create", "--pull", "never", "--network", "none", "--image-volume", "ignore",
		"--name", name, "--entrypoint", "true", "--", d.spec.Image,
	)
	if err != nil {
		return
	}
	if os.MkdirAll(d.home(), 0o700) == nil {
		_, _ = e.run(ctx, "cp", name+":"+guestHome+"/.", d.home())
	}
	_, _ = e.run(ctx, "rm", name)
	if os.Geteuid() == 0 { // the copies belong to whoever runs the engine
		_ = filepath.WalkDir(d.home(), func(path string, _ fs.DirEntry, _ error) error {
			return os.Lchown(path, 1000, 1000)
		})
	}
}

// cgroupOf returns a running container's cgroup. It is empty if the engine runs in a virtual machine.
func (e engine) cgroupOf(name string) cgroup.Group {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	output, _ := e.run(ctx, "container", "inspect", "--format", "{{.State.Pid}} {{.Id}}", name)
	var pid int
	var id string
	if _, err := fmt.Sscan(string(output), &pid, &id); err != nil {
		return cgroup.Group{}
	}
	return cgroup.Find(pid, id)
}

func planContainer(ctx context.Context, d *desktop) (p launchPlan, err error) {
	if d.spec.ManagedBy == api.Compose {
		return planCompose(ctx, d)
	}
	if d.spec.Image == "" {
		return p, api.Errorf(
			api.ImageRequired,
			"--computer container needs --computer-image, a local image that has bash, and for a screen Xvfb, "+
				"openbox, dbus and at-spi2-core",
		)
	}
	e, err := findEngine(ctx, d.spec.Runtime)
	if err != nil {
		return p, err
	}
	// A desktop always gets the same name, so a container that a killed runner left is removed.
	sum := sha256.Sum256([]byte(d.dir))
	name := fmt.Sprintf("wheelhouse-%x", sum[:10])
	p.cleanUp = func() error { return e.remove(name) }
	if err := p.cleanUp(); err != nil {
		return p, err
	}
	if strings.ContainsAny(d.dir, `,"`) {
		return p, api.Errorf(
			api.ComputerUnavailable,
			"the folder %s cannot be mounted, because it has a comma or a quote in its path",
			d.dir,
		)
	}
	// Docker has never shown the image's home to a desktop. Podman has, by copying it to a tmpfs.
	if _, err := os.Lstat(d.home()); e.podman && errors.Is(err, fs.ErrNotExist) {
		e.copyImageHome(ctx, d, name)
	}
	if err := d.prepareStorage(); err != nil {
		return p, err
	}

	// On Linux this program is copied in. Elsewhere the image must have its own.
	program := "wheelhouse"
	if runtime.GOOS == "linux" {
		program = "/wheelhouse"
	}
	args := append(
		e.createArgs(d), "--name", name, "--entrypoint", program, "--", d.spec.Image, "guest",
	)
	_, err = e.run(ctx, args...)
	if self, _ := os.Executable(); err == nil && runtime.GOOS == "linux" {
		_, err = e.run(ctx, "cp", self, name+":"+program)
	}
	if err != nil {
		err = api.Errorf(api.ComputerUnavailable, "the desktop's container was not made: %v", err)
	} else {
		err = e.verify(ctx, name, d)
	}
	if err != nil {
		return p, errors.Join(err, p.cleanUp())
	}
	p.cmd = exec.Command(e.path, "start", "--attach", "--interactive", name)
	p.setup = link.Setup{Limited: true, Proxy: d.spec.Network == api.PublicProxy}
	p.findCgroup = func() cgroup.Group { return e.cgroupOf(name) }
	p.asRoot = func() *exec.Cmd {
		return exec.Command(e.path, "exec", "--interactive", "--user", "0", "--workdir", "/", name,
			program, "guest", "--workspace", guestWorkspace)
	}
	return p, nil
}

// createArgs returns the arguments that create a container with a desktop's limits and mounts. The
// caller adds the name and the image.
func (e engine) createArgs(d *desktop) []string {
	args := strings.Fields(
		fmt.Sprintf(
			"create --interactive --rm --pull never --log-driver none --network none --cap-drop ALL --cap-add "+
				"SETUID --cap-add SETGID "+
				"--security-opt no-new-privileges --cpus %d --memory %dm --memory-swap %[2]dm --pids-limit %d "+
				"--hostname desktop "+
				"--env HOME=%s --env LANG=C.UTF-8 --env DISPLAY= --env "+
				"no_proxy=localhost",
			d.spec.CPUs,
			d.spec.MemoryMiB,
			d.spec.PIDs,
			guestHome,
		),
	)
	// The container's user must own the home and the workspace.
	user := "1000:1000"
	switch {
	case os.Geteuid() == 0:
		for _, folder := range d.mountFolders() {
			_ = os.Lchown(filepath.Join(d.dir, folder), 1000, 1000) // if this fails, the guest reports it
		}
	case e.podman:
		args = append(args, "--userns", "keep-id:uid=1000,gid=1000")
	case runtime.GOOS == "linux":
		user = fmt.Sprint(os.Getuid(), ":", os.Getgid())
	}
	if e.podman {
		args = append(args, "--cap-add", "SYS_CHROOT", "--http-proxy=false", "--image-volume", "ignore")
	}
	// Root in the container lacks CAP_DAC_OVERRIDE, so these folders must be open to everyone. Their
	// parent folder keeps the host's other users out.
	for _, folder := range d.mountFolders() {
		_ = os.Chmod(filepath.Join(d.dir, folder), 0o777)
	}
	for _, m := range d.mounts() {
		args = append(args, "--mount", "type=bind,source="+m.source+",target="+m.target)
	}
	return append(args, "--user", user)
}

// verify checks that the engine created the container as requested. The engine's own settings can
// add to a container, and it may drop a limit with only a warning.
func (e engine) verify(ctx context.Context, name string, d *desktop) error {
	var made []struct {
		EffectiveCaps []string
		Mounts        []struct{ Type, Destination string }
		HostConfig    struct {
			NetworkMode, PidMode        string
			Privileged                  bool
			Memory, NanoCpus, PidsLimit int64
			CapAdd                      []string
			Devices                     []any
			PortBindings                map[string]any
		}
	}
	output, err := e.run(ctx, "container", "inspect", name)
	if err != nil || json.Unmarshal(output, &made) != nil || len(made) != 1 {
		return api.Errorf(
			api.ConfigurationUnsafe,
			"the container's settings cannot be read, so it was not started: %v",
			err,
		)
	}
	c, limits, spec := made[0], made[0].HostConfig, d.spec
	for what, wrong := range map[string]bool{
		"more of a network": limits.NetworkMode != "none" || len(limits.PortBindings) > 0,
		"more privileges or devices": limits.Privileged || limits.PidMode == "host" ||
			len(limits.Devices) > 0,
		"other limits": limits.Memory != int64(spec.MemoryMiB)<<20 ||
			limits.NanoCpus != int64(spec.CPUs)*1e9 || limits.PidsLimit != int64(spec.PIDs),
		"more capabilities": slices.ContainsFunc(append(c.EffectiveCaps, limits.CapAdd...), func(name string) bool {
			return !slices.Contains(
				[]string{"SETUID", "SETGID", "SYS_CHROOT"}, strings.TrimPrefix(name, "CAP_"),
			)
		}),
		"more mounts": slices.ContainsFunc(c.Mounts, func(m struct{ Type, Destination string }) bool {
			isOurs := slices.ContainsFunc(d.mounts(), func(ours mount) bool { return ours.target == m.Destination })
			return m.Type != "tmpfs" && !isOurs
		}),
	} {
		if wrong {
			return api.Errorf(
				api.ConfigurationUnsafe,
				"the engine gave the container %s than was asked for, so it was not started. "+
					"Check the engine's own settings, and the image's volumes",
				what,
			)
		}
	}
	return nil
}
