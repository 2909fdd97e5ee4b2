package browser

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"wheelhouse/internal/api"
)

const (
	defaultTableRows = 1000
	maxTableRows     = 100_000
	// tableReserve is the time that a cell is left with, if a grid is too long to collect.
	tableReserve = 3 * time.Second
)

// A Table is the text of a table's cells, with a name for each column.
type Table struct {
	Columns []string   `json:"columns"`
	Rows    [][]string `json:"rows"`
	// Blank counts the rows of a virtual grid that have no content.
	Blank int `json:"blank"`
}

// tableProgress mirrors Progress in injected/table-reader.ts.
type tableProgress struct {
	Count      int  `json:"count"`
	Total      int  `json:"total"`
	IsEstimate bool `json:"isEstimate"`
	Done       bool `json:"done"`
	Waits      bool `json:"waits"`
}

// ReadTable returns the first maxRows rows of the query's table or grid; zero is the default.
// It scrolls a virtual grid to collect them, and then back. A notice says if there are more.
func (t *Tab) ReadTable(ctx context.Context, q Query, maxRows int) (table Table, err error) {
	maxRows = cmp.Or(maxRows, defaultTableRows)
	if maxRows < 1 || maxRows > maxTableRows {
		return table, api.Errorf(api.InvalidArgument, "maxRows must be a whole number from 1 to %d", maxTableRows)
	}
	if _, err := t.awaitSettled(ctx, settleTimeout); err != nil {
		return table, err
	}
	var progress tableProgress
	err = t.retry(ctx, q, "read the table", func(ctx context.Context, s *spot, _ int) error {
		ctx = withPatience(ctx, max(patienceOf(ctx), snapshotPatience))
		if _, err := s.findClosedRoots(ctx); err != nil {
			return err
		}
		id := map[string]any{"id": t.context.nextID("table")}
		defer func() { s.send("endTable", id).Forget() }()
		scrolled := time.Now()
		if err := s.do(ctx, "beginTable", map[string]any{"id": id["id"], "maxRows": maxRows}, nil); err != nil {
			return err
		}
		for progress = (tableProgress{}); !progress.Done && (progress.Count == 0 || !isNearDeadline(ctx)); {
			if err := t.awaitRows(ctx, scrolled, progress.Waits); err != nil {
				return err
			}
			scrolled = time.Now()
			if err := s.run(ctx, "stepTable", id, &progress); err != nil {
				return err
			}
		}
		return s.run(ctx, "tableRows", id, &table)
	})
	if err == nil {
		t.noteMissingRows(len(table.Rows), maxRows, progress)
	}
	if table.Blank > 0 {
		t.context.notify("%d of the rows that table() gave are blank. They may not have loaded.", table.Blank)
	}
	return table, err
}

// isNearDeadline reports whether a cell has only the time left to take what has been collected.
func isNearDeadline(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ok && time.Until(deadline) < tableReserve
}

// awaitRows waits for rows that a grid has begun to fetch since it was scrolled.
func (t *Tab) awaitRows(ctx context.Context, scrolled time.Time, hasBlankRows bool) error {
	isFetching := locked(t.context, func() bool {
		t.acted = later(t.acted, scrolled) // so that what an earlier wait gave up on does not hold this one
		a := t.networkActivityLocked(false)
		return len(a.waitingFor) > 0 || a.lastCause.After(t.acted)
	})
	if !isFetching && !hasBlankRows {
		return nil
	}
	still, err := t.awaitSettled(ctx, settleTimeout)
	if len(still) > 0 {
		t.context.notify("table() went on while the page was still busy, so some rows may not have loaded.")
	}
	return err
}

func (t *Tab) noteMissingRows(given, maxRows int, p tableProgress) {
	total := "an unknown number"
	if p.Total >= 0 {
		total = strconv.Itoa(max(p.Total, p.Count))
	}
	if p.IsEstimate {
		total = "about " + total
	}
	switch {
	case p.Total >= 0 && given >= max(p.Total, p.Count):
	case !p.Done:
		t.context.notify("table() gave only the first %d rows of %s, since the cell's time was running out. "+
			"Sort or filter the grid first, or raise timeout_ms.", given, total)
	case given == maxRows && p.Count < p.Total:
		t.context.notify("table() gave the first %d rows of %s. More are collected by scrolling, which is slow: "+
			"sort or filter the grid first, or raise maxRows.", given, total)
	case given == maxRows:
		t.context.notify("table() gave the first %d rows of %s. Raise maxRows for more.", given, total)
	default:
		t.context.notify(
			"table() gave only %d rows of %s: scrolling brought no more. The rest may be on other pages of the table.",
			given,
			total,
		)
	}
}
