package control

import (
	"context"

	"wheelhouse/internal/api"
)

// Ask locks the agent out until a person has taken control and handed back. If the agent is locked out
// already, it only sets the reason.
func (g *Grant) Ask(ctx context.Context, reason string) error {
	c := g.controller
	c.lock()
	defer c.mu.Unlock()
	if c.state.Paused() {
		c.state.Request = reason
		c.changed.Notify()
		return nil
	}
	if err := g.admitLocked(ctx); err != nil {
		return err
	}
	c.state.Request = reason
	c.lastHandback = nil
	c.applyLocked(Ask)
	return nil
}

// AwaitHandback returns the handback that answers the last request or takeover, or nil if ctx ends
// before there is one. After a handback the grant is unbound again, so its call may go on.
func (g *Grant) AwaitHandback(ctx context.Context) (*Handback, error) {
	c := g.controller
	c.lock()
	defer c.mu.Unlock()
	for c.state.Paused() {
		if !c.waitLocked(ctx.Done()) {
			return nil, nil
		}
	}
	if c.lastHandback == nil {
		return nil, api.Errorf(api.ExecutionError, "there is nobody to wait for: no person has control, "+
			"and no request is open. Ask with agent.human.ask(reason)")
	}
	g.generation = 0
	return c.lastHandback, nil
}

// Withdraw takes back a request that no person has taken, and reports whether there was one.
func (g *Grant) Withdraw() bool {
	c := g.controller
	c.lock()
	defer c.mu.Unlock()
	if c.state.Request == "" || c.state.Taken {
		return false
	}
	c.state.Request = ""
	g.generation = 0
	c.applyLocked(Withdraw)
	return true
}
