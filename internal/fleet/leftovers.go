package fleet

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/rpc"
)

// A leftover is a profile or a desktop whose files are on a runner that it is no longer pinned to.
// The runner's server has it set those aside, or delete them, as soon as it is online. A runner
// deletes files only because a record says so, and never because a record is missing. So an empty
// store or an old backup destroys nothing.

const (
	// inventoryInterval is how often a runner's disk is compared with the records, besides when it joins.
	inventoryInterval = 10 * time.Minute
	inventoryRetry    = 15 * time.Second
	// maxLeftovers bounds the leftovers that a runner's inventories can add.
	maxLeftovers = 100_000
	// unpinTimeout is how long after a leftover was written its pin must have gone. If it has not, the
	// release or the move has failed.
	unpinTimeout = time.Minute
)

type leftoverRow = state.Row[state.Leftover]

// addLeftover records that a runner has files which are about to lose their pin.
func addLeftover(ctx context.Context, records *state.State, runner string, leftover state.Leftover) error {
	id, readRev := strings.ToLower(rand.Text()[:12]), uint64(0)
	for existingID, row := range pendingLeftovers(records, runner, leftover.Account, leftover.PinnedResource) {
		id, readRev = existingID, row.Rev
	}
	_, err := records.Leftovers.Put(ctx, runner, id, leftover, readRev)
	return err
}

// pendingLeftovers returns, by ID, a resource's leftovers that the runner has not set aside yet. A
// session would still find their files.
func pendingLeftovers(
	records *state.State, runner, account string, resource protocol.PinnedResource,
) map[string]leftoverRow {
	pending := map[string]leftoverRow{}
	for id, row := range records.Leftovers.In(runner) {
		if !row.Value.IsSetAside && row.Value.Account == account && row.Value.PinnedResource == resource {
			pending[id] = row
		}
	}
	return pending
}

// checkNoLeftover fails while a session that opened a resource on that runner would find old files.
func checkNoLeftover(
	ctx context.Context, records *state.State, r runner, account string, resource protocol.PinnedResource,
) error {
	for id, row := range pendingLeftovers(records, r.Name, account, resource) {
		if r.has(protocol.Pools) || row.Value.MustDelete {
			return handoverError{api.Errorf(api.RunnerBusy,
				"nothing ran, because runner %q is still setting aside an earlier %s of this name. Try again",
				r.Name, resource.Kind)}
		}
		// A runner of an earlier release cannot set files aside, so the session gets them back.
		err := records.Leftovers.Delete(ctx, r.Name, id, row.Rev)
		if err := errors.Join(err, forgetRelease(ctx, records, account, resource)); err != nil {
			return err
		}
	}
	return nil
}

// forgetRelease makes sure that no session is told of a release any more.
func forgetRelease(ctx context.Context, records *state.State, account string, resource protocol.PinnedResource) error {
	row, exists := records.Releases.Get(account, state.PinName(resource))
	if !exists {
		return nil
	}
	return ignoreConflict(records.Releases.Delete(ctx, account, state.PinName(resource), row.Rev))
}

// tellOfReleases adds a notice to the first result of a session that has opened a released profile or desktop.
func (c *client) tellOfReleases(ctx context.Context, placement state.Placement, result *api.Result) {
	for _, resource := range placement.Resources {
		row, wasReleased := c.state.Releases.Get(c.ID, state.PinName(resource))
		if !wasReleased {
			continue
		}
		lost := "logins"
		if resource.Kind == protocol.Desktop {
			lost = "files"
		}
		result.Content = append(result.Content, api.Block{Text: fmt.Sprintf(
			"An admin released %s %q from runner %q on %s, so its %s are gone, and it has started empty. Tell the user.",
			resource.Kind,
			resource.Name,
			row.Value.Runner,
			row.Value.At.UTC().Format(time.DateOnly),
			lost,
		)})
		_ = forgetRelease(ctx, c.state, c.ID, resource) // the next result then says it again
	}
}

// reconcileLeftovers has the runner set aside or delete the leftovers that wait for it.
func (c *runnerConn) reconcileLeftovers() {
	canSetAside := slices.Contains(c.presence.Value.Features, protocol.Pools)
	var waiting []string
	for id, row := range c.hub.state.Leftovers.In(c.name) {
		if row.Value.MustDelete || canSetAside && !row.Value.IsSetAside {
			waiting = append(waiting, id)
		}
	}
	if len(waiting) == 0 {
		return
	}
	c.startRepair(state.Session{}, func(ctx context.Context) error {
		err := c.hub.state.Sync(ctx)
		for _, id := range waiting {
			err = errors.Join(err, c.setAsideOrDelete(ctx, id, canSetAside))
		}
		return err
	})
}

func (c *runnerConn) setAsideOrDelete(ctx context.Context, id string, canSetAside bool) (err error) {
	records := c.hub.state
	row, exists := records.Leftovers.Get(c.name, id)
	leftover := row.Value
	if !exists {
		return nil
	}
	if _, isRemoved := records.Removed.Get("", leftover.Account); isRemoved { // all its files are being deleted
		return records.Leftovers.Delete(ctx, c.name, id, row.Rev)
	}
	pin, _ := records.Pins.Get(leftover.Account, state.PinName(leftover.PinnedResource))
	if pin.Value.Runner == c.name && !leftover.IsSetAside {
		if time.Since(row.SeenAt) < unpinTimeout {
			return nil
		}
		return records.Leftovers.Delete(ctx, c.name, id, row.Rev)
	}

	account, _ := records.AccountByID(leftover.Account)
	account.ID = leftover.Account
	toRunner := c.handlerFor(account.Account)
	aside := protocol.SetAside{PinnedResource: leftover.PinnedResource, ID: id}
	switch {
	case !canSetAside:
		_, err = protocol.AskRemove.Call(ctx, toRunner, leftover.PinnedResource)
	case !leftover.IsSetAside:
		leftover.IsSetAside, err = protocol.AskSetAside.Call(ctx, toRunner, aside)
	}
	if err == nil && leftover.IsSetAside && leftover.MustDelete {
		_, err = protocol.AskDeleteSetAside.Call(ctx, toRunner, aside)
	}
	switch {
	case err != nil:
		return err
	case leftover.MustDelete || !leftover.IsSetAside:
		return records.Leftovers.Delete(ctx, c.name, id, row.Rev)
	}
	_, err = records.Leftovers.Put(ctx, c.name, id, leftover, row.Rev)
	return err
}

// takeInventories compares the runner's disk with the records, now and then, until the connection ends.
func (c *runnerConn) takeInventories() {
	for {
		var err error
		for _, id := range *c.accountIDs.Load() {
			err = errors.Join(err, c.takeInventory(id))
		}
		delay := inventoryInterval
		if err != nil && c.ctx.Err() == nil {
			slog.Warn("a runner's files and the records still differ", "runner", c.name, "error", truncate(err.Error()))
			delay = inventoryRetry
		}
		select {
		case <-time.After(delay):
		case <-c.ctx.Done():
			return
		}
	}
}

// takeInventory has the runner delete an account's files that have moved, and save those that the
// store lacks. It reports the profiles that have no pin as leftovers.
func (c *runnerConn) takeInventory(accountID string) error {
	records, copies := c.hub.state, c.hub.copies
	account, exists := records.AccountByID(accountID)
	if !exists {
		return nil
	}
	ctx, cancel := context.WithTimeout(c.ctx, inventoryInterval)
	defer cancel()
	toRunner := c.handlerFor(account.Account)
	inventory, err := protocol.AskInventory.Call(ctx, toRunner, rpc.None{})
	if err := errors.Join(err, records.Sync(ctx)); err != nil {
		return err
	}
	pool := c.hub.runners.get(c.name).Pool
	synchronize := func(item protocol.Item) {
		_, syncErr := protocol.AskSynchronize.Call(ctx, toRunner, item)
		if !api.HasCode(syncErr, api.ProfileBusy) { // one that is in use is being saved
			err = errors.Join(err, syncErr)
		}
	}

	hasNewerCopy := map[protocol.Item]bool{}
	for _, own := range inventory.Copied {
		row, hasCopy := records.Copies.Get(accountID, state.CopyName(own.Item))
		switch cp := row.Value; {
		case !hasCopy:
		case cp.Holder == c.name && (cp.IsOpen || cp.IsBefore(own.Position)):
			synchronize(own.Item)
		case cp.Holder != c.name && own.Epoch < cp.Epoch:
			hasNewerCopy[own.Item] = true
			err = errors.Join(err, copies.discardOn(ctx, c.name, account.Account, cp))
		}
	}
	for _, name := range inventory.Profiles {
		item := profileItem(name)
		pin, _ := records.Pins.Get(accountID, state.PinName(resourceOf(item)))
		cp, _ := records.Copies.Get(accountID, state.CopyName(item))
		switch {
		case pin.Value.Runner == c.name && pin.Value.Pool == "" && pool != "":
			synchronize(item)
		case pin.Value.Runner == c.name || cp.Value.Holder == c.name || hasNewerCopy[item]:
		case !isValidName(name, api.MaxSessionIDBytes) || records.Leftovers.Count(c.name) >= maxLeftovers:
		case len(pendingLeftovers(records, c.name, accountID, resourceOf(item))) == 0:
			err = errors.Join(err, addLeftover(ctx, records, c.name, state.Leftover{
				PinnedResource: resourceOf(item), Account: accountID, At: copies.now(), Why: "the runner reported it",
			}))
		}
	}
	return err
}
