package test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"wheelhouse/internal/extension"
)

// background runs a program until the test ends.
func background(t *testing.T, cmd *exec.Cmd) {
	must(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Signal(os.Interrupt), cmd.Wait() })
}

// withDisplay gives the user a screen, and returns its name.
func (u *user) withDisplay() string {
	server := exec.Command(
		"Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "1400x1000x24",
	)
	output, _ := server.StdoutPipe()
	background(u.t, server)
	number, err := bufio.NewReader(output).ReadString('\n')
	must(u.t, err)
	u.env = append(u.env, "DISPLAY=:"+strings.TrimSpace(number))
	return ":" + strings.TrimSpace(number)
}

// A userBrowser is a person's own Chromium. The test acts as the person through its debugging port.
type userBrowser struct {
	t        *testing.T
	process  *os.Process
	http, ws string
	// popup is the extension's popup, opened in a tab.
	popup userTab
}

func (u *user) theirBrowser(flags ...string) *userBrowser {
	browsers, data := browsersByKind(u.t), filepath.Join(u.dir, "theirs")
	cmd := exec.Command(
		browsers[len(browsers)-1],
		append(
			flags,
			"--remote-debugging-port=0",
			"--user-data-dir="+data,
			"--no-sandbox",
			"--no-first-run",
			"--password-store=basic",
			"--disable-background-networking",
			"--disable-component-update",
			"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
			"about:blank",
		)...)
	cmd.Env = u.variables()
	background(u.t, cmd)
	var lines []string
	eventually(u.t, "their browser", func() bool {
		text, _ := os.ReadFile(filepath.Join(data, "DevToolsActivePort"))
		lines = strings.Fields(string(text))
		return len(lines) == 2
	})
	return &userBrowser{
		t:       u.t,
		process: cmd.Process,
		http:    "http://127.0.0.1:" + lines[0],
		ws:      "ws://127.0.0.1:" + lines[0] + lines[1],
	}
}

// withExtension starts their browser with the extension that has been written out, not yet paired.
// It also loads the extensions in any other folders.
func (u *user) withExtension(others ...string) *userBrowser {
	folder := filepath.Join(u.home, "extension")
	pairing, err := extension.ReadPairing(folder)
	must(u.t, err)
	b := u.theirBrowser("--load-extension=" + strings.Join(append(others, folder), ","))
	eventually(u.t, "the extension", func() bool { return b.find("worker.gen.js").ID != "" })
	b.popup = b.open(pairing.Origin() + "/popup.html")
	return b
}

type userTab struct {
	t                                    *testing.T
	ID, Title, URL, WebSocketDebuggerURL string
}

func (b *userBrowser) get(method, path string) string {
	_, text := fetch(b.t, method, b.http+"/json/"+path, "")
	return text
}

func (b *userBrowser) open(address string) userTab {
	tab := decoded[userTab](b.t, b.get("PUT", "new?"+address))
	tab.t = b.t
	tab.until("location.href !== 'about:blank' && document.readyState === 'complete'")
	return tab
}

// find returns a target whose URL contains part, or else a tab with an empty ID.
func (b *userBrowser) find(part string) userTab {
	for _, tab := range decoded[[]userTab](b.t, b.get("GET", "list")) {
		tab.t = b.t
		if strings.Contains(tab.URL, part) {
			return tab
		}
	}
	return userTab{}
}

// send returns the answer to one command, as it came.
func (tab userTab) send(
	method string, params map[string]any,
) (answer struct{ Result, Error json.RawMessage }) {
	conn, _, err := websocket.Dial(tab.t.Context(), tab.WebSocketDebuggerURL, nil)
	must(tab.t, err)
	defer conn.CloseNow() //nolint:errcheck // it has answered
	conn.SetReadLimit(-1)
	must(
		tab.t,
		wsjson.Write(tab.t.Context(), conn, map[string]any{"id": 1, "method": method, "params": params}),
	)
	for answer.Result == nil && answer.Error == nil {
		must(tab.t, wsjson.Read(tab.t.Context(), conn, &answer))
	}
	return answer
}

func (tab userTab) eval(script string) string {
	var got struct{ Result struct{ Value any } }
	params := map[string]any{
		"expression":    script,
		"awaitPromise":  true,
		"returnByValue": true,
		"userGesture":   true,
	}
	_ = json.Unmarshal(tab.send("Runtime.evaluate", params).Result, &got) // a failure has no value
	return fmt.Sprint(got.Result.Value)
}

func (tab userTab) until(script string) {
	tab.t.Helper()
	eventually(tab.t, script, func() bool { return tab.eval(script) == "true" })
}

// reload returns once the new document has loaded. Page.reload answers while the old one still
// runs scripts.
func (tab userTab) reload() {
	tab.t.Helper()
	tab.eval("window.beforeReload = true")
	tab.send("Page.reload", nil)
	tab.until("!window.beforeReload && document.readyState === 'complete'")
}

// press clicks the button or label with that text.
func (tab userTab) press(text string) {
	tab.t.Helper()
	tab.until(
		fmt.Sprintf(
			"[...document.querySelectorAll('button, label')].some((e) => e.textContent.startsWith(%q) && !e.click())",
			text,
		),
	)
}

func (tab userTab) shows(text string) {
	tab.t.Helper()
	tab.until(fmt.Sprintf("document.body.innerText.includes(%q)", text))
}
