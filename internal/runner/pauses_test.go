package runner

import (
	"database/sql"
	"testing"
	"time"

	"wheelhouse/internal/api"
)

// isLockedOut reports whether a cell that needs the browser waits for a person.
func (r *rig) isLockedOut(n api.Service, spec api.SessionSpec) bool {
	r.t.Helper()
	r.run(n, spec, "1") // which opens the session
	return r.find(spec.ID).Control.IsPaused()
}

func TestAPauseOutlastsTheIdleTimeout(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	n := r.Connect()
	r.run(n, kept, "await agent.human.ask('Sign in')")
	r.wait(30)
	if r.IsOpen("s") {
		t.Fatal("the session is still open")
	}
	r.expect("s:pausing")

	// The agent's turn was open, so a hold that lapses does not free it.
	_, err := takeOver(n)
	code(t, err, "")
	r.wait(1)
	r.expect("s:pausing")
	code(t, n.End(t.Context(), api.End{Session: "s", ByAgent: true}), api.ControlBusy)

	code(t, n.End(t.Context(), api.End{Session: "s", Close: true}), "")
	r.expect("")
	if r.isLockedOut(n, kept) {
		t.Error("the pause outlasted the user's end of the session")
	}
}

func TestThePauseOfAClientThatLeftIsUnlistedButApplies(t *testing.T) {
	t.Parallel()
	r, spec := newRig(t), api.SessionSpec{ID: "s"}
	n := r.Connect()
	r.run(n, spec, "await agent.human.ask('Sign in')")
	n.Close()
	r.expect("")
	if !r.isLockedOut(r.Connect(), spec) {
		t.Error("the client came back to a session that is not paused")
	}
}

func TestFailedSavesAreTriedAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	n := r.Connect()
	r.run(n, kept, "1")
	other, err := sql.Open("sqlite", "file:"+r.home.Database()+"?_pragma=busy_timeout(60000)")
	code(t, err, "")
	defer other.Close()
	alter := func(statements string) {
		_, err := other.Exec(statements)
		code(t, err, "")
	}

	alter("ALTER TABLE records RENAME TO r; ALTER TABLE pauses RENAME TO p")
	r.run(n, kept, "await agent.human.ask('Sign in')")
	r.saveChangedCards()
	alter("ALTER TABLE r RENAME TO records; ALTER TABLE p RENAME TO pauses")

	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		card, _ := r.db.Card("s")
		pauses, _ := r.db.Pauses()
		if card != nil && card.Request == "Sign in" && len(pauses) == 1 {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("the store has %+v and %+v", card, pauses)
		}
	}
}
