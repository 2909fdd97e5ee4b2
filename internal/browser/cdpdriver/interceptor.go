package cdpdriver

import (
	"slices"
	"sync"

	"github.com/chromedp/cdproto/fetch"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
)

// maxAnsweredChallenges bounds the requests that an interceptor remembers having given a password.
const maxAnsweredChallenges = 1000

// An interceptor is the only user of CDP's Fetch domain in its session. A session has one list of
// Fetch patterns, and each Fetch.enable replaces it, so two users would undo each other.
//
// Its rules are data. Fetch is enabled only while there are any, because interception delays every
// request that it matches.
type interceptor struct {
	session *cdp.Session
	// onPaused takes each request while holdsRequests is set.
	onPaused func(*fetch.EventRequestPaused)

	// mu guards the fields below.
	mu            sync.Mutex
	holdsRequests bool
	// offered are the logins from addLogin, which come before those of the settings.
	offered       []*login
	settingLogins []driver.Login
	// answered has the requests that were given a password. A second challenge means that it is wrong.
	answered map[fetch.RequestID]bool
}

// A login is a rule that answers the HTTP authentication challenges of one server or proxy.
// The browser remembers an answer that worked, so the rule is needed only once.
type login struct {
	driver.Login
	// pattern chooses the requests to intercept.
	pattern fetch.RequestPattern
	source  fetch.AuthChallengeSource
}

// newInterceptor handles a session's Fetch events. onPaused may be nil if no settings will be applied.
func newInterceptor(session *cdp.Session, onPaused func(*fetch.EventRequestPaused)) *interceptor {
	i := &interceptor{session: session, onPaused: onPaused, answered: map[fetch.RequestID]bool{}}
	cdp.On(session, fetch.RequestPaused, i.onRequestPaused)
	cdp.On(session, fetch.AuthRequired, func(e *fetch.EventAuthRequired) {
		params := fetch.ContinueWithAuthParams{RequestID: e.RequestID, AuthChallengeResponse: i.answer(e)}
		cdp.Send(session, fetch.ContinueWithAuth, params).Forget()
	})
	return i
}

func (i *interceptor) onRequestPaused(e *fetch.EventRequestPaused) {
	i.mu.Lock()
	holdsRequests := i.holdsRequests
	i.mu.Unlock()
	if holdsRequests {
		i.onPaused(e)
		return
	}
	cdp.Send(i.session, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: e.RequestID}).Forget()
}

func (i *interceptor) answer(e *fetch.EventAuthRequired) *fetch.AuthChallengeResponse {
	i.mu.Lock()
	defer i.mu.Unlock()
	logins := slices.Clone(i.offered)
	for _, fromSettings := range i.settingLogins {
		logins = append(logins, &login{Login: fromSettings, source: "Server"})
	}
	for _, l := range logins {
		if l.source != e.AuthChallenge.Source || !l.Fits(e.AuthChallenge.Origin) || i.answered[e.RequestID] {
			continue
		}
		if len(i.answered) >= maxAnsweredChallenges {
			clear(i.answered)
		}
		i.answered[e.RequestID] = true
		return &fetch.AuthChallengeResponse{Response: "ProvideCredentials", Username: l.Username, Password: l.Password}
	}
	return &fetch.AuthChallengeResponse{Response: "CancelAuth"}
}

// addLogin applies a login until remove is called.
func (i *interceptor) addLogin(l *login) (remove func()) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.offered = append(i.offered, l)
	i.sendPatternsLocked().Forget()
	return func() {
		i.mu.Lock()
		defer i.mu.Unlock()
		i.offered = slices.DeleteFunc(i.offered, func(other *login) bool { return other == l })
		i.sendPatternsLocked().Forget()
	}
}

func (i *interceptor) applySettings(settings driver.Settings) *cdp.Reply[cdp.None] {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.holdsRequests = settings.InterceptRequests
	i.settingLogins = settings.Logins
	return i.sendPatternsLocked()
}

// sendPatternsLocked makes the session's Fetch patterns those of the rules.
func (i *interceptor) sendPatternsLocked() *cdp.Reply[cdp.None] {
	params := fetch.EnableParams{HandleAuthRequests: new(len(i.offered)+len(i.settingLogins) > 0)}
	for _, l := range i.offered {
		params.Patterns = append(params.Patterns, &l.pattern)
	}
	if i.holdsRequests || len(i.settingLogins) > 0 {
		params.Patterns = []*fetch.RequestPattern{{URLPattern: "*"}}
	}
	if params.Patterns == nil {
		return cdp.Send(i.session, fetch.Disable, cdp.None{})
	}
	return cdp.Send(i.session, fetch.Enable, params)
}

// OfferLogin implements driver.Page.
func (p *page) OfferLogin(origin, username, password string) (withdraw func()) {
	return p.interceptor.addLogin(&login{
		Login:   driver.Login{Origin: origin, Username: username, Password: password},
		pattern: fetch.RequestPattern{URLPattern: "*", ResourceType: "Document"},
		source:  "Server",
	})
}
