// Package export writes a session's record in the forms that people take away.
//
//	record, err := export.Read(ctx, operator, ref, 0)
//	err = export.Script.Write(ctx, file, record)
//
// In every form, what came from a page or from a cell stays text.
package export

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/textutil"
)

// maxRecordBytes bounds the text of the steps that one export has. It keeps the newest.
const maxRecordBytes = 64 << 20

// A Source is the part of an api.Operator that has records.
type Source interface {
	Steps(ctx context.Context, ref api.Ref, query api.StepQuery) (api.StepPage, error)
	Picture(ctx context.Context, ref api.Ref, step int64) ([]byte, error)
}

// A Record is a session's steps, oldest first.
type Record struct {
	Session string     `json:"session"`
	Steps   []api.Step `json:"steps"`
	// IsCut is set if older steps were left out for their size.
	IsCut bool `json:"isCut,omitempty"`
	// Offline names the runners whose part of the record is missing.
	Offline []string `json:"offline,omitempty"`
	// AllOpenings has a script or a test repeat every opening of the session, and not only the last.
	AllOpenings bool `json:"-"`

	source Source
	ref    api.Ref
}

// Read returns the steps of a session's record whose IDs are above since.
func Read(ctx context.Context, source Source, ref api.Ref, since int64) (Record, error) {
	record := Record{Session: ref.Session, source: source, ref: ref}
	query := api.StepQuery{Everything: true, Limit: api.MaxStepsInPage}
	for bytes, hasMore := 0, true; hasMore && !record.IsCut; {
		page, err := source.Steps(ctx, ref, query)
		if err != nil {
			return record, err
		}
		record.Offline = page.Offline
		hasMore = page.More && len(page.Steps) > 0
		for _, step := range slices.Backward(page.Steps) {
			if step.ID <= since {
				hasMore = false
				break
			}
			record.Steps = append(record.Steps, step)
			query.Before = step.ID
			encoded, _ := json.Marshal(step) // plain data cannot fail
			bytes += len(encoded)
		}
		record.IsCut = hasMore && bytes > maxRecordBytes
	}
	slices.Reverse(record.Steps)
	if len(record.Steps) == 0 && record.Offline != nil {
		return record, api.Errorf(api.RunnerOffline, "%s", record.omissions()[0])
	}
	if len(record.Steps) == 0 && since == 0 {
		return record, api.Errorf(api.SessionNotFound, "session %.300q has no record. It never ran, or ran with "+
			"--record off, or its record was removed or has expired", ref.Session)
	}
	return record, nil
}

// pictureOf returns nil if the step has no picture, or has just lost it to the size limit.
func (r Record) pictureOf(ctx context.Context, step api.Step) ([]byte, error) {
	if !step.Picture {
		return nil, nil
	}
	jpeg, err := r.source.Picture(ctx, r.ref, step.ID)
	if api.HasCode(err, api.SessionNotFound) {
		return nil, nil
	}
	return jpeg, err
}

// actionsByCall returns the actions of each call, by the call's ID.
func (r Record) actionsByCall() map[int64][]api.Step {
	actions := map[int64][]api.Step{}
	for _, step := range r.Steps {
		if step.Kind == api.StepAction {
			actions[step.Parent] = append(actions[step.Parent], step)
		}
	}
	return actions
}

// A Format is one form of a record.
type Format struct {
	Name string
	// Suffix ends the name of its file.
	Suffix string
	Write  func(context.Context, io.Writer, Record) error
}

// The formats.
var (
	Script = Format{"script", ".js", writeScript}
	Test   = Format{"test", ".spec.js", writeTest}
	Zip    = Format{"zip", ".zip", writeZip}
	HTML   = Format{"html", ".html", writeHTML}
)

// FormatNamed returns one of the formats.
func FormatNamed(name string) (Format, error) {
	for _, format := range []Format{Script, Test, Zip, HTML} {
		if format.Name == name {
			return format, nil
		}
	}
	return Format{}, api.Errorf(api.InvalidArgument, "the format must be script, test, zip or html, not %.40q", name)
}

var headings = map[string]string{
	api.StepOpen: "Session opened", api.StepAsk: "Asked for a person", api.StepTake: "A person took over",
	api.StepLapse: "Control lapsed", api.StepGiveBack: "Handed back", api.StepDownload: "Download",
	api.StepTurn: "Turn ended", api.StepClose: "Session closed", api.StepGap: "Gap in the record",
	api.StepApproval: "Asked for approval", api.StepApproved: "Approved", api.StepDeclined: "Declined",
}

// headingOf names a step that has no parent.
func headingOf(step api.Step) string {
	if step.Kind == api.StepCall {
		firstLine, _, _ := strings.Cut(strings.TrimSpace(step.Code), "\n")
		return cmp.Or(step.Title, textutil.Ellipsize(firstLine, 100), "A cell")
	}
	if step.Title == "" {
		return headings[step.Kind]
	}
	return headings[step.Kind] + ": " + step.Title
}

// detailsOf returns a step's outcome and duration, if it has them.
func detailsOf(step api.Step) string {
	switch {
	case step.Outcome == api.OutcomeError:
		return fmt.Sprintf("failed, %d ms", step.DurationMs)
	case step.Outcome == api.OutcomeOK && step.Kind != api.StepDownload:
		return fmt.Sprintf("%d ms", step.DurationMs)
	case step.Outcome == api.OutcomeRunning:
		return "running"
	}
	return ""
}

// omissions says what a reader must know to be missing.
func (r Record) omissions() (sentences []string) {
	for _, runner := range r.Offline {
		sentences = append(sentences, fmt.Sprintf("The steps on runner %q are missing, because it is offline.", runner))
	}
	if r.IsCut {
		sentences = append(
			sentences,
			fmt.Sprintf("Older steps are left out, because the record is over %d MiB.", maxRecordBytes>>20),
		)
	}
	return sentences
}
