package test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestAnActionThatGaveUpSwallowsNoLaterInput(t *testing.T) {
	t.Parallel()
	blocked, release := make(chan struct{}), make(chan struct{})
	site := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/block" {
			blocked <- struct{}{}
			<-release
			return
		}
		fmt.Fprint(w, `<!doctype html><body style="margin:0">
			<button style="width:300px;height:100px" onclick="document.title = 'clicked'">Near</button><button>Far</button>
			<input id=first><input id=second>
			<script>function block() { const request = new XMLHttpRequest(); request.open('GET', '/block', false); request.send() }</script>`)
	}))
	a := newUser(t).connect()
	a.js("await page.goto(%q)", site)

	// giveUpOn runs an action while the page is blocked, and returns once the page has caught up.
	giveUpOn := func(action string) {
		a.js("await page.evaluate(() => void setTimeout(block, 300))")
		<-blocked
		contains(t, shown(a.call(map[string]any{"code": action, "timeout_ms": 1000}, nil)), "code: timeout")
		release <- struct{}{}
		a.js(
			"await page.evaluate(async () => { for (let frames = 0; frames < 5; frames++) await new Promise(requestAnimationFrame) })",
		)
	}
	giveUpOn("await page.getByText('Far').click()")
	equal(t, a.js("await page.mouse.click(100, 50); await page.title()"), "=> clicked")
	giveUpOn("await page.press('#first', 'a')")
	equal(
		t,
		a.js("await page.focus('#second'); await page.keyboard.type('typed'); await page.inputValue('#second')"),
		"=> typed",
	)
}

func TestARecordingAndACellClickInTurn(t *testing.T) {
	t.Parallel()
	site := watch(t, map[string]string{"/": `<!doctype html><script>const clicks = { a: 0, b: 0 }</script>
		<button id=a onclick="clicks.a++">A</button><button id=b onclick="clicks.b++">B</button>`})
	got := newUser(t).connect().js(`await page.goto(%q);
		const job = await tab.recording.start({ settleMs: 0, fps: 1, maxDurationMs: 50000, actions: Array(5).fill({ type: 'click', selector: '#a', delayAfterMs: 0 }) });
		let own = 0, status;
		for (; (status = await tab.recording.status(job.id)).status === 'running'; own++) await page.click('#b', { delay: 20, timeout: 30000 });
		const { a, b } = await page.evaluate('clicks'); [status.error ?? status.status, a, b === own].join()`, site.url)
	equal(t, got, "=> completed,5,true")
}

func TestEmulatedMediaReachesCrossSiteFrames(t *testing.T) {
	t.Parallel()
	site := watch(t, map[string]string{"/": "<!doctype html>"})
	browsers := browsersByKind(t) // only a full browser gives such frames processes of their own
	got := newUser(t).connect("--browser-executable", browsers[len(browsers)-1]).js(`await page.goto(%q);
		const addFrame = (src) => page.evaluate((src) => new Promise((onload) => document.body.append(Object.assign(document.createElement('iframe'), { src, onload }))).then(() => {}), src);
		await addFrame(%q); await page.emulateMedia({ colorScheme: 'dark' }); await addFrame(%[2]q);
		(await Promise.all(page.frames().map((frame) => frame.evaluate(() => matchMedia('(prefers-color-scheme: dark)').matches)))).join()`,
		site.url, strings.Replace(site.url, "127.0.0.1", "localhost", 1))
	equal(t, got, "=> true,true,true")
}
