package fleet

import (
	"context"
	"errors"
	"slices"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
)

// handoverTimeout is how long a call waits for a runner of a pool that is closing the call's session
// or profile. It is longer than a stopping runner lets other calls run.
const handoverTimeout = 30 * time.Second

// The reasons that an agent is given for a session that has left a runner of its pool.
const (
	closedByLoss  = "its runner was lost"
	closedByDrain = "its runner was drained"
)

// A handoverError is a failure that ends by itself within handoverTimeout. Nothing ran.
type handoverError struct{ error }

func (e handoverError) Unwrap() error { return e.error }

func isHandover(err error) bool {
	_, found := errors.AsType[handoverError](err)
	return found
}

// A mover takes sessions and profiles away from a runner of a pool that cannot serve them.
//
// A profile moves only when a call needs it. So a runner that comes back before then goes on with
// its own files, which may be newer than the copy.
type mover struct {
	state   *state.State
	runners *runnerDirectory
	fence   *fence
	copies  *copyStore
	now     func() time.Time
}

// canMove reports whether a session can open on another runner of its pool. That needs a copy of
// everything that it has on its runner, so it must have no named desktop and no local receipts.
func (m *mover) canMove(account string, p state.Placement) bool {
	isTied := func(resource protocol.PinnedResource) bool {
		pin, _ := m.state.Pins.Get(account, state.PinName(resource))
		return pin.Value.Pool == ""
	}
	return p.Pool != "" && !p.Receipts && !slices.ContainsFunc(p.Resources, isTied)
}

// takeAway closes an open placement if its runner is lost, or is draining and has the session parked.
// hasChanged reports whether the placement must be read again.
func (m *mover) takeAway(ctx context.Context, s state.Session, row placementRow) (hasChanged bool, err error) {
	if !m.canMove(s.Account, row.Value) {
		return false, nil
	}
	r := m.runners.get(row.Value.Runner)
	switch {
	case !r.Online:
		err = m.closeLost(ctx, s, row)
	case r.State == draining && !r.presence.Stopping && m.hasOtherRunner(s.Account, r):
		err = m.fence.vacateIfParked(ctx, s, row, closedByDrain)
	default:
		return false, nil
	}
	current, _ := m.state.Placements.Get(s.Account, s.Name)
	return current.Rev != row.Rev, err
}

// hasOtherRunner reports whether an account could open a session on another runner of r's pool.
func (m *mover) hasOtherRunner(accountID string, r runner) bool {
	account, _ := m.state.AccountByID(accountID)
	return slices.ContainsFunc(m.runners.inPool(r.Pool, account), func(other runner) bool {
		return checkEligible(other, account, api.Call{}) == nil
	})
}

// closeLost closes a placement without its runner's agreement. That is safe at once if the runner has
// closed the session's copy, since it must claim that again before it opens the session.
func (m *mover) closeLost(ctx context.Context, s state.Session, row placementRow) error {
	p := row.Value
	isLive := func() (isLive, wasOpened bool) {
		cp, _ := m.state.Copies.Get(s.Account, state.CopyName(sessionItem(s.Name)))
		wasOpened = cp.Value.Holder == p.Runner && cp.Rev > row.Rev
		return cp.Value.Holder == p.Runner && cp.Value.IsOpen, wasOpened
	}
	if live, _ := isLive(); live && m.fence.untilExpiry(p.Runner) > 0 { // this spares a write at each retry
		return m.fence.checkCanMoveFrom(p.Runner)
	}
	if err := m.state.Sync(ctx); err != nil || m.runners.isOnline(p.Runner) {
		return err
	}
	live, wasOpened := isLive()
	why := p.ClosedFor
	switch {
	case live:
		if err := m.fence.checkCanMoveFrom(p.Runner); err != nil {
			return err
		}
		why = closedByLoss
	case m.runners.get(p.Runner).presence.Stopping:
		why = protocol.ClosedByStop
	case wasOpened:
		why = closedByLoss
	}
	return ignoreConflict(m.fence.markClosed(ctx, s, p, row.Rev, why))
}

// checkSessionIsFree fails if another runner of a pool went offline with the session's copy open, and
// may still be using it. The new runner would be refused that copy.
func (m *mover) checkSessionIsFree(s state.Session, to runner) error {
	cp, _ := m.state.Copies.Get(s.Account, state.CopyName(sessionItem(s.Name)))
	if to.Pool == "" || !cp.Value.MayBeInUse() || m.runners.isOnline(cp.Value.Holder) {
		return nil
	}
	return m.fence.checkCanMoveFrom(cp.Value.Holder)
}

// bringProfile points a pool's profile to another runner, once its own has stopped using it.
func (m *mover) bringProfile(ctx context.Context, account state.Account, name string, to runner) error {
	resource := resourceOf(profileItem(name))
	pin, _ := m.state.Pins.Get(account.ID, state.PinName(resource))
	from := pin.Value.Runner
	if pin.Value.Pool == "" || from == to.Name {
		return nil
	}
	if pin.Value.Pool != to.Pool {
		return state.ErrConflict // the pin is newer than the choice of runner
	}
	if err := m.state.Sync(ctx); err != nil {
		return err
	}
	for _, s := range sessionsUsing(m.state, account.ID, resource) {
		if err := m.closeForMove(ctx, state.Session{Account: account.ID, Name: s}, name); err != nil {
			return err
		}
	}
	if err := m.copies.awaitClosed(ctx, account.Account, profileItem(name), to.Name); err != nil {
		return m.asHandover(from, err)
	}
	// If the copy cannot be loaded, the profile stays with the runner that may still have its files.
	cp, hasCopy := m.state.Copies.Get(account.ID, state.CopyName(profileItem(name)))
	if hasCopy && cp.Value.Holder != to.Name {
		isComplete, err := m.copies.verify(ctx, account.ID, cp.Value)
		if err == nil && !isComplete && cp.Value.Move == nil {
			err = addLeftover(ctx, m.state, cp.Value.Holder, state.Leftover{
				PinnedResource: resource,
				Account:        account.ID,
				At:             m.now(),
				Why:            "its copy was not complete when it moved",
			})
		}
		if err != nil {
			return err
		}
	}
	if err := checkNoLeftover(ctx, m.state, to, account.ID, resource); err != nil {
		return err
	}
	pin.Value.Runner, pin.Value.Revocable = to.Name, false
	_, err := m.state.Pins.Put(ctx, account.ID, state.PinName(resource), pin.Value, pin.Rev)
	return err
}

// closeForMove closes the placement of a session that has a profile, or fails if the session is in use.
func (m *mover) closeForMove(ctx context.Context, s state.Session, profile string) error {
	row, _ := m.state.Placements.Get(s.Account, s.Name)
	runner := row.Value.Runner
	hasChanged, err := m.takeAway(ctx, s, row)
	switch {
	case hasChanged || err != nil:
	case !m.runners.isOnline(runner):
		// The session waits for its runner, but the profile need not. The fence closes it if that comes back.
		return nil
	default:
		err = m.fence.vacate(ctx, s, row, m.fence.reasonToClose(s, row.Value))
	}
	if current, _ := m.state.Placements.Get(s.Account, s.Name); err == nil && current.Value.Open {
		err = api.Errorf(api.ProfileBusy,
			"nothing ran, because session %q has profile %q open on runner %q, which cannot take this session. "+
				"Close that session, or try again later", s.Name, profile, runner)
	}
	return m.asHandover(runner, asNotRun(err, m.runners.get(runner)))
}

// asHandover marks an error as one that will soon pass, if the runner is closing all its sessions.
func (m *mover) asHandover(runner string, err error) error {
	r := m.runners.get(runner)
	mayPass := api.HasCode(err, api.ProfileBusy) || api.HasCode(err, api.Busy) || api.HasCode(err, api.RunnerOffline)
	if mayPass && r.Online && (r.presence.Stopping || r.State == disabled) {
		return handoverError{err}
	}
	return err
}
