package desktop

import (
	"context"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/guest/link"
	"wheelhouse/internal/proc"
)

// Paths inside an isolated desktop.
const (
	guestHome      = "/home/cua"
	guestWorkspace = guestHome + "/workspace"
)

// AccountVariable names the variable that gives --computer-command the account's ID.
const AccountVariable = "WHEELHOUSE_ACCOUNT"

var providers = map[string]func(context.Context, *desktop) (launchPlan, error){
	api.Sandbox:   planSandbox,
	api.Container: planContainer,
	api.Command:   planCommand,
	api.Host:      planHost,
}

func requireLinux(provider string) error {
	if runtime.GOOS != "linux" {
		return api.Errorf(
			api.ComputerUnavailable,
			"the %s provider needs Linux. On this system use --computer container, or --computer command to reach a "+
				"Linux machine",
			provider,
		)
	}
	return nil
}

// A requirement is a program that a provider needs: its possible names, and its Debian package.
type requirement struct {
	programs []string
	debian   string
}

var (
	bubblewrap         = requirement{[]string{"bwrap"}, "bubblewrap"}
	screenRequirements = []requirement{
		{[]string{"Xvfb"}, "xvfb"},
		{link.WindowManagers, "openbox"},
		{[]string{"dbus-daemon"}, "dbus"},
		{
			[]string{
				"/usr/libexec/at-spi-bus-launcher",
				"/usr/lib/at-spi-bus-launcher",
				"/usr/lib/at-spi2-core/at-spi-bus-launcher",
				"/usr/libexec/at-spi2/at-spi-bus-launcher",
			},
			"at-spi2-core",
		},
	}
)

// path returns the program's path, or "" if it is not installed. It also tries /usr/bin, because an
// MCP client may start wheelhouse with a minimal PATH.
func (n requirement) path() string {
	for _, program := range n.programs {
		for _, name := range []string{program, "/usr/bin/" + program} {
			if path, err := exec.LookPath(name); err == nil {
				return path
			}
		}
	}
	return ""
}

// Missing returns the Debian packages that a sandbox needs and this machine lacks.
func Missing() (packages []string) {
	for _, n := range append([]requirement{bubblewrap}, screenRequirements...) {
		if n.path() == "" {
			packages = append(packages, n.debian)
		}
	}
	return packages
}

// withVariables returns the runner's environment, overridden by the client's variables. A variable
// that is empty in the client is unset.
func withVariables(client []string) []string {
	return slices.DeleteFunc((&exec.Cmd{Env: append(os.Environ(), client...)}).Environ(), func(variable string) bool {
		return strings.HasSuffix(variable, "=") && slices.Contains(client, variable)
	})
}

func planCommand(_ context.Context, d *desktop) (launchPlan, error) {
	if d.spec.Command == "" {
		return launchPlan{}, api.Errorf(
			api.InvalidConfig,
			"--computer command needs --computer-command, such as \"ssh vm wheelhouse guest\"",
		)
	}
	cmd := exec.Command("/bin/sh", "-c", d.spec.Command)
	if runtime.GOOS == "windows" {
		cmd = exec.Command("cmd", "/c", d.spec.Command)
	}
	cmd.Env = append(withVariables(d.spec.Variables), AccountVariable+"="+d.owner.Account)
	return launchPlan{cmd: cmd, setup: link.Setup{Proxy: d.spec.Network == api.PublicProxy}}, nil
}

func planHost(_ context.Context, d *desktop) (launchPlan, error) {
	if err := requireLinux(api.Host); err != nil {
		return launchPlan{}, err
	}
	if !slices.ContainsFunc(
		d.spec.Variables,
		func(v string) bool { return strings.HasPrefix(v, "DISPLAY=") && v != "DISPLAY=" },
	) {
		return launchPlan{}, api.Errorf(
			api.ComputerUnavailable,
			"the host provider needs an X display, and DISPLAY is not set where the MCP client starts wheelhouse",
		)
	}
	cmd, err := proc.Self("guest", "--workspace", d.workspace())
	if err == nil {
		cmd.Env = withVariables(d.spec.Variables)
	}
	return launchPlan{cmd: cmd}, err
}
