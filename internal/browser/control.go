package browser

import (
	"time"

	"wheelhouse/internal/api"
)

// The session calls the methods in this file when control changes, while it holds the mutex of
// its control.Controller. So they only send commands, and never wait for a page.

// PauseChanged is called after Options.IsPaused has changed. While the agent is locked out, no event
// reaches it, none of its handlers or startup scripts runs, and the console and the requests are not recorded for it.
func (s *Set) PauseChanged() {
	for _, c := range s.All {
		c.update(func() {
			c.noteControlChangeLocked()
			if c.isPaused() {
				c.disownDialogsLocked()
				c.stopHandlersForPersonLocked()
			}
			for _, t := range c.tabs {
				t.applySettingsLocked()
				if c.isPaused() {
					t.abandonProfileLocked()
					t.lostCoverage = t.page.AbandonCoverage() || t.lostCoverage
				} else {
					t.network.forgetPrivateRequests()
					t.workerNetwork.forgetPrivateRequests()
				}
			}
		})
	}
}

// noteControlChangeLocked empties the person's clipboard, so that the next person does not get it.
func (c *Context) noteControlChangeLocked() {
	c.controlChanged = time.Now()
	c.set.clipboards.write(api.ByPerson, nil)
}

// PersonTookControl ends every ref, because the person is about to change what they mean.
func (s *Set) PersonTookControl() {
	for _, c := range s.All {
		c.update(func() {
			c.noteControlChangeLocked()
			c.owesHandback = true
			c.refs.lastBeforeTakeover = int(c.refs.last.Load())
			for _, t := range c.tabs {
				t.lastSnapshot = nil
				t.isKept = true
				t.dropRefsAndGuardsLocked()
			}
		})
	}
}

// dropRefsAndGuardsLocked ends a tab's refs. It also disarms the guard of any action that was cut
// short, which would otherwise swallow a person's input.
func (t *Tab) dropRefsAndGuardsLocked() {
	everyGuard := guardParams{GuardID: t.context.set.lastGuard.Load()}
	for world, ec := range t.contexts {
		t.context.refs.drop(ec)
		if world.HasScript() {
			sendWithoutWaiting(ec, opDisarm, everyGuard)
		}
	}
}

// ReleaseInput releases every button and key that is held, and undoes a person's viewport.
func (s *Set) ReleaseInput() {
	for _, c := range s.All {
		c.update(func() {
			for _, t := range c.tabs {
				t.releaseInputLocked()
				t.clearPersonViewportLocked()
			}
		})
	}
}
