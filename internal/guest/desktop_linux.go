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

	"wheelhouse/internal/api"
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
		errScreen = d.startWindowManager()
	}
	if errScreen != nil {
		return errScreen.Error(), errScreen.Error()
	}
	// Toolkits other than GTK offer their tree only when asked to.
	for _, name := range []string{
		"QT_ACCESSIBILITY", "QT_LINUX_ACCESSIBILITY_ALWAYS_ON", "GNOME_ACCESSIBILITY",
		"ACCESSIBILITY_ENABLED",
	} {
		setenv(name, "1")
	}
	if ownDisplay {
		var address string
		address, errBus = d.serve(
			ctx,
			"dbus-daemon",
			"--session",
			"--nofork",
			"--address=unix:path="+filepath.Join(d.dir, "bus"),
			"--print-address=3",
		)
		setenv("DBUS_SESSION_BUS_ADDRESS", address)
	}
	if errBus == nil {
		var bus *atspi.Bus
		bus, errBus = atspi.Open(
			ctx,
			cmp.Or(
				os.Getenv("DBUS_SESSION_BUS_ADDRESS"),
				"unix:path="+os.Getenv("XDG_RUNTIME_DIR")+"/bus",
			),
		)
		if errBus == nil {
			d.bus.Store(bus)
		}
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
		"GSETTINGS_BACKEND": "memory",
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

func (d *desktop) startWindowManager() error {
	for _, name := range link.WindowManagers {
		if _, err := exec.LookPath(name); err == nil {
			// Restart it in a loop: a command may kill it, and no window opens without one.
			return d.start(exec.Command("/bin/bash", "-c", `for _ in {1..20}; do "$0"; done`, name))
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

func (d *desktop) windowOwners() map[int]bool {
	owners := map[int]bool{}
	if display := d.display.Load(); display != nil {
		for _, w := range display.Windows() {
			owners[w.PID] = true
		}
	}
	return owners
}

var errNoDisplay = api.Errorf(api.NoDisplay, "this desktop has no display")

// handleOnDisplay sets the handler of an op that needs the display.
func handleOnDisplay[P, R any](
	s link.Server,
	d *desktop,
	op link.Op[P, R],
	handle func(*x11.Display, context.Context, P) (R, error),
) {
	link.Handle(s, op, func(ctx context.Context, params P) (reply R, _ error) {
		if display := d.display.Load(); display != nil {
			return handle(display, ctx, params)
		}
		return reply, errNoDisplay
	})
}

func withoutReply[P any](
	do func(*x11.Display, context.Context, P) error,
) func(*x11.Display, context.Context, P) (link.None, error) {
	return func(d *x11.Display, ctx context.Context, params P) (link.None, error) {
		return link.None{}, do(d, ctx, params)
	}
}

func (d *desktop) handle(s link.Server, sh *shell) {
	handleOnDisplay(s, d, link.Input, withoutReply((*x11.Display).Play))
	handleOnDisplay(s, d, link.Paste, withoutReply((*x11.Display).Paste))
	handleOnDisplay(s, d, link.LendClipboard, withoutReply((*x11.Display).LendClipboard))
	handleOnDisplay(s, d, link.Activate, withoutReply((*x11.Display).Activate))
	handleOnDisplay(
		s,
		d,
		link.Clipboard,
		func(x *x11.Display, ctx context.Context, _ link.None) (string, error) {
			return x.Clipboard(ctx)
		},
	)
	handleOnDisplay(
		s,
		d,
		link.Windows,
		func(x *x11.Display, _ context.Context, _ link.None) ([]link.Window, error) {
			return windows(x), nil
		},
	)
	handleOnDisplay(s, d, link.Launch, func(x *x11.Display, ctx context.Context, p link.Program) (link.Window, error) {
		return launch(ctx, x, sh, p)
	})
	link.HandleData(s, link.Capture, func(ctx context.Context, shot link.Shot, _ []byte) (link.Picture, []byte, error) {
		if display := d.display.Load(); display != nil {
			return display.Capture(ctx, shot)
		}
		return link.Picture{}, nil, errNoDisplay
	})
	link.Handle(s, link.ReadTree, func(ctx context.Context, w link.Window) (link.Tree, error) {
		if bus := d.bus.Load(); bus != nil {
			return bus.Tree(ctx, w)
		}
		return link.Tree{Absent: true}, nil
	})
	link.Handle(s, link.Touch, func(ctx context.Context, t link.Touching) (link.Element, error) {
		if bus := d.bus.Load(); bus != nil {
			return bus.Touch(ctx, t)
		}
		return link.Element{}, errNoDisplay
	})
}
