package runner

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/control"
	"wheelhouse/internal/session"
	"wheelhouse/internal/store"
)

// A session that closes while it is paused for a person stays listed. This file lists such sessions, and
// opens one again when the person comes.

// reopenPollInterval is how often a person's request looks for a session that an agent's call is opening.
const reopenPollInterval = 10 * time.Millisecond

// AwaitsPerson reports whether a session, open or closed, is listed as paused for a person.
func (r *Runner) AwaitsPerson(id string) bool {
	pause, isPaused := r.host.Pauses.Get(id)
	return isPaused && !pause.ClientLeft
}

func (r *Runner) pausesOfClosedSessions() []store.Pause {
	return slices.DeleteFunc(r.host.Pauses.OldestFirst(), func(pause store.Pause) bool {
		return pause.ClientLeft || r.IsOpen(pause.Spec.ID)
	})
}

// findOrReopen returns a session that is open, opens one that awaits a person, or else returns nil.
func (r *Runner) findOrReopen(ctx context.Context, id string) (*session.Session, error) {
	for {
		if s := r.find(id); s != nil || !r.AwaitsPerson(id) {
			return s, nil
		}
		if err := r.reopenIfNotInUse(ctx, id); err != nil {
			return nil, err
		}
		if s := r.find(id); s != nil {
			return s, nil
		}
		// An agent's call has exclusive use. It opens the session, and then keeps its place while it waits
		// for a person, so this request cannot queue behind it.
		select {
		case <-time.After(reopenPollInterval):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// reopenIfNotInUse opens a paused session with its stored settings, unless somebody is in its queue.
func (r *Runner) reopenIfNotInUse(ctx context.Context, id string) error {
	place := r.queues.Join(id)
	defer place.Leave()
	pause, isPaused := r.host.Pauses.Get(id)
	if !place.IsFirst() || !isPaused || r.IsOpen(id) {
		return nil
	}
	spec, err := r.settingsFor(pause.Spec)
	if err != nil { // the machine's settings have changed since, and they win
		pause.Spec.Network = api.Network{}
		pause.Spec.Computer.Provider = ""
		spec, err = r.settingsFor(pause.Spec)
	}
	if err != nil {
		return err
	}
	s, err := r.open(ctx, spec)
	if err != nil {
		return err
	}
	s.SetDisplay(pause.Display)
	if err := s.AcceptDesktop(spec.Computer); err != nil {
		slog.Warn("a paused session was opened without its desktop", "session", id, "error", err)
	}
	return nil
}

func pausedCard(pause store.Pause) api.Card {
	return api.Card{
		AgentID:   pause.Spec.ID,
		AgentName: pause.Spec.ID,
		Status:    "ready",
		UpdatedAt: pause.Since.UnixMilli(),
		Mode:      string(control.Pausing),
		Request:   pause.Request,
		Profile:   pause.Spec.Profile,
		Policy:    pause.Spec.Network.Policy,
	}
}

func pausedStatus(pause store.Pause) api.SessionStatus {
	status := api.SessionStatus{
		ID:       pause.Spec.ID,
		Mode:     string(control.Pausing),
		Request:  pause.Request,
		Policy:   pause.Spec.Network.Policy,
		LastUsed: pause.Since,
	}
	if pause.Spec.Profile != "" {
		status.Profile = &pause.Spec.Profile
	}
	return status
}
