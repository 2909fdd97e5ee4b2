package browser

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/approval"
	"wheelhouse/internal/browser/driver"
)

// This file makes a request wait for a person's approval if a --confirm rule names it. That covers the
// browser's requests, and those of page.request.

const (
	// requestOwnerTimeout is how long a held request waits for the event that says which tab made it.
	requestOwnerTimeout = 500 * time.Millisecond
	// scriptedPageGrace is how long after a person's input a request counts as theirs, in a page in which the
	// agent has left script. Such a script could otherwise wait for a takeover.
	scriptedPageGrace = 2 * time.Second
)

func (c *Context) rules() approval.Rules {
	if c.options.Approvals == nil {
		return nil
	}
	return c.options.Approvals.Rules
}

// A requestReviewer implements driver.RequestReviewer for all of a Context's Partitions.
type requestReviewer struct{ context *Context }

// reviewer returns nil if the session has no rule about requests.
func (c *Context) reviewer() driver.RequestReviewer {
	if !c.rules().HoldRequests() {
		return nil
	}
	return requestReviewer{c}
}

func requestToJudge(r driver.RequestStarted) approval.Request {
	return approval.Request{
		Method:        r.Method,
		URL:           r.URL,
		Headers:       r.Headers,
		Body:          r.PostData,
		IsBodyPartial: r.IsBodyPartial,
	}
}

// Holds implements driver.RequestReviewer.
func (r requestReviewer) Holds(request driver.RequestStarted) bool {
	return r.context.rules().ForRequest(requestToJudge(request)) != nil
}

// Review implements driver.RequestReviewer.
func (r requestReviewer) Review(ctx context.Context, request driver.RequestStarted) (maySend bool) {
	c := r.context
	isPersonDriving := c.options.IsPersonDriving()
	var t *Tab
	_, _ = c.waitUntil(ctx, requestOwnerTimeout, func() bool { // a service worker's request may have no tab
		t = c.tabOfFrameLocked(request.Frame)
		return t != nil && t.requestOfLocked(request.ID) != nil
	})
	if isPersonDriving && locked(c, func() bool { return c.isPersonsRequestLocked(t) }) {
		return true
	}

	judged := requestToJudge(request)
	question := judged.Question(c.rules().ForRequest(judged))
	if isPersonDriving { // it may have what the person typed
		question.IsDuringTakeover, question.Summary = true, approval.Headline(question.Approval)
	}
	ticket := c.options.Approvals.Ask(question)
	isGivenUp := func() bool { return false }
	c.update(func() {
		if t == nil {
			return
		}
		isGivenUp = t.watchRequestLocked(request)
		if request.ResourceType == "document" && request.Frame == t.main.id {
			t.heldNavigation = ticket
		}
	})
	defer c.update(func() {}) // an action may be waiting for the navigation
	for {
		changed := c.changed.Changed()
		if locked(c, isGivenUp) || ctx.Err() != nil {
			c.options.Approvals.Withdraw(ticket, approval.WhyGone)
			<-ticket.Done()
			return false
		}
		select {
		case <-ticket.Done():
			return ticket.Outcome().IsApproved
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func (c *Context) tabOfFrameLocked(id driver.FrameID) *Tab {
	for _, t := range c.tabs {
		if t.frames[id] != nil {
			return t
		}
	}
	return nil
}

// OwnsFrame implements driver.ContextEvents.
func (conn *connection) OwnsFrame(id driver.FrameID) bool {
	return locked(conn.context, func() bool { return conn.context.tabOfFrameLocked(id) != nil })
}

// isPersonsRequestLocked reports whether the person who has control can have caused a request. Its tab may be nil.
func (c *Context) isPersonsRequestLocked(from *Tab) bool {
	var lastInput time.Time
	hasScript := false
	for _, t := range c.tabs {
		if t.lastActor == api.ByPerson && t.lastAction.After(lastInput) {
			lastInput = t.lastAction
		}
		hasScript = hasScript || t.traces.hasScript && (from == nil || from == t)
	}
	if hasScript {
		return time.Since(lastInput) < scriptedPageGrace
	}
	// What a person does in a window of the browser's own does not pass through here.
	return c.Kind == driver.Window || lastInput.After(c.controlChanged)
}

// watchRequestLocked returns a test, for use under the mutex, of whether the page no longer wants a request.
func (t *Tab) watchRequestLocked(request driver.RequestStarted) (isGivenUp func() bool) {
	f := t.frames[request.Frame]
	if f == nil {
		return func() bool { return true }
	}
	loader := f.document.loader
	return func() bool {
		r := t.requestOfLocked(request.ID)
		return !t.showsLocked(f, loader) || r != nil && r.Failure != ""
	}
}

// pendingNavigation returns the approval that the tab's navigation waits for, or nil. Chromium gives a page no
// command during a navigation, so nothing can be done there meanwhile.
func (t *Tab) pendingNavigation() *approval.Ticket {
	ticket := locked(t.context, func() *approval.Ticket { return t.heldNavigation })
	if ticket == nil || !ticket.IsPending() {
		return nil
	}
	return ticket
}

// awaitHeldNavigation waits for the answer to a navigation that is held. It reports whether one came.
func (t *Tab) awaitHeldNavigation(call Call) (wasAnswered bool) {
	ticket := t.pendingNavigation()
	if ticket == nil {
		return false
	}
	waiting, stop := approval.BeforeDeadline(call, noLimit)
	defer stop()
	select {
	case <-ticket.Done():
		return true
	case <-waiting.Done():
		return false
	}
}

// heldNavigationError returns why a navigation has not been made, if that is an approval later than before.
func (t *Tab) heldNavigationError(before *approval.Ticket) error {
	ticket := locked(t.context, func() *approval.Ticket { return t.heldNavigation })
	switch {
	case ticket == before:
		return nil
	case ticket.IsPending():
		return t.context.options.Approvals.PendingError(ticket)
	case !ticket.Outcome().IsApproved:
		return t.context.options.Approvals.DeclinedError(ticket)
	}
	return nil
}

// WatchForDeclinedNavigation is called before an action. The function that it returns fails if the action's
// navigation has been declined, so that a cell does not go on as if its form had been sent.
func (t *Tab) WatchForDeclinedNavigation() func() error {
	before := locked(t.context, func() *approval.Ticket { return t.heldNavigation })
	return func() error {
		if t.pendingNavigation() != nil { // a notice says that it waits
			return nil
		}
		return t.heldNavigationError(before)
	}
}

// A fetchReviewer holds each hop of a page.request that a rule names.
type fetchReviewer struct {
	context *Context
	// timeout is the request's own, which does not run while a person is being asked.
	timeout *time.Timer
	limit   time.Duration
	// asked gets the ticket of each hop that is held.
	asked chan *approval.Ticket
}

func (fr *fetchReviewer) review(outgoing *http.Request) error {
	request := approval.Request{Method: outgoing.Method, URL: outgoing.URL.String(), Headers: map[string]string{}}
	for name, values := range outgoing.Header {
		request.Headers[strings.ToLower(name)] = strings.Join(values, ", ")
	}
	if outgoing.GetBody != nil {
		body, _ := outgoing.GetBody() // a body in memory cannot fail
		request.Body, _ = io.ReadAll(body)
	}
	rule := fr.context.rules().ForRequest(request)
	if outgoing.Host != "" { // a server goes by the Host header
		namedURL, named := *outgoing.URL, request
		namedURL.Host = outgoing.Host
		named.URL = namedURL.String()
		if other := fr.context.rules().ForRequest(
			named,
		); other != nil &&
			(rule == nil || other.IsAdmin && !rule.IsAdmin) {
			request, rule = named, other
		}
	}
	if rule == nil {
		return nil
	}
	return fr.hold(outgoing.Context(), request.Question(rule))
}

func (fr *fetchReviewer) hold(ctx context.Context, question approval.Question) error {
	approvals := fr.context.options.Approvals
	fr.timeout.Stop()
	defer fr.timeout.Reset(fr.limit)
	ticket := approvals.Ask(question)
	select {
	case fr.asked <- ticket:
	default: // nobody is waiting any more
	}
	select {
	case <-ticket.Done():
	case <-ctx.Done():
		approvals.Withdraw(ticket, approval.WhyGone)
		return context.Cause(ctx)
	}
	if !ticket.Outcome().IsApproved {
		return &declinedRequest{ticket}
	}
	return nil
}

// A declinedRequest is the error of a fetchReviewer.
type declinedRequest struct{ ticket *approval.Ticket }

func (*declinedRequest) Error() string { return "it was declined" }

// A fetchOutcome is how a request of page.request ended.
type fetchOutcome struct {
	response *APIResponse
	err      error
}

// awaitReviewedFetch waits for a request that runs by itself. If a person has not answered in time, the request
// outlasts its call, and a later result says how it ended. Otherwise cancel is called.
func (c *Context) awaitReviewedFetch(
	call Call, url string, asked <-chan *approval.Ticket, ended <-chan fetchOutcome, cancel func(),
) (*APIResponse, error) {
	waiting, stop := approval.BeforeDeadline(call, noLimit)
	defer stop()
	var ticket *approval.Ticket
	for outOfTime := waiting.Done(); ; {
		select {
		case ticket = <-asked:
			continue
		case outcome := <-ended:
			cancel()
			if declined, isDeclined := errors.AsType[*declinedRequest](outcome.err); isDeclined {
				return nil, c.options.Approvals.DeclinedError(declined.ticket)
			}
			return outcome.response, outcome.err
		case <-outOfTime:
			outOfTime = nil
		case <-call.Done():
		}
		if ticket != nil && ticket.IsPending() {
			c.tasks.Go(func() {
				defer cancel()
				c.reportLateFetch(url, <-ended)
			})
			return nil, c.options.Approvals.PendingError(ticket)
		}
		if call.Err() != nil {
			cancel()
			return nil, uncertain(context.Cause(call))
		}
	}
}

func (c *Context) reportLateFetch(url string, outcome fetchOutcome) {
	if _, isDeclined := errors.AsType[*declinedRequest](outcome.err); isDeclined {
		return // the approval has a notice of its own
	}
	if outcome.err != nil {
		c.NotifyNextCall(fmt.Sprintf("The request to %s that was held has failed: %v.", shortURL(url), outcome.err))
		return
	}
	c.NotifyNextCall(fmt.Sprintf("The request to %s that was held has been sent, and was answered with %d.",
		shortURL(url), outcome.response.Status))
}
