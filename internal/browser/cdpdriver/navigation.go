package cdpdriver

import (
	"net/http"
	"strings"

	protocol "github.com/chromedp/cdproto/cdp"
	cdppage "github.com/chromedp/cdproto/page"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/textutil"
)

func (t *target) Navigate(frame driver.FrameID, url, referrer string) driver.Reply[driver.NavigateResult] {
	params := cdppage.NavigateParams{URL: url, FrameID: protocol.FrameID(frame), Referrer: referrer}
	if referrer != "" {
		params.ReferrerPolicy = "unsafeUrl" // the default would cut it to its origin
	}
	navigating := send(t, cdppage.Navigate, params)
	return converted(navigating, func(result cdppage.NavigateResult) (driver.NavigateResult, error) {
		return driver.NavigateResult{
			Loader:     driver.LoaderID(result.LoaderID),
			IsDownload: result.IsDownload,
			IsAborted:  result.ErrorText == "net::ERR_ABORTED",
			ErrorCode:  result.ErrorText,
		}, nil
	})
}

func (p *page) Reload() driver.Pending { return send(p.target, cdppage.Reload, cdppage.ReloadParams{}) }

func (p *page) StopLoading() driver.Pending { return send(p.target, cdppage.StopLoading, cdp.None{}) }

func (p *page) MoveInHistory(w driver.Waiter, delta int) (moved bool, err error) {
	history, err := driver.Await(w, send(p.target, cdppage.GetNavigationHistory, cdp.None{}))
	if err != nil {
		return false, err
	}
	index := int(history.CurrentIndex) + delta
	if index < 0 || index >= len(history.Entries) {
		return false, nil
	}
	params := cdppage.NavigateToHistoryEntryParams{EntryID: history.Entries[index].ID}
	return true, w.Wait(send(p.target, cdppage.NavigateToHistoryEntry, params))
}

// loadFailureAdvice explains Chromium's commonest network errors, by their names without "net::ERR_".
var loadFailureAdvice = map[string]string{
	"CONNECTION_REFUSED":       "the connection was refused. Check the port, and that the server is running",
	"NAME_NOT_RESOLVED":        "no such host was found. Check its spelling",
	"INTERNET_DISCONNECTED":    "this machine is offline, or the context was set to be",
	"SSL_PROTOCOL_ERROR":       "the server does not speak HTTPS there. Try http://",
	"EMPTY_RESPONSE":           "the server closed the connection without an answer",
	"TOO_MANY_REDIRECTS":       "it redirects in a loop",
	"UNSAFE_PORT":              "browsers refuse that port. Serve it on another",
	"UNSAFE_REDIRECT":          "it redirects to an address that is not on the web",
	"INVALID_AUTH_CREDENTIALS": "it asks for a user name and password. Give them as https://user:password@host/",
}

// ExplainLoad implements driver.Page.
func (p *page) ExplainLoad(load driver.LoadOutcome) error {
	// The proxy never passes on a site's own 407, so this one is the proxy's.
	if load.Status == http.StatusProxyAuthRequired && p.context.options.Proxy != nil {
		return errProxyNotAuthenticated
	}
	// Chromium also shows its error page for an HTTP error with no body. That is a response, and no failure.
	if !load.IsErrorPage || load.ErrorCode == "net::ERR_HTTP_RESPONSE_CODE_FAILURE" {
		return nil
	}
	url := textutil.EllipsizeURL(load.URL, 300)
	code, cause := p.explainProxyError(load.URL, load.ErrorCode)
	why, isKnown := loadFailureAdvice[strings.TrimPrefix(code, "net::ERR_")]
	switch {
	case cause.Blocked:
		return api.Errorf(api.NavigationBlocked, "did not open %s: %s", url, cause.Reason)
	case cause.Reason != "":
		why = cause.Reason
	case strings.Contains(code, "_CERT_"):
		why = "its certificate is not trusted. If a private CA signed it, the user can name that with --ca"
	case !isKnown:
		why = "the page failed to load"
	}
	if code != "" {
		why += " (" + code + ")"
	}
	return api.Errorf(api.ExecutionError, "could not open %s: %s", url, why)
}

// explainProxyError takes a text in which Chromium says only that the proxy failed a request, and
// puts in the proxy's own reason. It returns any other text as it is.
func (p *page) explainProxyError(url, text string) (string, egress.Failure) {
	proxy := p.context.options.Proxy
	if proxy == nil || !strings.Contains(text, "net::ERR_") {
		return text, egress.Failure{}
	}
	return proxy.Explain(url, text)
}
