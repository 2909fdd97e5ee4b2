package egress

import (
	"context"
	"net"
	"net/netip"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"
)

// resolve looks a name up as other programs on this machine do.
//
// On Linux, a Go binary without cgo reads only /etc/hosts and DNS, so it misses the .local names
// that multicast DNS answers. The getent program asks the C library, which knows them.
func resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if runtime.GOOS == "linux" && strings.HasSuffix(host, ".local") {
		if addresses := getent(ctx, host); len(addresses) > 0 {
			return addresses, nil
		}
	}
	return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
}

// getentSlots bounds the getent processes that pages can have running at once.
var getentSlots = make(chan struct{}, 4)

// getent returns no addresses if the name is unknown or the program is missing.
func getent(ctx context.Context, host string) []netip.Addr {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	select {
	case getentSlots <- struct{}{}:
		defer func() { <-getentSlots }()
	case <-ctx.Done():
		return nil
	}
	output, err := exec.CommandContext(ctx, "getent", "ahosts", "--", host).Output()
	if err != nil {
		return nil
	}
	var addresses []netip.Addr
	for line := range strings.Lines(string(output)) {
		first, _, _ := strings.Cut(line, " ")
		address, err := netip.ParseAddr(first)
		if err == nil && !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}
