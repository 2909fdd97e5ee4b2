package test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"wheelhouse/internal/api"
)

var recordedPages = map[string]string{
	"/": `<!doctype html><title>Form</title><label>Boat <input></label><label>Key <input type=password></label>
		<button>Book</button><a href="/fees?attachment=fees.html">Fees</a>`,
	"/fees": "<script>alert(1)</script>",
	"/closed": `<!doctype html><body style="margin:0"><div id=host></div><script>
		host.attachShadow({ mode: 'closed' }).innerHTML = '<input type=password>';
		(document.modelContext ?? navigator.modelContext).registerTool({ name: 'book', description: 'Books', execute: () => 1 });
		</script>`,
}

const downloadFees = `const [download] = await Promise.all([page.waitForEvent('download'), page.click('a')]);
	await download.path()`

// storedRecord returns every byte that the user's record has on disk.
func (u *user) storedRecord() (stored string) {
	paths, _ := filepath.Glob(filepath.Join(u.home, "record.db*"))
	for _, path := range paths {
		stored += readFile(u.t, path)
	}
	return stored
}

func TestTheRecordOutlastsAKillAndHoldsNoPassword(t *testing.T) {
	t.Parallel()
	site, u := watch(t, recordedPages), newUser(t)
	a := u.connect("--session", "job")
	a.js("await page.goto(%q); store.key = 'kept earlier'", site.url)
	equal(t, a.js(`const key = page.getByLabel('Key');
		await key.fill(store.key);
		await key.fill("a 'quoted' & <odd> one");
		console.log(encodeURIComponent(await key.inputValue()).length);
		await key.fill(''); await page.keyboard.type('typed blindly');
		await page.getByLabel('Boat').pressSequentially('Gull\tafter a tab');
		await page.getByLabel('Boat').fill('Tern');
		await page.setExtraHTTPHeaders({ Authorization: 'Bearer by hand' });
		await page.route('**', (route) => route.continue({ headers: { 'x-token': ['in', 'route'].join('-') } }));
		await page.goto(page.url() + '?' + new URLSearchParams({ key: 'typed blindly' })); undefined`), "36")

	go u.run("", "js", "--session", "job", "await page.click('button'); await page.waitForTimeout(60_000)")
	eventually(
		t,
		"the click",
		func() bool { return strings.Contains(u.cli("trace", "job"), "('button').first().click()") },
	)
	u.killRunner()
	lacks(t, u.storedRecord(), "kept earlier", "quoted", "blindly", "after a tab", "by hand", "in-route")

	contains(t, a.js("6 * 7"), "=> 42")
	contains(t, u.cli("trace", "job"),
		"page.getByLabel('Boat').fill('Tern')", "[password", "('button').first().click()", "the runner ended", "6 * 7")

	u.cli("end", "--close", "job")
	u.cli("trace", "remove", "job")
	lacks(t, u.storedRecord(), "Tern")
	output, code := u.run("", "trace", "job")
	contains(t, fmt.Sprint(code, output), "1", "no record")

	u.cli("js", "--session", "quiet", "--record", "off", "'unrecorded'")
	u.cli("stop")
	lacks(t, u.storedRecord(), "unrecorded")
}

func TestTheRecordHasAPagesToolsAndNoPasswordFromAClosedShadowRoot(t *testing.T) {
	t.Parallel()
	site, u := watch(t, recordedPages), newUser(t)
	equal(t, u.connect("--session", "job").js(`await page.goto(%q);
		await page.mouse.click(20, 10); await page.keyboard.type('out of reach');
		await page.callTool("book", {nights: 2})`, site.url+"/closed"), "=> 1")
	contains(t, u.cli("trace", "job"), "page.callTool('book', { nights: 2 })", "[password")
	lacks(t, u.storedRecord(), "out of reach")
}

func TestNotifyURLIsToldOfARequestForAPerson(t *testing.T) {
	t.Parallel()
	bodies := make(chan string, 10)
	receiver := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if len(bodies) == 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		bodies <- string(body)
	}))
	u := newUser(t)
	u.write(filepath.Join(u.home, "config.json"), fmt.Sprintf(`{"notifyUrl": %q}`, receiver))
	link := u.cli("js", "--session", "job", `(await agent.human.ask('Sign "in"')).url`)
	eventually(t, "a second attempt", func() bool { return len(bodies) == 2 })
	var told struct{ Session, Reason, URL string }
	must(t, json.Unmarshal([]byte(<-bodies), &told))
	equal(t, told.Session+": "+told.Reason, `job: Sign "in"`)
	contains(t, link, "=> "+told.URL)
}

func TestOnAFleetOnlyItsAccountGetsARecordAndFiles(t *testing.T) {
	t.Parallel()
	site, u := watch(t, recordedPages), newUser(t)
	u.unprivileged()
	s := u.serve("--allow", site.host, "--keep-downloads", "--computer", "sandbox")
	north, south := s.account("north"), s.account("south")
	north.cli("js", "--session", "job", fmt.Sprintf("await page.goto(%q); %s", site.url, downloadFees))
	north.cli("js", "--session", "job", "await agent.computer.shell('echo on the desktop')")
	north.cli("end", "--close", "job")

	contains(
		t,
		north.cli("trace", "job"),
		"page.locator('a').first().click()",
		"fees.html",
		"shell('echo on the desktop'",
	)
	p := north.person("job")
	files := decoded[api.FileList](t, p.send("/files", nil)).Files
	equal(t, len(files), 1)
	response, body := fetch(t, http.MethodGet, s.url+"/api/app/agents/job/files/"+files[0].ID, "",
		"Authorization", "Bearer "+north.login)
	equal(t, body, recordedPages["/fees"])
	equal(t, response.Header.Get("Content-Type"), "application/octet-stream")
	equal(t, response.Header.Get("Content-Disposition"), "attachment; filename=fees.html")
	contains(t, p.send("/export?format=script", nil), "200 ", site.url)

	south.cli("js", "--session", "job", "1")
	for _, route := range []string{"/steps", "/export?format=html", "/files", "/files/" + files[0].ID} {
		lacks(t, south.person("job").send(route, nil), "fees", "alert(1)", site.host)
	}
	_, code := north.run("", "trace", "remove", "job")
	equal(t, code, 1)
	contains(t, p.send("/steps", nil), "fees.html")
}

func TestARecordIsWholeAfterItsSessionMovesToAnotherRunner(t *testing.T) {
	t.Parallel()
	s := newUser(t).serve("--no-runner", "--policy", "local")
	runners := map[string]*daemon{}
	for _, name := range []string{"first", "second"} {
		runners[name] = newUser(t).daemon("runner", "--policy", "local", "--join", s.admin("runner", "add", name))
	}
	acme := s.account("acme")
	s.awaitOnline(2)
	for _, name := range []string{"first", "second"} {
		s.admin("account", "set", "acme", "--runner", name)
		acme.cli("js", "--session", "job", fmt.Sprintf("'on the %s'", name))
		acme.cli("end", "--close", "job")
	}
	s.admin("account", "set", "acme", "--all-runners")
	equal(t, regexp.MustCompile(`(?s)=> on the first.*=> on the second`).MatchString(acme.cli("trace", "job")), true)

	runners["first"].signal(os.Interrupt)
	s.awaitOnline(1)
	got := acme.cli("trace", "job")
	contains(t, got, `The steps on runner "first" are missing`, "on the second")
	lacks(t, got, "on the first")
}
