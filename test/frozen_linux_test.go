package test

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// signalAll sends a signal to processes that the test started.
func signalAll(pids []int, signal syscall.Signal) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal) // it may have ended
	}
}

// freeze stops processes with SIGSTOP, and resumes the user's processes when the test ends.
func (u *user) freeze(pids []int) {
	u.t.Helper()
	if len(pids) == 0 {
		u.t.Fatal("there is no process to freeze")
	}
	signalAll(pids, syscall.SIGSTOP)
	u.t.Cleanup(func() { signalAll(u.processes(""), syscall.SIGCONT) })
}

// browserProcess returns the main process of the user's browser.
func (u *user) browserProcess() []int {
	return slices.DeleteFunc(u.processes("--remote-debugging-pipe"), func(pid int) bool {
		commandLine, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline")
		return strings.Contains(string(commandLine), "--type=")
	})
}

func (u *user) killRunner() {
	u.t.Helper()
	must(u.t, syscall.Kill(u.status().Runner.PID, syscall.SIGKILL))
	eventually(u.t, "the runner to go", func() bool { return u.status().Runner == nil })
}

func TestARunnerThatEndedBetweenCallsIsReported(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	unnamed, first, second := u.connect(), u.connect("--session", "job"), u.connect("--session", "job")
	const afresh = "It starts afresh, with no tabs, logins or store"
	for _, end := range []func(){u.killRunner, func() { u.cli("stop") }} {
		for _, a := range []*agent{unnamed, first, second} {
			equal(t, a.js("store.done = 40"), "=> 40")
		}
		end()
		for _, a := range []*agent{unnamed, first, second} {
			contains(t, a.js("store.done ?? 0"), "=> 0", "its runner", afresh)
		}
	}

	// A shell command has no earlier connection to remember the session by.
	u.cli("js", "store.done = 40")
	u.killRunner()
	contains(t, u.cli("js", "store.done ?? 0"), "=> 0", "its runner was killed, or crashed", afresh)
	equal(t, u.cli("js", "1"), "=> 1")
}

func TestACallToAFrozenRunnerEnds(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	a := u.connect()
	a.js("1")
	u.freeze([]int{u.status().Runner.PID})
	// The code is more than the socket holds, so even sending it waits.
	got := shown(a.call(
		map[string]any{"code": "1 //" + strings.Repeat("x", 900<<10), "timeout_ms": 100}, nil,
	))
	contains(t, got, "ERROR the runner is frozen", "wheelhouse stop", "code: runner_command_uncertain")
	equal(t, u.cli("stop"), "The runner has stopped.")
	contains(t, a.js("2"), "=> 2", "It starts afresh")
}

func TestAFrozenBrowserIsNamedAndReplaced(t *testing.T) {
	t.Parallel()
	u, site := newUser(t), demoSite(t)
	a := u.connect("--profile", "work")
	a.js("await page.goto(%q)", site)
	u.freeze(u.browserProcess())
	got := a.js("await page.getByLabel('Boat name').fill('x')")
	contains(
		t,
		got,
		"ERROR the browser froze",
		"code: backend_unavailable",
		"The browser froze, and a new one replaces it",
	)
	lacks(t, got, "script")
	equal(t, a.js("await page.goto(%q); await page.title()", site), "=> Book a berth")
}

func TestAFrozenRendererIsNamedAndReplaced(t *testing.T) {
	t.Parallel()
	u, site := newUser(t), demoSite(t)
	a := u.connect()
	a.js("await page.goto(%q)", site)
	u.freeze(u.processes("--type=renderer"))
	got := a.js("await page.title()")
	contains(t, got, "ERROR the page is not responding: its process was frozen", "code: renderer_unreachable")
	lacks(t, got, "script")
	equal(t, a.js("await page.reload(); await page.title()"), "=> Book a berth")

	u.freeze(u.processes("--type=renderer"))
	contains(t, a.js("await page.goto(%q); await page.title()", site), "=> Book a berth")
}

func TestASlowMachineIsNotBlamedOnThePage(t *testing.T) {
	t.Parallel()
	u, site := newUser(t), watch(t, map[string]string{"/": "<title>Slow</title>", "/working": "", "/never": ""})
	a := u.connect()
	a.js("await page.goto(%q)", site.url)

	// The renderer gets a twentieth of the time, as on a machine that is overloaded.
	renderers, slowing, stopped := u.processes("--type=renderer"), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			signalAll(renderers, syscall.SIGSTOP)
			time.Sleep(380 * time.Millisecond)
			signalAll(renderers, syscall.SIGCONT)
			select {
			case <-time.After(20 * time.Millisecond):
			case <-slowing:
				return
			}
		}
	}()
	// The script runs for longer than a page may stay silent, but uses little CPU time.
	got := a.js(`await page.evaluate(() => { for (const end = Date.now() + 8000; Date.now() < end;); return 'done' })`)
	close(slowing)
	<-stopped
	equal(t, got, "=> done")

	got = a.js(
		`await page.evaluate(() => { const request = new XMLHttpRequest(); request.open('GET', '/never?hang', false); request.send() })`,
	)
	contains(t, got, "its process is blocked outside any script, perhaps by a synchronous request")
	equal(t, a.js("await page.goto(%q); await page.title()", site.url), "=> Slow")
}

func TestLeavingAStuckPageDuringAScreenshotKeepsTheBrowser(t *testing.T) {
	t.Parallel()
	a, site := newUser(t).connect(), demoSite(t)
	a.js("await page.goto(%q); await page.evaluate(() => { setTimeout(() => { for (;;); }) })", site)
	contains(t, a.js("await page.waitForTimeout(200); await page.screenshot({ timeout: 500 })"), "ERROR")
	equal(t, a.js("await page.goto(%q); await page.title()", site), "=> Book a berth")
}

// The browser sends input to a cross-site frame by where it last drew that frame. It draws nothing
// while its GPU process is frozen.
func TestAnActionAtAPositionWaitsUntilItsFrameIsDrawn(t *testing.T) {
	t.Parallel()
	u, pages := newUser(t), map[string]string{}
	site := serve(t, pageServer(pages))
	otherSite := strings.Replace(site, "127.0.0.1", "localhost", 1)
	pages["/"] = `<iframe style="height:3000px;border:0" src="` + otherSite + `/tall"></iframe>`
	pages["/tall"] = `<body style="margin:0;height:2900px"><script>presses = [];
		addEventListener('touchstart', (event) => presses.push(event.touches[0].pageY));
		addEventListener('touchend', (event) => event.preventDefault(), { passive: false });
		addEventListener('click', (event) => presses.push(event.pageY))</script>`
	browsers := browsersByKind(t) // only a full browser gives such a frame a process of its own
	a := u.connect("--browser-executable", browsers[len(browsers)-1])
	const sheet = "(await browser.contexts()).at(-1).pages()[0].frameLocator('iframe').locator('body')"
	act := func(action string, y, timeout int) string {
		return a.js("await %s.%s({ position: { x: 10, y: %d }, timeout: %d })", sheet, action, y, timeout)
	}
	a.js("await (await (await browser.newContext({ hasTouch: true })).newPage()).goto(%q)", site)
	act("click", 2500, 20000)
	a.js("await %s.page().screenshot()", sheet) // the frame has now been drawn

	gpu := u.processes("--type=gpu-process")
	u.freeze(gpu)
	want := "=> 2500,"
	for _, action := range []string{"click", "tap"} {
		// The action rightly succeeds if the browser happens to ask the page where the frame is.
		if !strings.Contains(act(action, 1500, 4000), "ERROR ") {
			want += "1500,"
		}
	}
	signalAll(gpu, syscall.SIGCONT)
	act("click", 1000, 20000)
	equal(t, a.js("await %s.evaluate(() => presses.join())", sheet), want+"1000")
}
