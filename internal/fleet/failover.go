package fleet

import (
	"context"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/task"
)

// This file has a pool's background work. It closes the sessions of runners that are lost or draining,
// and places again each session that waits for a person and has lost its runner. Every server does
// this. Each change is a compare-and-set, and one that fails is tried again in the next round.

const (
	failoverInterval = time.Second
	// failoverWorkers bounds the sessions that one server is taking away at once.
	failoverWorkers = 16
)

func (s *Server) runFailover(ctx context.Context) {
	for {
		select {
		case <-time.After(failoverInterval):
		case <-ctx.Done():
			return
		}
		if s.state.Pools.Count("") > 0 && s.Err() == nil {
			s.emptyRunners(ctx)
			s.relistRequests(ctx)
		}
	}
}

func (s *Server) emptyRunners(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, runnerRequestTimeout)
	defer cancel()
	var working task.Group
	defer working.Wait()
	workers := make(chan struct{}, failoverWorkers)
	for _, name := range s.state.RunnersInUse() {
		r := s.runners.get(name)
		// A runner that is only moving to another server is left alone, unless a call needs it.
		isGone := !r.Online && (r.presence.Stopping || s.fence.untilExpiry(name) <= 0)
		if !isGone && (r.State != draining || !s.hub.isConnected(name)) {
			continue
		}
		for _, session := range s.state.OpenOn(name) {
			workers <- struct{}{}
			working.Go(func() {
				defer func() { <-workers }()
				if row, _ := s.state.Placements.Get(session.Account, session.Name); row.Value.Open {
					_, _ = s.mover.takeAway(ctx, session, row)
				}
			})
		}
	}
}

// relistRequests places each session again that waits for a person and has no runner, so that the
// panel lists it.
func (s *Server) relistRequests(ctx context.Context) {
	for _, session := range s.state.AwaitingPeople() {
		last, _ := s.state.Placements.Get(session.Account, session.Name)
		account, exists := s.state.AccountByID(session.Account)
		if !exists || last.Value.Open || !s.mover.canMove(session.Account, last.Value) {
			continue
		}
		call := api.Call{Session: api.SessionSpec{
			ID:        session.Name,
			Profile:   last.Value.NameOf(protocol.Profile),
			Temporary: last.Value.Temporary,
		}}
		ctx, cancel := context.WithTimeout(ctx, runnerRequestTimeout)
		// If the runner does not load the session, its placement is vacated as one that no call reached.
		if row, _, err := s.placer.place(ctx, account, call); err == nil {
			_ = s.loadSession(ctx, account.Account, session.Name, row.Value.Runner)
		}
		cancel()
	}
}

// loadSession has a runner load a session's pause and record, without opening the session.
func (s *Server) loadSession(ctx context.Context, account api.Account, session, runner string) error {
	toRunner := s.router.to(rpc.Route{Runner: runner, Account: account})
	_, err := protocol.AskSynchronize.Call(ctx, toRunner, sessionItem(session))
	return err
}
