package panel

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/httpapi"
)

const (
	linkLifetime = 5 * time.Minute
	maxLinks = 32
)

// A localAuth decides who gets in.
type localAuth struct {
	localURL, publicURL string
	now           func() time.Time
	// token is for programs, and cookie for browsers.
	token, cookie string
	pathKey           string

	mu    sync.Mutex
	links []loginLink
}

type loginLink struct {
	code, session string
	expires       time.Time
}

func newSecret() string {
	bytes := make([]byte, 32)
	_, _ = rand.Read(bytes) // never fails
	return base64.RawURLEncoding.EncodeToString(bytes)
}

func constantTimeEqual(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

func newLocalAuth(local, public string, now func() time.Time) *localAuth {
	return &localAuth{localURL: local, publicURL: public, now: now, token: newSecret(), cookie: newSecret(), pathKey: newSecret()}
}

// origin is the origin to give to people.
func (d *localAuth) origin() string { return cmp.Or(d.publicURL, d.localURL) }

// cookieName has the port in it, since the runners of two homes share a host, and so its cookies.
func (d *localAuth) cookieName() string {
	return "wheelhouse_" + d.localURL[strings.LastIndexByte(d.localURL, ':')+1:]
}

// newLoginURL returns an address that signs one browser in, and leads to a session if one is named.
func (d *localAuth) newLoginURL(session string) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	l := loginLink{newSecret(), session, d.now().Add(linkLifetime)}
	d.links = append(d.links[max(0, len(d.links)+1-maxLinks):], l)
	return d.origin() + "/login?code=" + l.code
}

func (d *localAuth) serveLink(w http.ResponseWriter, r *http.Request) {
	var body struct{ Session string }
	if err := httpapi.ReadBody(w, r, 1<<20, &body); err != nil {
		httpapi.Fail(w, err)
		return
	}
	httpapi.Reply(
		w,
		http.StatusOK,
		map[string]string{"url": d.newLoginURL(body.Session[:min(len(body.Session), api.MaxSessionIDBytes)])},
	)
}

// serveLogin spends a link. One that is no good leads to the page all the same, which says how to get another.
func (d *localAuth) serveLogin(w http.ResponseWriter, r *http.Request) {
	var spent loginLink
	d.mu.Lock()
	i := slices.IndexFunc(
		d.links,
		func(l loginLink) bool { return constantTimeEqual(l.code, r.URL.Query().Get("code")) },
	)
	if i >= 0 && r.Method == http.MethodGet {
		spent = d.links[i]
		d.links = slices.Delete(d.links, i, i+1)
	}
	d.mu.Unlock()
	place := SessionPath(spent.session)
	if d.now().Before(spent.expires) {
		place = "/?key=" + d.pathKey + place[1:]
		http.SetCookie(w, newCookie(d.cookieName(), d.cookie, d.pathKey, d.origin()))
	}
	w.Header().Set("Location", place)
	w.WriteHeader(http.StatusSeeOther)
}

// tokenFor returns the token, if a browser has the cookie.
func (d *localAuth) tokenFor(cookies []*http.Cookie) string {
	return map[bool]string{true: d.token}[slices.ContainsFunc(cookies, func(c *http.Cookie) bool { return constantTimeEqual(c.Value, d.cookie) })]
}

// requireToken lets in the holder of the token.
func (d *localAuth) requireToken(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if constantTimeEqual(Bearer(r), d.token) {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", "Bearer")
		httpapi.Fail(
			w,
			api.Errorf(
				api.Unauthorized,
				"you are not signed in. Run `wheelhouse panel`, or for a token `wheelhouse panel --json`",
			),
		)
	})
}
