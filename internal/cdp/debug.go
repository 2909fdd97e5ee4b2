package cdp

import (
	"bytes"
	"log/slog"
	"os"
	"slices"
	"strings"

	"wheelhouse/internal/textutil"
)

// DebugVariable is the environment variable that, if it is "cdp", has every message logged.
const DebugVariable = "WHEELHOUSE_DEBUG"

// maxLoggedBytes bounds one message in the log.
const maxLoggedBytes = 2000

// unloggedMethods are the commands and events that carry keystrokes, passwords or cookies.
// The log has only their names.
var unloggedMethods = []string{
	"Input.dispatchKeyEvent", "Input.insertText", "Fetch.continueWithAuth",
	"Storage.getCookies", "Storage.setCookies",
	"Network.requestWillBeSentExtraInfo", "Network.responseReceivedExtraInfo",
}

// A trafficLog writes a connection's messages to the runner's log. A nil trafficLog does nothing.
type trafficLog struct{ logger *slog.Logger }

func trafficLogFromEnvironment() *trafficLog {
	if !slices.Contains(strings.Split(os.Getenv(DebugVariable), ","), "cdp") {
		return nil
	}
	return &trafficLog{slog.Default()}
}

func (l *trafficLog) sent(method string, message []byte) { l.write("cdp send", method, message) }

func (l *trafficLog) received(method string, message []byte) { l.write("cdp receive", method, message) }

func (l *trafficLog) write(direction, method string, message []byte) {
	if l == nil {
		return
	}
	// A secret is typed by an operation of the page script, a character at a time if need be.
	isSecret := strings.HasPrefix(method, "WebAuthn.") || bytes.Contains(message, []byte(`"insertSecret"`))
	if isSecret || slices.Contains(unloggedMethods, method) {
		l.logger.Info(direction, "method", method)
		return
	}
	start := string(message[:min(len(message), maxLoggedBytes+1)])
	l.logger.Info(direction, "method", method, "message", textutil.Ellipsize(start, maxLoggedBytes))
}
