package panel

import (
	"cmp"
	"context"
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
	maxLinks     = 32
	// maxLogins bounds the browsers that are signed in. A new one replaces the oldest.
	maxLogins = 64
)

// A localAuth authenticates requests to the local panel.
type localAuth struct {
	localURL, publicURL string
	now                 func() time.Time
	// token is for programs.
	token string
	// pathKey is the secret part of the cookie's path. See newCookie.
	pathKey string

	mu     sync.Mutex // guards links and logins
	links  []loginLink
	logins []browserLogin
}

// A browserLogin's cookie is a bearer token too. Its requests end with ctx.
type browserLogin struct {
	cookie string
	ctx    context.Context
	end    context.CancelFunc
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

func constantTimeEqual(a, b string) bool {
	return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1
}

func newLocalAuth(local, public string, now func() time.Time) *localAuth {
	return &localAuth{
		localURL:  local,
		publicURL: public,
		now:       now,
		token:     newSecret(),
		pathKey:   newSecret(),
	}
}

// origin returns the origin to use in URLs for people.
func (a *localAuth) origin() string { return cmp.Or(a.publicURL, a.localURL) }

// cookieName includes the port, because the runners of two homes share a host, and so its cookies.
func (a *localAuth) cookieName() string {
	return "wheelhouse_" + a.localURL[strings.LastIndexByte(a.localURL, ':')+1:]
}

// newLoginURL returns a single-use login URL. If session is not empty, the URL opens that session.
func (a *localAuth) newLoginURL(session string) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	l := loginLink{newSecret(), session, a.now().Add(linkLifetime)}
	a.links = append(a.links[max(0, len(a.links)+1-maxLinks):], l)
	return a.origin() + "/login?code=" + l.code
}

// serveLogin uses up a login link, and sets the cookie. An invalid link also redirects to the page,
// which explains how to get another.
func (a *localAuth) serveLogin(w http.ResponseWriter, r *http.Request) {
	var used loginLink
	a.mu.Lock()
	i := slices.IndexFunc(
		a.links,
		func(l loginLink) bool { return constantTimeEqual(l.code, r.URL.Query().Get("code")) },
	)
	if i >= 0 && r.Method == http.MethodGet {
		used = a.links[i]
		a.links = slices.Delete(a.links, i, i+1)
	}
	a.mu.Unlock()
	location := SessionPath(used.session)
	if a.now().Before(used.expires) {
		location = "/?key=" + a.pathKey + location[1:]
		http.SetCookie(w, newCookie(a.cookieName(), a.addLogin(), a.pathKey, a.origin()))
	}
	redirect(w, location)
}

func (a *localAuth) addLogin() (cookie string) {
	login := browserLogin{cookie: newSecret()}
	login.ctx, login.end = context.WithCancel(context.Background())
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.logins) == maxLogins {
		a.logins[0].end()
		a.logins = a.logins[1:]
	}
	a.logins = append(a.logins, login)
	return login.cookie
}

// loginOf returns nil unless a browser is signed in with that cookie.
func (a *localAuth) loginOf(cookie string) *browserLogin {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, login := range a.logins {
		if constantTimeEqual(cookie, login.cookie) && login.ctx.Err() == nil {
			return &login
		}
	}
	return nil
}

// loginOfRequest returns nil unless a request has a token from tokenFor.
func (a *localAuth) loginOfRequest(r *http.Request) *browserLogin {
	token, cookie, _ := strings.Cut(Bearer(r), ".")
	if !constantTimeEqual(token, a.token) {
		return nil
	}
	return a.loginOf(cookie)
}

func (a *localAuth) signOut(r *http.Request) error {
	if login := a.loginOfRequest(r); login != nil {
		login.end()
	}
	return nil
}

// tokenFor returns the token of a login, or "" if there is none. A cookie alone is no token.
func (a *localAuth) tokenFor(cookies []*http.Cookie) string {
	for _, cookie := range cookies {
		if a.loginOf(cookie.Value) != nil {
			return a.token + "." + cookie.Value
		}
	}
	return ""
}

// requireToken refuses requests that have neither the token for programs nor that of a login.
func (a *localAuth) requireToken(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if constantTimeEqual(Bearer(r), a.token) {
			next.ServeHTTP(w, r)
			return
		}
		if login := a.loginOfRequest(r); login != nil {
			ctx, cancel := context.WithCancel(r.Context())
			defer cancel()
			defer context.AfterFunc(login.ctx, cancel)()
			next.ServeHTTP(w, r.WithContext(ctx))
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

// requireProgram is requireToken for the routes that run an agent's calls. A browser's login must not
// be a way to run code, since a tunnel can offer the panel to other devices.
func (a *localAuth) requireProgram(next http.Handler) http.Handler {
	return a.requireToken(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !constantTimeEqual(Bearer(r), a.token) {
			httpapi.Fail(w, api.Errorf(api.Forbidden,
				"a browser's login only watches and takes over. Calls need the token from `wheelhouse panel --json`"))
			return
		}
		next.ServeHTTP(w, r)
	}))
}
