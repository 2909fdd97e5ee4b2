package fleet

import (
	"context"
	"errors"
	"time"

	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
)

const (
	// removedRetention is how long runners that come back are made to delete a removed profile of a pool.
	// After that they report it as released.
	removedRetention = 90 * 24 * time.Hour
	// goneAfter is how long a runner that joined with its pool's string may be offline, and stay listed.
	goneAfter = 10 * time.Minute
	// orphanAge is far longer than the time from storing an object to naming it in a record.
	orphanAge = time.Hour
)

// sweepCopies deletes the copies that an account no longer needs, and all of a removed account's.
func (h *housekeeper) sweepCopies(ctx context.Context, account string, isRemoved bool) error {
	copies := h.state.Copies.In(account)
	if isRemoved && len(copies) > 0 {
		if err := h.state.TrimReceipts(ctx, account); err != nil {
			return err
		}
	}
	for name, row := range copies {
		cp := row.Value
		_, isPlaced := h.state.Placements.Get(account, cp.Name)
		_, isPinned := h.state.Pins.Get(account, state.PinName(resourceOf(cp.Item)))
		age := h.now().Sub(cp.SavedAt)
		isUnwanted := isRemoved ||
			cp.IsRemoved && age > removedRetention ||
			cp.Kind == protocol.Session && !isPlaced && age > sweepInterval ||
			cp.Kind == protocol.Profile && !isPinned && !cp.IsRemoved && len(cp.Parts) == 0 && age > sweepInterval
		if !isUnwanted {
			continue
		}
		err := h.state.Copies.Delete(ctx, account, name, row.Rev)
		if err == nil {
			h.copies.deleteObjects(cp.Objects())
		} else if !errors.Is(err, state.ErrConflict) {
			return err
		}
	}
	return nil
}

// sweepRunners forgets the runners that joined with their pool's string, and have gone. One that
// comes back is registered again.
func (h *housekeeper) sweepRunners(ctx context.Context) error {
	return prune(ctx, h.state.Runners, "", func(name string, row state.Row[state.Runner]) bool {
		r := h.copies.runners.get(name)
		if !row.Value.JoinedByPool || row.Value.Disabled || r.Online || r.Sessions > 0 ||
			h.now().Sub(row.SeenAt) < sweepInterval {
			return false
		}
		expiredFor := -h.copies.fence.untilExpiry(name)
		return expiredFor > goneAfter || expiredFor > 0 && r.presence.Stopping
	})
}

// sweepOrphans deletes the objects that a server stored and never named in a record, or failed to delete.
func (h *housekeeper) sweepOrphans(ctx context.Context) error {
	if h.state.Pools.Count("") == 0 {
		return nil
	}
	ids, err := h.state.ObjectsBefore(ctx, h.now().Add(-orphanAge))
	if err := errors.Join(err, h.state.Sync(ctx)); err != nil {
		return err
	}
	isNamed := map[string]bool{}
	for _, account := range h.state.Copies.Groups() {
		for _, row := range h.state.Copies.In(account) {
			for _, object := range row.Value.Objects() {
				isNamed[object.ID] = true
			}
		}
	}
	for _, id := range ids {
		if !isNamed[id] {
			err = errors.Join(err, h.state.DeleteObject(ctx, id))
		}
	}
	return err
}
