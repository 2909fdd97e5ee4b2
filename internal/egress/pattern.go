package egress

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

// A pattern is one entry of --allow, --only or --block: a name, or a range of addresses.
type pattern struct {
	// name may start with "*.", for every host under it.
	name   string
	prefix netip.Prefix
	// port is zero for any.
	port uint16
}

var hostName = regexp.MustCompile(`^(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

// parsePattern reads HOST, HOST:PORT, *.HOST or a CIDR range. It also accepts a site's URL, as
// people paste them.
func parsePattern(text string) (p pattern, err error) {
	bad := fmt.Errorf(
		"%q is not a host, a host and port, or a range. Write it as example.com, *.example.com, localhost:3000 "+
			"or 10.0.0.0/8",
		text,
	)
	host := strings.ToLower(strings.TrimSpace(text))
	if prefix, err := netip.ParsePrefix(host); err == nil {
		return pattern{prefix: prefix.Masked()}, nil
	}
	if _, rest, isURL := strings.Cut(host, "://"); isURL {
		host = rest
	}
	host = strings.TrimSuffix(host, "/")
	if name, port, err := net.SplitHostPort(host); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return p, bad
		}
		host, p.port = name, uint16(number)
	}
	if address, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		address = canonicalAddr(address)
		p.prefix = netip.PrefixFrom(address, address.BitLen())
		return p, nil
	}
	p.name, err = idna.ToASCII(strings.TrimSuffix(host, "."))
	if err != nil || !hostName.MatchString(p.name) {
		return p, bad
	}
	return p, nil
}

// canonicalAddr removes an IPv4-in-IPv6 mapping and a zone, which could disguise an address.
func canonicalAddr(address netip.Addr) netip.Addr { return address.Unmap().WithZone("") }

type patterns []pattern

func parsePatterns(flag string, texts []string) (parsed patterns, err error) {
	for _, text := range texts {
		p, err := parsePattern(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		parsed = append(parsed, p)
	}
	return parsed, nil
}

func (ps patterns) hasName(to target) bool {
	for _, p := range ps {
		suffix, wild := strings.CutPrefix(p.name, "*")
		if (p.port == 0 || p.port == to.port) && p.name != "" &&
			(p.name == to.host || wild && strings.HasSuffix(to.host, suffix)) {
			return true
		}
	}
	return false
}

func (ps patterns) hasAddress(address netip.Addr, port uint16) bool {
	for _, p := range ps {
		if (p.port == 0 || p.port == port) && p.prefix.Contains(address) {
			return true
		}
	}
	return false
}

// A target is a host, in lower case and without brackets or a final dot, and a port.
type target struct {
	host string
	port uint16
}

func parseTarget(authority string, fallback uint16) (target, bool) {
	host, port, err := net.SplitHostPort(authority)
	if err != nil {
		host, port = strings.Trim(authority, "[]"), strconv.Itoa(int(fallback))
	}
	number, err := strconv.ParseUint(port, 10, 16)
	to := target{strings.TrimSuffix(strings.ToLower(host), "."), uint16(number)}
	return to, err == nil && to.port != 0 && to.host != "" && len(to.host) < 256
}

func (t target) String() string { return net.JoinHostPort(t.host, strconv.Itoa(int(t.port))) }
