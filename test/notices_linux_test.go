package test

import (
	"fmt"
	"net/http"
	"testing"
)

func TestAPagesErrorsWhileAPersonHasControlAreNotReported(t *testing.T) {
	t.Parallel()
	failed := make(chan struct{}, 1)
	site := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/private":
			w.WriteHeader(http.StatusInternalServerError)
		case "/failed":
			failed <- struct{}{}
		default:
			fmt.Fprint(w, `<!doctype html><button style="position:fixed;inset:0;width:300px;height:300px"
				onclick="fetch('/private').then(() => { reportError(new Error('private')); fetch('/failed') })">Pay</button>`)
		}
	}))
	u := newUser(t)
	a := u.connect("--session", "job")
	a.js("await page.goto(%q); await agent.human.ask('Pay')", site)
	heard := make(chan string)
	go func() { heard <- a.js("await agent.human.wait(); await page.title()") }()
	p := u.person("job")
	p.take()
	contains(t, p.input(`{"kind":"click","x":20,"y":20}`), "200 ")
	<-failed
	p.giveBack("")
	lacks(t, <-heard+a.js("await page.title()"), "private")
}

func TestACrashThatTheCellHasMendedIsNotReported(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	a := u.connect()
	a.js("await page.goto(%q)", demoSite(t))
	u.kill("--type=renderer")
	equal(t, a.js(`while (await page.title().then(() => true, (error) => !error.message.includes('has crashed')));
		await page.reload(); await page.title()`), "=> Book a berth")
}

func TestTheManagedPolicySendsA401ToAPerson(t *testing.T) {
	t.Parallel()
	site := watch(t, map[string]string{"/": "Welcome"})
	_, a := managed(t, site)
	got := a.js("await page.goto('%s/?auth=secret').catch(() => {})", site.url)
	contains(t, got, "got HTTP 401", "agent.human.ask(reason)")
	lacks(t, got, "PASSWORD@")
}
