// Package chromium finds and launches the browser program.
//
//	process, err := chromium.Launch(ctx, chromium.Options{TempDir: scratch})
//	defer process.Close()
//	// Speak to it through process.Conn.
//
// The browser is driven over a pipe, so it opens no port, and exits by itself
// if this process dies.
package chromium

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
)

// Find returns the browsers on this machine, best first. Headless shells come first, because they
// start three times as fast as a full browser. Snaps and Flatpaks are left out.
func Find() []string {
	var found []string
	seen := map[string]bool{}
	for _, candidate := range slices.Concat(
		[]string{"chromium-headless-shell", "chrome-headless-shell"},
		playwrightBrowsers("chromium_headless_shell-*", "chrome-headless-shell", "headless_shell"),
		playwrightBrowsers("chromium-*", "chrome", "*.app/Contents/MacOS/*"),
		systemBrowsers(),
	) {
		path, err := exec.LookPath(candidate)
		if err != nil || IsConfined(path) {
			continue
		}
		// A program may depend on the name that it is run by, so the link's target is used only to
		// find duplicates.
		if target, err := filepath.EvalSymlinks(path); err == nil && !seen[target] {
			seen[target] = true
			found = append(found, path)
		}
	}
	return found
}

// playwrightBrowsers returns the programs of those names in Playwright's downloads, newest first.
func playwrightBrowsers(build string, names ...string) []string {
	root := os.Getenv("PLAYWRIGHT_BROWSERS_PATH")
	if !filepath.IsAbs(root) {
		cache, err := os.UserCacheDir()
		if err != nil {
			return nil
		}
		root = filepath.Join(cache, "ms-playwright")
	}
	var paths []string
	for _, name := range names {
		if runtime.GOOS == "windows" {
			name += ".exe"
		}
		matches, _ := filepath.Glob(filepath.Join(root, build, "*", name)) // the pattern is ours, and valid
		paths = append(paths, matches...)
	}
	buildOf := func(path string) string {
		for filepath.Dir(path) != filepath.Clean(root) && path != filepath.Dir(path) {
			path = filepath.Dir(path)
		}
		return path
	}
	slices.SortStableFunc(paths, func(a, b string) int {
		a, b = buildOf(a), buildOf(b)
		return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(b, a))
	})
	return paths
}

// systemBrowsers returns where this system's packages put a full browser.
func systemBrowsers() (paths []string) {
	switch runtime.GOOS {
	case "darwin":
		for _, root := range []string{
			"/Applications",
			filepath.Join(os.Getenv("HOME"), "Applications"),
		} {
			for _, name := range []string{"Google Chrome", "Chromium", "Microsoft Edge"} {
				paths = append(paths, filepath.Join(root, name+".app", "Contents", "MacOS", name))
			}
		}
	case "windows":
		for _, program := range []string{
			`Google\Chrome\Application\chrome.exe`,
			`Chromium\Application\chrome.exe`,
			`Microsoft\Edge\Application\msedge.exe`,
		} {
			for _, root := range []string{"PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA"} {
				paths = append(paths, filepath.Join(os.Getenv(root), program))
			}
		}
	default:
		// An MCP client may start wheelhouse with a minimal PATH, so /usr/bin is tried too.
		for _, name := range []string{
			"chromium-headless-shell", "google-chrome-stable", "google-chrome", "chromium",
			"chromium-browser", "microsoft-edge",
		} {
			paths = append(paths, name, "/usr/bin/"+name)
		}
	}
	return paths
}

// installAdvice says how to get a browser on this system.
func installAdvice() string {
	if runtime.GOOS == "linux" {
		return "Install one (wheelhouse install, or on Debian: sudo apt-get install chromium-headless-shell; a snap " +
			"or Flatpak is not used)"
	}
	return "Install one (wheelhouse install, or Google Chrome, Chromium or Microsoft Edge)"
}
