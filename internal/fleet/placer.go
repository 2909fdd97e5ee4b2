package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/queue"
)

type placementRow = state.Row[state.Placement]

// A placer chooses a runner for each new session, and writes the session's placement.
type placer struct {
	state        *state.State
	runners      *runnerDirectory
	mover        *mover
	reservations *reservations
	count        func(Occurrence)
	now          func() time.Time
	// placing lets only one call on this server place a given session at a time.
	placing queue.Keyed[state.Session]

	// mu guards reservedOnRunner. It is held while a runner is chosen, so that concurrent calls
	// cannot both take the last slot.
	mu sync.Mutex
	// reservedOnRunner counts, by runner name, the sessions whose placements are not written yet.
	reservedOnRunner map[string]int
}

// needsDesktop reports whether a call can run only on a runner that has desktops.
func needsDesktop(call api.Call) bool {
	return call.Session.Computer.Provider != "" ||
		call.Session.Computer.Desktop != "" ||
		strings.HasPrefix(call.Tool, "computer_") ||
		strings.HasSuffix(call.Tool, "_vm")
}

// resourcesOf returns the profile and the desktop, if any, that a session would store on a runner
// with that policy.
func resourcesOf(spec api.SessionSpec, policy api.Policy, hasDesktop bool) []protocol.PinnedResource {
	spec.Network.Policy = policy
	spec.Computer.Provider = ""
	if hasDesktop {
		spec.Computer.Provider = "any"
	}
	profile, desktop := spec.StorageNames()
	var resources []protocol.PinnedResource
	if profile != "" {
		resources = append(resources, protocol.PinnedResource{Kind: protocol.Profile, Name: profile})
	}
	if desktop != "" {
		resources = append(resources, protocol.PinnedResource{Kind: protocol.Desktop, Name: desktop})
	}
	return resources
}

// place returns a session's open placement, and creates one if there is none. It also returns the
// pins that it created, which the caller passes to unpin if the runner refuses the session.
func (p *placer) place(
	ctx context.Context, account state.Account, call api.Call,
) (placementRow, []pinRow, error) {
	s := state.Session{Account: account.ID, Name: call.Session.ID}
	if row, _ := p.state.Placements.Get(s.Account, s.Name); row.Value.Open {
		return row, nil, nil
	}
	turn := p.placing.Join(s)
	defer turn.Leave()
	if err := turn.Wait(ctx); err != nil {
		return placementRow{}, nil, err
	}
	last, _ := p.state.Placements.Get(s.Account, s.Name)
	if last.Value.Open {
		return last, nil, nil
	}
	r, release, err := p.findRunner(ctx, account, call, last.Value)
	if err != nil {
		return placementRow{}, nil, err
	}
	defer release()
	if err := p.mover.checkSessionIsFree(s, r); err != nil {
		return placementRow{}, nil, err
	}
	policy := cmp.Or(call.Session.Network.Policy, r.presence.Policy)
	resources := resourcesOf(call.Session, policy, r.has(protocol.Computer))
	// A write that is cancelled can still be stored, and nobody would know to undo it. Each
	// write has a timeout of its own.
	ctx = context.WithoutCancel(ctx)
	releaseQuotas, err := p.reserveQuotas(ctx, account, s.Name, resources)
	if err != nil {
		return placementRow{}, nil, err
	}
	defer releaseQuotas()
	pins, err := p.pin(ctx, account, r, resources)
	if err != nil {
		p.unpin(ctx, s.Account, pins)
		return placementRow{}, nil, err
	}
	settings, _ := p.state.Settings.Get("", "")
	placement := state.Placement{
		Runner:    r.Name,
		Open:      true,
		Pool:      r.Pool,
		Receipts:  last.Value.Receipts,
		Instance:  r.presence.Instance,
		Epoch:     settings.Value.Epoch,
		Rotations: account.Rotations,
		Temporary: call.Session.Temporary,
		Resources: resources,
		ClosedFor: last.Value.ClosedFor,
		Card: api.Card{
			AgentID:   s.Name,
			AgentName: s.Name,
			Status:    "ready",
			Mode:      api.OffMode,
			Policy:    policy,
			UpdatedAt: p.now().UnixMilli(),
		},
	}
	placement.Earlier, placement.EarlierInPool = earlierRunners(last.Value, r)
	placement.Card.Profile = placement.NameOf(protocol.Profile)
	revision, err := p.state.Placements.Put(ctx, s.Account, s.Name, placement, last.Rev)
	if err != nil {
		p.unpin(ctx, s.Account, pins)
		return placementRow{}, nil, err
	}
	return placementRow{Value: placement, Rev: revision}, pins, nil
}

// findRunner chooses a runner for a session, and counts a slot there as taken until release is
// called. last is the session's closed placement, if it has one.
func (p *placer) findRunner(
	ctx context.Context, account state.Account, call api.Call, last state.Placement,
) (best runner, release func(), _ error) {
	t, err := p.tiesOf(ctx, account, call.Session, last)
	if err := cmp.Or(err, p.checkSessionQuota(account, call.Session.ID, nil)); err != nil {
		return runner{}, nil, err
	}
	best, release, err = p.reserveSlot(account, call, t)
	if full, isFull := errors.AsType[fullError](err); isFull && p.takeShare(ctx, account, full.runners) {
		best, release, err = p.reserveSlot(account, call, t)
		if api.HasCode(err, api.Capacity) { // another session has taken the slot
			return runner{}, nil, state.ErrConflict
		}
	}
	if api.HasCode(err, api.Capacity) {
		p.count(RefusedForRoom)
	}
	return best, release, err
}

func (p *placer) reserveSlot(account state.Account, call api.Call, t ties) (best runner, release func(), err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	best, err = p.chooseTiedLocked(account, call, t, p.candidatesLocked(account, call, t))
	if err != nil {
		return runner{}, nil, err
	}
	p.reservedOnRunner[best.Name]++
	return best, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.reservedOnRunner[best.Name]--
		if p.reservedOnRunner[best.Name] == 0 {
			delete(p.reservedOnRunner, best.Name)
		}
	}, nil
}

// chooseTiedLocked is chooseLocked, except that its error names the session's pool if that has no
// runner online.
func (p *placer) chooseTiedLocked(account state.Account, call api.Call, t ties, candidates []runner) (runner, error) {
	best, err := p.chooseLocked(account, call, candidates)
	if t.pool != "" && t.runner == "" && (api.HasCode(err, api.RunnerMissing) || api.HasCode(err, api.RunnerOffline)) {
		return best, errEmptyPool(t.pool)
	}
	return best, err
}

// refusalOrder ranks the reasons why a runner cannot take a session. A later one is likelier to go
// away soon, and so is more useful to report.
var refusalOrder = []api.Code{
	api.RunnerMissing,
	api.Forbidden,
	api.ComputerUnavailable,
	api.RunnerTooOld,
	api.RunnerDisabled,
	api.RunnerOffline,
	api.Capacity,
}

// chooseLocked returns the least loaded candidate that can take a call. If none can, it returns the
// refusal that comes last in refusalOrder.
func (p *placer) chooseLocked(
	account state.Account, call api.Call, candidates []runner,
) (best runner, _ error) {
	refusal := api.Errorf(api.RunnerMissing,
		"this account has no runner. The server's admin can add one with `wheelhouse admin runner add NAME`")
	var found bool
	var full []runner
	for _, r := range candidates {
		r.Sessions += p.reservedOnRunner[r.Name]
		if why := checkEligible(r, account, call); why != nil {
			if why.Code == api.Capacity {
				full = append(full, r)
			}
			if slices.Index(refusalOrder, why.Code) >= slices.Index(refusalOrder, refusal.Code) {
				refusal = why
			}
			continue
		}
		if !found || compareLoad(r, best) < 0 {
			best = r
			found = true
		}
	}
	switch {
	case found:
		return best, nil
	case len(candidates) > 1 && refusal.Code == api.Capacity:
		refusal.Message = "every runner that could take this session is full, so nothing ran. " +
			"Close a session, or ask the server's admin for another runner"
	case len(candidates) > 1 && refusal.Code == api.RunnerOffline:
		refusal.Message = "no runner that could take this session is online, so nothing ran. " +
			"Try again, or tell the server's admin"
	}
	if len(full) > 0 {
		return best, fullError{refusal, full}
	}
	return best, refusal
}

// compareLoad orders runners from the best choice to the worst: by the fraction of their slots in
// use, then by size, then by name. A runner whose browser does not start comes last.
func compareLoad(a, b runner) int {
	if a.State == failed && b.State != failed {
		return 1
	}
	if a.State != failed && b.State == failed {
		return -1
	}
	return cmp.Or(
		cmp.Compare(a.Sessions*b.MaxSessions, b.Sessions*a.MaxSessions),
		cmp.Compare(b.MaxSessions, a.MaxSessions),
		strings.Compare(a.Name, b.Name),
	)
}

// errIgnoresRules keeps a session from a runner that would ignore its rules.
func errIgnoresRules(r runner) *api.Error {
	if !r.Online {
		return errOffline(r)
	}
	return api.Errorf(api.RunnerTooOld, "runner %q is too old for secrets, approvals, passkeys and imported logins, "+
		"so nothing ran. The server's admin must upgrade it", r.Name)
}

// checkEligible returns why a runner cannot take a new session for that call, or nil if it can.
func checkEligible(r runner, account state.Account, call api.Call) *api.Error {
	switch {
	case r.removed || r.State == offline:
		return errOffline(r)
	case !account.MayUse(r.Name, r.registeredPool):
		return api.Errorf(api.Forbidden,
			"this session's files are on runner %q, which the account may no longer use. Tell the server's admin",
			r.Name)
	case r.State == tooOld:
		return api.Errorf(api.RunnerTooOld,
			"runner %q (wheelhouse %s) and the server are too far apart in version. "+
				"The server's admin must upgrade the older one", r.Name, r.Version)
	case call.Session.UsesSecretsOrRules() && !r.has(protocol.SecretsAndRules):
		return errIgnoresRules(r)
	case r.State == disabled || r.State == draining:
		return api.Errorf(api.RunnerDisabled,
			"runner %q is %s, and takes no new session. Try again later, or tell the server's admin",
			r.Name, r.State)
	case needsDesktop(call) && !r.has(protocol.Computer):
		return api.Errorf(api.ComputerUnavailable,
			"Computer Use is unavailable for this session: runner %q has no desktop. "+
				"The server's admin can start it with --computer sandbox", r.Name)
	case !needsDesktop(call) && !r.has(protocol.Browser):
		return api.Errorf(
			api.RunnerDisabled,
			"the browser is turned off on runner %q. Tell the server's admin",
			r.Name,
		)
	case call.Session.Network.Policy == api.Local && r.presence.Policy != api.Local:
		return api.Errorf(
			api.Forbidden,
			"the policy here is managed, and a client cannot widen it. Leave --policy out",
		)
	case r.Sessions >= r.MaxSessions:
		return api.Errorf(api.Capacity,
			"runner %q has %d sessions, which is its limit, so nothing ran. Close one, or try again later",
			r.Name, r.Sessions)
	}
	return nil
}
