package runner

import (
	"context"
	"log/slog"
	"maps"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/control"
	"wheelhouse/internal/session"
)

// A record is a session's card and its activity. This file stores records, so that the panel can still
// list a session after it has closed.

// maxListedClosed bounds the closed sessions in a listing.
const maxListedClosed = 30

// saveRecordsLocked needs savingRecords held. It reports whether it saved the records. A failure must
// never stand in the way of control, so it is only logged, once for each run of failures.
func (r *Runner) saveRecordsLocked(records ...api.Record) (wereSaved bool) {
	if len(records) == 0 {
		return true
	}
	err := r.db.SaveRecords(records...)
	if err != nil && !r.lastSaveFailed {
		slog.Warn("cards are not being saved", "error", err)
	}
	r.lastSaveFailed = err != nil
	return err == nil
}

// recordOpening stores a new session as open, if it is one whose loss neither a client nor a fleet's
// server would know of: a kept local session, or a paused one. If the last session of that name was lost,
// its agent is then told why. It needs exclusive use of the session.
func (r *Runner) recordOpening(s *session.Session) {
	isPaused := s.Control.State().Paused()
	isKeptLocally := s.Settings().Keep && r.account.ID == ""
	if !isPaused && !isKeptLocally {
		return
	}
	record := s.Record(r.life)
	r.savingRecords.Lock()
	defer r.savingRecords.Unlock()
	last, _ := r.db.Record(s.ID) // without a database there is no history
	switch {
	case last != nil && last.Card.Status != "closed":
		s.SetUntoldLoss("its runner was killed, or crashed")
	case isPaused && last != nil:
		s.SetUntoldLoss(last.Card.Message)
	case isPaused:
		s.SetUntoldLoss("its runner stopped")
	}
	r.saveRecordsLocked(record)
}

// saveChangedRecords stores the records of the open sessions in which something has happened.
func (r *Runner) saveChangedRecords() {
	changed := map[*session.Session]api.Record{}
	for _, s := range r.all() {
		if s.TakeUnsaved() {
			changed[s] = s.Record(r.life) // this waits for the session's browser, so no lock is held
		}
	}
	r.savingRecords.Lock()
	defer r.savingRecords.Unlock()
	maps.DeleteFunc(changed, func(s *session.Session, _ api.Record) bool { return r.find(s.ID) != s })
	if !r.saveRecordsLocked(slices.Collect(maps.Values(changed))...) {
		for s := range changed {
			s.MarkUnsaved()
		}
	}
}

// asClosed makes a stored card that of a closed session. It was stored as open if its runner was killed.
func asClosed(card api.Card) api.Card {
	if card.Status != "closed" {
		card.Status = "closed"
		card.Message = "the runner ended"
	}
	card.Mode = string(control.Off)
	card.Request = ""
	card.Installation = nil
	return card
}

// describe returns the record of a session that is open, or that has closed.
func (r *Runner) describe(ctx context.Context, id string) (api.Record, error) {
	if s := r.find(id); s != nil {
		return s.Record(ctx), nil
	}
	record, _ := r.db.Record(id) // without a database there is no history
	if record == nil {
		return api.Record{}, notFound(id)
	}
	record.Card = asClosed(record.Card)
	for i := range record.Activity {
		entry := &record.Activity[i]
		entry.Screenshot = false
		if entry.Outcome == "running" {
			entry.Outcome = "error"
		}
	}
	return *record, nil
}

func notFound(id string) error {
	return api.Errorf(api.SessionNotFound,
		"there is no session %.300q. `wheelhouse status` lists those that are open", id)
}

func (r *Runner) list(ctx context.Context) api.Listing {
	var cards []api.Card
	for _, s := range r.all() {
		cards = append(cards, s.Card(ctx))
	}
	for _, pause := range r.pausesOfClosedSessions() {
		cards = append(cards, pausedCard(pause))
	}
	slices.SortFunc(cards, api.CompareCards)

	stored, _ := r.db.Cards(maxListedClosed + len(cards)) // without a database there is no history
	for _, card := range stored {
		if !slices.ContainsFunc(cards, func(listed api.Card) bool { return listed.AgentID == card.AgentID }) {
			cards = append(cards, asClosed(card))
		}
	}
	return api.NewListing(cards, r.machine.Installation())
}
