package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"wheelhouse/internal/broker"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/node"
)

const released = "an admin released it from its runner, where its logins and files were left"

// release unties a session from its runner, with its profile and desktop. A runner that is away closes the session when it is back, if not before.
func (f *Server) release(ctx context.Context, o Order) (string, error) {
	account, err := f.accountNamed(o.Account)
	if err != nil {
		return "", err
	}
	s := state.Session{Account: account.Value.ID, Name: o.Name}
	row, placed := f.state.Placements.Get(s.Account, s.Name)
	if !placed {
		return "", node.Errorf(node.NotFound, "account %q has no session %.300q. For a profile that is on a lost runner, use `wheelhouse admin profile remove`", o.Account, o.Name)
	}
	if row.Value.Open && f.serverOf(row.Value.Runner) != "" {
		if err := f.vacate(ctx, s, row, released); err != nil {
			return "", err
		} else if row, _ = f.state.Placements.Get(s.Account, s.Name); row.Value.Open {
			return "", errInUse
		}
	}
	p := row.Value
	if err := prune(ctx, f.state.Pins, s.Account, func(_ string, pin state.Row[state.Pin]) bool {
		return pin.Value.Runner == p.Runner && slices.Contains(p.Kept, pin.Value.Kept)
	}); err != nil {
		return "", err
	}
	return "", f.untie(ctx, s, row)
}

func (f *Server) untie(ctx context.Context, s state.Session, row placement) error {
	row.Value.Receipts, row.Value.Temporary, row.Value.Kept = false, false, nil
	return f.markClosed(ctx, s, row.Value, row.Rev, released)
}

// releaseRunner unties all that is on a runner that is lost for good.
func (f *Server) releaseRunner(ctx context.Context, o Order) (_ string, err error) {
	if f.serverOf(o.Name) != "" {
		return "", invalid("runner %q is online. Remove it first, or release its sessions one by one", o.Name)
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
			if p := row.Value; p.Runner == o.Name && (p.Open || p.Receipts || len(p.Kept) > 0) {
				sessions++
				err = errors.Join(err, f.untie(ctx, state.Session{Account: a.ID, Name: name}, row))
			}
		}
	}
	return fmt.Sprintf("Released %d sessions, and %d profiles and desktops.", sessions, pins), err
}

// removeKept deletes a profile or a desktop. Of one whose runner is offline it only frees the name.
func (f *Server) removeKept(ctx context.Context, o Order) (remark string, _ error) {
	account, err := f.accountNamed(o.Account)
	if err != nil {
		return "", err
	}
	kept, id := protocol.Kept{Kind: o.To, Name: o.Name}, account.Value.ID
	pin, pinned := f.state.Pins.Get(id, state.PinName(kept))
	if !pinned {
		return "", node.Errorf(node.NotFound, "account %q has no %s %.300q. `wheelhouse admin profile list` shows those that there are", o.Account, o.To, o.Name)
	}
	for _, s := range f.state.OpenOf(id) {
		if row, _ := f.state.Placements.Get(id, s.Name); slices.Contains(row.Value.Kept, kept) {
			return "", node.Errorf(node.ProfileBusy, "session %q is using it. Close that first, or release it", s.Name)
		}
	}
	_, err = protocol.AskRemove.Ask(ctx, f.to(broker.Route{Runner: pin.Value.Runner, Account: account.Value.Account}), kept)
	if node.HasCode(err, node.RunnerOffline) {
		remark = "Its name is free, but its files are still on runner " + pin.Value.Runner + ", which is offline."
	} else if err != nil {
		return "", err
	}
	return remark, f.state.Pins.Delete(ctx, id, state.PinName(kept), pin.Rev)
}
