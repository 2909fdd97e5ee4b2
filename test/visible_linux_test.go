package test

import (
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

const counter = `<title>%s</title><button onclick="textContent = 'Pressed'">Press</button><a href="/popup" target="_blank">Open</a><a href="/mine?attachment=a.txt">Get</a>`

func personsSite(t *testing.T) *watched {
	return watch(t, map[string]string{
		"/offered": fmt.Sprintf(counter, "Offered") + `<iframe srcdoc="<h1>Inside</h1>"></iframe>`,
		"/private": fmt.Sprintf(counter, "Private"),
		"/mine":    fmt.Sprintf(counter, "Mine"),
		"/popup":   "<title>Popup</title>",
		"/waiting": "",
	})
}

const (
	listTheirs = `(await browser.user.openTabs()).map((tab) => tab.title).sort().join()`
	claim      = `await browser.user.claimTab((await browser.user.openTabs()).find((tab) => tab.title === %q)); `
)

// stall starts a cell that waits in a click, and returns once it is running.
func (a *agent) stall(site *watched) <-chan string {
	ended, before := make(chan string, 1), site.count("/waiting")
	go func() {
		ended <- a.js(`await page.evaluate(() => void fetch('/waiting')); await page.click('#never', { timeout: 50000 })`)
	}()
	eventually(a.t, "the cell", func() bool { return site.count("/waiting") > before })
	return ended
}

// checkUserBrowserRules checks the rules that apply in any browser of a person's. The person has
// /offered open, and the agent may claim it.
func checkUserBrowserRules(u *user, b *userBrowser, site *watched, flags ...string) {
	t, offered := u.t, b.find("/offered")
	a := u.connect(flags...)
	contains(
		t,
		a.js(
			`await page.goto('%s/mine'); await page.click('button'); await page.innerText('button')`,
			site.url,
		),
		"Pressed",
	)
	equal(
		t,
		offered.eval("document.querySelector('button').textContent + document.visibilityState"),
		"Pressvisible",
	)
	equal(
		t,
		a.js(`[typeof page.context().cookies, typeof page.locator('a').downloadMedia].join()`),
		"=> undefined,undefined",
	)
	contains(
		t,
		a.js(
			`const coming = page.waitForEvent('download'); await page.click('text=Get'); (await coming).suggestedFilename()`,
		),
		"=> a.txt",
	)
	contains(
		t,
		a.js(
			`const popup = page.waitForEvent('popup'); await page.click('text=Open'); await (await popup).waitForLoadState(); (await popup).title()`,
		),
		"=> Popup",
	)
	offered.until("document.visibilityState === 'visible'")
	contains(t, a.js(`await page.goto(%q)`, u.person("").URL), "ERROR", "wheelhouse")
	contains(t, a.js(`await page.goto('chrome://settings')`), "ERROR")

	// A claimed tab is read as it is, with its frames, and keeps its size.
	width := offered.eval("innerWidth")
	contains(
		t,
		a.js(claim+`await page.click('button'); await page.snapshot()`, "Offered"),
		`button "Pressed"`,
		"Inside",
	)
	equal(t, offered.eval("innerWidth"), width)
	lacks(t, u.connect(flags...).js(listTheirs), "Offered")

	// What the person opens from it while the agent is idle stays theirs.
	a.js(`await page.waitForTimeout(5100)`)
	offered.eval("void window.open('/mine?opened')")
	eventually(t, "their popup", func() bool { return b.find("?opened").Title == "Mine" })
	lacks(t, a.js(`await browser.tabs.list()`), "?opened")
	b.get("GET", "close/"+b.find("?opened").ID)

	offered.send("Page.setWebLifecycleState", map[string]any{"state": "frozen"})
	contains(
		t,
		a.js(`await page.evaluate(() => new Promise((resolve) => setTimeout(resolve, 10, 'awake')))`),
		"=> awake",
	)

	// The person closes a tab in mid-action.
	a.js(`await (await browser.tabs.new()).goto('%s/mine?second')`, site.url)
	ended := a.stall(site)
	b.get("GET", "close/"+b.find("?second").ID)
	contains(t, <-ended, "ERROR", "closed")
	contains(
		t,
		a.js(
			`await (await browser.tabs.new()).goto('%s/mine?kept'); await tab.markDeliverable(); await page.title()`,
			site.url,
		),
		"=> Mine",
	)

	must(t, a.Close())
	eventually(t, "its own tabs to close", func() bool { return b.find(site.url+"/popup").ID == "" })
	contains(t, b.get("GET", "list"), "/offered", "/private", "?kept")
}

func TestAnAttachedBrowser(t *testing.T) {
	t.Parallel()
	u, site := newUser(t), personsSite(t)
	u.withDisplay()
	b := u.theirBrowser()
	b.open(site.url + "/private")
	b.open(site.url + "/offered")
	checkUserBrowserRules(u, b, site, "--browser-use", b.http)

	a := u.connect("--browser-use", b.ws)
	equal(t, a.js(listTheirs), "=> Mine,Offered,Private")
	a.js(claim, "Private")
	ended := a.stall(site)
	must(t, b.process.Signal(os.Interrupt))
	contains(t, <-ended, "ERROR", "backend_unavailable")
	// Wait first, because a new tab would cancel the browser's exit.
	eventually(t, "the browser to go", func() bool {
		return strings.Contains(a.js(listTheirs), "cannot be reached")
	})
	contains(t, a.js(`await browser.tabs.new()`), "cannot be reached")
	equal(t, a.js(`(await agent.browsers.list()).length`), "=> 0")

	report, _ := u.run("", "doctor", "--browser-use", b.http)
	contains(t, report, "FAIL  browser", "cannot be reached")
	output, code := u.run("", "js", "--browser-use", b.http, "--policy", "managed", "await page.title()")
	contains(t, fmt.Sprint(code != 0, output), "true", "cannot be kept")
	lacks(t, u.connect("--browser-use", b.http+"/?token=hidden").js(`await page.title()`), "hidden")
}

func TestTheExtension(t *testing.T) {
	t.Parallel()
	u, site := newUser(t), personsSite(t)
	u.withDisplay()
	a := u.connect("--browser-use", "extension")
	contains(t, a.js(listTheirs), "ERROR", "`wheelhouse extension`")
	contains(t, u.cli("extension"), "Load unpacked")
	// Nothing can press the browser's own prompt for a permission, so here it has been granted.
	manifest := filepath.Join(u.home, "extension", "manifest.json")
	u.write(manifest, strings.Replace(readFile(t, manifest), `"debugger",`, `"debugger", "history",`, 1))
	b := u.withExtension()
	b.open(site.url + "/private")
	b.open(site.url + "/offered")
	contains(t, a.js(listTheirs), "ERROR", "not connected")
	checkExtensionPortRefusesOthers(u)

	b.popup.press("Pair")
	b.popup.shows("Connected")
	equal(t, a.js(`(await browser.user.openTabs()).length`), "=> 0")
	b.popup.press("Offered")
	eventually(t, "the offer", func() bool { return a.js(listTheirs) == "=> Offered" })
	checkUserBrowserRules(u, b, site, "--browser-use", "extension")

	contains(t, a.js(`await browser.user.history()`), "ERROR", "has not granted")
	b.popup.press("Let it search")
	eventually(t, "the grant", func() bool {
		return a.js(
			`(await browser.user.history({ queries: ['Private'] })).map((visit) => visit.title).join()`,
		) == "=> Private"
	})

	a.js(claim, "Offered")
	b.popup.shows("in use")
	ended := a.stall(site)
	b.popup.press("Take over")
	contains(t, <-ended, "ERROR a person has control")
	b.popup.shows("Hand back")
	b.popup.eval(`document.querySelector('input[type=text]').value = 'Signed in 港'`)
	b.popup.press("Hand back")
	contains(t, a.js(`await page.title()`), "=> Offered", "Signed in 港")

	// Stop the popup's timers, so that they do not wake the service worker.
	b.popup.eval("window.setInterval = () => {}; for (let id = 0; id < 99; id++) clearInterval(id)")
	seen, got := "", "=> Offered"
	eventually(t, "the tab to be back", func() bool {
		if got == "=> Offered" { // the worker has not stopped yet
			b.get("GET", "close/"+b.find("worker.gen.js").ID)
		}
		got = a.js(`await page.title()`)
		if !strings.Contains(seen, got) {
			t.Log(got)
			seen += got
		}
		return strings.HasPrefix(got, "=> Offered") && strings.Contains(seen, "is back")
	})

	b.popup.reload()
	b.popup.shows("in use")
	b.get("GET", "activate/"+b.popup.ID)
	equal(
		t,
		b.popup.eval(
			"chrome.tabs.query({ title: 'Offered' }).then(([tab]) => chrome.tabs.discard(tab.id)).then((tab) => tab.discarded)",
		),
		"true",
	)
	eventually(t, "the discarded tab", func() bool {
		return strings.HasPrefix(a.js(listTheirs), "=> Mine,Offered")
	})
	contains(t, a.js(claim+`await page.getByRole('button').innerText()`, "Offered"), "=> Press")
	contains(t, u.cli("doctor", "--browser-use", "extension"), "ok    browser   the user's browser")

	ended = a.stall(site)
	b.popup.press("Cut off")
	contains(t, <-ended, "ERROR", "backend_unavailable")
	contains(t, a.js(`await browser.tabs.new()`), "ERROR", "cut the agent off")
	b.popup.press("Let the agent back in")
	eventually(
		t,
		"the agent to be let in",
		func() bool { return strings.HasPrefix(a.js(`(await browser.user.openTabs()).length`), "=> 0") },
	)
	contains(t, b.get("GET", "list"), "/offered", "/private")
}

func checkExtensionPortRefusesOthers(u *user) {
	t := u.t
	pairing, err := extension.ReadPairing(filepath.Join(u.home, "extension"))
	must(t, err)
	address := fmt.Sprint("http://127.0.0.1:", pairing.Port)
	for _, origin := range []string{
		"",
		"https://example.com",
		"chrome-extension://" + strings.Repeat("a", 32),
	} {
		response, _ := fetch(t, "GET", address, "", "Origin", origin)
		equal(t, response.StatusCode, 403)
	}
	conn, _, err := websocket.Dial(
		t.Context(),
		address,
		&websocket.DialOptions{HTTPHeader: map[string][]string{"Origin": {pairing.Origin()}}},
	)
	must(t, err)
	var said map[string]any
	must(t, wsjson.Write(t.Context(), conn, map[string]any{"version": 1, "nonce": "n"}))
	must(t, wsjson.Read(t.Context(), conn, &said))
	must(t, wsjson.Write(t.Context(), conn, said)) // the runner's own proof
	if err := wsjson.Read(t.Context(), conn, &said); err == nil {
		t.Errorf("a caller with no key was sent %v", said)
	}
}

func TestAWindow(t *testing.T) {
	t.Parallel()
	u, site := newUser(t), personsSite(t)
	contains(t, u.connect("--browser-use", "window").js(`await page.title()`), "ERROR", "no display")
	u.withDisplay()
	start := func(program string, args ...string) {
		cmd := exec.Command(program, args...)
		cmd.Env = u.variables()
		background(t, cmd)
	}
	x := func(script string) string {
		output, _ := u.sh("%s", script)
		return output
	}
	a := u.connect("--browser-use", "window", "--session", "w")
	toggle := `const visibility = await browser.capabilities.get('visibility'); await visibility.set(%v); await visibility.get()`
	toggleBoth := func() {
		equal(t, a.js(toggle, false), "=> false")
		contains(t, a.js(`await page.click('button'); (await page.screenshot()).length > 0`), "=> true")
		equal(t, a.js(toggle, true), "=> true")
	}
	a.js(`await page.goto('%s/mine')`, site.url)
	toggleBoth()
	start("openbox")
	eventually(t, "the window manager", func() bool {
		return strings.Contains(
			x("xdotool search --name Mine windowactivate getactivewindow getwindowname"), "Mine",
		)
	})
	toggleBoth()

	// The person works in another program, while the agent opens and uses a tab.
	start("mousepad", "--disable-server")
	eventually(
		t,
		"the editor",
		func() bool { return strings.Contains(x("xdotool getactivewindow getwindowname"), "Mousepad") },
	)
	contains(
		t,
		a.js(
			`await (await browser.tabs.new()).goto('%s/offered'); await page.bringToFront(); await page.click('button'); await page.screenshot(); 'done'`,
			site.url,
		),
		"done",
	)
	contains(t, x("xdotool getactivewindow getwindowname"), "Mousepad")
	for _, open := range []string{
		`page.click('text=Open')`,
		`page.evaluate(() => void open('/popup', '', 'width=300'))`,
	} {
		contains(
			t,
			a.js(
				`const coming = page.waitForEvent('popup'); await %s; const popup = await coming; await popup.waitForLoadState(); await popup.screenshot(); await popup.title()`,
				open,
			),
			"=> Popup",
		)
		eventually(
			t,
			"the focus to be back",
			func() bool { return strings.Contains(x("xdotool getactivewindow getwindowname"), "Mousepad") },
		)
		a.js(`await page.context().pages().at(-1).close()`)
	}

	// The window outlasts its session, and a session of that name finds its tabs.
	equal(t, a.js(toggle, false), "=> false")
	u.cli("end", "--close", "w")
	eventually(t, "the window to be shown", func() bool {
		return x("xdotool search --onlyvisible --name Chrom") != ""
	})
	contains(t, a.js(listTheirs+" + (await browser.tabs.list()).length"), "=> Mine,Offered0")
	a.js(claim, "Mine")
	ended := a.stall(site)
	eventually(t, "the window to close", func() bool {
		x("timeout 3 xdotool search --onlyvisible --name Chrom windowactivate --sync; xdotool key alt+F4")
		return len(ended) > 0
	})
	contains(t, <-ended, "ERROR", "backend_unavailable")
	contains(t, a.js(`await page.goto('%s/private'); await page.title()`, site.url), "=> Private")
}

func TestChoosingAmongBrowsers(t *testing.T) {
	t.Parallel()
	u, site := newUser(t), personsSite(t)
	u.withDisplay()
	b := u.theirBrowser()
	a := u.connect(
		"--browser-use",
		b.http,
		"--browser-use",
		"headless",
		"--browser-use",
		"extension",
		"--browser-use",
		"window",
	)
	equal(
		t,
		a.js(`(await agent.browsers.list()).map((b) => b.type + ' ' + b.metadata.launchMode).join()`),
		"=> iab managed,cdp managed,cdp attached",
	)
	contains(t, a.js(`await agent.browsers.get('extension')`), "ERROR", "has not been set up")
	const each = `const [shown, headless, attached] = await Promise.all((await agent.browsers.list()).map((b) => agent.browsers.get(b.id))); `
	equal(
		t,
		a.js(
			each+`[await agent.browsers.getDefault(), await agent.browsers.getForUrl('localhost:1'), await agent.browsers.get('iab')].map((b) => b.browserId === shown.browserId).join()`,
		),
		"=> true,true,true",
	)
	equal(
		t,
		a.js(
			each+`const [one, two] = [await attached.tabs.new(), await headless.tabs.new()]; await one.goto('%[1]s/mine'); await two.goto('%[1]s/private');
		[one.id, two.id, await page.title(), await one.title(), typeof one.playwright.context().cookies, typeof two.playwright.context().cookies].join()`,
			site.url,
		),
		"=> t1,t2,Private,Mine,undefined,function",
	)
	printing := a.js(each + `(await (await headless.tabs.get('t2')).playwright.pdf()).toString('latin1', 0, 5)`)
	equal(t, printing, "=> %PDF-")
	contains(t, a.js(each+`await attached.tabs.get('t2')`), "ERROR", "unavailable")
	equal(
		t,
		a.js(
			each+`(await Promise.all([shown, attached].map((b) => b.documentation()))).map((text) => [text.includes('minimised'), text.includes('downloadMedia(')]).join()`,
		),
		"=> true,true,false,false",
	)

	without := u.connect("--browser-use", "headless", "--browser-use", b.http)
	equal(
		t,
		without.js(
			`const second = await agent.browsers.get((await agent.browsers.list())[1].id); await (await second.tabs.new()).goto('%[1]s/mine');
		(await agent.browsers.getForUrl('%[1]s/other')).browserId === second.browserId`,
			site.url,
		),
		"=> true",
	)
}
