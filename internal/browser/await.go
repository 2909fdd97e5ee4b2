package browser

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	protocol "github.com/chromedp/cdproto/cdp"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cdp"
)

const (
	findTimeout = 3 * time.Second
	waitTimeout = 30 * time.Second
	// pagePatience is how long a page may leave a command unanswered, unless a cell asks for longer.
	pagePatience    = 5 * time.Second
	browserPatience = 20 * time.Second
	forever         = 24 * time.Hour
)

// A Timeout is what a cell asked for, in milliseconds. Nil is the default, and zero is no limit.
type Timeout *float64

func limitOf(timeout Timeout, fallback time.Duration) time.Duration {
	switch {
	case timeout == nil:
		return fallback
	case *timeout <= 0 || *timeout > float64(forever.Milliseconds()):
		return forever
	}
	return time.Duration(*timeout * float64(time.Millisecond))
}

type patienceKey struct{}

// withPatience lets the commands sent under ctx go unanswered for that long.
func withPatience(ctx context.Context, patience time.Duration) context.Context {
	return context.WithValue(ctx, patienceKey{}, patience)
}

// asLongAs gives a page as long to answer as the cell asked to wait.
func asLongAs(ctx context.Context, timeout Timeout) context.Context {
	return withPatience(ctx, max(pagePatience, limitOf(timeout, 0)))
}

func patienceOf(ctx context.Context) time.Duration {
	if patience, ok := ctx.Value(patienceKey{}).(time.Duration); ok {
		return patience
	}
	return pagePatience
}

// errNavigated reports that the document went away under a command. Most callers try again.
var errNavigated = api.Errorf(
	api.ExecutionError,
	"the page navigated before the call finished. Wait for the new page, then try again",
)

// errTooLarge reports a command that was never sent, because the browser cannot take one of its size.
var errTooLarge = api.Errorf(api.InvalidArgument, "nothing was sent to the page: the call is over the limit of 60 MiB "+
	"for one message to the browser. Send the data in parts, or give a file's path to setInputFiles()")

// call sends a command to a page that is able to take it, and waits for the answer.
func call[P, R any](ctx context.Context, t *Tab, s *cdp.Session, command protocol.Command[P, R], params P) (R, error) {
	if err := t.ready(ctx); err != nil {
		return *new(R), err
	}
	return await(ctx, t, cdp.Send(s, command, params))
}

// ready fails if the tab cannot take a command now. It waits for a dialog that the cell will answer.
func (t *Tab) ready(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	_, err := t.context.until(
		ctx,
		patienceOf(ctx),
		func() bool { return t.dialog == nil || t.dialog.interest == Ignoring },
	)
	if err != nil {
		return err
	}
	t.browser.noteFront()
	return locked(t.context, func() error { t.used = time.Now(); return t.blocked(true) })
}

// blocked returns what keeps the page from answering, if anything is known to.
// A dialog that a listener is about to answer counts only if impatient.
func (t *Tab) blocked(impatient bool) error {
	switch {
	case t.gone != nil:
		return t.gone
	case t.crashed:
		return api.Errorf(
			api.RendererUnreachable,
			"the page in tab %s has crashed. goto() or reload() brings it back",
			t.ID,
		)
	case t.dialog != nil && (impatient || t.dialog.interest != Handling):
		return api.Errorf(api.DialogOpen, "the page is blocked by %s. %s", t.dialog, t.dialog.advice())
	}
	return nil
}

// await waits for a page's answer, but not for one that cannot come.
func await[R any](ctx context.Context, t *Tab, reply *cdp.Reply[R]) (result R, err error) {
	defer reply.Forget()
	if err := t.watch(ctx, reply.Session(), reply.Done()); err != nil {
		return result, err
	}
	result, err = reply.Wait(context.WithoutCancel(ctx))
	if err != nil {
		if gone := locked(t.context, func() error { return t.gone }); gone != nil {
			return result, gone
		}
		if errors.Is(err, cdp.ErrClosed) {
			return result, t.browser.lossError()
		}
	}
	return result, explain(err)
}

// watch waits for done to close while the page is able to answer a command that was sent to s.
func (t *Tab) watch(ctx context.Context, s *cdp.Session, done <-chan struct{}) error {
	c := t.context
	patience := patienceOf(ctx)
	timer := time.NewTimer(patience)
	defer timer.Stop()
	for wasBlocked := false; !isClosed(done); {
		c.mu.Lock()
		t.startClosingPrintDialogLocked()
		err, changed, inDialog := t.blocked(false), c.changed, t.dialog != nil
		c.mu.Unlock()
		if err != nil && !isClosed(done) {
			return err
		}
		if inDialog != wasBlocked { // time behind a dialog is not the page's fault
			wasBlocked = inDialog
			timer.Reset(patience)
		}
		select {
		case <-done:
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-timer.C:
			return t.diagnose(ctx, s, done, patience)
		}
	}
	return nil
}

// explain words an error from the protocol.
func explain(err error) error {
	refusal, refused := errors.AsType[*cdp.Error](err)
	switch {
	case errors.Is(err, cdp.ErrClosed):
		return errBrowserLost
	case errors.Is(err, cdp.ErrDetached):
		return errNavigated
	case errors.Is(err, cdp.ErrTooLarge):
		return errTooLarge
	case !refused:
		return err
	}
	for _, sign := range []string{
		"context with specified id", "uniqueContextId not found", "context was destroyed", "navigated or closed", "Promise was collected",
		"Could not find object with given id", "No frame", "with the given id was not found", "Not attached to an active page", "Session with given id not found",
	} {
		if strings.Contains(refusal.Message, sign) {
			return errNavigated
		}
	}
	return api.Errorf(api.CommandFailed, "the browser refused: %s", clip(refusal.Error(), 500))
}

// uncertain marks an error that came after a command had been sent.
func uncertain(err error) error {
	if err == nil || errors.Is(err, errTooLarge) {
		return err
	}
	marked := *api.AsError(err, api.CommandFailed)
	marked.Uncertain = true
	return &marked
}

func seconds(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return fmt.Sprintf("%.3g s", d.Seconds())
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
