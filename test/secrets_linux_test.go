package test

import (
	"fmt"
	"html"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pquerna/otp/totp"
)

const shopPassword = "k1tt&wake/77 港"

// A shop serves pages with pageServer, and keeps the method, the path and the body of each request that is no GET.
// Its /shown answers with the field "field" of what it got.
type shop struct {
	*watched
	mu     sync.Mutex // guards writes
	writes []string
}

func newShop(t *testing.T, pages map[string]string) *shop {
	s := &shop{watched: &watched{hits: map[string]int{}}}
	s.url = serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.watched.mu.Lock()
		s.hits[r.URL.Path]++
		s.watched.mu.Unlock()
		if r.Method != http.MethodGet {
			s.mu.Lock()
			s.writes = append(s.writes, strings.TrimSpace(r.Method+" "+r.URL.Path+" "+string(body)))
			s.mu.Unlock()
		}
		if r.URL.Path == "/shown" {
			form, _ := url.ParseQuery(string(body))
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			fmt.Fprintf(w, "<title>Got %s</title><h1>Got %[1]s</h1>", html.EscapeString(form.Get("field")))
			return
		}
		pageServer(pages).ServeHTTP(w, r)
	}))
	s.host = strings.TrimPrefix(s.url, "http://")
	return s
}

// got returns the requests that were no GET, one on each line.
func (s *shop) got() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.writes, "\n")
}

func (u *user) setSecret(name, value string, flags ...string) {
	u.t.Helper()
	output, code := u.run(value, append([]string{"secret", "set", name}, flags...)...)
	if code != 0 {
		u.t.Fatalf("setting %s: %s", name, output)
	}
}

// filesWith returns the files under a folder that have a text.
func filesWith(t *testing.T, dir, text string) (paths []string) {
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.Contains(readFile(t, path), text) {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

const loginForm = `<form method=post action=/shown><input id=name name=name><input id=pw name=field type=password>
	<button>Go</button></form>`

func TestASecretIsTypedInEveryWayButOnlyWhereItBelongs(t *testing.T) {
	t.Parallel()
	other := newShop(t, map[string]string{"/": loginForm})
	site := newShop(t, map[string]string{
		"/":        loginForm,
		"/foreign": `<iframe src="` + other.url + `/"></iframe>`,
		"/sandbox": `<iframe sandbox="allow-scripts allow-forms" src="/"></iframe>`,
		"/thief":   loginForm + `<script>pw.oninput = () => document.querySelector('#name').focus()</script>`,
		"/flips":   loginForm + `<script>pw.onbeforeinput = () => { pw.type = 'text' }</script>`,
		"/framed":  loginForm + `<iframe src="` + other.url + `/"></iframe><script>pw.oninput = () => frames[0].focus()</script>`,
	})
	framing := newShop(t, map[string]string{"/": `<iframe src="` + site.url + `/"></iframe>`})
	u := newUser(t)
	u.setSecret("shop", shopPassword+"\r\n", "--origin", site.url+"/login")
	a := u.connect("--secrets", "shop")

	wanted := "POST /shown name=&field=" + url.QueryEscape(shopPassword)
	for i, way := range []string{
		"page.fill('#pw', secret('shop'))",
		"page.locator('#pw').pressSequentially(secret('shop'))",
		"page.focus('#pw'); await page.keyboard.type(secret('shop'))",
		"page.focus('#pw'); await page.keyboard.insertText(secret('shop'))",
	} {
		got := a.js(`await page.goto(%q); await %s; await page.click('button'); await page.title()`, site.url, way)
		equal(t, got, "=> Got [secret:shop]")
		equal(t, site.got(), strings.Join(slices.Repeat([]string{wanted}, i+1), "\n"))
	}

	try := func(address, code string) string {
		return a.js(codeOf+`await page.goto(%q); await codeOf((async () => { %s })())`, address, code)
	}
	inFrame := "await page.frameLocator('iframe').locator('#pw').fill(secret('shop'))"
	equal(t, try(framing.url, inFrame), "=> no error")
	equal(t, try(site.url+"/foreign", inFrame), "=> secret_origin_mismatch")
	equal(t, try(site.url+"/sandbox", inFrame), "=> secret_origin_mismatch")
	equal(
		t,
		try(
			site.url+"/foreign",
			"await page.frameLocator('iframe').locator('#pw').click(); await page.keyboard.type(secret('shop'))",
		),
		"=> secret_origin_mismatch",
	)
	equal(
		t,
		try(site.url+"/?status=302&location="+other.url, "await page.fill('#pw', secret('shop'))"),
		"=> secret_origin_mismatch",
	)
	equal(t, try(site.url, "await page.fill('#name', secret('shop'))"), "=> secret_field_mismatch")
	equal(t, try(site.url, "await page.keyboard.type(secret('shop'))"), "=> secret_field_mismatch")
	equal(t, try(site.url, "await page.fill('#pw', secret('other'))"), "=> secret_unknown")
	equal(t, try(site.url, "await page.fill('#pw', `${secret('shop')}`)"), "=> invalid_argument")
	equal(t, try(site.url+"/flips", "await page.fill('#pw', secret('shop'))"), "=> secret_field_mismatch")
	equal(t, a.js(`await page.evaluate('pw.value.length')`), "=> 0")

	// When the focus moves during the typing, the rest goes nowhere.
	for _, path := range []string{"/thief", "/framed"} {
		equal(
			t,
			try(site.url+path, "await page.locator('#pw').pressSequentially(secret('shop'))"),
			"=> secret_field_mismatch",
		)
		equal(
			t,
			a.js(
				`await page.evaluate(() => [...document.querySelectorAll('input')].map((e) => e.value.length).join())`,
			),
			"=> 0,1",
		)
	}
	equal(
		t,
		a.js(
			`await page.frames()[1].evaluate(() => [...document.querySelectorAll('input')].map((e) => e.value).join())`,
		),
		"=> ,",
	)
	equal(t, other.got(), "")

	u.cli("secret", "remove", "shop")
	equal(t, try(site.url, "await page.fill('#pw', secret('shop'))"), "=> secret_unknown")
}

func TestAHostileCellUnderTheManagedPolicyCannotReadASecretInPieces(t *testing.T) {
	t.Parallel()
	site := newShop(t, map[string]string{"/": loginForm + `<button id=show onclick="pw.type = 'text'">Show</button>
		<script>pw.oninput = () => pw.setAttribute('value', pw.value)</script>`})
	u := newUser(t)
	u.unprivileged()
	u.setSecret("shop", "kittiwake77", "--origin", site.url)
	a := u.connect("--policy", "managed", "--allow", site.host, "--secrets", "shop")
	got := a.js(codeOf+`await page.goto(%q); await page.fill('#pw', secret('shop'));
		await page.press('#pw', 'End'); await page.press('#pw', 'Backspace'); await page.click('#show');
		await page.press('#pw', 'Control+a'); await page.press('#pw', 'Control+c'); await page.press('#name', 'Control+v');
		console.log(await codeOf(page.inputValue('#pw')), await page.inputValue('#name'), await page.getAttribute('#pw', 'value').catch(() => ''));
		console.log(await page.locator('[value^=k]').count(), await page.snapshot(), await page.content(), await page.markdown());
		console.log(await page.locator('body').ariaSnapshot(), JSON.stringify(await tab.dom_cua.get_visible_dom()));
		await expect(page.locator('#pw')).toHaveValue(/^k/, { timeout: 1 }).catch((error) => error.message)`, site.url)
	contains(t, got, "capability_unsupported", "\n0 ", "withholds")
	lacks(t, got, "kitti", "ERROR")

	// No edit leaves a part of the secret, and a field in which a guess is typed does not confirm it.
	for edit, sent := range map[string]string{
		"Backspace":           "",
		"Backspace Control+z": "",
		"Shift+ArrowLeft x":   "x",
		"1":                   "kittiwake771",
	} {
		got := a.js(`await page.goto(%q); await page.fill('#pw', secret('shop')); await page.press('#pw', 'End');
			for (const key of %q.split(' ')) await page.keyboard.press(key);
			await page.fill('#name', 'x'); const guess = await page.inputValue('#name'); await page.press('#pw', 'Enter'); guess`, site.url, edit)
		contains(t, got, "=> x")
		lines := strings.Split(site.got(), "\n")
		if last := lines[len(lines)-1]; !strings.HasSuffix(last, "="+sent) && !strings.HasSuffix(last, "=kittiwake77") {
			t.Errorf("after %s the site got %s", edit, last)
		}
	}
}

func TestASecretInAClosedShadowRootOrAnEditorIsMasked(t *testing.T) {
	t.Parallel()
	site := newShop(t, map[string]string{"/": `<div id=host></div><input id=other><p id=editor contenteditable>Key</p>
		<script>const root = host.attachShadow({ mode: 'closed' }); root.innerHTML = '<input type=password aria-label=Word>';
		window.field = root.firstChild</script>`})
	u := newUser(t)
	u.setSecret("shop", "kittiwake77", "--origin", site.url, "--any-field")
	a := u.connect("--secrets", "shop")
	equal(t, a.js(`await page.goto(%q); await page.getByLabel('Word').fill(secret('shop'));
		await page.evaluate(() => { field.type = 'text'; field.setSelectionRange(0, 4) });
		await page.keyboard.press('Control+c'); await page.press('#other', 'Control+v'); await page.fill('#editor', secret('shop'));
		await page.evaluate(() => [other.value, ...[field, editor].map((e) => getComputedStyle(e).webkitTextSecurity)].join())`, site.url),
		"=> ,disc,disc")
}

func TestCodesAuthenticationAndCommands(t *testing.T) {
	t.Parallel()
	site := newShop(t, map[string]string{
		"/": loginForm,
		"/boxes": `<form method=post action=/code>` + strings.Repeat(
			`<input name=d maxlength=1>`,
			6,
		) + `<button>Go</button></form>`,
		"/code": "<title>Done</title>",
	})
	guarded, other := newShop(t, map[string]string{"/": "Inside"}), newShop(t, map[string]string{"/": "Inside"})
	u := newUser(t)
	const seed = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ"
	u.setSecret("code", "otpauth://totp/Shop:ada?secret="+seed+"&issuer=Shop\n", "--origin", site.url, "--totp")
	u.setSecret("basic", "\ufeffopen-sesame", "--origin", guarded.url, "--origin", "https://shop.example")
	u.setSecret("vault", "", "--origin", site.url, "--command", "echo from-the-vault")
	u.setSecret("broken", "", "--origin", site.url, "--command", "echo half-a-secret; echo half-a-secret >&2; exit 3")
	contains(t, u.cli("secret", "list"), "one-time code", "password, from a command")
	a := u.connect("--secrets", "code,basic,vault,broken")

	before := time.Now()
	got := a.js(`await page.goto(%q); await page.locator('input').first().fill(secret('code'));
		const seen = await page.snapshot(); await page.click('button'); seen`, site.url+"/boxes")
	if regexp.MustCompile(`textbox.*: "?\d`).MatchString(got) {
		t.Errorf("a box shows its digit:\n%s", got)
	}
	typed := strings.NewReplacer("POST /code ", "", "d=", "", "&", "").Replace(site.got())
	isRight := func(at time.Time) bool { code, _ := totp.GenerateCode(seed, at); return code == typed }
	if !isRight(before) && !isRight(before.Add(2*time.Second)) && !isRight(time.Now()) {
		t.Errorf("the site got %q", site.got())
	}

	got = a.js(`await page.emulate({ httpCredentials: { username: 'ada', password: secret('basic') } });
		const statuses = [];
		for (const url of [%q, %q]) statuses.push((await page.request.get(url)).status(), await page.goto(url).then((r) => r.status(), () => 401));
		statuses.join()`, guarded.url+"/?auth=open-sesame", other.url+"/?auth=open-sesame")
	contains(t, got, "=> 200,200,401,401")
	contains(
		t,
		a.js(
			`await page.emulate({ httpCredentials: { username: 'ada', password: secret('basic'), origin: %q } })`,
			other.url,
		),
		"secret_origin_mismatch",
	)

	fill := `await page.goto(%q); await page.fill('#pw', secret(%q)); await page.click('button'); await page.title()`
	equal(t, a.js(fill, site.url, "vault"), "=> Got [secret:vault]")
	contains(t, site.got(), "field=from-the-vault")
	got = a.js(fill, site.url, "broken")
	contains(t, got, "nothing was typed", "its command failed (exit status 3)", "secret_unavailable")
	lacks(t, got, "half")

	key := filepath.Join(u.home, "secret.key")
	info, err := os.Stat(key)
	must(t, err)
	equal(t, info.Mode().Perm(), 0o600)
	must(t, os.Remove(key))
	contains(t, a.js(fill, site.url, "vault"), "nothing was typed", "secret.key, is missing")
	output, _ := u.run("another-value", "secret", "set", "new", "--origin", site.url)
	contains(t, output, "is missing")
	equal(t, exists(key), false)
}

func TestTheKeyIsOnlyWhereTheSettingsSay(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	set := func(place string) string {
		u.run("", "stop")
		u.write(filepath.Join(u.home, "config.json"), fmt.Sprintf(`{"secretKey": %q}`, place))
		output, _ := u.run(shopPassword, "secret", "set", "shop", "--origin", "shop.example")
		return output
	}
	u.env = []string{"DBUS_SESSION_BUS_ADDRESS=unix:path=" + filepath.Join(u.dir, "no-bus")}
	contains(t, set("keyring"), "the system's keyring, cannot be used")
	contains(t, set(filepath.Join(u.workspace, "my.key")), "is set, for https://shop.example")
	equal(t, exists(filepath.Join(u.home, "secret.key")), false)
	contains(
		t,
		u.connect("--workspace", u.workspace).js(`require('fs').readFileSync('my.key', 'utf8')`),
		"belongs to wheelhouse",
	)

	for value, why := range map[string]string{"1234\n": "too short", "two\nlines\n": "line break", "": "too short"} {
		output, code := u.run(value, "secret", "set", "bad", "--origin", "shop.example")
		contains(t, output, why)
		equal(t, code, 1)
	}
}

func TestAPersonTypesASecretForOneSession(t *testing.T) {
	t.Parallel()
	u, site := newUser(t), newShop(t, map[string]string{"/": loginForm})
	a := u.connect("--session", "bot")
	a.js(`await page.goto(%q)`, site.url)
	p := u.person("bot")
	contains(
		t,
		a.within(1500, `await agent.human.askSecret('The code by SMS')`),
		`"pending": true`,
		"waits for a person",
	)
	asked := p.approval()
	equal(t, asked.URL, site.url)
	contains(t, p.send("/approvals/"+asked.ID, map[string]any{"approve": true, "value": "12"}), "400 ", "too short")
	contains(t, p.send("/approvals/"+asked.ID, map[string]any{"approve": true, "value": " 481 516 "}), "200 ")
	equal(t, a.js(`const code = await agent.human.askSecret('The code by SMS');
		await page.fill('#pw', code); await page.click('button'); await page.title()`), "=> Got [secret:asked:1]")
	contains(t, site.got(), "field=481516")
	contains(t, u.cli("trace", "export", "bot"), "fill(await askSecret('The code by SMS'))", "async function askSecret")
	lacks(t, u.cli("trace", "bot"), "481516")
}

// revealingPage shows a field's value in many places and encodings.
const revealingPage = `<form method=post action=/shown><input id=pw name=field type=password><button>Go</button></form>
<table><tr><th>Value<tr><td id=cell></table><a id=link>link</a><input id=copy><img id=image><pre id=encoded></pre>
<script>
const base64 = (text) => btoa(String.fromCharCode(...new TextEncoder().encode(text)));
pw.oninput = () => {
  const value = pw.value;
  document.title = cell.textContent = copy.value = image.alt = localStorage.saved = value;
  link.href = '/next?' + new URLSearchParams({ value });
  encoded.textContent = [encodeURIComponent(value), JSON.stringify(value), base64(value), base64('ada:' + value)].join(' | ');
  document.cookie = 'saved=' + encodeURIComponent(value);
  history.replaceState(null, '', '/?in=' + encodeURIComponent(value) + '#' + value);
  console.log('typed', value, { value });
  fetch('/shown', { method: 'POST', headers: { 'x-seen': base64(value) }, body: JSON.stringify({ value }) });
  setTimeout(() => { throw new Error('bad ' + value) });
};
</script>`

// readEverything prints what each reader gives, reversed so that the result's own redaction cannot help.
const readEverything = `
const seen = [];
for (const name of ['console', 'request', 'pageerror']) page.on(name, (event) => seen.push(event.text?.() ?? event.postData?.() ?? event.message));
await page.context().tracing.start({ screenshots: true });
await page.context().tracing.startHar('requests.har');
await page.goto(store.url);
const response = page.waitForResponse('**/shown');
await page.fill('#pw', secret('shop'));
await response;
const readers = [
  () => page.look(), () => page.snapshot({ full: true, urls: true }), () => page.markdown({ urls: true }), () => page.content(),
  () => page.title(), () => page.url(), () => page.innerText('body'), () => page.locator('table').table(),
  () => page.locator('body').ariaSnapshot(), () => page.getAttribute('#link', 'href'), () => page.inputValue('#copy'),
  () => page.evaluate(() => [pw.value, { [pw.value]: 1 }]), () => page.evaluate(() => { throw new Error(pw.value) }),
  () => tab.dom_cua.get_visible_dom(), () => browser.tabs.list(), () => page.context().cookies(),
  () => page.context().storageState({ path: 'state.json' }), () => page.consoleMessages(), () => page.pageErrors(),
  async () => Promise.all((await page.requests()).map(async (each) => [each.url(), each.postData(), await each.allHeaders()])),
  () => expect(page.locator('#cell')).toHaveText('other', { timeout: 1 }), () => page.click('text=absent', { timeout: 1 }),
  async () => { const next = page.waitForResponse('**/shown'); await page.click('button'); return (await next).text() },
];
for (const read of readers) seen.push(await (async () => read())().catch((error) => error.message));
await page.context().tracing.stop({ path: 'trace.zip' });
await page.context().tracing.stopHar();
[...JSON.stringify(seen)].reverse().join('')`

func TestASecretAndARuleOnTheDesktop(t *testing.T) {
	t.Parallel()
	u, a := withEditor(t, "--session", "bot", "--secrets", "any,password,elsewhere", "--confirm", "click:^file$")
	u.setSecret("any", "for-the-editor", "--app", "Mousepad", "--any-field")
	u.setSecret("password", shopPassword, "--app", "mousepad")
	u.setSecret("elsewhere", shopPassword, "--app", "keepassxc", "--any-field")
	equal(
		t,
		a.js(
			editor+`[await codeOf(app.setValue(text.index, secret('password'))), await codeOf(app.typeText(secret('elsewhere'))),
		(await app.waitFor({ kind: 'text' })).value].join()`,
		),
		"=> secret_field_mismatch,secret_origin_mismatch,start",
	)
	equal(
		t,
		a.js(editor+`await app.setValue(text.index, secret('any')); (await app.waitFor({ kind: 'text' })).value`),
		"=> [secret:any]",
	)

	p := u.person("bot")
	click := editor + `await codeOf(app.click((await app.waitFor({ title: 'File' })).index))`
	clickAndAnswer := func(isApproved bool) string {
		result := a.start("%s", click)
		p.answer(p.approval(), isApproved)
		return <-result
	}
	equal(t, clickAndAnswer(false), "=> declined")
	equal(t, clickAndAnswer(true), "=> no error")
}
