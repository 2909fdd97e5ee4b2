package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/rpc"
)

// A ReleasedInfo describes the files of a released profile or desktop, which a runner still has.
type ReleasedInfo struct {
	ID      string    `json:"id"`
	Account string    `json:"account"`
	Kind    string    `json:"kind"`
	Name    string    `json:"name"`
	Runner  string    `json:"runner"`
	At      time.Time `json:"at"`
	Why     string    `json:"why"`
	// Lost is set while that runner is offline, and AwaitsDeletion if the files go when it is back.
	Lost           bool `json:"lost"`
	AwaitsDeletion bool `json:"awaitsDeletion,omitempty"`
}

func (a *admin) listReleased(_ context.Context, _ rpc.Route, req AdminRequest) ([]ReleasedInfo, error) {
	if req.Account != "" {
		if _, err := a.accountNamed(req.Account); err != nil {
			return nil, err
		}
	}
	all := []ReleasedInfo{}
	for _, runner := range a.state.Leftovers.Groups() {
		for id, row := range a.state.Leftovers.In(runner) {
			leftover := row.Value
			account, exists := a.state.AccountByID(leftover.Account)
			if exists && (req.Account == "" || req.Account == account.Name) {
				all = append(all, ReleasedInfo{
					ID:             id,
					Account:        account.Name,
					Kind:           leftover.Kind,
					Name:           leftover.Name,
					Runner:         runner,
					At:             leftover.At,
					Why:            leftover.Why,
					Lost:           !a.runners.isOnline(runner),
					AwaitsDeletion: leftover.MustDelete,
				})
			}
		}
	}
	slices.SortFunc(all, func(x, y ReleasedInfo) int {
		return cmp.Or(cmp.Compare(x.Account, y.Account), cmp.Compare(x.Name, y.Name), x.At.Compare(y.At))
	})
	return all, nil
}

func (a *admin) findLeftover(id string) (runner string, _ leftoverRow, _ error) {
	for _, runner := range a.state.Leftovers.Groups() {
		if row, exists := a.state.Leftovers.Get(runner, id); exists {
			return runner, row, nil
		}
	}
	return "", leftoverRow{}, api.Errorf(api.NotFound,
		"nothing released has the id %.80q. `wheelhouse admin released list` shows the ids", id)
}

// removeReleased has a runner delete released files, now or when it is back.
func (a *admin) removeReleased(ctx context.Context, req AdminRequest) (remark string, _ error) {
	runner, row, err := a.findLeftover(req.Name)
	if err != nil {
		return "", err
	}
	r := a.runners.get(runner)
	if r.removed && row.Value.MustDelete {
		return "It is no longer listed. Its files were not deleted, since its runner has been removed.",
			a.state.Leftovers.Delete(ctx, runner, req.Name, row.Rev)
	}
	if !r.Online {
		remark = "Its runner is offline, and deletes the files when it is back."
	}
	row.Value.MustDelete = true
	_, err = a.state.Leftovers.Put(ctx, runner, req.Name, row.Value, row.Rev)
	return remark, err
}

// restoreReleased gives released files their name back, on the runner that has them.
func (a *admin) restoreReleased(ctx context.Context, req AdminRequest) (string, error) {
	runner, row, err := a.findLeftover(req.Name)
	if err != nil {
		return "", err
	}
	leftover, r := row.Value, a.runners.get(runner)
	account, _ := a.state.AccountByID(leftover.Account)
	pinName := state.PinName(leftover.PinnedResource)
	switch _, isPinned := a.state.Pins.Get(account.ID, pinName); {
	case !r.Online:
		return "", api.Errorf(
			api.RunnerOffline,
			"runner %q has the files, and is offline. Try again when it is back",
			runner,
		)
	case leftover.MustDelete || r.has(protocol.Pools) && !leftover.IsSetAside:
		return "", api.Errorf(api.Busy, "runner %q is still setting the files aside. Try again", runner)
	case isPinned:
		return "", api.Errorf(api.SessionConflict, "account %q has a new %s %q. Remove that first, with "+
			"`wheelhouse admin %[2]s remove`", account.Name, leftover.Kind, leftover.Name)
	case len(pendingLeftovers(a.state, runner, account.ID, leftover.PinnedResource)) > 0 && leftover.IsSetAside:
		return "", api.Errorf(
			api.Busy,
			"runner %q is still setting aside a %s of that name. Try again",
			runner,
			leftover.Kind,
		)
	}

	toRunner := a.router.to(rpc.Route{Runner: runner, Account: account.Account})
	if leftover.IsSetAside {
		aside := protocol.SetAside{PinnedResource: leftover.PinnedResource, ID: req.Name}
		if _, err := protocol.AskRestore.Call(ctx, toRunner, aside); err != nil {
			return "", err
		}
	}
	pin := state.Pin{PinnedResource: leftover.PinnedResource, Runner: runner}
	if _, err := a.state.Pins.Put(ctx, account.ID, pinName, pin, 0); err != nil {
		return "", err
	}
	err = errors.Join(
		a.state.Leftovers.Delete(ctx, runner, req.Name, row.Rev),
		forgetRelease(ctx, a.state, account.ID, leftover.PinnedResource),
	)
	if r.Pool != "" && leftover.Kind == protocol.Profile {
		_, _ = protocol.AskSynchronize.Call(ctx, toRunner, profileItem(leftover.Name)) // the next inventory tries again
	}
	return "", err
}
