package command

import (
	"errors"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/browser/selector"
	"wheelhouse/internal/policy"
)

// matchTimeout bounds one test of a cell's regular expression, which may backtrack without end.
const matchTimeout = time.Second

// GetCookies returns the session's cookies.
var GetCookies = define(Spec{Name: "cookies.get", Scope: BrowserScope, Needs: policy.Secrets},
	func(r *Request, _ None) ([]browser.Cookie, error) { return r.Partition.Cookies(r.Ctx) })

// SetCookiesParams are those of SetCookies.
type SetCookiesParams struct {
	Cookies []browser.Cookie `json:"cookies"`
	// Replace first removes all the others.
	Replace bool `json:"replace"`
}

// SetCookies adds cookies.
var SetCookies = define(Spec{Name: "cookies.set", Scope: BrowserScope, Effect: Write, Needs: policy.Cookies},
	func(r *Request, p SetCookiesParams) (None, error) {
		return None{}, r.Partition.SetCookies(r.Ctx, p.Cookies, p.Replace)
	})

// A CookieFilter chooses the cookies that match all of its fields that are set.
type CookieFilter struct {
	Name   *selector.Match `json:"name"`
	Domain *selector.Match `json:"domain"`
	Path   *selector.Match `json:"path"`
}

// RemoveCookies applies its filter here, and not in the cell, because a cell under the managed policy
// may remove cookies but not see them.
var RemoveCookies = define(Spec{Name: "cookies.remove", Scope: BrowserScope, Effect: Write, Needs: policy.Cookies},
	func(r *Request, filter CookieFilter) (None, error) {
		cookies, err := r.Partition.Cookies(r.Ctx)
		if err != nil {
			return None{}, err
		}
		var chosen []browser.Cookie
		for _, cookie := range cookies {
			isChosen, err := filter.matches(cookie)
			if err != nil {
				return None{}, api.Errorf(api.InvalidArgument,
					"no cookie was removed, because a regular expression is not valid, or takes too long")
			}
			if r.Ctx.Err() != nil {
				return None{}, r.Ctx.Err()
			}
			if isChosen {
				chosen = append(chosen, cookie)
			}
		}
		return None{}, r.Partition.RemoveCookies(r.Ctx, chosen)
	})

func (f CookieFilter) matches(cookie browser.Cookie) (bool, error) {
	name, nameErr := matchText(f.Name, cookie.Name)
	domain, domainErr := matchText(f.Domain, cookie.Domain)
	path, pathErr := matchText(f.Path, cookie.Path)
	return name && domain && path, errors.Join(nameErr, domainErr, pathErr)
}

// matchText tests text against a string or a JavaScript regular expression. Nil matches any text.
func matchText(wanted *selector.Match, text string) (bool, error) {
	if wanted == nil {
		return true, nil
	}
	if wanted.Mode != selector.Pattern {
		return text == wanted.Text, nil
	}
	pattern, err := wanted.Compile(matchTimeout)
	if err != nil {
		return false, err
	}
	return pattern.MatchString(text)
}
