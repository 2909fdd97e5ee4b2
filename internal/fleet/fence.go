package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/rpc"
)

// The fence keeps a session from being open on two runners, although each server routes calls by
// its own copy of the placements, which may be stale.
//
//   - A ticket is the revision of a session's open placement. Every call carries the ticket of the
//     placement that routed it. Revisions increase across the whole bucket.
//   - Each runner has one number, its floor. It refuses a call whose ticket is not above the floor,
//     unless it has already admitted that call's session.
//   - To vacate a session is to end its open placement. The server first sends the ticket to the
//     runner in a protocol.VacateRequest. The runner agrees by forgetting the session and raising
//     its floor to that ticket. Only then does the server mark the placement closed.
//
// So by the time that a session can be placed on another runner, the old runner refuses the old
// ticket. A server with a stale copy gets api.ErrMisplaced, syncs, and routes the call again.
//
// The floor is shared by all of a runner's sessions, so it can also refuse the first call of an
// unrelated placement with an earlier revision. That costs only a retry: client.runOnce vacates the
// placement, and the next attempt writes a new one with a higher ticket.
//
// A runner does not store its floor. Each time it joins, the server sets the floor to the revision
// of the presence record that it has just written, which is above every earlier ticket.
//
// An offline runner cannot agree. An admin's release, or the move of a pool's session, closes its
// placements all the same, but only once the runner must have closed its sessions by itself; see
// untilExpiry.
//
// The runner's half is in package member.

// A fence is the server's half of the protocol above: it ends open placements.
type fence struct {
	state  *state.State
	router *router
	now    func() time.Time
}

// reasonToClose returns why an open session must be closed after an admin's action, or "" if it may
// stay open.
func (f *fence) reasonToClose(s state.Session, p state.Placement) string {
	account, exists := f.state.AccountByID(s.Account)
	runner, _ := f.state.Runners.Get("", p.Runner)
	settings, _ := f.state.Settings.Get("", "")
	switch {
	case !exists:
		return "its account was removed"
	case p.Rotations < account.Rotations:
		return "its account's tokens were revoked"
	case !account.MayUse(p.Runner, runner.Value.Pool):
		return "its account may no longer use its runner"
	case runner.Value.Disabled:
		return "an admin disabled its runner"
	case p.Epoch < settings.Value.Epoch:
		return "an admin turned the browser or the computer off"
	}
	pin, _ := f.state.Pins.Get(s.Account, state.PinName(resourceOf(profileItem(p.NameOf(protocol.Profile)))))
	if pin.Value.Pool != "" && pin.Value.Runner != p.Runner {
		return "its profile moved to another runner"
	}
	return ""
}

// untilExpiry returns how long a runner may still have sessions open without hearing from a server.
// Once it has been offline for longer than that, the result is not positive.
func (f *fence) untilExpiry(runner string) time.Duration {
	presence, _ := f.state.Presence.Get("", runner)
	lastContact := presence.SeenAt
	if heard := f.state.LastHeardOf(presence.Value.Server); !heard.IsZero() {
		// The runner's server may only have lost NATS, and then it kept the runner for this long.
		lastContact = slices.MaxFunc([]time.Time{lastContact, heard.Add(disconnectAfterLag)}, time.Time.Compare)
	}
	const longAgo = -24 * time.Hour
	return max(longAgo, lastContact.Add(protocol.MaxServerSilence+protocol.ReportInterval).Sub(f.now()))
}

// checkCanMoveFrom fails until a lost runner of a pool must have closed its sessions.
func (f *fence) checkCanMoveFrom(runner string) error {
	wait := f.untilExpiry(runner)
	if wait <= 0 {
		return nil
	}
	return api.Errorf(
		api.RunnerOffline,
		"runner %q is offline, so nothing ran. Unless it comes back, this session and "+
			"its profile open on another runner of the pool in %.0f s, with their logins. Try again then",
		runner,
		wait.Seconds()+1,
	)
}

var errInUse = api.Errorf(api.Busy, "the session is in use again. Try again")

// vacate asks a session's runner to give the session up and, if the runner agrees, closes the
// placement in row. With an empty why, a runner that is still using the session refuses, which is
// not an error. Otherwise the runner closes the session first, and why is the reason that the agent
// is given.
func (f *fence) vacate(ctx context.Context, s state.Session, row placementRow, why string) error {
	return f.requestVacate(ctx, s, row, protocol.VacateRequest{Why: why})
}

// vacateIfParked is vacate, except that the runner keeps a session that is not parked.
func (f *fence) vacateIfParked(ctx context.Context, s state.Session, row placementRow, why string) error {
	return f.requestVacate(ctx, s, row, protocol.VacateRequest{Why: why, IfParked: true})
}

func (f *fence) requestVacate(
	ctx context.Context, s state.Session, row placementRow, request protocol.VacateRequest,
) error {
	account, exists := f.state.AccountByID(s.Account)
	account.ID = s.Account
	p, why := row.Value, request.Why
	toRunner := f.router.to(rpc.Route{Runner: p.Runner, Account: account.Account})
	request.Session, request.Ticket = s.Name, row.Rev
	result, err := protocol.AskVacate.Call(ctx, toRunner, request)
	if err != nil {
		return err
	}
	presence, _ := f.state.Presence.Get("", p.Runner)
	instance := presence.Value.Instance
	switch {
	case result.Refused && request.IfParked:
		return nil
	case result.Refused && why != "":
		return errInUse
	case result.Refused && p.Instance != instance:
		// A paused session has survived a restart of its runner.
		p.Instance = instance
		_, err := f.state.Placements.Put(ctx, s.Account, s.Name, p, row.Rev)
		return ignoreConflict(err)
	case result.Refused:
		return nil
	}
	if c := result.Card; c != nil {
		p.Card.ID = truncate(c.ID)
		p.Card.Title = truncate(c.Title)
		p.Card.URL = truncate(c.URL)
		why = cmp.Or(why, truncate(c.Message))
	}
	// A runner that stops may hang up before its sessions have been vacated. That reason still holds.
	if p.Instance != instance && why != protocol.ClosedByStop {
		why = "its runner was restarted"
	}
	p.Receipts = result.Receipts
	why = cmp.Or(why, p.ClosedFor)
	_, hasCopy := f.state.Copies.Get(s.Account, state.CopyName(sessionItem(s.Name)))
	neverOpened := why == "" && !p.Receipts && !hasCopy
	if !exists || neverOpened {
		return ignoreConflict(f.state.Placements.Delete(ctx, s.Account, s.Name, row.Rev))
	}
	return ignoreConflict(f.markClosed(ctx, s, p, row.Rev, why))
}

// ignoreConflict drops state.ErrConflict, for a write that another server may have made first.
func ignoreConflict(err error) error {
	if errors.Is(err, state.ErrConflict) {
		return nil
	}
	return err
}

// markClosed writes a placement as closed, if its revision is still readRev.
func (f *fence) markClosed(
	ctx context.Context, s state.Session, p state.Placement, readRev uint64, why string,
) error {
	p.Open = false
	p.Card.Status = "closed"
	p.Card.Message = why
	p.Card.UpdatedAt = f.now().UnixMilli()
	p.ClosedFor = why
	if p.Temporary {
		p.ClosedFor = ""
	}
	_, err := f.state.Placements.Put(ctx, s.Account, s.Name, p, readRev)
	return err
}

// vacateIfClosed vacates a session that may just have closed, so that the next call can use its
// slot. A failure is ignored, because the runner's next report has the same effect, only later.
func (f *fence) vacateIfClosed(ctx context.Context, s state.Session) {
	if row, _ := f.state.Placements.Get(s.Account, s.Name); row.Value.Open {
		_ = f.vacate(ctx, s, row, "")
	}
}
