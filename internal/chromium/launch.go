package chromium

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/browser"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cdp"
	"wheelhouse/internal/proc"
	"wheelhouse/internal/task"
)

const (
	launchTimeout = 20 * time.Second
	// closeTimeout is how long a browser has to save its profile.
	closeTimeout = 5 * time.Second
	// unreachableProxy is the default proxy of a browser whose contexts each have their own.
	// Nothing listens there.
	unreachableProxy = "127.0.0.1:1"
)

// Options say how to launch a browser.
type Options struct {
	api.Launch
	// TempDir is where the browser's temporary folder goes. Its path must be short.
	TempDir string
	// Find lists the programs to try when Executable is empty. Nil means the package's Find.
	Find func() []string
	// Profile is a folder for the browser's data. Empty means a temporary one.
	Profile string
	// Lock, if set, is inherited by the browser, so that the profile stays locked until it has
	// exited.
	Lock *os.File
	// Proxy is the host and port of the default context's proxy.
	Proxy string
	// Trust is the fingerprint of a public key whose certificates are accepted.
	Trust string
	// Display, if set, makes the browser visible. It has the display's environment variables.
	Display []string
}

// A Process is a running browser.
type Process struct {
	api.BrowserStatus
	Conn *cdp.Conn
	// Dir is a temporary folder, which is removed when the process is closed.
	Dir string

	options Options
	cmd     *exec.Cmd
	output  proc.Excerpt
	exited  chan struct{}
}

// Launch starts the browser that the options name, or else the first one on
// this machine that will start. Its error says what stopped each, and the fix.
func Launch(ctx context.Context, options Options) (*Process, error) {
	candidates, err := options.candidates()
	if err != nil {
		return nil, err
	}
	sandboxed := Sandboxed(options.Launch)

	var reasons []string
	advice := installAdvice() + ", or name one that works with --browser-executable PATH"
	for _, executable := range candidates {
		p := &Process{
			BrowserStatus: api.BrowserStatus{Executable: executable, Sandboxed: sandboxed},
			options:       options,
		}
		err := p.start(ctx)
		if err == nil {
			slog.Info(
				"browser started",
				"executable",
				executable,
				"version",
				p.Version,
				"sandboxed",
				sandboxed,
			)
			return p, nil
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		slog.Warn(
			"browser did not start",
			"executable",
			executable,
			"error",
			err,
			"output",
			p.output.String(),
		)
		if strings.Contains(p.output.String(), "Missing X server") {
			return nil, api.Errorf(
				api.BackendUnavailable,
				"the window did not open, because its display cannot be reached. "+
					"Check DISPLAY and XAUTHORITY where wheelhouse is started, or use --browser-use headless",
			)
		}
		if errors.Is(err, errNoSandbox) {
			advice = "Chromium's sandbox needs unprivileged user namespaces. " +
				"Allow them (`wheelhouse doctor` prints the fix for AppArmor, " +
				"which denies them on Ubuntu 23.10 and later), or under the local policy start wheelhouse with " +
				"--no-sandbox if you trust every site that it will visit"
		}
		reasons = append(reasons, fmt.Sprintf("%s: %v", executable, err))
	}
	return nil, api.Errorf(
		api.BackendUnavailable,
		"the browser did not start (%s). %s",
		strings.Join(reasons, "; "),
		advice,
	)
}

// Sandboxed reports whether a browser would start with its sandbox on. Chromium refuses that as
// root.
func Sandboxed(launch api.Launch) bool { return !launch.NoSandbox && os.Geteuid() != 0 }

func (o Options) candidates() ([]string, error) {
	if o.Display != nil && IsShell(o.Executable) {
		return nil, errNoWindow
	}
	if o.Executable != "" {
		if _, err := exec.LookPath(o.Executable); err != nil || !filepath.IsAbs(o.Executable) {
			return nil, api.Errorf(api.BackendUnavailable, "the browser %s is not a program that can be run. "+
				"Give --browser-executable the full path of Chromium, Chrome or Edge, or leave it out to use one "+
				"that is installed", o.Executable)
		}
		return []string{o.Executable}, nil
	}
	if o.Find == nil {
		o.Find = Find
	}
	found := slices.DeleteFunc(
		o.Find(),
		func(path string) bool { return o.Display != nil && IsShell(path) },
	)
	if len(found) > 0 {
		return found, nil
	}
	if o.Display != nil {
		return nil, errNoWindow
	}
	return nil, api.Errorf(
		api.BackendUnavailable,
		"no browser was found on this machine. %s, or name one with --browser-executable PATH",
		installAdvice(),
	)
}

// IsShell reports whether a program is a headless shell, which has no windows.
func IsShell(executable string) bool { return strings.Contains(filepath.Base(executable), "headless") }

var errNoWindow = api.Errorf(
	api.BackendUnavailable,
	"a window needs a full Chromium, Chrome or Edge, and not a headless shell, a snap or a Flatpak. "+
		"Install one, or name it with --browser-executable PATH",
)

// NoUsableSandbox is in the error of a launch that failed because Chromium's sandbox is
// unavailable.
const NoUsableSandbox = "no usable sandbox"

var errNoSandbox = errors.New(NoUsableSandbox)

// start runs the program, and waits for its first CDP response. It cleans up if that fails.
func (p *Process) start(ctx context.Context) (err error) {
	p.Dir, err = os.MkdirTemp(p.options.TempDir, "")
	if err != nil {
		return err
	}
	if err = prepareProfile(p.profile()); err == nil {
		err = p.spawn()
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(p.Dir))
	}
	ctx, cancel := context.WithTimeoutCause(
		ctx,
		launchTimeout,
		fmt.Errorf("it did not answer within %s", launchTimeout),
	)
	defer cancel()
	version, err := cdp.Send(p.Conn.Root(), browser.GetVersion, cdp.None{}).Wait(ctx)
	if err == nil {
		p.Version = version.Product[strings.IndexByte(version.Product, '/')+1:]
		return nil
	}
	if errors.Is(err, cdp.ErrClosed) {
		select { // let it finish writing to stderr
		case <-p.exited:
		case <-time.After(time.Second):
		}
	}
	p.kill()
	if errors.Is(err, cdp.ErrClosed) {
		return p.whyItExited()
	}
	return err
}

// PID returns the ID of the browser's first process.
func (p *Process) PID() int { return p.cmd.Process.Pid }

func (p *Process) profile() string { return cmp.Or(p.options.Profile, filepath.Join(p.Dir, "profile")) }

// arguments returns the browser's command line on an operating system, apart from its pipes.
func (p *Process) arguments(goos string) []string {
	modeFlags := headlessFlags
	if p.options.Display != nil {
		modeFlags = windowFlags
	}
	args := slices.Concat(modeFlags, flags)
	if goos == "windows" {
		args = append(args, noRelaunchFlags...)
	}
	args = append(args, "--user-data-dir="+p.profile())
	args = append(args, "--proxy-server="+cmp.Or(p.options.Proxy, unreachableProxy))
	if p.options.Trust != "" {
		args = append(args, "--ignore-certificate-errors-spki-list="+p.options.Trust)
	}
	if !p.Sandboxed {
		args = append(args, "--no-sandbox")
	}
	return args
}

func (p *Process) spawn() error {
	commandsOut, commandsIn, err := os.Pipe()
	if err != nil {
		return err
	}
	defer commandsOut.Close()
	repliesOut, repliesIn, err := os.Pipe()
	if err != nil {
		return errors.Join(err, commandsIn.Close())
	}
	defer repliesIn.Close()
	transport := cdp.Pipe(repliesOut, commandsIn)

	p.cmd = exec.Command(p.Executable, p.arguments(runtime.GOOS)...)
	p.cmd.Env = environment(p.Dir, p.options.Display)
	p.cmd.Stderr = &p.output
	p.cmd.WaitDelay = 100 * time.Millisecond // a child may hold standard error open
	proc.Detach(p.cmd)
	inherited, err := proc.Inherit(p.cmd, commandsOut, repliesIn)
	if err == nil {
		if runtime.GOOS == "windows" { // elsewhere, Chromium expects descriptors 3 and 4
			p.cmd.Args = append(
				p.cmd.Args,
				fmt.Sprintf("--remote-debugging-io-pipes=%d,%d", inherited[0], inherited[1]),
			)
		} else if p.options.Lock != nil {
			p.cmd.ExtraFiles = append(p.cmd.ExtraFiles, p.options.Lock)
		}
		err = p.cmd.Start()
	}
	if err != nil {
		return errors.Join(err, transport.Close())
	}

	p.Conn = cdp.New(transport)
	p.exited = make(chan struct{})
	task.Go(func() {
		defer close(p.exited)
		_ = p.cmd.Wait() // whyItExited reads the state
		// What is on PATH may be a script that runs the browser as its child.
		proc.KillGroup(p.cmd.Process)
	})
	return nil
}

func (p *Process) whyItExited() error {
	output := strings.TrimSpace(p.output.String())
	for _, sign := range []string{
		"No usable sandbox", "SUID sandbox helper", "Failed to move to new namespace",
		"zygote_host_impl_linux.cc",
	} {
		if p.Sandboxed && strings.Contains(output, sign) {
			return errNoSandbox
		}
	}
	lines := strings.Split(output, "\n")
	reason := lines[len(lines)-1]
	for _, line := range lines {
		if strings.Contains(line, "FATAL") {
			reason = line
			break
		}
	}
	if reason == "" {
		return fmt.Errorf("it ended at once, with %s", p.cmd.ProcessState)
	}
	return fmt.Errorf("it ended with %s, saying %.300q", p.cmd.ProcessState, reason)
}

// Close stops the browser and its children, and removes its temporary folder. A browser with a
// profile is first given time to save it.
func (p *Process) Close() {
	if p.options.Profile != "" {
		cdp.Send(p.Conn.Root(), browser.Close, cdp.None{})
		select {
		case <-p.exited:
		case <-time.After(closeTimeout):
		}
	}
	p.kill()
}

func (p *Process) kill() {
	p.Kill()
	<-p.exited
	p.Conn.Close()
	// A dying child can still add a file.
	for try := 0; os.RemoveAll(p.Dir) != nil && try < 20; try++ {
		time.Sleep(50 * time.Millisecond)
	}
}
