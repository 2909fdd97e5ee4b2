package browser

import (
	"context"
	"slices"
	"strconv"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
)

// AwaitRequest returns a request once it has a response or has failed. With untilEnd, it also waits
// for the whole body.
func (t *Tab) AwaitRequest(ctx context.Context, id string, untilEnd bool) (*Request, error) {
	return t.awaitRequest(ctx, id, func(r *Request) bool { return r.hasEnded || r.Response != nil && !untilEnd })
}

// awaitRequest returns a copy of a request once isReady accepts it.
func (t *Tab) awaitRequest(ctx context.Context, id string, isReady func(*Request) bool) (*Request, error) {
	var r *Request
	var gone error
	_, err := t.context.waitUntil(ctx, waitTimeout, func() bool {
		history := slices.Concat(t.network.history.items, t.workerNetwork.history.items)
		for _, held := range t.heldRequests { // one that the browser never reported is in no history
			if held.request != nil {
				history = append(history, held.request)
			}
		}
		i := slices.IndexFunc(history, func(candidate *Request) bool { return candidate.ID == id })
		if i < 0 || history[i].isPrivate {
			r = nil
			return true
		}
		r, gone = history[i].clone(), t.gone
		return isReady(r) || gone != nil
	})
	switch {
	case err != nil:
		return nil, err
	case r == nil:
		return nil, api.Errorf(api.ExecutionError,
			"that request has left the tab's history, which holds the newest %d", historyLength)
	case isReady(r):
		return r, nil
	case gone != nil:
		return nil, gone
	}
	return nil, api.Errorf(api.Timeout, "%s has not finished after %s", shortURL(r.URL), formatDuration(waitTimeout))
}

// ResponseBody returns the body of a request's response.
func (t *Tab) ResponseBody(call Call, id string) ([]byte, error) {
	deadline := time.Now().Add(waitTimeout)
	for {
		r, err := t.AwaitRequest(call, id, false)
		if err != nil {
			return nil, err
		}
		if r.Response == nil || r.wasRedirected {
			return nil, api.Errorf(
				api.ExecutionError,
				"%s has no body: it failed, or was a redirect. Response body is unavailable for redirect responses",
				shortURL(r.URL),
			)
		}
		if r.hasEnded {
			return t.bodyOfEndedRequest(call, r)
		}

		// A response that its page never reads never ends, although all of it may have arrived.
		isLate := time.Now().After(deadline)
		isQuiet := locked(t.context, func() bool { return time.Since(t.network.lastEvent) > networkIdleTime })
		if isQuiet || isLate {
			body, err := r.target.BodySoFar(t.waiter(call), r.driverID)
			if err == nil && r.Response.Headers["content-length"] == strconv.Itoa(len(body)) {
				return body, nil
			}
			if err := t.goneError(); err != nil {
				return nil, err
			}
		}
		if isLate {
			return nil, api.Errorf(api.Timeout,
				"the body of %s has not ended after %s. It may be a stream, or one that the page never read",
				shortURL(r.URL), formatDuration(waitTimeout))
		}
		if err := sleep(call, pollInterval); err != nil {
			return nil, err
		}
	}
}

func (t *Tab) bodyOfEndedRequest(call Call, r *Request) ([]byte, error) {
	body, err := r.target.ResponseBody(t.waiter(call), r.driverID)
	switch {
	case err != nil && r.Failure != "":
		return nil, api.Errorf(api.ExecutionError,
			"the body of %s did not arrive whole: %s. Request it again", shortURL(r.URL), r.Failure)
	case api.HasCode(err, api.CommandFailed):
		return nil, api.Errorf(api.ExecutionError,
			"the browser no longer has the body of %s. It keeps bodies of up to %d MiB, until the page navigates",
			shortURL(r.URL), driver.MaxBodyBytes>>20)
	case err == nil && len(body) == 0 && r.hasBody:
		return nil, api.Errorf(api.ExecutionError,
			"the browser did not keep the body of %s, as happens when a page reads it as a Blob. "+
				"Request it again with page.request.fetch(response.request())", shortURL(r.URL))
	}
	return body, err
}

func (t *Tab) onDataReceivedLocked(e driver.DataReceived) {
	r := t.noteRequestEventLocked(e.ID, e.Target)
	if r != nil && e.Bytes > 0 {
		r.hasBody = true
	}
}
