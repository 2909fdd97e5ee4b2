package panel

import (
	"net/http"
	"time"

	"wheelhouse/internal/httpapi"
)

const (
	loginCookie   = "wheelhouse_login"
	loginLifetime = 14 * 24 * time.Hour
)

// Hosted is the panel of a fleet, where a person signs in with a token. The cookie holds another
// token, which every server can authenticate until the person signs out.
type Hosted struct {
	PublicURL string
	// Loopback is set if the server listens only on a loopback address.
	Loopback bool
	// SignIn returns the token for the cookie, and refuses a token that is not a person's. SignOut ends the
	// login of a request.
	SignIn  func(r *http.Request, token string) (cookie string, err error)
	SignOut func(*http.Request) error
}

// Handler serves the page and its login. It passes /api/ and the given paths to api.
func (h Hosted) Handler(api http.Handler, paths ...string) http.Handler {
	s := site{
		publicURL:  h.PublicURL,
		anyHost:    !h.Loopback,
		hostAdvice: "Behind a proxy, start it with --public-url",
		cookieName: loginCookie,
	}
	s.tokenFor = func(cookies []*http.Cookie) string {
		if len(cookies) == 0 {
			return ""
		}
		return cookies[0].Value
	}
	mux := http.NewServeMux()
	mux.Handle("POST /login", s.requireSameOrigin(http.HandlerFunc(h.signIn)))
	mux.Handle("POST /in/{key}/logout", s.signOutHandler(h.SignOut))
	return s.handler(mux, api, paths)
}

func (h Hosted) signIn(w http.ResponseWriter, r *http.Request) {
	var body struct{ Token string }
	var token string
	err := httpapi.ReadBody(w, r, 1<<12, &body)
	if err == nil {
		token, err = h.SignIn(r, body.Token)
	}
	if err != nil {
		httpapi.Fail(w, err)
		return
	}
	key := newSecret()
	cookie := newCookie(loginCookie, token, key, r.Header.Get("Origin"))
	cookie.MaxAge = int(loginLifetime.Seconds())
	http.SetCookie(w, cookie)
	httpapi.Reply(w, http.StatusOK, map[string]string{"key": key})
}
