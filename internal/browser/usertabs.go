package browser

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/textutil"
)

// This file moves tabs between the agent and the user.
//
// In a browser that has user tabs, we are attached only to the agent's tabs. Claiming a tab attaches
// to it, and giving it back detaches. In a headless browser nobody else could drive a tab, so we stay
// attached to it and only mark it as the user's.

// maxListedUserTabs bounds the user's tabs in a list.
const maxListedUserTabs = 500

// A Mark says what becomes of a tab when the agent's turn ends.
type Mark string

// The marks.
const (
	// Deliverable gives the tab to the user.
	Deliverable Mark = "deliverable"
	// Handoff keeps the tab for the agent's next turn, even if it was claimed from the user.
	Handoff Mark = "handoff"
)

// ownership is the part of a Tab's state that says whose tab it is.
type ownership struct {
	// isUsers is set for a tab of a headless browser that has been given to the user.
	isUsers bool
	// isClaimed is set for a tab that the agent took from the user.
	isClaimed bool
	// isKept is set if the tab was handed off, or a person has used it.
	isKept bool
	// hasContent is set if a cell gave the tab HTML, which leaves its URL blank.
	hasContent bool
	mark       Mark
	// wasSelected is set for a disconnected tab that was the selected one.
	wasSelected bool
}

// outlastsSessionLocked reports whether the tab stays open when its session closes. A window of ours
// keeps every tab that shows anything. Another's browser keeps only those that were meant for a person.
func (t *Tab) outlastsSessionLocked() bool {
	kind := t.context.Kind
	isForPerson := t.isClaimed || t.isKept || t.mark != ""
	showsAnything := t.main.url != driver.BlankURL || t.hasContent
	return kind.HasUserTabs() && (isForPerson || kind == driver.Window && showsAnything)
}

// mayDrive refuses the browser's own pages, such as its settings, and wheelhouse's. In a browser of
// ours, the proxy keeps wheelhouse's pages out.
func (c *Context) mayDrive(address string) bool {
	scheme, _, _ := strings.Cut(address, ":")
	isWebPage := slices.Contains([]string{"", "http", "https", "about", "blob", "data"}, scheme)
	return isWebPage && (c.Kind.IsOurs() || !c.options.IsOwnPage(address))
}

// userPageLocked returns the page of the user's that a cell knows by that id, or "".
func (c *Context) userPageLocked(tabID string) driver.PageID {
	for page, id := range c.userTabIDs {
		if id == tabID {
			return page
		}
	}
	return ""
}

// UserPageClosed implements driver.ContextEvents.
func (conn *connection) UserPageClosed(page driver.PageID) {
	conn.update(func() { delete(conn.context.userTabIDs, page) })
}

// claimablePages returns the user's web pages.
func (c *Context) claimablePages(call Call) (*connection, []driver.PageInfo, error) {
	conn, err := c.connect(call)
	if err != nil {
		return nil, nil, err
	}
	pages, err := conn.pages.UserPages(call)
	pages = slices.DeleteFunc(pages, func(page driver.PageInfo) bool {
		return !strings.HasPrefix(page.URL, "http") || !c.mayDrive(page.URL)
	})
	return conn, pages[:min(len(pages), maxListedUserTabs)], err
}

// UserTabs describes the tabs that the agent can claim.
func (c *Context) UserTabs(call Call) ([]TabInfo, error) {
	infos := []TabInfo{}
	if !c.Kind.HasUserTabs() {
		for _, t := range c.AllTabs() {
			if locked(c, func() bool { return t.isUsers }) {
				infos = append(infos, t.Describe(call))
			}
		}
		return infos, nil
	}

	_, pages, err := c.claimablePages(call)
	if err != nil {
		return nil, err
	}
	c.update(func() {
		ids := map[driver.PageID]string{}
		for _, page := range pages {
			ids[page.ID] = c.takeTabIDLocked(page.ID)
			infos = append(infos, TabInfo{
				ID:    ids[page.ID],
				Title: textutil.Ellipsize(page.Title, maxTitleBytes),
				URL:   textutil.Ellipsize(page.URL, maxURLBytes),
			})
		}
		c.userTabIDs = ids
	})
	return infos, nil
}

// Claim takes control of one of the user's tabs, and selects it.
func (c *Context) Claim(call Call, id string) (*Tab, error) {
	if _, isUsers := c.findTab(id); isUsers && c.Kind.HasUserTabs() {
		if err := c.attachUserTab(call, id); err != nil {
			return nil, err
		}
	}
	c.update(func() {
		for _, t := range c.tabs {
			if t.ID == id && t.isUsers {
				t.isClaimed = true
				t.isUsers = false
			}
		}
	})
	t, err := c.Tab(id)
	if err != nil {
		return nil, err
	}
	t.Select()
	return t, nil
}

func (c *Context) attachUserTab(call Call, id string) error {
	conn, pages, err := c.claimablePages(call)
	if err != nil {
		return err
	}
	if locked(c, c.isFullLocked) {
		return c.tooManyTabs()
	}
	pageID := locked(c, func() driver.PageID { return c.userPageLocked(id) })
	if slices.ContainsFunc(pages, func(page driver.PageInfo) bool { return page.ID == pageID }) {
		_, err := c.attachRunningPage(call, conn, pageID, true)
		if !errors.Is(err, driver.ErrPageTaken) {
			return err
		}
	}
	return api.Errorf(api.BackendUnavailable,
		"Browser tab '%s' is unavailable: it has closed, or is no longer offered, or another session has it. "+
			"browser.user.openTabs() shows those that can be claimed", id)
}

// attachRunningPage starts to drive a page that is already open, and returns once the page has answered.
func (c *Context) attachRunningPage(call Call, conn *connection, id driver.PageID, isClaimed bool) (*Tab, error) {
	page, err := conn.pages.AttachPage(call, id)
	if err != nil {
		return nil, err
	}
	var t *Tab
	conn.update(func() {
		if !c.isFullLocked() {
			t = conn.addTabLocked(page, tabOrigin{isClaimed: isClaimed})
		}
	})
	if t == nil {
		page.Detach()
		return nil, driver.ErrConnectionLost
	}

	err = t.await(call, page.ReadFrames())
	if err == nil || api.HasCode(err, api.DialogOpen) {
		return t, nil
	}
	c.update(func() { t.detachToUserLocked("") })
	if api.HasCode(err, api.RendererUnreachable) {
		return nil, api.Errorf(api.RendererUnreachable,
			"tab %s does not answer, so it was left as it is. The browser may have put it to sleep, or it may be "+
				"showing a dialog. Ask the user to switch to it, and claim it again", t.ID)
	}
	return nil, err
}

// detachToUserLocked stops driving a tab, which is then the user's. If there is a reason, the agent
// is told it.
func (t *Tab) detachToUserLocked(reason string) {
	c := t.context
	if t.gone != nil {
		return
	}
	if reason != "" {
		c.addTabLostNoticeLocked(t.ID, noticef("Tab %s can no longer be used: %s.", t.ID, reason))
	}
	t.releaseInputLocked()
	t.dropRefsAndGuardsLocked()
	t.page.Detach()
	t.removeLocked(api.Errorf(api.BackendUnavailable,
		"Browser tab '%s' is unavailable: %s", t.ID, cmp.Or(reason, "it is the user's now")))
	c.userTabIDs[t.page.ID()] = t.ID
}

// Mark sets what becomes of the tab when the turn ends.
func (t *Tab) Mark(mark Mark) { t.context.update(func() { t.mark = mark }) }

// EndTurn gives the user the tabs that are marked Deliverable, and the claimed tabs that are not
// marked Handoff.
func (s *Set) EndTurn() {
	for _, c := range s.All {
		c.update(c.endTurnLocked)
	}
}

func (c *Context) endTurnLocked() {
	goesToUser := func(t *Tab) bool { return t.mark == Deliverable || t.isClaimed && t.mark != Handoff }
	c.disconnectedTabs = slices.DeleteFunc(c.disconnectedTabs, goesToUser)
	for _, t := range slices.Clone(c.tabs) {
		if goesToUser(t) && c.Kind.HasUserTabs() {
			t.detachToUserLocked("")
		} else if goesToUser(t) {
			t.isUsers = true
			t.isClaimed = false
		}
		t.isKept = t.isKept || t.mark == Handoff
		t.mark = ""
	}
}

// SearchHistory returns the pages that the user has visited, newest first, if they have allowed that.
func (c *Context) SearchHistory(call Call, search driver.HistorySearch) ([]driver.Visit, error) {
	conn, err := c.connect(call)
	if err != nil {
		return nil, err
	}
	found, err := conn.Browser.SearchHistory(call, search)
	visits := []driver.Visit{}
	for _, visit := range found {
		if c.mayDrive(visit.URL) {
			visits = append(visits, visit)
		}
	}
	return visits, err
}
