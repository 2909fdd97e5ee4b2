package test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
)

func TestTheManagedPolicyWithholdsSecrets(t *testing.T) {
	t.Parallel()
	site := watch(
		t,
		map[string]string{
			"/": `<!doctype html><body style="margin:0"><input id=p type=password style="width:200px;height:50px" oninput="setAttribute('value', value)">
		<button onclick="p.type = 'text'" style="width:200px;height:50px">Show</button><input id=plain aria-label=Plain>
		<button id=send onclick="fetch('/', { method: 'POST', body: p.value, headers: { authorization: p.value, 'x-api-key': p.value } })">Send</button>
		<button id=swap onclick="p.replaceWith(Object.assign(document.createElement('input'), { id: 'p', value: p.value }))">Swap</button>`,
		},
	)
	u, a := managed(t, site)
	a.js("await page.goto(%q)", site.url)
	p := u.person("bot")
	p.take()
	for _, action := range []string{
		`{"kind":"click","x":20,"y":20}`,
		`{"kind":"text","text":"hunter2"}`,
		`{"kind":"click","x":300,"y":20}`,
	} {
		contains(t, p.input(action), "200 ")
	}
	p.giveBack("")

	got := a.js(`const field = page.locator('#p'), seen = [];
		const [request] = await Promise.all([page.waitForRequest((r) => r.method() === 'POST'), page.click('#send')]);
		await field.press('Control+a'); await field.press('Control+c'); await page.press('#plain', 'Control+v');
		await field.press('Control+a'); await page.click('#plain', { button: 'middle' });
		for (const read of [
			() => field.inputValue(), () => field.getAttribute('value'), () => page.content(), () => page.locator('body').innerHTML(), () => page.snapshot(), () => page.domSnapshot(),
			() => page.markdown(), () => tab.dom_cua.get_visible_dom(), () => page.inputValue('#plain'), () => page.context().cookies(),
			() => request.headers(), () => request.postData(), () => request.postDataJSON(), () => page.pdf({ headerTemplate: '<b>' }),
			...['[value^=hun]', 'xpath=//*[starts-with(@value, "hun")]', 'body:has([value$="2"])'].map((selector) => async () => 'matches ' + await page.locator(selector).count()),
		]) seen.push(await (async () => read())().catch((error) => error.code ?? error.name));
		JSON.stringify([seen, typeof page.evaluate, typeof page.setContent, typeof field.dispatchEvent])`)
	lacks(t, got+a.tool("managed_browser_snapshot", "{}"), "hunter2", "matches 1")
	contains(
		t,
		got,
		`[["capability_unsupported",""`,
		`"authorization":"[withheld]"`,
		`"[withheld]","capability_unsupported","capability_unsupported","matches 0"`,
		`"undefined","undefined","undefined"]`,
	)
	// In a new field the password is still withheld, and looks like any other of its length.
	got = a.js(`await page.click('#swap'); const field = page.locator('#p'), outline = await page.snapshot();
		const drawn = async () => { await field.blur(); return (await field.screenshot()).toString('base64') }, before = await drawn();
		await field.fill('WWWWWWW'); outline + (before === await drawn())`)
	lacks(t, got, "hunter2", "false")
	contains(t, got, "[password, filled]")
	equal(t, a.js(`for (const name of ['gone', 'kept', 'Other']) await page.goto('%[1]s/?cookie=' + name + '=1');
		await page.context().clearCookies({ name: 'gone' }); await page.context().clearCookies({ name: /^(?!KEPT)/i, path: '/' });
		await page.goto('%[1]s/echo'); await page.title()`, site.url), "=> GET kept=1")
	contains(t, a.js("await page.evaluate('1')"), "The managed policy has nothing that runs script")
	for _, address := range []string{
		"javascript:alert(1)",
		"data:text/html,x",
		"view-source:" + site.url,
		"http://me:pw@" + site.host,
	} {
		contains(t, a.js("await page.goto(%q)", address), "code: navigation_blocked")
	}
	equal(
		t,
		a.js(
			"for (let i = 1; i < 12; i++) await browser.tabs.new(); await browser.tabs.new().catch((error) => error.code)",
		),
		"=> browser_tab_limit",
	)
}

func TestTheManagedPolicyNeedsTheSandbox(t *testing.T) {
	t.Parallel()
	a := newUser(t).connect("--tools", "js,managed", "--no-sandbox")
	contains(t, a.js("page.url()"), "needs Chromium's sandbox")
	contains(t, a.tool("managed_browser_open", "{}"), `ERROR {"code":"browser_unavailable"`)
	contains(t, a.tool("managed_browser_state", "{}"), `"open":false`, `"available":false`)
}

func TestTheManagedTools(t *testing.T) {
	t.Parallel()
	site := watch(t, map[string]string{
		"/": `<!doctype html><meta charset=utf-8><title>Form</title><body style="margin:0;height:3000px"><input type=range value=0 style="width:400px;height:40px;margin:0" oninput="out.append(' slid ' + value)">
			<div draggable=true style="height:40px">Cargo</div><div style="height:40px" ondragover="return false" ondrop="out.append(' dropped')">Hold</div>
			<input aria-label=Name><select onchange="out.append(' chose ' + value)"><option>North<option>South</select><input type=file hidden onchange="out.append(' got ' + files[0].name)">
			<button onclick="out.append(' confirmed ' + confirm('Sure?'))">Ask</button><a href="/report?attachment=报告.csv">Report</a><p id=out></p><iframe src=/inner></iframe>
			<script>onscrollend = () => out.append(' at ' + scrollY)</script>`,
		"/inner":  `<button onclick="textContent = 'Pressed'">Inner</button>`,
		"/report": "a,b\n",
	})
	u, a := managed(t, site)
	call := func(name, format string, args ...any) string {
		return a.tool("managed_browser_"+name, fmt.Sprintf(format, args...))
	}
	act := func(format string, args ...any) string {
		return call("action", `{"action":{`+format+`}}`, args...)
	}
	fails := func(got, code string) { t.Helper(); contains(t, got, `ERROR {"code":"`+code+`"`) }
	type snapshot struct {
		SnapshotID string
		browser.Inventory
	}

	fails(call("snapshot", "{}"), "browser_closed")
	equal(t, len(u.status().Runner.Browsers), 0)
	contains(
		t,
		call("open", `{"url":%q}`, site.host),
		`"open":true`,
		`"profile":"persistent"`,
		`"title":"Form","active":true`,
		`"status":"ready"`,
	)
	a.js("await page.frameLocator('iframe').getByText('Inner').waitFor()")
	page := decoded[snapshot](t, call("snapshot", "{}"))
	on := func(what string) string {
		i := slices.IndexFunc(
			page.Elements,
			func(e browser.InventoryItem) bool {
				return slices.Contains([]string{e.Text, e.Label, e.Type, e.Tag}, what)
			},
		)
		return fmt.Sprintf(`"snapshotId":%q,"ref":%q`, page.SnapshotID, page.Elements[i].Ref)
	}
	u.write(filepath.Join(u.workspace, "a b.txt"), "papers")
	for _, got := range []string{
		act(`"kind":"drag","fromX":8,"fromY":20,"toX":600,"toY":20`),
		act(`"kind":"drag","fromX":20,"fromY":60,"toX":20,"toY":105`),
		act(`"kind":"fill","text":"Zo",%s`, on("Name")),
		act(`"kind":"text","text":"ë!"`),
		act(`"kind":"key","key":"Backspace"`),
		act(`"kind":"fill","text":"South",%s`, on("select")),
		act(`"kind":"click",%s`, on("Inner")),
		act(`"kind":"click",%s`, on("Report")),
		call("upload", `{"fileId":"a b.txt",%s}`, on("file")),
		act(`"kind":"coordinate","x":900,"y":20,"clickCount":2`),
	} {
		contains(t, got, `{"ok":true,"generation":1,"url":"`+site.url)
	}
	contains(t, act(`"kind":"click",%s`, on("Ask")), `"dialogs":["confirm: Sure?"]`)
	act(`"kind":"scroll","deltaY":300`)
	a.js("await page.getByText('at 300').waitFor()")
	contains(
		t,
		call("snapshot", "{}"),
		"slid 100 dropped chose South got a b.txt confirmed false at 300",
		"Pressed",
		`"value":"Zoë"`,
	)
	contains(t, a.js("await page.ref(%q).inputValue()", page.Elements[1].Ref), "=> Zoë")
	equal(t, act(`"kind":"screenshot"`), "<image/png>\n~~\n"+`{"width":1280,"height":720,"generation":1}`)

	var state api.BrowserState
	eventually(
		t,
		"the download",
		func() bool {
			state = decoded[api.BrowserState](t, call("state", "{}"))
			return len(state.Downloads) == 1
		},
	)
	contains(
		t,
		act(`"kind":"downloads"`),
		`"name":"报告.csv","mimeType":"text/csv","size":4`,
		fmt.Sprintf("%x", sha256.Sum256([]byte("a,b\n"))),
		`"pending":0,"errors":[]`,
	)
	for _, name := range []string{"报告.csv", "报告-2.csv"} {
		contains(t, call("export", `{"downloadId":%q}`, state.Downloads[0].ID), `"fileId":"`+name)
		equal(t, readFile(t, filepath.Join(u.workspace, name)), "a,b\n")
	}
	saved, _ := filepath.Glob(filepath.Join(u.home, "sessions", "*", "*.csv"))
	must(t, os.WriteFile(saved[0], []byte("x,y\n"), 0o600))
	u.write(filepath.Join(u.workspace, "big"), strings.Repeat("x", 25<<20+1))
	for got, code := range map[string]string{
		call("export", `{"downloadId":%q}`, state.Downloads[0].ID):   "browser_download_changed",
		call("export", `{"downloadId":"none"}`):                      "browser_download_missing",
		call("upload", `{"fileId":"/etc/passwd",%s}`, on("file")):    "browser_upload_forbidden",
		call("upload", `{"fileId":"none",%s}`, on("file")):           "browser_upload_invalid",
		call("upload", `{"fileId":"a b.txt",%s}`, on("Name")):        "browser_upload_invalid",
		call("upload", `{"fileId":"big",%s}`, on("file")):            "browser_upload_limit",
		call("state", `{"extra":1}`):                                 "invalid_argument",
		act(`"kind":"fill","text":"x",%s`, on("file")):               "browser_upload_required",
		act(`"kind":"click","snapshotId":"other","ref":"e1"`):        "browser_snapshot_expired",
		act(`"kind":"pointer"`):                                      "browser_input_unsupported",
		act(`"kind":"select-tab","tabId":"t99"`):                     "browser_tab_missing",
		act(`"kind":"coordinate","x":1280,"y":0`):                    "invalid_argument",
		act(`"kind":"coordinate","x":"1","y":0`):                     "invalid_argument",
		act(`"kind":"scroll","deltaY":5001`):                         "invalid_argument",
		act(`"kind":"text","text":%q`, strings.Repeat("x", 100_001)): "invalid_argument",
		act(`"kind":"new-tab","url":"file:///etc/passwd"`):           "navigation_blocked",
	} {
		fails(got, code)
	}

	contains(t, act(`"kind":"navigate","url":"/inner"`), `/inner"}`)
	contains(t, act(`"kind":"back"`), site.url+`/"}`)
	fails(act(`"kind":"click",%s`, on("Ask")), "browser_snapshot_expired")
	contains(t, act(`"kind":"forward"`)+act(`"kind":"reload"`), `/inner"}{"ok":true`)
	tabs := decoded[api.BrowserState](t, act(`"kind":"new-tab","url":%q`, site.url)).Tabs
	equal(t, len(tabs) == 2 && tabs[1].Active, true)
	equal(t, decoded[api.BrowserState](t, act(`"kind":"select-tab","tabId":%q`, tabs[0].ID)).Tabs[0].Active, true)
	act(`"kind":"close-tab","tabId":%q`, tabs[0].ID)
	contains(
		t,
		act(`"kind":"close-tab","tabId":%q`, tabs[1].ID),
		`"url":"about:blank","title":"","active":true`,
	)

	p := u.person("bot")
	p.take()
	p.giveBack("Use <this>")
	contains(t, call("state", "{}"), `"humanNote":"Use <this>","instruction":"`, `"result":{"open":true`)
	lacks(t, call("state", "{}"), "humanNote")
	u.cli("end", "bot")
	contains(t, call("state", "{}")+p.send("/computer", nil), `"open":true`, `"mode":"idle"`)
}

func TestReceipts(t *testing.T) {
	t.Parallel()
	site := watch(t, map[string]string{"/": "<title>Here</title>"})
	u, a := managed(t, site)
	visit := fmt.Sprintf(`{"action":{"kind":"navigate","url":%q}}`, site.url)
	first := a.tool("managed_browser_action", visit, "go")
	equal(
		t,
		a.tool(
			"managed_browser_action",
			fmt.Sprintf(`{"action":{"url":%q,"kind":"navigate"}}`, site.url),
			"go",
		),
		first,
	)
	equal(t, site.count("/"), 1)
	contains(t, a.tool("managed_browser_open", "{}", "go"), "idempotency_conflict")
	contains(t, a.tool("managed_browser_open", "{}", strings.Repeat("x", 513)), "invalid_operation_id")
	for id, call := range map[string][2]string{
		"reading": {"managed_browser_snapshot", "{}"},
		"image":   {"js", `{"code":"await page.screenshot()"}`},
		"long":    {"js", `{"code":"'x'.repeat(17000)"}`},
	} {
		lacks(t, a.tool(call[0], call[1], id), "ERROR")
		contains(t, a.tool(call[0], call[1], id), "tool_operation_result_unavailable")
	}
	const throws = `{"code":"throw new Error('try ' + (store.n = (store.n ?? 0) + 1))"}`
	equal(t, a.tool("js", throws, "fails"), a.tool("js", throws, "fails"))

	hangs := fmt.Sprintf(`{"code":"await page.goto('%s/once'); await page.waitForTimeout(60000)"}`, site.url)
	ended := make(chan string)
	go func() { ended <- a.tool("js", hangs, "cut") }()
	eventually(t, "the operation to act", func() bool { return site.count("/once") == 1 })
	u.killAll()
	contains(t, <-ended, "runner_command_uncertain")
	contains(t, a.tool("js", hangs, "cut"), "tool_operation_uncertain")
	equal(t, a.tool("managed_browser_action", visit, "go"), first)
	equal(t, site.count("/once")+site.count("/"), 2)
}

func TestEditorsAndLooksWorkUnderTheManagedPolicy(t *testing.T) {
	t.Parallel()
	site := watch(
		t,
		map[string]string{
			"/": `<!doctype html><div id=editor role=textbox aria-label=Script style="white-space:pre"></div><p id=out></p><script>
		const model = editor.editContext = new EditContext({ text: editor.textContent = 'old = 1' });
		editor.onkeydown = (event) => event.ctrlKey && event.key === 'a' && (model.updateSelection(0, model.text.length), false);
		model.ontextupdate = () => { editor.textContent = model.text; setTimeout(() => { out.textContent = 'Checked' }, 300) };
		</script>`,
		},
	)
	_, a := managed(t, site)
	got := a.js(
		`await page.goto(%q); await page.getByLabel('Script').fill('if tide:\n    sail()'); await page.look({ timeout: 30000 })`,
		site.url,
	)
	contains(t, got, `textbox "Script" [ref=e1]: "if tide:\n    sail()"`, "text: Checked")
	equal(t, a.js(`await page.getByLabel('Script').inputValue()`), "=> if tide:\n    sail()")
}
