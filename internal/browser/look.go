package browser

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/outline"
)

const (
	// shortLookChars bounds the look that follows a failure, with its first line.
	shortLookChars = 1500
	// shortLookTime is how long that look may take.
	shortLookTime = 2 * time.Second
	maxStillItems = 3
)

// A look builds on the ones before it, but a cell may call look() only to wait, and never print
// it. So two histories are kept: of all looks, which the value of the next one builds on, and of
// those that a result held, which the next printed one builds on.
const (
	allLooks = iota
	printedLooks
	lookHistories
)

// lookMemory is what a session's looks have shown of its sites' menus.
type lookMemory struct {
	// mu also guards each tab's lastLooks.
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

func (l *Look) render(history int) string {
	memory := &l.tab.context.set.looks
	memory.mu.Lock()
	defer memory.mu.Unlock()
	return outline.Look(*l.page, &l.tab.lastLooks[history], &memory.menus[history])
}

// Print notes that a model will read the look. It returns the text to give it, which differs from
// Text if that leaves out what only an unprinted look had.
func (l *Look) Print() string {
	if l.page == nil {
		return l.Text
	}
	return l.render(printedLooks)
}

// Look waits until the page has settled, and describes what is new in it, or the query's element
// if it has steps. The query's timeout is that of the wait.
func (t *Tab) Look(ctx context.Context, q Query, view View) (*Look, error) {
	if err := view.check(q); err != nil {
		return nil, err
	}
	limit := limitOf(q.Timeout, settleTimeout)
	still, err := t.awaitSettled(ctx, limit)
	if err != nil {
		return nil, err
	}
	note := stillNote(still, limit)
	// Chromium holds back every command from the start of a navigation to its commit.
	if len(still) > 0 && locked(t.context, t.main.leaving) {
		return &Look{
			Text: note + "(the page cannot be read until its server answers. Look again, or leave with goto())",
		}, nil
	}

	view.Format = "model"
	view.compact = true
	top, err := t.readSheet(ctx, q, view)
	if err != nil {
		return nil, err
	}
	page := outline.Page{Header: t.header(top), Note: note, Lines: top.lines(true), Budget: view.budget()}
	switch {
	case view.Find != nil:
		return &Look{Text: outline.Found(page.Header+note, page.Lines, page.Budget)}, nil
	case !q.isWholePage() || view.URLs:
		return &Look{Text: outline.Whole(page)}, nil
	}
	page.Site, page.Document = hostOf(t.Info().URL), top.world.unique
	page.All = view.All || view.Full
	page.NoDiff = view.Diff != nil && !*view.Diff
	look := &Look{tab: t, page: &page}
	look.Text = look.render(allLooks)
	return look, nil
}

func stillNote(still []string, waited time.Duration) string {
	if len(still) == 0 {
		return ""
	}
	text := strings.Join(still[:min(len(still), maxStillItems)], "; ")
	if more := len(still) - maxStillItems; more > 0 {
		text += fmt.Sprintf("; and %d more", more)
	}
	return fmt.Sprintf("(still going on after %s: %s. Look again to wait longer)\n", seconds(waited), text)
}

// ShortLook describes the page in a few lines, to follow an error. It waits for nothing, and fails
// if the page cannot be read at once.
func (t *Tab) ShortLook(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, shortLookTime)
	defer cancel()
	if err := locked(t.context, t.knownObstruction); err != nil {
		return "", err
	}
	top, err := t.readSheet(ctx, Query{}, View{Format: "model", compact: true})
	if err != nil {
		return "", err
	}
	if len(top.Text) == 0 && t.Info().URL == blank {
		return "", api.Errorf(api.ExecutionError, "the tab is blank")
	}
	header := fmt.Sprintf("Tab %s now shows:\n%s", t.ID, t.header(top))
	return outline.Short(outline.Page{Header: header, Lines: top.lines(true), Budget: shortLookChars}), nil
}
