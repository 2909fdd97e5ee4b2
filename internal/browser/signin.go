package browser

// This file says how to sign in when a server answers HTTP 401.

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
)

// invalidCredentials is how a full Chromium with no window fails a page that wants a password.
// Every other browser shows the 401 response.
const invalidCredentials = "net::ERR_INVALID_AUTH_CREDENTIALS"

// passwordScheme matches a WWW-Authenticate header that a browser answers with a name and password.
var passwordScheme = regexp.MustCompile(`(?im)(^|,)\s*(basic|digest|ntlm|negotiate)\b`)

// noteUnauthorizedLocked looks at a response's own headers, since the request's copy may withhold them.
func (t *Tab) noteUnauthorizedLocked(r *Request, response *network.Response) {
	if response.Status != 401 {
		return
	}
	wantsPassword := passwordScheme.MatchString(headersOf(response.Headers)["www-authenticate"])
	// A page's own script gets such answers as a matter of course, to learn that nobody is signed in.
	if r.IsNavigation || wantsPassword {
		t.addSignInNoticeLocked(r, wantsPassword)
	}
}

// addSignInNoticeLocked adds a notice that holds while the frame keeps its document, and no later
// request for that address has been let in.
func (t *Tab) addSignInNoticeLocked(r *Request, wantsPassword bool) {
	address, err := url.Parse(r.URL)
	if err != nil || r.private || t.context.paused {
		return
	}
	const askPerson = "ask a person to sign in, with await agent.human.ask(reason)"
	advice := "it wants you signed in. Use the site's sign-in page, or " + askPerson
	if wantsPassword && t.context.options.Managed {
		advice = "it wants a user name and password, which the managed policy keeps from you: " + askPerson
	} else if wantsPassword {
		advice = fmt.Sprintf(
			"it wants a valid user name and password. If the user gave you them, use "+
				"await page.goto('%s://USER:PASSWORD@%s%s'), with each URL-encoded. If not, %s",
			address.Scheme,
			clip(address.Host, 300),
			clip(strings.ReplaceAll(address.RequestURI(), "'", "%27"), 300),
			askPerson,
		)
	}
	isLetIn := func(later *Request) bool {
		return later.URL == r.URL && later.began.After(r.began) && later.Response != nil && later.Response.Status != 401
	}
	t.context.addStateNoticeLocked(noticeKey{"401 from " + address.Host + " in frame " + r.Frame, t}, func() string {
		f := t.frames[protocol.FrameID(r.Frame)]
		if f == nil || !t.showsLocked(f, r.loader) || slices.ContainsFunc(t.network.history.items, isLetIn) {
			return ""
		}
		return fmt.Sprintf(
			"Tab %s got HTTP 401 from %s: %s.",
			t.ID,
			clip(address.Scheme+"://"+address.Host, 300),
			advice,
		)
	})
}
