package browser

import (
	"cmp"
	"errors"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/approval"
	"wheelhouse/internal/browser/driver"
)

// A page whose script never ends would hold up a navigation for ever. This file frees the tab first.

// stuckAfter is how long a page that is being left may take to answer before it is ended.
const stuckAfter = 1500 * time.Millisecond

// makeFreeToLeave makes sure that nothing in the old page can hold up a navigation.
func (t *Tab) makeFreeToLeave(call Call, needsHistory bool) error {
	c := t.context
	if ticket := t.pendingNavigation(); ticket != nil {
		c.options.Approvals.Withdraw(ticket, approval.WhyGone)
		<-ticket.Done()
	}
	c.mu.Lock()
	isCrashed, isNavigating := t.isCrashed && t.gone == nil, t.main.pending != nil && t.dialog == nil
	c.mu.Unlock()
	if isCrashed {
		return nil
	}
	if err := t.ready(call); err != nil {
		return err
	}
	if isNavigating {
		err := t.await(call, t.page.StopLoading())
		if err != nil && !api.HasCode(err, api.ExecutionError) {
			return err
		}
	}

	err := t.ping(call.withResponseTimeout(stuckAfter), t.page)
	if errors.Is(err, driver.ErrNavigated) {
		return nil
	}
	if !api.HasCode(err, api.RendererUnreachable) {
		return err
	}
	// The page is at fault only if the browser itself answers.
	if err := t.browser.Ping(call); err != nil {
		return err
	}
	// A dialog in another tab can block a process that both tabs share, which is then not ours to end.
	if locked(c, c.tabWithDialogLocked) != nil {
		return err
	}
	if t.killFrozenRenderers(call) {
		return nil
	}

	switch t.page.StuckRemedy() {
	case driver.RemedyOpenBlank:
		return t.leaveForBlankPage(call, needsHistory)
	case driver.RemedyStopScript:
		t.page.StopScript()
		return t.ping(call.withResponseTimeout(stuckAfter), t.page)
	default:
		return t.killRenderer(call)
	}
}

func (t *Tab) leaveForBlankPage(call Call, needsHistory bool) error {
	if needsHistory {
		return api.Errorf(api.RendererUnreachable,
			"the page is not responding, and the extension cannot stop it. Leave with goto() or tab.close()")
	}
	if err := t.await(call, t.page.Navigate("", driver.BlankURL, "")); err != nil {
		return err
	}
	_, err := t.context.waitUntil(call, defaultResponseTimeout, func() bool {
		return t.main.url == driver.BlankURL && t.main.pending == nil || t.gone != nil
	})
	return err
}

// killRenderer ends the page's process, which keeps the tab and its history.
func (t *Tab) killRenderer(call Call) error {
	c := t.context
	c.update(func() { t.isBeingKilled = true })
	t.page.KillRenderer()
	hasEnded, err := c.waitUntil(call, defaultResponseTimeout, func() bool { return t.isCrashed || t.gone != nil })
	c.update(func() { t.isBeingKilled = false })
	if err != nil || hasEnded {
		return cmp.Or(err, t.goneError())
	}
	return t.ping(call, t.page) // its error says why the process is still there
}
