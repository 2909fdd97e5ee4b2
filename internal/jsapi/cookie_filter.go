package jsapi

import (
	"errors"
	"strings"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/dlclark/regexp2/v2"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/selector"
)

// matchTimeout bounds one test of a cell's regular expression, which may backtrack without end.
const matchTimeout = time.Second

// A cookieFilter chooses the cookies that clearCookies removes. It is applied here, and not in the
// cell, because a cell under the managed policy may remove cookies but not see them.
type cookieFilter struct{ Name, Domain, Path *selector.Match }

func removeCookies(r *request, filter cookieFilter) (any, error) {
	cookies, err := r.Browser.Cookies(r.ctx)
	if err != nil {
		return nil, err
	}
	var chosen []*network.Cookie
	for _, c := range cookies {
		matched, err := filter.matches(c)
		if err != nil {
			return nil, api.Errorf(
				api.InvalidArgument,
				"no cookie was removed, because a regular expression is not valid, or takes too long",
			)
		}
		if r.ctx.Err() != nil {
			return nil, r.ctx.Err()
		}
		if matched {
			chosen = append(chosen, c)
		}
	}
	return nil, r.Browser.RemoveCookies(r.ctx, chosen)
}

func (f cookieFilter) matches(c *network.Cookie) (bool, error) {
	name, nameErr := matchText(f.Name, c.Name)
	domain, domainErr := matchText(f.Domain, c.Domain)
	path, pathErr := matchText(f.Path, c.Path)
	return name && domain && path, errors.Join(nameErr, domainErr, pathErr)
}

// matchText tests text against a string or a JavaScript regular expression. Nil matches any text.
func matchText(wanted *selector.Match, text string) (bool, error) {
	if wanted == nil {
		return true, nil
	}
	if wanted.Mode != "regex" {
		return text == wanted.Text, nil
	}
	options := regexp2.ECMAScript
	if strings.Contains(wanted.Flags, "i") {
		options |= regexp2.IgnoreCase
	}
	if strings.ContainsAny(wanted.Flags, "uv") {
		options |= regexp2.Unicode
	}
	pattern, err := regexp2.Compile(wanted.Text, options)
	if err != nil {
		return false, err
	}
	pattern.MatchTimeout = matchTimeout
	return pattern.MatchString(text)
}
