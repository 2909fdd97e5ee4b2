package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/rpc"
)

// releasedReason is what the agent is told when a released session reopens.
const releasedReason = "an admin released it from its runner, where its logins and files were left"

// releaseSession lets a session start afresh on any runner. It also unpins the session's profile
// and desktop, unless another open session is using them.
func (a *admin) releaseSession(ctx context.Context, req AdminRequest) (string, error) {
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
	err = prune(ctx, a.state.Pins, s.Account, func(_ string, pin pinRow) bool {
		resource := pin.Value.PinnedResource
		if pin.Value.Runner != row.Value.Runner || !slices.Contains(row.Value.Resources, resource) {
			return false
		}
		isOther := func(name string) bool { return name != s.Name }
		return !slices.ContainsFunc(a.sessionsUsing(s.Account, resource), isOther)
	})
	if err != nil {
		return "", err
	}
	return "", a.markReleased(ctx, s, row)
}

// checkSessionsExpired fails until an offline runner has been silent for so long that it must have
// closed its sessions by itself. Releasing one earlier could leave it open on two runners.
func (a *admin) checkSessionsExpired(runner string) error {
	presence, _ := a.state.Presence.Get("", runner)
	heartbeat, _ := a.state.Servers.Get("", presence.Value.Server)
	lastContact := presence.SeenAt
	if heartbeat.SeenAt.After(lastContact) {
		// The runner's server may only have lost NATS, and then it kept the runner for this long.
		lastContact = heartbeat.SeenAt.Add(disconnectAfterLag)
	}
	expiry := lastContact.Add(protocol.MaxServerSilence + protocol.ReportInterval)
	if wait := expiry.Sub(a.now()); wait > 0 {
		return api.Errorf(api.Busy,
			"runner %q has only just gone, and may still be running its sessions. Try again in %.0f s",
			runner, wait.Seconds()+1)
	}
	return nil
}

// sessionsUsing returns the names of the open sessions that use a profile or a desktop.
func (a *admin) sessionsUsing(account string, resource protocol.PinnedResource) (names []string) {
	for _, s := range a.state.OpenOf(account) {
		if row, _ := a.state.Placements.Get(account, s.Name); slices.Contains(row.Value.Resources, resource) {
			names = append(names, s.Name)
		}
	}
	return names
}

// markReleased closes a placement, and clears everything in it that ties the session to its runner.
func (a *admin) markReleased(ctx context.Context, s state.Session, row placementRow) error {
	row.Value.Receipts = false
	row.Value.Temporary = false
	row.Value.Resources = nil
	return a.fence.markClosed(ctx, s, row.Value, row.Rev, releasedReason)
}

// releaseRunner releases every session, profile and desktop on a runner that is lost for good.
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
		pruneErr := prune(ctx, a.state.Pins, account.ID, func(_ string, pin pinRow) bool {
			if pin.Value.Runner != req.Name {
				return false
			}
			pins++
			return true
		})
		err = errors.Join(err, pruneErr)
		for name, row := range a.state.Placements.In(account.ID) {
			p := row.Value
			if p.Runner == req.Name && (p.Open || p.Receipts || len(p.Resources) > 0) {
				sessions++
				err = errors.Join(
					err, a.markReleased(ctx, state.Session{Account: account.ID, Name: name}, row),
				)
			}
		}
	}
	return fmt.Sprintf("Released %d sessions, and %d profiles and desktops.", sessions, pins), err
}

// removeResource deletes a profile or a desktop from its runner. If the runner is offline, it only
// deletes the pin, which frees the name.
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
	if users := a.sessionsUsing(id, resource); len(users) > 0 {
		return "", api.Errorf(
			api.ProfileBusy, "session %q is using it. Close that first, or release it", users[0],
		)
	}
	toRunner := a.router.to(rpc.Route{Runner: pin.Value.Runner, Account: account.Value.Account})
	_, err = protocol.AskRemove.Call(ctx, toRunner, resource)
	if api.HasCode(err, api.RunnerOffline) {
		remark = "Its name is free, but its files are still on runner " + pin.Value.Runner + ", which is offline."
	} else if err != nil {
		return "", err
	}
	return remark, a.state.Pins.Delete(ctx, id, state.PinName(resource), pin.Rev)
}
