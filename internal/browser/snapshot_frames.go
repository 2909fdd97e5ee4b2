package browser

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
	"wheelhouse/internal/browser/outline"
	"wheelhouse/internal/browser/selector"
	"wheelhouse/internal/task"
)

// This file reads each of a tab's documents, and joins them into the lines of one snapshot.

type snapshotParams struct {
	Format SnapshotFormat `json:"format"`
	// HasShadowRoots is set if the document may have a shadow root with an element in it.
	HasShadowRoots bool `json:"hasShadowRoots"`
	// Measure marks the lines that are in the viewport, which a snapshot that is cut keeps first.
	Measure bool            `json:"measure"`
	Find    *selector.Match `json:"find"`
	URLs    bool            `json:"urls"`
	// Compact is set for a look, whose lines are shorter and may have several refs.
	Compact bool `json:"compact"`
	// Unabridged is set if a look must list every option and name.
	Unabridged bool `json:"unabridged"`
}

// A documentSnapshot is one document's part of a snapshot. Its lines come as three columns, which are
// much quicker to parse than a list of objects.
type documentSnapshot struct {
	Text  []string `json:"text"`
	Depth []int    `json:"depth"`
	// Flags has the outline.Flags of each line.
	Flags []int `json:"flags"`
	// Frames pairs the line of each iframe with its element's number.
	Frames [][2]int `json:"frames"`
	Title  string   `json:"title"`
	// Modal describes the modal dialog that covers the part that was asked for, if one does.
	Modal string `json:"modal"`

	// context is nil for a frame that could not be read.
	context *executionContext
	// inner has the snapshot of each of Frames, or nil for one that has no document.
	inner []*documentSnapshot
}

type iframeParams struct {
	// Owner is the number of an iframe element.
	Owner int `json:"owner"`
}

var (
	opSnapshot = injected.NewElementOp[snapshotParams, *documentSnapshot]("snapshot")
	// opModalOverFrame describes the modal dialog that covers an iframe, or returns "".
	opModalOverFrame = injected.NewOp[iframeParams, string]("modalOverFrame")
)

// readSnapshot reads the tab or, if the query has steps, its element.
func (t *Tab) readSnapshot(call Call, q Query, options SnapshotOptions) (top *documentSnapshot, err error) {
	q.Label = cmp.Or(q.Label, "the page")
	err = t.retry(call, q, "read", func(call Call, l *resolvedLocator) (err error) {
		// This first, quick exchange tells a stuck page from a large one.
		if _, err := l.findClosedShadowRoots(call); err != nil {
			return err
		}
		reader := &snapshotReader{tab: t, options: options}
		top, err = reader.readDocument(call.withResponseTimeoutAtLeast(snapshotTimeout), l, 0)
		if err != nil || options.Format == ARIAFormat {
			return err
		}

		top.Modal = l.withRefs(top.Modal)
		iframes, err := l.enclosingIframes(call)
		for _, iframe := range iframes {
			modal, err := run(call, iframe.context, opModalOverFrame, iframeParams{iframe.number})
			if err != nil {
				return err
			}
			top.Modal = cmp.Or(top.Modal, iframe.context.withRefs(modal))
		}
		return err
	})
	return top, err
}

// A snapshotReader reads the documents of one snapshot.
type snapshotReader struct {
	tab        *Tab
	options    SnapshotOptions
	framesRead atomic.Int32
}

// readDocument reads a locator's document, and then all its iframes at once.
func (r *snapshotReader) readDocument(call Call, l *resolvedLocator, depth int) (*documentSnapshot, error) {
	o := r.options
	snapshot, err := runOn(call, l, opSnapshot, snapshotParams{
		Format:         o.Format,
		HasShadowRoots: l.world.HasShadowRoots(),
		Measure:        o.Format == ModelFormat && o.Find == nil && o.budget() != 0,
		Find:           o.Find,
		URLs:           o.URLs,
		Compact:        o.isCompact,
		Unabridged:     o.All || o.Full || o.Find != nil,
	})
	if err != nil {
		return nil, err
	}
	snapshot.context = l.executionContext
	snapshot.inner = make([]*documentSnapshot, len(snapshot.Frames))

	var reading task.Group
	defer reading.Wait()
	for i, lineAndElement := range snapshot.Frames {
		f, err := l.frameInside(call, lineAndElement[1])
		if err != nil {
			return nil, err
		}
		if f != nil {
			snapshot.inner[i] = unreadFrame("wheelhouse failed inside") // this stays if the reading panics
			reading.Go(func() { snapshot.inner[i] = r.readIframe(call, f, depth+1) })
		}
	}
	return snapshot, nil
}

// readIframe never fails. A frame that cannot be read gets a line that says why.
func (r *snapshotReader) readIframe(call Call, f *frame, depth int) *documentSnapshot {
	if depth > maxFrameDepth || r.framesRead.Add(1) > maxFrames {
		return unreadFrame("there are too many frames")
	}
	briefly := call.withResponseTimeout(iframeTimeout)
	ec, err := r.tab.isolatedContext(briefly, f)
	if err == nil {
		_, err = ec.findClosedShadowRoots(briefly)
	}
	var snapshot *documentSnapshot
	if err == nil {
		snapshot, err = r.readDocument(
			call.withResponseTimeout(snapshotTimeout),
			&resolvedLocator{executionContext: ec},
			depth,
		)
	}
	switch {
	case errors.Is(err, driver.ErrNavigated):
		return unreadFrame("it is loading")
	case err != nil:
		return unreadFrame("it is not responding")
	}
	return snapshot
}

func unreadFrame(why string) *documentSnapshot {
	return &documentSnapshot{Text: []string{"… this frame is not shown: " + why}, Depth: []int{0}, Flags: []int{0}}
}

// modalNote says that a modal dialog covers the snapshot's part of the page, if one does.
func (s *documentSnapshot) modalNote() string {
	if s.Modal == "" {
		return ""
	}
	return fmt.Sprintf("(this part is behind a modal dialog, which must be closed first: %s)\n", s.Modal)
}

// lines puts each iframe's lines in their place, and hands out refs in reading order. It takes the
// mutex for one line at a time, so that a large page does not hold up the session's events.
func (s *documentSnapshot) lines(indent bool) []outline.Line {
	lines := make([]outline.Line, 0, len(s.Text))
	nextFrame := 0
	for i, text := range s.Text {
		if s.context != nil {
			text = s.context.withRefs(text)
		}
		lines = append(lines, outline.Line{Text: text, Depth: s.Depth[i], Flags: outline.Flags(s.Flags[i])})
		if nextFrame < len(s.Frames) && s.Frames[nextFrame][0] == i {
			if inner := s.inner[nextFrame]; inner != nil {
				lines = outline.Nest(lines, inner.lines(indent), indent)
			}
			nextFrame++
		}
	}
	return lines
}
