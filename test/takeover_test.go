package test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"wheelhouse/internal/api"
)

func TestATakeoverLocksTheAgentOut(t *testing.T) {
	t.Parallel()
	site := watch(
		t,
		map[string]string{
			"/": `<!doctype html><button style="width:400px;height:400px" onclick="console.log('private'); fetch('/private'); textContent = 'Pressed'">Press</button>
		<a href="/codes?attachment=codes.txt" style="position:fixed;inset:0 0 0 600px">Codes</a>`,
			"/codes": "123",
		},
	)
	u := newUser(t)
	a := u.connect("--session", "a/b 北")
	p := u.person("a/b 北")
	contains(
		t,
		a.js(
			"await page.goto(%q); store.job = (await tab.recording.start({ actions: [{ type: 'wait', durationMs: 20000 }] })).id; await page.snapshot()",
			site.url+"/?token=1#x",
		),
		"[ref=e1]",
	)
	contains(t, p.send("", nil), `"status":"active"`, `"url":"`+site.url+`/"`, `"outcome":"ok"`)
	lacks(t, p.send("", nil), "token")

	// A cell that waits for something that the person then causes must not act on it, or be told of
	// it.
	ended := make(chan string)
	go func() {
		ended <- a.js(`page.on('console', (m) => console.log('heard', m.text())); await page.evaluate(() => void fetch('/waiting'));
			await page.getByText('Pressed').click({ timeout: 50000 }).catch((error) => console.log(error.code)); await page.waitForTimeout(1500); await page.title()`)
	}()
	eventually(t, "the cell", func() bool { return site.count("/waiting") == 1 })
	p.take()
	contains(t, p.input(`{"kind":"click","x":100,"y":100}`), `200 {"ok":true`)
	got := <-ended
	contains(t, got, "ERROR a person has control", "code: browser_generation_expired")
	lacks(t, got, "heard private")
	contains(
		t,
		shown(a.call(map[string]any{"code": "await page.click('button')", "timeout_ms": 300}, nil)),
		"ERROR a person has control",
		"code: browser_control_busy",
	)
	equal(
		t,
		shown(
			a.call(
				map[string]any{
					"code":       "JSON.stringify([await agent.human.cancel(), await agent.human.wait()])",
					"timeout_ms": 4000,
				},
				nil,
			),
		),
		`=> [false,{"pending":true}]`,
	)

	for reply, want := range map[string]string{
		p.input(`{"kind":"evaluate"}`):                                                    `422 {"code":"browser_input_unsupported"`,
		p.input(`{"kind":"click","x":-1,"y":0}`):                                          `400 {"code":"invalid_argument"`,
		p.input(`{"kind":"scroll","direction":"down","amount":51}`):                       `400 {"code":"invalid_argument"`,
		p.input(`{"kind":"key","key":"Return","modifiers":["hyper"]}`):                    `400 {"code":"invalid_argument"`,
		p.send("/computer/input", p.request(`{"kind":"text"}`)):                           `409 {"code":"browser_frame_stale"`,
		p.send("/computer/take", struct{}{}):                                              `400 {"code":"invalid_operation_id"`,
		p.send("/computer/renew", struct{}{}):                                             `403 {"code":"browser_control_forbidden"`,
		p.send("/computer/renew", []int{}):                                                `400 {"code":"invalid_argument"`,
		p.send("/computer/giveback", api.Request{Notes: strings.Repeat("x", 1<<20)}):      `413 {"code":"runner_payload_limit"`,
		p.send("/managed-browser/close", p.request("{}")):                                 `409 {"code":"browser_busy"`,
		p.send("/managed-browser/action", p.request(`{"kind":"close-tab","tabId":"t9"}`)): `502 {"code":"browser_tab_missing"`,
		p.send("/computer", nil):                                                          `"mode":"human","generation":3,"controlId":"` + p.hold.ControlID + `","holder":"HTTP API","canResume":true`,
		p.send("/managed-browser", nil):                                                   `"supportsRetention":true`,
	} {
		contains(t, reply, want)
	}
	eventually(t, "the person's request", func() bool { return site.count("/private") == 1 })
	p.input(`{"kind":"click","x":900,"y":100}`)
	eventually(t, "the person's download", func() bool {
		came, _ := filepath.Glob(filepath.Join(u.dir, "tmp", "*", "*", "downloads", "*-????????????"))
		return len(came) == 1
	})
	const codes = "require('node:fs').existsSync(nodeRepl.homeDir + '/codes.txt')"
	equal(t, a.js(codes), "=> false")
	p.giveBack("Pressed \"it\"\nfor you")

	got = a.js(
		`JSON.stringify([await page.consoleMessages(), await page.requests(), (await tab.recording.status(store.job)).status, await page.ref('e1').click().catch((error) => error.message)])`,
	)
	contains(
		t,
		got,
		`"cancelled"`,
		"from before a person had control",
		`Their note: "Pressed \"it\"\nfor you"`,
	)
	lacks(t, got, "private")
	equal(t, site.count("/private"), 1)
	eventually(t, "the download to be the agent's", func() bool {
		return strings.HasPrefix(a.js(codes), "=> true")
	})

	contains(t, p.send("/end", struct{}{}), "200 ")
	p.take()
	contains(t, p.send("/managed-browser/close", p.request("{}")), `"mode":"off"`)
	u.cli("stop")
	contains(t, u.person("a/b 北").send("", nil), `"status":"closed"`, `"kind":"giveback"`)
	contains(t, u.person("never").send("", nil), `404 {"code":"session_not_found"`)
}

func TestAskingOpensThePanelAtTheCallersDisplay(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.cli("js", "--session", "other", "1") // the runner has no display of its own
	opener := filepath.Join(u.dir, "opener")
	u.write(opener, "#!/bin/sh\necho \"$DISPLAY $1\" > \"$0.new\" && mv \"$0.new\" \"$0.log\"\n")
	u.env = []string{"DISPLAY=:77", "BROWSER=" + opener}
	asked := u.cli("js", "(await agent.human.ask('Sign in')).url")
	eventually(t, "the browser", func() bool { _, err := os.Stat(opener + ".log"); return err == nil })
	display, link, _ := strings.Cut(strings.TrimSpace(readFile(t, opener+".log")), " ")
	response, _ := fetch(t, "GET", link, "")
	p := u.person("default")
	_, place, _ := strings.Cut(response.Header.Get("Location"), "#")
	equal(t, display+" "+place+" "+asked, ":77 /s/default => "+p.URL+"/#/s/default")
	contains(t, u.cli("status"), `"default" asks for a person: "Sign in"`)
	_, listing := fetch(t, "GET", p.URL+"/api/app/agents", "", "Authorization", "Bearer "+p.Token)
	contains(t, listing, `{"agents":[{"id":"default","mode":"pausing"`)

	p.take()
	p.giveBack("Done")
	contains(t, u.cli("js", "(await agent.human.wait()).notes + page.url()"), "=> Doneabout:blank")
	u.env = nil
	contains(
		t,
		u.cli("js", "await agent.human.ask('Again'); await agent.human.cancel() + page.url()"),
		"=> trueabout:blank",
	)
}

func TestThePanelsAuthentication(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write(filepath.Join(u.home, "config.json"), `{"panelUrl": "https://Panel.example.test/"}`)
	p := u.person("")
	printed := strings.Fields(u.cli("panel"))
	link := strings.Replace(printed[len(printed)-1], "https://panel.example.test", p.URL, 1)
	first, _ := fetch(t, "GET", link, "")
	second, _ := fetch(t, "GET", link, "")
	equal(t, len(second.Cookies()), 0)
	cookie := first.Cookies()[0]
	equal(
		t,
		cookie.HttpOnly && cookie.Secure && cookie.SameSite == http.SameSiteStrictMode &&
			cookie.Value != p.Token &&
			len(cookie.Path) > 40,
		true,
	)

	signedIn, bearer := cookie.Name+"="+cookie.Value, "Bearer "+p.Token
	for _, c := range []struct {
		method  string
		headers []string
		status  int
	}{
		{"GET", nil, 401},
		{"GET", []string{"Authorization", "Bearer " + cookie.Value}, 401},
		{"GET", []string{"Cookie", signedIn}, 200},
		{"GET", []string{"Cookie", signedIn, "Sec-Fetch-Site", "same-site"}, 403},
		{"GET", []string{"Cookie", signedIn, "Upgrade", "websocket"}, 403},
		{"GET", []string{"Cookie", signedIn, "Upgrade", "websocket", "Origin", "http://127.0.0.1:3000"}, 403},
		{"GET", []string{"Authorization", bearer, "Host", "rebound.example.test"}, 403},
		{"GET", []string{"Authorization", bearer, "Origin", "null"}, 403},
		{"POST", []string{"Cookie", signedIn}, 403},
		{"POST", []string{"Cookie", signedIn, "Origin", "http://127.0.0.1:3000"}, 403},
		{"POST", []string{"Cookie", signedIn, "Origin", p.URL}, 200},
		{
			"POST",
			[]string{
				"Cookie",
				signedIn,
				"Host",
				"panel.example.test",
				"Origin",
				"https://panel.example.test",
			},
			200,
		},
	} {
		response, body := fetch(
			t,
			c.method,
			p.URL+map[string]string{"GET": "/api/app/agents", "POST": "/api/app/links"}[c.method],
			"",
			c.headers...)
		if response.StatusCode != c.status {
			t.Errorf("%v: %s %s", c, response.Status, body)
		}
	}
	page, body := fetch(t, "GET", p.URL, "")
	contains(t, page.Header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
	contains(t, body, "wheelhouse panel")
}

func TestTheHandoffDemo(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	contains(
		t,
		u.cli("demo", "--handoff"),
		"/login?code=",
		"A script stands in",
		"You are signed in",
		"Signed in as Stand-in",
		"The login lasted",
	)
	equal(t, u.cli("profile", "list", "--json"), "[]")
}
