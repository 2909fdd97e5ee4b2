package runner

// A pause lasts until a person hands control back or ends the session's turn. It therefore
// outlasts its session and the runner: this file stores it, and opens a closed session paused.

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/control"
	"wheelhouse/internal/store"
)

// maxPauses bounds the pauses of one account. The oldest is dropped first.
const maxPauses = 1000

// A pauseTable holds an account's pauses in memory, and writes each change to the database.
type pauseTable struct {
	db *store.DB
	// writing is held while changes are written, so that readers never wait for the disk.
	writing sync.Mutex
	failing bool

	mu        sync.Mutex
	bySession map[string]store.Pause
	// unsaved holds the sessions whose change is not in the database yet.
	unsaved map[string]bool
}

func loadPauses(db *store.DB, now time.Time) *pauseTable {
	table := &pauseTable{db: db, bySession: map[string]store.Pause{}, unsaved: map[string]bool{}}
	stored, err := db.Pauses()
	if err != nil {
		slog.Warn("the pauses of earlier sessions cannot be read, so they do not apply", "error", err)
	}
	for _, pause := range stored {
		// No other client knows a generated session name, so nobody can use it again.
		abandoned := pause.ClientLeft && !pause.Spec.Named && now.Sub(pause.Since) > store.Retention
		if abandoned {
			table.unsaved[pause.Spec.ID] = true
		} else {
			table.bySession[pause.Spec.ID] = pause
		}
	}
	return table
}

func (t *pauseTable) get(id string) (store.Pause, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	pause, found := t.bySession[id]
	return pause, found
}

// oldestFirst returns every pause.
func (t *pauseTable) oldestFirst() []store.Pause {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.SortedFunc(maps.Values(t.bySession), func(a, b store.Pause) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Spec.ID, b.Spec.ID))
	})
}

func (t *pauseTable) put(pause store.Pause) {
	t.mu.Lock()
	t.bySession[pause.Spec.ID] = pause
	t.unsaved[pause.Spec.ID] = true
	overLimit := len(t.bySession) > maxPauses
	t.mu.Unlock()
	if overLimit {
		t.remove(t.oldestFirst()[0].Spec.ID)
	}
	t.flush()
}

func (t *pauseTable) remove(id string) {
	t.mu.Lock()
	delete(t.bySession, id)
	t.unsaved[id] = true
	t.mu.Unlock()
	t.flush()
}

// flush writes the unsaved changes. A failure must not stop a person from taking control,
// so it is only logged, and the next flush tries again.
func (t *pauseTable) flush() {
	t.writing.Lock()
	defer t.writing.Unlock()
	t.mu.Lock()
	unsaved := t.unsaved
	t.unsaved = map[string]bool{}
	t.mu.Unlock()

	for id := range unsaved {
		var err error
		if pause, found := t.get(id); found {
			err = t.db.SavePause(pause)
		} else {
			err = t.db.DeletePause(id)
		}
		if err != nil {
			t.mu.Lock()
			t.unsaved[id] = true
			t.mu.Unlock()
			if !t.failing {
				slog.Warn("a pause is not saved, and would be lost in a restart", "session", id, "error", err)
			}
		}
		t.failing = err != nil
	}
}

// savePause brings the session's stored pause into line with who has control now.
func (s *live) savePause() {
	s.savingPause.Lock()
	defer s.savingPause.Unlock()
	state := s.state.State()
	if state.Mode == control.Off { // a session that closes leaves its pause as it is
		return
	}
	pauses := s.runner.pauses
	stored, found := pauses.get(s.id)
	if !state.Paused() {
		if found {
			pauses.remove(s.id)
		}
		return
	}
	if found && !stored.ClientLeft && stored.Request == state.Request && stored.Taken == state.Taken {
		return
	}
	pause := store.Pause{Request: state.Request, Taken: state.Taken, Since: s.runner.options.Now()}
	s.locked(func() { pause.Spec, pause.Display = s.spec, s.display })
	pauses.put(pause)
}

// closeAndEndPause closes a session at a person's wish. The caller has the session's turn.
func (r *Runner) closeAndEndPause(s *live, why string) {
	r.closeThen(s, why, func(pause store.Pause) { r.pauses.remove(pause.Spec.ID) })
}

// closeForLeftClient closes a session whose client has left. Its pause is no longer listed,
// but still applies if that client was only cut off. The caller has the session's turn.
func (r *Runner) closeForLeftClient(s *live) {
	r.closeThen(s, "its client left", func(pause store.Pause) {
		pause.ClientLeft = true
		r.pauses.put(pause)
	})
}

// AwaitsPerson reports whether a session, open or closed, is listed as paused for a person.
func (r *Runner) AwaitsPerson(id string) bool {
	pause, found := r.pauses.get(id)
	return found && !pause.ClientLeft
}

// closedPauses returns the listed pauses whose sessions are closed.
func (r *Runner) closedPauses() []store.Pause {
	return slices.DeleteFunc(r.pauses.oldestFirst(), func(pause store.Pause) bool {
		return pause.ClientLeft || r.IsOpen(pause.Spec.ID)
	})
}

// findOrReopen returns a session that is open, opens one that awaits a person, or returns nil.
func (r *Runner) findOrReopen(ctx context.Context, id string) (*live, error) {
	for {
		if s := r.find(id); s != nil || !r.AwaitsPerson(id) {
			return s, nil
		}
		if err := r.reopenIfFree(id); err != nil {
			return nil, err
		}
		if s := r.find(id); s != nil {
			return s, nil
		}
		// An agent's call has the turn. It opens the session, and then keeps the turn while it
		// waits for a person, so this request cannot queue behind it.
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// reopenIfFree opens a paused session with its stored settings, unless somebody has its turn.
func (r *Runner) reopenIfFree(id string) error {
	ticket := r.turns.Join(id)
	defer ticket.Leave()
	pause, found := r.pauses.get(id)
	if !ticket.IsFirst() || !found || r.IsOpen(id) {
		return nil
	}
	spec, err := r.confine(pause.Spec)
	if err != nil { // the machine's settings have changed since, and they win
		pause.Spec.Network, pause.Spec.Computer.Provider = api.Network{}, ""
		spec, err = r.confine(pause.Spec)
	}
	if err != nil {
		return err
	}
	s, err := r.open(spec)
	if err != nil {
		return err
	}
	s.locked(func() { s.display = pause.Display })
	if err := s.agreeOnDesktop(spec); err != nil {
		slog.Warn("a paused session was opened without its desktop", "session", id, "error", err)
	}
	return nil
}

func pausedCard(pause store.Pause) api.Card {
	return api.Card{
		AgentID: pause.Spec.ID, AgentName: pause.Spec.ID, Status: "ready", UpdatedAt: pause.Since.UnixMilli(),
		Mode: string(control.Pausing), Request: pause.Request,
		Profile: pause.Spec.Profile, Policy: pause.Spec.Network.Policy,
	}
}

func pausedStatus(pause store.Pause) api.SessionStatus {
	status := api.SessionStatus{
		ID: pause.Spec.ID, Mode: string(control.Pausing), Request: pause.Request,
		Policy: pause.Spec.Network.Policy, LastUsed: pause.Since,
	}
	if pause.Spec.Profile != "" {
		status.Profile = &pause.Spec.Profile
	}
	return status
}
