package browser

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"wheelhouse/internal/browser/outline"
	"wheelhouse/internal/browser/selector"
	"wheelhouse/internal/node"
)

const (
	snapshotPatience = 15 * time.Second
	// framePatience is short, so that a stuck advertisement does not cost the page around it.
	framePatience = 2 * time.Second
	maxFrameDepth = 8
	maxFrames     = 100
)

// A View says what a snapshot shows.
type View struct {
	// Format is "model" for snapshot(), "aria" for domSnapshot(), or "markdown".
	Format   string          `json:"format"`
	Full     bool            `json:"full"`
	Diff     bool            `json:"diff"`
	Find     *selector.Match `json:"find"`
	MaxChars int             `json:"maxChars"`
	URLs     bool            `json:"urls"`
}

// A sheet is one document's part of a snapshot, as the page script sends it.
type sheet struct {
	Text  []string `json:"text"`
	Depth []int    `json:"depth"`
	Flags []int    `json:"flags"`
	// Frames pairs the line of each iframe with its element's number.
	Frames [][2]int `json:"frames"`
	Title  string   `json:"title"`
}

// Snapshot describes the tab, or the query's element if it has steps.
func (t *Tab) Snapshot(ctx context.Context, q Query, view View) (string, error) {
	whole := len(q.Steps) == 0 && q.Frame == ""
	if view.Diff && (!whole || view.Find != nil) {
		return "", node.Errorf(node.InvalidArgument, "diff covers the whole page, so it cannot go with find or with a locator")
	}
	if view.MaxChars != 0 && view.MaxChars < outline.MinBudget {
		return "", node.Errorf(node.InvalidArgument, "maxChars must be at least %d", outline.MinBudget)
	}
	if q.Label == "" {
		q.Label = "the page"
	}
	var lines []outline.Line
	var title string
	err := t.retry(ctx, q, "read", func(ctx context.Context, s *spot, _ int) (err error) {
		lines, title, err = s.outline(withPatience(ctx, max(patienceOf(ctx), snapshotPatience)), view, &frameBudget{}, 0)
		return err
	})
	if err != nil {
		return "", err
	}
	switch view.Format {
	case "aria":
		return outline.Render(lines), nil
	case "markdown":
		return outline.Prose(lines, view.MaxChars), nil
	}

	header := fmt.Sprintf("url: %s\ntitle: %s\n", clip(t.Info().URL, 300), strconv.Quote(title))
	budget := view.MaxChars
	if budget == 0 && !view.Full {
		budget = outline.DefaultBudget
	}
	var last []outline.Line
	if whole && !view.URLs {
		t.context.update(func() { last, t.lastSnapshot = t.lastSnapshot, lines })
	}
	switch {
	case view.Find != nil:
		return outline.Found(header, lines, budget), nil
	case view.Diff && last != nil:
		return outline.Diff(header, last, lines, budget), nil
	}
	return outline.Fit(header, lines, budget), nil
}

// A frameBudget counts the frames that one snapshot has entered.
type frameBudget struct {
	mu    sync.Mutex
	spent int
}

func (b *frameBudget) spend() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent++
	return b.spent <= maxFrames
}

// outline returns the lines of the spot's document, with those of its frames in place.
func (s *spot) outline(ctx context.Context, view View, budget *frameBudget, depth int) ([]outline.Line, string, error) {
	// This first, quick exchange tells a stuck page from a large one.
	if err := s.tab.ready(ctx); err != nil {
		return nil, "", err
	}
	if err := s.tab.ping(withPatience(ctx, min(patienceOf(ctx), pagePatience)), s.session); err != nil {
		return nil, "", err
	}
	if _, err := s.findClosedRoots(ctx); err != nil {
		return nil, "", err
	}
	var got sheet
	measure := view.Format == "model" && view.Find == nil && (!view.Full || view.MaxChars != 0)
	if err := s.do(ctx, "snapshot", map[string]any{"format": view.Format, "measure": measure, "find": view.Find, "urls": view.URLs}, &got); err != nil {
		return nil, "", err
	}
	own := make([]outline.Line, len(got.Text))
	s.tab.context.update(func() {
		for i, text := range got.Text {
			own[i] = outline.Line{Text: s.expand(text), Depth: got.Depth[i], Flags: outline.Flags(got.Flags[i])}
		}
	})
	if len(got.Frames) == 0 {
		return own, got.Title, nil
	}

	inner := make([][]outline.Line, len(got.Frames))
	var reading sync.WaitGroup
	for i, at := range got.Frames {
		f, err := s.childAt(ctx, at[1])
		if err != nil {
			return nil, "", err
		}
		if f != nil {
			reading.Go(func() { inner[i] = s.tab.frameOutline(ctx, f, view, budget, depth+1) })
		}
	}
	reading.Wait()
	for i, at := range slices.Backward(got.Frames) {
		own = outline.Nest(own, at[0], inner[i], view.Format != "markdown")
	}
	return own, got.Title, context.Cause(ctx)
}

func (t *Tab) frameOutline(ctx context.Context, f *frame, view View, budget *frameBudget, depth int) []outline.Line {
	why := "there are too many frames"
	if depth <= maxFrameDepth && budget.spend() {
		ctx = withPatience(ctx, framePatience)
		world, err := t.world(ctx, f)
		var lines []outline.Line
		if err == nil {
			lines, _, err = (&spot{realm: world}).outline(ctx, view, budget, depth)
		}
		if err == nil {
			return lines
		}
		if why = "it is not responding"; errors.Is(err, errNavigated) {
			why = "it is loading"
		}
	}
	return []outline.Line{{Text: "… this frame is not shown: " + why}}
}

var scanMark = regexp.MustCompile(`\\u0001(\d+)\\u0002`)

// Scan returns one of ZCode's flat views of the main frame, as JSON: "visibleDom",
// or "elementsAt" a point. They are described in page/scan.ts.
func (t *Tab) Scan(ctx context.Context, op string, args map[string]any) (result string, err error) {
	if !slices.Contains([]string{"visibleDom", "elementsAt"}, op) {
		return "", node.Errorf(node.InvalidArgument, "there is no view %.40q", op)
	}
	err = t.inFrame(ctx, Query{}, "read", func(ctx context.Context, r *realm) error {
		if _, err := r.findClosedRoots(ctx); err != nil {
			return err
		}
		err := r.run(withPatience(ctx, snapshotPatience), op, args, &result)
		result = scanMark.ReplaceAllStringFunc(result, func(mark string) string {
			number, _ := strconv.Atoi(strings.TrimSuffix(mark[len(`\u0001`):], `\u0002`)) // the pattern allows only digits
			return r.refOf(number)
		})
		return err
	})
	return result, err
}
