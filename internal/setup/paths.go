package setup

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// A Platform is the system on which a client's settings are looked for.
type Platform struct {
	// OS is a value of runtime.GOOS.
	OS     string
	Getenv func(name string) string
}

// ThisPlatform returns the system that the program runs on.
func ThisPlatform() Platform { return Platform{OS: runtime.GOOS, Getenv: os.Getenv} }

// under joins a path to the folder that an environment variable names.
func (p Platform) under(variable string, path ...string) (string, error) {
	folder := p.Getenv(variable)
	if folder == "" {
		return "", errors.New(variable + " is not set")
	}
	return filepath.Join(folder, filepath.Join(path...)), nil
}

func (p Platform) inHome(path ...string) (string, error) {
	if p.OS == "windows" {
		return p.under("USERPROFILE", path...)
	}
	return p.under("HOME", path...)
}

// inConfigDir joins a path to the folder that os.UserConfigDir names on the platform.
func (p Platform) inConfigDir(path ...string) (string, error) {
	switch {
	case p.OS == "windows":
		return p.under("APPDATA", path...)
	case p.OS == "darwin":
		return p.inHome("Library", "Application Support", filepath.Join(path...))
	case filepath.IsAbs(p.Getenv("XDG_CONFIG_HOME")):
		return p.under("XDG_CONFIG_HOME", path...)
	}
	return p.inHome(".config", filepath.Join(path...))
}

// A locator returns the path of a client's user settings. serverName is the name of our entry.
type locator func(p Platform, serverName string) (string, error)

// homeFile locates a file in a folder of the user's home. If variable is set in the environment,
// it names that folder.
func homeFile(variable, folder, file string) locator {
	return func(p Platform, _ string) (string, error) {
		if variable != "" && p.Getenv(variable) != "" {
			return p.under(variable, file)
		}
		return p.inHome(filepath.FromSlash(folder), file)
	}
}

// geminiSettings honours GEMINI_CLI_HOME, which replaces the home and not the .gemini folder.
func geminiSettings(p Platform, _ string) (string, error) {
	if p.Getenv("GEMINI_CLI_HOME") != "" {
		return p.under("GEMINI_CLI_HOME", ".gemini", "settings.json")
	}
	return p.inHome(".gemini", "settings.json")
}

// claudeDesktopSettings allows for the MSIX package on Windows. Windows redirects a packaged
// app's %APPDATA% to a private folder, so the app does not see a file in the usual place.
func claudeDesktopSettings(p Platform, _ string) (string, error) {
	const file = "claude_desktop_config.json"
	usual, err := p.inConfigDir("Claude", file)
	if p.OS != "windows" {
		return usual, err
	}
	// If the packages cannot be listed, only the usual place is left.
	packages, _ := p.under("LOCALAPPDATA", "Packages")
	entries, _ := os.ReadDir(packages)
	var neverStarted string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), "Claude_") {
			continue
		}
		folder := filepath.Join(packages, entry.Name(), "LocalCache", "Roaming", "Claude")
		if exists(folder) {
			return filepath.Join(folder, file), nil
		}
		neverStarted = cmp.Or(neverStarted, filepath.Join(folder, file))
	}
	// A package with no private folder falls back to settings from an earlier installer, and a
	// new private file would hide the servers in those.
	if neverStarted != "" && !exists(usual) {
		return neverStarted, nil
	}
	return usual, err
}

const copilotFile = "mcp-config.json"

// vsCodeSettings returns the file that VS Code shares with the Copilot CLI. An entry that is
// already in VS Code's deprecated mcp.json is updated there, so that the server is not listed
// twice and keeps its flags.
func vsCodeSettings(p Platform, serverName string) (string, error) {
	deprecated, err := p.inConfigDir("Code", "User", "mcp.json")
	if err == nil && hasJSONEntry(deprecated, "servers", serverName) {
		return deprecated, nil
	}
	return homeFile("COPILOT_HOME", ".copilot", copilotFile)(p, serverName)
}

// vsCodeFormat chooses between VS Code's two formats by the file's name, as VS Code does.
func vsCodeFormat(path string) editor {
	if name := filepath.Base(path); name == copilotFile || name == ".mcp.json" {
		return jsonEditor("mcpServers", "stdio")
	}
	return jsonEditor("servers", "stdio")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
