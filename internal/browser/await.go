package browser

import (
	"cmp"
	"context"
	"errors"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
)

// This file waits for a page's answers. A wait ends early when the tab's state shows that no answer
// can come, as after a crash or behind a dialog. diagnose.go takes over when the time is up.

// ready returns an error if the tab cannot take a command now. It first waits for any dialog that a
// cell is going to answer.
func (t *Tab) ready(call Call) error {
	if call.Err() != nil {
		return context.Cause(call)
	}
	c := t.context
	_, err := c.waitUntil(call, call.responseTimeout, func() bool {
		return t.dialog == nil || t.dialog.interest == Ignoring
	})
	if err != nil {
		return err
	}
	if ticket := t.pendingNavigation(); ticket != nil && !call.isByPerson() {
		return c.options.Approvals.PendingError(ticket)
	}
	t.page.BeforeCommand()

	c.mu.Lock()
	defer c.mu.Unlock()
	t.lastCommand = time.Now()
	return t.blockedNowLocked()
}

// blockedNowLocked returns what keeps the page from answering at this moment, or nil.
func (t *Tab) blockedNowLocked() error {
	switch {
	case t.gone != nil:
		return t.gone
	case t.isCrashed:
		return api.Errorf(api.RendererUnreachable,
			"the page in tab %s has crashed. goto() or reload() brings it back", t.ID)
	case t.dialog != nil:
		return api.Errorf(api.DialogOpen, "the page is blocked by %s. %s", t.dialog, t.dialog.advice())
	}
	return nil
}

// blockedLocked is blockedNowLocked, but does not count a dialog that a listener is about to answer.
func (t *Tab) blockedLocked() error {
	err := t.blockedNowLocked()
	if api.HasCode(err, api.DialogOpen) && t.dialog != nil && t.dialog.interest == Handling {
		return nil
	}
	return err
}

func (t *Tab) isBlockedLocked() bool { return t.blockedLocked() != nil }

// await waits for the answer to a command, and returns the command's error.
func (t *Tab) await(call Call, command driver.Pending) error {
	defer command.Forget()
	if err := t.awaitDone(call, command.Target(), command.Done()); err != nil {
		return err
	}
	if err := command.Err(); err != nil {
		return cmp.Or(t.goneError(), err)
	}
	return nil
}

// awaitDone waits for done to be closed, for as long as the target is able to answer.
func (t *Tab) awaitDone(call Call, target driver.Target, done <-chan struct{}) error {
	c := t.context
	timer := time.NewTimer(call.responseTimeout)
	defer timer.Stop()
	hadDialog := false
	for !isClosed(done) {
		changed := c.changed.Changed()
		c.mu.Lock()
		t.startClosingPrintDialogLocked()
		err, hasDialog := t.blockedLocked(), t.dialog != nil
		c.mu.Unlock()
		if err != nil && !isClosed(done) {
			return err
		}
		if hasDialog != hadDialog { // the time behind a dialog is not the page's fault
			hadDialog = hasDialog
			timer.Reset(call.responseTimeout)
		}

		select {
		case <-done:
		case <-changed:
		case <-call.Done():
			return context.Cause(call)
		case <-timer.C:
			return t.diagnose(call, target, done)
		}
	}
	return nil
}

// ping waits until a target has handled all that was sent to it before.
func (t *Tab) ping(call Call, target driver.Target) error {
	err := t.await(call, target.Ping())
	if api.HasCode(err, api.CommandFailed) {
		return nil // a refusal is an answer too
	}
	return err
}

// A waiter implements driver.Waiter for one call on one tab.
type waiter struct {
	tab  *Tab
	call Call
}

func (t *Tab) waiter(call Call) waiter { return waiter{t, call} }

func (w waiter) Context() context.Context { return w.call }

func (w waiter) Ready() error { return w.tab.ready(w.call) }

func (w waiter) Wait(command driver.Pending) error { return w.tab.await(w.call, command) }

// uncertain marks an error that came after a command was sent, so the command may have had its effect.
func uncertain(err error) error {
	wasHeld := api.HasCode(err, api.Declined) || api.HasCode(err, api.ApprovalPending)
	if err == nil || errors.Is(err, driver.ErrTooLarge) || wasHeld {
		return err
	}
	marked := *api.AsError(err, api.CommandFailed)
	marked.Uncertain = true
	return &marked
}

// isEffectOfAction reports whether a command went unanswered only because of what the action did: it
// raised a dialog, left its page or closed its tab.
func (t *Tab) isEffectOfAction(err error) bool {
	if api.HasCode(err, api.DialogOpen) || errors.Is(err, driver.ErrNavigated) {
		return true
	}
	browserEnded := errors.Is(err, driver.ErrBrowserCrashed) || errors.Is(err, driver.ErrBrowserFrozen)
	return !browserEnded && t.goneError() != nil
}
