package browser

import (
	"fmt"
	"time"

	"wheelhouse/internal/browser/driver"
)

const (
	// userGestureTime is how long after a click or a script a page may still open a popup, or write
	// to the clipboard, because of it.
	userGestureTime = 5 * time.Second
	// announceTimeout is how long a popup may stay blank before its opener's listeners hear of it.
	announceTimeout = 10 * time.Second
)

// popups is the part of a Tab's state that links it to the tabs that opened it, or that it opened.
type popups struct {
	opener *Tab
	// isAnnounced is set once the agent has been told of this popup, by an event or a notice.
	isAnnounced bool
	// popupsRequested counts the popups that the page asked for, and popupsOpened those that came.
	popupsRequested, popupsOpened int
	lastPopupURL                  string
}

func (p *popups) popupsOnTheirWay() int { return p.popupsRequested - p.popupsOpened }

// DecidePopup implements driver.ContextEvents. A popup is the session's only if the agent, or a
// person who has control, can have caused it. Any other is the user's.
func (conn *connection) DecidePopup(openerID driver.PageID, address string) (decision driver.PopupDecision) {
	c := conn.context
	conn.update(func() {
		opener := c.tabOfPageLocked(openerID)
		if opener == nil || !c.mayDrive(address) {
			return
		}
		isPaused := c.isPaused()
		wasJustUsed := min(time.Since(opener.lastAction), time.Since(opener.lastCommand)) < userGestureTime
		decision = driver.PopupDecision{
			Attach:     isPaused || wasJustUsed,
			KeepBehind: !isPaused && wasJustUsed,
			OpenerURL:  opener.main.url,
		}
		// The opener may close before its popup is attached.
		if len(conn.claimedOpeners) >= maxTabs {
			clear(conn.claimedOpeners)
		}
		conn.claimedOpeners[openerID] = opener.isClaimed
	})
	return decision
}

// PopupOpened implements driver.ContextEvents.
func (conn *connection) PopupOpened(page driver.Page, openerID driver.PageID) {
	c := conn.context
	c.update(func() {
		opener := c.tabOfPageLocked(openerID)
		isClaimed := conn.claimedOpeners[openerID]
		if opener != nil {
			opener.popupsOpened++
			isClaimed = opener.isClaimed
		}
		isClosing := !conn.isCurrentLocked()
		openerWentToUser := c.userTabIDs[openerID] != ""
		switch {
		case c.Kind.HasUserTabs() && (isClosing || openerWentToUser || isClaimed && c.isFullLocked()):
			page.Detach()
		case isClosing:
			page.Discard()
		case c.isFullLocked():
			c.addNoticeLocked(noticef("A popup was closed, because the session already had %d tabs.", c.tabLimit()))
			page.Discard()
		default:
			conn.addPopupLocked(page, opener, isClaimed)
		}
	})
}

func (conn *connection) addPopupLocked(page driver.Page, opener *Tab, isClaimed bool) {
	c := conn.context
	t := conn.addTabLocked(page, tabOrigin{opener: opener, isClaimed: isClaimed})
	if opener == nil {
		t.emitToPartitionLocked("page", t.infoLocked())
		return
	}
	t.requestedURL = opener.lastPopupURL
	c.tasks.Go(func() { t.announceTo(opener) })
	if c.isPaused() { // a person expects to see the popup
		c.selected = t
	} else if c.selected == nil && !opener.isUsers && opener.partition.isDefault() {
		c.selected = opener // otherwise the newest tab would count as selected
	}
}

// announceTo sends the opener's "popup" event, once the popup has left its first blank page.
func (t *Tab) announceTo(opener *Tab) {
	c := t.context
	staysBlank := t.requestedURL == "" || t.requestedURL == driver.BlankURL
	_, _ = c.waitUntil(c.life, announceTimeout, func() bool { // after the timeout it is announced anyway
		return t.gone != nil || t.dialog != nil || t.main.url != driver.BlankURL ||
			staysBlank && t.main.isolatedContext != nil
	})
	c.update(func() {
		if t.gone != nil {
			return
		}
		interest := max(t.emitToPartitionLocked("page", t.infoLocked()), opener.emitLocked("popup", t.infoLocked()))
		t.isAnnounced = t.isAnnounced || interest != Ignoring
	})
}

// destinationLocked returns the tab's URL, or the one that it is on its way to.
func (t *Tab) destinationLocked() string {
	if t.main.pending != nil {
		return t.main.pending.url
	}
	if t.main.url == driver.BlankURL && t.requestedURL != "" { // a popup that has yet to begin loading
		return t.requestedURL
	}
	return t.main.url
}

// announcePopupsLocked adds a notice for each popup that the agent has not heard of.
func (c *Context) announcePopupsLocked() {
	for _, t := range c.tabs {
		if t.opener == nil || t.isAnnounced || t.isClosing {
			continue
		}
		t.isAnnounced = true
		advice := fmt.Sprintf("It is not selected: use await browser.tabs.get('%s')", t.ID)
		if c.selected == t {
			advice = "It is selected."
		}
		c.addNoticeLocked(noticef("Tab %s opened tab %s at %s. %s",
			t.opener.ID, t.ID, shortURL(t.destinationLocked()), advice))
	}
}

// Opener describes the tab that opened this one, or returns nil if there is none or it has closed.
func (t *Tab) Opener() *TabInfo {
	t.context.mu.Lock()
	defer t.context.mu.Unlock()
	if t.opener == nil || t.opener.gone != nil || t.opener.isUsers {
		return nil
	}
	return new(t.opener.infoLocked())
}
