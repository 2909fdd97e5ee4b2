package browser

import (
	"errors"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
)

// In a browser that is not ours, a tab stays open when our connection to it ends. This file attaches
// to such tabs again, under their old ids.

var errForeignFrame = &api.Error{
	Code:      api.BackendUnavailable,
	Uncertain: true,
	Message: "another extension, such as a password manager, put a frame in this page, and Chrome " +
		"then disconnected wheelhouse from the tab. The next call removes that frame and connects " +
		"again. Check whether the last action took effect, and repeat it if not",
}

// onDisconnectedLocked leaves the tab for the agent's next call to attach again. Attaching at once
// would remove the other extension's menu while a person is using it.
func (t *Tab) onDisconnectedLocked() {
	c := t.context
	t.wasSelected = c.selectedLocked() == t
	c.disconnectedTabs = append(c.disconnectedTabs, t)
	t.removeLocked(errForeignFrame)
}

// Reconnect attaches again to any tabs that were disconnected.
func (c *Context) Reconnect(call Call) error {
	c.lockAndCheckConnection()
	isNeeded := len(c.disconnectedTabs) > 0
	c.mu.Unlock()
	if !isNeeded {
		return nil
	}
	conn, err := c.connect(call)
	if err != nil {
		return err
	}
	c.reattachTabs(call, conn)
	return nil
}

func (c *Context) reattachTabs(call Call, conn *connection) {
	c.mu.Lock()
	disconnected := c.disconnectedTabs
	c.disconnectedTabs = nil
	c.mu.Unlock()
	for _, old := range disconnected {
		c.reattachTab(call, conn, old)
	}
}

func (c *Context) reattachTab(call Call, conn *connection, old *Tab) {
	pageID := old.page.ID()
	c.update(func() { c.userTabIDs[pageID] = old.ID })
	t, err := c.attachRunningPage(call, conn, pageID, old.isClaimed)

	wasInterrupted := call.Err() != nil || conn.isLost() ||
		errors.Is(err, driver.ErrConnectionLost) || errors.Is(err, errForeignFrame)
	hadForeignFrame := errors.Is(old.gone, errForeignFrame)
	c.update(func() {
		switch {
		case t != nil:
			c.restoreTabLocked(conn, t, old, hadForeignFrame)
		case wasInterrupted:
			// The next call tries again. The attempt may have left a disconnected tab of its own.
			isSamePage := func(other *Tab) bool { return other.page.ID() == pageID }
			c.disconnectedTabs = append(slices.DeleteFunc(c.disconnectedTabs, isSamePage), old)
		case hadForeignFrame && !errors.Is(err, driver.ErrPageTaken):
			c.addTabLostNoticeLocked(old.ID, noticef("Tab %s, which was at %s, could not be connected again: %v.",
				old.ID, shortURL(old.main.url), err))
		default:
			delete(c.userTabIDs, pageID)
			c.addNoticeLocked(noticef("The connection to the browser was lost, and tab %s, which was at %s, is gone.",
				old.ID, shortURL(old.main.url)))
		}
	})
}

// restoreTabLocked gives a tab that has been attached again the state of the old one.
func (c *Context) restoreTabLocked(conn *connection, t, old *Tab, hadForeignFrame bool) {
	t.mark = old.mark
	t.isKept = old.isKept
	if old.wasSelected {
		c.selected = t
	}
	if hadForeignFrame {
		isBack := noticef("Another extension's frame disconnected tab %s. "+
			"The frame was removed and the tab is back, but its refs are gone.", t.ID)
		c.addNoticeLocked(isBack.while(func() bool { return t.gone == nil }))
		return
	}
	isBack := noticef("The connection to the browser was lost, and is back. " +
		"Its tabs are as they were, but their refs are gone.")
	c.addNoticeLocked(isBack.while(func() bool { return !conn.isLost() }))
}
