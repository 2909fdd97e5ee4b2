package egress

import (
	"fmt"
	"net/netip"
	"slices"
	"sync"
)

// A Refusal is a connection that the rules forbid.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

func refuse(format string, args ...any) error { return &Refusal{fmt.Sprintf(format, args...)} }

// rules are a policy with its lists. They do no I/O.
type rules struct {
	managed     bool
	allow, only patterns
}

// surroundings are what the rules need to know of this machine.
type surroundings struct {
	addresses []netip.Addr
	// ownPort is set if wheelhouse listens on the target's port.
	ownPort bool
}

var globalIPv6 = netip.MustParsePrefix("2000::/3")

// special lists the ranges that IANA sets aside, apart from the IPv6 ones outside globalIPv6.
var special = sync.OnceValue(func() (prefixes []netip.Prefix) {
	for _, text := range []string{
		"0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12", "192.0.0.0/24", "192.0.2.0/24",
		"192.88.99.0/24", "192.168.0.0/16", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/4", "240.0.0.0/4",
		"2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20",
	} {
		prefixes = append(prefixes, netip.MustParsePrefix(text))
	}
	return prefixes
})

func isPublic(address netip.Addr) bool {
	return (address.Is4() || globalIPv6.Contains(address)) && !slices.ContainsFunc(special(), func(p netip.Prefix) bool { return p.Contains(address) })
}

// admits judges what needs no lookup, which could itself carry data out.
func (r *rules) admits(to target) error {
	literal, err := netip.ParseAddr(to.host)
	if len(r.only) > 0 && !r.only.hasName(to) && (err != nil || !r.only.hasAddress(plain(literal), to.port)) {
		return refuse("%s is not among the hosts that the user named with --only", to)
	}
	return nil
}

// judge returns those of a target's addresses that may be dialled, IPv4 first.
// One forbidden address refuses them all, unless the user allowed another by number.
func (r *rules) judge(to target, addresses []netip.Addr, here surroundings) ([]netip.Addr, error) {
	var allowed, all []netip.Addr
	var refusal error
	for _, address := range addresses {
		address = plain(address)
		isHere := address.IsLoopback() || address.IsUnspecified() || slices.Contains(here.addresses, address)
		all = append(all, address)
		switch {
		case isHere && here.ownPort:
			return nil, refuse("%s is a port of wheelhouse itself, which no page may reach", to)
		case r.allow.hasAddress(address, to.port):
			allowed = append(allowed, address)
		case address.IsLinkLocalUnicast():
			refusal = refuse("%s has a link-local address, where cloud machines keep their credentials", to)
		case !r.managed || r.allow.hasName(to):
		case isHere || !isPublic(address):
			refusal = refuse("%s is not on the public internet, and the policy is managed. The user can permit it with --allow %[1]s", to)
		case to.port != 80 && to.port != 443:
			refusal = refuse("the managed policy reaches only ports 80 and 443. The user can permit this one with --allow %s", to)
		}
	}
	if refusal != nil {
		if all = allowed; len(all) == 0 {
			return nil, refusal
		}
	}
	slices.SortStableFunc(all, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	return all, nil
}

// unresolved judges a name that only an upstream proxy can look up.
func (r *rules) unresolved(to target) error {
	if r.managed && !r.allow.hasName(to) {
		return refuse("%s has no address here, so the managed policy cannot tell that it is public. The user can permit it with --allow %[1]s", to.host)
	}
	return nil
}
