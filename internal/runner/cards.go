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

// This file stores the cards of sessions, so that the panel can still list a session after it has closed.

// saveCardsLocked needs savingCards held. It reports whether it saved the cards. A failure must
// never stand in the way of control, so it is only logged, once for each run of failures.
func (r *Runner) saveCardsLocked(cards ...api.Card) (wereSaved bool) {
	if len(cards) == 0 {
		return true
	}
	err := r.db.SaveCards(cards...)
	if err != nil && !r.lastSaveFailed {
		slog.Warn("cards are not being saved", "error", err)
	}
	r.lastSaveFailed = err != nil
	return err == nil
}

// saveOpening stores a new session as open, if it is one whose loss neither a client nor a fleet's
// server would know of: a kept local session, or a paused one. If the last session of that name was lost,
// its agent is then told why. It needs exclusive use of the session.
func (r *Runner) saveOpening(s *session.Session) {
	isPaused := s.Control.State().Paused()
	isKeptLocally := s.Settings().Keep && r.account.ID == ""
	if !isPaused && !isKeptLocally {
		return
	}
	card := s.Card(r.life)
	r.savingCards.Lock()
	defer r.savingCards.Unlock()
	last, _ := r.db.Card(s.ID) // without a database there is no history
	switch {
	case last != nil && last.Status != "closed":
		s.SetUntoldLoss("its runner was killed, or crashed")
	case isPaused && last != nil:
		s.SetUntoldLoss(last.Message)
	case isPaused:
		s.SetUntoldLoss("its runner stopped")
	}
	r.saveCardsLocked(card)
}

// saveChangedCards stores the cards of the open sessions in which something has happened.
func (r *Runner) saveChangedCards() {
	changed := map[*session.Session]api.Card{}
	for _, s := range r.all() {
		if s.TakeUnsaved() {
			changed[s] = s.Card(r.life) // this waits for the session's browser, so no lock is held
		}
	}
	r.savingCards.Lock()
	defer r.savingCards.Unlock()
	maps.DeleteFunc(changed, func(s *session.Session, _ api.Card) bool { return r.find(s.ID) != s })
	if !r.saveCardsLocked(slices.Collect(maps.Values(changed))...) {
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
	card.Approval = ""
	card.Installation = nil
	return card
}

// cardOf returns the card of a session that is open, or that has closed.
func (r *Runner) cardOf(ctx context.Context, id string) (api.Card, error) {
	if s := r.find(id); s != nil {
		return s.Card(ctx), nil
	}
	card, _ := r.db.Card(id) // without a database there is no history
	if card == nil {
		return api.Card{}, notFound(id)
	}
	return asClosed(*card), nil
}

func (o operator) Closed(_ context.Context, query api.ClosedQuery) (api.ClosedPage, error) {
	stored, err := o.db.Cards(-1)
	var closed []api.Card
	for _, card := range stored {
		if !o.IsOpen(card.AgentID) && !o.AwaitsPerson(card.AgentID) {
			closed = append(closed, asClosed(card))
		}
	}
	return query.Page(closed), err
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

	stored, _ := r.db.Cards(api.MaxClosedInPage + len(cards)) // without a database there is no history
	for _, card := range stored {
		if !slices.ContainsFunc(cards, func(listed api.Card) bool { return listed.AgentID == card.AgentID }) {
			cards = append(cards, asClosed(card))
		}
	}
	return api.NewListing(cards, r.machine.Installation())
}
