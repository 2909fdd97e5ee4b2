package browser

import (
	"context"
	"slices"

	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cdp"
)

const (
	maxTabs        = 64
	maxManagedTabs = 12
)

func (c *Context) tabLimit() int {
	if c.options.Managed {
		return maxManagedTabs
	}
	return maxTabs
}

// A Mark says what becomes of a tab when the turn ends.
type Mark string

// The marks.
const (
	// Deliverable hands the tab to the user.
	Deliverable Mark = "deliverable"
	// Handoff keeps it for the next turn, even if it was claimed from the user.
	Handoff Mark = "handoff"
)

// TabInfo describes a tab.
type TabInfo struct {
	ID       string `json:"id"`
	Viewport Size   `json:"viewport"`
	Active   bool   `json:"active,omitempty"`
	Title    string `json:"title,omitempty"`
	URL      string `json:"url,omitempty"`
}

func (c *Context) tooManyTabs() error {
	return api.Errorf(api.TabLimit, "this session has %d tabs open, which is the limit. Close one first", c.tabLimit())
}

// NewTab opens a blank tab, and selects it.
func (c *Context) NewTab(ctx context.Context) (*Tab, error) {
	if locked(c, func() bool { return len(c.tabs) >= c.tabLimit() }) {
		return nil, c.tooManyTabs()
	}
	t, err := c.openTarget(ctx)
	if err != nil {
		return nil, err
	}
	t.Select()
	return t, nil
}

func (c *Context) openTarget(ctx context.Context) (*Tab, error) {
	b, id, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	var t *Tab
	err = b.newPage(ctx, id, true, func(s *cdp.Session, info *target.Info) {
		c.update(func() {
			if c.browser == b {
				c.adopt(s, info, false)
				t = c.byTarget(info.TargetID)
			}
		})
	})
	if err != nil {
		return nil, err
	}
	if t == nil && !b.Lost() {
		return nil, c.tooManyTabs()
	}
	if t == nil {
		return nil, b.lossError()
	}
	if err := t.finishOpening(ctx); err != nil {
		// The next cell would take the tab as selected, though it may have no network.
		c.update(func() {
			t.closing, t.gone = true, err
			c.targetGone(t.session)
		})
		cdp.Send(b.root, target.CloseTarget, target.CloseTargetParams{TargetID: t.target}).Forget()
		return nil, err
	}
	return t, nil
}

// finishOpening waits for a new tab's blank page, and signs it in to the proxy if it is the first.
func (t *Tab) finishOpening(ctx context.Context) error {
	c, b := t.context, t.browser
	ready, err := c.until(
		ctx,
		browserPatience,
		func() bool { return b.Lost() || t.gone != nil || t.main.world != nil && t.main.page != nil },
	)
	switch gone := locked(c, func() error { return t.gone }); {
	case err != nil:
		return err
	case b.Lost():
		return b.lossError()
	case gone != nil:
		return gone
	case !ready:
		t.killFrozenRenderers(ctx) // so that the next try does not get the same process
		return errBrowserStuck
	}
	b.syncCookies(ctx)
	if t.proxy == nil || t.proxy.IsAuthenticated() {
		return nil
	}
	if err := greet(ctx, t.session, t.proxy); err != nil {
		return err
	}
	c.update(func() { t.network, t.console = traffic{}, ring[Message]{} })
	return nil
}

func (c *Context) byTarget(id target.ID) *Tab {
	if i := slices.IndexFunc(c.tabs, func(t *Tab) bool { return t.target == id }); i >= 0 {
		return c.tabs[i]
	}
	return nil
}

// adopt takes in a page that has just been created, by us or by another page, or that is claimed.
func (c *Context) adopt(session *cdp.Session, info *target.Info, claimed bool) {
	if c.browser == nil {
		return
	}
	opener := c.byTarget(info.OpenerID)
	if opener != nil {
		opener.popups, claimed = opener.popups+1, opener.claimed
	}
	if len(c.tabs) >= c.tabLimit() && claimed {
		cdp.Send(
			c.browser.root,
			target.DetachFromTarget,
			target.DetachFromTargetParams{SessionID: target.SessionID(session.ID())},
		)
		return
	}
	if len(c.tabs) >= c.tabLimit() {
		c.notice("A popup was closed, because the session already had %d tabs.", c.tabLimit())
		cdp.Send(session, runtime.RunIfWaitingForDebugger, cdp.None{})
		cdp.Send(c.browser.root, target.CloseTarget, target.CloseTargetParams{TargetID: info.TargetID})
		return
	}
	t := c.newTab(session, info.TargetID, opener, claimed)
	c.browser.setDriver(t.target, c)
	c.tabs = append(c.tabs, t)
	if c.paused && opener != nil { // a person expects to see it
		c.selected = t
	} else if c.selected == nil && opener != nil && !opener.users {
		c.selected = opener
	}
}

// targetGone forgets the tab of a session that has ended, if there is one.
func (c *Context) targetGone(session *cdp.Session) {
	i := slices.IndexFunc(c.tabs, func(t *Tab) bool { return t.session == session })
	if i < 0 {
		return
	}
	t := c.tabs[i]
	c.tabs = slices.Delete(c.tabs, i, i+1)
	t.browser.setDriver(t.target, nil)
	if t.gone == nil {
		t.gone = api.Errorf(
			api.BackendUnavailable,
			"Browser tab '%s' is unavailable: it has closed. browser.tabs.list() shows the open ones",
			t.ID,
		)
		if c.Kind != Headless && !t.closing {
			t.gone = &api.Error{
				Code:      api.BackendUnavailable,
				Uncertain: true,
				Message: "Browser tab '" + t.ID + "' is unavailable: it has closed, or the user took it back. " +
					"browser.tabs.list() shows the open ones",
			}
		}
		if !t.closing && (t.opener == nil || t.announced) {
			how := "has closed, or the user took it back"
			if c.Kind == Headless {
				how = "closed itself"
			}
			c.addTabLostNoticeLocked(t.ID, "Tab %s %s.", t.ID, how)
		}
	}
	t.dialog = nil
	t.removeFrame(t.main)
	t.emit("close", nil)
	if c.selected == t {
		c.selected = t.opener
		if c.selected != nil && c.selected.gone != nil {
			c.selected = nil
		}
	}
	t.opener = nil // or a chain of popups would keep every tab that it ever had
}

// find returns the tab with that id if the agent controls it, and otherwise whether it is the user's.
func (c *Context) find(id string) (_ *Tab, isUsers bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.noteLoss()
	if i := slices.IndexFunc(c.tabs, func(t *Tab) bool { return t.ID == id }); i >= 0 {
		return map[bool]*Tab{false: c.tabs[i]}[c.tabs[i].users], c.tabs[i].users
	}
	return nil, c.targetNamed(id) != ""
}

// Tab returns the tab with that id, if the agent controls it.
func (c *Context) Tab(id string) (*Tab, error) { return tabIn([]*Context{c}, id) }

func tabIn(contexts []*Context, id string) (*Tab, error) {
	for _, c := range contexts {
		if t, isUsers := c.find(id); isUsers {
			return nil, api.Errorf(
				api.BackendUnavailable,
				"Browser tab '%s' is unavailable: it is the user's now. Take it with browser.user.claimTab('%[1]s')",
				id,
			)
		} else if t != nil {
			return t, nil
		}
	}
	return nil, api.Errorf(
		api.BackendUnavailable,
		"Browser tab '%.40s' is unavailable. browser.tabs.list() shows the open ones",
		id,
	)
}

// Context returns the one that the tab is in.
func (t *Tab) Context() *Context { return t.context }

// Selected returns the selected tab, else the newest that the agent controls, else nil.
func (c *Context) Selected() *Tab {
	return locked(c, func() *Tab { c.noteLoss(); return c.selectedTab() })
}

func (c *Context) selectedTab() *Tab {
	if c.selected != nil && !c.selected.users {
		return c.selected
	}
	for _, t := range slices.Backward(c.tabs) {
		if !t.users {
			return t
		}
	}
	return nil
}

// Nearest returns the tab that is best reused for an address, or nil if none is on its host.
// Among equals it prefers the selected tab, then the newest.
func (c *Context) Nearest(address string) (best *Tab) {
	c.mu.Lock()
	defer c.mu.Unlock()
	bestRank := 3
	for _, t := range slices.Backward(c.tabs) {
		rank := nearness(t.main.url, address)
		if !t.users && (rank < bestRank || rank == bestRank && best != nil && t == c.selected) {
			best, bestRank = t, rank
		}
	}
	return best
}

// Select makes the tab the selected one, and its browser the session's current one.
func (t *Tab) Select() {
	t.context.update(func() { t.context.selected = t })
	t.context.set.current.Store(t.context)
}

// Tabs returns the tabs that the agent controls, or with users set, the others.
func (c *Context) Tabs(users bool) []*Tab {
	return locked(c, func() []*Tab {
		c.noteLoss()
		return slices.DeleteFunc(slices.Clone(c.tabs), func(t *Tab) bool { return t.users != users })
	})
}

// Info describes the tab as it was last seen, but for its title.
func (t *Tab) Info() TabInfo { return locked(t.context, t.info) }

func (t *Tab) info() TabInfo {
	return TabInfo{ID: t.ID, Viewport: t.viewport, Active: t == t.context.selectedTab(), URL: t.main.url}
}

// Describe is Info with the title. It asks the browser, so it works on a page that is stuck.
func (t *Tab) Describe(ctx context.Context) TabInfo {
	info := t.Info()
	got, err := ask(ctx, t.browser, target.GetTargetInfo, target.GetTargetInfoParams{TargetID: t.target})
	if err == nil && info.URL != blank {
		info.Title = clip(got.TargetInfo.Title, 300)
	}
	return info
}

// UsersTabs describes those that the agent can claim.
func (c *Context) UsersTabs(ctx context.Context) ([]TabInfo, error) {
	if c.Kind != Headless {
		return c.personsTabs(ctx)
	}
	infos := []TabInfo{}
	for _, t := range c.Tabs(true) {
		infos = append(infos, t.Describe(ctx))
	}
	return infos, nil
}

// Claim takes control of one of the user's tabs, and selects it.
func (c *Context) Claim(ctx context.Context, id string) (*Tab, error) {
	if _, isUsers := c.find(id); isUsers && c.Kind != Headless {
		if err := c.claimPersons(ctx, id); err != nil {
			return nil, err
		}
	}
	c.update(func() {
		for _, t := range c.tabs {
			if t.ID == id {
				t.claimed, t.users = t.claimed || t.users, false
			}
		}
	})
	t, err := c.Tab(id)
	if err == nil {
		t.Select()
	}
	return t, err
}

// Mark sets what becomes of the tab when the turn ends.
func (t *Tab) Mark(mark Mark) { t.context.update(func() { t.mark = mark }) }

// EndTurn gives the user the deliverables, and the claimed tabs that were not handed off.
func (c *Context) EndTurn() {
	c.update(func() {
		goesBack := func(t *Tab) bool { return t.mark == Deliverable || t.claimed && t.mark != Handoff }
		c.orphans = slices.DeleteFunc(c.orphans, goesBack)
		for _, t := range slices.Clone(c.tabs) {
			if goesBack(t) && c.Kind == Headless {
				t.users, t.claimed = true, false
			} else if goesBack(t) {
				t.giveUp("")
			}
			t.kept, t.mark = t.kept || t.mark == Handoff, ""
		}
	})
}
