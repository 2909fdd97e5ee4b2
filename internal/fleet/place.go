package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
)

type placement = state.Row[state.Placement]

// needsDesktop reports whether a call is of no use without one.
func needsDesktop(call api.Call) bool {
	return call.Session.Computer.Provider != "" || call.Session.Computer.Desktop != "" ||
		strings.HasPrefix(call.Tool, "computer_") ||
		strings.HasSuffix(call.Tool, "_vm")
}

// keptBy names the files that a session would keep on a runner with that policy.
func keptBy(spec api.SessionSpec, policy api.Policy, hasDesktop bool) (kept []protocol.PinnedResource) {
	spec.Network.Policy, spec.Computer.Provider = policy, map[bool]string{true: "any"}[hasDesktop]
	profile, desktop := spec.StorageNames()
	return slices.DeleteFunc(
		[]protocol.PinnedResource{{Kind: protocol.Profile, Name: profile}, {Kind: protocol.Desktop, Name: desktop}},
		func(k protocol.PinnedResource) bool { return k.Name == "" },
	)
}

// place returns a session's open placement, making one if it must. It also returns the pins that
// it created, which the caller passes to unpin if the runner refuses the session.
func (f *Server) place(
	ctx context.Context, account state.Account, call api.Call,
) (placement, []pinRow, error) {
	s := state.Session{Account: account.ID, Name: call.Session.ID}
	if row, _ := f.state.Placements.Get(s.Account, s.Name); row.Value.Open {
		return row, nil, nil
	}
	ticket := f.moving.Join(s)
	defer ticket.Leave()
	if err := ticket.Wait(ctx); err != nil {
		return placement{}, nil, err
	}
	last, _ := f.state.Placements.Get(s.Account, s.Name)
	if last.Value.Open {
		return last, nil, nil
	}
	r, kept, release, err := f.reserve(account, call, last.Value)
	if err != nil {
		return placement{}, nil, err
	}
	defer release()
	// A write that is cancelled can still be stored, and nobody would know to undo it. Each
	// write has a timeout of its own.
	ctx = context.WithoutCancel(ctx)
	pins, err := f.pin(ctx, s.Account, r.Name, kept)
	if err != nil {
		f.unpin(ctx, s.Account, pins)
		return placement{}, nil, err
	}
	settings, _ := f.state.Settings.Get("", "")
	p := state.Placement{
		Runner:    r.Name,
		Open:      true,
		Instance:  r.presence.Instance,
		Epoch:     settings.Value.Epoch,
		Rotations: account.Rotations,
		Temporary: call.Session.Temporary,
		Resources:      kept,
		ClosedFor: last.Value.ClosedFor,
		Card: api.Card{
			AgentID:   s.Name,
			AgentName: s.Name,
			Status:    "ready",
			Mode:      api.OffMode,
			Policy:    cmp.Or(call.Session.Network.Policy, r.presence.Policy),
			UpdatedAt: f.options.Now().UnixMilli(),
		},
	}
	p.Card.Profile = p.NameOf(protocol.Profile)
	revision, err := f.state.Placements.Put(ctx, s.Account, s.Name, p, last.Rev)
	if err != nil {
		f.unpin(ctx, s.Account, pins)
		return placement{}, nil, err
	}
	return placement{Value: p, Rev: revision}, pins, nil
}

// reserve chooses a runner for a session, and counts the place as taken until release.
func (f *Server) reserve(
	account state.Account,
	call api.Call,
	last state.Placement,
) (best runner, kept []protocol.PinnedResource, release func(), err error) {
	bound, err := f.boundTo(account, call.Session, last)
	if err != nil {
		return best, nil, nil, err
	}
	f.choosing.Lock()
	defer f.choosing.Unlock()
	ofAccount := [2]string{"", account.ID}
	if used := f.state.CountOpenOf(account.ID) + f.reserved[ofAccount]; used >= account.Quota.Sessions {
		return best, nil, nil, api.Errorf(
			api.QuotaExceeded,
			"this account has %d sessions open, which is its quota. "+
				"Close one with `wheelhouse end --close SESSION`, or ask the server's admin for more",
			used,
		)
	}
	candidates := []runner{f.runner(bound)}
	if bound == "" {
		candidates = f.runnersOf(account)
	}
	best, err = f.choose(account, call, candidates)
	if err != nil {
		return best, nil, nil, err
	}
	kept = keptBy(call.Session, cmp.Or(call.Session.Network.Policy, best.presence.Policy), best.has(protocol.Computer))
	if err := f.checkRoomFor(account, kept); err != nil {
		return best, nil, nil, err
	}
	add := func(count int) {
		for _, key := range [][2]string{ofAccount, {best.Name}} {
			f.reserved[key] += count
			if f.reserved[key] == 0 {
				delete(f.reserved, key)
			}
		}
	}
	add(1)
	return best, kept, func() {
		f.choosing.Lock()
		defer f.choosing.Unlock()
		add(-1)
	}, nil
}

func (f *Server) checkRoomFor(account state.Account, kept []protocol.PinnedResource) error {
	for _, k := range kept {
		_, pinned := f.state.Pins.Get(account.ID, state.PinName(k))
		if pinned || f.state.Pins.Count(account.ID) < account.Quota.Profiles {
			continue
		}
		pins := f.state.Pins.In(account.ID)
		maps.DeleteFunc(pins, func(_ string, pin state.Row[state.Pin]) bool { return pin.Value.Kind != k.Kind })
		if len(pins) >= account.Quota.Profiles {
			return api.Errorf(
				api.QuotaExceeded,
				"this account has %d %ss, which is its quota. Use one of those, or a --temporary session, or ask "+
					"the server's admin to remove some",
				len(pins),
				k.Kind,
			)
		}
	}
	return nil
}

// boundTo returns the runner that has a session's profile, desktop or receipts, or "" if it is free to go anywhere.
func (f *Server) boundTo(account state.Account, spec api.SessionSpec, last state.Placement) (runner string, _ error) {
	by := "receipts of earlier calls"
	if last.Receipts {
		runner = last.Runner
	}
	for _, k := range keptBy(spec, api.Managed, true) {
		pin, pinned := f.state.Pins.Get(account.ID, state.PinName(k))
		if pinned && runner != "" && pin.Value.Runner != runner {
			return "", api.Errorf(
				api.SessionConflict,
				"this session's %s %q is on runner %q, but runner %q has its %s. Use another --session",
				k.Kind,
				k.Name,
				pin.Value.Runner,
				runner,
				by,
			)
		}
		if pinned {
			runner, by = pin.Value.Runner, k.Kind
		}
	}
	return runner, nil
}

// choose returns the least loaded runner that can take a call, or else the refusal that is soonest to pass. It needs the choosing lock.
func (f *Server) choose(account state.Account, call api.Call, candidates []runner) (best runner, _ error) {
	order := []api.Code{
		api.RunnerMissing,
		api.Forbidden,
		api.ComputerUnavailable,
		api.RunnerTooOld,
		api.RunnerDisabled,
		api.RunnerOffline,
		api.Capacity,
	}
	refusal := api.Errorf(
		api.RunnerMissing,
		"this account has no runner. The server's admin can add one with `wheelhouse admin runner add NAME`",
	)
	var found bool
	for _, r := range candidates {
		r.Sessions += f.reserved[[2]string{r.Name}]
		why := unfit(r, account, call)
		if why != nil && slices.Index(order, why.Code) >= slices.Index(order, refusal.Code) {
			refusal = why
		} else if why == nil &&
			(!found || compareLoad(r, best) < 0) {
			best, found = r, true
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
	return best, refusal
}

// compareLoad puts a runner whose browser does not start last.
func compareLoad(a, b runner) int {
	broken := func(r runner) int { return map[bool]int{true: 1}[r.State == failed] }
	return cmp.Or(
		cmp.Compare(broken(a), broken(b)),
		cmp.Compare(a.Sessions*b.MaxSessions, b.Sessions*a.MaxSessions),
		cmp.Compare(b.MaxSessions, a.MaxSessions),
		strings.Compare(a.Name, b.Name),
	)
}

// unfit says why a runner cannot take a new session for that call, or is nil.
func unfit(r runner, account state.Account, call api.Call) *api.Error {
	switch {
	case r.removed || r.State == offline:
		return errOffline(r.Name)
	case !account.MayUse(r.Name):
		return api.Errorf(
			api.Forbidden,
			"this session's files are on runner %q, which the account may no longer use. Tell the server's admin",
			r.Name,
		)
	case r.State == tooOld:
		return api.Errorf(
			api.RunnerTooOld,
			"runner %q (wheelhouse %s) and the server are too far apart in version. "+
				"The server's admin must upgrade the older one",
			r.Name,
			r.Version,
		)
	case r.State == disabled || r.State == draining:
		return api.Errorf(
			api.RunnerDisabled,
			"runner %q is %s, and takes no new session. Try again later, or tell the server's admin",
			r.Name,
			r.State,
		)
	case needsDesktop(call) && !r.has(protocol.Computer):
		return api.Errorf(
			api.ComputerUnavailable,
			"Computer Use is unavailable for this session: runner %q has no desktop. "+
				"The server's admin can start it with --computer sandbox",
			r.Name,
		)
	case !needsDesktop(call) && !r.has(protocol.Browser):
		return api.Errorf(api.RunnerDisabled, "the browser is turned off on runner %q. Tell the server's admin", r.Name)
	case call.Session.Network.Policy == api.Local && r.presence.Policy != api.Local:
		return api.Errorf(api.Forbidden, "the policy here is managed, and a client cannot widen it. Leave --policy out")
	case r.Sessions >= r.MaxSessions:
		return api.Errorf(
			api.Capacity,
			"runner %q has %d sessions, which is its limit, so nothing ran. Close one, or try again later",
			r.Name,
			r.Sessions,
		)
	}
	return nil
}
