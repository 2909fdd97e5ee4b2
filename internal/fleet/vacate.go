package fleet

import (
	"cmp"
	"context"
	"errors"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/rpc"
)

// objection says why an open session may no longer be, or is "".
func (f *Server) objection(s state.Session, p state.Placement) string {
	account, exists := f.state.AccountByID(s.Account)
	runner, _ := f.state.Runners.Get("", p.Runner)
	settings, _ := f.state.Settings.Get("", "")
	switch {
	case !exists:
		return "its account was removed"
	case p.Rotations < account.Rotations:
		return "its account's tokens were revoked"
	case !account.MayUse(p.Runner):
		return "its account may no longer use its runner"
	case runner.Value.Disabled:
		return "an admin disabled its runner"
	case p.Epoch < settings.Value.Epoch:
		return "an admin turned the browser or the computer off"
	}
	return ""
}

var errInUse = api.Errorf(api.Busy, "the session is in use again. Try again")

// vacate frees a session's place, if its runner agrees that it is closed. With a reason, the runner closes it first.
func (f *Server) vacate(ctx context.Context, s state.Session, row placement, why string) error {
	account, exists := f.state.AccountByID(s.Account)
	account.ID = s.Account
	p := row.Value
	remains, err := protocol.AskVacate.Call(
		ctx,
		f.to(rpc.Route{Runner: p.Runner, Account: account.Account}),
		protocol.VacateRequest{Session: s.Name, Ticket: row.Rev, Why: why},
	)
	if err != nil {
		return err
	}
	instance := f.runner(p.Runner).presence.Instance
	switch {
	case remains.Refused && why != "":
		return errInUse
	case remains.Refused && p.Instance != instance: // a paused session has outlasted a restart of its runner
		p.Instance = instance
		_, err := f.state.Placements.Put(ctx, s.Account, s.Name, p, row.Rev)
		return ignoreConflict(err)
	case remains.Refused:
		return nil
	}
	if c := remains.Card; c != nil {
		p.Card.ID, p.Card.Title, p.Card.URL, why = cut(c.ID), cut(c.Title), cut(c.URL), cmp.Or(why, cut(c.Message))
	}
	if p.Instance != instance {
		why = "its runner was restarted"
	}
	p.Receipts = remains.Receipts
	why = cmp.Or(why, p.ClosedFor)
	if !exists || why == "" && !p.Receipts { // it never opened
		return ignoreConflict(f.state.Placements.Delete(ctx, s.Account, s.Name, row.Rev))
	}
	return ignoreConflict(f.markClosed(ctx, s, p, row.Rev, why))
}

// ignoreConflict is for a write that others may make too.
func ignoreConflict(err error) error {
	if errors.Is(err, state.ErrConflict) {
		return nil
	}
	return err
}

func (f *Server) markClosed(ctx context.Context, s state.Session, p state.Placement, read uint64, why string) error {
	p.Open, p.Card.Status, p.Card.Message, p.Card.UpdatedAt = false, "closed", why, f.options.Now().UnixMilli()
	p.ClosedFor = why
	if p.Temporary {
		p.ClosedFor = ""
	}
	_, err := f.state.Placements.Put(ctx, s.Account, s.Name, p, read)
	return err
}

// tidy frees the place of a session that may just have closed, so that the next call can have it. The runner's next report does so too.
func (f *Server) tidy(ctx context.Context, s state.Session) {
	if row, _ := f.state.Placements.Get(s.Account, s.Name); row.Value.Open {
		_ = f.vacate(ctx, s, row, "")
	}
}
