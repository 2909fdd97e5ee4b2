package browser

import (
	"context"
	"strconv"
	"strings"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cdp"
	"wheelhouse/internal/egress"
)

var errUngreeted = api.Errorf(
	api.BackendUnavailable,
	"the browser did not sign in to wheelhouse's proxy, so it has no network. Try again. "+
		"If a policy of this machine's sets the browser's proxy, use another browser, such as the one from "+
		"`wheelhouse install`",
)

// greet gives the proxy its password from a blank page. The browser then sends it with
// every request of the context, so that no later one has to be intercepted.
func greet(ctx context.Context, s *cdp.Session, proxy *egress.Proxy) error {
	ctx, cancel := context.WithTimeoutCause(ctx, browserPatience, errBrowserStuck)
	defer cancel()
	name, password, address := proxy.Login()
	defer answerChallenges(s, address, name, password, "Proxy", "http://"+proxy.Address())()
	_, err := cdp.Send(s, runtime.Evaluate, runtime.EvaluateParams{
		Expression: "fetch(" + strconv.Quote(
			address,
		) + ", {mode: 'no-cors', credentials: 'include'}).catch(() => {})",
		AwaitPromise: new(true),
	}).Wait(ctx)
	if err == nil && !proxy.IsAuthenticated() {
		return errUngreeted
	}
	return explain(err)
}

// greetAgain uses a page that is nobody's tab. The browser forgets the password when a site
// clears its cookies by a header, and when its network process crashes.
func (b *Browser) greetAgain(ctx context.Context, id protocol.BrowserContextID, proxy *egress.Proxy) {
	_ = b.newPage(
		ctx,
		id,
		false,
		func(s *cdp.Session, info *target.Info) { // if it fails, so does the request that needed it
			cdp.Send(s, runtime.RunIfWaitingForDebugger, cdp.None{})
			_ = greet(ctx, s, proxy)
			cdp.Send(b.root, target.CloseTarget, target.CloseTargetParams{TargetID: info.TargetID}).Forget()
		},
	)
}

// explain replaces an error that only says that the proxy failed a request with why it did.
func (t *Tab) explain(address, said string) (string, egress.Failure) {
	if t.proxy == nil || !strings.Contains(said, "net::ERR_") {
		return said, egress.Failure{}
	}
	return t.proxy.Explain(address, said)
}
