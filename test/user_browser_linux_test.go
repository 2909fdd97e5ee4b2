package test

import (
	"testing"
)

func TestAPersonsOwnBrowserKeepsItsSecretsAndItsSize(t *testing.T) {
	t.Parallel()
	u, site := newUser(t), personsSite(t)
	u.withDisplay()
	b := u.theirBrowser()
	theirs := b.open(site.url + "/offered")
	a := u.connect("--browser-use", b.ws, "--session", "bot")
	a.js(claim, "Offered")

	got := a.js(
		`await page.evaluate(() => fetch('/mine', { headers: { authorization: 'Bearer hunter2', 'x-csrf-token': 'hunter2' } }).then(() => {}));
		JSON.stringify((await page.requests()).map((request) => request.headers()))`,
	)
	contains(t, got, `"authorization":"[withheld]"`)
	lacks(t, got, "hunter2")

	// The tab follows its window again after a phone's size, and after a recording's.
	window := decoded[struct{ WindowID int }](
		t, string(theirs.send("Browser.getWindowForTarget", nil).Result),
	).WindowID
	followsWindow := func(width int) {
		theirs.send(
			"Browser.setWindowBounds",
			map[string]any{"windowId": window, "bounds": map[string]int{"width": width}},
		)
		eventually(t, "the tab to follow its window", func() bool {
			return a.js(
				`const inner = await page.evaluate('innerWidth'); Math.abs(inner - %d) < 40 && (await browser.tabs.list())[0].viewport.width === inner`,
				width,
			) == "=> true"
		})
	}
	p := u.person("bot")
	p.take()
	contains(
		t,
		p.send("/managed-browser/action", p.request(`{"kind":"viewport","width":400,"height":700}`)),
		"200 ",
	)
	p.giveBack("")
	followsWindow(700)
	a.js(`const { id } = await tab.recording.start({ actions: [{ type: 'wait', durationMs: 10 }], settleMs: 0 });
		while ((await tab.recording.status(id)).status === 'running') await page.waitForTimeout(20)`)
	followsWindow(900)
}

func TestAPrintDialogIsClosedAndNamed(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	site := watch(t, map[string]string{"/": `<title>Invoice</title><button onclick="print()">Print</button>`})
	u.withDisplay()
	a := u.connect("--browser-use", "window")
	got := a.js(`await page.goto(%q); await page.click('button'); await page.title()`, site.url)
	contains(t, got, "=> Invoice", "print dialog")
	lacks(t, got, "script")
}
