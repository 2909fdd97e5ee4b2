package control

import (
	"context"

	"wheelhouse/internal/api"
)

// Ask locks the agent out until a person has taken control and handed back.
// If the agent is locked out already, it only sets the reason.
func (g *Grant) Ask(ctx context.Context, reason string) error {
	s := g.session
	s.lock()
	defer s.mu.Unlock()
	if s.state.Paused() {
		s.state.Request = reason
		return nil
	}
	if err := g.admit(ctx); err != nil {
		return err
	}
	s.state.Request, s.answer = reason, nil
	s.apply(Ask)
	return nil
}

// Await returns the handback that answers the last request or takeover, or nil if ctx ends
// before there is one. After a handback the grant is as new, so its call may drive on.
func (g *Grant) Await(ctx context.Context) (*Handback, error) {
	s := g.session
	s.lock()
	defer s.mu.Unlock()
	for s.state.Paused() {
		if !s.wait(ctx.Done()) {
			return nil, nil
		}
	}
	if s.answer == nil {
		return nil, api.Errorf(
			api.ExecutionError,
			"there is nobody to wait for: no person has control, and no request is open. "+
				"Ask with agent.human.ask(reason)",
		)
	}
	g.generation = 0
	return s.answer, nil
}

// Withdraw takes back a request that nobody has taken, and reports whether there was one.
func (g *Grant) Withdraw() bool {
	s := g.session
	s.lock()
	defer s.mu.Unlock()
	if s.state.Request == "" || s.state.Taken {
		return false
	}
	s.state.Request, g.generation = "", 0
	s.apply(Withdraw)
	return true
}
