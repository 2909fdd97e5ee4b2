package session

import (
	"context"

	"wheelhouse/internal/node"
)

// A Grant is one cell's right to send commands. It binds to the generation of
// its first command, so a plan made before a change of control cannot go on.
type Grant struct {
	session    *Session
	generation uint64 // zero until bound; guarded by session.mu
}

// Grant returns a new, unbound grant.
func (s *Session) Grant() *Grant { return &Grant{session: s} }

// Pass is the gate that every command goes through. It waits while a person has
// control. If it succeeds, the caller runs one command and then calls leave.
func (g *Grant) Pass(ctx context.Context) (leave func(), err error) {
	s := g.session
	s.mu.Lock()
	defer s.mu.Unlock()
	for g.generation == 0 && (s.state.Mode == Pausing || s.state.Mode == Human) {
		changed := s.changed
		s.mu.Unlock()
		select {
		case <-changed:
			s.mu.Lock()
		case <-ctx.Done():
			s.mu.Lock()
			return nil, node.Errorf(node.ControlBusy, "a person has control of this session, and the command was not sent. Try again later")
		}
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if s.state.Mode != Agent || g.generation != 0 && g.generation != s.state.Generation {
		return nil, node.Errorf(node.StaleGeneration, "control of this session changed while the cell ran, and the command was not sent. "+
			"Read the page again in a new cell")
	}
	g.generation = s.state.Generation
	s.inFlight++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.inFlight--
	}, nil
}
