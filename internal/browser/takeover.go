package browser

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/runtime"

	"wheelhouse/internal/cdp"
)

// The methods that follow a change of control only queue commands, and never wait.

// Pause says whether the agent is locked out. While it is, nothing is recorded for it, and no event reaches it.
func (c *Context) Pause(paused bool) {
	c.update(func() {
		defer func() { c.paused = paused }()
		for _, t := range c.tabs {
			if c.Kind != Headless && c.paused != paused {
				t.interceptChoosersLocked(paused)
			}
			if !paused {
				t.network.forgetPrivate()
			} else if t.dialog != nil {
				t.dialog.interest = Ignoring
			}
		}
		if paused != c.paused {
			c.noteNewDriverLocked()
		}
	})
	if paused {
		c.CancelRecordings()
	}
}

// noteNewDriverLocked empties the person's clipboard, so that the next person does not get it.
func (c *Context) noteNewDriverLocked() {
	c.controlChanged = time.Now()
	c.set.clipboards.write(true, nil)
}

// CancelRecordings cancels those that are running. It does not wait for them to end.
func (c *Context) CancelRecordings() {
	c.update(func() {
		for _, r := range c.recordings {
			r.cancel()
		}
	})
}

// TakeOver ends every ref, since a person is about to change what they mean.
func (c *Context) TakeOver() {
	c.update(func() {
		for _, t := range c.tabs {
			t.lastSnapshot, t.kept = nil, true
			t.disarm()
		}
		c.noteNewDriverLocked()
		c.refs.takenAt = int(c.refs.last.Load())
	})
}

// disarm ends a tab's refs, and any guard that was cut short, which would swallow a person's input. The lock must be held.
func (t *Tab) disarm() {
	disarm := fmt.Sprintf("wheelhouse(['disarm', {guardId: %d}])", t.context.set.lastGuard.Load())
	for _, r := range t.realms {
		t.context.refs.drop(r)
		if r.loaded {
			cdp.Send(
				r.session,
				runtime.Evaluate,
				runtime.EvaluateParams{Expression: disarm, UniqueContextID: r.unique},
			).Forget()
		}
	}
}

// LetGo releases every button and key that the last driver held, and undoes a viewport that a person borrowed.
func (c *Context) LetGo() {
	c.update(func() {
		for _, t := range c.tabs {
			t.letGo()
			t.endBorrowLocked()
		}
	})
}

// givenUp is a twist that no mouse has. It marks a release whose click the page script keeps from the page.
const givenUp = 359

// letGo gives up whatever is under way. The lock must be held.
func (t *Tab) letGo() {
	held := t.input
	t.input = inputState{at: held.at}
	g := &gesture{tab: t}
	if held.drag != nil {
		g.dragEvent("dragCancel", held)
	} else if held.gesture != "" {
		g.key(layout()["escape"], "rawKeyDown", t.input)
		g.key(layout()["escape"], "keyUp", t.input)
	}
	for name, bit := range buttonBits {
		if held.buttons&bit != 0 && held.drag == nil {
			g.mouse(
				input.DispatchMouseEventParams{Type: "mouseReleased", Button: input.MouseButton(name), Twist: givenUp},
				t.input,
			)
		}
	}
	for _, name := range []string{"shift", "control", "alt", "meta"} {
		if k := layout()[name]; held.modifiers&k.modifier != 0 {
			g.key(k, "keyUp", t.input)
		}
	}
	for _, reply := range g.replies {
		reply.Forget()
	}
}

// AwaitRecordings returns once no recording is acting any more.
func (c *Context) AwaitRecordings(ctx context.Context) {
	_, _ = c.until(ctx, pagePatience, func() bool { // on a page that is stuck, it can do nothing either
		return !slices.ContainsFunc(c.recordings, func(r *recording) bool { return r.Status == "running" })
	})
}

// forgetPrivate drops the requests that were made while the agent was locked out.
func (n *traffic) forgetPrivate() {
	n.history.items = slices.DeleteFunc(n.history.items, func(r *Request) bool {
		if r.private && n.latest[r.wireID] == r {
			delete(n.latest, r.wireID)
		}
		return r.private
	})
}
