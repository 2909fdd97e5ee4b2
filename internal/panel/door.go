package panel

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"wheelhouse/internal/httpapi"
	"wheelhouse/internal/node"
)

const (
	linkLife = 5 * time.Minute
	maxLinks = 32

	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)

// A door decides who gets in.
type door struct {
	local, public string
	now           func() time.Time
	// token is for programs, and cookie for browsers.
	token, cookie string
	// key is in the cookie's path. A browser sends a cookie to every port of its host, but only the panel's page knows that path.
	key string

	mu    sync.Mutex
	links []link
}

type link struct {
	code, session string
	expires       time.Time
}

func secret() string {
	bytes := make([]byte, 32)
	_, _ = rand.Read(bytes) // never fails
	return base64.RawURLEncoding.EncodeToString(bytes)
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

func newDoor(local, public string, now func() time.Time) *door {
	return &door{local: local, public: public, now: now, token: secret(), cookie: secret(), key: secret()}
}

// home is the origin to give to people.
func (d *door) home() string { return cmp.Or(d.public, d.local) }

// cookieName has the port in it, since the runners of two homes share a host, and so its cookies.
func (d *door) cookieName() string {
	return "wheelhouse_" + d.local[strings.LastIndexByte(d.local, ':')+1:]
}

// link returns an address that signs one browser in, and leads to a session if one is named.
func (d *door) link(session string) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	l := link{secret(), session, d.now().Add(linkLife)}
	d.links = append(d.links[max(0, len(d.links)+1-maxLinks):], l)
	return d.home() + "/login?code=" + l.code
}

func (d *door) serveLink(w http.ResponseWriter, r *http.Request) {
	var body struct{ Session string }
	if err := httpapi.ReadBody(w, r, 1<<20, &body); err != nil {
		httpapi.Fail(w, err)
		return
	}
	httpapi.Reply(w, http.StatusOK, map[string]string{"url": d.link(body.Session[:min(len(body.Session), node.MaxSessionIDBytes)])})
}

// serveLogin spends a link. One that is no good leads to the page all the same, which says how to get another.
func (d *door) serveLogin(w http.ResponseWriter, r *http.Request) {
	var spent link
	d.mu.Lock()
	if i := slices.IndexFunc(d.links, func(l link) bool { return same(l.code, r.URL.Query().Get("code")) }); i >= 0 && r.Method == http.MethodGet {
		spent = d.links[i]
		d.links = slices.Delete(d.links, i, i+1)
	}
	d.mu.Unlock()
	place := placeOf(spent.session)
	if d.now().Before(spent.expires) {
		place = "/?key=" + d.key + place[1:]
		http.SetCookie(w, &http.Cookie{
			Name: d.cookieName(), Value: d.cookie, Path: "/in/" + d.key + "/", HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: strings.HasPrefix(d.home(), "https:"),
		})
	}
	w.Header().Set("Location", place)
	w.WriteHeader(http.StatusSeeOther)
}

// frame refuses a name that is not ours, as one that an attacker's DNS points here, and sets the headers of every response.
func (d *door) frame(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": contentPolicy, "X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY", "Referrer-Policy": "same-origin",
			"Cross-Origin-Resource-Policy": "same-origin", "Cross-Origin-Opener-Policy": "same-origin", "Cache-Control": "no-store",
		} {
			w.Header().Set(name, value)
		}
		host := strings.ToLower(r.Host)
		_, public, _ := strings.Cut(d.public, "://")
		if !slices.Contains([]string{"127.0.0.1", "localhost", "::1"}, (&url.URL{Host: host}).Hostname()) && (public == "" || host != public) {
			httpapi.Fail(w, node.Errorf(httpapi.Forbidden, "the panel does not answer to that host name. For a tunnel, set panelUrl in config.json"))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// guard lets in the holder of the token, and the panel's own page in a browser that has the cookie.
func (d *door) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin := r.Header.Get("Origin")
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		hasToken := strings.EqualFold(scheme, "Bearer") && same(token, d.token)
		hasCookie := slices.ContainsFunc(r.CookiesNamed(d.cookieName()), func(c *http.Cookie) bool { return same(c.Value, d.cookie) })
		// Every port of this machine is the same site, so the cookie's SameSite does not keep their pages out.
		foreign := origin != "" && origin != "http://"+r.Host && origin != d.public ||
			!slices.Contains([]string{"", "same-origin", "none"}, r.Header.Get("Sec-Fetch-Site"))
		acts := r.Method != http.MethodGet || r.Header.Get("Upgrade") != ""
		switch {
		case foreign || !hasToken && hasCookie && acts && origin == "":
			httpapi.Fail(w, node.Errorf(httpapi.Forbidden, "the panel takes requests only from its own page"))
		case !hasToken && !hasCookie:
			w.Header().Set("WWW-Authenticate", "Bearer")
			httpapi.Fail(w, node.Errorf(httpapi.Unauthorized, "you are not signed in. Run `wheelhouse panel`, or for a token `wheelhouse panel --json`"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}
