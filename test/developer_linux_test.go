package test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestTheManagedPolicyGivesNoScriptCookieOrRequest(t *testing.T) {
	t.Parallel()
	site := watch(t, map[string]string{
		"/": `<!doctype html><title>Shop</title><button onclick="fetch('/')">Load</button>`,
	})
	_, a := managed(t, site)
	a.js("await page.goto(%q)", site.url+"/?cookie=login=hunter2")

	for _, member := range []string{
		"page.route", "page.routeFromHAR", "page.routeWebSocket", "page.addInitScript", "page.exposeFunction",
		"page.exposeBinding", "page.addScriptTag", "page.addStyleTag", "page.evaluateHandle", "page.clock",
		"page.coverage", "page.localStorage", "page.request", "page.setExtraHTTPHeaders",
		"page.context().route", "page.context().addInitScript", "page.context().request",
		"page.context().tracing", "page.context().storageState", "page.context().setStorageState",
		"page.context().setHTTPCredentials", "(await page.$('button')).evaluate",
	} {
		equal(t, member+" "+a.js("typeof %s", member), member+" => undefined")
	}
	for _, code := range []string{
		"page.emulate({ extraHTTPHeaders: { a: 'b' } })",
		"page.emulate({ httpCredentials: { username: 'a', password: 'b' } })",
		"page.emulate({ bypassCSP: true })",
		"page.emulate({ ignoreHTTPSErrors: true })",
		"page.emulate({ permissions: ['clipboard-read'] })",
		"page.context().grantPermissions(['clipboard-read'])",
		"page.profile(() => {}, { path: 'trace.json' })",
		"browser.newContext({ storageState: { cookies: [], origins: [] } })",
		"browser.newContext({ recordHar: { path: 'all.har' } })",
	} {
		contains(t, code+" "+a.js("await %s", code), " ERROR ", "policy")
	}
	contains(t, a.js("await (await page.$('button')).getProperty('outerHTML')"), "code: capability_unsupported")
	contains(t, a.js("await page.goto('data:text/html,<script>1</script>')"), "code: navigation_blocked")

	const reloaded = "const response = await page.reload(), request = response.request();"
	headers := a.js(reloaded + "JSON.stringify([await request.headersArray(), await response.headersArray(), " +
		"await request.headerValue('cookie'), await response.headerValues('set-cookie')])")
	contains(t, headers, "=> [[", "text/html")
	lacks(t, headers, "hunter2")

	// A context of the agent's own is under the same address rules.
	unlisted := watch(t, map[string]string{"/": "<title>Private</title>"})
	got := a.js("await (await (await browser.newContext()).newPage()).goto(%q)", unlisted.url)
	contains(t, got, "code: navigation_blocked")
	equal(t, unlisted.count(""), 0)
}

func TestMocksAndRequestsObeyTheAddressRules(t *testing.T) {
	t.Parallel()
	for _, rule := range [][]string{{"--only", "127.0.0.1"}, {"--block", "localhost"}} {
		t.Run(rule[0], func(t *testing.T) {
			t.Parallel()
			site, barred := watch(t, map[string]string{"/": "<title>Here</title>"}), watch(t, nil)
			barredURL := strings.Replace(barred.url, "127.0.0.1", "localhost", 1)
			a := newUser(t).connect(rule...)
			equal(t, a.js("(await page.request.get(%q)).status()", site.url), "=> 200")
			for _, address := range []string{barredURL, site.url + "/?status=302&location=" + barredURL} {
				contains(t, a.js("await page.request.get(%q)", address), rule[0], "code: navigation_blocked")
			}

			a.js("await page.goto(%q)", site.url)
			const load = "await page.evaluate(() => fetch(%q).then((response) => response.ok, () => false))"
			a.js("await page.route('**/fetched', (route) => route.fetch({ url: %q }))", barredURL)
			contains(t, a.js(load, "/fetched"), "=> false", "did not request", rule[0])
			a.js("await page.route('**/moved', (route) => route.continue({ url: %q }))", barredURL)
			contains(t, a.js(load, "/moved"), "=> false")

			a.js("await page.routeWebSocket(/chat/, (socket) => { socket.connectToServer() }); await page.reload()")
			const talk = "await page.evaluate((url) => new Promise((done) => new WebSocket(url).onclose = () => done('closed')), %q)"
			contains(t, a.js(talk, "ws://"+site.host+"/chat"), "=> closed")
			equal(t, site.count("/chat"), 1)
			contains(t, a.js(talk, "ws"+strings.TrimPrefix(barredURL, "http")+"/chat"), "=> closed")
			equal(t, barred.count(""), 0)
		})
	}
}

func TestNoHandlerRunsDuringATakeover(t *testing.T) {
	t.Parallel()
	site := watch(t, map[string]string{
		"/":     readFile(t, "testdata/handlers.html"),
		"/data": "real",
	})
	u := newUser(t)
	a, p := u.connect("--session", "job"), u.person("job")
	a.js("await page.route('**/data', (route) => { console.log('routed'); return route.fulfill({ body: 'mock' }) })")
	a.js("await page.exposeFunction('tell', () => { console.log('told'); return 'answered' })")
	a.js("await page.addInitScript(() => { window.mark = 'marked' })")
	const reported = "await page.locator('output').filter({ hasText: /./ }).innerText()"
	contains(t, a.js("await page.goto(%q); "+reported, site.url), "=> mock/answered/marked")

	p.take()
	p.awaitInScene(regexp.MustCompile(`"hasAgentScript":true,"isMocked":true`))
	contains(t, p.input(`{"kind":"click","x":100,"y":100}`), "200 ")
	eventually(t, "the old page to do without handlers", func() bool {
		return site.count("/saw/real/unanswered/marked") == 1
	})
	contains(t, p.send("/managed-browser/action", p.request(`{"kind":"reload"}`)), "200 ")
	eventually(t, "a clean page", func() bool { return site.count("/saw/real/unanswered/unmarked") == 1 })
	scene := p.awaitInScene(regexp.MustCompile(`.*"viewport".*`))[0]
	lacks(t, scene, "hasAgentScript", "isMocked")

	p.giveBack("")
	lacks(t, a.js("1"), "routed", "told")
	contains(t, a.js("await page.reload(); "+reported), "=> mock/answered/marked", "routed", "told")
}

func TestATakeoverEndsCoverageAndWarnsOfAPopup(t *testing.T) {
	t.Parallel()
	site := watch(t, map[string]string{"/": "<title>Shop</title>", "/popup": "<title>Sign in</title>"})
	u := newUser(t)
	a, p := u.connect("--session", "job"), u.person("job")
	a.js("await page.goto(%q); const opened = page.waitForEvent('popup');"+
		"await page.evaluate(() => { window.popup = open('/popup') });"+
		"const popup = await opened; await popup.waitForLoadState(); await popup.bringToFront();"+
		"await popup.coverage.startJSCoverage()", site.url)

	// The opener's script can reach a popup of its own origin.
	p.take()
	p.awaitInScene(regexp.MustCompile(`/popup.*"hasAgentScript":true`))
	p.giveBack("")
	contains(t, a.js("await page.context().pages().at(-1).coverage.stopJSCoverage()"),
		"ERROR coverage was stopped, because a person took control")
}

func TestAFunctionThatWasLostCanBeExposedAgain(t *testing.T) {
	t.Parallel()
	a := newUser(t).connect()
	// A cell that runs out of memory loses its engine.
	lost := a.js(
		"await page.exposeFunction('ask', () => 'old'); const all = []; for (;;) all.push(new Uint8Array(1 << 24))",
	)
	contains(t, lost, "until it is exposed again")
	equal(t, a.js("await page.exposeFunction('ask', () => 'new'); await page.evaluate(() => ask())"), "=> new")
}

func TestOnlySoManyCellsCanKeepHandlers(t *testing.T) {
	t.Parallel()
	a := newUser(t).connect()
	const add = "await page.route('**/%d', (route) => route.abort()); 'added'"
	for i := range 20 {
		equal(t, a.js(add, i), "=> added")
	}
	contains(t, a.js(add, 20), "ERROR 20 earlier cells have handlers", "page.unrouteAll()")
	equal(t, a.js("await page.unroute('**/0'); "+add, 20), "=> added")
}

func TestThePageFlags(t *testing.T) {
	t.Parallel()
	site := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "<!doctype html><meta name=viewport content='width=device-width'><p data-qa=sent>%s|%s|%.5s",
			r.UserAgent(), r.Header.Get("Cookie"), r.Header.Get("Accept-Language"))
	}))
	u := newUser(t)
	u.write(filepath.Join(u.workspace, "init.js"), "\ufeffwindow.mark = 'early'\r\n")
	u.write(filepath.Join(u.workspace, "state.json"), fmt.Sprintf(`{
		"cookies": [{"name": "login", "value": "ada", "domain": "127.0.0.1", "path": "/"}],
		"origins": [{"origin": %q, "localStorage": [{"name": "theme", "value": "dark"}]}]}`, site))

	a := u.connect("--viewport", "800x600", "--user-agent", "Harbour/1", "--locale", "de-DE",
		"--timezone", "Asia/Tokyo", "--grant-permissions", "geolocation", "--init-script", "init.js",
		"--storage-state", "state.json", "--test-id-attribute", "data-qa")
	equal(t, a.js("await page.goto(%q); await page.getByTestId('sent').innerText()", site),
		"=> Harbour/1|login=ada|de-DE")
	for script, want := range map[string]string{
		"innerWidth + 'x' + innerHeight": "800x600",
		"(1234.5).toLocaleString()":      "1.234,5",
		"new Date(0).getHours()":         "9",
		"mark":                           "early",
		"localStorage.theme":             "dark",
		"(await navigator.permissions.query({ name: 'geolocation' })).state": "granted",
	} {
		equal(t, a.js("await page.evaluate(%q)", script), "=> "+want)
	}

	// Another flag replaces that part of the device.
	phone := u.connect("--device", "iphone-15", "--viewport", "400x700")
	const traits = "[innerWidth, devicePixelRatio, navigator.maxTouchPoints > 0, /iPhone/.test(navigator.userAgent)].join()"
	equal(t, phone.js("await page.goto(%q); await page.evaluate(%q)", site, traits), "=> 400,3,true,true")
}

func TestBadPageFlagsAreRefused(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write(filepath.Join(u.workspace, "cut.json"), "{\n\"cookies\": [,")
	for _, c := range []struct{ flags, want string }{
		{"--device=Pixle", "There are Pixel"},
		{"--viewport=wide", "such as 1280x720"},
		{"--viewport=0x600", "such as 1280x720"},
		{"--viewport=9999x600", "--viewport: a viewport is"},
		{"--user-agent=a\nb", "wheelhouse: --user-agent: userAgent must be one line"},
		{"--locale=12345", "such as 'de-DE'"},
		{"--timezone=Mars/Olympus", "such as 'Europe/Berlin'"},
		{"--grant-permissions=flying", "geolocation"},
		{"--init-script=none.js", "no such file"},
		{"--init-script=.", "must be a file"},
		{"--storage-state=cut.json", "line 2 is not JSON"},
		{"--storage-state=cut.json --policy=managed", "use --policy local"},
		{"--init-script=cut.json --policy=managed", "use --policy local"},
		{"--test-id-attribute=a=b]", "such as data-qa"},
	} {
		output, code := u.run("", append([]string{"js", "1"}, strings.Split(c.flags, " ")...)...)
		flag, _, _ := strings.Cut(c.flags, "=")
		if code == 0 || !strings.Contains(output, flag) || !strings.Contains(output, c.want) {
			t.Errorf("%s: exit %d, want %s and %q in: %s", c.flags, code, flag, c.want, output)
		}
	}
}

func TestRunningAFileAsACell(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write(filepath.Join(u.workspace, "lib.mjs"), "\ufeffexport const port = 'Zoë';\r\n")
	for name, code := range map[string]string{
		"plain.js":   "import { port } from './lib.mjs';\nport\n",
		"windows.js": "\ufeffimport { port } from './lib.mjs';\r\n// a comment\r\nport\r\n",
		"utf16.js":   "\xff\xfe'\x00Z\x00o\x00\xeb\x00'\x00\r\x00\n\x00",
		"script.js":  "#!/usr/bin/env -S wheelhouse js --file\n'Zoë'\n",
	} {
		u.write(filepath.Join(u.workspace, name), code)
		equal(t, u.cli("js", "--file", name, "--title", "Read the port"), "=> Zoë")
	}
	contains(t, u.person("default").send("", nil), "Read the port")

	u.write(filepath.Join(u.workspace, "fails.js"), "\ufeff1;\r\n\r\nnull.x\r\n")
	for arguments, want := range map[string]string{
		"js --file fails.js":   "line 3: null.x",
		"js --file none.js":    "Give the path of a JavaScript file",
		"js --file .":          "Give the path of a JavaScript file",
		"js --file plain.js 1": "either CODE or --file FILE",
		"js":                   "either CODE or --file FILE",
	} {
		output, code := u.run("", strings.Fields(arguments)...)
		equal(t, code != 0, true)
		contains(t, output, want)
	}
}
