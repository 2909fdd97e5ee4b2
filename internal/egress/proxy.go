// Package egress is the HTTP proxy through which all of a browser's traffic goes.
//
//	proxy, err := egress.Start(egress.Options{Network: network, Ports: ports})
//	defer proxy.Close()
//	proxy.SetNetworkWanted(session, true) // the network is cut while no session wants it
//	// Point the browser at proxy.Address(), and give it proxy.Login().
//
// For each connection the proxy resolves the name, checks every address against the policy, and
// dials one of those same addresses. It serves no error page: a refused or failed request also
// fails in the browser, and Explain says why.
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
	// maxSockets is more than Chromium opens by itself, including idle sockets and WebSockets.
	maxSockets         = 512
	minReloginInterval = 500 * time.Millisecond
	headerTimeout      = 10 * time.Second
	// idleTimeout applies only under the managed policy, because a development server's socket can
	// be silent for longer.
	idleTimeout = 120 * time.Second

	loginName = "wheelhouse"
	// loginHost is answered by the proxy itself, so that a browser can log in with no outside
	// traffic.
	loginHost = "wheelhouse.invalid"
)

// Options configure a Proxy.
type Options struct {
	Network api.Network
	// Ports are the ports that wheelhouse listens on. The proxy adds its own.
	Ports *Ports
	// Identity is needed if the network has a CA.
	Identity *Identity

	// These replace the system's functions, if set.
	Resolve   func(ctx context.Context, host string) ([]netip.Addr, error)
	Dial      func(ctx context.Context, network, address string) (net.Conn, error)
	Addresses func() []netip.Addr
}

// A Proxy is an HTTP proxy on loopback, which asks for a password.
type Proxy struct {
	*connector
	listener   net.Listener
	password   string
	authHeader []byte // the expected Proxy-Authorization header
	lastLogin  atomic.Pointer[time.Time]
	relogin    atomic.Pointer[func(context.Context)]
	reloginMu  queue.Mutex // lets one requestRelogin run at a time
	failures   failures
	running    task.Group
	removePort func()

	mu      sync.Mutex // guards the fields below
	wanted  map[any]bool
	sockets map[net.Conn]context.CancelFunc
	// servers has the address that was last dialled for each target.
	servers map[target]netip.AddrPort
	closed  bool
}

// Start listens on a free port.
func Start(options Options) (*Proxy, error) {
	r, err := newConnector(options)
	if err != nil {
		return nil, err
	}
	secret := make([]byte, 32)
	_, _ = rand.Read(secret) // never fails
	p := &Proxy{
		connector: r,
		password:  base64.RawURLEncoding.EncodeToString(secret),
		wanted:    map[any]bool{},
		sockets:   map[net.Conn]context.CancelFunc{},
	}
	p.authHeader = []byte(basicAuth(loginName, p.password))
	p.listener, err = net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("cannot listen on loopback for the browser's traffic: %w", err)
	}
	p.removePort = options.Ports.Add(p.listener.Addr())
	p.running.Go(p.accept)
	return p, nil
}

func basicAuth(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// Address returns the proxy's host and port.
func (p *Proxy) Address() string { return p.listener.Addr().String() }

// Login returns the proxy's user name and password, and a URL that a browser can fetch to log in.
func (p *Proxy) Login() (name, password, url string) {
	return loginName, p.password, "http://" + loginHost + "/"
}

// IsAuthenticated reports whether the browser has ever given the login.
func (p *Proxy) IsAuthenticated() bool { return p.lastLogin.Load() != nil }

// OnLoginLost sets the function that makes the browser log in again. A request with no login waits
// for that function. The browser then repeats the request with the login, which its page does not
// see.
func (p *Proxy) OnLoginLost(login func(context.Context)) { p.relogin.Store(&login) }

func (p *Proxy) requestRelogin(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, headerTimeout)
	defer cancel()
	before, login := p.lastLogin.Load(), p.relogin.Load()
	if before == nil || login == nil {
		return
	}
	unlock, err := p.reloginMu.Lock(ctx)
	if err != nil {
		return
	}
	defer unlock()
	if p.lastLogin.Load() != before { // the browser has logged in while this request waited
		return
	}
	// Any local program can connect without a login, so limit how often that makes the browser
	// work.
	select {
	case <-time.After(minReloginInterval - time.Since(*before)):
		(*login)(ctx)
	case <-ctx.Done():
	}
}

// SetNetworkWanted records whether a holder, such as a session, needs the network. When none does,
// the proxy cuts every connection and refuses new ones.
func (p *Proxy) SetNetworkWanted(holder any, wants bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if wants {
		p.wanted[holder] = true
		return
	}
	delete(p.wanted, holder)
	if len(p.wanted) == 0 {
		p.cutLocked()
	}
}

func (p *Proxy) cutLocked() {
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
	p.cutLocked()
	p.mu.Unlock()
	p.running.Wait()
	p.removePort()
}

func (p *Proxy) accept() {
	for {
		conn, err := p.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // for example, out of file descriptors
			time.Sleep(50 * time.Millisecond)
			continue
		}
		p.admit(newSocket(conn))
	}
}

// Adopt serves a connection that arrived over a private channel, from a program other than a
// browser. It needs no login, and a failure is explained in the response's body.
func (p *Proxy) Adopt(conn net.Conn) {
	client := newSocket(conn)
	client.adopted = true
	p.admit(client)
}

func (p *Proxy) admit(client *socket) {
	ctx, cancel := context.WithCancel(context.Background())
	p.mu.Lock()
	// A few sockets over the limit are accepted, so that their requests can be told of the limit.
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

// serve handles one connection from the browser. All its requests go to one target.
func (p *Proxy) serve(ctx context.Context, browser *socket) {
	_ = browser.SetReadDeadline(time.Now().Add(headerTimeout)) // fails only once closed
	first, err := readRequest(browser.in)
	if err != nil {
		return
	}
	_ = browser.SetReadDeadline(time.Time{})
	switch {
	case !p.authorizes(browser, first):
		if first.to.host != loginHost && first.get("proxy-authorization") == "" {
			p.requestRelogin(ctx)
		}
		browser.writeHead(
			"407 Proxy Authentication Required",
			`Proxy-Authenticate: Basic realm="wheelhouse"`,
			"Content-Length: 0",
			"Connection: close",
		)
		return
	case first.to.host == loginHost:
		p.lastLogin.Store(new(time.Now()))
		browser.writeHead("204 No Content", "Cache-Control: no-store", "Connection: close")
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
	return from.adopted ||
		subtle.ConstantTimeCompare([]byte(r.get("proxy-authorization")), p.authHeader) == 1
}

func (p *Proxy) open(ctx context.Context, r *request) (*link, error) {
	p.mu.Lock()
	wanted, sockets := len(p.wanted) > 0, len(p.sockets)
	p.mu.Unlock()
	switch {
	case !wanted:
		return nil, refuse("the session is parked, and has no network")
	case sockets > maxSockets:
		return nil, refuse(
			"the browser has %d connections open, which is the limit. Close some tabs", maxSockets,
		)
	}
	site, err := p.connect(ctx, r.to, r.method == "CONNECT")
	if err == nil {
		p.noteServer(r.to, site)
	}
	return site, err
}

// fail answers so that the browser reports a network error, and does not retry. The browser would
// show any well-formed response to a plain request as the site's own, so this one has two
// Content-Length headers.
func (p *Proxy) fail(browser *socket, to target, err error) {
	failure := p.failures.add(to, err)
	status := "502 Bad Gateway"
	if failure.Blocked {
		status = "403 Forbidden"
	}
	if why := cmp.Or(failure.Reason, failure.NetError) + "\n"; browser.adopted {
		browser.writeHead(status, fmt.Sprint("Content-Length: ", len(why)), "Connection: close")
		_, _ = io.WriteString(browser, why) // it may have gone
	} else {
		browser.writeHead(status, "Content-Length: 0", "Content-Length: 1", "Connection: close")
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

// Serves reports whether a URL is on one of wheelhouse's own ports, at localhost or a loopback
// address.
func (p *Ports) Serves(u *url.URL) bool {
	to, ok := targetOfURL(u)
	address, _ := netip.ParseAddr(to.host)
	return ok && p.has(to.port) && (to.host == "localhost" || address.IsLoopback())
}

func (p *Ports) has(port uint16) bool {
	_, listed := p.ports.Load(port)
	return listed
}
