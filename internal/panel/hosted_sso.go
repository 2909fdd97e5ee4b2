package panel

import (
	"encoding/base64"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/sso"
)

// This file signs a person in to a fleet's panel through an OpenID provider.

const (
	// SSOPath starts a sign-in.
	SSOPath = "/login/sso"
	// SSOCallbackPath is where the provider sends the browser back to.
	SSOCallbackPath = SSOPath + "/callback"

	attemptCookie   = "wheelhouse_sso"
	attemptLifetime = 10 * time.Minute
	maxPageBytes    = 1024
)

// A pendingSignIn is the content of attemptCookie.
type pendingSignIn struct {
	sso.Attempt
	// Page is the fragment of the panel's page to return to.
	Page string `json:"page,omitempty"`
}

// newAttemptCookie is SameSite=Lax, since a Strict cookie is not sent when the provider sends the
// browser back. The login cookie stays Strict: the panel's own page is the first to need it.
func (h Hosted) newAttemptCookie(value string, maxAge int) *http.Cookie {
	return &http.Cookie{
		Name:     attemptCookie,
		Value:    value,
		Path:     SSOPath,
		MaxAge:   maxAge,
		HttpOnly: true,
		SameSite: http.SameSiteLaxMode,
		Secure:   strings.HasPrefix(h.PublicURL, "https:"),
	}
}

func (h Hosted) beginSSO(w http.ResponseWriter, r *http.Request) {
	var pending pendingSignIn
	if page := r.URL.Query().Get("page"); strings.HasPrefix(page, "#/") && len(page) <= maxPageBytes {
		pending.Page = page
	}
	attempt, address, err := h.Issuer.BeginSignIn(r.Context())
	if err != nil {
		showSSOFailure(w, err, pending.Page)
		return
	}
	pending.Attempt = attempt
	encoded, _ := json.Marshal(pending) // plain data cannot fail
	value := base64.RawURLEncoding.EncodeToString(encoded)
	http.SetCookie(w, h.newAttemptCookie(value, int(attemptLifetime.Seconds())))
	redirect(w, address)
}

func (h Hosted) finishSSO(w http.ResponseWriter, r *http.Request) {
	// A missing or damaged cookie leaves the attempt empty, which FinishSignIn refuses.
	var pending pendingSignIn
	if cookie, err := r.Cookie(attemptCookie); err == nil {
		encoded, _ := base64.RawURLEncoding.DecodeString(cookie.Value)
		_ = json.Unmarshal(encoded, &pending)
	}
	http.SetCookie(w, h.newAttemptCookie("", -1))
	var token string
	identity, err := h.Issuer.FinishSignIn(r.Context(), pending.Attempt, r.URL.Query())
	if err == nil {
		token, err = h.SignInWithSSO(r, identity)
	}
	if err != nil {
		showSSOFailure(w, err, pending.Page)
		return
	}
	key := setLoginCookie(w, token, h.PublicURL)
	redirect(w, "/?key="+key+pending.Page)
}

// showSSOFailure sends the browser to the sign-in page with the error's code. The page has its own
// words for each code, so that a link cannot put other text on it.
func showSSOFailure(w http.ResponseWriter, err error, page string) {
	slog.Warn("a person was not signed in", "error", err)
	code := api.AsError(err, api.CommandFailed).Code
	redirect(w, "/?failure="+url.QueryEscape(string(code))+page)
}

// redirect is used in place of http.Redirect, which would clean a fragment as if it were a path.
func redirect(w http.ResponseWriter, location string) {
	w.Header().Set("Location", location)
	w.WriteHeader(http.StatusSeeOther)
}
