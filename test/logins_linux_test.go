package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// storagePages write and show a cookie, an item of local storage and a record of IndexedDB.
var storagePages = map[string]string{
	"/in": `<script>document.cookie = 'member=ada'; localStorage.token = 'local';
		const opening = indexedDB.open('auth');
		opening.onupgradeneeded = () => opening.result.createObjectStore('users').put({ since: new Date(0) }, 'me');
		opening.onsuccess = () => { opening.result.close(); document.title = 'stored' }</script>`,
	"/who": `<script>const opening = indexedDB.open('auth');
		const show = (user) => { opening.result.close(); document.title = [document.cookie, localStorage.token, user?.since.getTime()].join() + '.' };
		opening.onsuccess = () => {
			if (!opening.result.objectStoreNames.length) return show();
			opening.result.transaction('users').objectStore('users').get('me').onsuccess = (event) => show(event.target.result);
		}</script>`,
}

func (a *agent) whoAt(site *watched) string {
	a.t.Helper()
	return a.js(
		`await page.goto(%q); await expect(page).toHaveTitle(/\.$/, { timeout: 50000 }); await page.title()`,
		site.url+"/who",
	)
}

const wholeLogin = "=> member=ada,local,0."

func TestALoginMovesBetweenProfilesWhileTheyAreInUse(t *testing.T) {
	t.Parallel()
	u, site := newUser(t), watch(t, storagePages)
	first := u.connect("--profile", "first")
	first.js(`await page.goto(%q); await expect(page).toHaveTitle('stored', { timeout: 50000 })`, site.url+"/in")
	first.Close()
	u.cli("stop")
	contains(
		t,
		u.cli("profile", "export", "first", "-o", "state.json"),
		"127.0.0.1: 1 cookie, 1 local storage item, 1 IndexedDB database",
	)
	info, err := os.Stat(filepath.Join(u.workspace, "state.json"))
	must(t, err)
	equal(t, info.Mode().Perm(), 0o600)

	second := u.connect("--profile", "second", "--confirm", "writes")
	second.js(`await page.goto(%q); await page.evaluate(() => { localStorage.own = 'kept' })`, site.url+"/echo")
	contains(t, u.cli("profile", "import", "second", "--from", "state.json"), `Imported into profile "second"`)
	equal(t, second.whoAt(site), wholeLogin)
	equal(t, second.js(`await page.evaluate('localStorage.own')`), "=> kept")
	u.cli("profile", "import", "third", "--from", "state.json")
	equal(t, u.connect("--profile", "third").whoAt(site), wholeLogin)
}

func TestAnImportSaysWhatItLeftOutAndAWrongOneChangesNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	importing := func(content string, flags ...string) string {
		output, _ := u.run(content, append([]string{"profile", "import", "work", "--from", "-"}, flags...)...)
		return output
	}
	badStorage := `{"cookies":[{"name":"new","value":"1","domain":"shop.example"}],
		"origins":[{"origin":"https://shop.example","localStorage":[{"name":"a","value":"b"}],"indexedDB":[{"name":"x","version":-1}]}]}`
	contains(t, importing(badStorage), "nothing was imported", "shop.example")
	contains(t, u.cli("profile", "list"), "There is no profile")

	equal(t, importing("# Netscape HTTP Cookie File\r\n"+
		"#HttpOnly_.shop.example\tTRUE\t/\tTRUE\t0\tsid\tprivate\r\n"+
		"shop.example\tFALSE\t/\tFALSE\t1\told\tprivate\r\n"+
		"shop.example\tFALSE\t/\tFALSE\t0\tbad;name\tprivate\r\n"+
		"bank.example\tFALSE\t/\tFALSE\t0\tsid\tprivate\r\n", "--site", "www.shop.example,shop.example", "--site", "absent.example"),
		`Imported into profile "work":
  shop.example: 1 cookie
Left out:
  1 cookie that had expired, of shop.example
  the sites that were not named: bank.example
  absent.example, of which the source has nothing to take
  the cookie "bad;name" of shop.example, which the browser refused or replaced`)
	before := u.cli("profile", "export", "work")
	contains(t, before, `"domain": ".shop.example"`, `"httpOnly": true`)
	contains(t, importing(badStorage), "nothing was imported")
	contains(t, importing("a.example\tFALSE\t/\tFALSE\t0\ta\tb\nnot a cookie\n"), "line 2 is not a cookie")
	contains(
		t,
		importing("a.example\tFALSE\t/\tFALSE\t0\ta\tb\n", "--site", "b.example"),
		"nothing was imported",
		"a.example",
	)
	equal(t, u.cli("profile", "export", "work"), before)
	output, _ := u.run("", "profile", "export", "absent")
	contains(t, output, `there is no profile "absent"`)
}

func TestALoginComesFromThePersonsOwnBrowser(t *testing.T) {
	t.Parallel()
	u, site := newUser(t), watch(t, storagePages)
	u.withDisplay()
	u.cli("extension")
	b := u.withExtension()
	elsewhere := strings.Replace(site.url, "127.0.0.1", "localhost", 1)
	b.open(site.url + "/in").until("document.title === 'stored'")
	b.open(elsewhere + "/in").until("document.title === 'stored'")

	output, _ := u.run("", "profile", "import", "attached", "--from", b.http)
	contains(t, output, "--site HOST")
	contains(t, u.cli("profile", "import", "attached", "--from", b.http, "--site", "127.0.0.1"), "not named: localhost")
	equal(t, u.connect("--profile", "attached").whoAt(site), wholeLogin)

	b.popup.press("Pair")
	imported := make(chan string, 1)
	go func() {
		output, _ := u.run(
			"",
			"profile",
			"import",
			"paired",
			"--from",
			"extension",
			"--site",
			"127.0.0.1",
			"--site",
			"localhost",
		)
		imported <- output
	}()
	for site, button := range map[string]int{"127.0.0.1": 0, "localhost": 1} {
		b.popup.until(
			fmt.Sprintf(`document.querySelectorAll('[aria-label=%q] button')[%d].click() ?? true`, site, button),
		)
	}
	contains(t, <-imported, "127.0.0.1: 1 cookie, 1 local", "localhost, which was not allowed")
	equal(t, u.connect("--profile", "paired").whoAt(site), wholeLogin)
	lacks(t, u.cli("profile", "export", "paired"), "localhost")
}

func TestOnAFleetOnlyAPersonOrTheAdminMovesLogins(t *testing.T) {
	t.Parallel()
	s, site := newUser(t).serve("--policy", "local"), watch(t, storagePages)
	acme := s.account("acme")
	s.awaitOnline(1)
	byPerson := newUser(t)
	byPerson.env = []string{acme.env[1], "WHEELHOUSE_TOKEN=" + acme.login}
	const cookies = "127.0.0.1\tFALSE\t/\tFALSE\t0\tmember\tada\n"
	output, _ := byPerson.run(cookies, "profile", "import", "work", "--from", "-")
	contains(t, output, "127.0.0.1: 1 cookie")
	contains(t, s.admin("profile", "list"), "work")
	equal(t, acme.connect("--profile", "work").whoAt(site), "=> member=ada,,.")
	contains(t, s.admin("profile", "export", "acme", "work"), `"value": "ada"`)
	for _, args := range [][]string{{"export", "work"}, {"import", "work", "--from", "-"}} {
		output, code := acme.run(cookies, append([]string{"profile"}, args...)...)
		contains(t, output, "person")
		equal(t, code, 1)
	}
	contains(t, s.admin("audit"), "importLogins", "exportLogins")
}

const passkeyPage = `<button autofocus onclick="register()">Register</button><button id=use onclick="signIn()">Sign in</button><script>
const challenge = new Uint8Array(16), show = (text) => { document.title = text };
const register = () => navigator.credentials.create({ publicKey: { challenge, rp: { name: 'Shop' },
	user: { id: new Uint8Array([7]), name: 'skipper', displayName: 'Skipper' }, pubKeyCredParams: [{ type: 'public-key', alg: -7 }],
	authenticatorSelection: { residentKey: 'required', userVerification: 'required' } } }).then(() => show('registered'), show);
const signIn = () => navigator.credentials.get({ publicKey: { challenge, userVerification: 'required' } })
	.then(({ response }) => show('user ' + new Uint8Array(response.userHandle) + ' count ' + new DataView(response.authenticatorData).getUint32(33)), show);
</script>`

func TestAPasskeyThatAPersonRegistersWorksLater(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	address := strings.Replace(watch(t, map[string]string{"/": passkeyPage}).url, "127.0.0.1", "localhost", 1)
	contains(t, u.connect("--passkeys").js(`1`), "--passkeys needs a profile")
	a := u.connect("--session", "bot", "--profile", "work", "--passkeys")
	a.js(`await page.goto(%q); await page.locator('button').first().focus()`, address)
	p := u.person("bot")
	p.take()
	p.input(`{"kind":"key","key":"Enter"}`)
	eventually(t, "the passkey", func() bool { return strings.Contains(p.send("", nil), `"title":"registered"`) })
	p.giveBack("")

	signIn := func(a *agent) string {
		return a.js(`const other = await page.context().newPage(); await other.goto(%q); await other.click('#use');
			await expect(other).toHaveTitle(/./, { timeout: 50000 }); await other.title()`, address)
	}
	contains(t, signIn(a), "=> user 7 count 2")
	u.cli("stop")
	files, _ := filepath.Glob(filepath.Join(u.home, "profiles", "*", "passkeys.json"))
	equal(t, len(files), 1)
	lacks(t, readFile(t, files[0]), "skipper", "privateKey")
	contains(t, signIn(u.connect("--profile", "work")), "=> user 7 count 3")

	u.cli("stop")
	saved := readFile(t, files[0])
	must(t, os.Remove(filepath.Join(u.home, "secret.key")))
	contains(
		t,
		u.connect("--profile", "work", "--passkeys").js(`await page.goto(%q); 1`, address),
		"has no passkeys",
		"is missing",
	)
	equal(t, readFile(t, files[0]), saved)
}

func TestAnImportLeavesADatabaseThatATabKeepsOpen(t *testing.T) {
	t.Parallel()
	u, site := newUser(t), newShop(t, map[string]string{"/": `<script>window.opened = new Promise((resolve) => {
		const opening = indexedDB.open('mail', 1);
		opening.onupgradeneeded = () => opening.result.createObjectStore(location.hash);
		opening.onsuccess = () => resolve([...(window.kept = opening.result).objectStoreNames].join()) })</script>`})
	a := u.connect("--profile", "work")
	read := `await page.goto('about:blank'); await page.goto(%q); await page.evaluate('opened')`
	equal(t, a.js(read, site.url+"/#drafts"), "=> #drafts")
	state := fmt.Sprintf(`{"cookies":[],"origins":[{"origin":%q,"localStorage":[],
		"indexedDB":[{"name":"mail","version":1,"stores":[]}]}]}`, site.url)
	output, _ := u.run(state, "profile", "import", "work", "--from", "-")
	contains(t, output, "keeps the database", "Close the tabs")
	equal(t, a.js(read, site.url+"/#new"), "=> #drafts")
}
