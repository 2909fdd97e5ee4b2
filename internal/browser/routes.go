package browser

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/har"
	"wheelhouse/internal/task"
)

// This file passes each request of a tab that has routes through those routes.

// requestEventTimeout is how long a held request waits for the event that describes it fully.
const requestEventTimeout = time.Second

// A heldRequest waits in the browser for the tab's routes. The context's mutex guards its fields.
type heldRequest struct {
	tab    *Tab
	paused driver.PausedRequest
	event  driver.RequestPaused
	// request is nil until the RequestStarted event has come.
	request *Request
	// remaining are the routes that have yet to see it, and changes are those of the routes before.
	remaining []*handler
	changes   driver.RequestChanges
}

func (t *Tab) onRequestPausedLocked(e driver.RequestPaused) {
	held := &heldRequest{tab: t, paused: e.Paused, event: e}
	t.heldRequests = append(t.heldRequests, held)
	for _, h := range t.handlersLocked(RouteHandler) {
		// As in Playwright, a function sees only the first hop of a redirect.
		if !e.IsRedirect || h.Archive != nil {
			held.remaining = append(held.remaining, h)
		}
	}
	isWanted := slices.ContainsFunc(held.remaining, func(h *handler) bool { return h.mayWant(e.Request.URL) })
	switch {
	case !isWanted || t.context.isPaused():
		held.continueLocked().Forget()
	case e.IsPreflight: // the request that follows may be mocked, so its server need not exist
		held.release().Fulfill(preflightResponse(e.Request.Headers)).Forget()
	case isFavicon(e.Request.URL, e.Request.ResourceType):
		held.abortLocked("aborted").Forget()
	default:
		t.awaitRequestEventLocked(held)
	}
}

func isFavicon(url, resourceType string) bool {
	return resourceType == "other" && strings.HasSuffix(url, "/favicon.ico")
}

func preflightResponse(request map[string]string) driver.MockResponse {
	return driver.MockResponse{Status: http.StatusNoContent, Headers: []driver.Header{
		{Name: "Access-Control-Allow-Origin", Value: cmp.Or(request["origin"], "*")},
		{Name: "Access-Control-Allow-Methods", Value: request["access-control-request-method"]},
		{Name: "Access-Control-Allow-Headers", Value: request["access-control-request-headers"]},
		{Name: "Access-Control-Allow-Credentials", Value: "true"},
	}}
}

// awaitRequestEventLocked starts the routing once the tab knows the request.
func (t *Tab) awaitRequestEventLocked(held *heldRequest) {
	started := held.event.Request
	if r := t.requestOfLocked(started.ID); r != nil && r.Response == nil {
		held.startLocked(r)
		return
	}
	withoutEvent := func() {
		if held.request == nil && slices.Contains(t.heldRequests, held) {
			held.startLocked(t.newRequestLocked(started))
		}
	}
	if started.ID == "" {
		withoutEvent()
		return
	}
	time.AfterFunc(requestEventTimeout, func() { task.Run(func() { t.context.update(withoutEvent) }) })
}

// startHeldRequestLocked is called for each new Request.
func (t *Tab) startHeldRequestLocked(r *Request) {
	for _, held := range t.heldRequests {
		if held.request == nil && held.event.Request.ID == r.driverID {
			held.startLocked(r)
			return
		}
	}
}

func (held *heldRequest) startLocked(r *Request) {
	held.request = r
	r.Headers = held.tab.context.withholdSecrets(held.event.Request.Headers)
	r.isHeld = true
	sent := held.advanceLocked()
	if sent == nil {
		return
	}
	c := held.tab.context
	c.tasks.Go(func() {
		if err := refusalOf(NewCall(c.life, api.ByRecording), sent); err != nil {
			c.NotifyNextCall(fmt.Sprintf("%s was aborted, because its entry in a HAR file cannot be used: %.200v.",
				shortURL(held.event.Request.URL), err))
			held.paused.Abort("failed").Forget()
		}
	})
}

// refusalOf returns the browser's reason if it refuses the answer to a request. That request still waits.
func refusalOf(call Call, answer driver.Pending) error {
	err := awaitBriefly(call, []driver.Pending{answer})
	// The browser also refuses an answer for a request that its page has given up, which is no mistake.
	if !api.HasCode(err, api.CommandFailed) || strings.Contains(err.Error(), "InterceptionId") {
		return nil
	}
	return err
}

// current returns the request as the next route sees it. It has the whole body.
func (held *heldRequest) current() *Request {
	r := held.request.clone()
	if body := held.event.Request.PostData; body != nil && len(body) <= driver.MaxBodyBytes {
		r.PostData = body
	}
	r.applyChanges(held.changes, held.tab.context)
	return r
}

func (r *Request) applyChanges(changes driver.RequestChanges, c *Context) {
	r.URL = cmp.Or(changes.URL, r.URL)
	r.Method = cmp.Or(changes.Method, r.Method)
	if changes.Headers != nil {
		r.Headers = c.withholdSecrets(changes.Headers)
	}
	if changes.Body != nil {
		r.PostData = changes.Body
		r.HasPostData = true
	}
}

// advanceLocked gives the request to the next route that may want it, or lets it go on. It returns
// the command that answers the request, or nil if a function has it now.
func (held *heldRequest) advanceLocked() driver.Pending {
	for len(held.remaining) > 0 {
		h := held.remaining[0]
		held.remaining = held.remaining[1:]
		r := held.current()
		if h.isRemoved || !h.mayWant(cmp.Or(held.changes.URL, held.event.Request.URL)) {
			continue
		}
		if h.Archive == nil {
			subject := fmt.Sprintf(", so %s %s was aborted", r.Method, shortURL(r.URL))
			in := &invocation{handler: h, subject: subject, held: held, onAnswer: func(answer Answer) driver.Pending {
				if c := held.tab.context; c.options.Observer != nil && !c.isPaused() {
					c.options.Observer.RouteAnswered(h.Key, r.Method, held.event.Request.URL, answer)
				}
				return held.onAnswerLocked(answer)
			}}
			held.tab.invokeLocked(in, Invocation{Request: r})
			return nil
		}
		if found := h.Archive.Find(r.Method, r.URL, r.Headers, r.PostData); found != nil {
			return held.replayLocked(found)
		}
		if !h.FallsBack {
			missed := noticef(
				"%s has no entry for %s %s, which was aborted. Pass notFound: 'fallback' to let such requests through.",
				h,
				r.Method,
				shortURL(r.URL),
			)
			missed.key = stateKey{"failed", h}
			held.tab.context.addNoticeLocked(missed)
			return held.abortLocked("failed")
		}
	}
	return held.continueLocked()
}

func (held *heldRequest) replayLocked(found *har.Reply) driver.Pending {
	if found.Status <= 0 { // the request failed when it was recorded
		return held.abortLocked("failed")
	}
	response := driver.MockResponse{Status: found.Status, Body: found.Body}
	for _, header := range found.Headers {
		response.Headers = append(response.Headers, driver.Header(header))
	}
	return held.fulfillLocked(response)
}

// check refuses an answer to a route that the browser could not use.
func (a Answer) check(in *invocation) error {
	if in.held == nil {
		return nil
	}
	if a.Action == "abort" {
		return checkChoice("errorCode", a.Reason, driver.AbortReasons...)
	}
	if a.Action == "fulfill" && (a.Response == nil || a.Response.Status < 100 || a.Response.Status > 999) {
		return api.Errorf(api.InvalidArgument, "a response's status must be 100 to 999")
	}
	if a.Changes == nil {
		return nil
	}
	scheme, _, _ := strings.Cut(in.held.event.Request.URL, ":")
	if a.Changes.URL != "" && !strings.HasPrefix(a.Changes.URL, scheme+"://") {
		return api.Errorf(api.InvalidArgument, "New URL must have same protocol as overridden URL, which is %s", scheme)
	}
	if in.tab.context.options.IsOwnPage(a.Changes.URL) {
		return api.Errorf(api.NavigationBlocked, "that is a port of wheelhouse itself, which no page may reach")
	}
	return checkHeaders(a.Changes.Headers)
}

func (held *heldRequest) onAnswerLocked(answer Answer) driver.Pending {
	if changes := answer.Changes; changes != nil {
		held.changes.URL = cmp.Or(changes.URL, held.changes.URL)
		held.changes.Method = cmp.Or(changes.Method, held.changes.Method)
		if changes.Headers != nil {
			held.changes.Headers = held.allowedHeaders(changes.Headers)
		}
		if changes.Body != nil {
			held.changes.Body = changes.Body
		}
	}
	switch answer.Action {
	case "fulfill":
		return held.fulfillLocked(*answer.Response)
	case "continue":
		return held.continueLocked()
	case "fallback", "skip":
		return held.advanceLocked()
	case "abort":
		return held.abortLocked(answer.Reason)
	}
	return held.abortLocked("failed")
}

// browsersOwnHeader matches the headers that only the browser may set.
var browsersOwnHeader = regexp.MustCompile(
	`^(host|cookie2?|content-length|connection|keep-alive|te|trailer|transfer-encoding|upgrade|proxy-.*)$`)

// allowedHeaders leaves out what the browser would refuse. It also puts back each value that the
// route was not shown.
func (held *heldRequest) allowedHeaders(wanted map[string]string) map[string]string {
	headers, redactor := mergeHeaders(wanted), held.tab.context.options.Redactor
	for name, value := range headers {
		if browsersOwnHeader.MatchString(name) {
			delete(headers, name)
		} else if original := held.event.Request.Headers[name]; value == Withheld || value == redactor.Text(original) {
			headers[name] = original
		}
	}
	return headers
}

// release takes the request off the tab's list, and returns it to be answered.
func (held *heldRequest) release() driver.PausedRequest {
	t := held.tab
	t.heldRequests = slices.DeleteFunc(t.heldRequests, func(other *heldRequest) bool { return other == held })
	if held.request != nil {
		held.request.isHeld = false
	}
	return held.paused
}

func (held *heldRequest) continueLocked() driver.Pending {
	changes := held.changes
	if r := held.request; r != nil &&
		(changes.URL != "" || changes.Method != "" || changes.Headers != nil || changes.Body != nil) {
		held.tab.noteMockedLocked(r)
		r.applyChanges(changes, held.tab.context)
		if len(r.PostData) > driver.MaxPostDataBytes {
			r.PostData = nil
		}
	}
	return held.finishLocked(held.release().Continue(changes))
}

func (held *heldRequest) abortLocked(reason string) driver.Pending {
	return held.finishLocked(held.release().Abort(reason))
}

// fulfillLocked lets a page read a mock from another origin, unless the mock has a rule of its own for that.
func (held *heldRequest) fulfillLocked(response driver.MockResponse) driver.Pending {
	held.tab.noteMockedLocked(held.request)
	origin := held.event.Request.Headers["origin"]
	hasRule := slices.ContainsFunc(response.Headers, func(h driver.Header) bool {
		return strings.EqualFold(h.Name, "access-control-allow-origin")
	})
	if origin != "" && origin != driver.OriginOf(held.event.Request.URL) && !hasRule {
		response.Headers = append(slices.Clip(response.Headers),
			driver.Header{Name: "access-control-allow-origin", Value: origin},
			driver.Header{Name: "access-control-allow-credentials", Value: "true"},
			driver.Header{Name: "vary", Value: "Origin"})
	}
	return held.finishLocked(held.release().Fulfill(response))
}

// finishLocked turns interception off if only this request was keeping it on.
func (held *heldRequest) finishLocked(answer driver.Pending) driver.Pending {
	if t := held.tab; t.gone == nil && len(t.heldRequests) == 0 && len(t.handlersLocked(RouteHandler)) == 0 {
		t.applySettingsLocked()
	}
	return answer
}

// FetchForRoute makes a request on behalf of a route's invocation.
func (c *Context) FetchForRoute(
	call Call,
	from Engine,
	id string,
	request APIRequest,
) (response *APIResponse, err error) {
	err = c.withTimeoutSuspended(call, from, id, func(call Call, in *invocation) error {
		if in.held == nil {
			return api.Errorf(api.InvalidArgument, "only a route can fetch")
		}
		c.restoreRedacted(&request, in.held.event.Request)
		response, err = in.tab.partition.Fetch(call, request)
		if api.HasCode(err, api.Declined) { // only the route sees the error
			c.NotifyNextCall("Approval: " + err.Error() + ".")
		}
		return err
	})
	return response, err
}

// restoreRedacted undoes the redaction of a request that a route repeats as it was shown it. The secret goes only
// where the page itself was sending it.
func (c *Context) restoreRedacted(request *APIRequest, original driver.RequestStarted) {
	redactor := c.options.Redactor
	if redactor.IsEmpty() || request.URL != redactor.Text(original.URL) {
		return
	}
	request.URL = original.URL
	if bytes.Equal(request.Body, redactor.Bytes(original.PostData)) {
		request.Body = original.PostData
	}
	for name, value := range original.Headers {
		if given, isGiven := request.Headers[name]; isGiven && given == redactor.Text(value) {
			request.Headers[name] = value
		}
	}
}
