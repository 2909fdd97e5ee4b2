package test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/coder/websocket"
)

// awaitInScene reads the session's live view until a message matches, and returns the submatches.
func (p *person) awaitInScene(pattern *regexp.Regexp) []string {
	p.t.Helper()
	options := &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + p.Token}}}
	stream, _, err := websocket.Dial(p.t.Context(), p.URL+"/api/app/agents/"+p.session+"/stream", options)
	must(p.t, err)
	defer stream.CloseNow() //nolint:errcheck // nothing more is wanted from it
	stream.SetReadLimit(-1)
	var match []string
	eventually(p.t, pattern.String(), func() bool {
		_, message, err := stream.Read(p.t.Context())
		must(p.t, err)
		match = pattern.FindStringSubmatch(string(message))
		return match != nil
	})
	return match
}

func TestAPersonsUploadLeavesNoNoticeForTheAgent(t *testing.T) {
	t.Parallel()
	site := watch(
		t,
		map[string]string{
			"/": `<!doctype html><input type=file style="position:fixed;inset:0;width:300px;height:300px">`,
		},
	)
	u := newUser(t)
	a := u.connect("--session", "job")
	a.js("await page.goto(%q)", site.url)
	p := u.person("job")
	p.take()
	contains(t, p.input(`{"kind":"click","x":20,"y":20}`), "200 ")
	chooser := p.awaitInScene(regexp.MustCompile(`"chooser":\{"id":"(\w+)"`))
	answer := fmt.Sprintf(`{"kind":"files","id":%q,"files":[{"name":"id.txt","data":"QQ=="}]}`, chooser[1])
	contains(t, p.send("/managed-browser/action", p.request(answer)), "200 ")
	p.giveBack("")

	got := a.js("await page.inputValue('input')")
	contains(t, got, "id.txt")
	lacks(t, got, "asked for a file")
}

func TestFilePickersOfCrossSiteFramesFollowATakeover(t *testing.T) {
	t.Parallel()
	site := watch(t, map[string]string{
		"/":      "<!doctype html><body>",
		"/inner": "<!doctype html><input type=file>",
	})
	u := newUser(t)
	u.withDisplay()
	b := u.theirBrowser()
	a := u.connect("--browser-use", b.ws, "--session", "job")
	a.js("await page.goto('%s/?top')", site.url)
	p := u.person("job")
	p.take()
	inner := strings.Replace(site.url, "127.0.0.1", "localhost", 1) + "/inner"
	b.find("?top").eval(fmt.Sprintf(`new Promise((onload) =>
		document.body.append(Object.assign(document.createElement('iframe'), { src: %q, onload })))`, inner))
	p.giveBack("")

	contains(t, a.js(`const picker = page.waitForEvent('filechooser');
		await page.frameLocator('iframe').locator('input').click(); await picker; 'intercepted'`), "=> intercepted")
}
