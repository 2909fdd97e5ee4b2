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
	linkLife = 5 * time.Minute
	maxLinks = 32
)

// A door decides who gets in.
type door struct {
	local, public string
	now           func() time.Time
	// token is for programs, and cookie for browsers.
	token, cookie string
	key           string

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
	httpapi.Reply(
		w,
		http.StatusOK,
		map[string]string{"url": d.link(body.Session[:min(len(body.Session), api.MaxSessionIDBytes)])},
	)
}

// serveLogin spends a link. One that is no good leads to the page all the same, which says how to get another.
func (d *door) serveLogin(w http.ResponseWriter, r *http.Request) {
	var spent link
	d.mu.Lock()
	i := slices.IndexFunc(
		d.links,
		func(l link) bool { return same(l.code, r.URL.Query().Get("code")) },
	)
	if i >= 0 && r.Method == http.MethodGet {
		spent = d.links[i]
		d.links = slices.Delete(d.links, i, i+1)
	}
	d.mu.Unlock()
	place := PlaceOf(spent.session)
	if d.now().Before(spent.expires) {
		place = "/?key=" + d.key + place[1:]
		http.SetCookie(w, newCookie(d.cookieName(), d.cookie, d.key, d.home()))
	}
	w.Header().Set("Location", place)
	w.WriteHeader(http.StatusSeeOther)
}

// tokenFor returns the token, if a browser has the cookie.
func (d *door) tokenFor(cookies []*http.Cookie) string {
	return map[bool]string{true: d.token}[slices.ContainsFunc(cookies, func(c *http.Cookie) bool { return same(c.Value, d.cookie) })]
}

// guard lets in the holder of the token.
func (d *door) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if same(Bearer(r), d.token) {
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
