package fleet

import (
	"context"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
)

// ties say where a new session may go, given what it and its profile have stored.
type ties struct {
	// runner, if set, has files or receipts of the session that no other runner can get.
	runner string
	// pool, if set, has the copy of the session's profile, or the session's receipts or pause.
	pool string
	// profile is the pin of a profile that has a copy. Its runner is preferred.
	profile state.Pin
}

// tiesOf fails if what a session needs is in different places. last is its closed placement, if any.
func (p *placer) tiesOf(
	ctx context.Context, account state.Account, spec api.SessionSpec, last state.Placement,
) (t ties, _ error) {
	tiedBy := "receipts of earlier calls"
	if last.Receipts {
		t.runner = last.Runner
	}
	for _, resource := range resourcesOf(spec, api.Managed, true) {
		pin, pinned := p.state.Pins.Get(account.ID, state.PinName(resource))
		switch {
		case !pinned:
		case pin.Value.Pool != "":
			t.pool, t.profile = pin.Value.Pool, pin.Value
		case t.runner != "" && pin.Value.Runner != t.runner:
			return t, api.Errorf(api.SessionConflict,
				"this session's %s %q is on runner %q, but runner %q has its %s. Use another --session",
				resource.Kind, resource.Name, pin.Value.Runner, t.runner, tiedBy)
		default:
			t.runner, tiedBy = pin.Value.Runner, resource.Kind
		}
	}

	if last.Pool != "" && last.Pool != t.pool {
		isTied, err := p.isTiedToPool(ctx, state.Session{Account: account.ID, Name: spec.ID})
		switch {
		case err != nil:
			return t, err
		case isTied && t.pool != "":
			return t, api.Errorf(api.SessionConflict, "this session's profile is in pool %q, but pool %q has its "+
				"receipts or its request for a person. Use another --session", t.pool, last.Pool)
		case isTied:
			t.pool = last.Pool
		}
	}
	if r := p.runners.get(t.runner); t.runner != "" && t.pool != "" && !r.removed && r.Pool != t.pool {
		return t, api.Errorf(api.SessionConflict, "this session's profile or receipts are in pool %q, but runner %q, "+
			"which is not, has its %s. Use another --session", t.pool, t.runner, tiedBy)
	}
	return t, nil
}

// isTiedToPool reports whether a session has a pause or receipts that only its pool knows of.
func (p *placer) isTiedToPool(ctx context.Context, s state.Session) (bool, error) {
	cp, _ := p.state.Copies.Get(s.Account, state.CopyName(sessionItem(s.Name)))
	if cp.Value.Has(protocol.RequestPart) || cp.Value.Has(protocol.PausePart) {
		return true, nil
	}
	return p.state.HasReceipts(ctx, s)
}

// candidatesLocked returns the runners among which a session with those ties is placed.
func (p *placer) candidatesLocked(account state.Account, call api.Call, t ties) []runner {
	switch {
	case t.runner != "":
		return []runner{p.runners.get(t.runner)}
	case t.pool == "":
		return p.runners.usableBy(account)
	}
	own := p.runners.get(t.profile.Runner)
	if _, err := p.chooseLocked(account, call, []runner{own}); err == nil && own.Pool == t.pool {
		return []runner{own}
	}
	// A profile that is in use cannot move. So its other sessions join it, even on a runner that an
	// admin is draining.
	isServing := own.Online && own.State != disabled && !own.presence.Stopping &&
		account.MayUse(own.Name, own.registeredPool)
	if isServing && len(sessionsUsing(p.state, account.ID, t.profile.PinnedResource)) > 0 {
		if own.State == draining {
			own.State = online
		}
		return []runner{own}
	}
	return p.runners.inPool(t.pool, account)
}

// errEmptyPool is the failure of a session whose pool has no runner that could take it now.
func errEmptyPool(pool string) *api.Error {
	return api.Errorf(api.RunnerOffline, "nothing ran, because pool %q, which has this session or its profile, has no "+
		"runner online that the account may use. Nothing is lost. Try again, or tell the server's admin", pool)
}
