package browser

import (
	"fmt"
	"strconv"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/outline"
	"wheelhouse/internal/browser/selector"
)

const (
	// snapshotTimeout is how long a large page may take to be read.
	snapshotTimeout = 15 * time.Second
	// iframeTimeout is short, so that a stuck advertisement does not cost the page around it.
	iframeTimeout = 2 * time.Second
	maxFrameDepth = 8
	maxFrames     = 100
)

// A SnapshotFormat is a way to write a page as text.
type SnapshotFormat string

// The formats.
const (
	// ModelFormat is that of page.snapshot() and page.look().
	ModelFormat SnapshotFormat = "model"
	// ARIAFormat is that of Playwright's ARIA snapshots.
	ARIAFormat     SnapshotFormat = "aria"
	MarkdownFormat SnapshotFormat = "markdown"
)

// Values implements injected.Enum.
func (SnapshotFormat) Values() []string {
	return []string{string(ModelFormat), string(ARIAFormat), string(MarkdownFormat)}
}

// SnapshotOptions say what a snapshot or a look shows.
type SnapshotOptions struct {
	Format SnapshotFormat `json:"format"`
	// Full removes the limit on length.
	Full bool `json:"full"`
	// Diff shows only what has changed. Nil is false for a snapshot, and true for a look.
	Diff     *bool           `json:"diff"`
	Find     *selector.Match `json:"find"`
	MaxChars int             `json:"maxChars"`
	URLs     bool            `json:"urls"`
	// All has a look also show what earlier looks did.
	All bool `json:"all"`

	// isCompact asks for the shorter lines of a look.
	isCompact bool
}

func (o SnapshotOptions) wantsDiff() bool { return o.Diff != nil && *o.Diff }

func (o SnapshotOptions) check(q Query) error {
	if o.wantsDiff() && (!q.isWholePage() || o.Find != nil) {
		return api.Errorf(
			api.InvalidArgument,
			"diff covers the whole page, so it cannot go with find or with a locator",
		)
	}
	if o.MaxChars != 0 && o.MaxChars < outline.MinBudget {
		return api.Errorf(api.InvalidArgument, "maxChars must be at least %d", outline.MinBudget)
	}
	return nil
}

// budget is the most characters to show, or zero for no limit.
func (o SnapshotOptions) budget() int {
	if o.MaxChars == 0 && !o.Full {
		return outline.DefaultBudget
	}
	return o.MaxChars
}

// Snapshot describes the tab or, if the query has steps, its element.
func (t *Tab) Snapshot(call Call, q Query, options SnapshotOptions) (string, error) {
	if err := options.check(q); err != nil {
		return "", err
	}
	isFetching := t.awaitFetchesOfLastAction(call)
	top, err := t.readSnapshot(call, q, options)
	if err != nil {
		return "", err
	}
	lines := top.lines(options.Format != MarkdownFormat)
	switch options.Format {
	case ARIAFormat:
		return outline.Render(lines), nil
	case MarkdownFormat:
		return top.modalNote() + outline.Prose(lines, options.MaxChars), nil
	}

	header := t.snapshotHeader(top)
	if isFetching {
		header += "(the page is still fetching, so more may come)\n"
	}
	var previous []outline.Line
	if q.isWholePage() && !options.URLs {
		t.context.mu.Lock()
		previous = t.lastSnapshot
		t.lastSnapshot = lines
		t.context.mu.Unlock()
	}
	switch {
	case options.Find != nil:
		return outline.Found(header, lines, options.budget()), nil
	case options.wantsDiff() && previous != nil:
		return outline.Diff(header, previous, lines, options.budget()), nil
	}
	return outline.Fit(header, lines, options.budget()), nil
}

func (t *Tab) snapshotHeader(top *documentSnapshot) string {
	return fmt.Sprintf("url: %s\ntitle: %s\n", shortURL(t.Info().URL), strconv.Quote(top.Title)) +
		t.toolsLine() + top.modalNote()
}
