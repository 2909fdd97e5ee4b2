package trace

import (
	"cmp"
	"context"
	"io"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/trace/export"
)

// This file is behind context.tracing, whose trace is a part of the session's record. A context is named
// by its id, which is empty for the session's own.

// TracingOptions are those of a trace.
type TracingOptions struct {
	Title string `json:"title"`
	// WithPictures has a picture taken after each action.
	WithPictures bool `json:"withPictures"`
}

type tracingState struct {
	TracingOptions
	// since is an ID from before the trace's first step. It is zero between two chunks.
	since int64
}

// maxTraces bounds the contexts whose traces were started and not stopped.
const maxTraces = 32

var errNotTracing = api.Errorf(api.InvalidArgument, "Must start tracing first, with context.tracing.start()")

// StartTracing starts a context's trace. With isChunk it starts the next part of one.
func (r *Recorder) StartTracing(contextID string, options TracingOptions, isChunk bool) error {
	if !r.IsOn() || options.WithPictures && !r.pictures.isOn() {
		return api.Errorf(api.CapabilityUnsupported, "a trace is made from the session's record, and --record is %s. "+
			"The user can change that setting", r.options.Level)
	}
	since := r.options.Store.NextID()
	r.mu.Lock()
	defer r.mu.Unlock()
	state, isTracing := r.tracing[contextID]
	switch {
	case isChunk && !isTracing:
		return errNotTracing
	case isChunk:
		options = TracingOptions{cmp.Or(options.Title, state.Title), state.WithPictures}
	case isTracing:
		return api.Errorf(
			api.InvalidArgument,
			"Tracing has been already started. Stop it with context.tracing.stop({ path })",
		)
	case len(r.tracing) >= maxTraces:
		return api.Errorf(api.InvalidArgument, "%d traces were started and not stopped, which is the limit", maxTraces)
	}
	r.tracing[contextID] = tracingState{options, since}
	return nil
}

func (r *Recorder) isTracingWithPictures(contextID string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	state := r.tracing[contextID]
	return state.since != 0 && state.WithPictures
}

// StopTracing ends a context's trace or, with isChunk, its current part. If save is set, it gets a function
// that writes the zip file. The trace goes on if save fails.
func (r *Recorder) StopTracing(
	ctx context.Context,
	contextID string,
	isChunk bool,
	save func(write func(io.Writer) error) error,
) error {
	r.mu.Lock()
	state, isTracing := r.tracing[contextID]
	r.mu.Unlock()
	if save != nil {
		if state.since == 0 {
			return errNotTracing
		}
		if err := save(func(to io.Writer) error { return r.writeTrace(ctx, to, contextID, state) }); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.tracing, contextID)
	if isChunk && isTracing {
		r.tracing[contextID] = tracingState{TracingOptions: state.TracingOptions}
	}
	return nil
}

func (r *Recorder) writeTrace(ctx context.Context, to io.Writer, contextID string, state tracingState) error {
	r.Flush()
	record, err := export.Read(ctx, ownRecord(r.options), api.Ref{Session: r.options.Session}, state.since)
	if err != nil {
		return err
	}
	record.Session = cmp.Or(state.Title, record.Session)
	record.Steps = slices.DeleteFunc(record.Steps, func(step api.Step) bool {
		return step.Kind != api.StepAction || step.Action.Context != contextID
	})
	return export.Zip.Write(ctx, to, record)
}

// ownRecord implements export.Source.
type ownRecord Options

func (o ownRecord) Steps(_ context.Context, ref api.Ref, query api.StepQuery) (api.StepPage, error) {
	return o.Store.Read(ref.Session, query)
}

func (o ownRecord) Picture(_ context.Context, ref api.Ref, step int64) ([]byte, error) {
	return o.Store.Picture(ref.Session, step)
}
