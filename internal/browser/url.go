package browser

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/nlnwa/whatwg-url/url"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/textutil"
)

// maxURLBytes bounds a URL that is kept, or that the managed policy opens.
const maxURLBytes = 8192

// shortURL shortens a URL for a message.
func shortURL(address string) string { return textutil.EllipsizeURL(address, 300) }

var (
	hasScheme = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*:`)
	// hostAndPort matches text such as localhost:3000, which hasScheme matches too.
	hostAndPort = regexp.MustCompile(`^[^/?#:]+:\d+([/?#]|$)`)
	isRelative  = regexp.MustCompile(`^([/?#]|\.\.?/)`)
)

// NormalizeURL returns the whole URL that somebody means by text, as an address bar would. A relative
// URL is resolved against base. It refuses any scheme but http and https, except for about:blank.
func NormalizeURL(text, base string) (string, error) {
	text = strings.TrimSpace(text)
	whole := text
	switch {
	case text == driver.BlankURL:
		return text, nil
	case isRelative.MatchString(text) && !strings.HasPrefix(base, "http"):
		return "", api.Errorf(api.NavigationBlocked,
			"cannot open %.200q: it is relative, and the tab is on no site. Give a whole http or https address; "+
				"to see a local file, serve it over HTTP or pass its text to page.setContent()", text)
	case isRelative.MatchString(text):
	case !hasScheme.MatchString(text) || hostAndPort.MatchString(text):
		whole = guessScheme(text) + "://" + text
		base = ""
	default:
		base = ""
	}

	u, err := url.ParseRef(base, whole)
	if err != nil {
		return "", api.Errorf(api.InvalidArgument,
			"%.200q is not a web address. Give one such as https://example.com/page", text)
	}
	if u.Scheme() != "http" && u.Scheme() != "https" {
		return "", api.Errorf(
			api.NavigationBlocked,
			"cannot open %.200q: only http, https and about:blank are allowed. "+
				"To see HTML of your own, pass it to page.setContent()",
			text,
		)
	}
	return u.Href(false), nil
}

// resolveAgainstBase returns text as it is if base is empty, or if the two make no URL.
func resolveAgainstBase(text, base string) string {
	if u, err := url.ParseRef(base, text); err == nil && base != "" {
		return u.Href(false)
	}
	return text
}

// guessScheme picks http for what is probably a development server, and https for the rest.
func guessScheme(text string) string {
	u, err := url.Parse("http://" + text)
	if err != nil || u.Port() == "443" || u.Port() == "8443" {
		return "https"
	}
	host := u.Hostname()
	_, err = netip.ParseAddr(strings.Trim(host, "[]"))
	isIP := err == nil
	if isIP || hostAndPort.MatchString(text) || !strings.Contains(host, ".") || strings.HasSuffix(host, ".localhost") {
		return "http"
	}
	return "https"
}

// checkURL applies the rules on how a URL is written. The proxy decides where it may lead.
func (c *Context) checkURL(actor api.Actor, address string) error {
	if !c.Kind.IsOurs() && c.options.IsOwnPage(address) {
		return api.Errorf(api.NavigationBlocked,
			"did not open %s: that is a port of wheelhouse itself, which no page may reach", shortURL(address))
	}
	if !c.options.Managed || actor == api.ByPerson {
		return nil
	}
	u, err := url.Parse(address)
	hasLogin := err == nil && u.Username()+u.Password() != ""
	if hasLogin || len(address) > maxURLBytes {
		return api.Errorf(api.NavigationBlocked,
			"the managed policy opens no address with a user name or password in it, or of over %d characters. "+
				"For a login, ask a person with agent.human.ask(reason)", maxURLBytes)
	}
	return nil
}

// A urlDistance says how much two URLs differ. A smaller one is more alike.
type urlDistance int

const (
	sameButForFragment urlDistance = iota
	samePath
	sameHostname
	// relatedDomain is for a parent domain and its subdomain.
	relatedDomain
	unrelatedURL
)

func distanceBetween(first, second string) urlDistance {
	a, errA := url.Parse(first)
	b, errB := url.Parse(second)
	switch {
	case errA != nil || errB != nil:
		return unrelatedURL
	case strings.HasSuffix(a.Hostname(), "."+b.Hostname()) || strings.HasSuffix(b.Hostname(), "."+a.Hostname()):
		return relatedDomain
	case a.Hostname() != b.Hostname():
		return unrelatedURL
	case a.Href(true) == b.Href(true):
		return sameButForFragment
	case a.Protocol() == b.Protocol() && a.Host() == b.Host() && a.Pathname() == b.Pathname():
		return samePath
	}
	return sameHostname
}

func isOnThisMachine(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	isLoopback := slices.Contains([]string{"localhost", "127.0.0.1", "[::1]"}, u.Hostname())
	return u.Scheme() == "file" || isLoopback || strings.HasSuffix(u.Hostname(), ".localhost")
}
