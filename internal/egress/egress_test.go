package egress

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"wheelhouse/internal/api"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A fakeNetwork has made-up names and addresses, and never opens a real connection.
type fakeNetwork struct {
	names  map[string]string
	mu     sync.Mutex // guards asked and dialed
	asked  []string
	dialed []string
	// serve acts as the site at every address except down.
	serve func(net.Conn)
	down  string
}

func (w *fakeNetwork) options(network api.Network) Options {
	return Options{
		Network:   network,
		Ports:     &Ports{},
		Addresses: func() []netip.Addr { return []netip.Addr{netip.MustParseAddr("93.184.0.9")} },
		Resolve: func(_ context.Context, host string) (addresses []netip.Addr, _ error) {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.asked = append(w.asked, host)
			for text := range strings.FieldsSeq(w.names[host]) {
				addresses = append(addresses, netip.MustParseAddr(text))
			}
			return addresses, nil
		},
		Dial: func(_ context.Context, _, address string) (net.Conn, error) {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.dialed = append(w.dialed, address)
			if address == w.down {
				return nil, errors.New("connection refused")
			}
			near, far := net.Pipe()
			if w.serve != nil {
				go func() { defer far.Close(); w.serve(far) }()
			}
			return near, nil
		},
	}
}

func TestWhatIsDialled(t *testing.T) {
	names := map[string]string{
		"public.test":   "2606:2800::1 93.184.0.1",
		"mixed.test":    "93.184.0.1 10.0.0.1",
		"inner.test":    "10.0.0.1",
		"a.inner.test":  "10.0.0.2",
		"metadata.test": "169.254.169.254",
		"self.test":     "93.184.0.9",
		"xn--fsq.test":  "10.0.0.3",
	}
	managed := func(allow ...string) api.Network { return api.Network{Policy: api.Managed, Allow: allow} }
	type row struct {
		network  api.Network
		to, want string
	}
	rows := []row{
		{managed(), "public.test:443", "93.184.0.1:443"},
		{managed(), "PUBLIC.test.:80", "93.184.0.1:80"},
		{managed(), "[2606:2800::1]:443", "[2606:2800::1]:443"},
		{managed(), "public.test:8080", "only ports 80 and 443"},
		{managed(), "mixed.test:443", "not on the public internet"},
		{managed(), "self.test:443", "not on the public internet"},
		{managed(), "app.localhost:80", "--allow app.localhost:80"},
		{managed("inner.test"), "inner.test:8080", "10.0.0.1:8080"},
		{managed("https://Inner.test:81/"), "inner.test:81", "10.0.0.1:81"},
		{managed("inner.test:81"), "inner.test:82", "not on the public internet"},
		{managed("inner.test"), "a.inner.test:80", "not on the public internet"},
		{managed("*.inner.test"), "a.inner.test:80", "10.0.0.2:80"},
		{managed("例.test"), "xn--fsq.test:80", "10.0.0.3:80"},
		{managed("10.0.0.0/24"), "inner.test:5", "10.0.0.1:5"},
		{managed("[::1]:3000"), "localhost:3000", "[::1]:3000"},
		{managed("metadata.test"), "metadata.test:80", "link-local"},
		{managed("127.0.0.1"), "127.0.0.1:7000", "wheelhouse itself"},
		{api.Network{}, "inner.test:1", "10.0.0.1:1"},
		{api.Network{}, "inner.test:7000", "10.0.0.1:7000"},
		{api.Network{}, "deep.app.localhost:3000", "127.0.0.1:3000"},
		{api.Network{}, "metadata.test:80", "link-local"},
		{api.Network{}, "[::ffff:169.254.169.254]:80", "link-local"},
		{api.Network{}, "[fe80::1%eth0]:80", "link-local"},
		{api.Network{Allow: []string{"169.254.1.0/24"}}, "169.254.1.1:80", "169.254.1.1:80"},
		{api.Network{Only: []string{"public.test"}}, "public.test:443", "93.184.0.1:443"},
		{api.Network{Only: []string{"public.test"}}, "93.184.0.1:443", "--only"},
		{api.Network{Only: []string{"*.inner.test"}}, "evil-inner.test:443", "--only"},
		{
			api.Network{Policy: api.Managed, Only: []string{"inner.test"}},
			"inner.test:443",
			"not on the public internet",
		},
		{api.Network{HTTPProxy: "proxy.test:3128"}, "public.test:80", "proxy.test:3128"},
		{api.Network{HTTPProxy: "proxy.test:3128"}, "unknown.test:80", "proxy.test:3128"},
		{api.Network{HTTPProxy: "proxy.test:3128"}, "app.localhost:80", "127.0.0.1:80"},
		{api.Network{HTTPProxy: "proxy.test:3128"}, "metadata.test:80", "link-local"},
		{api.Network{HTTPProxy: "proxy.test:3128", NoProxy: ".inner.test"}, "a.inner.test:80", "10.0.0.2:80"},
		{
			api.Network{HTTPProxy: "proxy.test:3128", Policy: api.Managed},
			"unknown.test:80",
			"cannot tell that it is public",
		},
	}
	for _, own := range []string{
		"localhost", "127.9.9.9", "[::1]", "0.0.0.0", "[::]", "[::ffff:127.0.0.1]", "self.test",
	} {
		rows = append(rows, row{api.Network{}, own + ":7000", "wheelhouse itself"})
	}
	for address := range strings.FieldsSeq(`0.1.2.3 10.9.9.9 100.64.0.1 127.0.0.1 172.31.0.1 192.0.0.1 192.0.2.1 192.88.99.1 192.168.1.1 198.19.0.1 198.51.100.1
		203.0.113.1 224.0.0.1 255.255.255.255 [::1] [fc00::1] [ff02::1] [64:ff9b::a00:1] [::ffff:10.0.0.1] [2001::1] [2001:db8::1] [2002:a00:1::] [3fff::1]`) {
		rows = append(rows, row{managed(), address + ":443", "not on the public internet"})
	}
	for _, row := range rows {
		w := &fakeNetwork{names: names}
		r, err := newConnector(w.options(row.network))
		if err != nil {
			t.Fatal(err)
		}
		r.Ports.Add(&net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 7000})
		to, _ := parseTarget(row.to, 0)
		_, err = r.connect(t.Context(), to, false)
		_, refused := errors.AsType[*Refusal](err)
		if refused && len(w.dialed) == 0 && strings.Contains(err.Error(), row.want) &&
			!strings.HasPrefix(row.want, "1") {
			if row.want == "--only" && len(w.asked) > 0 {
				t.Errorf("%s was looked up", row.to)
			}
		} else if err != nil ||
			w.dialed[0] != row.want {
			t.Errorf("%+v: dialled %v, %v", row, w.dialed, err)
		}
	}
}

func TestEachAddressIsTriedInTurn(t *testing.T) {
	w := &fakeNetwork{down: "127.0.0.1:3000"}
	r, _ := newConnector(w.options(api.Network{}))
	_, err := r.connect(t.Context(), target{"localhost", 3000}, true)
	if err != nil || fmt.Sprint(w.dialed) != "[127.0.0.1:3000 [::1]:3000]" {
		t.Error(w.dialed, err)
	}
}

func TestBadSettingsAreNamedAndNoPasswordIsShown(t *testing.T) {
	for want, network := range map[string]api.Network{
		`--allow: "a b"`: {Allow: []string{"a b"}},
		`--only: "x:0"`:  {Only: []string{"x:0"}},
		`"10.0.0.0/33"`:  {Allow: []string{"10.0.0.0/33"}},
		`"*"`:            {Allow: []string{"*"}},
		"no certificate": {CA: "text"},
		"upstream proxy": {HTTPSProxy: "ftp://u:hunter2@h"},
		"%23":            {HTTPProxy: "http://u:hunter2#@h:1"},
	} {
		err := Check(network)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", want, err)
		}
	}
}

// exchange sends requests on one connection, with the proxy's login, and returns all that comes
// back.
func exchange(t *testing.T, p *Proxy, answers []string, requests ...string) string {
	conn, err := net.Dial("tcp", p.Address())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	var got []byte
	for i, request := range requests {
		fmt.Fprint(conn, strings.Replace(request, "LOGIN", "Proxy-Authorization: "+string(p.authHeader), 1))
		if i < len(answers) {
			part := make([]byte, len(answers[i]))
			n, _ := io.ReadFull(conn, part)
			got = append(got, part[:n]...)
		}
	}
	rest, _ := readHead(bufio.NewReader(conn))
	if rest != nil {
		got = append(got, rest.raw...)
	}
	return string(got)
}

func start(t *testing.T, w *fakeNetwork, network api.Network) *Proxy {
	w.names = map[string]string{"site.test": "93.184.0.1"}
	p, err := Start(w.options(network))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	p.SetNetworkWanted(t, true)
	return p
}

func TestMessagesPassAsTheyAre(t *testing.T) {
	answers := []string{
		"HTTP/1.1 200 Très bien\r\nodd Header : x\r\ncontent-length: 2\r\n\r\nhi",
		"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n",
		"HTTP/1.1 304\r\nContent-Length: 99\r\n\r\n",
		"HTTP/1.1 200 OK\nTransfer-Encoding: chunked\n\n2;x\r\nhi\r\n0\r\nTrailer: 1\r\n\r\n",
		"HTTP/1.0 200 OK\r\n\r\nuntil the end",
	}
	heard := make(chan string, len(answers))
	w := &fakeNetwork{serve: func(conn net.Conn) {
		in := bufio.NewReader(conn)
		for _, answer := range answers {
			h, _ := readHead(in)
			var body strings.Builder
			_ = h.copyBody(&body, in, false)
			heard <- string(h.raw) + body.String()
			fmt.Fprint(conn, "HTTP/1.1 100 Continue\r\n\r\n"+answer)
		}
	}}
	get := "GET http://site.test/ HTTP/1.1\r\nLOGIN\r\n\r\n"
	got := exchange(
		t,
		start(t, w, api.Network{}),
		answers,
		"POST http://site.test/100%?a=|{} HTTP/1.1\r\nProxy-Connection: keep-alive\r\nLOGIN\r\nx-Case: 1\r\nContent-Length: 3\r\n\r\nabc",
		strings.Replace(get, "GET", "HEAD", 1),
		get,
		get,
		get,
	)
	if got != strings.Join(answers, "") || len(w.dialed) != 1 {
		t.Errorf("%q over %v", got, w.dialed)
	}
	if first := <-heard; first != "POST /100%?a=|{} HTTP/1.1\r\nConnection: keep-alive\r\nx-Case: 1\r\nContent-Length: 3\r\n\r\nabc" {
		t.Errorf("%q", first)
	}
}

func TestRefusals(t *testing.T) {
	w := &fakeNetwork{serve: func(conn net.Conn) {
		for in := bufio.NewReader(conn); ; {
			h, err := readHead(in)
			if err != nil {
				return
			}
			fmt.Fprintf(conn, "HTTP/1.1 %s\r\nContent-Length: 0\r\n\r\n", h.get("answer"))
		}
	}}
	p := start(t, w, api.Network{Policy: api.Managed})
	const fine = "GET http://site.test/ HTTP/1.1\r\nLOGIN\r\nAnswer: 200\r\n\r\n"
	for request, want := range map[string]string{
		"GET http://site.test/ HTTP/1.1\r\n\r\n":                                  "HTTP/1.1 407",
		"CONNECT site.test:443 HTTP/1.1\r\nProxy-Authorization: Basic eA\r\n\r\n": "HTTP/1.1 407",
		"CONNECT 10.0.0.1:443 HTTP/1.1\r\nLOGIN\r\n\r\n":                          "HTTP/1.1 403",
		"GET http://nowhere.test/ HTTP/1.1\r\nLOGIN\r\n\r\n":                      "HTTP/1.1 502",
		strings.Replace(fine, "200", "407", 1):                                    "HTTP/1.1 502",
	} {
		if got := exchange(t, p, nil, request); !strings.HasPrefix(got, want) {
			t.Errorf("%q: %q", request, got)
		}
	}
	message, failure := p.Explain(
		"wss://10.0.0.1/x",
		"failed: net::ERR_TUNNEL_CONNECTION_FAILED",
	)
	if message != "failed: net::ERR_BLOCKED_BY_CLIENT" || !failure.Blocked {
		t.Error(message, failure)
	}
	answer := "HTTP/1.1 200\r\nContent-Length: 0\r\n\r\n"
	if got := exchange(t, p, []string{answer}, fine, strings.Replace(fine, "site.test", "10.0.0.1", 1)); got != answer {
		t.Errorf("a connection was used for a second site: %q", got)
	}

	p.SetNetworkWanted("another session", true)
	p.SetNetworkWanted(t, false)
	if got := exchange(t, p, nil, fine); got != answer {
		t.Errorf("while one holder wants it: %q", got)
	}
	p.SetNetworkWanted("another session", false)
	if got := exchange(t, p, nil, fine); !strings.HasPrefix(got, "HTTP/1.1 403") {
		t.Errorf("while none does: %q", got)
	}
}
