package cdpdriver

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
)

// abortReasons has CDP's name for each of driver.AbortReasons, which are the same in lower case.
var abortReasons = []network.ErrorReason{
	"Aborted", "AccessDenied", "AddressUnreachable", "BlockedByClient", "BlockedByResponse", "ConnectionAborted",
	"ConnectionClosed", "ConnectionFailed", "ConnectionRefused", "ConnectionReset", "InternetDisconnected",
	"NameNotResolved", "TimedOut", "Failed",
}

// A pausedRequest implements driver.PausedRequest.
type pausedRequest struct {
	target *target
	id     fetch.RequestID
}

func convertPausedRequest(e *fetch.EventRequestPaused) driver.RequestStarted {
	started := convertRequest(e.Request, e.ResourceType)
	started.ID = driver.RequestID(e.NetworkID)
	started.Frame = driver.FrameID(e.FrameID)
	return started
}

func (t *target) onRequestPaused(e *fetch.EventRequestPaused) {
	started := convertPausedRequest(e)
	started.Target = t.asDriverTarget()
	t.page.emit(driver.RequestPaused{
		Request:     started,
		IsRedirect:  e.RedirectedRequestID != "",
		IsPreflight: isPreflight(started),
		Paused:      pausedRequest{t, e.RequestID},
	})
}

// Continue sends a map, because the command's own struct would leave out an empty body.
func (r pausedRequest) Continue(changes driver.RequestChanges) driver.Pending {
	params := map[string]any{"requestId": r.id}
	if changes.URL != "" {
		params["url"] = changes.URL
	}
	if changes.Method != "" {
		params["method"] = changes.Method
	}
	if changes.Body != nil {
		params["postData"] = changes.Body
	}
	if changes.Headers != nil {
		headers := []driver.Header{}
		for _, name := range slices.Sorted(maps.Keys(changes.Headers)) {
			headers = append(headers, driver.Header{Name: name, Value: changes.Headers[name]})
		}
		params["headers"] = headers
	}
	return send(r.target, cdp.Untyped(fetch.ContinueRequest), params)
}

func (r pausedRequest) Fulfill(response driver.MockResponse) driver.Pending {
	return send(r.target, cdp.Untyped(fetch.FulfillRequest), map[string]any{
		"requestId":       r.id,
		"responseCode":    response.Status,
		"responsePhrase":  cmp.Or(http.StatusText(int(response.Status)), "Unknown"),
		"responseHeaders": append([]driver.Header{}, response.Headers...),
		"body":            append([]byte{}, response.Body...),
	})
}

func (r pausedRequest) Abort(reason string) driver.Pending {
	params := fetch.FailRequestParams{RequestID: r.id, ErrorReason: "Failed"}
	for _, known := range abortReasons {
		if strings.EqualFold(string(known), reason) {
			params.ErrorReason = known
		}
	}
	return send(r.target, fetch.FailRequest, params)
}
