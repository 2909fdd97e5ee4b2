package browser

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/textutil"
)

const (
	// A page that never finishes loading counts as usable this long after it was parsed, or this long
	// after its commit if it is never parsed.
	usableAfterParse  = 2 * time.Second
	usableAfterCommit = 5 * time.Second
	// startTimeout is how long the browser has to start a navigation or a popup that a page asked for.
	startTimeout = time.Second
	// lateCommitTimeout is how long a navigation with no open request has to commit, once its frame has
	// stopped loading.
	lateCommitTimeout = time.Second
)

func checkLoadState(state string) error {
	if !slices.Contains([]string{"", "commit", "domcontentloaded", "load", "networkidle"}, state) {
		return api.Errorf(api.InvalidArgument,
			"the state to wait for must be load, domcontentloaded, networkidle or commit, not %.40q", state)
	}
	return nil
}

// hasReachedLocked reports whether a frame's document has got as far as one of Playwright's load states.
func (t *Tab) hasReachedLocked(f *frame, state string) bool {
	isLoaded := !f.document.loaded.IsZero()
	switch state {
	case "commit":
		return true
	case "domcontentloaded":
		return f.document.isParsed()
	case "networkidle":
		return isLoaded && t.network.isIdle()
	}
	return isLoaded
}

// WaitForLoad waits until a frame has no navigation under way, and has reached a load state.
func (t *Tab) WaitForLoad(call Call, options NavigateOptions) error {
	f, err := t.frameByID(options.Frame)
	if err != nil {
		return err
	}
	if err := checkLoadState(options.WaitUntil); err != nil {
		return err
	}
	limit := durationOr(options.Timeout, waitTimeout)
	if options.Lenient {
		return t.awaitUsable(call, f, options, limit)
	}

	c := t.context
	isDone := func() bool { return !f.isLeaving() && t.hasReachedLocked(f, options.WaitUntil) }
	_, err = c.pollUntil(call, limit, func() bool { return isDone() || f.isCrashed || t.isBlockedLocked() })
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if isDone() && t.gone == nil {
		return nil
	}
	if f.isCrashed {
		return errFrameCrashed
	}
	return cmp.Or(t.blockedNowLocked(), t.notReachedLocked(options.WaitUntil, limit))
}

// DocumentRequest returns the request that loaded a frame's document, or nil.
func (t *Tab) DocumentRequest(frameID string) *Request {
	f, err := t.frameByID(frameID)
	if err != nil {
		return nil
	}
	return locked(t.context, func() *Request { return t.network.requestOfNavigation(f.document.loader).clone() })
}

// awaitUsable waits for a page that has just committed. A page that never reaches the load state is
// returned with a notice, unless the cell chose both the state and the timeout.
func (t *Tab) awaitUsable(call Call, f *frame, options NavigateOptions, limit time.Duration) error {
	c, state := t.context, options.WaitUntil
	isStrict := state != "" && options.Timeout != nil
	isUsable := func() bool {
		if f.document.isParsed() && state != "networkidle" {
			return time.Since(f.document.parsed) > usableAfterParse
		}
		return time.Since(f.document.committed) > usableAfterCommit
	}
	_, err := c.pollUntil(call, limit, func() bool {
		hasArrived := t.hasReachedLocked(f, state) && !f.isLeaving()
		return t.isBlockedLocked() || f.isDetached || hasArrived || !isStrict && isUsable()
	})
	if err != nil {
		return err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if err := t.blockedLocked(); err != nil && !api.HasCode(err, api.DialogOpen) {
		return err
	}
	switch {
	case t.dialog != nil || t.hasReachedLocked(f, state) || f.hasFailed():
		return t.loadFailureLocked(f)
	case isStrict:
		return t.notReachedLocked(state, durationOr(options.Timeout, 0))
	}
	t.addLoadingNoticeLocked(call, f, state)
	return nil
}

func (t *Tab) notReachedLocked(state string, waited time.Duration) error {
	message := "the page did not reach " + cmp.Or(state, "load") + " within " + formatDuration(waited)
	if open := t.network.oldestOpen(); open != nil {
		message += ": it is still waiting for " + textutil.EllipsizeURL(open.URL, 200)
	}
	return api.Errorf(api.Timeout, "%s. It may be usable as it is: look with page.look()", message)
}

// loadFailureLocked returns why a frame's document failed to load, or nil.
func (t *Tab) loadFailureLocked(f *frame) error {
	outcome := driver.LoadOutcome{URL: f.url, IsErrorPage: f.document.isErrorPage, ErrorCode: f.errorCode}
	if r := t.network.requestOfNavigation(f.document.loader); r != nil && r.Response != nil {
		outcome.Status = r.Response.Status
	}
	return t.page.ExplainLoad(outcome)
}

// addLoadingNoticeLocked reports a frame that has not reached the load state that a call waited for.
func (t *Tab) addLoadingNoticeLocked(call Call, f *frame, state string) {
	navigations := f.navigations
	t.context.addCallNoticeLocked(call, notice{key: stateKey{"loading", f}, text: func() string {
		isSameNavigation := f.navigations == navigations
		wanted := state
		if !isSameNavigation { // nobody has waited for that state of a later page
			wanted = "domcontentloaded"
		}
		switch {
		case t.gone != nil || t.isCrashed || f.isDetached:
			return ""
		case f.isLeaving():
			return fmt.Sprintf("Tab %s is still loading %s, whose server has not answered. "+
				"Do not repeat the action: wait with page.waitForLoadState().", t.ID, shortURL(f.pending.url))
		case isSameNavigation && t.loadFailureLocked(f) != nil:
			return fmt.Sprintf("Tab %s %v.", t.ID, t.loadFailureLocked(f))
		case f.hasFailed() || t.hasReachedLocked(f, wanted):
			return ""
		}
		return fmt.Sprintf("Tab %s is still loading %s, but can be used.", t.ID, shortURL(f.url))
	}})
}
