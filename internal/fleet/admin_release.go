package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/rpc"
)

// These are what the agent is told when a released session reopens.
const (
	releasedReason = "an admin released it from its runner, where its logins and files were left"
	releasedInPool = "an admin released it from its runner"
)

// releaseSession lets a session start afresh on any runner. It also unpins the session's profile
// and desktop, unless another open session is using them.
func (a *admin) releaseSession(ctx context.Context, req AdminRequest) (remark string, _ error) {
	account, err := a.accountNamed(req.Account)
	if err != nil {
		return "", err
	}
	s := state.Session{Account: account.Value.ID, Name: req.Name}
	row, placed := a.state.Placements.Get(s.Account, s.Name)
	if !placed {
		return "", api.Errorf(api.NotFound,
			"account %q has no session %.300q. For a profile that is on a lost runner, use `wheelhouse admin "+
				"profile remove`", req.Account, req.Name)
	}
	switch {
	case !row.Value.Open:
	case a.runners.isOnline(row.Value.Runner):
		if err := a.fence.vacate(ctx, s, row, releasedReason); err != nil {
			return "", err
		}
		row, _ = a.state.Placements.Get(s.Account, s.Name)
		if row.Value.Open {
			return "", errInUse
		}
	default:
		if err := a.checkSessionsExpired(row.Value.Runner); err != nil {
			return "", err
		}
	}
	why := releasedReason
	isOther := func(name string) bool { return name != s.Name }
	for _, resource := range row.Value.Resources {
		pin, _ := a.state.Pins.Get(s.Account, state.PinName(resource))
		if pin.Value.Runner != row.Value.Runner ||
			slices.ContainsFunc(sessionsUsing(a.state, s.Account, resource), isOther) {
			continue
		}
		// A release could not be undone, if the copy were deleted and its runner never came back.
		if pin.Value.Pool != "" && !a.runners.isOnline(pin.Value.Runner) {
			remark = fmt.Sprintf(
				"Its profile stays in pool %s, with its logins. `wheelhouse admin profile remove` deletes it.",
				pin.Value.Pool,
			)
			why = releasedInPool
		} else if err := a.releasePin(ctx, s.Account, pin); err != nil {
			return "", err
		}
	}
	if err := a.copies.removeParts(ctx, s, protocol.RequestPart, protocol.PausePart); err != nil {
		return "", err
	}
	return remark, a.markReleased(ctx, s, row, why)
}

// releasePin frees the name of a profile or a desktop. Its runner keeps the files for the admin.
func (a *admin) releasePin(ctx context.Context, account string, pin pinRow) error {
	name, runner := state.PinName(pin.Value.PinnedResource), pin.Value.Runner
	err := a.state.Releases.Update(ctx, account, name, func(release *state.Release, _ bool) error {
		*release = state.Release{Runner: runner, At: a.now()}
		return nil
	})
	if err != nil {
		return err
	}
	return a.unpin(ctx, account, pin, state.Leftover{Why: "an admin released it"})
}

// unpin deletes a pin and any copy, and records what is to become of the files on the runner.
func (a *admin) unpin(ctx context.Context, account string, pin pinRow, leftover state.Leftover) error {
	resource, runner := pin.Value.PinnedResource, pin.Value.Runner
	isProfile := resource.Kind == protocol.Profile
	cp, _ := a.state.Copies.Get(account, state.CopyName(profileItem(resource.Name)))
	if isProfile && cp.Value.Holder != "" {
		runner = cp.Value.Holder // the pin's runner may not have loaded it
	}
	leftover.PinnedResource, leftover.Account, leftover.At = resource, account, a.now()
	if err := addLeftover(ctx, a.state, runner, leftover); err != nil {
		return err
	}
	if isProfile {
		if err := a.copies.remove(ctx, account, profileItem(resource.Name)); err != nil {
			return err
		}
	}
	return a.state.Pins.Delete(ctx, account, state.PinName(resource), pin.Rev)
}

// checkSessionsExpired fails until an offline runner has been silent for so long that it must have
// closed its sessions by itself. Releasing one earlier could leave it open on two runners.
func (a *admin) checkSessionsExpired(runner string) error {
	if wait := a.fence.untilExpiry(runner); wait > 0 {
		return api.Errorf(api.Busy,
			"runner %q has only just gone, and may still be running its sessions. Try again in %.0f s",
			runner, wait.Seconds()+1)
	}
	return nil
}

// sessionsUsing returns the names of the open sessions that use a profile or a desktop.
func sessionsUsing(records *state.State, account string, resource protocol.PinnedResource) (names []string) {
	for _, s := range records.OpenOf(account) {
		if row, _ := records.Placements.Get(account, s.Name); slices.Contains(row.Value.Resources, resource) {
			names = append(names, s.Name)
		}
	}
	return names
}

// markReleased closes a placement, and clears everything in it that ties the session to its runner.
func (a *admin) markReleased(ctx context.Context, s state.Session, row placementRow, why string) error {
	row.Value.Receipts = false
	row.Value.Temporary = false
	row.Value.Resources = nil
	row.Value.Pool = ""
	return a.fence.markClosed(ctx, s, row.Value, row.Rev, why)
}

// releaseRunner releases every session, profile and desktop on a runner that is lost for good, except
// those that can move to another runner of its pool.
func (a *admin) releaseRunner(ctx context.Context, req AdminRequest) (_ string, err error) {
	if a.runners.isOnline(req.Name) {
		return "", errInvalid(
			"runner %q is online. Remove it first, or release its sessions one by one", req.Name,
		)
	}
	if a.state.CountOpenOn(req.Name) > 0 {
		if err := a.checkSessionsExpired(req.Name); err != nil {
			return "", err
		}
	}
	var sessions, pins int
	for _, account := range a.accounts() {
		// The placements are read first, because their pins say whether they can move.
		placements := a.state.Placements.In(account.ID)
		maps.DeleteFunc(placements, func(_ string, row placementRow) bool {
			return row.Value.Runner != req.Name || a.mover.canMove(account.ID, row.Value)
		})
		for _, pin := range a.state.Pins.In(account.ID) {
			if pin.Value.Runner == req.Name && pin.Value.Pool == "" {
				pins++
				err = errors.Join(err, a.releasePin(ctx, account.ID, pin))
			}
		}
		for name, row := range placements {
			if p := row.Value; p.Open || p.Receipts || len(p.Resources) > 0 {
				sessions++
				err = errors.Join(
					err, a.markReleased(ctx, state.Session{Account: account.ID, Name: name}, row, releasedReason),
				)
			}
		}
	}
	return fmt.Sprintf("Released %d sessions, and %d profiles and desktops.", sessions, pins), err
}

// removeResource deletes a profile or a desktop from its runner. If the runner is offline, the name
// is free at once, and the runner deletes the files when it is back.
func (a *admin) removeResource(ctx context.Context, req AdminRequest) (remark string, _ error) {
	account, err := a.accountNamed(req.Account)
	if err != nil {
		return "", err
	}
	id := account.Value.ID
	resource := protocol.PinnedResource{Kind: req.To, Name: req.Name}
	pin, pinned := a.state.Pins.Get(id, state.PinName(resource))
	if !pinned {
		return "", api.Errorf(api.NotFound,
			"account %q has no %s %.300q. `wheelhouse admin profile list` shows those that there are",
			req.Account, req.To, req.Name)
	}
	if users := sessionsUsing(a.state, id, resource); len(users) > 0 {
		return "", api.Errorf(
			api.ProfileBusy, "session %q is using it. Close that first, or release it", users[0],
		)
	}
	toRunner := a.router.to(rpc.Route{Runner: pin.Value.Runner, Account: account.Value.Account})
	_, err = protocol.AskRemove.Call(ctx, toRunner, resource)
	if api.HasCode(err, api.RunnerOffline) {
		remark = "Its name is free. Runner " + pin.Value.Runner + " is offline, and deletes the files when it is back."
		return remark, a.unpin(ctx, id, pin, state.Leftover{Why: "an admin removed it", MustDelete: true})
	}
	if err == nil && resource.Kind == protocol.Profile {
		err = a.copies.remove(ctx, id, profileItem(resource.Name))
	}
	if err != nil {
		return "", err
	}
	return "", a.state.Pins.Delete(ctx, id, state.PinName(resource), pin.Rev)
}
