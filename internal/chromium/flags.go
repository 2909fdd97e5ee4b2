package chromium

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

var flags = []string{
	"--headless",
	"--remote-debugging-pipe",
	"--no-startup-window",
	"--no-first-run",
	"--no-default-browser-check",
	"--hide-scrollbars",
	"--mute-audio",
	"--force-color-profile=srgb",
	// A machine with no mouse would otherwise tell pages that nothing can hover.
	"--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",

	// No traffic but the pages' own.
	"--disable-background-networking",
	"--disable-component-update",
	"--disable-component-extensions-with-background-pages",
	"--disable-default-apps",
	"--disable-domain-reliability",
	"--disable-extensions",
	"--disable-field-trial-config",
	"--disable-sync",
	"--disable-breakpad",
	"--disable-quic",
	"--no-pings",
	"--metrics-recording-only",

	// The system's keychain would ask a person for a password.
	"--password-store=basic",
	"--use-mock-keychain",

	// Every tab is being driven, so none is in the background.
	"--disable-background-timer-throttling",
	"--disable-backgrounding-occluded-windows",
	"--disable-renderer-backgrounding",
	"--disable-ipc-flooding-protection",
	"--disable-hang-monitor",
	"--disable-popup-blocking",
	"--disable-prompt-on-repost",
	// Input before a page's first paint would be dropped.
	"--allow-pre-commit-input",
	// A page restored from this cache fires no load event.
	"--disable-back-forward-cache",
	// A container's /dev/shm is often too small for a renderer.
	"--disable-dev-shm-usage",

	"--disable-features=" + strings.Join([]string{
		// These call Google despite --disable-background-networking.
		"AutofillServerCommunication", "OptimizationHints", "Translate", "MediaRouter", "NetworkTimeServiceQuerying",
		// Together these start a renderer for an address bar that nobody sees.
		"WebUIOmniboxPopup", "WebUIOmniboxAimPopup",
		// These would show another page than the one that was asked for, or swap its target.
		"HttpsUpgrades", "PaintHolding", "Prerender2",
	}, ","),
}

// preferences has a full browser download a PDF, as a headless shell does. Its viewer shows a model nothing.
const preferences = `{"plugins": {"always_open_pdf_externally": true}, "credentials_enable_service": false}`

func writePreferences(profile string) error {
	dir := filepath.Join(profile, "Default")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "Preferences"), []byte(preferences), 0o600)
}

// environment returns the browser's variables, which keep its files inside dir.
func environment(dir string) []string {
	env := append(os.Environ(), "TMPDIR="+dir, "CHROME_CONFIG_HOME="+dir, "BREAKPAD_DUMP_LOCATION="+dir)
	// MCP clients often pass no locale, and Chromium then drops the name of a download that is not ASCII.
	if runtime.GOOS == "linux" && !strings.Contains(strings.ToUpper(os.Getenv("LC_ALL")+os.Getenv("LANG")), "UTF") {
		env = append(env, "LANG=C.UTF-8", "LC_ALL=")
	}
	return env
}
