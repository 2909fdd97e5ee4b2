package browser

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/outline"
)

const (
	// shortLookChars bounds the look that follows a failure, with its first line.
	shortLookChars   = 1500
	shortLookTimeout = 2 * time.Second
	// maxUnsettledItems bounds the things that a look names as still going on.
	maxUnsettledItems = 3
)

// A look leaves out what earlier looks showed. But a cell may call look() only to wait, and never print
// it. So two histories are kept. The value of a look builds on all looks, and the text that a model
// reads builds only on those that were printed.
const (
	allLooks = iota
	printedLooks
	lookHistories
)

// lookMemory is what a session's looks have shown of its sites' menus.
type lookMemory struct {
	// mu guards menus, and each tab's lastLooks.
	mu    sync.Mutex
	menus [lookHistories]outline.Menus
}

// A Look is the result of Tab.Look.
type Look struct {
	Text string

	tab *Tab
	// page is nil if Text does not depend on earlier looks.
	page *outline.Page
}

// render writes the look against one history, and adds it to that history.
func (l *Look) render(history int) string {
	memory := &l.tab.context.set.looks
	memory.mu.Lock()
	defer memory.mu.Unlock()
	return outline.Look(*l.page, &l.tab.lastLooks[history], &memory.menus[history])
}

// Print records that a model will read the look, and returns the text to give it. That differs from
// Text if Text leaves out something that only an unprinted look had.
func (l *Look) Print() string {
	if l.page == nil {
		return l.Text
	}
	return l.render(printedLooks)
}

// Look waits until the page has settled, and describes what is new in it. If the query has steps, it
// describes their element. The query's timeout is that of the wait.
func (t *Tab) Look(call Call, q Query, options SnapshotOptions) (*Look, error) {
	if err := options.check(q); err != nil {
		return nil, err
	}
	limit := durationOr(q.Timeout, settleTimeout)
	unsettled, err := t.awaitSettled(call, limit)
	if err != nil {
		return nil, err
	}
	note := unsettledNote(unsettled, limit)
	// A page takes no command from the start of a navigation until its commit.
	if len(unsettled) > 0 && locked(t.context, t.main.isLeaving) {
		const advice = "(the page cannot be read until its server answers. Look again, or leave with goto())"
		return &Look{Text: note + advice}, nil
	}

	options.Format = ModelFormat
	options.isCompact = true
	top, err := t.readSnapshot(call, q, options)
	if err != nil {
		return nil, err
	}
	page := outline.Page{Header: t.snapshotHeader(top), Note: note, Lines: top.lines(true), Budget: options.budget()}
	switch {
	case options.Find != nil:
		return &Look{Text: outline.Found(page.Header+note, page.Lines, page.Budget)}, nil
	case !q.isWholePage() || options.URLs:
		return &Look{Text: outline.Whole(page)}, nil
	}
	page.Site = hostOf(t.Info().URL)
	page.Document = top.context.world.ID()
	page.All = options.All || options.Full
	page.NoDiff = options.Diff != nil && !*options.Diff
	look := &Look{tab: t, page: &page}
	look.Text = look.render(allLooks)
	return look, nil
}

func unsettledNote(unsettled []string, waited time.Duration) string {
	if len(unsettled) == 0 {
		return ""
	}
	text := strings.Join(unsettled[:min(len(unsettled), maxUnsettledItems)], "; ")
	if more := len(unsettled) - maxUnsettledItems; more > 0 {
		text += fmt.Sprintf("; and %d more", more)
	}
	return fmt.Sprintf("(still going on after %s: %s. Look again to wait longer)\n", formatDuration(waited), text)
}

// ShortLook describes the page in a few lines, to follow an error. It waits for nothing, and fails if
// the page cannot be read at once.
func (t *Tab) ShortLook(call Call) (string, error) {
	ctx, cancel := context.WithTimeout(call, shortLookTimeout)
	defer cancel()
	if err := locked(t.context, t.knownObstructionLocked); err != nil {
		return "", err
	}
	top, err := t.readSnapshot(call.WithContext(ctx), Query{}, SnapshotOptions{Format: ModelFormat, isCompact: true})
	if err != nil {
		return "", err
	}
	if len(top.Text) == 0 && t.Info().URL == driver.BlankURL {
		return "", api.Errorf(api.ExecutionError, "the tab is blank")
	}
	header := fmt.Sprintf("Tab %s now shows:\n%s", t.ID, t.snapshotHeader(top))
	return outline.Short(outline.Page{Header: header, Lines: top.lines(true), Budget: shortLookChars}), nil
}
