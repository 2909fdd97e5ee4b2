package cdpdriver

// The egress proxy needs a password, so that no other program on the machine can use it. Chromium
// takes a proxy's password only as the answer to a challenge. So a blank page makes one request, and
// the interceptor answers its challenge. Chromium then sends the password with every request of that
// browser context, and no later request has to be intercepted.

import (
	"context"
	"strconv"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/runtime"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
)

var errProxyNotAuthenticated = api.Errorf(api.BackendUnavailable,
	"the browser did not sign in to wheelhouse's proxy, so it has no network. Try again. "+
		"If a policy of this machine's sets the browser's proxy, use another browser, "+
		"such as the one from `wheelhouse install`")

// authenticateProxy gives the proxy its password from the blank page of an interceptor's session.
func (c *browserContext) authenticateProxy(ctx context.Context, interceptor *interceptor) error {
	ctx, cancel := withBrowserTimeout(ctx)
	defer cancel()
	proxy := c.options.Proxy
	username, password, url := proxy.Login()
	remove := interceptor.addLogin(&login{
		Login:   driver.Login{Origin: "http://" + proxy.Address(), Username: username, Password: password},
		pattern: fetch.RequestPattern{URLPattern: url},
		source:  "Proxy",
	})
	defer remove()

	script := "fetch(" + strconv.Quote(url) + ", {mode: 'no-cors', credentials: 'include'}).catch(() => {})"
	params := runtime.EvaluateParams{Expression: script, AwaitPromise: new(true)}
	if _, err := cdp.Send(interceptor.session, runtime.Evaluate, params).Wait(ctx); err != nil {
		return c.browser.translate(err)
	}
	if !proxy.IsAuthenticated() {
		return errProxyNotAuthenticated
	}
	return nil
}

// isProxyLogin reports whether a request is the one that authenticateProxy makes, which is not the page's own.
func (c *browserContext) isProxyLogin(url string) bool {
	if c.options.Proxy == nil {
		return false
	}
	_, _, loginURL := c.options.Proxy.Login()
	return url == loginURL
}

// authenticateProxyAgain uses a page that is nobody's tab. Chromium forgets the password when a site
// sends Clear-Site-Data, and when the network process crashes. If this fails, so does the request
// that needed it.
func (c *browserContext) authenticateProxyAgain(ctx context.Context, contextID protocol.BrowserContextID) {
	session, targetID, err := c.browser.createTarget(ctx, contextID, false)
	if err != nil {
		return
	}
	cdp.Send(session, runtime.RunIfWaitingForDebugger, cdp.None{})
	_ = c.authenticateProxy(ctx, newInterceptor(session, nil))
	c.browser.closeTarget(targetID).Forget()
}
