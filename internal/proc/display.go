package proc

import (
	"cmp"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
)

var displayVariables = []string{"DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "XDG_CURRENT_DESKTOP", "DBUS_SESSION_BUS_ADDRESS", "BROWSER"}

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

// OpenInBrowser shows an address in the person's own browser, at a display from Display. It does not wait for it.
func OpenInBrowser(address string, display []string) error {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(displayVariables, name)
	})
	var chosen string
	for _, variable := range display {
		name, value, _ := strings.Cut(variable, "=")
		if value != "" && slices.Contains(displayVariables, name) {
			env = append(env, variable)
		}
		if _, err := exec.LookPath(value); name == "BROWSER" && err == nil {
			chosen = value
		}
	}
	cmd := exec.Command(cmp.Or(chosen, map[string]string{"darwin": "open"}[runtime.GOOS], "xdg-open"), address)
	if runtime.GOOS == "windows" && chosen == "" {
		cmd = exec.Command("rundll32", "url.dll,FileProtocolHandler", address)
	}
	cmd.Env = env
	Detach(cmd)
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }() // reaps it; it may be the browser itself, and outlive us
	return nil
}
