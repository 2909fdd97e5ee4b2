package browser

import (
	"context"
	"maps"
	"time"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"wheelhouse/internal/cdp"
)

// Which context a new page belongs to. Those that share a profile are in one browser context, which so does not say.

// personFirst is how much later than it was a person's action counts.
const personFirst = 3 * time.Second

// attached hands a new page on. The browser tells of it before it says whose request made it, so while there are requests it waits.
func (b *Browser) attached(e *target.EventAttachedToTarget) {
	b.mu.Lock()
	waits := b.creating > 0 && e.TargetInfo.OpenerID == ""
	if waits {
		b.unclaimed[e.SessionID] = e.TargetInfo
	}
	b.mu.Unlock()
	if !waits {
		b.place(e.SessionID, e.TargetInfo)
	}
}

func (b *Browser) place(id target.SessionID, info *target.Info) {
	session := b.conn.Session(string(id))
	if c := b.owner(info); c != nil {
		c.update(func() { c.adopt(session, info, false) })
		return
	}
	cdp.Send(session, runtime.RunIfWaitingForDebugger, cdp.None{})
	cdp.Send(b.root, target.DetachFromTarget, target.DetachFromTargetParams{SessionID: id})
}

// owner returns the context of a page that we did not ask for: that of its browser context or, in the profile, the one that
// has its opener. A click with the middle button names no opener, so its page goes to whoever has just acted.
func (b *Browser) owner(info *target.Info) (owner *Context) {
	b.mu.Lock()
	contexts := maps.Clone(b.contexts)
	b.mu.Unlock()
	var latest time.Time
	for c, id := range contexts {
		if id == info.BrowserContextID || locked(c, func() bool { return c.byTarget(info.OpenerID) != nil }) {
			return c
		}
		acted := locked(c, c.lastActed)
		if locked(c, func() bool { return c.paused }) {
			acted = acted.Add(personFirst)
		}
		if id == "" && acted.After(latest) {
			owner, latest = c, acted
		}
	}
	return owner
}

// newPage opens a blank page, and gives it to take, which must let it run. In a window, one that is to be seen goes in front of our others.
func (b *Browser) newPage(
	ctx context.Context,
	id protocol.BrowserContextID,
	toBeSeen bool,
	take func(*cdp.Session, *target.Info),
) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if b.Kind != Headless {
		return b.newPageBeside(context.WithoutCancel(ctx), toBeSeen, take)
	}
	b.mu.Lock()
	b.creating++
	b.mu.Unlock()
	// It is not given up halfway, or the page could fall to another session.
	created, err := ask(
		context.WithoutCancel(ctx),
		b,
		target.CreateTarget,
		target.CreateTargetParams{URL: blank, BrowserContextID: id},
	)

	var own target.SessionID
	var info *target.Info
	var others map[target.SessionID]*target.Info
	b.mu.Lock()
	for session, candidate := range b.unclaimed {
		if candidate.TargetID == created.TargetID {
			own, info = session, candidate
		}
	}
	delete(b.unclaimed, own)
	b.creating--
	if b.creating == 0 {
		others, b.unclaimed = b.unclaimed, map[target.SessionID]*target.Info{}
	}
	b.mu.Unlock()
	for session, other := range others {
		b.place(session, other)
	}
	if err != nil {
		return err
	}
	if info == nil {
		return errBrowserStuck
	}
	take(b.conn.Session(string(own)), info)
	return nil
}
