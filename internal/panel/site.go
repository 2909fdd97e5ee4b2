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

// A site is the page, and the checks that a browser needs around any routes.
type site struct {
	// publicURL is the origin by which people reach it, if that is not loopback, and hostAdvice says how to set that.
	publicURL, hostAdvice string
	// anyHost is set if it does not listen on loopback alone, so that it cannot know its names.
	anyHost    bool
	cookieName string
	// tokenFor returns the bearer token that a browser's cookies stand for, or "".
	tokenFor func([]*http.Cookie) string
}

// newCookie returns that of a login. A browser sends a cookie to every port of its host, but only the panel's page knows the key in its path.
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
	return map[bool]string{true: strings.TrimSpace(token)}[strings.EqualFold(scheme, "Bearer")]
}

// handler adds the page and the routes under /api/ to mux. They see a browser's login as a bearer token.
func (s site) handler(mux *http.ServeMux, routes http.Handler) http.Handler {
	routes = s.requireSameOrigin(routes)
	mux.Handle("/api/", routes)
	mux.HandleFunc("/in/{key}/api/", func(w http.ResponseWriter, r *http.Request) {
		http.StripPrefix("/in/"+r.PathValue("key"), routes).ServeHTTP(w, r)
	})
	files, _ := fs.Sub(static, "static") // the folder is embedded
	mux.Handle("/", http.FileServerFS(files))
	mux.HandleFunc("GET /card.js", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cross-Origin-Resource-Policy", "cross-origin") // it is for other sites, and holds no data
		http.ServeFileFS(w, r, files, "card.gen.js")
	})
	return s.checkHost(mux)
}

// checkHost refuses a name that is not ours, as one that an attacker's DNS points here, and sets the headers of every response.
func (s site) checkHost(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": contentPolicy, "X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY", "Referrer-Policy": "same-origin",
			"Cross-Origin-Resource-Policy": "same-origin", "Cross-Origin-Opener-Policy": "same-origin", "Cache-Control": "no-store",
		} {
			w.Header().Set(name, value)
		}
		host := strings.ToLower(r.Host)
		_, public, _ := strings.Cut(s.publicURL, "://")
		if !s.anyHost &&
			!slices.Contains([]string{"127.0.0.1", "localhost", "::1"}, (&url.URL{Host: host}).Hostname()) &&
			(public == "" || host != public) {
			httpapi.Fail(w, api.Errorf(api.Forbidden, "wheelhouse does not answer to that host name. %s", s.hostAdvice))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// requireSameOrigin refuses what any other page asks.
func (s site) requireSameOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin, login := r.Header.Get("Origin"), ""
		if Bearer(r) == "" {
			login = s.tokenFor(r.CookiesNamed(s.cookieName))
		}
		// Every port of a machine is the same site, so the cookie's SameSite does not keep their pages out.
		foreign := !slices.Contains([]string{"", "http://" + r.Host, "https://" + r.Host, s.publicURL}, origin) ||
			!slices.Contains([]string{"", "same-origin", "none"}, r.Header.Get("Sec-Fetch-Site"))
		acts := r.Method != http.MethodGet || r.Header.Get("Upgrade") != ""
		if foreign || login != "" && acts && origin == "" {
			httpapi.Fail(w, api.Errorf(api.Forbidden, "the panel takes requests only from its own page"))
			return
		}
		if login != "" {
			r.Header.Set("Authorization", "Bearer "+login)
		}
		next.ServeHTTP(w, r)
	})
}
