package cdpdriver

// This file creates page targets, and assigns each new one to a context.
//
// Usually the target's browserContextId decides. Sessions that share a profile all use Chromium's
// default browser context, so for them the opener decides or, if there is none, the session that
// acted last.

import (
	"context"
	"slices"
	"time"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/runtime"
	cdptarget "github.com/chromedp/cdproto/target"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
)

// personBonus is added to the time of a person's last action, so that a page with no opener goes to
// the person rather than to an agent that acted at about the same time.
const personBonus = 3 * time.Second

func (b *Browser) onTargetAttached(e *cdptarget.EventAttachedToTarget) {
	if e.TargetInfo.Type == "shared_worker" {
		b.onSharedWorkerAttached(e)
	} else if b.options.Kind == driver.Headless {
		b.onPageAttached(e)
	}
}

// onPageAttached handles a new page in a headless browser. Chromium sends this event before it
// answers the createTarget that made the page, so while any is unanswered the page is held back.
func (b *Browser) onPageAttached(e *cdptarget.EventAttachedToTarget) {
	b.mu.Lock()
	mayBeRequested := b.creating > 0 && e.TargetInfo.OpenerID == ""
	if mayBeRequested {
		b.unassigned[e.SessionID] = e.TargetInfo
	}
	b.mu.Unlock()
	if !mayBeRequested {
		b.assignPopup(e.SessionID, e.TargetInfo)
	}
}

// assignPopup gives a page that we did not ask for to its context, or detaches from it.
func (b *Browser) assignPopup(id cdptarget.SessionID, info *cdptarget.Info) {
	session := b.conn.Session(string(id))
	c := b.contextOfPopup(info)
	if c == nil {
		cdp.Send(session, runtime.RunIfWaitingForDebugger, cdp.None{})
		b.detachSession(session)
		return
	}
	c.deliverPopup(session, info)
}

func (c *browserContext) deliverPopup(session *cdp.Session, info *cdptarget.Info) {
	popup := c.addPage(session, info.TargetID)
	c.queue.Post(func() { c.options.Events.PopupOpened(popup, driver.PageID(info.OpenerID)) })
}

func (b *Browser) contextOfPopup(info *cdptarget.Info) *browserContext {
	if owner := b.ownerOf(info.OpenerID); owner != nil {
		return owner
	}
	// A click with the middle button opens a page that names no opener.
	var latest *browserContext
	var latestAction time.Time
	for _, c := range b.allContexts() {
		id := c.currentID()
		if id == info.BrowserContextID {
			return c
		}
		acted, byPerson := c.options.Events.LastAction()
		if byPerson {
			acted = acted.Add(personBonus)
		}
		if id == "" && acted.After(latestAction) {
			latest = c
			latestAction = acted
		}
	}
	return latest
}

func (b *Browser) ownerOf(id cdptarget.ID) *browserContext {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.owners[id]
}

// addPage records that a target belongs to the context, and routes its messages to the context's queue.
func (c *browserContext) addPage(session *cdp.Session, id cdptarget.ID) *page {
	session.SetQueue(c.queue)
	p := newPage(c, session, id)
	b := c.browser
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pages[cdptarget.SessionID(session.ID())] = p
	b.owners[id] = c
	return p
}

// release ends the context's ownership of a page, so that the page can be attached again.
func (p *page) release() {
	b := p.browser
	b.mu.Lock()
	defer b.mu.Unlock()
	if !p.isReleased {
		p.isReleased = true
		delete(b.owners, p.id)
	}
}

func (b *Browser) onPageDetached(e *cdptarget.EventDetachedFromTarget) {
	b.mu.Lock()
	p := b.pages[e.SessionID]
	delete(b.pages, e.SessionID)
	delete(b.unassigned, e.SessionID)
	pageOfWorker := b.sharedWorkers[e.SessionID]
	delete(b.sharedWorkers, e.SessionID)
	b.mu.Unlock()
	if pageOfWorker != nil {
		session := b.conn.Session(string(e.SessionID))
		pageOfWorker.context.queue.Post(func() { pageOfWorker.removeChild(session) })
		return
	}
	if p == nil {
		b.conn.Session(string(e.SessionID)).Detach()
		return
	}
	p.release()
	p.context.queue.Post(p.onClosed)
}

// createTarget opens a blank page. In a headless browser, the page is paused until its session is
// sent Runtime.runIfWaitingForDebugger. In a window, inFront puts it in front of our other tabs.
func (b *Browser) createTarget(
	ctx context.Context, contextID protocol.BrowserContextID, inFront bool,
) (*cdp.Session, cdptarget.ID, error) {
	if ctx.Err() != nil {
		return nil, "", context.Cause(ctx)
	}
	// The request is never given up halfway, because its page could then go to another session.
	ctx = context.WithoutCancel(ctx)
	if b.options.Kind.HasUserTabs() {
		return b.createBackgroundTarget(ctx, contextID, inFront)
	}

	b.mu.Lock()
	b.creating++
	b.mu.Unlock()
	params := cdptarget.CreateTargetParams{URL: driver.BlankURL, BrowserContextID: contextID}
	created, err := callBrowser(ctx, b, cdptarget.CreateTarget, params)
	sessionID, popups := b.finishCreating(created.TargetID)
	for id, info := range popups {
		b.assignPopup(id, info)
	}
	if err != nil {
		return nil, "", err
	}
	if sessionID == "" {
		return nil, "", driver.ErrBrowserStuck
	}
	return b.conn.Session(string(sessionID)), created.TargetID, nil
}

// finishCreating takes a requested page out of unassigned. If no other request is unanswered, it
// takes the remaining pages too, which must be popups.
func (b *Browser) finishCreating(
	id cdptarget.ID,
) (own cdptarget.SessionID, popups map[cdptarget.SessionID]*cdptarget.Info) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for sessionID, info := range b.unassigned {
		if info.TargetID == id {
			own = sessionID
		}
	}
	delete(b.unassigned, own)
	b.creating--
	if b.creating == 0 {
		popups = b.unassigned
		b.unassigned = map[cdptarget.SessionID]*cdptarget.Info{}
	}
	return own, popups
}

func (b *Browser) attachTarget(ctx context.Context, id cdptarget.ID) (*cdp.Session, error) {
	params := cdptarget.AttachToTargetParams{TargetID: id, Flatten: new(true)}
	attached, err := callBrowser(context.WithoutCancel(ctx), b, cdptarget.AttachToTarget, params)
	if err != nil {
		return nil, err
	}
	return b.conn.Session(string(attached.SessionID)), nil
}

func (b *Browser) detachSession(session *cdp.Session) *cdp.Reply[cdp.None] {
	params := cdptarget.DetachFromTargetParams{SessionID: cdptarget.SessionID(session.ID())}
	return cdp.Send(b.root, cdptarget.DetachFromTarget, params)
}

// closeTargetCommand has no result type, because the result of Target.closeTarget is deprecated.
var closeTargetCommand = protocol.Command[cdptarget.CloseTargetParams, struct{}]{Method: cdptarget.CloseTarget.Method}

func (b *Browser) closeTarget(id cdptarget.ID) *cdp.Reply[struct{}] {
	return cdp.Send(b.root, closeTargetCommand, cdptarget.CloseTargetParams{TargetID: id})
}

// listPages returns all the browser's tabs.
func (b *Browser) listPages(ctx context.Context) ([]*cdptarget.Info, error) {
	found, err := callBrowser(ctx, b, cdptarget.GetTargets, cdptarget.GetTargetsParams{})
	isNotTab := func(info *cdptarget.Info) bool { return info.Type != "page" || info.Subtype != "" }
	return slices.DeleteFunc(found.TargetInfos, isNotTab), err
}

// HasPages implements driver.Browser. A browser that does not answer is taken to have some.
func (b *Browser) HasPages(ctx context.Context) bool {
	pages, err := b.listPages(ctx)
	if err != nil {
		return !b.IsLost()
	}
	return len(pages) > 0
}
