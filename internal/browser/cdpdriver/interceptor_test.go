package cdpdriver

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/chromedp/cdproto/fetch"
)

// wantOnly checks that a session has been sent one command since the last check, and decodes its
// parameters.
func (f *fixture) wantOnly(session, method string, params any) {
	f.Helper()
	sent := f.takeCommands(session)
	if len(sent) != 1 || sent[0].Method != method {
		f.Fatalf("got %q, want only %s", methodsOf(sent), method)
	}
	if err := json.Unmarshal(sent[0].Params, params); err != nil {
		f.Fatal(err)
	}
}

func TestTwoLoginsShareOneListOfPatterns(t *testing.T) {
	withFixture(t, func(f *fixture) {
		page, session := f.startPage(nil, darkSettings, ignoreEvent)
		f.takeCommands(session)
		wantPatterns := func(count int) {
			f.Helper()
			var params fetch.EnableParams
			f.wantOnly(session, "Fetch.enable", &params)
			if len(params.Patterns) != count {
				f.Errorf("got %d patterns, want %d", len(params.Patterns), count)
			}
		}
		wantPassword := func(request, origin, want string) {
			f.Helper()
			f.emit(session, "Fetch.authRequired",
				fmt.Sprintf(`{"requestId":%q,"authChallenge":{"source":"Server","origin":%q}}`, request, origin))
			var params fetch.ContinueWithAuthParams
			f.wantOnly(session, "Fetch.continueWithAuth", &params)
			if answer := params.AuthChallengeResponse; answer.Password != want {
				f.Errorf("request %s to %s got %+v", request, origin, answer)
			}
		}

		withdrawFirst := page.OfferLogin("https://first.test", "user", "first")
		wantPatterns(1)
		withdrawSecond := page.OfferLogin("https://second.test", "user", "second")
		wantPatterns(2)
		wantPassword("1", "https://first.test", "first")
		wantPassword("1", "https://first.test", "") // a second challenge means that it was wrong
		wantPassword("2", "https://other.test", "")

		withdrawFirst()
		wantPatterns(1)
		wantPassword("3", "https://first.test", "")
		wantPassword("4", "https://second.test", "second")

		withdrawSecond()
		f.wantOnly(session, "Fetch.disable", &struct{}{})
	})
}
