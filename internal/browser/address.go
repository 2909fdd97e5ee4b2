package browser

import (
	"context"
	"net/netip"
	"regexp"
	"strings"

	"github.com/nlnwa/whatwg-url/url"

	"wheelhouse/internal/api"
)

var (
	hasScheme = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*:`)
	// hostAndPort looks as if it had a scheme, as localhost:3000 does.
	hostAndPort = regexp.MustCompile(`^[^/?#:]+:\d+([/?#]|$)`)
	isRelative  = regexp.MustCompile(`^([/?#]|\.\.?/)`)
)

// Address returns the web address that a person means by text, on a page at base.
func Address(text, base string) (string, error) {
	text = strings.TrimSpace(text)
	written := text
	switch {
	case text == blank:
		return text, nil
	case isRelative.MatchString(text):
		if !strings.HasPrefix(base, "http") {
			return "", api.Errorf(
				api.NavigationBlocked,
				"cannot open %.200q: it is relative, and the tab is on no site. Give a whole http or https address; "+
					"to see a local file, serve it over HTTP or pass its text to page.setContent()",
				text,
			)
		}
	case !hasScheme.MatchString(text) || hostAndPort.MatchString(text):
		text = guessScheme(text) + "://" + text
	}
	if !isRelative.MatchString(text) {
		base = ""
	}
	u, err := url.ParseRef(base, text)
	if err != nil {
		return "", api.Errorf(
			api.InvalidArgument,
			"%.200q is not a web address. Give one such as https://example.com/page",
			written,
		)
	}
	if u.Scheme() != "http" && u.Scheme() != "https" {
		return "", api.Errorf(
			api.NavigationBlocked,
			"cannot open %.200q: only http, https and about:blank are allowed. "+
				"To see HTML of your own, pass it to page.setContent()",
			written,
		)
	}
	return u.Href(false), nil
}

// checkAddress applies the managed policy's rules on how an agent writes an address. Where it leads is for the proxy to judge.
func (c *Context) checkAddress(ctx context.Context, address string) error {
	if !c.Kind.IsOurs() && c.options.IsOwnPage(address) {
		return api.Errorf(
			api.NavigationBlocked,
			"did not open %s: that is a port of wheelhouse itself, which no page may reach",
			clip(address, 300),
		)
	}
	if !c.options.Managed || isByHand(ctx) {
		return nil
	}
	if u, err := url.Parse(address); len(address) > maxURLBytes || err == nil && u.Username()+u.Password() != "" {
		return api.Errorf(
			api.NavigationBlocked,
			"the managed policy opens no address with a user name or password in it, or of over %d characters. "+
				"For a login, ask a person with agent.human.ask(reason)",
			maxURLBytes,
		)
	}
	return nil
}

// nearness ranks how well a tab at one address suits another: 0 for the same but
// for the fragment, 1 for the same path, 2 for the same host name, 3 for a parent or child domain, and 4 for anything else.
func nearness(a, b string) int {
	x, errX := url.Parse(a)
	y, errY := url.Parse(b)
	switch {
	case errX != nil || errY != nil:
		return 4
	case strings.HasSuffix(x.Hostname(), "."+y.Hostname()) || strings.HasSuffix(y.Hostname(), "."+x.Hostname()):
		return 3
	case x.Hostname() != y.Hostname():
		return 4
	case x.Href(true) == y.Href(true):
		return 0
	case x.Protocol() == y.Protocol() && x.Host() == y.Host() && x.Pathname() == y.Pathname():
		return 1
	}
	return 2
}

// guessScheme picks http for what is probably a development server, and https for the rest.
func guessScheme(text string) string {
	u, err := url.Parse("http://" + text)
	if err != nil || u.Port() == "443" || u.Port() == "8443" {
		return "https"
	}
	host := u.Hostname()
	_, notIP := netip.ParseAddr(strings.Trim(host, "[]"))
	if notIP == nil || hostAndPort.MatchString(text) || !strings.Contains(host, ".") ||
		strings.HasSuffix(host, ".localhost") {
		return "http"
	}
	return "https"
}
