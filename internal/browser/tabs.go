package browser

import (
	"context"
	"fmt"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
)

// This file opens, finds and selects the tabs of a Context.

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

func (c *Context) isFullLocked() bool { return len(c.tabs) >= c.tabLimit() }

func (c *Context) tooManyTabs() error {
	return api.Errorf(api.TabLimit, "this session has %d tabs open, which is the limit. Close one first", c.tabLimit())
}

// NewTab opens a blank tab in the default Partition, and selects it.
func (c *Context) NewTab(call Call) (*Tab, error) { return c.defaultPartition.NewTab(call) }

// NewTab opens a blank tab. Only a tab of the default Partition is selected.
func (p *Partition) NewTab(call Call) (*Tab, error) {
	c := p.context
	if locked(c, c.isFullLocked) {
		return nil, c.tooManyTabs()
	}
	conn, err := p.connect(call)
	if err != nil {
		return nil, err
	}
	page, err := conn.pages.NewPage(call)
	if err != nil {
		return nil, err
	}

	var t *Tab
	conn.update(func() {
		if !c.isFullLocked() {
			t = conn.addTabLocked(page, tabOrigin{isOpening: true})
		}
	})
	if t == nil {
		page.Discard()
		if conn.isLost() {
			return nil, conn.Browser.LossError()
		}
		return nil, c.tooManyTabs()
	}

	if err := t.finishOpening(call); err != nil {
		// The tab may have no network, so the next cell must not find it.
		c.update(func() { t.removeLocked(err) })
		page.Discard()
		return nil, err
	}
	if p.isDefault() {
		t.Select()
	}
	c.update(func() { t.emitToPartitionLocked("page", t.infoLocked()) })
	return t, nil
}

// finishOpening waits for a new tab's blank document, and lets the driver prepare the page.
func (t *Tab) finishOpening(ctx context.Context) error {
	c := t.context
	isReady, err := c.waitUntil(ctx, driver.BrowserTimeout, func() bool {
		return isClosed(t.browser.Done()) || t.gone != nil || t.main.isolatedContext != nil && t.main.mainContext != nil
	})
	if err != nil {
		return err
	}
	if isClosed(t.browser.Done()) {
		return t.browser.LossError()
	}
	if err := t.goneError(); err != nil {
		return err
	}
	if !isReady {
		t.killFrozenRenderers(ctx) // so that the next try does not get the same process
		return driver.ErrBrowserStuck
	}

	madeRequests, err := t.page.FinishOpening(ctx)
	if err != nil {
		return err
	}
	var applying driver.Pending
	c.update(func() {
		if madeRequests {
			t.console = ring[Message]{}
		}
		t.isOpening = false
		applying = t.sendSettingsLocked()
	})
	return awaitBriefly(ctx, []driver.Pending{applying})
}

// takeTabIDLocked returns the id for a page. A tab of the user's keeps its id when it is claimed.
func (c *Context) takeTabIDLocked(page driver.PageID) string {
	id := c.userTabIDs[page]
	delete(c.userTabIDs, page)
	if id == "" {
		id = fmt.Sprint("t", c.set.lastTab.Add(1))
	}
	return id
}

func (c *Context) tabOfPageLocked(page driver.PageID) *Tab {
	for _, t := range c.tabs {
		if t.page.ID() == page {
			return t
		}
	}
	return nil
}

// findTab returns the tab with that id if the agent controls it. Otherwise it reports whether the id
// is that of one of the user's tabs.
func (c *Context) findTab(id string) (_ *Tab, isUsers bool) {
	c.lockAndCheckConnection()
	defer c.mu.Unlock()
	for _, t := range c.tabs {
		if t.ID == id && t.isUsers {
			return nil, true
		}
		if t.ID == id {
			return t, false
		}
	}
	return nil, c.userPageLocked(id) != ""
}

// Tab returns the tab with that id, if the agent controls it.
func (c *Context) Tab(id string) (*Tab, error) { return findAgentTab([]*Context{c}, id) }

func findAgentTab(contexts []*Context, id string) (*Tab, error) {
	for _, c := range contexts {
		t, isUsers := c.findTab(id)
		if isUsers {
			return nil, api.Errorf(
				api.BackendUnavailable,
				"Browser tab '%s' is unavailable: it is the user's now. Take it with browser.user.claimTab('%[1]s')",
				id,
			)
		}
		if t != nil {
			return t, nil
		}
	}
	return nil, api.Errorf(api.BackendUnavailable,
		"Browser tab '%.40s' is unavailable. browser.tabs.list() shows the open ones", id)
}

// AllTabs returns every tab that the context drives, oldest first. That includes the tabs of a
// headless browser that have been given to the user.
func (c *Context) AllTabs() []*Tab {
	c.lockAndCheckConnection()
	defer c.mu.Unlock()
	return slices.Clone(c.tabs)
}

// AgentTabs returns the tabs that the agent controls, oldest first.
func (c *Context) AgentTabs() []*Tab {
	c.lockAndCheckConnection()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.tabs), func(t *Tab) bool { return t.isUsers })
}

// Select makes the tab the selected one, and its context the session's current one.
func (t *Tab) Select() {
	t.context.set.current.Store(t.context)
	t.context.update(func() { t.context.selected = t })
}

// Selected returns the selected tab, or else the agent's newest in the default Partition, or else nil.
func (c *Context) Selected() *Tab {
	c.lockAndCheckConnection()
	defer c.mu.Unlock()
	return c.selectedLocked()
}

func (c *Context) selectedLocked() *Tab {
	if c.selected != nil && !c.selected.isUsers {
		return c.selected
	}
	for _, t := range slices.Backward(c.tabs) {
		if !t.isUsers && t.partition.isDefault() {
			return t
		}
	}
	return nil
}

// Shown returns the tab that a person sees, or nil. Unlike Selected, it may be one of the user's.
func (c *Context) Shown() *Tab {
	c.lockAndCheckConnection()
	defer c.mu.Unlock()
	return c.shownLocked()
}

func (c *Context) shownLocked() *Tab {
	if c.selected != nil {
		return c.selected
	}
	if t := c.selectedLocked(); t != nil || len(c.tabs) == 0 {
		return t
	}
	return c.tabs[len(c.tabs)-1]
}

// Nearest returns the tab that is best reused for a URL, or nil if no tab is on its host. Among
// equals it prefers the selected tab, and then the newest.
func (c *Context) Nearest(address string) (best *Tab) {
	c.mu.Lock()
	defer c.mu.Unlock()
	least := relatedDomain
	for _, t := range slices.Backward(c.tabs) {
		distance := distanceBetween(t.main.url, address)
		winsTie := distance == least && best != nil && t == c.selected
		if !t.isUsers && t.partition.isDefault() && (distance < least || winsTie) {
			best = t
			least = distance
		}
	}
	return best
}
