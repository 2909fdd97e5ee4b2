package test

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const loginToken = "login-token-5531"

// storagePage stores something in each kind of site storage at /in, and shows all of it at /me.
const storagePage = `<script type=module>
const done = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
const opening = indexedDB.open('db');
opening.onupgradeneeded = () => opening.result.createObjectStore('things');
const db = await done(opening);
const things = () => db.transaction('things', 'readwrite').objectStore('things');
const file = await (await navigator.storage.getDirectory()).getFileHandle('file', { create: true });
const cache = await caches.open('cache');
if (location.pathname === '/in') {
  // No export of a page's storage could carry this key.
  const key = await crypto.subtle.generateKey({ name: 'AES-GCM', length: 128 }, false, ['encrypt']);
  await done(things().put({ key, blob: new Blob(['blob']) }, 'one'));
  await cache.put('/cached', new Response('cached'));
  const writer = await file.createWritable();
  await writer.write('file');
  await writer.close();
  localStorage.draft = 'draft';
}
const thing = await done(things().get('one'));
const texts = [thing?.blob, await cache.match('/cached'), await file.getFile()].map((each) => each?.text());
document.body.append(['stored', login, localStorage.draft, thing?.key.type, ...(await Promise.all(texts))].join(' '));
</script>`

func loginSite(t *testing.T) string {
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		login := "out"
		if cookie, err := r.Cookie("sid"); err == nil && cookie.Value == loginToken {
			login = "in"
		}
		if r.URL.Path == "/in" {
			http.SetCookie(w, &http.Cookie{Name: "sid", Value: loginToken, HttpOnly: true})
		}
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprintf(w, "<body><script>login = %q</script>%s", login, storagePage)
	}))
}

// filesHolding lists the files in a folder that contain a text.
func filesHolding(dir, text string) (paths []string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(text)) {
				paths = append(paths, path)
			}
		}
		return nil
	})
	return paths
}

const everythingStored = "stored in draft secret blob cached file"

// A poolOfTwo has two runners that joined with one string. The session "bot" has signed in on the first.
type poolOfTwo struct {
	*account
	site   string
	homes  [2]*user
	runner [2]*daemon
}

func newPoolOfTwo(t *testing.T) *poolOfTwo {
	s := newUser(t).serve("--no-runner")
	p := &poolOfTwo{account: s.account("north"), site: loginSite(t)}
	join := s.admin("pool", "add", "quay")
	for i := range 2 {
		p.homes[i] = newUser(t)
		p.homes[i].unprivileged()
		p.runner[i] = p.homes[i].daemon("runner", "--join", join, "--allow", strings.TrimPrefix(p.site, "http://"))
		s.awaitOnline(i + 1)
		if i == 0 {
			contains(t, p.visit("/in"), "stored out draft")
		}
	}
	return p
}

func (p *poolOfTwo) visit(path string, headers ...string) string {
	code := fmt.Sprintf("await page.goto(%q); await page.getByText('stored').innerText()", p.site+path)
	return p.cell("bot", code, headers...)
}

func TestARunnerThatIsStoppedHandsItsLoginsOver(t *testing.T) {
	t.Parallel()
	p := newPoolOfTwo(t)
	first := p.visit("/me", "Idempotency-Key", "once")
	contains(t, first, everythingStored)

	// The next call waits for the handover, and sees no error.
	must(t, p.runner[0].cmd.Process.Signal(syscall.SIGTERM))
	eventually(t, "the runner to say so", func() bool {
		return strings.Contains(p.http("GET", "/metrics", ""), `wheelhouse_pool_capacity{pool="quay"} 32`)
	})
	contains(t, p.visit("/me"), everythingStored, "its runner was stopped", `has moved here`, "has everything")
	equal(t, p.runner[0].signal(syscall.SIGTERM), 0)
	equal(t, p.visit("/me", "Idempotency-Key", "once"), first)
	contains(t, p.cli("trace", "bot"), "/in", "/me")
	contains(
		t,
		p.http("GET", "/metrics", ""),
		`wheelhouse_pool_sessions{pool="quay"} 1`,
		"wheelhouse_profile_moves_total 1",
	)
	equal(t, len(filesHolding(p.server.dir, loginToken)), 0)

	p.runner[0].start()
	eventually(t, "the first runner to delete the login", func() bool {
		return len(filesHolding(p.homes[0].home, loginToken)) == 0
	})
	contains(t, p.server.admin("profile", "export", "north", "bot"), loginToken, "draft")
}
