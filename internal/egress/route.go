package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/proxy"

	"wheelhouse/internal/api"
	"wheelhouse/internal/task"
)

const (
	// connectTimeout is shorter than a navigation's 30 s, so that the navigation's error can name
	// the cause.
	connectTimeout = 25 * time.Second
	// nextAddressAfter is how long one address is tried before the next is dialled too.
	nextAddressAfter = 250 * time.Millisecond
)

// A connector opens connections to targets, if the rules allow them.
type connector struct {
	Options
	rules    rules
	upstream func(*url.URL) (*url.URL, error)
	// privateCA holds the network's CA, or is nil.
	privateCA *x509.CertPool
}

// Check validates a network's settings. Its error is worded for the user.
func Check(network api.Network) error {
	_, err := newConnector(Options{Network: network})
	return err
}

func newConnector(options Options) (*connector, error) {
	n := options.Network
	n.HTTPProxy, n.HTTPSProxy = withSOCKSVersion(n.HTTPProxy), withSOCKSVersion(n.HTTPSProxy)
	r := &connector{Options: options, rules: rules{managed: n.Policy == api.Managed}}
	var errAllow, errOnly, errBlock, errCA error
	r.rules.allow, errAllow = parsePatterns("--allow", n.Allow)
	r.rules.only, errOnly = parsePatterns("--only", n.Only)
	r.rules.block, errBlock = parsePatterns("--block", n.Block)
	if n.CA != "" {
		r.privateCA = x509.NewCertPool()
		if !r.privateCA.AppendCertsFromPEM([]byte(n.CA)) {
			errCA = errors.New("--ca: the file holds no certificate. Give one in PEM or DER")
		}
	}
	err := errors.Join(
		errAllow, errOnly, errBlock, errCA, checkUpstream(n.HTTPProxy), checkUpstream(n.HTTPSProxy),
	)
	if err != nil {
		return nil, api.Errorf(api.InvalidConfig, "%v", err)
	}
	r.upstream = (&httpproxy.Config{
		HTTPProxy:  n.HTTPProxy,
		HTTPSProxy: n.HTTPSProxy,
		NoProxy:    n.NoProxy,
	}).ProxyFunc()
	if r.Resolve == nil {
		r.Resolve = resolve
	}
	if r.Dial == nil {
		r.Dial = (&net.Dialer{}).DialContext
	}
	if r.Addresses == nil {
		r.Addresses = machineAddresses
	}
	return r, nil
}

// withSOCKSVersion reads socks://, which GNOME puts in ALL_PROXY, as SOCKS 5.
func withSOCKSVersion(address string) string {
	scheme, rest, found := strings.Cut(address, "://")
	if found && strings.EqualFold(scheme, "socks") {
		return "socks5://" + rest
	}
	return address
}

// checkUpstream validates an upstream proxy's URL. Its error never quotes the URL, which may
// contain a password.
func checkUpstream(address string) error {
	if address != "" && !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if address != "" && (err != nil || u.Hostname() == "" || upstreamPorts[u.Scheme] == 0) {
		return errors.New(
			"the upstream proxy (--proxy, HTTPS_PROXY, HTTP_PROXY or ALL_PROXY) must be like " +
				"http://user:password@host:3128, " +
				"with http, https or socks5 in front, and with characters such as # and / in the password written " +
				"as %23 and %2F",
		)
	}
	return nil
}

var upstreamPorts = map[string]uint16{"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}

// Transport returns an HTTP transport for wheelhouse's own requests. It uses the network's upstream
// proxy and CA, but not its rules.
func Transport(network api.Network) (*http.Transport, error) {
	r, err := newConnector(Options{Network: network})
	if err != nil {
		return nil, err
	}
	return &http.Transport{
		Proxy:                 func(req *http.Request) (*url.URL, error) { return r.upstream(req.URL) },
		DialContext:           (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:       &tls.Config{RootCAs: r.allRoots()},
		TLSHandshakeTimeout:   connectTimeout,
		ResponseHeaderTimeout: connectTimeout,
		DisableKeepAlives:     true,
	}, nil
}

func (r *connector) allRoots() *x509.CertPool {
	roots, err := x509.SystemCertPool()
	if err != nil {
		return r.privateCA
	}
	roots.AppendCertsFromPEM([]byte(r.Network.CA))
	return roots
}

func machineAddresses() (addresses []netip.Addr) {
	all, _ := net.InterfaceAddrs() // the rules recognize loopback and private ranges without this list
	for _, a := range all {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil {
			addresses = append(addresses, canonicalAddr(prefix.Addr()))
		}
	}
	return addresses
}

// A link is a connection to a site, or to an upstream proxy that takes requests with absolute URLs.
type link struct {
	*socket
	// upstreamProxy is that proxy's URL, or nil.
	upstreamProxy *url.URL
}

func (r *connector) lookUp(ctx context.Context, host string) ([]netip.Addr, error) {
	if literal, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{literal}, nil
	}
	if host == "localhost" || strings.HasSuffix(host, ".localhost") {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	}
	addresses, err := r.Resolve(ctx, host)
	if err == nil && len(addresses) == 0 {
		err = &net.DNSError{Name: host, IsNotFound: true}
	}
	return addresses, err
}

// connect opens a connection to a target, for a CONNECT tunnel or for plain requests.
func (r *connector) connect(ctx context.Context, to target, tunnel bool) (*link, error) {
	if err := r.rules.checkLists(to); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	scheme := "http"
	if tunnel {
		scheme = "https"
	}
	through, _ := r.upstream(&url.URL{Scheme: scheme, Host: to.String()}) // newConnector checked the URLs
	addresses, err := r.lookUp(ctx, to.host)
	var allowed decision
	if err == nil {
		local := localMachine{ownPort: r.Ports.has(to.port)}
		if local.ownPort || r.rules.managed {
			local.addresses = r.Addresses()
		}
		allowed, err = r.rules.checkAddresses(to, addresses, local)
	} else if through != nil {
		err = r.rules.checkUnresolved(to)
	}
	if err != nil {
		return nil, err
	}
	addresses = allowed.addresses
	// Loopback is dialled directly, because an upstream proxy would reach its own loopback.
	if through != nil &&
		(len(addresses) == 0 || !addresses[0].IsLoopback() && !addresses[0].IsUnspecified()) {
		if allowed.byNameRefusal != nil {
			return nil, allowed.byNameRefusal
		}
		l, err := r.throughUpstream(ctx, through, to, tunnel)
		if err != nil {
			return nil, &upstreamError{through.Host, err}
		}
		return l, nil
	}
	conn, err := r.dialAny(ctx, addresses, to.port)
	if err != nil {
		return nil, err
	}
	return &link{socket: newSocket(conn)}, nil
}

// dialAny tries each address in turn, without waiting long for one that is silent.
func (r *connector) dialAny(
	ctx context.Context, addresses []netip.Addr, port uint16,
) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conns, failures := make(chan net.Conn), make(chan error, len(addresses))
	try := func(address netip.Addr) {
		conn, err := r.Dial(ctx, "tcp", netip.AddrPortFrom(address, port).String())
		if err != nil {
			failures <- err
			return
		}
		select {
		case conns <- conn:
		case <-ctx.Done():
			conn.Close()
			failures <- ctx.Err()
		}
	}
	var first error
	for started, failed := 0, 0; failed < len(addresses); {
		var tryNext <-chan time.Time
		if started < len(addresses) {
			address := addresses[started]
			task.Go(func() { try(address) })
			started, tryNext = started+1, time.After(nextAddressAfter)
		}
		select {
		case conn := <-conns:
			return conn, nil
		case err := <-failures:
			failed++
			if first == nil {
				first = err
			}
		case <-tryNext:
		}
	}
	return nil, first
}

// An upstreamError is a failure of the user's own proxy.
type upstreamError struct {
	host string
	err  error
}

func (e *upstreamError) Error() string {
	return fmt.Sprintf("the upstream proxy %s failed: %v", e.host, e.err)
}

var errUpstreamLogin = errors.New(
	"it refused the user name and password, or wants one. The user can give them as http://user:password@host:port",
)

// dialer adapts Options.Dial to the SOCKS client.
type dialer func(ctx context.Context, network, address string) (net.Conn, error)

func (d dialer) Dial(network, address string) (net.Conn, error) {
	return d(context.Background(), network, address)
}

func (d dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return d(ctx, network, address)
}

// throughUpstream connects through the upstream proxy. It sends the target's name and not an
// address, because proxies filter by name.
func (r *connector) throughUpstream(
	ctx context.Context, through *url.URL, to target, tunnel bool,
) (*link, error) {
	if strings.HasPrefix(through.Scheme, "socks") {
		socks, err := proxy.FromURL(through, dialer(r.Dial))
		if err != nil {
			return nil, err
		}
		conn, err := socks.(proxy.ContextDialer).DialContext(ctx, "tcp", to.String())
		if err != nil {
			return nil, err
		}
		return &link{socket: newSocket(conn)}, nil
	}
	at, _ := parseTarget(through.Host, upstreamPorts[through.Scheme]) // Dial reports a bad address
	raw, err := r.Dial(ctx, "tcp", at.String())
	if err != nil {
		return nil, err
	}
	conn := raw
	if through.Scheme == "https" {
		conn = tls.Client(raw, &tls.Config{ServerName: at.host, RootCAs: r.allRoots()})
	}
	l := &link{socket: newSocket(conn), upstreamProxy: through}
	if !tunnel {
		return l, nil
	}
	defer context.AfterFunc(ctx, func() { raw.Close() })()
	if err := askForTunnel(l.Conn, l.in, through, to); err != nil {
		raw.Close()
		return nil, err
	}
	return l, nil
}

func askForTunnel(conn net.Conn, in *bufio.Reader, through *url.URL, to target) error {
	if _, err := fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n%s\r\n", to, loginLine(through)); err != nil {
		return err
	}
	answer, err := readHead(in)
	switch {
	case err != nil:
		return err
	case answer.status() == http.StatusProxyAuthRequired:
		return errUpstreamLogin
	case answer.status()/100 != 2:
		return fmt.Errorf("it answered HTTP %d for %s", answer.status(), to)
	}
	return nil
}

func loginLine(through *url.URL) string {
	if through.User == nil {
		return ""
	}
	password, _ := through.User.Password()
	return "Proxy-Authorization: " + basicAuth(through.User.Username(), password) + "\r\n"
}
