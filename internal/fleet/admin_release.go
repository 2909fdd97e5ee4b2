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

const released = "an admin released it from its runner, where its logins and files were left"

// release unties a session from its runner, with its profile and desktop. Those stay if another open session has them.
func (f *Server) release(ctx context.Context, o AdminRequest) (string, error) {
	account, err := f.accountNamed(o.Account)
	if err != nil {
		return "", err
	}
	s := state.Session{Account: account.Value.ID, Name: o.Name}
	row, placed := f.state.Placements.Get(s.Account, s.Name)
	if !placed {
		return "", api.Errorf(
			api.NotFound,
			"account %q has no session %.300q. For a profile that is on a lost runner, use `wheelhouse admin "+
				"profile remove`",
			o.Account,
			o.Name,
		)
	}
	if row.Value.Open && f.serverOf(row.Value.Runner) != "" {
		if err := f.vacate(ctx, s, row, released); err != nil {
			return "", err
		}
		row, _ = f.state.Placements.Get(s.Account, s.Name)
		if row.Value.Open {
			return "", errInUse
		}
	} else if err := f.checkGone(row.Value.Runner); err != nil && row.Value.Open {
		return "", err
	}
	p := row.Value
	err = prune(ctx, f.state.Pins, s.Account, func(_ string, pin state.Row[state.Pin]) bool {
		return pin.Value.Runner == p.Runner && slices.Contains(p.Resources, pin.Value.PinnedResource) &&
			len(
				slices.DeleteFunc(
					f.usersOf(s.Account, pin.Value.PinnedResource),
					func(name string) bool { return name == s.Name },
				),
			) == 0
	})
	if err != nil {
		return "", err
	}
	return "", f.untie(ctx, s, row)
}

// checkGone refuses until a runner that is offline must have closed its sessions. Before that, one could be driven in two places.
func (f *Server) checkGone(runner string) error {
	presence, _ := f.state.Presence.Get("", runner)
	heard := presence.SeenAt
	if beat, _ := f.state.Servers.Get("", presence.Value.Server); beat.SeenAt.After(heard) {
		heard = beat.SeenAt.Add(cutOffAfter) // a server that has lost NATS keeps its runners that long
	}
	if wait := heard.Add(protocol.MaxServerSilence + protocol.ReportInterval).Sub(f.options.Now()); wait > 0 {
		return api.Errorf(
			api.Busy,
			"runner %q has only just gone, and may still be running its sessions. Try again in %.0f s",
			runner,
			wait.Seconds()+1,
		)
	}
	return nil
}

// usersOf names the open sessions that have a profile or a desktop.
func (f *Server) usersOf(account string, kept protocol.PinnedResource) (names []string) {
	for _, s := range f.state.OpenOf(account) {
		if row, _ := f.state.Placements.Get(account, s.Name); slices.Contains(row.Value.Resources, kept) {
			names = append(names, s.Name)
		}
	}
	return names
}

func (f *Server) untie(ctx context.Context, s state.Session, row placement) error {
	row.Value.Receipts, row.Value.Temporary, row.Value.Resources = false, false, nil
	return f.markClosed(ctx, s, row.Value, row.Rev, released)
}

// releaseRunner unties all that is on a runner that is lost for good.
func (f *Server) releaseRunner(ctx context.Context, o AdminRequest) (_ string, err error) {
	if f.serverOf(o.Name) != "" {
		return "", invalid("runner %q is online. Remove it first, or release its sessions one by one", o.Name)
	}
	if err := f.checkGone(o.Name); err != nil && f.state.CountOpenOn(o.Name) > 0 {
		return "", err
	}
	var sessions, pins int
	for _, a := range f.Accounts() {
		err = errors.Join(err, prune(ctx, f.state.Pins, a.ID, func(_ string, pin state.Row[state.Pin]) bool {
			if pin.Value.Runner == o.Name {
				pins++
			}
			return pin.Value.Runner == o.Name
		}))
		for name, row := range f.state.Placements.In(a.ID) {
			if p := row.Value; p.Runner == o.Name && (p.Open || p.Receipts || len(p.Resources) > 0) {
				sessions++
				err = errors.Join(err, f.untie(ctx, state.Session{Account: a.ID, Name: name}, row))
			}
		}
	}
	return fmt.Sprintf("Released %d sessions, and %d profiles and desktops.", sessions, pins), err
}

// removeKept deletes a profile or a desktop. Of one whose runner is offline it only frees the name.
func (f *Server) removeKept(ctx context.Context, o AdminRequest) (remark string, _ error) {
	account, err := f.accountNamed(o.Account)
	if err != nil {
		return "", err
	}
	kept, id := protocol.PinnedResource{Kind: o.To, Name: o.Name}, account.Value.ID
	pin, pinned := f.state.Pins.Get(id, state.PinName(kept))
	if !pinned {
		return "", api.Errorf(
			api.NotFound,
			"account %q has no %s %.300q. `wheelhouse admin profile list` shows those that there are",
			o.Account,
			o.To,
			o.Name,
		)
	}
	if users := f.usersOf(id, kept); len(users) > 0 {
		return "", api.Errorf(api.ProfileBusy, "session %q is using it. Close that first, or release it", users[0])
	}
	_, err = protocol.AskRemove.Call(
		ctx,
		f.to(rpc.Route{Runner: pin.Value.Runner, Account: account.Value.Account}),
		kept,
	)
	if api.HasCode(err, api.RunnerOffline) {
		remark = "Its name is free, but its files are still on runner " + pin.Value.Runner + ", which is offline."
	} else if err != nil {
		return "", err
	}
	return remark, f.state.Pins.Delete(ctx, id, state.PinName(kept), pin.Rev)
}
