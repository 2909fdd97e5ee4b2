package test

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestTheExtensionBesideAPasswordManager(t *testing.T) {
	t.Parallel()
	site := watch(t, map[string]string{
		"/login": `<title>Login</title><input id=email><button id=disguised>Menu</button>`,
		"/other": `<title>Other</title>`,
		"/data":  "Kittiwake",
	})
	u := newUser(t)
	u.withDisplay()
	u.cli("extension")
	manager, err := filepath.Abs("testdata/password-manager")
	must(t, err)
	b := u.withExtension(manager)
	a := u.connect("--browser-use", "extension")
	b.popup.press("Pair")
	eventually(t, "the pairing", func() bool {
		return a.js(`(await browser.user.openTabs()).length`) == "=> 0"
	})

	// The body of a response that the page never reads.
	contains(t, a.js(`await page.goto('%s/other');
		const coming = page.waitForResponse(/data/);
		await page.evaluate(() => void fetch('/data', { cache: 'no-store' }).then((r) => (window.unread = r)));
		await (await coming).text()`, site.url), "=> Kittiwake")

	// The menu opens during a call, which names the cause. The next call has the same tab, though
	// the session has another.
	a.js(`await (await browser.tabs.new()).goto('%s/login')`, site.url)
	interrupted := a.js(`await page.evaluate(() => (email.focus(), new Promise(() => {})))`)
	contains(t, interrupted, "ERROR another extension, such as a password manager")
	lacks(t, interrupted, "took it back")
	contains(t, a.js(
		`await page.fill('#email', 'ada@example.com'); [tab.id, await page.inputValue('#email')].join()`,
	),
		"=> t2,ada@example.com", "The frame was removed and the tab is back")

	// A tab that already shows the menu can be claimed.
	theirs := b.open(site.url + "/login?theirs")
	theirs.eval(`document.title = 'Theirs'; email.dispatchEvent(new Event('focus'))`)
	theirs.until(`document.body.dataset.menus === '1'`)
	b.popup.press("Theirs")
	eventually(t, "the offer", func() bool { return strings.HasPrefix(a.js(listTheirs), "=> Theirs") })
	contains(t, a.js(claim+`await page.title()`, "Theirs"), "=> Theirs")

	// A frame that cannot be found is named as the cause too.
	contains(
		t,
		a.js(`await page.evaluate(() => (disguised.click(), new Promise(() => {})))`),
		"ERROR another extension",
	)
	theirs.until(`document.body.dataset.menus === '2'`)
	contains(
		t,
		a.js(`(await browser.tabs.list()).length`),
		"could not be connected again",
		"turn it off for this site",
	)
}
