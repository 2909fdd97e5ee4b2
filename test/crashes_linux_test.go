package test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// duringWaits runs a cell that begins some waits, calls kill once they have begun, and returns
// the cell's result. The code must declare waits, an object of promises. The result has a line
// for each, with its name and how it ended.
func duringWaits(u *user, a *agent, code string, kill func()) string {
	u.t.Helper()
	marker := filepath.Join(u.workspace, "waiting")
	ended := make(chan string, 1)
	go func() {
		ended <- a.js(`%s;
			const outcomes = Object.entries(waits).map(([name, wait]) => wait.then(String, (error) => error.message).then((how) => name + ': ' + how));
			await page.title();
			require('fs').writeFileSync('waiting', '');
			(await Promise.all(outcomes)).join('\n')`, code)
	}()
	eventually(u.t, "the waits to begin", func() bool { return exists(marker) || len(ended) > 0 })
	if exists(marker) {
		kill()
		must(u.t, os.Remove(marker))
	}
	return <-ended
}

// rendererNumber returns the number that Chromium gave a renderer, or 0 if that has gone. A later
// renderer has a higher one, which is not true of PIDs, since they wrap around.
func rendererNumber(pid int) int {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	found := regexp.MustCompile(`--renderer-client-id=(\d+)`).FindSubmatch(line)
	if found == nil {
		return 0
	}
	number, _ := strconv.Atoi(string(found[1]))
	return number
}

func TestWaitsEndWhenTheirProcessDies(t *testing.T) {
	t.Parallel()
	site := watch(t, map[string]string{
		"/":          `<!doctype html><a href="/part?attachment=a.bin&hang&repeat=1000">Endless</a><a href="/part?attachment=b.bin">Whole</a>`,
		"/part":      "Some of a body. ",
		"/worker.js": "fetch('/part?delay=600000')",
	})
	// startRequests begins one request whose body never ends, and one that is never answered.
	const startRequests = `
		const started = [page.waitForResponse(/hang/), page.waitForRequest(/delay/)];
		await target.evaluate(() => { fetch('/part?hang&repeat=1000').then((r) => r.text()); fetch('/part?delay=600000') });
		const [response, request] = await Promise.all(started);
		const waits = { body: response.body(), finished: response.finished(), response: request.response() };`
	const idle = "page.waitForLoadState('networkidle', { timeout: 0 })"
	u := newUser(t)
	// A full Chromium gives a cross-site frame a process of its own.
	browsers := browsersByKind(t)
	a := u.connect("--browser-executable", browsers[len(browsers)-1])

	a.js("await page.goto(%q)", site.url)
	got := duringWaits(u, a, `const target = page;
		const [download] = await Promise.all([page.waitForEvent('download'), page.getByText('Endless').click()]);`+startRequests+`
		Object.assign(waits, { download: download.path(), idle: `+idle+` })`, func() {
		u.kill("NetworkService")
	})
	contains(t, got, "download: the download failed: the browser's network process crashed",
		"did not arrive whole", "finished: Error", "response: null", "idle: undefined")
	// The session's browser context has lost its proxy for good, and is replaced at the next
	// request.
	heard := a.js("await page.reload()")
	eventually(t, "the notice", func() bool {
		heard += a.js("0")
		return strings.Contains(heard, "network process crashed. This session's logins")
	})
	contains(t, a.js(`await page.goto(%q);
		const [download] = await Promise.all([page.waitForEvent('download'), page.getByText('Whole').click()]);
		require('fs').readFileSync(await download.path(), 'utf8')`, site.url), "=> Some of a body.")

	// A worker ends with a request in flight.
	equal(t, a.js(`const request = page.waitForRequest(/delay/);
		await page.evaluate(() => { window.worker = new Worker('/worker.js') }); await request;
		await page.evaluate(() => worker.terminate()); await `+idle+`; 'idle'`), "=> idle")

	before := u.processes("--type=renderer")
	other := strings.Replace(site.url, "127.0.0.1", "localhost", 1)
	got = duringWaits(u, a, fmt.Sprintf(`await page.evaluate((src) => new Promise((onload) =>
			document.body.append(Object.assign(document.createElement('iframe'), { src, onload: () => onload() }))), %q);
		const target = page.frames()[1];`, other)+startRequests+`
		Object.assign(waits, { script: target.evaluate(() => new Promise(() => {})), idle: `+idle+` })`, func() {
		// The frame's process is a new one, or the spare that Chromium had started ahead.
		spare := slices.MaxFunc(before, func(a, b int) int { return rendererNumber(a) - rendererNumber(b) })
		for _, pid := range u.processes("--type=renderer") {
			if pid == spare || !slices.Contains(before, pid) {
				must(t, syscall.Kill(pid, syscall.SIGKILL))
			}
		}
	})
	contains(
		t,
		got,
		"did not arrive whole: its frame crashed",
		"finished: Error: its frame crashed",
		"response: null",
		"idle: undefined",
	)
	contains(t, a.js("await page.frames()[1].title()"), "that frame has crashed")

	pageWaits := "const target = page;" + startRequests + `Object.assign(waits, {
		event: page.waitForResponse(/never/, { timeout: 0 }), url: page.waitForURL(/never/, { timeout: 0 }), idle: ` + idle + ` })`
	a.js("await page.reload()")
	got = duringWaits(u, a, pageWaits, func() { u.kill("--type=renderer") })
	contains(t, got, "did not arrive whole: the page crashed", "finished: Error: the page crashed", "response: null",
		"event: the page crashed while waiting for response", "url: the page crashed")

	a.js("await page.reload()")
	got = duringWaits(u, a, pageWaits, func() { u.kill("--remote-debugging-pipe") })
	contains(t, got, "event: the ", "url: the ")
	lacks(t, got, "ERROR", "not finished", "not ended", "finished: null")
}
