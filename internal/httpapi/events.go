package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"strconv"
	"time"

	"wheelhouse/internal/api"
)

// This file has the routes that stream events, and the sources of those events.

const (
	// eventPollInterval is for what has no change to wait for: the list, and a session that is not open.
	eventPollInterval = time.Second
	// stepsPerReading is how many of the newest steps are read after a change.
	stepsPerReading = 30
)

// A stepGap says that a stream left out the steps between two ids. The route of the record has them.
type stepGap struct {
	After  int64 `json:"after"`
	Before int64 `json:"before"`
}

func (a *handlers) eventRoutes() []Route {
	ofList := Events{"sessions": api.Listing{}, failureEvent: api.Error{}}
	ofSession := Events{
		"step": api.Step{}, "gap": stepGap{}, "scene": api.Scene{}, "approvals": api.ApprovalList{},
		failureEvent: api.Error{},
	}
	query := map[string]string{"cursor": "the id of the last event received; the Last-Event-ID header overrides it"}
	return []Route{
		get("followSessions", "/api/app/events", "Follow the list of sessions, as server-sent events",
			nil, ofList, a.asViewer(a.followSessions)),
		get("followSession", Session+"/events", "Follow a session's steps, scene and approvals, as server-sent events",
			query, ofSession, a.asViewer(a.followSession)),
	}
}

func (a *handlers) followSessions(w http.ResponseWriter, r *http.Request) {
	serveEvents(w, r, listSource(api.OperatorOf(a.serviceFor(r))))
}

func (a *handlers) followSession(w http.ResponseWriter, r *http.Request) {
	text := cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("cursor"), "0")
	after, err := strconv.ParseInt(text, 10, 64)
	if err != nil || after < 0 {
		Fail(w, api.Errorf(api.InvalidArgument, "the cursor must be the id of an event, not %.40q", text))
		return
	}
	operator, ref := api.OperatorOf(a.serviceFor(r)), api.Ref{Session: r.PathValue("id")}
	steps := &stepFollower{operator: operator, ref: ref, finished: after}
	serveEvents(w, r, steps.sendChanges, sceneSource(operator, ref), approvalSource(operator, ref))
}

// pauseAfter returns the pause after a reading that gave that cursor. With a cursor, the next reading
// itself waits for a change.
func pauseAfter[T int64 | uint64](cursor T) time.Duration {
	if cursor == 0 {
		return eventPollInterval
	}
	return minSceneInterval
}

func listSource(operator api.Operator) eventSource {
	var last []byte
	return func(ctx context.Context, stream *eventStream) (time.Duration, error) {
		listing, err := operator.List(ctx)
		if err == nil {
			stream.sendIfChanged("sessions", listing, &last)
		}
		return eventPollInterval, err
	}
}

func sceneSource(operator api.Operator, ref api.Ref) eventSource {
	var last []byte
	var cursor uint64
	return func(ctx context.Context, stream *eventStream) (time.Duration, error) {
		scene, err := operator.NextScene(ctx, ref, cursor)
		cursor = scene.Cursor
		scene.Cursor = 0 // the reader has no use for it
		if err == nil {
			stream.sendIfChanged("scene", scene, &last)
		}
		return pauseAfter(cursor), err
	}
}

func approvalSource(operator api.Operator, ref api.Ref) eventSource {
	var last []byte
	var cursor uint64
	return func(ctx context.Context, stream *eventStream) (time.Duration, error) {
		list, err := operator.Approvals(ctx, ref, cursor)
		cursor = list.Cursor
		list.Cursor = 0 // the reader has no use for it
		if err == nil {
			stream.sendIfChanged("approvals", list, &last)
		}
		return pauseAfter(cursor), err
	}
}

// A stepFollower sends the steps of a session's record. A call's step changes when the call ends, so
// the id of an event is that of the last step before the first one that is still running. A reader that
// resumes from that id misses no ending, though it may get a later step again.
type stepFollower struct {
	operator api.Operator
	ref      api.Ref
	// finished is the id up to which every step has ended, and has been sent.
	finished int64
	// sent has the JSON that was sent for each later step, by id.
	sent map[int64][]byte
	// cursor is that of the last page.
	cursor int64
}

func (f *stepFollower) sendChanges(ctx context.Context, stream *eventStream) (time.Duration, error) {
	page, err := f.operator.Steps(ctx, f.ref, api.StepQuery{Limit: stepsPerReading, Cursor: f.cursor})
	if err == nil && f.leavesGap(page) {
		page, err = f.operator.Steps(ctx, f.ref, api.StepQuery{Limit: api.MaxStepsInPage})
	}
	if api.HasCode(err, api.SessionNotFound) { // its first call may still come
		return eventPollInterval, nil
	}
	if err != nil {
		return 0, err
	}
	if f.leavesGap(page) {
		stream.send("gap", "", encode(stepGap{After: f.finished, Before: page.Steps[0].ID}))
	}
	sent := map[int64][]byte{}
	for _, step := range page.Steps {
		if step.ID <= f.finished {
			continue
		}
		data := encode(step)
		if len(sent) == 0 && step.Outcome != api.OutcomeRunning {
			f.finished = step.ID
		} else {
			sent[step.ID] = data
		}
		if !bytes.Equal(data, f.sent[step.ID]) {
			stream.send("step", strconv.FormatInt(f.finished, 10), data)
		}
	}
	f.sent = sent
	f.cursor = page.Cursor
	return pauseAfter(page.Cursor), nil
}

// leavesGap reports whether the record may have unsent steps that are older than a page.
func (f *stepFollower) leavesGap(page api.StepPage) bool {
	return page.More && len(page.Steps) > 0 && page.Steps[0].ID > f.finished
}
