package logins

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"golang.org/x/net/publicsuffix"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/browser/driver"
)

const (
	maxSites = 100
	// MaxOrigins bounds the origins whose storage one transfer has.
	MaxOrigins = 500
	// maxNamedHosts bounds the hosts that one line of a report names.
	maxNamedHosts = 8
)

// A Site is a host with its subdomains.
type Site struct {
	Host string
	// origins are those at which it is likely to have storage.
	origins []string
}

// Sites limit a transfer. None stands for all.
type Sites []Site

// hostOf returns the host of a URL, a host or a cookie's domain, or "" if it has none.
func hostOf(text string) string {
	parsed, err := parseAddress(text)
	if err != nil {
		return ""
	}
	return strings.Trim(parsed.Hostname(), ".")
}

func parseAddress(text string) (*whatwg.Url, error) {
	text = strings.TrimLeft(strings.TrimSpace(text), "*.")
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	return whatwg.Parse(text)
}

func isAddress(host string) bool { return net.ParseIP(strings.Trim(host, "[]")) != nil }

// ParseSites reads hosts, or addresses from which it takes the host.
func ParseSites(names []string) (sites Sites, err error) {
	if len(names) > maxSites {
		return nil, api.Errorf(api.InvalidArgument, "--site can name at most %d sites", maxSites)
	}
	for _, name := range names {
		host := hostOf(name)
		if host == "" || strings.Contains(host, "*") {
			return nil, api.Errorf(api.InvalidArgument, "--site takes a host such as shop.example, not %.100q", name)
		}
		suffix, isListed := publicsuffix.PublicSuffix(host)
		if suffix == host && !isAddress(host) && (isListed || strings.Contains(host, ".")) {
			return nil, api.Errorf(
				api.InvalidArgument,
				"--site %s would take the logins of many owners' sites. Name one",
				host,
			)
		}
		parsed, _ := parseAddress(name) // it has a host
		origins := []string{"https://" + parsed.Host(), "http://" + parsed.Host()}
		if !isAddress(host) {
			origins = append(origins, "https://www."+parsed.Host())
		}
		sites = append(sites, Site{host, origins})
	}
	return sites, nil
}

// Hosts returns the host of each site.
func (sites Sites) Hosts() (hosts []string) {
	for _, site := range sites {
		hosts = append(hosts, site.Host)
	}
	return hosts
}

func isWithin(host, domain string) bool {
	return host == domain || !isAddress(host) && strings.HasSuffix(host, "."+domain)
}

// has reports whether a site has a host. A cookie's domain with a leading dot also belongs to the sites under it,
// since a browser sends the cookie to them.
func (site Site) has(domain string) bool {
	host, hasSubdomains := strings.CutPrefix(domain, ".")
	return isWithin(host, site.Host) || hasSubdomains && isWithin(site.Host, host)
}

func (sites Sites) have(domain string) bool {
	return len(sites) == 0 || slices.ContainsFunc(sites, func(site Site) bool { return site.has(domain) })
}

// Origins returns where to look for the sites' storage, since no browser lists the origins that have any. It takes
// those of the known addresses, of the sites themselves, and of the cookies.
func (sites Sites) Origins(known []string, cookies []browser.Cookie) (origins []string) {
	candidates := slices.Clone(known)
	for _, site := range sites {
		candidates = append(candidates, site.origins...)
	}
	for _, cookie := range cookies {
		candidates = append(candidates, "https://"+strings.TrimPrefix(cookie.Domain, "."))
	}
	for _, candidate := range candidates {
		origin := driver.OriginOf(candidate)
		if origin != "" && sites.have(hostOf(origin)) && !slices.Contains(origins, origin) {
			origins = append(origins, origin)
		}
	}
	return origins
}

// Select returns the part of a state that belongs to the sites and has not expired, and says what it left out.
func (sites Sites) Select(state *browser.StorageState, now time.Time) (kept *browser.StorageState, leftOut []string) {
	kept = &browser.StorageState{Cookies: []browser.Cookie{}, Origins: []browser.OriginState{}}
	var others, expired, keptDomains []string
	for _, cookie := range state.Cookies {
		switch {
		case !sites.have(cookie.Domain):
			others = append(others, cookie.Domain)
		case cookie.Expires > 0 && cookie.Expires <= float64(now.Unix()):
			expired = append(expired, cookie.Domain)
		default:
			kept.Cookies, keptDomains = append(kept.Cookies, cookie), append(keptDomains, cookie.Domain)
		}
	}
	for _, stored := range state.Origins {
		origin := driver.OriginOf(stored.Origin)
		switch {
		case origin == "":
			leftOut = append(
				leftOut,
				fmt.Sprintf("the storage of %.100q, which is no http or https origin", stored.Origin),
			)
		case !sites.have(hostOf(origin)):
			others = append(others, hostOf(origin))
		case !stored.IsEmpty():
			stored.Origin = origin
			kept.Origins, keptDomains = append(kept.Origins, stored), append(keptDomains, hostOf(origin))
		}
	}

	if expired != nil {
		leftOut = append(
			leftOut,
			fmt.Sprintf("%s that had expired, of %s", counted(len(expired), "cookie"), named(expired)),
		)
	}
	if others != nil {
		leftOut = append(leftOut, "the sites that were not named: "+named(others))
	}
	for _, site := range sites {
		if !slices.ContainsFunc(keptDomains, site.has) {
			leftOut = append(leftOut, site.Host+", of which the source has nothing to take")
		}
	}
	return kept, leftOut
}

// NothingToImport is the failure of an import that has left everything out.
func NothingToImport(leftOut []string) error {
	if len(leftOut) == 0 {
		return api.Errorf(api.InvalidArgument, "nothing was imported, because the source has no cookie and no storage")
	}
	return api.Errorf(api.InvalidArgument, "nothing was imported. Left out: %s", strings.Join(leftOut, "; "))
}

// Describe returns a line for each host of a state, in their order.
func Describe(state *browser.StorageState) (lines []string) {
	cookies, parts := map[string]int{}, map[string][]string{}
	for _, cookie := range state.Cookies {
		cookies[hostOf(cookie.Domain)]++
	}
	for host, count := range cookies {
		parts[host] = []string{counted(count, "cookie")}
	}
	for _, stored := range state.Origins {
		host := hostOf(stored.Origin)
		var databases []json.RawMessage
		_ = json.Unmarshal(stored.IndexedDB, &databases) // it may have none
		if count := len(stored.LocalStorage); count > 0 {
			parts[host] = append(parts[host], counted(count, "local storage item"))
		}
		if count := len(databases); count > 0 {
			parts[host] = append(parts[host], counted(count, "IndexedDB database"))
		}
	}
	for _, host := range slices.Sorted(maps.Keys(parts)) {
		lines = append(lines, host+": "+strings.Join(parts[host], ", "))
	}
	return lines
}

func counted(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// named lists the first few hosts of some domains.
func named(domains []string) string {
	unique := map[string]bool{}
	for _, domain := range domains {
		unique[strings.TrimPrefix(domain, ".")] = true
	}
	hosts := slices.Sorted(maps.Keys(unique))
	if more := len(hosts) - maxNamedHosts; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(hosts[:maxNamedHosts], ", "), more)
	}
	return strings.Join(hosts, ", ")
}
