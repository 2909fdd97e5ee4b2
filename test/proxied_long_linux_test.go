//go:build long

package test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

func TestATakeoverThroughATLSProxyAndTwoServers(t *testing.T) {
	t.Parallel()
	dir, natsAddress := t.TempDir(), freeAddress(t)
	conf := filepath.Join(dir, "conf")
	must(t, os.WriteFile(conf, fmt.Appendf(nil, "listen: %q\njetstream { store_dir: %q }\n", natsAddress, dir), 0o600))
	nats := startDaemon(t, func() *exec.Cmd { return exec.Command(os.Args[0], "nats", conf) })
	eventually(t, "NATS", func() bool { return strings.Contains(nats.log(), "Server is ready") })

	// The proxy sends each request to the other server than the last.
	var servers [2]*server
	var requests atomic.Int64
	proxy := httptest.NewUnstartedServer(&httputil.ReverseProxy{
		Transport: &http.Transport{DisableKeepAlives: true},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme = "http"
			r.Out.URL.Host = strings.TrimPrefix(servers[requests.Add(1)%2].url, "http://")
		},
	})
	publicURL := "https://" + proxy.Listener.Addr().String()
	for i := range servers {
		servers[i] = newUser(t).serve("--no-runner", "--nats", natsAddress, "--public-url", publicURL)
	}
	proxy.StartTLS()
	defer proxy.Close()
	join := strings.Replace(servers[0].admin("runner", "add", "quay"), publicURL, servers[0].url, 1)
	newUser(t).daemon("runner", "--policy", "local", "--join", join)
	servers[1].awaitOnline(1)

	north := servers[1].account("north")
	north.cli("js", "--session", "job", fmt.Sprintf(
		"await page.goto(%q); await page.getByLabel('Boat name').focus(); await agent.human.ask('Name the boat')",
		demoSite(t)))
	browsers := browsersByKind(t)
	player := exec.Command("node", "--test", "node/proxied.mjs")
	player.Env = append(
		north.variables(),
		"PANEL="+publicURL,
		"LOGIN="+north.login,
		"CHROMIUM="+browsers[len(browsers)-1],
	)
	if output, err := player.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	contains(t, north.cli("js", "--session", "job", "await page.getByLabel('Boat name').inputValue()"), "=> Tern")
}

func TestAServerThatIsStoppingStillRenewsAHold(t *testing.T) {
	t.Parallel()
	site := watch(t, map[string]string{"/": "", "/began": ""})
	s := newUser(t).serve("--policy", "local")
	north := s.account("north")
	north.cell("job", "await page.title()")
	p := north.person("job")
	p.take()
	go north.run("", "js", "--session", "slow",
		fmt.Sprintf("await page.goto('%s/began'); await page.waitForTimeout(50_000)", site.url))
	eventually(t, "the slow call", func() bool { return site.count("/began") > 0 })
	must(t, s.cmd.Process.Signal(syscall.SIGTERM))
	eventually(t, "the stop", func() bool { return strings.Contains(s.log(), `"msg":"stopping"`) })
	contains(t, p.send("/computer/renew", p.request("{}")), "200 ", "expiresAt")
	p.giveBack("")
}
