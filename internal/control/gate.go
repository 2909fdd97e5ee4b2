package control

import (
	"context"

	"wheelhouse/internal/api"
)

// A command is inside the gate.
type command struct {
	generation uint64
	cancel     context.CancelCauseFunc
	// looking marks a viewer, whom nobody waits for.
	looking bool
	// stale is the cause of its cancellation.
	stale error
}

var (
	// ErrPaused is the failure of a call that waited at the gate until its time ran out.
	ErrPaused = api.Errorf(
		api.ControlBusy,
		"a person has control of this session, or has been asked to take it, so the call did nothing, and will "+
			"not run later. "+
			"Wait for the handback with await agent.human.wait(), or tell the user",
	)
	errStale = api.Errorf(
		api.StaleGeneration,
		"a person has control of this session, or had it while the call ran, so the rest of the call was not sent. "+
			"Wait for the handback with await agent.human.wait(), and read the page again",
	)
	errChanged = api.Errorf(api.StaleGeneration, "control of this session has changed. Get a new frame")
	errClosed  = api.Errorf(api.Closed, "this session has closed")
)

// enter admits a command of the current generation.
func (s *Controller) enter(ctx context.Context, stale error) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	c := &command{generation: s.state.Generation, cancel: cancel, stale: stale}
	s.running[c] = true
	return ctx, func() { s.leave(c) }
}

func (s *Controller) leave(c *command) {
	c.cancel(nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.running, c)
	if !c.looking && c.generation != s.state.Generation && !s.unsettled() {
		s.follow(Settled, s.state)
		s.wake()
	} else if s.closed {
		s.wake()
	}
}

// unsettled reports whether a command of an earlier generation is still running.
func (s *Controller) unsettled() bool {
	for c := range s.running {
		if c.generation != s.state.Generation && !c.looking {
			return true
		}
	}
	return false
}

func (s *Controller) interrupt() {
	for c := range s.running {
		if c.generation != s.state.Generation {
			c.cancel(c.stale)
		}
	}
}

// A Grant is one call's right to send commands. It binds to the generation of
// its first command, so a plan made before a change of control cannot go on.
type Grant struct {
	session *Controller
	// These are guarded by session.mu.
	generation uint64 // zero until bound
	refused    bool
}

// Grant returns a new, unbound grant.
func (s *Controller) Grant() *Grant { return &Grant{session: s} }

// Pass is the gate that every command of an agent goes through. It waits while a person has control.
// If it succeeds, the caller runs one command under the context that it returns, and then calls leave.
func (g *Grant) Pass(ctx context.Context) (_ context.Context, leave func(), err error) {
	s := g.session
	s.lock()
	defer s.mu.Unlock()
	if err := g.admit(ctx); err != nil {
		return nil, nil, err
	}
	ctx, leave = s.enter(ctx, errStale)
	return ctx, leave, nil
}

func (g *Grant) admit(ctx context.Context) error {
	s := g.session
	for g.generation == 0 && (s.state.Paused() || s.unsettled()) {
		if !s.wait(ctx.Done()) {
			g.refused = true
			return ErrPaused
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if s.state.Mode != Agent || g.generation != 0 && g.generation != s.state.Generation {
		return errStale
	}
	g.generation = s.state.Generation
	return nil
}

// Refused reports whether a command was still waiting for a person when its call ended.
func (g *Grant) Refused() bool {
	g.session.lock()
	defer g.session.mu.Unlock()
	return g.refused
}

// Peek runs look if the agent may see the session now, and keeps it so until look returns.
// Like follow, look must neither wait nor call the session.
func (g *Grant) Peek(look func()) {
	s := g.session
	s.lock()
	defer s.mu.Unlock()
	if !s.state.Paused() {
		look()
	}
}
