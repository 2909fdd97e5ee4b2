package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/target"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cdp"
)

// Working beside a person, in a browser where they have tabs too. We attach only to a tab that we opened, that one of ours
// opened, or that was claimed, and detach when it goes back. Of the others we know only the titles and addresses.

const (
	// maxListed bounds the person's tabs in a list.
	maxListed = 500
	// leaveTime is how long a browser has to close or let go of a session's tabs.
	leaveTime = 2 * time.Second
	// gestureTime is how long after a click or a script a page may still open a popup because of it.
	gestureTime = 5 * time.Second
	// reportFreeze is what the page script reports when its document is being frozen.
	reportFreeze = "freeze"
)

func (b *Browser) setDriver(id target.ID, c *Context) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.drivers[id] = c
	if c == nil {
		delete(b.drivers, id)
	}
}

func (b *Browser) driver(id target.ID) *Context {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.drivers[id]
}

// discovered takes in a popup of a tab that is being driven, if that can have been the agent's doing.
func (b *Browser) discovered(e *target.EventTargetCreated) {
	info := e.TargetInfo
	c := b.driver(info.OpenerID)
	if c == nil || info.Type != "page" || !c.mayDrive(info.URL) {
		return
	}
	var ours, claimed bool
	c.update(func() {
		if opener := c.byTarget(info.OpenerID); opener != nil {
			ours, claimed = c.paused ||
				min(time.Since(opener.acted), time.Since(opener.used)) < gestureTime, opener.claimed
			if ours && !c.paused {
				b.uncover(opener.main.url)
			}
		}
	})
	if !ours {
		return
	}
	cdp.Then(
		b.root,
		target.AttachToTarget,
		target.AttachToTargetParams{TargetID: info.TargetID, Flatten: new(true)},
		func(got target.AttachToTargetResult) {
			c.update(func() {
				if c.browser != b || c.names[info.OpenerID] != "" { // its opener has gone back to the person since
					cdp.Send(b.root, target.DetachFromTarget, target.DetachFromTargetParams(got)).Forget()
					return
				}
				c.adopt(b.conn.Session(string(got.SessionID)), info, claimed)
			})
		},
	)
}

func (b *Browser) attach(ctx context.Context, id target.ID) (*cdp.Session, error) {
	got, err := ask(
		context.WithoutCancel(ctx),
		b,
		target.AttachToTarget,
		target.AttachToTargetParams{TargetID: id, Flatten: new(true)},
	)
	if err != nil {
		return nil, err
	}
	return b.conn.Session(string(got.SessionID)), nil
}

func (b *Browser) pages(ctx context.Context) ([]*target.Info, error) {
	got, err := ask(ctx, b, target.GetTargets, target.GetTargetsParams{})
	return slices.DeleteFunc(
		got.TargetInfos,
		func(info *target.Info) bool { return info.Type != "page" || info.Subtype != "" },
	), err
}

// HasPages reports whether any tab is open.
func (b *Browser) HasPages(ctx context.Context) bool {
	pages, err := b.pages(ctx)
	return len(pages) > 0 || err != nil && !b.Lost()
}

// newPageBeside takes no focus, and does not cover a tab of the person's.
func (b *Browser) newPageBeside(ctx context.Context, toBeSeen bool, take func(*cdp.Session, *target.Info)) error {
	params := target.CreateTargetParams{URL: blank, Background: new(true)}
	if b.Kind == Window {
		pages, err := b.pages(ctx)
		if err != nil {
			return err
		}
		if len(pages) == 0 {
			params.NewWindow = new(true)
		} else if toBeSeen && !b.hidden.Load() && !slices.ContainsFunc(pages, func(info *target.Info) bool { return b.driver(info.TargetID) == nil }) {
			params.Background, params.Focus = nil, new(false)
		}
	}
	created, err := ask(ctx, b, target.CreateTarget, params)
	if err != nil {
		return err
	}
	session, err := b.attach(ctx, created.TargetID)
	if err != nil {
		return err
	}
	take(session, &target.Info{TargetID: created.TargetID})
	if params.NewWindow != nil && b.hidden.Load() {
		return b.show(ctx, false)
	}
	return nil
}

// mayDrive refuses the browser's own pages, such as its settings, and wheelhouse's.
func (c *Context) mayDrive(address string) bool {
	scheme, _, _ := strings.Cut(address, ":")
	return slices.Contains([]string{"", "http", "https", "about", "blob", "data"}, scheme) &&
		(c.Kind.IsOurs() || !c.options.IsOwnPage(address))
}

// nameOf returns a tab's id, which is the same when it is the person's and when it is claimed. The lock must be held.
func (c *Context) nameOf(id target.ID) string {
	name := c.names[id]
	delete(c.names, id)
	if name == "" {
		name = fmt.Sprint("t", c.set.lastTab.Add(1))
	}
	return name
}

func (c *Context) targetNamed(name string) target.ID {
	for id, given := range c.names {
		if given == name {
			return id
		}
	}
	return ""
}

// claimable returns the person's web pages. In a window of ours, those that another session left are that one's to claim.
func (c *Context) claimable(ctx context.Context) (*Browser, []*target.Info, error) {
	b, _, err := c.connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	pages, err := b.pages(ctx)
	if err != nil {
		return nil, nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.givers, func(id target.ID, _ string) bool {
		return !slices.ContainsFunc(pages, func(info *target.Info) bool { return info.TargetID == id })
	})
	pages = slices.DeleteFunc(pages, func(info *target.Info) bool {
		giver := b.givers[info.TargetID]
		return b.drivers[info.TargetID] != nil || giver != "" && giver != c.options.Session ||
			!strings.HasPrefix(info.URL, "http") ||
			!c.mayDrive(info.URL)
	})
	return b, pages[:min(len(pages), maxListed)], nil
}

func (c *Context) personsTabs(ctx context.Context) (infos []TabInfo, _ error) {
	_, pages, err := c.claimable(ctx)
	if err != nil {
		return nil, err
	}
	infos = []TabInfo{}
	c.update(func() {
		names := map[target.ID]string{}
		for _, info := range pages {
			names[info.TargetID] = c.nameOf(info.TargetID)
			infos = append(
				infos,
				TabInfo{ID: names[info.TargetID], Title: clip(info.Title, 300), URL: clip(info.URL, maxURLBytes)},
			)
		}
		c.names = names
	})
	return infos, nil
}

func (c *Context) claimPersons(ctx context.Context, name string) error {
	b, pages, err := c.claimable(ctx)
	id := locked(c, func() target.ID { return c.targetNamed(name) })
	isThere := slices.ContainsFunc(pages, func(info *target.Info) bool { return info.TargetID == id })
	switch {
	case err != nil:
		return err
	case locked(c, func() bool { return len(c.tabs) >= c.tabLimit() }):
		return c.tooManyTabs()
	case !isThere || !b.reserve(id, c):
		return api.Errorf(
			api.BackendUnavailable,
			"Browser tab '%s' is unavailable: it has closed, or is no longer offered, or another session has it. "+
				"browser.user.openTabs() shows those that can be claimed",
			name,
		)
	}
	_, err = c.takeRunning(ctx, b, id, true)
	return err
}

// reserve reports whether no other context has a tab, and if so keeps it for this one.
func (b *Browser) reserve(id target.ID, c *Context) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.drivers[id] == nil {
		b.drivers[id] = c
		return true
	}
	return false
}

// takeRunning attaches to a tab that has been reserved, and returns once its page has answered.
func (c *Context) takeRunning(ctx context.Context, b *Browser, id target.ID, claimed bool) (t *Tab, _ error) {
	session, err := b.attach(ctx, id)
	if err == nil {
		c.update(func() {
			if c.browser == b {
				c.adopt(session, &target.Info{TargetID: id}, claimed)
				t = c.byTarget(id)
			}
		})
	}
	if t == nil {
		b.setDriver(id, nil)
		return nil, cmp.Or(err, error(errConnectionLost))
	}
	_, err = await(ctx, t, cdp.Send(session, page.GetFrameTree, cdp.None{}))
	if api.HasCode(err, api.RendererUnreachable) {
		err = api.Errorf(
			api.RendererUnreachable,
			"tab %s does not answer, so it was left as it is. The browser may have put it to sleep, or it may be "+
				"showing a dialog. Ask the user to switch to it, and claim it again",
			t.ID,
		)
	}
	if err != nil && !api.HasCode(err, api.DialogOpen) {
		c.update(func() { t.giveUp("") })
		return nil, err
	}
	return t, nil
}

// catchUp learns of the frames that a target already has. It must come before their contexts are reported.
func (t *Tab) catchUp(s *cdp.Session) {
	var note func(*page.FrameTree)
	note = func(tree *page.FrameTree) {
		info := tree.Frame
		if s == t.session && info.ParentID == "" && info.ID != t.main.id { // the extension has ids of its own for tabs
			delete(t.frames, t.main.id)
			t.main.id, t.frames[info.ID] = info.ID, t.main
		}
		f := t.addFrame(info.ID, t.frames[info.ParentID], s)
		if f.session == s && f.document.loader != info.LoaderID && info.URL != "" && info.URL != ":" &&
			(info.URL != blank || f != t.main) {
			f.name, f.document = info.Name, document{
				loader:    info.LoaderID,
				committed: time.Now(),
				errorPage: info.UnreachableURL != "",
			}
			t.moved(f, cmp.Or(info.UnreachableURL, info.URL+info.URLFragment))
		}
		for _, child := range tree.ChildFrames {
			note(child)
		}
	}
	read := func() {
		cdp.Then(s, page.GetFrameTree, cdp.None{}, func(got page.GetFrameTreeResult) {
			t.context.update(func() {
				if t.gone == nil && got.FrameTree != nil {
					note(got.FrameTree)
				}
			})
		})
	}
	// The first has the id of the main frame for the events that follow, and the second what changed before they began.
	read()
	cdp.Send(s, page.Enable, page.EnableParams{})
	read()
	t.thaw()
}

// thaw wakes a tab that the browser has frozen, in which no timer runs and nothing is drawn.
func (t *Tab) thaw() {
	cdp.Send(t.session, page.SetWebLifecycleState, page.SetWebLifecycleStateParams{State: "active"}).Forget()
}

// followSize keeps the viewport that of the person's window.
func (t *Tab) followSize() {
	measure := func() {
		cdp.Then(t.session, page.GetLayoutMetrics, cdp.None{}, func(got page.GetLayoutMetricsResult) {
			t.context.update(func() {
				if view := got.CSSLayoutViewport; t.natural && view != nil && view.ClientWidth > 0 {
					t.viewport = Size{view.ClientWidth, view.ClientHeight}
				}
			})
		})
	}
	cdp.On(t.session, page.FrameResized, func(*page.EventFrameResized) { measure() })
	measure()
}

// giveUp detaches from a tab, which is then the person's. With a reason, the agent is told. The lock must be held.
func (t *Tab) giveUp(why string) {
	c := t.context
	if t.gone != nil {
		return
	}
	if why != "" {
		c.addTabLostNoticeLocked(t.ID, "Tab %s can no longer be used: %s.", t.ID, why)
	}
	t.letGo()
	t.disarm()
	t.browser.letGoOf(t, c.options.Session).Forget()
	t.gone = api.Errorf(
		api.BackendUnavailable,
		"Browser tab '%s' is unavailable: %s",
		t.ID,
		cmp.Or(why, "it is the user's now"),
	)
	c.targetGone(t.session)
	c.names[t.target] = t.ID
}

// destroyed forgets a tab that had gone back to the person.
func (b *Browser) destroyed(e *target.EventTargetDestroyed) {
	b.each(func(c *Context) { delete(c.names, e.TargetID) })
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.givers, e.TargetID)
}

func (b *Browser) letGoOf(t *Tab, giver string) *cdp.Reply[protocol.Empty] {
	b.mu.Lock()
	if b.Kind == Window {
		b.givers[t.target] = giver
	}
	b.mu.Unlock()
	return cdp.Send(
		b.root,
		target.DetachFromTarget,
		target.DetachFromTargetParams{SessionID: target.SessionID(t.session.ID())},
	)
}

// leaveTabs ends a session's use of its tabs. A window keeps those that show anything; another's browser, only those that were meant for a person.
func (b *Browser) leaveTabs(c *Context, tabs []*Tab) {
	var answered []<-chan struct{}
	for _, t := range tabs {
		if locked(c, func() bool {
			return t.claimed || t.kept || t.mark != "" || b.Kind == Window && (t.main.url != blank || t.filled)
		}) {
			answered = append(answered, b.letGoOf(t, c.options.Session).Done())
		} else {
			answered = append(
				answered,
				cdp.Send(b.root, target.CloseTarget, target.CloseTargetParams{TargetID: t.target}).Done(),
			)
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), leaveTime)
	defer cancel()
	for _, done := range answered {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
}

// Recover connects again if tabs went with a lost connection.
func (c *Context) Recover(ctx context.Context) error {
	if !locked(c, func() bool { c.noteLoss(); return len(c.orphans) > 0 }) {
		return nil
	}
	b, _, err := c.connect(ctx)
	if err == nil {
		c.readopt(ctx, b)
	}
	return err
}

// readopt takes back such tabs as are still there, under their old ids.
func (c *Context) readopt(ctx context.Context, b *Browser) {
	var orphans []*Tab
	c.update(func() { orphans, c.orphans = c.orphans, nil })
	for _, old := range orphans {
		var t *Tab
		var err error
		if b.reserve(old.target, c) {
			c.update(func() { c.names[old.target] = old.ID })
			t, err = c.takeRunning(ctx, b, old.target, old.claimed)
		}
		interrupted := ctx.Err() != nil || b.Lost() || errors.Is(err, errConnectionLost) ||
			errors.Is(err, errForeignFrame)
		hadForeignFrame := errors.Is(old.gone, errForeignFrame)
		c.update(func() {
			switch {
			case t == nil && interrupted:
				// The next call tries again. The attempt may have left an orphan of its own.
				c.orphans = slices.DeleteFunc(c.orphans, func(o *Tab) bool { return o.target == old.target })
				c.orphans = append(c.orphans, old)
				return
			case t == nil && hadForeignFrame && err != nil:
				c.addTabLostNoticeLocked(
					old.ID,
					"Tab %s, which was at %s, could not be connected again: %v.",
					old.ID,
					clip(old.main.url, 300),
					err,
				)
				return
			case t == nil:
				delete(c.names, old.target)
				c.notice(
					"The connection to the browser was lost, and tab %s, which was at %s, is gone.",
					old.ID,
					clip(old.main.url, 300),
				)
				return
			case hadForeignFrame:
				c.addNoticeWhileLocked(
					func() bool { return t.gone == nil },
					"Another extension's frame disconnected tab %s. The frame was removed and the tab is back, but "+
						"its refs are gone.",
					old.ID,
				)
			default:
				c.addNoticeWhileLocked(
					func() bool { return !b.Lost() },
					"The connection to the browser was lost, and is back. "+
						"Its tabs are as they were, but their refs are gone.",
				)
			}
			t.mark, t.kept = old.mark, old.kept
			if old.wasSelected {
				c.selected = t
			}
		})
	}
}
