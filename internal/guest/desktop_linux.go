package guest

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"wheelhouse/internal/guest/atspi"
	"wheelhouse/internal/guest/link"
	"wheelhouse/internal/guest/x11"
	"wheelhouse/internal/proc"
)

const startTimeout = 15 * time.Second

// A desktop is the guest's X display and accessibility bus.
type desktop struct {
	display atomic.Pointer[x11.Display]
	bus     atomic.Pointer[atspi.Bus]

	mu sync.Mutex // guards dir and servers
	// dir and servers are set only if the guest started its own display.
	dir     string
	servers []*exec.Cmd
}

// open connects to the display, and starts one first if DISPLAY is empty. It returns why there is
// no screen, and why there is no accessibility tree. Each is "" on success.
func (d *desktop) open(ctx context.Context, onLost func()) (noScreen, noTree string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	ownDisplay := os.Getenv("DISPLAY") == ""
	var errBus, errScreen error
	if ownDisplay {
		errScreen = d.startX(ctx)
	}
	var display *x11.Display
	if errScreen == nil {
		display, errScreen = x11.Open(os.Getenv("DISPLAY"))
	}
	if errScreen == nil && ownDisplay {
		display.FreeSpareKeys()
		errScreen = d.startWindowManager()
	}
	if errScreen != nil {
		return errScreen.Error(), errScreen.Error()
	}
	askToolkitsForTrees()
	if ownDisplay {
		errBus = d.startSessionBus(ctx)
	}
	if errBus == nil {
		bus := atspi.NewBus(
			cmp.Or(os.Getenv("DBUS_SESSION_BUS_ADDRESS"), "unix:path="+os.Getenv("XDG_RUNTIME_DIR")+"/bus"),
		)
		d.bus.Store(bus) // if it does not connect now, it tries again at each use
		errBus = bus.Connect(ctx)
	}
	if ownDisplay && !display.SetUpDesktop(ctx) {
		return "the window manager did not start", ""
	}
	d.display.Store(display)
	go func() { <-display.Lost(); onLost() }()
	if errBus != nil {
		return "", "there is no accessibility bus (on Debian, install dbus and at-spi2-core): " + errBus.Error()
	}
	return "", ""
}

func (d *desktop) startX(ctx context.Context) (err error) {
	d.dir, err = os.MkdirTemp("", "wheelhouse-desk")
	if err != nil {
		return err
	}
	// An Xauthority file with one wildcard entry keeps the machine's other users from connecting.
	authority := filepath.Join(d.dir, "Xauthority")
	if err := os.WriteFile(
		authority,
		[]byte("\xff\xff\x00\x00\x00\x00\x00\x12MIT-MAGIC-COOKIE-1\x00\x10"+rand.Text()[:16]),
		0o600,
	); err != nil {
		return err
	}
	for name, value := range map[string]string{
		"XAUTHORITY":        authority,
		"XDG_RUNTIME_DIR":   d.dir,
		"GSETTINGS_BACKEND": "keyfile",
		"GSK_RENDERER":      "cairo",
		"GTK_USE_PORTAL":    "0",
		"LANG":              cmp.Or(os.Getenv("LANG"), "C.UTF-8"),
	} {
		setenv(name, value)
	}
	number, err := d.serve(ctx, "Xvfb", "-displayfd", "3", "-screen", "0", "1280x800x24",
		"-nolisten", "tcp", "-noreset", "-extension", "GLX", "-auth", authority)
	if err == nil {
		setenv("DISPLAY", ":"+number)
	}
	return err
}

// restartLoop runs its arguments again when they end, because a command may kill a server that the
// desktop needs. Only the first run gets descriptor 3. If the guest is killed, the shell gets
// SIGTERM, and passes it on to its process group.
const restartLoop = `
trap 'trap - TERM; kill 0' TERM
run() { (trap - INT QUIT; exec "$@") & wait $!; }
run "$@"
exec 3>/dev/null
for _ in {1..20}; do run "$@"; done`

func (d *desktop) startSessionBus(ctx context.Context) error {
	if _, err := exec.LookPath("dbus-daemon"); err != nil {
		return errors.New("dbus-daemon is not installed there")
	}
	// The address that the daemon prints has an ID, which is another after a restart.
	address := "unix:path=" + filepath.Join(d.dir, "bus")
	setenv("DBUS_SESSION_BUS_ADDRESS", address)
	_, err := d.serve(ctx, "/bin/bash", "-c", restartLoop, "session-bus",
		"dbus-daemon", "--session", "--nofork", "--address="+address, "--print-address=3")
	return err
}

func (d *desktop) startWindowManager() error {
	for _, name := range link.WindowManagers {
		if _, err := exec.LookPath(name); err == nil {
			return d.start(exec.Command("/bin/bash", "-c", restartLoop, "window-manager", name))
		}
	}
	return errors.New(
		"no window manager is installed. Install one of " + strings.Join(link.WindowManagers, ", "),
	)
}

func (d *desktop) start(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
	err := cmd.Start()
	if err == nil {
		d.servers = append(d.servers, cmd)
	}
	return err
}

// serve starts a server, and returns the line that it writes to descriptor 3 when it is ready.
func (d *desktop) serve(ctx context.Context, program string, args ...string) (string, error) {
	ready, theirs, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer ready.Close()
	defer context.AfterFunc(ctx, func() { ready.Close() })()
	var stderr proc.Excerpt
	cmd := exec.Command(program, args...)
	cmd.ExtraFiles, cmd.Stderr, cmd.WaitDelay = []*os.File{theirs}, &stderr, outputGrace
	err = d.start(cmd)
	theirs.Close()
	if err != nil {
		return "", fmt.Errorf("%s is not installed there", program)
	}
	line, err := bufio.NewReader(ready).ReadString('\n')
	if err != nil {
		return "", fmt.Errorf("%s did not start: %.300s", program, stderr.String())
	}
	return strings.TrimSpace(line), nil
}

func (d *desktop) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if display := d.display.Load(); display != nil && d.dir == "" {
		display.Close()
	}
	for _, cmd := range slices.Backward(d.servers) {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) // it may have gone
		stuck := time.AfterFunc(time.Second, func() { proc.KillGroup(cmd.Process) })
		_ = cmd.Wait() // it was told to end
		stuck.Stop()
	}
	_ = os.RemoveAll(d.dir) // there may be none
}

func (d *desktop) serverPIDs() (pids []int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, cmd := range d.servers {
		pids = append(pids, cmd.Process.Pid)
	}
	return pids
}

func (d *desktop) windowOwners() []int {
	if display := d.display.Load(); display != nil {
		return slices.DeleteFunc(display.WindowOwners(), func(pid int) bool { return pid <= 1 })
	}
	return nil
}

func (d *desktop) keysSent() uint64 {
	if display := d.display.Load(); display != nil {
		return display.KeysSent()
	}
	return 0
}

// inputListeners returns the processes that may be sent the keys meant for other programs.
func (d *desktop) inputListeners(ctx context.Context) (pids []int) {
	if display := d.display.Load(); display != nil {
		pids = display.Listeners()
	}
	if bus := d.bus.Load(); bus != nil {
		pids = append(pids, bus.KeyListeners(ctx)...)
	}
	return pids
}
