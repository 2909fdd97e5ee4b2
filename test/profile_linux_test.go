package test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// killAll kills the runner and everything that it started at the same moment, like a power failure.
func (u *user) killAll() {
	pids := slices.Concat(u.processes("local-runner"), u.processes("chrom"))
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		for _, pid := range pids {
			command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
			if !strings.Contains(string(command), "\x00mcp\x00") {
				_ = syscall.Kill(pid, signal)
			}
		}
	}
	eventually(u.t, "the runner to go", func() bool { return u.status().Runner == nil })
}

func (u *user) journal() string {
	paths, _ := filepath.Glob(filepath.Join(u.home, "profiles", "*", "cookies.json"))
	return append(paths, "")[0]
}

func (u *user) awaitJournal(has, lacks string) {
	eventually(u.t, "the journal", func() bool {
		text, _ := os.ReadFile(u.journal())
		return strings.Contains(string(text), has) && !strings.Contains(string(text), lacks)
	})
}

func TestAProfile(t *testing.T) {
	t.Parallel()
	onBothBrowsers(t, func(t *testing.T, executable string) {
		u, site := newUser(t), watch(t, map[string]string{"/": `<a href="/echo" target=_blank rel=noopener>Open</a>`})
		a := u.connect("--profile", "工作 1", "--browser-executable", executable)
		const look = "(await page.context().cookies()).map((c) => [c.name, c.domain, c.path, c.httpOnly, c.sameSite, c.expires > 0].join(' ')).sort().join()"
		a.js(
			`await page.goto(%q); await page.evaluate(() => { localStorage.kept = 'yes'; document.cookie = 'gone=1; max-age=9999' })`,
			site.url+"/?cookie=visit=1%3BHttpOnly",
		)
		u.cli("stop") // so that the browser has saved the cookie that is to go

		// With no browser named, it is the one that made the profile.
		a = u.connect("--profile", "工作 1")
		want := a.js(
			`await page.goto(%q); store.kept = await page.evaluate(() => { document.cookie = 'gone=; max-age=0'; document.cookie = 'script=1; samesite=strict; max-age=99'; return localStorage.kept });
			await page.context().addCookies([{ name: 'wide', value: '1', domain: '.example.test', path: '/a' }, { name: '__Host-id', value: '1', url: 'https://example.test/', secure: true }]); store.kept + `+look,
			site.url,
		)
		contains(
			t,
			want,
			"=> yes__Host-id example.test / ",
			"visit 127.0.0.1 / true",
			"wide .example.test /a",
		)
		equal(t, u.status().Runner.Browsers[0].Executable, executable)
		u.awaitJournal("__Host-id", "gone")
		u.killAll()
		contains(t, a.js(`'yes' + `+look), want+"\n", "It starts afresh, with no tabs or store")

		dying := u.processes("NetworkService")[0]
		u.kill("NetworkService")
		eventually(t, "it to go", func() bool { return syscall.Kill(dying, 0) != nil })
		eventually(t, "the cookies to be put back", func() bool { return a.js(`'yes' + `+look) == want })
		contains(t, a.js("await page.goto(%q); await page.title()", site.url+"/echo"), "visit=1")

		b := u.connect("--profile", "工作 1")
		contains(
			t,
			b.js(
				"await page.goto(%q); const [popup] = await Promise.all([page.waitForEvent('popup'), page.click('a')]); await popup.waitForLoadState(); await popup.title()",
				site.url,
			),
			"visit=1",
		)
		b.js(
			"const opened = page.context().pages().length; await page.click('a', { button: 'middle' }); while (page.context().pages().length === opened) await page.waitForTimeout(10)",
		)
		equal(t, a.js("page.url(); (await browser.tabs.list()).length"), "=> 1")
		contains(t, u.cli("profile", "list"), "工作 1", "in use", executable)
		b.Close()
		contains(t, a.js("await page.goto(%q); await page.title()", site.url+"/echo"), "visit=1")
		equal(t, u.connect().js("await page.goto(%q); await page.title()", site.url+"/echo"), "=> GET")

		// Make the journal's next write fail, as a full disk would.
		must(t, os.Mkdir(u.journal()+".new", 0o700))
		// The warning is given once, and may come with the result of the cell that sets the cookie.
		eventually(t, "the warning", func() bool {
			return strings.Contains(
				a.js("await page.evaluate(() => { document.cookie = 'late=1' })"),
				"cannot be saved",
			)
		})
		must(t, os.Remove(u.journal()+".new"))
		u.awaitJournal("late", "gone")
		eventually(t, "the recovery", func() bool { return strings.Contains(a.js("1"), "is being saved again") })

		u.cli("stop")
		must(t, os.WriteFile(u.journal(), []byte(`{"format":1,"cook`), 0o600))
		contains(
			t,
			a.js("await page.goto(%q); await page.title()", site.url+"/echo"),
			"visit=1",
			"the version before it was used",
		)
		a.js("await page.context().clearCookies()")
		u.awaitJournal("[]", "visit")
		u.cli("stop")
		must(
			t,
			filepath.WalkDir(filepath.Join(u.home, "profiles"), func(path string, entry fs.DirEntry, _ error) error {
				if info, _ := entry.Info(); info.Mode().Perm()&0o077 != 0 {
					t.Errorf("%s is %v", path, info.Mode())
				} else if entry.Name() == "chromium" {
					return fs.SkipDir
				}
				return nil
			}),
		)
		u.cli("profile", "remove", "工作 1")
		equal(t, u.cli("profile", "list", "--json"), "[]")
	})
}

// A full Chromium drops its session cookies when its last window closes.
func TestALoginOutlastsAProfilesLastTab(t *testing.T) {
	t.Parallel()
	onBothBrowsers(t, func(t *testing.T, executable string) {
		u, site := newUser(t), watch(t, map[string]string{"/": "Hello"})
		a := u.connect("--profile", "work", "--browser-executable", executable)
		for i, pause := range []int{0, 5, 20, 50, 100, 200} {
			equal(t, a.js(`var context = page.context(), tab = context.pages()[0] ?? await context.newPage();
				await tab.goto('%[1]s/?cookie=visit=%[2]d'); await tab.close(); await new Promise((go) => setTimeout(go, %[3]d));
				tab = await context.newPage(); await tab.goto('%[1]s/echo'); await tab.title()`, site.url, i, pause), fmt.Sprintf("=> GET visit=%d", i))
		}
	})
}
