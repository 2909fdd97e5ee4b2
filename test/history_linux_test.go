package test

import (
	"regexp"
	"testing"
)

// The back/forward cache is on in a user's browser, and off in ours. For a page that returns from it,
// Chromium reports no request, no load and no same-site frames.
func TestAPageReturnsWholeFromTheBackForwardCache(t *testing.T) {
	t.Parallel()
	backends := []string{"cdp", "extension"}
	if testing.Short() {
		backends = backends[:1]
	}
	for _, backend := range backends {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			const button = `<button onclick="this.textContent = 'pressed ' + location.pathname">Press</button>`
			site := watch(t, map[string]string{
				"/first": button + `<a href=/second>Next</a> <iframe src=/same></iframe> <iframe id=cross></iframe>
					<script>
						cross.src = 'http://localhost:' + location.port + '/cross';
						onpageshow = (event) => { window.wasRestored = event.persisted };
					</script>`,
				"/same":   button,
				"/cross":  button + `<iframe src=/inner></iframe>`,
				"/inner":  button,
				"/second": `<button onclick="history.back()">Back</button>`,
			})
			u := newUser(t)
			a := u.connectToTheirBrowser(backend, "--session", "bot")

			contains(t, a.js(`await page.goto('%[1]s/first'); await page.evaluate('window.mark = 1');
				await page.goto('%[1]s/second'); await page.goBack();
				const path = new URL(page.url()).pathname;
				await page.waitForLoadState('load');
				[path, await page.evaluate('wasRestored')].join()`, site.url), "=> /first,true")
			contains(t, a.js(`const cross = page.frameLocator('#cross');
				for (const frame of [page, page.frameLocator('[src="/same"]'), cross, cross.frameLocator('iframe')])
					await frame.getByRole('button').click();
				await page.snapshot({ full: true })`),
				"pressed /first", "pressed /same", "pressed /cross", "pressed /inner")
			contains(t, a.js(`await page.getByText('Next').click(); await page.getByText('Back').click();
				new URL(page.url()).pathname`), "=> /first")

			// The agent's script has returned with the page, so a person is warned of it.
			p := u.person("bot")
			p.take()
			p.awaitInScene(regexp.MustCompile(`"hasAgentScript":true`))
		})
	}
}

// connectToTheirBrowser starts a person's own browser, and connects through cdp or the extension.
func (u *user) connectToTheirBrowser(backend string, flags ...string) *agent {
	u.withDisplay()
	if backend == "cdp" {
		return u.connect(append(flags, "--browser-use", u.theirBrowser().ws)...)
	}
	u.cli("extension")
	b := u.withExtension()
	a := u.connect(append(flags, "--browser-use", "extension")...)
	b.popup.press("Pair")
	eventually(u.t, "the pairing", func() bool { return a.js(`(await browser.user.openTabs()).length`) == "=> 0" })
	return a
}
