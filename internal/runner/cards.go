package runner

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nlnwa/whatwg-url/url"

	"wheelhouse/internal/api"
	"wheelhouse/internal/control"
)

const (
	// listedClosed bounds the closed sessions in a listing.
	listedClosed = 30
	// titlePatience keeps a browser that is stuck from holding up a listing.
	titlePatience = 500 * time.Millisecond
)

func cut(text string, chars int) string {
	runes := []rune(text)
	return string(runes[:min(len(runes), chars)])
}

// bare returns a web address without what may be secret in it, or "" for any other.
func bare(address string) string {
	u, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(u.Scheme(), "http") {
		return ""
	}
	return cut(u.Protocol()+"//"+u.Host()+u.Pathname(), 2000)
}

func (s *live) card(ctx context.Context) api.Card {
	state, spec, d := s.state.State(), s.settings(), s.diary
	card := api.Card{
		AgentID:   s.id,
		AgentName: s.id,
		Status:    "ready",
		Mode:      string(state.Mode),
		Request:   state.Request,
		Profile:   s.profile,
		Policy:    spec.Network.Policy,
	}
	tab := s.browser().Shown()
	if tab != nil {
		ctx, cancel := context.WithTimeout(ctx, titlePatience)
		defer cancel()
		info := tab.Describe(ctx)
		card.Title, card.URL = cut(info.Title, 240), bare(info.URL)
		if at := strings.IndexAny(card.Title, "?#"); at >= 0 && strings.Contains(card.Title[:at], hostOf(card.URL)) {
			card.Title = card.Title[:at] // a page with no title has its whole address for one
		}
	}
	d.mu.Lock()
	if tab != nil {
		d.title, d.url = card.Title, card.URL
	}
	card.ID, card.Title, card.URL, card.UpdatedAt = d.turn, d.title, d.url, d.updated.UnixMilli()
	d.mu.Unlock()

	installation, onDesktop := s.runner.installer.State(), s.desktopRunning()
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closedFor.Load() != nil:
		card.Status, card.Message = "closed", *s.closedFor.Load()
	case tab == nil && installation.Status == api.Installing:
		card.Status, card.Message, card.Installation = "preparing", installation.Message, &installation
	case tab == nil && s.failure != nil:
		card.Status, card.Message = "failed", s.failure.Error()
		if installation.Status == api.Failed {
			card.Installation = &installation
		}
	case state.Mode == control.Idle:
		card.Status = "idle"
	case tab != nil || onDesktop:
		card.Status = "active"
	}
	return card
}

func hostOf(address string) string {
	_, rest, _ := strings.Cut(address, "//")
	host, _, _ := strings.Cut(rest, "/")
	return strings.TrimPrefix(host, "www.")
}

func (s *live) record(ctx context.Context) api.Record {
	return api.Record{Card: s.card(ctx), Activity: s.diary.entries()}
}

// save stores records, and reports whether it did. A failure must never stand in the way of
// control, so it is only logged, once for each run of failures. The caller holds r.saving.
func (r *Runner) save(records ...api.Record) bool {
	if len(records) == 0 {
		return true
	}
	err := r.db.SaveRecords(records...)
	if err != nil && !r.storeFailing {
		slog.Warn("cards are not being saved", "error", err)
	}
	r.storeFailing = err != nil
	return err == nil
}

// recordOpening notes the losses that neither a client nor a fleet's server can know of: that of
// a kept local session whose runner was killed, and that of a session that closed while paused.
// It stores the new session as open. The caller has the session's turn.
func (r *Runner) recordOpening(s *live) {
	paused := s.state.State().Paused()
	keptLocally := s.settings().Keep && r.account.ID == ""
	if !paused && !keptLocally {
		return
	}
	record := s.record(r.life)
	r.saving.Lock()
	defer r.saving.Unlock()
	last, _ := r.db.Record(s.id) // without a store there is no history
	switch {
	case last != nil && last.Card.Status != "closed":
		s.untoldLoss = "its runner was killed, or crashed"
	case paused && last != nil:
		s.untoldLoss = last.Card.Message
	case paused:
		s.untoldLoss = "its runner stopped"
	}
	r.save(record)
}

// saveChanged stores the records of the open sessions in which something has happened.
func (r *Runner) saveChanged() {
	changed := map[*live]api.Record{}
	for _, s := range r.all() {
		if s.diary.takeUnsaved() {
			changed[s] = s.record(r.life) // which waits for its browser
		}
	}
	r.saving.Lock()
	defer r.saving.Unlock()
	maps.DeleteFunc(changed, func(s *live, _ api.Record) bool { return r.find(s.id) != s })
	if !r.save(slices.Collect(maps.Values(changed))...) {
		for s := range changed {
			s.diary.markUnsaved()
		}
	}
}

// past makes a stored card that of a closed session, as it is even if its runner was killed.
func past(card api.Card) api.Card {
	if card.Status != "closed" {
		card.Status, card.Message = "closed", "the runner ended"
	}
	card.Mode, card.Request, card.Installation = string(control.Off), "", nil
	return card
}

func (r *Runner) describe(ctx context.Context, id string) (*api.Record, error) {
	if s := r.find(id); s != nil {
		return new(s.record(ctx)), nil
	}
	record, _ := r.db.Record(id) // without a store there is no history
	if record == nil {
		return nil, notFound(id)
	}
	record.Card = past(record.Card)
	for i, entry := range record.Activity {
		record.Activity[i].Screenshot = false
		if entry.Outcome == "running" {
			record.Activity[i].Outcome = "error"
		}
	}
	return record, nil
}

func notFound(id string) error {
	return api.Errorf(
		api.SessionNotFound,
		"there is no session %.300q. `wheelhouse status` lists those that are open",
		id,
	)
}

func (r *Runner) list(ctx context.Context) api.Listing {
	var cards []api.Card
	for _, s := range r.all() {
		cards = append(cards, s.card(ctx))
	}
	for _, pause := range r.closedPauses() {
		cards = append(cards, pausedCard(pause))
	}
	slices.SortFunc(cards, api.CompareCards)
	stored, _ := r.db.Cards(listedClosed + len(cards)) // without a store there is no history
	for _, card := range stored {
		if !slices.ContainsFunc(cards, func(c api.Card) bool { return c.AgentID == card.AgentID }) {
			cards = append(cards, past(card))
		}
	}
	return api.NewListing(cards, r.Installation())
}
