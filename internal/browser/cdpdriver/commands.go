package cdpdriver

// This file sends CDP commands, and translates their errors into those of package driver.

import (
	"context"
	"errors"
	"strings"

	protocol "github.com/chromedp/cdproto/cdp"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
	"wheelhouse/internal/textutil"
)

var errOtherBrowserStuck = api.Errorf(api.BackendUnavailable,
	"the browser itself is not responding, and wheelhouse cannot restart one that it did not start. "+
		"Ask the user to look at it")

// callBrowser sends a command to the browser's main process, and waits for the answer.
func callBrowser[P, R any](ctx context.Context, b *Browser, command protocol.Command[P, R], params P) (R, error) {
	ctx, cancel := withBrowserTimeout(ctx)
	defer cancel()
	if ctx.Err() != nil {
		return *new(R), context.Cause(ctx)
	}
	result, err := cdp.Send(b.root, command, params).Wait(ctx)
	if errors.Is(err, driver.ErrBrowserStuck) && !b.options.Kind.IsOurs() {
		return result, errOtherBrowserStuck
	}
	return result, b.translate(err)
}

func withBrowserTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, driver.BrowserTimeout, driver.ErrBrowserStuck)
}

// navigatedMessages are parts of the messages with which Chromium refuses a command whose document
// has gone. CDP has no error code for that.
var navigatedMessages = []string{
	"context with specified id",
	"uniqueContextId not found",
	"context was destroyed",
	"navigated or closed",
	"Promise was collected",
	"Could not find object with given id",
	"No frame",
	"with the given id was not found",
	"Not attached to an active page",
	"Session with given id not found",
}

// translate turns an error of package cdp into one of package driver.
func (b *Browser) translate(err error) error {
	refusal, isRefusal := errors.AsType[*cdp.Error](err)
	switch {
	case errors.Is(err, cdp.ErrClosed):
		return b.LossError()
	case errors.Is(err, cdp.ErrDetached):
		return driver.ErrNavigated
	case errors.Is(err, cdp.ErrTooLarge):
		return driver.ErrTooLarge
	case !isRefusal:
		return err
	}
	for _, message := range navigatedMessages {
		if strings.Contains(refusal.Message, message) {
			return driver.ErrNavigated
		}
	}
	return api.Errorf(api.CommandFailed, "the browser refused: %s", textutil.Ellipsize(refusal.Error(), 500))
}

// A reply is a CDP reply from a target. It implements driver.Reply.
type reply[R any] struct {
	*cdp.Reply[R]
	target *target
}

func (r reply[R]) Target() driver.Target { return r.target.asDriverTarget() }

func (r reply[R]) Err() error { return r.target.page.browser.translate(r.Reply.Err()) }

func (r reply[R]) Result() (R, error) {
	result, err := r.Reply.Result()
	return result, r.target.page.browser.translate(err)
}

// send sends a command to a target, and does not wait.
func send[P, R any](t *target, command protocol.Command[P, R], params P) driver.Reply[R] {
	return reply[R]{cdp.Send(t.session, command, params), t}
}

// call sends a command to a target if its page can take one, and waits for the answer.
func call[P, R any](w driver.Waiter, t *target, command protocol.Command[P, R], params P) (R, error) {
	if err := w.Ready(); err != nil {
		return *new(R), err
	}
	return driver.Await(w, send(t, command, params))
}

// A convertedReply is a reply whose CDP result is converted to a type of package driver.
type convertedReply[From, To any] struct {
	driver.Reply[From]
	convert func(From) (To, error)
}

func (r convertedReply[From, To]) Result() (To, error) {
	result, err := r.Reply.Result()
	if err != nil {
		return *new(To), err
	}
	return r.convert(result)
}

func converted[From, To any](from driver.Reply[From], convert func(From) (To, error)) driver.Reply[To] {
	return convertedReply[From, To]{from, convert}
}
