package runner

import (
	"context"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/approval"
	"wheelhouse/internal/control"
	"wheelhouse/internal/session"
	"wheelhouse/internal/task"
)

// This file opens and closes sessions. Every function in it needs exclusive use of the session.

// open returns the session that a call names, after opening it if it must.
func (r *Runner) open(ctx context.Context, spec api.SessionSpec) (*session.Session, error) {
	if s := r.find(spec.ID); s != nil {
		return s, s.AcceptSettings(spec)
	}
	rules, err := approval.ParseRules(spec.AdminConfirm, spec.Confirm)
	if err != nil {
		return nil, err
	}
	profileName, _ := spec.StorageNames()
	if err := r.checkDiskQuota(ctx, profileName); err != nil {
		return nil, err
	}
	copied := r.itemsOf(spec.ID, profileName)
	if err := r.openCopies(ctx, copied); err != nil {
		return nil, err
	}
	for {
		if s := r.add(spec, rules); s != nil {
			r.log("session opened", "session", spec.ID)
			r.saveOpening(s)
			return s, s.AcceptSettings(spec)
		}
		if err := r.makeRoom(); err != nil {
			r.closeCopies(copied)
			return nil, err
		}
	}
}

// add opens a new session. It returns nil if the machine is full, or the runner is stopping.
func (r *Runner) add(spec api.SessionSpec, rules approval.Rules) *session.Session {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.life.Err() != nil || !r.machine.reserveSession() {
		return nil
	}
	s := session.Open(r.life, r.host, spec, rules)
	r.sessions[spec.ID] = s
	return s
}

// makeRoom closes the session that has been parked longest. It spares those under the managed policy, and those
// that wait for an approval.
func (r *Runner) makeRoom() error {
	if r.life.Err() != nil {
		return errStopping
	}
	candidates := r.all()
	slices.SortFunc(candidates, func(a, b *session.Session) int {
		return a.Control.State().LastUsed.Compare(b.Control.State().LastUsed)
	})
	for _, s := range candidates {
		hasClosed := false
		r.ifNotInUse(s, func() {
			if s.Control.State().Mode == control.Idle && !s.IsManaged && !s.ExpireApprovals() {
				r.close(s, "it was parked, and the runner needed room for another", session.KeepPause)
				hasClosed = true
			}
		})
		if hasClosed {
			return nil
		}
	}
	options := r.machine.options
	return api.Errorf(api.Capacity, "the runner has %d sessions in use, which is its limit. "+
		"Close one with `wheelhouse end --close SESSION` (`wheelhouse status` lists them), or raise maxSessions in %s",
		options.MaxSessions, options.Home.Config())
}

// close ends a session, and takes it out of the table.
func (r *Runner) close(s *session.Session, why string, pause session.PauseFate) {
	s.SavePause()
	var card api.Card
	hasCard := task.Run(func() { card = s.Close(why) }) // a panic must not leave it in the table
	s.SettlePause(pause)
	r.closeCopies(r.itemsOf(s.ID, s.Profile))
	r.disk.noteChange(s.Profile)

	r.savingCards.Lock()
	defer r.savingCards.Unlock()
	if hasCard {
		r.saveCardsLocked(card)
	}
	r.mu.Lock()
	delete(r.sessions, s.ID)
	r.mu.Unlock()
	r.machine.releaseSession()
	r.needsSweep.Store(true)
	r.log("session closed", "session", s.ID, "why", why)
	if changed := r.machine.options.Changed; changed != nil {
		changed()
	}
}

// endTurn parks a session, or closes it if it has no more use.
func (r *Runner) endTurn(s *session.Session, byUser bool) {
	lastUsed := s.Control.State().LastUsed
	s.EndTurn(byUser)
	if !r.closeIfFinished(s) {
		r.saveTurn(s, lastUsed)
	}
}

// closeIfFinished closes a session that nobody will come back to, and reports whether it did. A person
// who has control may finish first.
func (r *Runner) closeIfFinished(s *session.Session) bool {
	state := s.Control.State()
	switch {
	case state.ControlID != "" || state.Turn:
		return false
	case s.IsAbandoned():
		r.close(s, "its client left", session.UnlistPause)
	case s.Ending.IsTemporary && state.Mode == control.Idle:
		r.close(s, "it was temporary, and its turn ended", session.KeepPause)
	default:
		return false
	}
	return true
}
