package browser

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
	"wheelhouse/internal/browser/selector"
)

// This file has the one loop behind every action on an element, and every reading of one.

const (
	// shadowSearchInterval is how often a wait for a missing element looks for closed shadow roots.
	shadowSearchInterval = 400 * time.Millisecond
	// The pause between two attempts grows by retryDelayStep each time, up to maxRetryDelay.
	retryDelayStep = 10 * time.Millisecond
	maxRetryDelay  = 80 * time.Millisecond
	// maxUntimedAttempts is for how many attempts the time in locator handlers does not count.
	maxUntimedAttempts = 3
)

var (
	// opHints describes what the page has that is close to a locator with no match.
	opHints = injected.NewElementOp[injected.None, string]("locatorHints")
	// opRootScanIsCurrent reports whether the DOM is as it was at the last search for shadow roots.
	opRootScanIsCurrent = injected.NewOp[injected.None, bool]("rootScanIsCurrent")
)

// An attemptFunc is one try of an action or a reading. It returns a *notActionableError to be tried again.
type attemptFunc func(Call, *resolvedLocator) error

// retry resolves a query and calls attempt, again and again, until the element is actionable or the
// query's time is up. The error then says what was in the way. verb is what the cell wanted to do, such
// as "click".
func (t *Tab) retry(call Call, q Query, verb string, attempt attemptFunc) error {
	steps, err := q.expandedSteps()
	if err != nil {
		return err
	}
	call = call.withCellTimeout(q.Timeout).withoutEffectsIf(q.NoWaitAfter)
	limit := durationOr(q.Timeout, findTimeout)
	began := time.Now()
	var lastShadowSearch time.Time

	for attempts := 0; ; attempts++ {
		if q.RunsHandlers {
			handlersBegan := time.Now()
			if err := t.runLocatorHandlers(call, limit); err != nil {
				return err
			}
			// A handler's time is not the element's, unless the handler is needed again and again.
			if attempts < maxUntimedAttempts {
				began = began.Add(time.Since(handlersBegan))
			}
		}
		f, err := t.frameByID(q.Frame)
		if err != nil {
			return err
		}
		l, err := t.resolve(call, f, steps)
		if err == nil {
			l.attempt = attempts
			err = attempt(call, l)
		}
		reason := reasonToRetry(err)
		if reason == nil {
			return q.nameInError(verb, err)
		}

		if reason.Missing && time.Since(lastShadowSearch) > shadowSearchInterval {
			foundNew, err := reason.context.findClosedShadowRoots(call)
			lastShadowSearch = time.Now()
			if foundNew && err == nil {
				continue
			}
		}
		remaining := limit - time.Since(began)
		if remaining <= 0 {
			return api.Errorf(api.Timeout, "could not %s %s within %s: %s",
				verb, q.shortLabel(), formatDuration(limit), reason.explain(call, l))
		}
		delay := min(time.Duration(attempts)*retryDelayStep, maxRetryDelay, remaining)
		if err := sleep(call, delay); err != nil {
			return err
		}
	}
}

// reasonToRetry returns nil if an attempt succeeded, or failed in a way that waiting will not mend.
func reasonToRetry(err error) *notActionableError {
	if errors.Is(err, driver.ErrNavigated) {
		return notActionable(nil, "the page kept navigating")
	}
	reason, _ := errors.AsType[*notActionableError](err)
	return reason
}

// explain words the reason for a model. If nothing matched, it adds what the page has instead.
func (e *notActionableError) explain(call Call, l *resolvedLocator) string {
	if e.context == nil {
		return e.Reason
	}
	text := e.Reason
	if e.Missing && l != nil {
		hints, _ := runOn(call, l, opHints, injected.None{}) // the reason is enough without them
		text += hints
	}
	return e.context.withRefs(text)
}

// nameInError puts the locator in front of an error that does not name it.
func (q Query) nameInError(verb string, err error) error {
	e, isWorded := errors.AsType[*api.Error](err)
	if !isWorded || e.Uncertain || e.Code != api.ExecutionError && e.Code != api.InvalidArgument {
		return err
	}
	return api.Errorf(e.Code, "cannot %s %s: %s", verb, q.shortLabel(), e.Message)
}

// retryInput is retry for an attempt that sends input. No other action sends any during an attempt.
func (t *Tab) retryInput(call Call, q Query, verb string, attempt attemptFunc) error {
	return t.retry(call, q, verb, func(call Call, l *resolvedLocator) error {
		unlock, err := t.inputMutex.Lock(call)
		if err != nil {
			return err
		}
		defer unlock()
		return attempt(call, l)
	})
}

// retryInFrame is retry for an attempt on the whole document in which a query starts.
func (t *Tab) retryInFrame(call Call, q Query, verb string, attempt attemptFunc) error {
	q.Steps = nil
	q.Label = cmp.Or(q.Label, "the page")
	return t.retry(call, q, verb, attempt)
}

// withCurrentMatches is for a reading that takes the page as it is, with any number of matches. It
// tries again only after a navigation. read is not called if an iframe on the way is missing.
func (t *Tab) withCurrentMatches(call Call, q Query, verb string, read attemptFunc) error {
	steps, err := q.expandedSteps()
	if err != nil {
		return err
	}
	return t.retryInFrame(call, q, verb, func(call Call, start *resolvedLocator) error {
		l, err := t.resolve(call, start.frame, steps)
		if _, isMissing := errors.AsType[*notActionableError](err); isMissing {
			return nil
		}
		if err != nil {
			return err
		}
		if !l.canSkipShadowSearch(call) {
			if _, err := l.findClosedShadowRoots(call); err != nil {
				return err
			}
		}
		return read(call, l)
	})
}

// canSkipShadowSearch reports whether a use of nth() can skip the search for closed shadow roots,
// because the DOM has not changed since the last one. That search reads the whole document, and a loop
// over locator.all() would repeat it for every row.
func (l *resolvedLocator) canSkipShadowSearch(call Call) bool {
	isLaterRow := func(step selector.Step) bool { return step.Kind == selector.Nth && step.Index > 0 }
	if !slices.ContainsFunc(l.steps, isLaterRow) {
		return false
	}
	// After an error the search runs, and reports the error itself.
	isCurrent, _ := run(call, l.executionContext, opRootScanIsCurrent, injected.None{})
	return isCurrent
}

// RunOnElement waits for a query's element, and runs an operation of the injected script on it. verb
// says in an error what the operation was for, as in "could not measure getByRole('img')".
func RunOnElement[P, R any](
	call Call, t *Tab, q Query, verb string, op injected.ElementOp[P, R], params P,
) (result R, err error) {
	err = t.retry(call, q, verb, func(call Call, l *resolvedLocator) (err error) {
		result, err = runOn(call, l, op, params)
		return err
	})
	return result, err
}

// RunInFrame runs an operation of the injected script in a frame's document. An empty frameID means
// the main frame.
func RunInFrame[P, R any](
	call Call, t *Tab, frameID, verb string, op injected.Op[P, R], params P,
) (result R, err error) {
	err = t.retryInFrame(call, Query{Frame: frameID}, verb, func(call Call, l *resolvedLocator) (err error) {
		result, err = run(call, l.executionContext, op, params)
		return err
	})
	return result, err
}

// runOnCurrentMatches runs an operation on whatever matches a query now. If an iframe on the way is
// missing, the result is the zero value.
func runOnCurrentMatches[P, R any](
	call Call, t *Tab, q Query, verb string, op injected.ElementOp[P, R], params P,
) (result R, err error) {
	err = t.withCurrentMatches(call, q, verb, func(call Call, l *resolvedLocator) (err error) {
		result, err = runOn(call, l, op, params)
		return err
	})
	return result, err
}
