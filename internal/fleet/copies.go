package fleet

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/rpc"
)

// A copyStore keeps the copies of the pools' profiles and sessions. This file decides which runner
// holds each copy, and copy_parts.go saves and loads their content.
//
// Pins and placements only route calls. What keeps a profile from being live on two runners is its
// copy's record: a runner must claim that before it opens the profile, and a claim is refused while
// another runner has the copy open, until that runner must have closed its sessions by itself.
type copyStore struct {
	state   *state.State
	runners *runnerDirectory
	router  *router
	fence   *fence
	keys    *keyring
	tasks   *backgroundTasks
	count   func(Occurrence)
	now     func() time.Time
}

func profileItem(name string) protocol.Item { return protocol.Item{Kind: protocol.Profile, Name: name} }
func sessionItem(name string) protocol.Item { return protocol.Item{Kind: protocol.Session, Name: name} }

func resourceOf(profile protocol.Item) protocol.PinnedResource {
	return protocol.PinnedResource{Kind: protocol.Profile, Name: profile.Name}
}

// A poolMember is the runner that sent a request to the store.
type poolMember struct{ name, pool string }

// isRoutedTo reports whether an item's pin or placement names that runner.
func (c *copyStore) isRoutedTo(runner, account string, item protocol.Item, mustBeOpen bool) bool {
	if item.Kind == protocol.Profile {
		pin, _ := c.state.Pins.Get(account, state.PinName(resourceOf(item)))
		return pin.Value.Runner == runner
	}
	placement, _ := c.state.Placements.Get(account, item.Name)
	return item.Kind == protocol.Session && placement.Value.Runner == runner && (placement.Value.Open || !mustBeOpen)
}

// claim handles protocol.AskClaim.
func (c *copyStore) claim(
	ctx context.Context, by poolMember, account api.Account, request protocol.ClaimRequest,
) (claim protocol.Claim, _ error) {
	if err := c.state.Sync(ctx); err != nil {
		return claim, err
	}
	if c.isRoutedTo(by.name, account.ID, request.Item, request.ForUse) {
		if err := c.awaitClosed(ctx, account, request.Item, by.name); err != nil {
			return claim, err
		}
	}
	// A runner that could not save must not begin. Otherwise nobody would notice until it was lost.
	if err := c.keys.check(); err != nil {
		return claim, err
	}
	var dropped []state.Object
	var isMove bool
	err := c.state.Copies.Update(
		ctx,
		account.ID,
		state.CopyName(request.Item),
		func(cp *state.Copy, exists bool) error {
			isHolder := exists && cp.Holder == by.name
			if !c.isRoutedTo(by.name, account.ID, request.Item, request.ForUse) && (request.ForUse || !isHolder) {
				return api.ErrMisplaced
			}
			if exists && !cp.IsRemoved && cp.Pool != by.pool && request.Kind == protocol.Profile {
				return api.Errorf(
					api.Forbidden,
					"%s belongs to pool %q, and its runner is not in that",
					request.Item,
					cp.Pool,
				)
			}
			if cp.MayBeInUse() && !isHolder && c.fence.untilExpiry(cp.Holder) > 0 {
				return api.ErrMisplaced // its holder has just opened it again
			}
			dropped, isMove = nil, false
			switch {
			case !exists || cp.IsRemoved || cp.Pool != by.pool: // no record passes from one pool to another
				dropped = cp.Objects()
				*cp = state.Copy{
					Item:       request.Item,
					Pool:       by.pool,
					Position:   c.nextEpoch(*cp),
					SavedAt:    c.now(),
					WasCleared: exists,
				}
			case !isHolder:
				c.recordMove(cp, by.name)
				isMove = true
			case !cp.IsOpen && cp.Move == nil:
				cp.SavedAt = c.now() // nothing has changed since it was closed
			}
			cp.Holder, cp.IsOpen, cp.RefusedUpTo = by.name, true, max(cp.RefusedUpTo, request.Serial)
			claim = protocol.Claim{
				Position:    cp.Position,
				RefusedUpTo: cp.RefusedUpTo,
				Versions:    map[string]string{},
				Move:        cp.Move,
				WasCleared:  cp.WasCleared,
			}
			for name, part := range cp.Parts {
				claim.Versions[name] = part.Version
			}
			return nil
		},
	)
	if err != nil {
		return claim, err
	}
	c.deleteObjects(dropped)
	if isMove && request.Kind == protocol.Profile {
		c.count(ProfileMoved)
		slog.Info("profile moved", "account", account.Name, "profile", truncate(request.Name), "to", by.name)
	}
	return claim, nil
}

// nextEpoch is based on the time, so that epochs still increase after the store is restored from a backup.
func (c *copyStore) nextEpoch(cp state.Copy) protocol.Position {
	return protocol.Position{Epoch: max(cp.Epoch+1, c.now().UnixMilli()), Serial: cp.Serial}
}

// recordMove prepares a copy for its next holder.
func (c *copyStore) recordMove(cp *state.Copy, to string) {
	switch {
	case cp.Move != nil && cp.Move.From == to:
		// No other runner has used the copy, so this one's own files are still the newest.
		cp.Epoch, cp.Move = cp.Move.Epoch, nil
		return
	case cp.Move == nil:
		cp.Move = &protocol.Move{From: cp.Holder, Epoch: cp.Epoch, SavedAt: cp.SavedAt, WasOpen: cp.IsOpen}
		for _, part := range slices.Sorted(maps.Keys(cp.Failures)) {
			if protocol.IsEssential(part) {
				cp.Move.Failure = cp.Failures[part]
			}
		}
	}
	cp.Position = c.nextEpoch(*cp)
}

// awaitClosed returns nil once no runner other than except can be using an item. It asks the holder of
// an open copy to save and close it, and fails if the holder is using it, or has only just been lost.
func (c *copyStore) awaitClosed(ctx context.Context, account api.Account, item protocol.Item, except string) error {
	row, _ := c.state.Copies.Get(account.ID, state.CopyName(item))
	holder := row.Value.Holder
	if !row.Value.MayBeInUse() || holder == except {
		return nil
	}
	if !c.runners.isOnline(holder) {
		return c.fence.checkCanMoveFrom(holder)
	}
	ctx, cancel := context.WithTimeout(ctx, runnerRequestTimeout)
	defer cancel()
	_, err := protocol.AskSynchronize.Call(ctx, c.router.to(rpc.Route{Runner: holder, Account: account}), item)
	if err != nil {
		failure := api.AsError(err, api.CommandFailed)
		code := failure.Code
		if failure.Uncertain || code == api.ErrMisplaced.Code { // the caller's own call has not begun
			code = api.RunnerOffline
		}
		return api.Errorf(
			code,
			"nothing ran, because runner %q has not handed %s over: %s",
			holder,
			item,
			failure.Message,
		)
	}
	return c.state.Sync(ctx)
}

// confirmMove is called once a new holder has loaded a copy. The runner that had the item before
// can then delete its files.
func (c *copyStore) confirmMove(account api.Account, cp state.Copy, from string) {
	c.tasks.spawn(func() {
		ctx, cancel := context.WithTimeout(c.tasks.ctx, runnerRequestTimeout)
		defer cancel()
		_ = c.discardOn(ctx, from, account, cp) // a runner that is away does it after its next inventory
	})
}

// discardOn has a runner delete its files of an item, if the copy is newer and has been loaded by
// another runner. Files that wait to be set aside for the admin are left.
func (c *copyStore) discardOn(ctx context.Context, runner string, account api.Account, cp state.Copy) error {
	if cp.Holder == runner || cp.Move != nil || cp.Pool != c.runners.get(runner).Pool {
		return nil
	}
	if cp.Kind == protocol.Profile && len(pendingLeftovers(c.state, runner, account.ID, resourceOf(cp.Item))) > 0 {
		return nil
	}
	toRunner := c.router.to(rpc.Route{Runner: runner, Account: account})
	_, err := protocol.AskDiscard.Call(ctx, toRunner, protocol.ItemAt{Item: cp.Item, Position: cp.Position})
	return err
}

// remove deletes an item's content from the store. The record stays for a while, so that runners
// which come back delete their files too.
func (c *copyStore) remove(ctx context.Context, account string, item protocol.Item) error {
	if _, exists := c.state.Copies.Get(account, state.CopyName(item)); !exists {
		return nil
	}
	var dropped []state.Object
	err := c.state.Copies.Update(ctx, account, state.CopyName(item), func(cp *state.Copy, _ bool) error {
		dropped = cp.Objects()
		*cp = state.Copy{Item: item, Pool: cp.Pool, Position: c.nextEpoch(*cp), SavedAt: c.now(), IsRemoved: true}
		return nil
	})
	if err == nil {
		c.deleteObjects(dropped)
	}
	return err
}

// removeParts deletes some parts of a session's copy. It starts a new epoch, so that no runner's own
// files count as newer.
func (c *copyStore) removeParts(ctx context.Context, s state.Session, names ...string) error {
	row, _ := c.state.Copies.Get(s.Account, state.CopyName(sessionItem(s.Name)))
	cp := row.Value
	if !slices.ContainsFunc(names, cp.Has) {
		return nil
	}
	var dropped []state.Object
	cp.Parts, cp.Position = maps.Clone(cp.Parts), c.nextEpoch(cp)
	cp.IsOpen, cp.WasCleared = false, true
	for _, name := range names {
		dropped = append(dropped, cp.Parts[name].Objects...)
		delete(cp.Parts, name)
	}
	_, err := c.state.Copies.Put(ctx, s.Account, state.CopyName(cp.Item), cp, row.Rev)
	if err == nil {
		c.deleteObjects(dropped)
	}
	return err
}

// deleteObjects deletes objects that no record names any more. The housekeeper finds any that it misses.
func (c *copyStore) deleteObjects(objects []state.Object) {
	if len(objects) == 0 {
		return
	}
	c.tasks.spawn(func() {
		var err error
		for _, object := range objects {
			err = cmp.Or(err, c.state.DeleteObject(c.tasks.ctx, object.ID))
		}
		if err != nil && c.tasks.ctx.Err() == nil {
			slog.Warn("an old part of a copy was not deleted", "error", err)
		}
	})
}
