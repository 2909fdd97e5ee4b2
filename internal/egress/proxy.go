// Package egress is the one way by which a browser reaches the network.
//
//	proxy, err := egress.Start(egress.Options{Network: network, Ports: ports})
//	defer proxy.Close()
//	proxy.Want(session, true) // it is cut while nobody wants it
//	// Point the browser at proxy.Address(), and give it proxy.Login().
//
// For each connection it resolves the name, judges every address, and dials one
// that it judged. It serves no error page: a refused or failed request fails in
// the browser too, and Failure says why.
package egress

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/queue"
	"wheelhouse/internal/task"
)

const (
	// maxSockets is above what Chromium opens by itself, idle ones and WebSockets included.
	maxSockets    = 512
	remindEvery   = 500 * time.Millisecond
	headerTimeout = 10 * time.Second
	// idleTimeout applies under the managed policy. A development server's socket is silent for longer.
	idleTimeout = 120 * time.Second

	user = "wheelhouse"
	// greetingHost is answered by the proxy itself, so that a browser can learn the login with no traffic.
	greetingHost = "wheelhouse.invalid"
)

// Options configure a Proxy.
type Options struct {
	Network api.Network
	// Ports are wheelhouse's own. The proxy adds its port to them.
	Ports *Ports
	// Identity is needed if the network has a CA.
	Identity *Identity

	// These stand in for the system's, if set.
	Resolve   func(ctx context.Context, host string) ([]netip.Addr, error)
	Dial      func(ctx context.Context, network, address string) (net.Conn, error)
	Addresses func() []netip.Addr
}

// A Proxy is an HTTP proxy on loopback, which asks for a password.
type Proxy struct {
	*route
	listener  net.Listener
	password  string
	expected  []byte // the header that carries it
	greeted   atomic.Pointer[time.Time]
	greeter   atomic.Pointer[func(context.Context)]
	reminding queue.Keyed[struct{}]
	failures  failures
	running   task.Group
	unlist    func()

	mu      sync.Mutex
	wanted  map[any]bool
	sockets map[net.Conn]context.CancelFunc
	closed  bool
}

// Start listens on a free port.
func Start(options Options) (*Proxy, error) {
	r, err := newRoute(options)
	if err != nil {
		return nil, err
	}
	secret := make([]byte, 32)
	_, _ = rand.Read(secret) // never fails
	p := &Proxy{
		route:    r,
		password: base64.RawURLEncoding.EncodeToString(secret),
		wanted:   map[any]bool{},
		sockets:  map[net.Conn]context.CancelFunc{},
	}
	p.expected = []byte(basic(user, p.password))
	p.listener, err = net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("cannot listen on loopback for the browser's traffic: %w", err)
	}
	p.unlist = options.Ports.Add(p.listener.Addr())
	p.running.Go(p.accept)
	return p, nil
}

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// Address returns the proxy's host and port.
func (p *Proxy) Address() string { return p.listener.Addr().String() }

// Login returns what the proxy asks for, and an address at which a browser can give it.
func (p *Proxy) Login() (name, password, url string) {
	return user, p.password, "http://" + greetingHost + "/"
}

// IsAuthenticated reports whether the browser has ever given the login.
func (p *Proxy) IsAuthenticated() bool { return p.greeted.Load() != nil }

// OnLoginLost sets how to have the browser give the login again. A request that comes
// without one waits for that, and the browser then repeats it with the login, unseen by its page.
func (p *Proxy) OnLoginLost(greet func(context.Context)) { p.greeter.Store(&greet) }

func (p *Proxy) remind(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, headerTimeout)
	defer cancel()
	before, greet := p.greeted.Load(), p.greeter.Load()
	ticket := p.reminding.Join(struct{}{})
	defer ticket.Leave()
	if before == nil || greet == nil || ticket.Wait(ctx) != nil || p.greeted.Load() != before {
		return
	}
	select { // any program here can come without a login, and must not keep the browser busy by it
	case <-time.After(remindEvery - time.Since(*before)):
		(*greet)(ctx)
	case <-ctx.Done():
	}
}

// SetNetworkWanted says whether a holder needs the network. When none does, every connection is cut and no new one made.
func (p *Proxy) SetNetworkWanted(holder any, wants bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if wants {
		p.wanted[holder] = true
	} else if delete(p.wanted, holder); len(p.wanted) == 0 {
		p.cut()
	}
}

func (p *Proxy) cut() {
	for conn, cancel := range p.sockets {
		cancel()
		conn.Close()
	}
}

// Close cuts every connection, and waits for them to end.
func (p *Proxy) Close() {
	p.listener.Close()
	p.mu.Lock()
	p.closed = true
	p.cut()
	p.mu.Unlock()
	p.running.Wait()
	p.unlist()
}

func (p *Proxy) accept() {
	for {
		conn, err := p.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // out of descriptors, perhaps
			time.Sleep(50 * time.Millisecond)
			continue
		}
		p.admit(newSocket(conn))
	}
}

// Adopt serves a connection that came by a private way, from a program other than a browser. It needs no login, and is told why it fails.
func (p *Proxy) Adopt(conn net.Conn) {
	client := newSocket(conn)
	client.adopted = true
	p.admit(client)
}

func (p *Proxy) admit(client *socket) {
	ctx, cancel := context.WithCancel(context.Background())
	p.mu.Lock()
	// Some room is kept above the limit, to say that it was reached.
	p.sockets[client] = cancel
	if p.closed || len(p.sockets) > maxSockets+32 {
		client.Close()
	}
	p.mu.Unlock()
	p.running.Go(func() {
		p.serve(ctx, client)
		cancel()
		client.Close()
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.sockets, client)
	})
}

// serve handles one connection of the browser's, which leads to one target.
func (p *Proxy) serve(ctx context.Context, browser *socket) {
	_ = browser.SetReadDeadline(time.Now().Add(headerTimeout)) // fails only once closed
	first, err := readRequest(browser.in)
	if err != nil {
		return
	}
	_ = browser.SetReadDeadline(time.Time{})
	switch {
	case !p.authorizes(browser, first):
		if first.to.host != greetingHost && first.get("proxy-authorization") == "" {
			p.remind(ctx)
		}
		browser.say(
			"407 Proxy Authentication Required",
			`Proxy-Authenticate: Basic realm="wheelhouse"`,
			"Content-Length: 0",
			"Connection: close",
		)
		return
	case first.to.host == greetingHost:
		p.greeted.Store(new(time.Now()))
		browser.say("204 No Content", "Cache-Control: no-store", "Connection: close")
		return
	}
	site, err := p.open(ctx, first)
	if err != nil {
		p.fail(browser, first.to, err)
		return
	}
	defer site.Close()
	defer context.AfterFunc(ctx, func() { site.Close() })()
	if p.rules.managed {
		defer closeWhenIdle(browser, site.socket)()
	}
	if first.method == "CONNECT" {
		p.tunnel(ctx, browser, site, first)
	} else {
		p.forward(browser, site, first)
	}
}

func (p *Proxy) authorizes(from *socket, r *request) bool {
	return from.adopted || subtle.ConstantTimeCompare([]byte(r.get("proxy-authorization")), p.expected) == 1
}

func (p *Proxy) open(ctx context.Context, r *request) (*link, error) {
	p.mu.Lock()
	wanted, sockets := len(p.wanted) > 0, len(p.sockets)
	p.mu.Unlock()
	switch {
	case !wanted:
		return nil, refuse("the session is parked, and has no network")
	case sockets > maxSockets:
		return nil, refuse("the browser has %d connections open, which is the limit. Close some tabs", maxSockets)
	}
	return p.connect(ctx, r.to, r.method == "CONNECT")
}

// fail answers so that the browser reports a network error, and does not try again. It would show
// any well-formed answer to a plain request as the site's own, so this one has two lengths.
func (p *Proxy) fail(browser *socket, to target, err error) {
	failure := p.failures.add(to, err)
	status := "502 Bad Gateway"
	if failure.Blocked {
		status = "403 Forbidden"
	}
	if why := cmp.Or(failure.Reason, failure.NetError) + "\n"; browser.adopted {
		browser.say(status, fmt.Sprint("Content-Length: ", len(why)), "Connection: close")
		_, _ = io.WriteString(browser, why) // it may have gone
	} else {
		browser.say(status, "Content-Length: 0", "Content-Length: 1", "Connection: close")
	}
	browser.drain()
}

// Ports is the set of ports on which wheelhouse listens. The zero value is ready.
type Ports struct{ ports sync.Map }

// Add lists a listener's port until remove is called.
func (p *Ports) Add(address net.Addr) (remove func()) {
	port := address.(*net.TCPAddr).AddrPort().Port()
	p.ports.Store(port, address)
	return func() { p.ports.CompareAndDelete(port, address) }
}

// Serves reports whether an address is one of wheelhouse's own, by the names that its servers answer to.
func (p *Ports) Serves(u *url.URL) bool {
	to, ok := parseTarget(u.Host, map[bool]uint16{true: 443, false: 80}[u.Scheme == "https"])
	address, _ := netip.ParseAddr(to.host)
	return ok && p.has(to.port) && (to.host == "localhost" || address.IsLoopback())
}

func (p *Ports) has(port uint16) bool {
	_, listed := p.ports.Load(port)
	return listed
}
