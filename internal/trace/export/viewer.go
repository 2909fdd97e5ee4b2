package export

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"crypto/sha1" //nolint:gosec // the format names a file by this hash
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image/jpeg"
	"io"
	"math"
	"os"
	"runtime"
	"strings"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/jscode"
)

// This file writes a trace for Playwright's viewer. Its format is a zip file with one JSON event on each line
// of trace.trace. The record has no DOM, so each snapshot is a page that holds only a picture.

// traceVersion is the newest that Playwright has frozen. A viewer upgrades older ones, and refuses newer ones.
const traceVersion = 8

type event = map[string]any

type traceWriter struct {
	record  Record
	archive *zip.Writer
	// events writes a temporary file, since the archive can take trace.trace only after the last picture.
	events *json.Encoder
	err    error
	// start is the time of the first step, in milliseconds since 1970.
	start   int64
	written map[string]bool
}

func writeZip(ctx context.Context, to io.Writer, record Record) error {
	w := &traceWriter{
		record:  record,
		archive: zip.NewWriter(to),
		written: map[string]bool{},
		start:   time.Now().UnixMilli(),
	}
	for _, step := range record.Steps {
		w.start = min(w.start, step.At)
	}
	spooled, err := os.CreateTemp("", "wheelhouse-trace-")
	if err != nil {
		return err
	}
	defer os.Remove(spooled.Name())
	defer spooled.Close()
	w.events = json.NewEncoder(spooled)
	w.add(event{
		"type": "context-options", "version": traceVersion, "origin": "library", "browserName": "chromium",
		"platform": runtime.GOOS, "wallTime": w.start, "monotonicTime": w.timeOf(w.start), "sdkLanguage": "javascript",
		"title": record.Session, "options": event{},
	})
	if err := w.addSteps(ctx, withGroups(record.Steps)); err != nil {
		return err
	}
	file, err := w.archive.Create("trace.trace")
	if err == nil {
		_, err = io.Copy(file, io.NewSectionReader(spooled, 0, math.MaxInt64))
	}
	return cmp.Or(w.err, err, w.archive.Close())
}

func (w *traceWriter) add(events ...event) {
	for _, each := range events {
		w.err = cmp.Or(w.err, w.events.Encode(each))
	}
}

// withGroups makes each group of context.tracing a call, whose actions are those up to the group's end.
func withGroups(steps []api.Step) (grouped []api.Step) {
	var open []int
	for _, step := range steps {
		isGroup := step.Action != nil && step.Action.On == api.OnGroup
		for _, i := range open {
			grouped[i].DurationMs = step.At + step.DurationMs - grouped[i].At
		}
		if len(open) > 0 && step.Kind == api.StepAction {
			step.Parent = grouped[open[len(open)-1]].ID
		}
		switch {
		case !isGroup:
			grouped = append(grouped, step)
		case len(step.Action.Args) > 0:
			step.Kind, step.Title = api.StepCall, jscode.Text(step.Action.Args[0])
			open, grouped = append(open, len(grouped)), append(grouped, step)
		default:
			open = open[:max(0, len(open)-1)]
		}
	}
	return grouped
}

func (w *traceWriter) addSteps(ctx context.Context, steps []api.Step) error {
	added := map[int64]bool{}
	for _, step := range steps {
		if step.Kind == api.StepAnswer || step.Kind == api.StepTurn {
			continue
		}
		added[step.ID] = true
		if err := w.addStep(ctx, step, added[step.Parent]); err != nil {
			return err
		}
	}
	return nil
}

// timeOf returns a time on the trace's own clock, on which zero would mean none.
func (w *traceWriter) timeOf(at int64) int64 { return at - w.start + 1 }

func callID(step int64) string { return fmt.Sprint("call@", step) }

// pageID is that of every picture, since the record has only the last tab of each call.
const pageID = "page@1"

func (w *traceWriter) addStep(ctx context.Context, step api.Step, hasParent bool) error {
	id, end := callID(step.ID), w.timeOf(step.At+step.DurationMs)
	before := event{
		"type": "before", "callId": id, "startTime": w.timeOf(step.At), "pageId": pageID,
		"class": "Tracing", "method": "tracingGroup", "title": headingOf(step), "params": event{},
	}
	if step.Code != "" {
		before["params"] = event{"code": step.Code}
	}
	if step.Kind == api.StepAction {
		before["class"], before["method"], before["title"] = "Page", step.Action.Method, step.Title
		before["params"] = event{"address": step.URL}
	}
	// The viewer replaces a name in braces with that parameter, which is then shown as it is.
	if title := before["title"].(string); strings.Contains(title, "{") {
		before["params"].(event)["text"], before["title"] = title, "{text}"
	}
	if hasParent {
		before["parentId"] = callID(step.Parent)
	}
	after := event{"type": "after", "callId": id, "endTime": end}
	if step.Outcome == api.OutcomeError {
		after["error"] = event{"name": "Error", "message": step.Result}
	} else if step.Result != "" {
		after["result"] = event{"text": step.Result}
	}
	picture, err := w.record.pictureOf(ctx, step)
	if picture == nil {
		w.add(before, after)
		return err
	}
	after["afterSnapshot"] = "after@" + id
	w.add(before, after)
	return w.addPicture(step, picture, end)
}

func (w *traceWriter) addPicture(step api.Step, picture []byte, at int64) error {
	size, err := jpeg.DecodeConfig(bytes.NewReader(picture))
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%x.jpeg", sha1.Sum(picture)) //nolint:gosec // see the import
	image := []any{"IMG", event{
		"src": "data:image/jpeg;base64," + base64.StdEncoding.EncodeToString(picture), "style": "display: block",
	}}
	id := callID(step.ID)
	w.add(
		event{
			"type":      "screencast-frame",
			"pageId":    pageID,
			"sha1":      name,
			"width":     size.Width,
			"height":    size.Height,
			"timestamp": at,
		},
		event{"type": "frame-snapshot", "snapshot": event{
			"snapshotName": "after@" + id, "callId": id, "pageId": pageID, "frameId": "frame@1", "frameUrl": step.URL,
			"doctype": "html", "html": []any{"HTML", event{}, []any{"BODY", event{"style": "margin: 0"}, image}},
			"viewport": event{"width": size.Width, "height": size.Height}, "timestamp": at, "collectionTime": 0,
			"resourceOverrides": []any{}, "isMainFrame": true,
		}},
	)
	if w.written[name] {
		return nil
	}
	w.written[name] = true
	file, err := w.archive.CreateHeader(&zip.FileHeader{Name: "resources/" + name, Method: zip.Store})
	if err == nil {
		_, err = file.Write(picture)
	}
	return err
}
