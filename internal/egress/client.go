package egress

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
)

// This file lets wheelhouse itself make requests for a session, under the rules of the session's proxy.

// maxKnownServers bounds the targets whose address a proxy remembers.
const maxKnownServers = 1000

// ClientTransport returns a transport that can reach what the browser can, and nothing else. It trusts
// the network's CA. With ignoreCertificates it trusts any server.
func (p *Proxy) ClientTransport(ignoreCertificates bool) *http.Transport {
	return &http.Transport{
		DialContext: p.dialForClient,
		TLSClientConfig: &tls.Config{
			RootCAs:            p.allRoots(),
			InsecureSkipVerify: ignoreCertificates, //nolint:gosec // as asked
		},
		DisableKeepAlives: true,
	}
}

// dialForClient opens a tunnel even for plain HTTP, so an upstream proxy must allow CONNECT to that port.
func (p *Proxy) dialForClient(ctx context.Context, _, address string) (net.Conn, error) {
	to, isValid := parseTarget(address, 0)
	if !isValid {
		return nil, fmt.Errorf("%.100q is not a host and a port", address)
	}
	site, err := p.open(ctx, &request{method: "CONNECT", to: to})
	if err != nil {
		return nil, err
	}
	return site, nil
}

func (p *Proxy) noteServer(to target, site *link) {
	address, _ := netip.ParseAddrPort(site.RemoteAddr().String()) // an injected dialer may give none
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.servers == nil || len(p.servers) >= maxKnownServers {
		p.servers = map[target]netip.AddrPort{}
	}
	p.servers[to] = address
}

// ServerOf returns the address that the proxy last dialled for a URL's host and port, or the zero value.
// With an upstream proxy, that is the upstream's address.
func (p *Proxy) ServerOf(address string) netip.AddrPort {
	u, err := url.Parse(address)
	if err != nil {
		return netip.AddrPort{}
	}
	to, _ := targetOfURL(u)
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.servers[to]
}

func targetOfURL(u *url.URL) (_ target, isValid bool) {
	if u.Scheme == "https" {
		return parseTarget(u.Host, 443)
	}
	return parseTarget(u.Host, 80)
}
