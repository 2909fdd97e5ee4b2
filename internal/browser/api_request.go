package browser

import (
	"cmp"
	"context"
	"errors"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/approval"
	"wheelhouse/internal/browser/webclient"
	"wheelhouse/internal/egress"
)

// This file makes requests with a Partition's cookies and through its proxy, but with no page.

// maxBodiesAtOnce bounds the responses that a Context reads at once, and so their memory.
const maxBodiesAtOnce = 8

// An APIRequest is a call of page.request, or of route.fetch.
type APIRequest struct {
	webclient.Request
	Timeout           Timeout `json:"timeout"`
	IgnoreHTTPSErrors bool    `json:"ignoreHTTPSErrors"`
}

// An APIResponse is the answer to an APIRequest.
type APIResponse struct {
	webclient.Response
	Server *ServerAddress `json:"server"`
}

// Fetch sends a request, and reads its whole response. A relative URL is resolved against the baseURL option.
func (p *Partition) Fetch(call Call, request APIRequest) (*APIResponse, error) {
	c := p.context
	conn, err := p.connect(call)
	if err != nil {
		return nil, err
	}
	if conn.Proxy == nil || c.options.Managed {
		return nil, api.Errorf(
			api.CapabilityUnsupported,
			"only a browser that wheelhouse started can make such a request",
		)
	}
	options := locked(c, func() ContextOptions { return p.options })
	request.URL, err = NormalizeURL(resolveAgainstBase(request.URL, options.BaseURL), "")
	if err == nil {
		err = checkHeaders(request.Headers)
	}
	if err != nil {
		return nil, err
	}
	defaults := map[string]string{"user-agent": cmp.Or(options.UserAgent, conn.Browser.UserAgent()), "accept": "*/*"}
	if options.Locale != "" {
		defaults["accept-language"] = options.Locale
	}
	request.Headers = mergeHeaders(defaults, options.ExtraHTTPHeaders, request.Headers)

	client := webclient.Client{
		Transport: conn.Proxy.ClientTransport(request.IgnoreHTTPSErrors || options.IgnoreHTTPSErrors),
		Cookies:   conn.pages,
		Logins:    options.HTTPCredentials,
		Reading:   c.readingBodies,
	}

	// A request that a rule may hold runs under the Partition's life, so that it can outlast its call.
	mayBeHeld, life := c.rules().HoldRequests(), context.Context(call)
	if mayBeHeld {
		life = p.life
	}
	ctx, cancel := context.WithCancelCause(life)
	limit := durationOr(request.Timeout, waitTimeout)
	timeout := time.AfterFunc(limit, func() {
		cancel(api.Errorf(api.Timeout, "%s did not answer within %s", shortURL(request.URL), formatDuration(limit)))
	})
	finish := func() {
		timeout.Stop()
		cancel(nil)
	}
	if !mayBeHeld {
		defer finish()
		return conn.send(ctx, client, request.Request)
	}

	reviewer := &fetchReviewer{context: c, timeout: timeout, limit: limit, asked: make(chan *approval.Ticket, 1)}
	client.Review = reviewer.review
	ended := make(chan fetchOutcome, 1)
	c.tasks.Go(func() {
		response, err := conn.send(ctx, client, request.Request)
		ended <- fetchOutcome{response, err}
	})
	return c.awaitReviewedFetch(call, request.URL, reviewer.asked, ended, finish)
}

func (conn *connection) send(
	ctx context.Context,
	client webclient.Client,
	request webclient.Request,
) (*APIResponse, error) {
	response, err := client.Do(ctx, request)
	if refusal, isRefused := errors.AsType[*egress.Refusal](err); isRefused {
		return nil, api.Errorf(api.NavigationBlocked, "did not request %s: %v", shortURL(request.URL), refusal)
	}
	if _, isDeclined := errors.AsType[*declinedRequest](err); isDeclined {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, uncertain(context.Cause(ctx))
	}
	if err != nil {
		return nil, api.Errorf(api.ExecutionError, "could not request %s: %.500v", shortURL(request.URL), err)
	}
	return &APIResponse{*response, serverAddressOf(conn.Proxy.ServerOf(response.URL))}, nil
}
