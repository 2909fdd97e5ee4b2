package fleet

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/secrets"
)

const (
	sweepInterval = time.Minute
	// sweepsPerCompaction makes the bucket's delete markers be purged once an hour.
	sweepsPerCompaction = 60
	// closedRetention and maxClosed bound the placements of an account's closed sessions. They
	// match the bounds on the receipts that those sessions left on their runners.
	closedRetention = 7 * 24 * time.Hour
	maxClosed       = 10_000
)

// A housekeeper deletes expired records, and those of removed accounts. Every server runs one. Each
// deletion is a compare-and-set, so the servers need not agree on which of them does it.
type housekeeper struct {
	state    *state.State
	copies   *copyStore
	receipts *receiptStore
	// isConnected reports whether a runner is connected to this server.
	isConnected func(runner string) bool
	now         func() time.Time
}

// run sweeps periodically until ctx ends.
func (h *housekeeper) run(ctx context.Context) {
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	for sweeps := 1; ; sweeps++ {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		err := h.state.Sync(ctx)
		if err == nil {
			err = h.sweep(ctx)
		}
		if err == nil && sweeps%sweepsPerCompaction == 0 {
			err = errors.Join(h.state.Compact(ctx), h.sweepOrphans(ctx))
		}
		if err != nil && ctx.Err() == nil {
			slog.Warn("old records were not removed", "error", err)
		}
	}
}

// prune deletes the records of a group that are unwanted. It skips any that has changed meanwhile.
func prune[T any](
	ctx context.Context,
	table *state.Table[T],
	group string,
	unwanted func(name string, row state.Row[T]) bool,
) error {
	for name, row := range table.In(group) {
		if unwanted(name, row) {
			if err := ignoreConflict(table.Delete(ctx, group, name, row.Rev)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h *housekeeper) sweep(ctx context.Context) error {
	accountIDs := slices.Concat(
		h.state.Placements.Groups(), h.state.Pins.Groups(), h.state.Files.Groups(), h.state.Secrets.Groups(),
		h.state.Copies.Groups(), h.state.Releases.Groups(), h.state.Reservations.Groups(),
	)
	slices.Sort(accountIDs)
	var err error
	for _, id := range slices.Compact(accountIDs) {
		err = errors.Join(err, h.sweepAccount(ctx, id))
	}
	serversErr := prune(ctx, h.state.Servers, "", func(_ string, row state.Row[state.Heartbeat]) bool {
		return time.Since(row.SeenAt) > sweepInterval
	})
	presenceErr := h.sweepPresence(ctx)
	for _, runner := range h.state.Leftovers.Groups() {
		err = errors.Join(err, prune(ctx, h.state.Leftovers, runner, func(_ string, row leftoverRow) bool {
			_, isRemoved := h.state.Removed.Get("", row.Value.Account)
			return isRemoved || row.Value.MustDelete && h.now().Sub(row.Value.At) > removedRetention
		}))
	}
	h.receipts.trim(ctx)
	return errors.Join(err, serversErr, presenceErr, h.sweepRunners(ctx))
}

// sweepPresence corrects the presence records which say that a runner is connected to this server when
// it is not, and deletes those of removed runners. A record says when its runner was last heard from,
// so it is kept until that runner's sessions have expired.
func (h *housekeeper) sweepPresence(ctx context.Context) (err error) {
	for runner, row := range h.state.Presence.In("") {
		_, registered := h.state.Runners.Get("", runner)
		switch {
		case h.isConnected(runner) || time.Since(row.SeenAt) <= sweepInterval:
		case row.Value.Server == h.state.ID:
			row.Value.Server = ""
			_, putErr := h.state.Presence.Put(ctx, "", runner, row.Value, row.Rev)
			err = errors.Join(err, ignoreConflict(putErr))
		case !registered && h.copies.fence.untilExpiry(runner) <= 0:
			err = errors.Join(err, ignoreConflict(h.state.Presence.Delete(ctx, "", runner, row.Rev)))
		}
	}
	return err
}

// sweepAccount deletes an account's expired attachments and closed placements. If the account has
// been removed, it deletes all that it has stored.
func (h *housekeeper) sweepAccount(ctx context.Context, id string) error {
	now := h.now()
	_, removed := h.state.Removed.Get("", id)
	for key, row := range h.state.Files.In(id) {
		if removed || now.Sub(time.UnixMilli(row.Value.CreatedAt)) > state.FileRetention {
			if err := ignoreConflict(h.state.RemoveFile(ctx, id, key, row.Rev)); err != nil {
				return err
			}
		}
	}
	cutoff := h.closedCutoff(id, now)
	placementsErr := prune(ctx, h.state.Placements, id, func(_ string, row placementRow) bool {
		return removed || (!row.Value.Open && row.Value.Card.UpdatedAt < cutoff)
	})
	pinsErr := prune(ctx, h.state.Pins, id, func(string, pinRow) bool { return removed })
	secretsErr := prune(ctx, h.state.Secrets, id, func(string, state.Row[secrets.Stored]) bool { return removed })
	releasesErr := prune(ctx, h.state.Releases, id, func(string, state.Row[state.Release]) bool { return removed })
	reservationsErr := prune(ctx, h.state.Reservations, id, func(_ string, row state.Row[state.Reservation]) bool {
		return isAbandoned(h.state, row)
	})
	return errors.Join(
		placementsErr,
		pinsErr,
		secretsErr,
		releasesErr,
		reservationsErr,
		h.sweepCopies(ctx, id, removed),
	)
}

// closedCutoff returns the time, in Unix milliseconds, before which an account's closed placements
// are deleted.
func (h *housekeeper) closedCutoff(accountID string, now time.Time) int64 {
	cutoff := now.Add(-closedRetention).UnixMilli()
	var closedAt []int64
	for _, row := range h.state.Placements.In(accountID) {
		if !row.Value.Open {
			closedAt = append(closedAt, row.Value.Card.UpdatedAt)
		}
	}
	if len(closedAt) <= maxClosed {
		return cutoff
	}
	slices.Sort(closedAt)
	return max(cutoff, closedAt[len(closedAt)-maxClosed])
}
