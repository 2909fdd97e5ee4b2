package browser

import (
	"net/url"

	"github.com/chromedp/cdproto/fetch"

	"wheelhouse/internal/cdp"
)

// offerLogin takes the user name and password out of an address, and answers that
// origin's challenge with them until done is called. The browser then remembers them.
// Left in the address, they would show in every snapshot and break the page's own fetches.
func offerLogin(s *cdp.Session, address string) (bare string, done func()) {
	u, err := url.Parse(address)
	if err != nil || u.User == nil {
		return address, func() {}
	}
	name := u.User.Username()
	password, _ := u.User.Password()
	u.User = nil
	return u.String(), answerChallenges(s, "", name, password, "Server", u.Scheme+"://"+u.Host)
}

// answerChallenges gives a login to one server or proxy, for requests to an address or, with none, for documents.
func answerChallenges(
	s *cdp.Session,
	address, name, password string,
	source fetch.AuthChallengeSource,
	origin string,
) (done func()) {
	tried := map[fetch.RequestID]bool{} // used only by handlers, which run one at a time
	cdp.On(s, fetch.RequestPaused, func(e *fetch.EventRequestPaused) {
		cdp.Send(s, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: e.RequestID}).Forget()
	})
	cdp.On(s, fetch.AuthRequired, func(e *fetch.EventAuthRequired) {
		answer := &fetch.AuthChallengeResponse{Response: "CancelAuth"}
		if !tried[e.RequestID] && e.AuthChallenge.Source == source && e.AuthChallenge.Origin == origin {
			answer, tried[e.RequestID] = &fetch.AuthChallengeResponse{
				Response: "ProvideCredentials",
				Username: name,
				Password: password,
			}, true
		}
		cdp.Send(
			s,
			fetch.ContinueWithAuth,
			fetch.ContinueWithAuthParams{RequestID: e.RequestID, AuthChallengeResponse: answer},
		).Forget()
	})
	pattern := &fetch.RequestPattern{URLPattern: address}
	if address == "" {
		pattern = &fetch.RequestPattern{URLPattern: "*", ResourceType: "Document"}
	}
	cdp.Send(
		s,
		fetch.Enable,
		fetch.EnableParams{Patterns: []*fetch.RequestPattern{pattern}, HandleAuthRequests: new(true)},
	).Forget()
	return func() { cdp.Send(s, fetch.Disable, cdp.None{}).Forget() }
}
