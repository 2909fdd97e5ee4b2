package session

import (
	"cmp"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"wheelhouse/internal/control"
	"wheelhouse/internal/store"
)

// A pause lasts until a person hands control back, or ends the session's turn. So it outlasts its
// session, and the runner too. This file stores it.

// maxPauses bounds the pauses of one account. The oldest is dropped first.
const maxPauses = 1000

// A PauseTable holds an account's pauses in memory, and writes each change to the database. It is safe
// for concurrent use.
type PauseTable struct {
	db *store.DB
	// writing is held while changes are written, so that readers never wait for the disk. It guards
	// isFailing, which is set from a write that failed until one that works.
	writing   sync.Mutex
	isFailing bool

	// mu guards the fields below.
	mu        sync.Mutex
	bySession map[string]store.Pause
	// unsaved has the sessions whose change is not in the database yet.
	unsaved map[string]bool
}

// LoadPauses reads the pauses that a database has.
func LoadPauses(db *store.DB, now time.Time) *PauseTable {
	table := &PauseTable{db: db, bySession: map[string]store.Pause{}, unsaved: map[string]bool{}}
	stored, err := db.Pauses()
	if err != nil {
		slog.Warn("the pauses of earlier sessions cannot be read, so they do not apply", "error", err)
	}
	for _, pause := range stored {
		// No other client knows a generated session name, so nobody can use it again.
		isAbandoned := pause.ClientLeft && !pause.Spec.Named && now.Sub(pause.Since) > store.Retention
		if isAbandoned {
			table.unsaved[pause.Spec.ID] = true
		} else {
			table.bySession[pause.Spec.ID] = pause
		}
	}
	return table
}

// Get returns a session's pause, if it has one.
func (t *PauseTable) Get(id string) (store.Pause, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	pause, found := t.bySession[id]
	return pause, found
}

// OldestFirst returns every pause.
func (t *PauseTable) OldestFirst() []store.Pause {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.SortedFunc(maps.Values(t.bySession), func(a, b store.Pause) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Spec.ID, b.Spec.ID))
	})
}

// Put adds or replaces a pause.
func (t *PauseTable) Put(pause store.Pause) {
	t.mu.Lock()
	t.bySession[pause.Spec.ID] = pause
	t.unsaved[pause.Spec.ID] = true
	isOverLimit := len(t.bySession) > maxPauses
	t.mu.Unlock()
	if isOverLimit {
		t.Remove(t.OldestFirst()[0].Spec.ID)
	}
	t.Flush()
}

// Remove removes a session's pause, if it has one.
func (t *PauseTable) Remove(id string) {
	t.mu.Lock()
	delete(t.bySession, id)
	t.unsaved[id] = true
	t.mu.Unlock()
	t.Flush()
}

// Flush writes the unsaved changes. A failure must not stop a person from taking control, so it is only
// logged, and the next Flush tries again.
func (t *PauseTable) Flush() {
	t.writing.Lock()
	defer t.writing.Unlock()
	t.mu.Lock()
	unsaved := t.unsaved
	t.unsaved = map[string]bool{}
	t.mu.Unlock()

	for id := range unsaved {
		var err error
		if pause, found := t.Get(id); found {
			err = t.db.SavePause(pause)
		} else {
			err = t.db.DeletePause(id)
		}
		if err != nil {
			t.mu.Lock()
			t.unsaved[id] = true
			t.mu.Unlock()
			if !t.isFailing {
				slog.Warn("a pause is not saved, and would be lost in a restart", "session", id, "error", err)
			}
		}
		t.isFailing = err != nil
	}
}

// SavePause brings the session's stored pause into line with who has control now.
func (s *Session) SavePause() {
	s.savingPause.Lock()
	defer s.savingPause.Unlock()
	state := s.Control.State()
	if state.Mode == control.Off { // a session that closes leaves its pause as it is
		return
	}
	pauses := s.host.Pauses
	stored, isStored := pauses.Get(s.ID)
	if !state.Paused() {
		if isStored {
			pauses.Remove(s.ID)
		}
		return
	}
	if isStored && !stored.ClientLeft && stored.Request == state.Request && stored.Taken == state.Taken {
		return
	}
	s.mu.Lock()
	pause := store.Pause{
		Spec:    s.spec,
		Display: s.display,
		Request: state.Request,
		Taken:   state.Taken,
		Since:   s.host.Now(),
	}
	s.mu.Unlock()
	pauses.Put(pause)
}

// A PauseFate says what becomes of a session's pause when the session closes.
type PauseFate int

// The values of PauseFate.
const (
	// KeepPause leaves the session listed as waiting for a person.
	KeepPause PauseFate = iota
	// UnlistPause is for a session whose client has left. The pause is no longer listed, but it still
	// applies if that client was only cut off, and comes back.
	UnlistPause
	// EndPause is for a session that a person closed.
	EndPause
)

// SettlePause keeps, unlists or removes the session's stored pause. It is called after Close, and does
// nothing if the session was not paused.
func (s *Session) SettlePause(fate PauseFate) {
	s.savingPause.Lock() // a save that began before Close must not come after this
	defer s.savingPause.Unlock()
	pause, isStored := s.host.Pauses.Get(s.ID)
	switch {
	case !isStored:
	case fate == UnlistPause:
		pause.ClientLeft = true
		s.host.Pauses.Put(pause)
	case fate == EndPause:
		s.host.Pauses.Remove(s.ID)
	}
}
