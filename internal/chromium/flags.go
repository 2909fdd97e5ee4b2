package chromium

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"wheelhouse/internal/proc"
)

var headlessFlags = []string{
	"--headless",
	"--hide-scrollbars",
	"--mute-audio",
	"--deny-permission-prompts",
	"--blink-settings=" + strings.Join([]string{
		// A machine with no mouse would otherwise tell pages that nothing can hover.
		"primaryHoverType=2", "availableHoverTypes=2", "primaryPointerType=4",
		"availablePointerTypes=4",
		// The middle button would paste what any session of the browser had selected.
		"middleClickPasteAllowed=false",
	}, ","),
}

var windowFlags = []string{
	// A window of this size has room for a viewport of 1280 by 720.
	"--window-size=1290,870",
	// Without this flag, an infobar warns that some of the other flags are unsupported.
	"--test-type",
}

// noRelaunchFlags keep a browser on Windows from restarting itself, which loses the CDP pipe.
var noRelaunchFlags = []string{
	// Chrome 138 and later restarts without administrator rights if it was started with them.
	"--do-not-de-elevate",
	// Edge restarts to leave a compatibility mode that it inherited.
	"--edge-skip-compat-layer-relaunch",
}

var flags = []string{
	"--remote-debugging-pipe",
	"--no-startup-window",
	"--no-first-run",
	"--no-default-browser-check",
	"--force-color-profile=srgb",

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

	// Nothing may bypass the proxy: not loopback, DNS or WebRTC. The full browser and the headless
	// shell each have their own flag for WebRTC.
	"--proxy-bypass-list=<-loopback>",
	"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	"--webrtc-ip-handling-policy=disable_non_proxied_udp",
	"--force-webrtc-ip-handling-policy=disable_non_proxied_udp",

	// Flush localStorage early, so that it survives a kill, and limit a profile's cache to 100 MB.
	"--enable-aggressive-domstorage-flushing",
	"--disk-cache-size=104857600",
	"--hide-crash-restore-bubble",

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
	// A page restored from this cache makes no request, and runs no init script.
	"--disable-back-forward-cache",
	// A container's /dev/shm is often too small for a renderer.
	"--disable-dev-shm-usage",

	// With the first, a screenshot waits for one frame, and not for two. The second lets a page offer tools.
	"--enable-features=CDPScreenshotNewSurface,WebMCP",

	"--disable-features=" + strings.Join([]string{
		// These call Google despite --disable-background-networking.
		"AutofillServerCommunication", "OptimizationHints", "Translate", "MediaRouter",
		"NetworkTimeServiceQuerying",
		// Together these start a renderer for an address bar that nobody sees.
		"WebUIOmniboxPopup", "WebUIOmniboxAimPopup",
		// These would show another page than the one that was asked for, or swap its target.
		"HttpsUpgrades", "PaintHolding", "Prerender2",
		// With RenderDocument, each navigation within a site builds a new frame and compositor, which takes 10 ms.
		// Without it, the old page's stop can come during a navigation: see timeLeftToCommitLocked in package browser.
		"RenderDocument",
	}, ","),
}

// preferences make a full browser download a PDF, as a headless shell does. Its built-in viewer
// shows a model nothing.
const preferences = `{"plugins": {"always_open_pdf_externally": true}, "credentials_enable_service": false}`

// prepareProfile prepares a user data directory. No other browser may be using it.
func prepareProfile(profile string) error {
	// A killed browser's lock files would block this one, if the machine's host name has changed.
	for _, name := range []string{"SingletonLock", "SingletonSocket", "SingletonCookie"} {
		_ = os.Remove(filepath.Join(profile, name)) // there may be none
	}
	path := filepath.Join(profile, "Default", "Preferences")
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(preferences), 0o600)
}

// environment returns the browser's variables, which keep its files inside dir.
func environment(dir string, display []string) []string {
	env := append(
		proc.AtDisplay(display),
		"TMPDIR="+dir,
		"CHROME_CONFIG_HOME="+dir,
		"BREAKPAD_DUMP_LOCATION="+dir,
	)
	// MCP clients often pass no locale, and Chromium then drops the name of a download that is not
	// ASCII.
	if runtime.GOOS == "linux" &&
		!strings.Contains(strings.ToUpper(os.Getenv("LC_ALL")+os.Getenv("LANG")), "UTF") {
		env = append(env, "LANG=C.UTF-8", "LC_ALL=")
	}
	return env
}
