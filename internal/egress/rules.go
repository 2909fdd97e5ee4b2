package egress

import (
	"cmp"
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
	managed            bool
	allow, only, block patterns
}

// A localMachine is what the rules need to know about this machine.
type localMachine struct {
	addresses []netip.Addr
	// ownPort is set if wheelhouse listens on the target's port.
	ownPort bool
}

var globalIPv6 = netip.MustParsePrefix("2000::/3")

// reservedRanges lists the ranges that IANA sets aside, apart from the IPv6 ones outside globalIPv6.
var reservedRanges = sync.OnceValue(func() (prefixes []netip.Prefix) {
	for _, text := range []string{
		"0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16",
		"172.16.0.0/12", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "192.168.0.0/16",
		"198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/4", "240.0.0.0/4",
		"2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20",
	} {
		prefixes = append(prefixes, netip.MustParsePrefix(text))
	}
	return prefixes
})

func isPublic(address netip.Addr) bool {
	return (address.Is4() || globalIPv6.Contains(address)) &&
		!slices.ContainsFunc(reservedRanges(), func(p netip.Prefix) bool { return p.Contains(address) })
}

// metadataAddresses are the services that clouds offer their machines outside the link-local
// ranges. No policy reaches them, unless the user allows the address by number.
var metadataAddresses = []netip.Addr{
	netip.MustParseAddr("168.63.129.16"),   // Azure's WireServer, which is in a public range
	netip.MustParseAddr("100.100.100.200"), // Alibaba Cloud
	netip.MustParseAddr("192.0.0.192"),     // Oracle Cloud Classic
	netip.MustParseAddr("fd00:ec2::254"),   // AWS
	netip.MustParseAddr("fd00:ec2::23"),    // AWS, for the identity of an EKS pod
	netip.MustParseAddr("fd20:ce::254"),    // Google Cloud
}

// nat64Prefixes are the well-known prefix of RFC 6052 and the first local one of RFC 8215. On an
// IPv6-only network, DNS64 answers for an IPv4-only site with its address after such a prefix.
var nat64Prefixes = []netip.Prefix{
	netip.MustParsePrefix("64:ff9b::/96"),
	netip.MustParsePrefix("64:ff9b:1::/96"),
}

// withoutNAT64 returns the IPv4 address that a NAT64 address leads to, and any other as it is.
func withoutNAT64(address netip.Addr) netip.Addr {
	for _, prefix := range nat64Prefixes {
		if prefix.Contains(address) {
			return netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
		}
	}
	return address
}

// checkLists applies --block and --only. It runs before the DNS lookup, which could itself leak data.
func (r *rules) checkLists(to target) error {
	literal, err := netip.ParseAddr(to.host)
	isIn := func(list patterns) bool {
		return list.hasName(to) || err == nil && list.hasAddress(canonicalAddr(literal), to.port)
	}
	if isIn(r.block) {
		return blockedByUser(to)
	}
	if len(r.only) > 0 && !isIn(r.only) {
		return refuse("%s is not among the hosts that the user named with --only", to)
	}
	return nil
}

func blockedByUser(to target) error {
	return refuse("%s is among the hosts that the user named with --block", to)
}

// A decision says how a target may be reached.
type decision struct {
	// addresses may be dialled. IPv4 addresses come first.
	addresses []netip.Addr
	// byNameRefusal is set if a link-local or metadata address was left out, and the user allowed
	// none of the target's addresses by number. An upstream proxy is given the name, and could
	// choose the address that was left out.
	byNameRefusal error
}

// checkAddresses decides which of a target's addresses may be dialled.
//
// An address that the policy forbids refuses the whole target, unless the user allowed another
// of its addresses by number. A link-local or metadata address is only left out, because a
// machine on the local network answers multicast DNS with its fe80:: address among the others.
func (r *rules) checkAddresses(
	to target, addresses []netip.Addr, local localMachine,
) (decision, error) {
	var allowedByNumber, usable []netip.Addr
	var policyRefusal, metadataRefusal error
	for _, address := range addresses {
		address = canonicalAddr(address)
		destination := withoutNAT64(address)
		isLocal := destination.IsLoopback() || destination.IsUnspecified() ||
			slices.Contains(local.addresses, destination)
		switch {
		case isLocal && local.ownPort:
			return decision{}, refuse("%s is a port of wheelhouse itself, which no page may reach", to)
		case r.block.hasAddress(address, to.port) || r.block.hasAddress(destination, to.port):
			return decision{}, blockedByUser(to)
		case r.allow.hasAddress(address, to.port) || r.allow.hasAddress(destination, to.port):
			allowedByNumber = append(allowedByNumber, address)
			usable = append(usable, address)
		case destination.IsLinkLocalUnicast():
			metadataRefusal = refuse(
				"%s has a link-local address, where cloud machines keep their credentials", to,
			)
		case slices.Contains(metadataAddresses, destination):
			metadataRefusal = refuse(
				"%s is a cloud's metadata service, which holds the machine's credentials", to,
			)
		case !r.managed || r.allow.hasName(to):
			usable = append(usable, address)
		case isLocal || !isPublic(destination):
			policyRefusal = refuse(
				"%s is not on the public internet, and the policy is managed. "+
					"The user can permit it with --allow %[1]s",
				to,
			)
		case to.port != 80 && to.port != 443:
			policyRefusal = refuse(
				"the managed policy reaches only ports 80 and 443. The user can permit this one with --allow %s",
				to,
			)
		default:
			usable = append(usable, address)
		}
	}
	if policyRefusal != nil {
		usable = allowedByNumber
	}
	if len(usable) == 0 {
		return decision{}, cmp.Or(policyRefusal, metadataRefusal)
	}
	slices.SortStableFunc(usable, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	if len(allowedByNumber) > 0 {
		return decision{addresses: usable}, nil
	}
	return decision{addresses: usable, byNameRefusal: metadataRefusal}, nil
}

// checkUnresolved decides about a name that only an upstream proxy can resolve.
func (r *rules) checkUnresolved(to target) error {
	if r.managed && !r.allow.hasName(to) {
		return refuse(
			"%s has no address here, so the managed policy cannot tell that it is public. "+
				"The user can permit it with --allow %[1]s",
			to.host,
		)
	}
	return nil
}
