package member

import (
	"context"

	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/rpc"
)

// handleUpkeep adds the methods of protocol/upkeep.go to h.
func (m *Member) handleUpkeep(h rpc.Handler) rpc.Handler {
	h = protocol.AskParked.Handle(h, m.listParked)
	h = handleForAccount(m, h, protocol.AskSetAside, Runner.SetAside)
	h = handleForAccount(m, h, protocol.AskSynchronize, withNoResult(Runner.Synchronize))
	h = handleForAccount(m, h, protocol.AskDiscard, withNoResult(Runner.Discard))
	h = handleForAccount(m, h, protocol.AskRestore, withNoResult(Runner.Restore))
	h = handleForAccount(m, h, protocol.AskDeleteSetAside, withNoResult(Runner.DeleteSetAside))
	return protocol.AskInventory.Handle(h, m.inventory)
}

// handleForAccount adds a method to next, which the Runner of the route's account answers.
func handleForAccount[P, R any](
	m *Member, next rpc.Handler, method rpc.Method[P, R], do func(Runner, context.Context, P) (R, error),
) rpc.Handler {
	return method.Handle(next, func(ctx context.Context, route rpc.Route, params P) (result R, _ error) {
		runner, err := m.runnerFor(route)
		if err != nil {
			return result, err
		}
		return do(runner, ctx, params)
	})
}

func withNoResult[P any](do func(Runner, context.Context, P) error) func(Runner, context.Context, P) (rpc.None, error) {
	return func(runner Runner, ctx context.Context, params P) (rpc.None, error) {
		return rpc.None{}, do(runner, ctx, params)
	}
}

// inventory handles protocol.AskInventory.
func (m *Member) inventory(_ context.Context, route rpc.Route, _ rpc.None) (protocol.Inventory, error) {
	runner, err := m.runnerFor(route)
	if err != nil {
		return protocol.Inventory{}, err
	}
	return runner.Inventory()
}

// listParked handles protocol.AskParked.
func (m *Member) listParked(context.Context, rpc.Route, rpc.None) (parked []protocol.ParkedSession, _ error) {
	for _, s := range m.sessionsWhere(func(s *admittedSession) bool { return s.calls == 0 }) {
		if duration, isParked := s.runner.ParkedFor(s.session); isParked {
			parked = append(parked, protocol.ParkedSession{Account: s.account.ID, Session: s.session, For: duration})
		}
	}
	return parked, nil
}
