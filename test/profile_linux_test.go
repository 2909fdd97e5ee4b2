package test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// kill ends the runner and all that is under it at once, as a loss of power would.
func (u *user) kill() {
	pids := []int{u.status().Runner.PID}
	for i := 0; i < len(pids); i++ {
		_ = syscall.Kill(pids[i], syscall.SIGSTOP)
		lists, _ := filepath.Glob("/proc/[0-9]*/stat")
		for _, path := range lists {
			stat, _ := os.ReadFile(path)
			if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(fields) > 1 && fields[1] == strconv.Itoa(pids[i]) {
				child, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
				pids = append(pids, child)
			}
		}
	}
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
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
	onBothBrowsers(t, func(t *testing.T, executable string) {
		u, site := newUser(t), watch(t, map[string]string{"/": `<a href="/echo" target=_blank rel=noopener>Open</a>`})
		a := u.connect("--profile", "工作 1", "--browser-executable", executable)
		const look = "(await page.context().cookies()).map((c) => [c.name, c.domain, c.path, c.httpOnly, c.sameSite, c.expires > 0].join(' ')).sort().join()"
		a.js(`await page.goto(%q); await page.evaluate(() => { localStorage.kept = 'yes'; document.cookie = 'gone=1; max-age=9999' })`, site.url+"/?cookie=visit=1%3BHttpOnly")
		u.cli("stop") // so that the browser has saved the cookie that is to go

		// With no browser named, it is the one that made the profile.
		a = u.connect("--profile", "工作 1")
		want := a.js(`await page.goto(%q); store.kept = await page.evaluate(() => { document.cookie = 'gone=; max-age=0'; document.cookie = 'script=1; samesite=strict; max-age=99'; return localStorage.kept });
			await page.context().addCookies([{ name: 'wide', value: '1', domain: '.example.test', path: '/a' }, { name: '__Host-id', value: '1', url: 'https://example.test/', secure: true }]); store.kept + `+look, site.url)
		contains(t, want, "=> yes__Host-id example.test / ", "visit 127.0.0.1 / true", "wide .example.test /a")
		equal(t, u.status().Runner.Browsers[0].Executable, executable)
		u.awaitJournal("__Host-id", "gone")
		u.kill()
		equal(t, a.js(`'yes' + `+look), want)

		b := u.connect("--profile", "工作 1")
		contains(t, b.js("await page.goto(%q); const [popup] = await Promise.all([page.waitForEvent('popup'), page.click('a')]); await popup.waitForLoadState(); await popup.title()", site.url), "visit=1")
		b.js("const opened = page.context().pages().length; await page.click('a', { button: 'middle' }); while (page.context().pages().length === opened) await page.waitForTimeout(10)")
		equal(t, a.js("page.url(); (await browser.tabs.list()).length"), "=> 1")
		contains(t, u.cli("profile", "list"), "工作 1", "in use", executable)
		b.Close()
		contains(t, a.js("await page.goto(%q); await page.title()", site.url+"/echo"), "visit=1")
		equal(t, u.connect().js("await page.goto(%q); await page.title()", site.url+"/echo"), "=> GET")

		// A disk that takes no more.
		must(t, os.Mkdir(u.journal()+".new", 0o700))
		a.js("await page.evaluate(() => { document.cookie = 'late=1' })")
		eventually(t, "the warning", func() bool { return strings.Contains(a.js("1"), "cannot be saved") })
		must(t, os.Remove(u.journal()+".new"))
		u.awaitJournal("late", "gone")

		u.cli("stop")
		must(t, os.WriteFile(u.journal(), []byte(`{"format":1,"cook`), 0o600))
		contains(t, a.js("await page.goto(%q); await page.title()", site.url+"/echo"), "visit=1", "the version before it was used")
		u.cli("stop")
		must(t, filepath.WalkDir(filepath.Join(u.home, "profiles"), func(path string, entry fs.DirEntry, _ error) error {
			if info, _ := entry.Info(); info.Mode().Perm()&0o077 != 0 {
				t.Errorf("%s is %v", path, info.Mode())
			} else if entry.Name() == "chromium" {
				return fs.SkipDir
			}
			return nil
		}))
		u.cli("profile", "remove", "工作 1")
		equal(t, u.cli("profile", "list", "--json"), "[]")
	})
}
