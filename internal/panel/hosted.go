package panel

import (
	"net/http"
	"time"

	"wheelhouse/internal/httpapi"
	"wheelhouse/internal/sso"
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
	// SignIn returns the token for the cookie, and refuses a token that is neither a person's nor an
	// admin's. SignOut ends the login of a request.
	SignIn  func(r *http.Request, token string) (cookie string, err error)
	SignOut func(*http.Request) error
	// Issuer is nil unless people can also sign in through an OpenID provider. SignInWithSSO then returns
	// the token for the cookie of one who has.
	Issuer        *sso.Issuer
	SignInWithSSO func(*http.Request, sso.Identity) (cookie string, err error)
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
	if h.Issuer != nil {
		mux.HandleFunc("GET "+SSOPath, h.beginSSO)
		mux.HandleFunc("GET "+SSOCallbackPath, h.finishSSO)
	}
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
	key := setLoginCookie(w, token, r.Header.Get("Origin"))
	httpapi.Reply(w, http.StatusOK, map[string]string{"key": key})
}

// setLoginCookie returns the key in the cookie's path, which the page must be told.
func setLoginCookie(w http.ResponseWriter, token, origin string) (key string) {
	key = newSecret()
	cookie := newCookie(loginCookie, token, key, origin)
	cookie.MaxAge = int(loginLifetime.Seconds())
	http.SetCookie(w, cookie)
	return key
}
