package browser

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"
)

func hostOf(address string) string {
	u, err := url.Parse(strings.TrimPrefix(address, "blob:"))
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(u.Hostname(), ".")
}

// isSameSite reports whether two URLs have one host, or hosts under one registered domain.
func isSameSite(a, b string) bool { return hostOf(a) != "" && siteOf(hostOf(a)) == siteOf(hostOf(b)) }

func siteOf(host string) string {
	if _, err := netip.ParseAddr(host); err == nil {
		return host
	}
	if strings.HasSuffix(host, ".localhost") {
		return "localhost"
	}
	site, err := publicsuffix.EffectiveTLDPlusOne(host)
	if err != nil {
		return host
	}
	return site
}

// isPrivateHost goes by how a host is written, because only the proxy knows what a name resolves to.
func isPrivateHost(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback() || address.IsPrivate() || address.IsUnspecified()
	}
	if !strings.Contains(host, ".") {
		return host != ""
	}
	suffixes := []string{".localhost", ".local", ".test", ".internal", ".lan", ".home.arpa"}
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(host, suffix) })
}
