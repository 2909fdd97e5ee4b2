package panel

import (
	"embed"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/httpapi"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; " +
	"connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; " +
	"trusted-types 'none'"

//go:embed static
var static embed.FS

// A site serves the page, and adds the Host and Origin checks that browser requests need.
type site struct {
	// publicURL is the origin by which people reach the site, if that is not loopback. hostAdvice
	// tells the user how to set it.
	publicURL, hostAdvice string
	// anyHost is set if the site listens beyond loopback, and so cannot know all its host names.
	anyHost    bool
	cookieName string
	// tokenFor returns the bearer token that a browser's cookies stand for, or "".
	tokenFor func([]*http.Cookie) string
}

// newCookie returns a login cookie. A browser sends a cookie to every port of its host, so the
// cookie's path contains a key that only the panel's page knows.
func newCookie(name, value, key, origin string) *http.Cookie {
	return &http.Cookie{
		Name:     name,
		Value:    value,
		Path:     "/in/" + key + "/",
		HttpOnly: true,
		SameSite: http.SameSiteStrictMode,
		Secure:   strings.HasPrefix(origin, "https:"),
	}
}

// Bearer returns a request's token, or "".
func Bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// handler adds the page to mux, and passes /api/ and the given paths to routes. The routes see a
// browser's login cookie as a bearer token.
func (s site) handler(mux *http.ServeMux, routes http.Handler, paths []string) http.Handler {
	routes = s.requireSameOrigin(routes)
	for _, path := range paths {
		mux.Handle(path, routes)
	}
	mux.Handle("/api/", routes)
	mux.HandleFunc("/in/{key}/api/", func(w http.ResponseWriter, r *http.Request) {
		http.StripPrefix("/in/"+r.PathValue("key"), routes).ServeHTTP(w, r)
	})
	files, _ := fs.Sub(static, "static") // the folder is embedded
	mux.Handle("/", http.FileServerFS(files))
	mux.HandleFunc("GET /card.js", func(w http.ResponseWriter, r *http.Request) {
		// Other sites embed this script, and it holds no data.
		w.Header().Set("Cross-Origin-Resource-Policy", "cross-origin")
		http.ServeFileFS(w, r, files, "card.gen.js")
	})
	return s.checkHost(mux)
}

// signOutHandler ends a login on the server, and then removes its cookie.
func (s site) signOutHandler(end func(*http.Request) error) http.Handler {
	return s.requireSameOrigin(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := end(r); err != nil {
			httpapi.Fail(w, err)
			return
		}
		cookie := newCookie(s.cookieName, "", r.PathValue("key"), r.Header.Get("Origin"))
		cookie.MaxAge = -1
		http.SetCookie(w, cookie)
		httpapi.Reply(w, http.StatusOK, httpapi.Done{OK: true})
	}))
}

// checkHost refuses an unknown Host header, which prevents DNS rebinding. It also sets the security
// headers of every response.
func (s site) checkHost(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy":      contentPolicy,
			"X-Content-Type-Options":       "nosniff",
			"X-Frame-Options":              "DENY",
			"Referrer-Policy":              "same-origin",
			"Cross-Origin-Resource-Policy": "same-origin",
			"Cross-Origin-Opener-Policy":   "same-origin",
			"Cache-Control":                "no-store",
		} {
			w.Header().Set(name, value)
		}
		host := strings.ToLower(r.Host)
		_, public, _ := strings.Cut(s.publicURL, "://")
		if !s.anyHost &&
			!slices.Contains(
				[]string{"127.0.0.1", "localhost", "::1"}, (&url.URL{Host: host}).Hostname(),
			) &&
			(public == "" || host != public) {
			httpapi.Fail(
				w,
				api.Errorf(
					api.Forbidden, "wheelhouse does not answer to that host name. %s", s.hostAdvice,
				),
			)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// requireSameOrigin refuses cross-origin requests, and turns a login cookie into a bearer token.
func (s site) requireSameOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin, login := r.Header.Get("Origin"), ""
		if Bearer(r) == "" {
			login = s.tokenFor(r.CookiesNamed(s.cookieName))
		}
		// All ports of a host count as one site, so SameSite does not stop pages on other ports.
		crossOrigin := !slices.Contains(
			[]string{"", "http://" + r.Host, "https://" + r.Host, s.publicURL}, origin,
		) ||
			!slices.Contains([]string{"", "same-origin", "none"}, r.Header.Get("Sec-Fetch-Site"))
		changesState := r.Method != http.MethodGet || r.Header.Get("Upgrade") != ""
		if crossOrigin || login != "" && changesState && origin == "" {
			httpapi.Fail(
				w, api.Errorf(api.Forbidden, "the panel takes requests only from its own page"),
			)
			return
		}
		if login != "" {
			r.Header.Set("Authorization", "Bearer "+login)
		}
		next.ServeHTTP(w, r)
	})
}
