package proc

import (
	"cmp"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
)

var displayVariables = []string{
	"DISPLAY",
	"WAYLAND_DISPLAY",
	"XAUTHORITY",
	"XDG_RUNTIME_DIR",
	"XDG_CURRENT_DESKTOP",
	"DBUS_SESSION_BUS_ADDRESS",
	"BROWSER",
}

// DisplayVariables returns the names of the variables that Display reads.
func DisplayVariables() []string { return slices.Clone(displayVariables) }

// Display returns the environment variables that select this process's display, as NAME=value, or
// nil if it has none.
func Display() (variables []string) {
	hasOwn := runtime.GOOS != "linux" && os.Getenv("SSH_CONNECTION") == ""
	if !hasOwn && os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY")+os.Getenv("BROWSER") == "" {
		return nil
	}
	for _, name := range displayVariables {
		variables = append(variables, name+"="+os.Getenv(name))
	}
	return variables
}

// AtDisplay returns this process's environment, with its display variables replaced by those from
// Display.
func AtDisplay(display []string) []string {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return display != nil && slices.Contains(displayVariables, name)
	})
	for _, variable := range display {
		if name, value, _ := strings.Cut(variable, "="); value != "" &&
			slices.Contains(displayVariables, name) {
			env = append(env, variable)
		}
	}
	return env
}

// HasScreen reports whether a window can be opened at a display from Display.
func HasScreen(display []string) bool {
	return display != nil &&
		(runtime.GOOS != "linux" || !slices.Contains(display, "DISPLAY=") ||
			!slices.Contains(display, "WAYLAND_DISPLAY="))
}

// OpenInBrowser opens a URL in the person's own browser, on a display from Display. It does not
// wait for the browser.
func OpenInBrowser(address string, display []string) error {
	var chosen string
	for _, variable := range display {
		if value, isBrowser := strings.CutPrefix(variable, "BROWSER="); isBrowser {
			chosen, _ = exec.LookPath(value) // if it is not found, the system's default is used
		}
	}
	cmd := exec.Command(
		cmp.Or(chosen, map[string]string{"darwin": "open"}[runtime.GOOS], "xdg-open"), address,
	)
	if runtime.GOOS == "windows" && chosen == "" {
		cmd = exec.Command("rundll32", "url.dll,FileProtocolHandler", address)
	}
	cmd.Env = AtDisplay(display)
	Detach(cmd)
	if err := cmd.Start(); err != nil {
		return err
	}
	// Reap the child. It may be the browser itself, and outlive this process.
	go func() { _ = cmd.Wait() }()
	return nil
}
