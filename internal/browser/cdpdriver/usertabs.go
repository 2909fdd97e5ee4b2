package cdpdriver

// This file is for browsers in which the user has tabs too. There we attach only to a page that we
// opened, that one of our pages opened, or that a cell has claimed. Of the other pages we learn
// only titles and URLs.

import (
	"context"
	"maps"
	"slices"

	protocol "github.com/chromedp/cdproto/cdp"

	cdptarget "github.com/chromedp/cdproto/target"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
)

// onPageDiscovered attaches to a popup of a page that a context drives, if that context wants it.
func (b *Browser) onPageDiscovered(e *cdptarget.EventTargetCreated) {
	info := e.TargetInfo
	c := b.ownerOf(info.OpenerID)
	if c == nil || info.Type != "page" {
		return
	}
	c.queue.Post(func() {
		decision := c.options.Events.DecidePopup(driver.PageID(info.OpenerID), info.URL)
		if decision.KeepBehind {
			b.restoreFrontTabs(decision.OpenerURL)
		}
		if !decision.Attach {
			return
		}
		params := cdptarget.AttachToTargetParams{TargetID: info.TargetID, Flatten: new(true)}
		cdp.Then(b.root, cdptarget.AttachToTarget, params, func(attached cdptarget.AttachToTargetResult) {
			c.deliverPopup(b.conn.Session(string(attached.SessionID)), info)
		})
	})
}

func (b *Browser) onPageDestroyed(e *cdptarget.EventTargetDestroyed) {
	b.mu.Lock()
	delete(b.leftBy, e.TargetID)
	b.mu.Unlock()
	for _, c := range b.allContexts() {
		c.queue.Post(func() { c.options.Events.UserPageClosed(driver.PageID(e.TargetID)) })
	}
}

// createBackgroundTarget opens a blank page that neither takes the focus nor covers a user's tab.
func (b *Browser) createBackgroundTarget(
	ctx context.Context, contextID protocol.BrowserContextID, inFront bool,
) (*cdp.Session, cdptarget.ID, error) {
	params := cdptarget.CreateTargetParams{URL: driver.BlankURL, Background: new(true), BrowserContextID: contextID}
	if b.options.Kind == driver.Window {
		pages, err := b.listPages(ctx)
		if err != nil {
			return nil, "", err
		}
		isUsers := func(info *cdptarget.Info) bool { return b.ownerOf(info.TargetID) == nil }
		// A window shows the pages of one browser context.
		isSameContext := func(info *cdptarget.Info) bool { return contextID == "" || info.BrowserContextID == contextID }
		switch {
		case !slices.ContainsFunc(pages, isSameContext):
			params.NewWindow = new(true)
		case inFront && !b.hidden.Load() && !slices.ContainsFunc(pages, isUsers):
			params.Background = nil
			params.Focus = new(false)
		}
	}
	created, err := callBrowser(ctx, b, cdptarget.CreateTarget, params)
	if err != nil {
		return nil, "", err
	}
	if params.NewWindow != nil && b.hidden.Load() {
		if err := b.SetVisible(ctx, false); err != nil {
			b.closeTarget(created.TargetID).Forget()
			return nil, "", err
		}
	}
	session, err := b.attachTarget(ctx, created.TargetID)
	return session, created.TargetID, err
}

// UserPages implements driver.Context. In a window of ours, a page that another session left open
// is kept for that session.
func (c *browserContext) UserPages(ctx context.Context) ([]driver.PageInfo, error) {
	b := c.browser
	pages, err := b.listPages(ctx)
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.leftBy, func(id cdptarget.ID, _ string) bool {
		return !slices.ContainsFunc(pages, func(info *cdptarget.Info) bool { return info.TargetID == id })
	})
	var available []driver.PageInfo
	for _, info := range pages {
		leftBy := b.leftBy[info.TargetID]
		if b.owners[info.TargetID] == nil && (leftBy == "" || leftBy == c.options.Session) {
			available = append(available, driver.PageInfo{
				ID:    driver.PageID(info.TargetID),
				Title: info.Title,
				URL:   info.URL,
			})
		}
	}
	return available, nil
}

// AttachPage implements driver.Context.
func (c *browserContext) AttachPage(ctx context.Context, pageID driver.PageID) (driver.Page, error) {
	b, id := c.browser, cdptarget.ID(pageID)
	b.mu.Lock()
	isTaken := b.owners[id] != nil
	if !isTaken {
		b.owners[id] = c // so that no other context attaches meanwhile
	}
	b.mu.Unlock()
	if isTaken {
		return nil, driver.ErrPageTaken
	}

	session, err := b.attachTarget(ctx, id)
	if err != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.owners, id)
		return nil, err
	}
	return c.addPage(session, id), nil
}

// Detach implements driver.Page.
func (p *page) Detach() { p.detach().Forget() }

func (p *page) detach() *cdp.Reply[cdp.None] {
	b := p.browser
	if b.options.Kind == driver.Window {
		b.mu.Lock()
		b.leftBy[p.id] = p.context.options.Session
		b.mu.Unlock()
	}
	p.release()
	return b.detachSession(p.session)
}
