package browser

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/injected"
)

const (
	defaultTableRows = 1000
	// MaxTableRows is the most rows that one call may ask for.
	MaxTableRows = 100_000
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

// tableProgress is how far the injected script has got with collecting a table's rows.
type tableProgress struct {
	// Count is how many rows it has. Total is how many there are, or -1 if that is not known.
	Count      int  `json:"count"`
	Total      int  `json:"total"`
	IsEstimate bool `json:"isEstimate"`
	Done       bool `json:"done"`
	// Waits is set if the step did not scroll on, because some rows are still blank.
	Waits bool `json:"waits"`
}

type tableParams struct {
	// ID names one reading of a table.
	ID string `json:"id"`
}

type beginTableParams struct {
	tableParams
	MaxRows int `json:"maxRows"`
}

var (
	opBeginTable = injected.NewElementOp[beginTableParams, injected.None]("beginTable")
	// opStepTable collects the rows that are in the DOM, and scrolls on to the next.
	opStepTable = injected.NewOp[tableParams, tableProgress]("stepTable")
	opTableRows = injected.NewOp[tableParams, Table]("tableRows")
	// opEndTable scrolls the grid back to where it was.
	opEndTable = injected.NewOp[tableParams, injected.None]("endTable")
)

// ReadTable returns the first maxRows rows of the query's table or grid. Zero is the default. It
// scrolls a virtual grid to collect them, and then back. A notice says if there are more.
func (t *Tab) ReadTable(call Call, q Query, maxRows int) (table Table, err error) {
	maxRows = cmp.Or(maxRows, defaultTableRows)
	if maxRows < 1 || maxRows > MaxTableRows {
		return table, api.Errorf(api.InvalidArgument, "maxRows must be a whole number from 1 to %d", MaxTableRows)
	}
	if _, err := t.awaitSettled(call, settleTimeout); err != nil {
		return table, err
	}
	var progress tableProgress
	err = t.retry(call, q, "read the table", func(call Call, l *resolvedLocator) (err error) {
		table, progress, err = t.collectRows(call.withResponseTimeoutAtLeast(snapshotTimeout), l, maxRows)
		return err
	})
	if err != nil {
		return table, err
	}
	if text := progress.describeMissingRows(len(table.Rows), maxRows); text != "" {
		t.Notify(call, "%s", text)
	}
	if table.Blank > 0 {
		t.Notify(call, "%d of the rows that table() gave are blank. They may not have loaded.", table.Blank)
	}
	return table, nil
}

func (t *Tab) collectRows(call Call, l *resolvedLocator, maxRows int) (table Table, progress tableProgress, err error) {
	if _, err := l.findClosedShadowRoots(call); err != nil {
		return table, progress, err
	}
	reading := tableParams{t.context.set.NextID("table")}
	defer sendWithoutWaiting(l.executionContext, opEndTable, reading)
	scrolled := time.Now()
	if _, err := runOn(call, l, opBeginTable, beginTableParams{reading, maxRows}); err != nil {
		return table, progress, err
	}
	for !progress.Done && (progress.Count == 0 || !isNearDeadline(call)) {
		if err := t.awaitRows(call, scrolled, progress.Waits); err != nil {
			return table, progress, err
		}
		scrolled = time.Now()
		progress, err = run(call, l.executionContext, opStepTable, reading)
		if err != nil {
			return table, progress, err
		}
	}
	table, err = run(call, l.executionContext, opTableRows, reading)
	return table, progress, err
}

// isNearDeadline reports whether a cell has only enough time left to take what has been collected.
func isNearDeadline(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ok && time.Until(deadline) < tableReserve
}

// awaitRows waits for any rows that a grid has begun to fetch since it was scrolled.
func (t *Tab) awaitRows(call Call, scrolled time.Time, hasBlankRows bool) error {
	t.context.mu.Lock()
	// The scroll counts as an action, so that what an earlier wait gave up on does not hold this one.
	t.noteActionLocked(call.Actor, later(t.lastAction, scrolled))
	activity := t.networkActivityLocked(false)
	isFetching := len(activity.waitingFor) > 0 || activity.lastCause.After(t.lastAction)
	t.context.mu.Unlock()
	if !isFetching && !hasBlankRows {
		return nil
	}
	unsettled, err := t.awaitSettled(call, settleTimeout)
	if len(unsettled) > 0 {
		t.Notify(call, "table() went on while the page was still busy, so some rows may not have loaded.")
	}
	return err
}

// describeMissingRows returns "" if all the rows were given.
func (p tableProgress) describeMissingRows(given, maxRows int) string {
	total := "an unknown number"
	if p.Total >= 0 {
		total = strconv.Itoa(max(p.Total, p.Count))
	}
	if p.IsEstimate {
		total = "about " + total
	}
	switch {
	case p.Total >= 0 && given >= max(p.Total, p.Count):
		return ""
	case !p.Done:
		return fmt.Sprintf("table() gave only the first %d rows of %s, since the cell's time was running out. "+
			"Sort or filter the grid first, or raise timeout_ms.", given, total)
	case given == maxRows && p.Count < p.Total:
		return fmt.Sprintf("table() gave the first %d rows of %s. More are collected by scrolling, which is slow: "+
			"sort or filter the grid first, or raise maxRows.", given, total)
	case given == maxRows:
		return fmt.Sprintf("table() gave the first %d rows of %s. Raise maxRows for more.", given, total)
	}
	return fmt.Sprintf("table() gave only %d rows of %s: scrolling brought no more. "+
		"The rest may be on other pages of the table.", given, total)
}
