package cdpdriver

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
	"wheelhouse/internal/textutil"
)

// EvaluateAtOrigins implements driver.Context. It uses a page that is nobody's tab, and answers all
// of that page's requests with an empty document.
func (c *browserContext) EvaluateAtOrigins(
	ctx context.Context,
	scripts []driver.OriginScript,
) ([]json.RawMessage, error) {
	id, err := c.awaitID(ctx)
	if err != nil || len(scripts) == 0 {
		return nil, err
	}
	session, targetID, err := c.browser.createTarget(ctx, id, false)
	if err != nil {
		return nil, err
	}
	defer func() { c.browser.closeTarget(targetID).Forget() }()

	answerEmpty := func(e *fetch.EventRequestPaused) {
		cdp.Send(session, fetch.FulfillRequest, fetch.FulfillRequestParams{
			RequestID:       e.RequestID,
			ResponseCode:    http.StatusOK,
			ResponseHeaders: []*fetch.HeaderEntry{{Name: "Content-Type", Value: "text/html"}},
			Body:            []byte("<!doctype html>"),
		}).Forget()
	}
	intercepting := newInterceptor(session, answerEmpty).applySettings(driver.Settings{InterceptRequests: true})
	cdp.Send(session, network.Enable, network.EnableParams{})
	cdp.Send(session, network.SetBypassServiceWorker, network.SetBypassServiceWorkerParams{Bypass: true})
	cdp.Send(session, runtime.RunIfWaitingForDebugger, cdp.None{})
	if _, err := intercepting.Wait(ctx); err != nil {
		return nil, c.browser.translate(err)
	}

	var values []json.RawMessage
	for _, script := range scripts {
		value, err := evaluateAtOrigin(ctx, session, script)
		if err != nil {
			return nil, c.browser.translate(err)
		}
		values = append(values, value)
	}
	return values, nil
}

func evaluateAtOrigin(ctx context.Context, session *cdp.Session, script driver.OriginScript) (json.RawMessage, error) {
	tooSlow := api.Errorf(api.Timeout, "the storage of %s did not answer within %s. "+
		"A tab that has one of its databases open can hold it up: close that tab", script.Origin, driver.BrowserTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, driver.BrowserTimeout, tooSlow)
	defer cancel()
	navigated, err := cdp.Send(session, cdppage.Navigate, cdppage.NavigateParams{URL: script.Origin + "/"}).Wait(ctx)
	if err != nil {
		return nil, err
	}
	if navigated.ErrorText != "" {
		return nil, api.Errorf(
			api.ExecutionError,
			"the storage of %s cannot be opened: %s",
			script.Origin,
			navigated.ErrorText,
		)
	}
	params := runtime.EvaluateParams{Expression: script.Source, AwaitPromise: new(true), ReturnByValue: new(true)}
	result, err := cdp.Send(session, runtime.Evaluate, params).Wait(ctx)
	if err != nil {
		return nil, err
	}
	if thrown := result.ExceptionDetails; thrown != nil {
		return nil, api.Errorf(api.ExecutionError,
			"the storage of %s failed: %s", script.Origin, textutil.Quote(exceptionText(thrown)))
	}
	return validUTF8(result.Result.Value), nil
}
