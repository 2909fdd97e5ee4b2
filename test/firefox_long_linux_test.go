//go:build long

package test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// offlineFirefox sends Firefox's own requests to a closed port. Requests to loopback use no proxy.
const offlineFirefox = `user_pref("network.proxy.type", 1);
user_pref("network.proxy.socks", "127.0.0.1");
user_pref("network.proxy.socks_port", 1);
user_pref("network.proxy.socks5_remote_dns", true);
user_pref("network.proxy.failover_direct", false);
user_pref("network.proxy.allow_bypass", false);
user_pref("network.dns.disabled", true);
`

// A firefox is one tab of a Firefox that is driven over WebDriver BiDi.
type firefox struct {
	t    *testing.T
	conn *websocket.Conn
	tab  string
}

func (u *user) startFirefox() *firefox {
	profile, address := filepath.Join(u.dir, "firefox"), freeAddress(u.t)
	u.write(filepath.Join(profile, "user.js"), offlineFirefox)
	_, port, _ := strings.Cut(address, ":")
	process := startDaemon(u.t, func() *exec.Cmd {
		cmd := exec.Command("firefox-esr", "--headless", "--profile", profile, "--remote-debugging-port", port)
		cmd.Env = u.variables()
		return cmd
	})
	eventually(u.t, "Firefox", func() bool { return strings.Contains(process.log(), "BiDi listening") })
	conn, _, err := websocket.Dial(u.t.Context(), "ws://"+address+"/session", nil)
	must(u.t, err)
	u.t.Cleanup(func() { _ = conn.CloseNow() }) // the test is over
	f := &firefox{t: u.t, conn: conn}
	f.send("session.new", `{"capabilities": {}}`)
	f.tab = decoded[struct{ Context string }](u.t, f.send("browsingContext.create", `{"type": "tab"}`)).Context
	return f
}

func (f *firefox) send(method, params string, args ...any) string {
	f.t.Helper()
	request := map[string]any{"id": 1, "method": method, "params": json.RawMessage(fmt.Sprintf(params, args...))}
	must(f.t, wsjson.Write(f.t.Context(), f.conn, request))
	var reply struct {
		Result  json.RawMessage
		Message string
	}
	must(f.t, wsjson.Read(f.t.Context(), f.conn, &reply))
	equal(f.t, reply.Message, "")
	return string(reply.Result)
}

func (f *firefox) open(url string) {
	f.send("browsingContext.navigate", `{"context": %q, "url": %q, "wait": "complete"}`, f.tab, url)
}

// await evaluates an expression until it is true.
func (f *firefox) await(expression string) {
	f.t.Helper()
	eventually(f.t, expression, func() bool {
		const params = `{"target": {"context": %q}, "expression": %q, "awaitPromise": true}`
		return strings.Contains(f.send("script.evaluate", params, f.tab, expression), `"value":true`)
	})
}

// shortcuts presses each letter with Control.
func (f *firefox) shortcuts(letters string) {
	for _, letter := range letters {
		f.send("input.performActions", `{"context": %q, "actions": [{"type": "key", "id": "keys", "actions": [
			{"type": "keyDown", "value": "\ue009"}, {"type": "keyDown", "value": "%c"},
			{"type": "keyUp", "value": "%[2]c"}, {"type": "keyUp", "value": "\ue009"}]}]}`, f.tab, letter)
	}
}

func TestThePanelsClipboardInFirefox(t *testing.T) {
	t.Parallel()
	site := watch(t, map[string]string{
		"/": `<!doctype html><input onpaste="fetch('/pasted/' + event.clipboardData.getData('text'))"
			oninput="value === '481516' ? value = 'from the page' : fetch('/value/' + value)">`,
		"/notes": `<!doctype html><textarea>481516</textarea>`,
	})
	u := newUser(t)
	u.connect("--session", "job").
		js("await page.goto(%q); await page.focus('input'); await agent.human.ask('The code, please')", site.url)
	f := u.startFirefox()
	f.open(site.url + "/notes")
	f.await("document.querySelector('textarea').focus(), true")
	f.shortcuts("ac")

	const press = "[...document.querySelectorAll('button')].some((b) => b.innerText === %q && !b.click())"
	link, err := u.command("panel", "job").Output()
	must(t, err)
	f.open(strings.TrimSpace(string(link)))
	f.await("document.querySelector('canvas').getContext('2d').getImageData(1, 1, 1, 1).data[3] > 0")
	f.await(fmt.Sprintf(press, "Take over"))
	f.await("document.activeElement.matches('.typing')")
	// Input that cites no frame of the takeover is dropped, so the paste is repeated until one has come.
	eventually(t, "the paste", func() bool {
		f.shortcuts("av")
		return site.count("/pasted/481516") > 0
	})
	f.shortcuts("ax")
	eventually(t, "the cut", func() bool { return site.count("/value/") > 0 })

	// The panel's own field for a note shows what Firefox's clipboard has.
	f.await(fmt.Sprintf(press, "Hand back"))
	f.await("document.querySelector('dialog textarea').focus(), true")
	eventually(t, "the cut text", func() bool {
		f.shortcuts("av")
		const params = `{"target": {"context": %q}, "expression": "document.activeElement.value", "awaitPromise": true}`
		return strings.Contains(f.send("script.evaluate", params, f.tab), "from the page")
	})
}
