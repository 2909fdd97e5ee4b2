package cdpdriver

// This file shows requests to the contexts' reviewers. It uses the Fetch domain of the browser's own session, and
// not a page's, for three reasons:
//   - Chromium puts the browser's interceptor nearest to the network, so it sees what a route has made of a request.
//   - It sees service workers, and what a page sends as it closes, with no session attached to them.
//   - When a page's session ends, Chromium lets that session's paused requests go.

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/chromedp/cdproto/fetch"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
	"wheelhouse/internal/task"
)

const (
	// closedReviewerTime is how long a context's reviewer stays after the context has closed, for what its pages
	// send as they go.
	closedReviewerTime = 15 * time.Second
	// maxReviews bounds the requests under review in one browser. Any more fail.
	maxReviews = 1000
)

// startReviewing must come before the first page, because Chromium intercepts only for documents that load later.
func (b *Browser) startReviewing(ctx context.Context) error {
	life, end := context.WithCancel(context.Background())
	task.Go(func() {
		<-b.Done()
		end()
	})
	reviews := make(chan struct{}, maxReviews)
	cdp.On(b.root, fetch.RequestPaused, func(e *fetch.EventRequestPaused) {
		request := convertPausedRequest(e)
		holding := b.reviewersHolding(request)
		if len(holding) == 0 {
			b.finishReview(e.RequestID, true)
			return
		}
		select {
		case reviews <- struct{}{}:
		default:
			b.finishReview(e.RequestID, false)
			return
		}
		task.Go(func() {
			maySend := false // so that a panic fails the request
			defer func() {
				<-reviews
				b.finishReview(e.RequestID, maySend)
			}()
			maySend = b.review(life, request, holding)
		})
	})
	_, err := callBrowser(
		ctx,
		b,
		fetch.Enable,
		fetch.EnableParams{Patterns: []*fetch.RequestPattern{{URLPattern: "*"}}},
	)
	return err
}

func (b *Browser) finishReview(id fetch.RequestID, maySend bool) {
	if maySend {
		cdp.Send(b.root, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: id}).Forget()
		return
	}
	// With this reason, a navigation leaves the page as it is, and shows no error page.
	cdp.Send(b.root, fetch.FailRequest, fetch.FailRequestParams{RequestID: id, ErrorReason: "Aborted"}).Forget()
}

// isPreflight reports whether the browser itself asks a server about CORS. No page can set that header.
func isPreflight(request driver.RequestStarted) bool {
	return request.Method == http.MethodOptions && request.Headers["access-control-request-method"] != ""
}

// reviewersHolding returns each reviewer, of any context, that wants to review a request.
func (b *Browser) reviewersHolding(request driver.RequestStarted) (holding []driver.RequestReviewer) {
	b.mu.Lock()
	reviewed := slices.Clone(b.reviewed)
	b.mu.Unlock()
	isProxyLogin := func(c *browserContext) bool { return c.isProxyLogin(request.URL) }
	if isPreflight(request) || slices.ContainsFunc(reviewed, isProxyLogin) {
		return nil
	}
	for _, c := range reviewed {
		if reviewer := c.options.Reviewer; !slices.Contains(holding, reviewer) && reviewer.Holds(request) {
			holding = append(holding, reviewer)
		}
	}
	return holding
}

// review asks the reviewer of the context that has the request's frame or, if none has it, all that hold it.
func (b *Browser) review(ctx context.Context, request driver.RequestStarted, holding []driver.RequestReviewer) bool {
	for _, c := range b.allContexts() {
		if c.options.Events.OwnsFrame(request.Frame) {
			return !slices.Contains(holding, c.options.Reviewer) || c.options.Reviewer.Review(ctx, request)
		}
	}
	for _, reviewer := range holding {
		if !reviewer.Review(ctx, request) {
			return false
		}
	}
	return true
}

// stopReviewingSoon is called when a context closes.
func (c *browserContext) stopReviewingSoon() {
	if c.options.Reviewer == nil {
		return
	}
	b := c.browser
	time.AfterFunc(closedReviewerTime, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.reviewed = slices.DeleteFunc(b.reviewed, func(other *browserContext) bool { return other == c })
	})
}
