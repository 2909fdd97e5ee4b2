package runner

import (
	"context"
	"log/slog"
	"math"
	"slices"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/files"
)

// This file has the methods of api.Operator that read a session's record and its files, whether or not it is open.

// nextStepTimeout is how long a reader of an unchanging record goes without an answer.
const nextStepTimeout = 10 * time.Second

func (o operator) Describe(ctx context.Context, ref api.Ref) (api.Record, error) {
	if _, err := o.findOrReopen(ctx, ref.Session); err != nil {
		return api.Record{}, err
	}
	card, err := o.cardOf(ctx, ref.Session)
	if err != nil {
		return api.Record{}, err
	}
	page, _ := o.Steps(ctx, ref, api.StepQuery{Limit: api.MaxActivity}) // the card is worth giving without them
	return api.Record{Card: card, Activity: api.ActivityOf(page.Steps)}, nil
}

func (o operator) Steps(ctx context.Context, ref api.Ref, query api.StepQuery) (api.StepPage, error) {
	o.awaitStep(ctx, ref.Session, query.Cursor)
	openingID := int64(math.MaxInt64)
	if s := o.find(ref.Session); s != nil {
		openingID = s.FlushRecord()
	}
	page, err := o.host.Steps.Read(ref.Session, query)
	for i := range page.Steps {
		if step := &page.Steps[i]; step.Outcome == api.OutcomeRunning && step.ID < openingID {
			step.Outcome = api.OutcomeError
			step.Result = "The runner ended while this call ran. Its finished actions are recorded, and its code is not."
		}
	}
	return page, err
}

// awaitStep returns once a session's record no longer has that cursor, or after nextStepTimeout.
func (r *Runner) awaitStep(ctx context.Context, id string, cursor int64) {
	ctx, cancel := context.WithTimeout(ctx, nextStepTimeout)
	defer cancel()
	for ctx.Err() == nil {
		current, changed := r.host.Steps.Cursor(id)
		if current != cursor {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func (o operator) Picture(ctx context.Context, ref api.Ref, entry int64) ([]byte, error) {
	if entry == 0 {
		s, err := o.openSession(ctx, ref, api.Credential{})
		if err != nil {
			return nil, err
		}
		return s.Thumbnail(ctx)
	}
	jpeg, err := o.host.Steps.Picture(ref.Session, entry)
	if jpeg == nil && err == nil {
		err = api.Errorf(api.SessionNotFound, "that screenshot is no longer kept")
	}
	return jpeg, err
}

// RemoveRecord leaves the card of a session that is open, whose record goes on from here.
func (o operator) RemoveRecord(ctx context.Context, ref api.Ref) error {
	s := o.find(ref.Session)
	if s != nil {
		s.FlushRecord()
	}
	existed, err := o.host.Steps.Remove(ref.Session)
	if err == nil {
		err = o.saveSession(ctx, ref.Session)
	}
	if card, _ := o.db.Card(ref.Session); card != nil && s == nil && err == nil {
		return o.db.DeleteCard(ref.Session)
	}
	if !existed && err == nil {
		return api.Errorf(api.SessionNotFound, "session %.300q has no record", ref.Session)
	}
	return err
}

func (o operator) Files(_ context.Context, ref api.Ref) (api.FileList, error) {
	list := api.FileList{Files: []api.SessionFile{}}
	for _, file := range o.host.Files(ref.Session, o.find(ref.Session)) {
		list.Files = append(list.Files, file.SessionFile)
	}
	return list, nil
}

func (o operator) FileChunk(_ context.Context, ref api.Ref, fileID string, offset int64) ([]byte, error) {
	all := o.host.Files(ref.Session, o.find(ref.Session))
	i := slices.IndexFunc(all, func(file files.Listed) bool { return file.ID == fileID })
	if i < 0 {
		return nil, api.ErrNoSuchFile
	}
	chunk, err := all[i].ReadChunk(offset)
	if err != nil {
		return nil, api.Errorf(api.NotFound, "that file cannot be read: %v", err)
	}
	return chunk, nil
}

func (r *Runner) pruneRecords() {
	if err := r.host.Steps.Prune(); err != nil {
		slog.Warn("old records were not removed", "error", err)
	}
}
