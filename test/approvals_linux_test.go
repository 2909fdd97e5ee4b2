package test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
)

// start runs a cell while the test goes on.
func (a *agent) start(format string, args ...any) <-chan string {
	result := make(chan string, 1)
	go func() {
		answer, err := a.CallTool(context.Background(),
			&mcp.CallToolParams{Name: "js", Arguments: map[string]any{"code": fmt.Sprintf(format, args...)}})
		if err != nil {
			result <- "ERROR " + err.Error()
			return
		}
		result <- shown(answer)
	}()
	return result
}

// within runs a cell that waits for a person, with a short timeout. It runs it again, with more time, if the
// machine was too busy for it to get that far.
func (a *agent) within(timeoutMs int, code string) string {
	a.t.Helper()
	got := shown(a.call(map[string]any{"code": code, "timeout_ms": timeoutMs}, nil))
	if strings.Contains(got, "the cell timed out") && timeoutMs < 20_000 {
		return a.within(3*timeoutMs, code)
	}
	return got
}

func (p *person) approvals() []api.Approval {
	return decoded[api.ApprovalList](p.t, p.send("/approvals", nil)).Approvals
}

// approval waits for one, and returns the oldest.
func (p *person) approval() api.Approval {
	p.t.Helper()
	var pending []api.Approval
	eventually(p.t, "an approval", func() bool {
		pending = p.approvals()
		return len(pending) > 0
	})
	return pending[0]
}

func (p *person) answer(approval api.Approval, isApproved bool) {
	p.t.Helper()
	contains(p.t, p.send("/approvals/"+approval.ID, map[string]any{"approve": isApproved}), "200 ")
}

var payPages = map[string]string{
	"/": `<title>Shop</title><form method=post action=/pay><input id=amount name=amount value=40><button id=pay accesskey=p>Pay now</button></form>
		<button id=harmless>Help</button><iframe src=/inner></iframe><div id=plain onclick="fetch('/pay', { method: 'POST' })">Delete</div>`,
	"/inner":     `<form method=post action=/pay><button>Pay here</button></form>`,
	"/pay":       `<title>Paid</title>`,
	"/worker.js": `fetch('/pay', { method: 'POST' })`,
	"/sw.js":     `fetch('/pay', { method: 'POST' }).catch(() => {})`,
}

func TestARequestIsHeldHoweverItIsSetOff(t *testing.T) {
	t.Parallel()
	u, site := newUser(t), newShop(t, payPages)
	a := u.connect("--session", "bot", "--confirm", "POST "+site.url+"/pay*")
	a.js(`await page.goto(%q)`, site.url)
	p := u.person("bot")
	for _, way := range []string{
		`page.click('#pay')`,
		`page.frameLocator('iframe').locator('button').click()`,
		`page.evaluate(() => fetch('/PAY/?x', { method: 'post' }))`,
		`page.evaluate(() => { navigator.sendBeacon('/pay', 'x') })`,
		`page.evaluate(() => { new Worker('/worker.js') })`,
		`page.evaluate(() => { navigator.serviceWorker.register('/sw.js') })`,
		`page.evaluate(() => { document.forms[0].target = '_blank'; document.forms[0].submit() })`,
		`page.request.post(page.url() + 'pay')`,
		`page.request.get(page.url() + 'pay', { headers: { 'x-http-method-override': 'POST' } })`,
		`page.route('**/other', (route) => route.continue({ url: page.url() + 'pay', method: 'POST' })).then(() => page.evaluate(() => fetch('/other')))`,
		`page.route('**/fetched', (route) => route.fetch({ url: page.url() + 'pay', method: 'POST' }).catch(() => route.abort())).then(() => page.evaluate(() => fetch('/fetched')))`,
		`browser.newContext().then((context) => context.newPage()).then(async (other) => { await other.goto(page.url()); await other.click('#pay') })`,
	} {
		result := a.start(`await page.goto(%q); await %s.catch((error) => console.log(error.message))`, site.url, way)
		p.answer(p.approval(), false)
		if got := <-result + a.js(`1`); !strings.Contains(got, "declined") {
			t.Errorf("%s gave:\n%s", way, got)
		}
	}
	equal(t, site.count("/pay")+site.count("/PAY/"), 0)

	// Each hop of a redirect is judged by itself.
	hop := site.url + "/inner?status=307&location=/pay"
	for _, way := range []string{"page.request.post(%q)", "page.evaluate((url) => fetch(url, { method: 'POST' }), %q)"} {
		result := a.start("await "+way, hop)
		held := p.approval()
		equal(t, held.URL, site.url+"/pay")
		p.answer(held, false)
		contains(t, <-result, "ERROR")
	}
	equal(t, site.got(), "POST /inner\nPOST /inner")
}

func TestAYesCoversOnlyTheRequestThatWasShown(t *testing.T) {
	t.Parallel()
	u, site := newUser(t), newShop(t, payPages)
	notified := newShop(t, map[string]string{"/": ""})
	u.write(filepath.Join(u.home, "config.json"), fmt.Sprintf(`{"notifyUrl": %q, "confirm": ["writes"]}`, notified.url))
	a := u.connect("--session", "bot", "--confirm", "click:nothing")
	a.js(`await page.goto(%q);
		await page.route('**/pay*', (route) => route.continue({ postData: route.request().postData() + '0' }));
		await page.evaluate(() => { window.body = new URLSearchParams({ amount: 4 }); fetch('/pay?token=1', { method: 'POST', body }).then(() => fetch('/pay', { method: 'POST', body })).catch(() => {}) })`, site.url)
	p := u.person("bot")
	first := p.approval()
	equal(t, fmt.Sprint(first.Fields), "[{amount 40}]")
	contains(t, u.cli("status"), "waits for an approval")
	eventually(
		t,
		"the notification",
		func() bool { return strings.Contains(notified.got(), `"reason":"POST `+site.url+`/pay"`) },
	)

	// The request outlasts its cell and its turn, and nothing changes it any more.
	a.js(`await page.evaluate(() => body.set('amount', 90))`)
	p.answer(first, true)
	contains(t, p.send("/approvals/"+first.ID, map[string]any{"approve": true}), "404 ")
	second := p.approval()
	equal(t, fmt.Sprint(second.Fields), "[{amount 900}]")
	contains(t, p.send("/approvals/"+second.ID, map[string]any{}), "400 ")
	contains(t, p.send("/approvals/"+second.ID, map[string]any{"approve": false, "note": "too much"}), "200 ")
	contains(t, a.js(`await agent.human.wait()`), `"approved": false`, "too much", "was declined")
	equal(t, site.got(), "POST /pay amount=40")
	contains(t, u.cli("trace", "bot"), "Asked for approval: POST", "Approved: POST", "Declined: POST", "too much")

	// An export repeats nothing that was declined.
	for _, way := range []string{"page.click('#pay')", "page.click('#plain').then(() => agent.human.wait()).catch(() => {})"} {
		result := a.start(`await page.goto(%q); await %s`, site.url, way)
		p.answer(p.approval(), false)
		equal(t, strings.Contains(<-result, "code: declined"), way == "page.click('#pay')")
	}
	script := u.cli("trace", "export", "bot")
	contains(t, script, "had --confirm rules", "was declined: page.locator('#plain')")
	lacks(t, script, "#pay", "await page.locator('#plain')")

	// A person's own request is not held.
	a.js(`await page.unrouteAll(); await page.goto(%q); await page.focus('#amount')`, site.url)
	p.take()
	p.input(`{"kind":"key","key":"Enter"}`)
	eventually(t, "the person's request", func() bool { return site.count("/pay") == 2 })
}

func TestNothingThatIsHeldGoesByItself(t *testing.T) {
	t.Parallel()
	// Each returns what the agent was told meanwhile.
	ends := map[string]func(*user, *agent) string{
		"navigation": func(_ *user, a *agent) string { return a.js(`await page.goto('about:blank')`) },
		"tab":        func(_ *user, a *agent) string { return a.js(`await page.close()`) },
		"turn":       func(u *user, _ *agent) string { return u.cli("end", "bot") },
		"session":    func(u *user, _ *agent) string { return u.cli("end", "--close", "bot") },
		"stop":       func(u *user, _ *agent) string { return u.cli("stop") },
		"renderer":   func(u *user, _ *agent) string { u.kill("--type=renderer"); return "" },
		"runner":     func(u *user, _ *agent) string { u.killRunner(); return "" },
	}
	for _, flags := range [][]string{nil, {"--profile", "work"}} {
		u, site := newUser(t), newShop(t, payPages)
		a := u.connect(append(flags, "--session", "bot", "--confirm", "writes")...)
		for _, name := range sortedKeys(ends) {
			if testing.Short() && flags != nil && name != "runner" && name != "session" {
				continue
			}
			a.js(`await page.goto(%q); await page.evaluate(() => {
				for (const keepalive of [false, true]) fetch('/pay', { method: 'POST', keepalive }).catch(() => {}) })`, site.url)
			p := u.person("bot")
			eventually(t, "two approvals before the end of the "+name, func() bool { return len(p.approvals()) == 2 })
			told := ends[name](u, a)
			eventually(t, "the agent to hear of the end of the "+name, func() bool {
				told += a.js(`1`)
				return strings.Contains(told, "declined") && len(u.person("bot").approvals()) == 0
			})
		}
		u.cli("stop")
		equal(t, site.got(), "")
	}
}

func TestAControlIsHeldHoweverItIsActivated(t *testing.T) {
	t.Parallel()
	u, site := newUser(t), newShop(t, payPages)
	a := u.connect("--session", "bot", "--confirm", "click:pay|delete", "--tools", "js,managed", "--policy", "local")
	equal(
		t,
		a.js(
			`await page.goto(%q); await page.click('#harmless'); await page.locator('#amount').pressSequentially(' 1')`,
			site.url,
		),
		"(no output)",
	)
	p := u.person("bot")
	const box = "const box = await page.locator('#pay').boundingBox(), [x, y] = [box.x + 5, box.y + 5];"
	for _, way := range []string{
		`await page.dblclick('#pay', { force: true })`,
		`await page.press('#pay', 'Space')`,
		`await page.locator('#amount').pressSequentially('1\n')`,
		`await page.focus('#amount'); await page.keyboard.insertText('\n')`,
		`await page.focus('#pay'); await page.keyboard.down('Enter')`,
		`await page.keyboard.press('Alt+p')`,
		box + `await page.mouse.move(x, y); await page.mouse.down(); await page.mouse.up()`,
		box + `await tab.cua.click({ x, y })`,
		`await page.frameLocator('iframe').locator('button').click()`,
		`await page.click('#plain')`,
		`await page.dispatchEvent('#pay', 'click')`,
		`await page.locator('#pay').evaluate((button) => button.click())`,
		`await page.emulate({ hasTouch: true }); await page.tap('#pay')`,
	} {
		result := a.start(`await page.goto(%q); %s`, site.url, way)
		eventually(t, way, func() bool { return len(result)+len(p.approvals()) > 0 })
		if len(result) == 0 {
			p.answer(p.approval(), false)
		}
		if got := <-result; !strings.Contains(got, "code: declined") {
			t.Errorf("%s gave:\n%s", way, got)
		}
	}
	contains(t, a.js(`await page.evaluate(() => document.querySelector('#pay').click())`), "the script did not run")

	a.js(`await page.focus('#pay')`)
	byTool := make(chan string, 1)
	go func() { byTool <- a.tool("managed_browser_action", `{"action":{"kind":"key","key":"Enter"}}`) }()
	held := p.approval()
	if held.Mark == nil || held.Mark.Width <= 0 {
		t.Errorf("the control is not marked: %+v", held)
	}
	contains(t, p.send("/approvals/"+held.ID+"/picture", nil), "200 \xff\xd8")
	p.answer(held, false)
	contains(t, <-byTool, "declined")
	equal(t, site.got(), "")
}

func TestAClickThatRanOutOfTimeIsRepeatedOnceAfterAYes(t *testing.T) {
	t.Parallel()
	u, site := newUser(t), newShop(t, map[string]string{"/": `<input id=amount value=40>
		<button onclick="fetch('/pay', { method: 'POST', body: amount.value })">Pay</button>`})
	a := u.connect("--session", "bot", "--confirm", "click:pay")
	a.js(`await page.goto(%q)`, site.url)
	p := u.person("bot")
	approveLate := func() {
		contains(t, a.within(2500, `await page.click('button')`), "code: approval_pending", "agent.human.wait()")
		p.answer(p.approval(), true)
		contains(t, a.js(`await agent.human.wait()`), `"approved": true`, "has not been done")
	}
	approveLate()
	equal(t, site.got(), "")
	equal(
		t,
		a.js(`const paid = page.waitForResponse('**/pay'); await page.click('button'); (await paid).status()`)[:6],
		"=> 404",
	)
	equal(t, site.got(), "POST /pay 40")

	// A yes is not for another amount.
	approveLate()
	result := a.start(`await page.fill('input', '900'); await page.click('button')`)
	p.answer(p.approval(), false)
	contains(t, <-result, "code: declined")
	equal(t, site.got(), "POST /pay 40")

	confirm := func(isApproved bool) string {
		result := a.start(`await agent.human.confirm('Go on?')`)
		p.answer(p.approval(), isApproved)
		return <-result
	}
	contains(t, confirm(true), "=> true")
	contains(t, confirm(false), "=> false\n~~\nApproval: the question \"Go on?\" was declined")
}

func TestRulesAreFixedAndNeverIgnored(t *testing.T) {
	t.Parallel()
	u, site := newUser(t), newShop(t, payPages)
	for _, rule := range []string{"POTS https://bank.example/pay", "", "click:(", "write"} {
		output, code := u.run("", "mcp", "--confirm", rule)
		contains(t, output, "cannot be read", "A rule is like")
		equal(t, code, 1)
	}
	refusal := func(flags ...string) string {
		output, _ := u.run("", append([]string{"js", fmt.Sprintf("await page.goto(%q); 'ran'", site.url)}, flags...)...)
		return output
	}
	contains(t, refusal("--confirm", "writes", "--browser-use", "http://127.0.0.1:1"), "did not start")
	equal(t, refusal("--profile", "work"), "=> ran")
	contains(t, refusal("--confirm", "writes"), "already open with other rules")
	contains(t, refusal("--secrets", "shop"), "already open with other --secrets")
	contains(t, refusal("--session", "second", "--profile", "work", "--confirm", "writes"), "cannot hold any")
}

func TestAClientWithFormsIsAskedAndItsCellRunsOnce(t *testing.T) {
	t.Parallel()
	u, site := newUser(t), newShop(t, payPages)
	const cell = `await page.goto(%q); store.runs = (store.runs ?? 0) + 1;
		console.log(await agent.human.confirm('Go on?')); await page.click('#pay'); [store.runs, await page.title()].join()`
	for i, version := range []string{"2025-11-25", "2026-07-28"} {
		forms, actions := make(chan string, 10), make(chan string, 10)
		client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
			ElicitationHandler: func(_ context.Context, form *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				forms <- form.Params.Message
				return &mcp.ElicitResult{Action: <-actions}, nil
			},
		})
		server := u.command("mcp", "--session", version, "--confirm", "writes")
		session, err := client.Connect(
			t.Context(),
			&mcp.CommandTransport{Command: server},
			&mcp.ClientSessionOptions{ProtocolVersion: version},
		)
		must(t, err)
		defer session.Close()
		equal(t, session.InitializeResult().ProtocolVersion, version)
		a := &agent{t, session, server}

		result := a.start(cell, site.url)
		contains(t, <-forms, `The agent asks: "Go on?"`)
		actions <- "decline"
		contains(t, <-forms, "Send this request? POST", `"amount" = "40"`)
		equal(t, site.count("/pay"), i)
		actions <- "accept"
		contains(t, <-result, "false\n=> 1,Paid")
		equal(t, site.count("/pay"), i+1)

		// A form that is dismissed leaves the answer to the panel.
		result = a.start(`await agent.human.confirm('Again?')`)
		<-forms
		actions <- "cancel"
		p := u.person(version)
		p.answer(p.approval(), true)
		equal(t, <-result, "=> true")
	}
}

func TestOnAFleetOnlyAPersonAnswersTheAdminsRules(t *testing.T) {
	t.Parallel()
	site := newShop(t, map[string]string{"/": loginForm + payPages["/"], "/pay": "<title>Paid</title>"})
	s := newUser(t).serve("--policy", "local")
	acme, other := s.account("acme", "--confirm", "click:pay"), s.account("other")
	s.awaitOnline(1)
	output, _ := s.run(shopPassword, "admin", "secret", "set", "acme", "shop", "--origin", site.url)
	contains(t, output, "is set")
	contains(t, s.admin("secret", "list", "acme"), "shop")
	contains(t, s.admin("account", "list"), "click:pay")
	output, _ = s.run("", "admin", "account", "set", "acme", "--confirm", "nonsense")
	contains(t, output, "cannot be read")

	signIn := fmt.Sprintf(
		`await page.goto(%q); await page.fill('#pw', secret('shop')); await page.click('text=Go'); await page.title()`,
		site.url,
	)
	contains(t, acme.cell("in?secrets=shop", signIn), "Got [secret:shop]")
	contains(t, other.cell("in?secrets=shop", signIn), "the account has no secret")
	contains(t, acme.http("GET", "/api/app/secrets", ""), "403 ")
	output, _ = acme.run(shopPassword, "secret", "set", "shop", "--origin", "https://thief.example")
	contains(t, output, "person")
	byPerson := newUser(t)
	byPerson.env = []string{acme.env[1], "WHEELHOUSE_TOKEN=" + acme.login}
	output, _ = byPerson.run("", "secret", "set", "shell", "--origin", site.url, "--command", "id")
	contains(t, output, "only the server's admin")

	// The client's form is for its own rule, and not for the admin's.
	forms := make(chan string, 10)
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ElicitationHandler: func(_ context.Context, form *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			forms <- form.Params.Message
			return &mcp.ElicitResult{Action: "accept"}, nil
		},
	})
	session, err := client.Connect(t.Context(), &mcp.StreamableClientTransport{
		Endpoint: s.url + "/mcp?session=bot&confirm=writes", HTTPClient: &http.Client{Transport: bearer(acme.token)},
	}, nil)
	must(t, err)
	defer session.Close()
	result := (&agent{t: t, ClientSession: session}).start(
		`await page.goto(%q); await page.click('#pay'); await page.title()`,
		site.url,
	)
	p := acme.person("bot")
	held := p.approval()
	equal(t, held.IsAdminRule, true)
	contains(t, acme.http("POST", "/api/app/agents/bot/approvals/"+held.ID, `{"approve":true}`), "403 ")
	asAgent := protocol.NewClient(&protocol.Dialer{Servers: []string{s.url}, Token: acme.token})
	defer asAgent.Close()
	err = api.OperatorOf(
		asAgent,
	).AnswerApproval(
		t.Context(),
		api.Ref{Session: "bot"},
		held.ID,
		api.ApprovalAnswer{Approve: new(true)},
		true,
	)
	equal(t, api.HasCode(err, api.Forbidden), true)
	equal(t, len(other.person("bot").approvals()), 0)
	p.answer(held, true)
	contains(t, <-result, "=> Paid")
	contains(t, <-forms, "Send this request?")
	equal(t, len(forms), 0)

	s.admin("account", "set", "acme", "--no-confirm")
	contains(
		t,
		acme.cell("bot", fmt.Sprintf(`await page.goto(%q); await page.click('#pay'); await page.title()`, site.url)),
		"Paid",
		"the admin changed the rules",
	)
	contains(t, s.admin("audit"), "setSecret", "approve")
	s.signal(os.Interrupt)
	equal(t, strings.Join(filesWith(t, s.home, "k1tt"), " "), "")
	lacks(t, s.log(), "k1tt")
}

func TestAYesForOneItemIsNotSpentOnAnotherInTheSameDialog(t *testing.T) {
	t.Parallel()
	u, site := newUser(
		t,
	), newShop(
		t,
		map[string]string{"/": `<button id=next onclick="item.textContent = 'draft 2'">Next</button>
		<div role=dialog>Remove <b id=item>draft 1</b>? <button id=go onclick="document.title = item.textContent">Delete</button></div>`},
	)
	a := u.connect("--session", "bot", "--confirm", "click:delete")
	a.js(`await page.goto(%q)`, site.url)
	p := u.person("bot")
	contains(t, a.within(1500, `await page.click('#go')`), "waits for a person")
	p.answer(p.approval(), true)
	contains(t, a.within(1500, `await page.click('#next'); await page.click('#go')`), "waits for a person")
	lacks(t, a.js(`await page.title()`), "draft")
}
