package test

import (
	"os"
	"syscall"
	"testing"
)

// tryToDrive returns the result of a cell that needs the browser, and does not wait long for a
// person.
func (a *agent) tryToDrive() string {
	a.t.Helper()
	return shown(a.call(
		map[string]any{"code": "await browser.tabs.list(); 'drove'", "timeout_ms": 1500}, nil,
	))
}

const lockedOut = "code: browser_control_busy"

func TestAPauseOutlastsTheRunner(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	named := u.connect("--session", "bot", "--profile", "bot")
	named.js("await agent.human.ask('Check the amount')")
	unnamed := u.connect()
	unnamed.js("await agent.human.ask('Sign in')")
	u.person("bot").take()

	for _, end := range []func(){u.killRunner, func() { u.cli("stop") }} {
		end()
		contains(t, u.cli("status"), `"bot" is paused until a person hands it back`)
		p := u.person("bot")
		_, listing := fetch(t, "GET", p.URL+"/api/app/agents", "", "Authorization", "Bearer "+p.Token)
		contains(t, listing, `"request":"Check the amount"`, `"request":"Sign in"`)
		contains(t, named.js("await agent.human.cancel()"), "=> false", "It starts afresh")
		contains(t, named.tryToDrive(), lockedOut)
		contains(t, unnamed.tryToDrive(), lockedOut)
	}

	// A person can hand back before the agent has called again.
	u.killRunner()
	p := u.person("bot")
	p.take()
	p.giveBack("It is right")
	contains(t, named.js("await browser.tabs.list(); 'drove'"), "=> drove", "It is right", "It starts afresh")
	u.killRunner()
	contains(t, named.js("await browser.tabs.list(); 'drove'"), "=> drove")

	named.js("await agent.human.ask('Again')")
	u.cli("stop")
	u.cli("end", "bot")
	contains(t, named.js("await browser.tabs.list(); 'drove'"), "=> drove")
}

func TestAPauseOutlastsAServer(t *testing.T) {
	t.Parallel()
	s := newUser(t).serve("--policy", "local")
	north := s.account("north")
	s.awaitOnline(1)
	a := north.connect("--session", "bot")
	a.js("await agent.human.ask('Check the amount')")
	north.person("bot").take()

	for i, signal := range []os.Signal{os.Interrupt, syscall.SIGKILL} {
		s.signal(signal)
		s.start()
		s.awaitRestart(i + 1)
		contains(t, north.person("bot").send("", nil), `"request":"Check the amount"`)
		contains(t, a.tryToDrive(), lockedOut, "It starts afresh")
	}
	p := north.person("bot")
	p.take()
	p.giveBack("")
	contains(t, a.js("await browser.tabs.list(); 'drove'"), "=> drove")
}

func TestEndStopsARecordingThatOutlivedItsCall(t *testing.T) {
	t.Parallel()
	u, site := newUser(t), watch(t, map[string]string{"/": `<button onclick="fetch('/paid')">Pay</button>`})
	u.cli("js", `await page.goto('`+site.url+`'); store.job = (await tab.recording.start({
		actions: [{ type: 'wait', durationMs: 30000 }, { type: 'click', selector: 'button' }], maxDurationMs: 90000 })).id`)
	const status = "(await tab.recording.status(store.job)).status"
	equal(t, u.cli("js", status), "=> running")
	u.cli("end", "default")
	equal(t, u.cli("js", status), "=> cancelled")
	equal(t, site.count("/paid"), 0)
}
