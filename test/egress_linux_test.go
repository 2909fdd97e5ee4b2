package test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// managed returns an ordinary user, and an agent of theirs under the managed policy, with
// Chromium's sandbox on.
func managed(t *testing.T, site *watched, flags ...string) (*user, *agent) {
	u := newUser(t)
	u.unprivileged()
	return u, u.connect(
		append([]string{"--tools", "js,managed", "--session", "bot", "--allow", site.host}, flags...)...)
}

// countingPort opens a port, and counts the TCP connections and UDP packets that reach it.
func countingPort(t *testing.T) (host string, hits *atomic.Int32) {
	hits = &atomic.Int32{}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	packets, err := net.ListenPacket("udp", listener.Addr().String())
	must(t, err)
	t.Cleanup(func() { listener.Close(); packets.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			hits.Add(1)
			conn.Close()
		}
	}()
	go func() {
		for _, _, err := packets.ReadFrom(make([]byte, 1)); err == nil; _, _, err = packets.ReadFrom(make([]byte, 1)) {
			hits.Add(1)
		}
	}()
	return listener.Addr().String(), hits
}

func TestNothingGoesAroundTheProxy(t *testing.T) {
	t.Parallel()
	onBothBrowsers(t, func(t *testing.T, executable string) {
		for _, storage := range []string{"--temporary", "--profile=p"} {
			host, hits := countingPort(t)
			pages := map[string]string{
				"/": `<link rel=preconnect href="http://TRAP"><link rel=prefetch href="http://TRAP/a"><link rel=dns-prefetch href="http://TRAP">
					<script type=speculationrules>{"prefetch": [{"urls": ["http://TRAP/b"]}]}</script><iframe src="http://TRAP/c"></iframe><script>
					const settled = (thing, ...events) => new Promise((done) => events.forEach((event) => thing.addEventListener(event, done)));
					const peer = new RTCPeerConnection({ iceServers: [{ urls: 'stun:TRAP' }, { urls: ['turn:TRAP', 'turn:TRAP?transport=tcp'], username: 'u', credential: 'c' }] });
					peer.createDataChannel(''); peer.setLocalDescription();
					const shared = new SharedWorker('/worker.js'); shared.port.start();
					window.open('http://TRAP/popup');
					Promise.allSettled([
						new Promise((done) => peer.onicegatheringstatechange = () => peer.iceGatheringState === 'complete' && done()),
						new WebTransport('https://TRAP/').ready, fetch('http://TRAP/d', { mode: 'no-cors' }), fetch('https://TRAP/e'), fetch('/to?status=307&location=http://TRAP/f'),
						settled(new WebSocket('ws://TRAP/'), 'close'), settled(new EventSource('http://TRAP/g'), 'error'),
						settled(new Worker('/worker.js'), 'message'), settled(shared.port, 'message'), navigator.serviceWorker.register('/worker.js').then(() => navigator.serviceWorker.ready),
					]).then(() => document.body.append('all tried'))</script>`,
				"/worker.js": `const tried = fetch('http://TRAP/w', { mode: 'no-cors' }).catch(() => {}); tried.then(() => self.postMessage?.(1));
					self.onconnect = (e) => tried.then(() => e.ports[0].postMessage(1)); self.oninstall = (e) => e.waitUntil(tried)`,
				"/to": "",
			}
			for path, page := range pages {
				pages[path] = strings.ReplaceAll(page, "TRAP", host)
			}
			site := watch(t, pages)
			u, a := managed(t, site, "--browser-executable", executable, storage)
			contains(
				t,
				a.js(
					"await page.goto(%q); await page.getByText('all tried').waitFor({ timeout: 50000 }); page.requests().then((all) => all.join && JSON.stringify(all))",
					site.url,
				),
				"/d -> net::ERR_BLOCKED_BY_CLIENT",
				"/e -> net::ERR_BLOCKED_BY_CLIENT",
			)
			for _, address := range []string{
				"http://" + host,
				"https://" + host,
				site.url + "/to?status=302&location=http://" + host,
			} {
				contains(
					t,
					a.js("await page.goto(%q)", address),
					"ERROR did not open",
					"--allow "+host,
					"code: navigation_blocked",
				)
			}
			equal(t, hits.Load(), 0)
			equal(t, u.status().Runner.Browsers[0].Sandboxed, true)
			u.cli("stop")
		}
	})
}

func TestNoPageReachesWheelhouseItself(t *testing.T) {
	t.Parallel()
	u, site := newUser(t), watch(t, map[string]string{"/": "<title>Here</title>"})
	a, p := u.connect("--allow", "127.0.0.0/8"), u.person("")
	for _, name := range []string{
		"127.0.0.1", "localhost", "panel.localhost", "[::ffff:127.0.0.1]", "2130706433",
	} {
		contains(
			t,
			a.js("await page.goto(%q)", strings.Replace(p.URL, "127.0.0.1", name, 1)),
			"a port of wheelhouse itself",
			"code: navigation_blocked",
		)
	}
	// A site cannot make the browser forget the proxy's password.
	contains(
		t,
		a.js("await page.goto(%q)", site.url+"/?status=407&header=Proxy-Authenticate:Basic"),
		"ERROR could not open",
		"HTTP 407",
	)
	equal(
		t,
		a.js(
			`await page.goto(%q); await page.evaluate(() => fetch('/').then((r) => r.status))`,
			site.url+`/?header=Clear-Site-Data:"*"`,
		),
		"=> 200",
	)

	only := u.connect("--only", "localhost")
	contains(t, only.js("await page.goto(%q)", site.url), "named with --only", "code: navigation_blocked")
	equal(
		t,
		only.js(
			"await page.goto(%q); await page.title()",
			strings.Replace(site.url, "127.0.0.1", "localhost", 1),
		),
		"=> Here",
	)
}

func TestAParkedProfileLosesTheNetworkOnlyWhenAllAreParked(t *testing.T) {
	t.Parallel()
	var open atomic.Int32
	site := &watched{url: serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/events" {
			fmt.Fprint(w, "<!doctype html><script>new EventSource('/events')</script>")
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "retry: 50\n\n")
		w.(http.Flusher).Flush()
		open.Add(1)
		defer open.Add(-1)
		<-r.Context().Done()
	}))}
	site.host = site.url[len("http://"):]
	u, a := managed(t, site)
	b := u.connect("--policy", "managed", "--allow", site.host, "--session", "second", "--profile", "bot")
	a.js("await page.goto(%q)", site.url)
	b.js("await page.goto(%q)", site.url)
	eventually(t, "two streams", func() bool { return open.Load() == 2 })
	contains(
		t,
		u.connect("--profile", "bot").js("page.url()"),
		"another policy",
		"code: browser_profile_busy",
	)
	contains(
		t,
		u.connect("--session", "bot", "--policy", "local").js("1"),
		"the policy managed",
		"code: session_conflict",
	)

	u.cli("end", "bot")
	contains(t, b.js("(await page.reload()).status()"), "=> 200")
	u.cli("end", "second")
	eventually(t, "the streams to be cut", func() bool { return open.Load() == 0 })
	u.person("bot").take()
	eventually(t, "the streams to come back", func() bool { return open.Load() == 2 })
}

func issueCertificate(t *testing.T, parent *tls.Certificate, names ...string) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: rand.Text()},
		DNSNames:              names,
		IsCA:                  parent == nil,
		BasicConstraintsValid: true,
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().Add(time.Hour),
	}
	if parent == nil {
		parent = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	raw, err := x509.CreateCertificate(rand.Reader, template, parent.Leaf, &key.PublicKey, parent.PrivateKey)
	must(t, err)
	leaf, _ := x509.ParseCertificate(raw)
	return tls.Certificate{Certificate: [][]byte{raw}, PrivateKey: key, Leaf: leaf}
}

func serveTLS(t *testing.T, certificate tls.Certificate) (port string) {
	server := httptest.NewUnstartedServer(pageServer(map[string]string{"/": "<title>Secure</title>"}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL[strings.LastIndexByte(server.URL, ':'):]
}

func TestAPrivateCA(t *testing.T) {
	t.Parallel()
	ca, other := issueCertificate(t, nil), issueCertificate(t, nil)
	forged := issueCertificate(t, &other, "localhost")
	// Chromium's SPKI flag alone would accept this chain.
	forged.Certificate = append(forged.Certificate, ca.Certificate[0])
	good, bad := serveTLS(t, issueCertificate(t, &ca, "localhost")), serveTLS(t, forged)
	onBothBrowsers(t, func(t *testing.T, executable string) {
		u := newUser(t)
		u.write(
			filepath.Join(u.workspace, "ca.pem"),
			"\ufeff"+strings.ReplaceAll(
				string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Certificate[0]})),
				"\n",
				"\r\n",
			),
		)
		a := u.connect("--browser-executable", executable, "--ca", "ca.pem")
		equal(
			t,
			a.js(
				"await page.goto('https://localhost%s'); await page.title() + await page.evaluate('isSecureContext')",
				good,
			),
			"=> Securetrue",
		)
		contains(t, a.js("await page.goto('https://localhost%s')", bad), "certificate is not trusted")
		contains(t, a.js("await page.goto('https://127.0.0.1%s')", good), "certificate is not trusted")
		contains(
			t,
			u.connect("--browser-executable", executable).js("await page.goto('https://localhost%s')", good),
			"certificate is not trusted",
			"--ca",
		)
	})
}

// The sites here have addresses reserved for documentation. Only the mock proxy receives them.
func TestAnUpstreamProxyWithAPassword(t *testing.T) {
	t.Parallel()
	plain := watch(t, map[string]string{"/": "<title>Through</title>"})
	upstream := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("me:p#ss")):
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.Method != http.MethodConnect:
			fmt.Fprintf(w, "<!doctype html><title>%s</title>", r.URL)
		default:
			far, _ := net.Dial("tcp", plain.host)
			defer far.Close()
			near, _, _ := w.(http.Hijacker).Hijack()
			defer near.Close()
			fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
			go func() { _, _ = io.Copy(far, near) }()
			_, _ = io.Copy(near, far)
		}
	}))
	u := newUser(t)
	u.env = []string{"HTTPS_PROXY=" + strings.Replace(upstream, "//", "//me:p%23ss@", 1)}
	a := u.connect()
	equal(t, a.js("await page.goto('http://192.0.2.1/a?b'); await page.title()"), "=> http://192.0.2.1/a?b")
	a.js("await page.evaluate(() => new Promise((done) => new WebSocket('ws://192.0.2.1/socket').onclose = done))")
	equal(t, plain.count("/socket"), 1)
	equal(t, a.js("await page.goto(%q); await page.title()", plain.url), "=> Through")

	wrong := u.connect("--proxy", strings.Replace(upstream, "//", "//me:hunter2@", 1))
	for _, scheme := range []string{"http", "https"} {
		got := wrong.js("await page.goto('%s://192.0.2.1/')", scheme)
		contains(t, got, "ERROR could not open", "refused the user name and password")
		lacks(t, got, "hunter2")
	}
}
