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

// Display returns the variables that lead to this process's screen, as NAME=value, or nil if it has none.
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

// AtDisplay returns this process's variables, with those of a display from Display in place of its own.
func AtDisplay(display []string) []string {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return display != nil && slices.Contains(displayVariables, name)
	})
	for _, variable := range display {
		if name, value, _ := strings.Cut(variable, "="); value != "" && slices.Contains(displayVariables, name) {
			env = append(env, variable)
		}
	}
	return env
}

// HasScreen reports whether a window can be opened at a display from Display.
func HasScreen(display []string) bool {
	return display != nil &&
		(runtime.GOOS != "linux" || !slices.Contains(display, "DISPLAY=") || !slices.Contains(display, "WAYLAND_DISPLAY="))
}

// OpenInBrowser shows an address in the person's own browser, at a display from Display. It does not wait for it.
func OpenInBrowser(address string, display []string) error {
	var chosen string
	for _, variable := range display {
		if value, isBrowser := strings.CutPrefix(variable, "BROWSER="); isBrowser {
			chosen, _ = exec.LookPath(value) // or the system's is used
		}
	}
	cmd := exec.Command(cmp.Or(chosen, map[string]string{"darwin": "open"}[runtime.GOOS], "xdg-open"), address)
	if runtime.GOOS == "windows" && chosen == "" {
		cmd = exec.Command("rundll32", "url.dll,FileProtocolHandler", address)
	}
	cmd.Env = AtDisplay(display)
	Detach(cmd)
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }() // reaps it; it may be the browser itself, and outlive us
	return nil
}
