package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/outline"
	"wheelhouse/internal/browser/selector"
	"wheelhouse/internal/task"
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
	Diff     *bool           `json:"diff"`
	Find     *selector.Match `json:"find"`
	MaxChars int             `json:"maxChars"`
	URLs     bool            `json:"urls"`
	// All has a look show what earlier ones did too.
	All bool `json:"all"`

	// compact asks for the shorter lines of a look.
	compact bool
}

// A sheet is one document's part of a snapshot, as the page script sends it.
type sheet struct {
	Text  []string `json:"text"`
	Depth []int    `json:"depth"`
	Flags []int    `json:"flags"`
	// Frames pairs the line of each iframe with its element's number.
	Frames [][2]int `json:"frames"`
	Title  string   `json:"title"`
	// Modal describes the dialog that covers the part that was asked for.
	Modal string `json:"modal"`

	world *realm
	inner []*sheet // for each of Frames; nil if it has no document
}

func (q Query) isWholePage() bool { return len(q.Steps) == 0 && q.Frame == "" }

func (v View) wantsDiff() bool { return v.Diff != nil && *v.Diff }

func (v View) check(q Query) error {
	if v.wantsDiff() && (!q.isWholePage() || v.Find != nil) {
		return api.Errorf(
			api.InvalidArgument,
			"diff covers the whole page, so it cannot go with find or with a locator",
		)
	}
	if v.MaxChars != 0 && v.MaxChars < outline.MinBudget {
		return api.Errorf(api.InvalidArgument, "maxChars must be at least %d", outline.MinBudget)
	}
	return nil
}

// budget is the most characters to show, or zero for no limit.
func (v View) budget() int {
	if v.MaxChars == 0 && !v.Full {
		return outline.DefaultBudget
	}
	return v.MaxChars
}

// Snapshot describes the tab, or the query's element if it has steps.
func (t *Tab) Snapshot(ctx context.Context, q Query, view View) (string, error) {
	if err := view.check(q); err != nil {
		return "", err
	}
	loading := t.awaitAftermath(ctx)
	top, err := t.readSheet(ctx, q, view)
	if err != nil {
		return "", err
	}
	lines := top.lines(view.Format != "markdown")
	switch view.Format {
	case "aria":
		return outline.Render(lines), nil
	case "markdown":
		return top.modalNote() + outline.Prose(lines, view.MaxChars), nil
	}

	header := t.header(top)
	if loading > 0 {
		header += "(the page is still fetching, so more may come)\n"
	}
	var last []outline.Line
	if q.isWholePage() && !view.URLs {
		t.context.update(func() { last, t.lastSnapshot = t.lastSnapshot, lines })
	}
	switch {
	case view.Find != nil:
		return outline.Found(header, lines, view.budget()), nil
	case view.wantsDiff() && last != nil:
		return outline.Diff(header, last, lines, view.budget()), nil
	}
	return outline.Fit(header, lines, view.budget()), nil
}

func (t *Tab) header(top *sheet) string {
	return fmt.Sprintf("url: %s\ntitle: %s\n", clip(t.Info().URL, 300), strconv.Quote(top.Title)) + top.modalNote()
}

// readSheet reads the tab, or the query's element if it has steps.
func (t *Tab) readSheet(ctx context.Context, q Query, view View) (top *sheet, err error) {
	if q.Label == "" {
		q.Label = "the page"
	}
	err = t.retry(ctx, q, "read", func(ctx context.Context, s *spot, _ int) (err error) {
		// This first, quick exchange tells a stuck page from a large one.
		if _, err := s.findClosedRoots(ctx); err != nil {
			return err
		}
		top, err = s.sheet(withPatience(ctx, max(patienceOf(ctx), snapshotPatience)), view, new(atomic.Int32), 0)
		if err != nil || view.Format == "aria" {
			return err
		}
		top.Modal = s.withRefs(top.Modal)
		return s.climb(ctx, func(parent *realm, owner int) error {
			var modal string
			err := parent.run(ctx, "modalOverFrame", map[string]any{"owner": owner}, &modal)
			top.Modal = cmp.Or(top.Modal, parent.withRefs(modal))
			return err
		})
	})
	return top, err
}

// modalNote says that a modal covers the sheet's part, if one does.
func (s *sheet) modalNote() string {
	if s.Modal == "" {
		return ""
	}
	return fmt.Sprintf("(this part is behind a modal dialog, which must be closed first: %s)\n", s.Modal)
}

// sheet reads the spot's document and, side by side, its frames. Entered counts those of the whole snapshot.
func (s *spot) sheet(ctx context.Context, view View, entered *atomic.Int32, depth int) (*sheet, error) {
	got := &sheet{world: s.realm}
	measure := view.Format == "model" && view.Find == nil && (!view.Full || view.MaxChars != 0)
	rooted := locked(s.tab.context, func() bool { return s.rooted })
	args := map[string]any{
		"rooted": rooted, "format": view.Format, "measure": measure, "find": view.Find, "urls": view.URLs,
		"compact": view.compact, "unabridged": view.All || view.Full || view.Find != nil,
	}
	if err := s.do(ctx, "snapshot", args, got); err != nil {
		return nil, err
	}
	got.inner = make([]*sheet, len(got.Frames))
	var reading task.Group
	defer reading.Wait()
	for i, at := range got.Frames {
		f, err := s.childAt(ctx, at[1])
		if err != nil {
			return nil, err
		}
		if f != nil {
			got.inner[i] = unreadFrame("wheelhouse failed inside") // which stays if reading it panics
			reading.Go(
				func() { got.inner[i] = s.tab.frameSheet(withPatience(ctx, framePatience), f, view, entered, depth+1) },
			)
		}
	}
	return got, nil
}

// frameSheet never fails: a frame that cannot be read gets a line that says why.
func (t *Tab) frameSheet(ctx context.Context, f *frame, view View, entered *atomic.Int32, depth int) (got *sheet) {
	why := "there are too many frames"
	if depth <= maxFrameDepth && entered.Add(1) <= maxFrames {
		world, err := t.world(ctx, f)
		if err == nil {
			_, err = world.findClosedRoots(ctx)
		}
		if err == nil {
			got, err = (&spot{realm: world}).sheet(withPatience(ctx, snapshotPatience), view, entered, depth)
		}
		if err == nil {
			return got
		}
		why = "it is not responding"
		if errors.Is(err, errNavigated) {
			why = "it is loading"
		}
	}
	return unreadFrame(why)
}

func unreadFrame(why string) *sheet {
	return &sheet{Text: []string{"… this frame is not shown: " + why}, Depth: []int{0}, Flags: []int{0}}
}

// lines puts each frame's lines in place, and hands out refs in reading order.
// It takes the lock for one line at a time: the goroutine that reads the browser's events needs
// the lock too, and serves every session in that browser.
func (s *sheet) lines(indent bool) []outline.Line {
	lines := make([]outline.Line, 0, len(s.Text))
	next := 0
	for i, text := range s.Text {
		if s.world != nil {
			text = s.world.withRefs(text)
		}
		lines = append(lines, outline.Line{Text: text, Depth: s.Depth[i], Flags: outline.Flags(s.Flags[i])})
		if next < len(s.Frames) && s.Frames[next][0] == i {
			if inner := s.inner[next]; inner != nil {
				lines = outline.Nest(lines, inner.lines(indent), indent)
			}
			next++
		}
	}
	return lines
}

var scanMark = regexp.MustCompile(`\\u0001(\d+)\\u0002`)

// Scan returns one of ZCode's flat views of the main frame, as JSON: "visibleDom",
// or "elementsAt" a point. They are described in injected/scan.ts.
func (t *Tab) Scan(ctx context.Context, op string, args map[string]any) (result string, err error) {
	if !slices.Contains([]string{"visibleDom", "elementsAt"}, op) {
		return "", api.Errorf(api.InvalidArgument, "there is no view %.40q", op)
	}
	err = t.inFrame(ctx, Query{}, "read", func(ctx context.Context, r *realm) error {
		if _, err := r.findClosedRoots(ctx); err != nil {
			return err
		}
		err := r.run(withPatience(ctx, snapshotPatience), op, args, &result)
		result = scanMark.ReplaceAllStringFunc(result, func(mark string) string {
			number, _ := strconv.Atoi(
				strings.TrimSuffix(mark[len(`\u0001`):], `\u0002`),
			) // the pattern allows only digits
			return r.refOf(number)
		})
		return err
	})
	return result, err
}
