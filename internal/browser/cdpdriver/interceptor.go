package cdpdriver

import (
	"slices"
	"sync"

	"github.com/chromedp/cdproto/fetch"

	"wheelhouse/internal/cdp"
)

// An interceptor is the only user of CDP's Fetch domain in its context. A CDP session has one list
// of Fetch patterns, and each Fetch.enable replaces it, so two users would undo each other.
//
// Its rules are data. Fetch is enabled in a session for as long as the session has any, because
// interception delays every request that it matches.
type interceptor struct {
	// mu guards logins, and the answered field of each.
	mu     sync.Mutex
	logins map[*cdp.Session][]*login
}

// A login is a rule that answers the HTTP authentication challenges of one server or proxy.
// The browser remembers an answer that worked, so the rule is needed only once.
type login struct {
	// pattern chooses the requests to intercept.
	pattern            fetch.RequestPattern
	source             fetch.AuthChallengeSource
	origin             string
	username, password string
	// answered has the requests that were given the password. A second challenge means that it is wrong.
	answered map[fetch.RequestID]bool
}

// listenTo handles a session's Fetch events. It is called once for each session, before addLogin.
func (i *interceptor) listenTo(session *cdp.Session) {
	cdp.On(session, fetch.RequestPaused, func(e *fetch.EventRequestPaused) {
		cdp.Send(session, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: e.RequestID}).Forget()
	})
	cdp.On(session, fetch.AuthRequired, func(e *fetch.EventAuthRequired) {
		params := fetch.ContinueWithAuthParams{RequestID: e.RequestID, AuthChallengeResponse: i.answer(session, e)}
		cdp.Send(session, fetch.ContinueWithAuth, params).Forget()
	})
}

func (i *interceptor) answer(session *cdp.Session, e *fetch.EventAuthRequired) *fetch.AuthChallengeResponse {
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, l := range i.logins[session] {
		if l.source == e.AuthChallenge.Source && l.origin == e.AuthChallenge.Origin && !l.answered[e.RequestID] {
			l.answered[e.RequestID] = true
			return &fetch.AuthChallengeResponse{
				Response: "ProvideCredentials",
				Username: l.username,
				Password: l.password,
			}
		}
	}
	return &fetch.AuthChallengeResponse{Response: "CancelAuth"}
}

// addLogin applies a login to a session until remove is called.
func (i *interceptor) addLogin(session *cdp.Session, l *login) (remove func()) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.logins == nil {
		i.logins = map[*cdp.Session][]*login{}
	}
	l.answered = map[fetch.RequestID]bool{}
	i.logins[session] = append(i.logins[session], l)
	i.sendPatternsLocked(session)
	return func() {
		i.mu.Lock()
		defer i.mu.Unlock()
		i.logins[session] = slices.DeleteFunc(i.logins[session], func(other *login) bool { return other == l })
		i.sendPatternsLocked(session)
	}
}

// sendPatternsLocked makes a session's Fetch patterns those of its rules.
func (i *interceptor) sendPatternsLocked(session *cdp.Session) {
	if len(i.logins[session]) == 0 {
		delete(i.logins, session)
		cdp.Send(session, fetch.Disable, cdp.None{}).Forget()
		return
	}
	params := fetch.EnableParams{HandleAuthRequests: new(true)}
	for _, l := range i.logins[session] {
		params.Patterns = append(params.Patterns, &l.pattern)
	}
	cdp.Send(session, fetch.Enable, params).Forget()
}

// OfferLogin implements driver.Page.
func (p *page) OfferLogin(origin, username, password string) (withdraw func()) {
	return p.context.interceptor.addLogin(p.session, &login{
		pattern:  fetch.RequestPattern{URLPattern: "*", ResourceType: "Document"},
		source:   "Server",
		origin:   origin,
		username: username,
		password: password,
	})
}
