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
	password, _ := u.User.Password()
	login := &fetch.AuthChallengeResponse{Response: "ProvideCredentials", Username: u.User.Username(), Password: password}
	u.User = nil

	tried := map[fetch.RequestID]bool{} // used only by handlers, which run one at a time
	cdp.On(s, fetch.RequestPaused, func(e *fetch.EventRequestPaused) {
		cdp.Send(s, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: e.RequestID}).Forget()
	})
	cdp.On(s, fetch.AuthRequired, func(e *fetch.EventAuthRequired) {
		answer := &fetch.AuthChallengeResponse{Response: "CancelAuth"}
		if !tried[e.RequestID] && e.AuthChallenge.Source != "Proxy" && e.AuthChallenge.Origin == u.Scheme+"://"+u.Host {
			answer, tried[e.RequestID] = login, true
		}
		cdp.Send(s, fetch.ContinueWithAuth, fetch.ContinueWithAuthParams{RequestID: e.RequestID, AuthChallengeResponse: answer}).Forget()
	})
	documents := []*fetch.RequestPattern{{URLPattern: "*", ResourceType: "Document"}}
	cdp.Send(s, fetch.Enable, fetch.EnableParams{Patterns: documents, HandleAuthRequests: new(true)}).Forget()
	return u.String(), func() { cdp.Send(s, fetch.Disable, cdp.None{}).Forget() }
}
