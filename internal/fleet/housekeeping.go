package fleet

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"wheelhouse/internal/fleet/state"
)

const (
	sweepEvery = time.Minute
	// closedLife and maxClosed bound an account's closed sessions, as their runners bound receipts.
	closedLife = 7 * 24 * time.Hour
	maxClosed  = 10_000
)

// keepHouse runs on every server. Each removal is a compare-and-set, so they need not agree on who does it.
func (f *Server) keepHouse() {
	ticker := time.NewTicker(sweepEvery)
	defer ticker.Stop()
	for sweeps := 1; ; sweeps++ {
		select {
		case <-ticker.C:
		case <-f.life.Done():
			return
		}
		err := f.state.Sync(f.life)
		if err == nil {
			err = f.sweep(f.life)
		}
		if err == nil && sweeps%60 == 0 {
			err = f.state.Compact(f.life)
		}
		if err != nil && f.life.Err() == nil {
			slog.Warn("old records were not removed", "error", err)
		}
	}
}

// prune removes the records of a group that are unwanted.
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

func (f *Server) sweep(ctx context.Context) (err error) {
	s := f.state
	for _, id := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Placements.Groups(), s.Pins.Groups(), s.Files.Groups())))) {
		err = errors.Join(err, f.sweepAccount(ctx, id))
	}
	return errors.Join(
		err,
		prune(
			ctx,
			s.Servers,
			"",
			func(_ string, row state.Row[state.Heartbeat]) bool { return time.Since(row.SeenAt) > sweepEvery },
		),
		prune(ctx, s.Presence, "", func(name string, row state.Row[state.Presence]) bool {
			_, known := s.Runners.Get("", name)
			f.mu.Lock()
			defer f.mu.Unlock()
			return (!known || row.Value.Server == s.ID) && f.bridges[name] == nil && time.Since(row.SeenAt) > sweepEvery
		}),
	)
}

func (f *Server) sweepAccount(ctx context.Context, id string) error {
	s, now := f.state, f.options.Now()
	_, removed := s.Removed.Get("", id)
	for key, row := range s.Files.In(id) {
		if removed || now.Sub(time.UnixMilli(row.Value.CreatedAt)) > state.FileRetention {
			if err := ignoreConflict(s.RemoveFile(ctx, id, key, row.Rev)); err != nil {
				return err
			}
		}
	}
	oldest := now.Add(-closedLife).UnixMilli()
	if rows := s.Placements.In(id); len(rows) > maxClosed {
		closed := slices.DeleteFunc(
			slices.Collect(maps.Values(rows)),
			func(row placement) bool { return row.Value.Open },
		)
		slices.SortFunc(
			closed,
			func(a, b placement) int { return cmp.Compare(b.Value.Card.UpdatedAt, a.Value.Card.UpdatedAt) },
		)
		if len(closed) > maxClosed {
			oldest = max(oldest, closed[maxClosed-1].Value.Card.UpdatedAt)
		}
	}
	return errors.Join(
		prune(ctx, s.Placements, id, func(_ string, row placement) bool {
			return removed || !row.Value.Open && row.Value.Card.UpdatedAt < oldest
		}),
		prune(ctx, s.Pins, id, func(string, state.Row[state.Pin]) bool { return removed }))
}
