package webclient

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/publicsuffix"

	"wheelhouse/internal/browser/driver"
)

// A CookieStore has a browser context's cookies.
type CookieStore interface {
	Cookies(ctx context.Context) ([]driver.Cookie, error)
	SetCookies(ctx context.Context, cookies []driver.Cookie) error
}

// A cookieSharer is a transport that sends the browser's cookies, and gives the browser those that it gets.
type cookieSharer struct {
	next  http.RoundTripper
	store CookieStore
}

// RoundTrip leaves a Cookie header of the request's own as it is.
func (s cookieSharer) RoundTrip(request *http.Request) (*http.Response, error) {
	all, err := s.store.Cookies(request.Context())
	if err != nil {
		return nil, err
	}
	if header := headerFor(request.URL, all); header != "" && request.Header.Get("cookie") == "" {
		request = request.Clone(request.Context())
		request.Header.Set("cookie", header)
	}
	response, err := s.next.RoundTrip(request)
	if err == nil {
		s.keep(request.Context(), request.URL, response.Cookies())
	}
	return response, err
}

// appliesTo reports whether a browser would send a cookie to a URL.
func appliesTo(cookie driver.Cookie, u *url.URL) bool {
	host := u.Hostname()
	isOnHost := host == cookie.Domain ||
		strings.HasPrefix(cookie.Domain, ".") && strings.HasSuffix("."+host, cookie.Domain)
	requested := cmp.Or(u.EscapedPath(), "/")
	isOnPath := requested == cookie.Path || strings.HasPrefix(requested, strings.TrimSuffix(cookie.Path, "/")+"/")
	isLoopback := host == "localhost" || strings.HasSuffix(host, ".localhost") || net.ParseIP(host).IsLoopback()
	return isOnHost && isOnPath && (!cookie.Secure || u.Scheme == "https" || isLoopback)
}

// headerFor returns the Cookie header for a URL. An http.CookieJar would change a value that has a
// quote or a space in it.
func headerFor(u *url.URL, all []driver.Cookie) string {
	slices.SortStableFunc(all, func(a, b driver.Cookie) int { return len(b.Path) - len(a.Path) })
	var pairs []string
	for _, cookie := range all {
		if appliesTo(cookie, u) {
			pairs = append(pairs, strings.TrimPrefix(cookie.Name+"="+cookie.Value, "="))
		}
	}
	return strings.Join(pairs, "; ")
}

// keep gives the browser the cookies that a response from a URL may set.
func (s cookieSharer) keep(ctx context.Context, u *url.URL, received []*http.Cookie) {
	for _, from := range received {
		cookie := driver.Cookie{
			Name:     from.Name,
			Value:    from.Value,
			Domain:   u.Hostname(),
			Path:     from.Path,
			HTTPOnly: from.HttpOnly,
			Secure:   from.Secure,
			SameSite: sameSiteNames[from.SameSite],
		}
		if from.Quoted {
			cookie.Value = `"` + from.Value + `"`
		}
		if domain := strings.ToLower(strings.TrimPrefix(from.Domain, ".")); domain != "" {
			suffix, _ := publicsuffix.PublicSuffix(domain)
			isShared := suffix != domain && net.ParseIP(domain) == nil
			if domain != cookie.Domain && (!isShared || !strings.HasSuffix(cookie.Domain, "."+domain)) {
				continue
			}
			if isShared {
				cookie.Domain = "." + domain
			}
		}
		if !strings.HasPrefix(cookie.Path, "/") {
			cookie.Path = path.Dir(cmp.Or(u.EscapedPath(), "/"))
		}
		switch {
		case from.MaxAge != 0: // it is negative for a cookie to delete
			cookie.Expires = float64(time.Now().Unix() + int64(from.MaxAge))
		case !from.Expires.IsZero():
			cookie.Expires = float64(max(from.Expires.Unix(), 1))
		}
		_ = s.store.SetCookies(ctx, []driver.Cookie{cookie}) // a browser ignores a cookie that is not valid
	}
}

var sameSiteNames = map[http.SameSite]string{
	http.SameSiteLaxMode:    "Lax",
	http.SameSiteStrictMode: "Strict",
	http.SameSiteNoneMode:   "None",
}
