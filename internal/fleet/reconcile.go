package fleet

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/rpc"
)

// firstCallTimeout is how long a new placement's first call has to reach the runner. After that,
// the placement is vacated.
const firstCallTimeout = 10 * time.Second

// reconcile compares a runner's report with the records, and starts a repair for each difference.
func (c *runnerConn) reconcile(report protocol.Report) {
	records := c.hub.state
	// Read before the placements, so that every placement up to this revision is seen below.
	position := records.Position()
	unplaced := map[state.Session]protocol.AdmittedSession{}
	for _, admitted := range report.Sessions {
		unplaced[state.Session{Account: admitted.Account.ID, Name: admitted.Session}] = admitted
	}
	for _, session := range records.OpenOn(c.name) {
		admitted, isAdmitted := unplaced[session]
		delete(unplaced, session)
		c.reconcilePlacement(session, isAdmitted, admitted.InUse)
	}
	for session, admitted := range unplaced {
		// A later ticket belongs to a placement that has not reached this server's copy yet.
		if admitted.Ticket <= position {
			c.closeUnplaced(session, admitted)
		}
	}
	c.reconcileLeftovers()
	for _, accountID := range report.Accounts {
		if _, removed := records.Removed.Get("", accountID); removed {
			c.deleteAccountData(accountID)
		}
	}
}

// reconcilePlacement vacates an open placement if its session has closed, never reached the runner,
// or is no longer allowed. isAdmitted and inUse are what the runner reported of the session.
func (c *runnerConn) reconcilePlacement(session state.Session, isAdmitted, inUse bool) {
	records, fence := c.hub.state, c.hub.fence
	row, _ := records.Placements.Get(session.Account, session.Name)
	runnerRestarted := row.Value.Instance != c.presence.Value.Instance
	closed := isAdmitted && !inUse
	neverArrived := !isAdmitted && (runnerRestarted || time.Since(row.SeenAt) > firstCallTimeout)
	switch {
	case closed || neverArrived:
		c.startRepair(session, func(ctx context.Context) error {
			return fence.vacate(ctx, session, row, "")
		})
	case fence.reasonToClose(session, row.Value) != "":
		c.startRepair(session, func(ctx context.Context) error {
			// Sync and decide again, because a stale copy may lack an account that exists.
			if err := records.Sync(ctx); err != nil {
				return err
			}
			return fence.vacate(ctx, session, row, fence.reasonToClose(session, row.Value))
		})
	}
}

// closeUnplaced makes the runner close a session that is no longer placed on it.
func (c *runnerConn) closeUnplaced(session state.Session, admitted protocol.AdmittedSession) {
	request := protocol.VacateRequest{
		Session: session.Name,
		Ticket:  admitted.Ticket,
		Why:     "it was released while its runner was away",
	}
	c.startRepair(session, func(ctx context.Context) error {
		_, err := protocol.AskVacate.Call(ctx, c.handlerFor(admitted.Account), request)
		return err
	})
}

// deleteAccountData makes the runner delete everything that a removed account has there.
func (c *runnerConn) deleteAccountData(accountID string) {
	c.startRepair(state.Session{Account: accountID}, func(ctx context.Context) error {
		_, err := protocol.AskForget.Call(ctx, c.handlerFor(api.Account{ID: accountID}), rpc.None{})
		return err
	})
}

func (c *runnerConn) handlerFor(account api.Account) rpc.Handler {
	return c.hub.router.to(rpc.Route{Runner: c.name, Account: account})
}

// startRepair runs repair in a new goroutine, unless one with the same key is running. A key with
// no Name stands for the whole account, and the zero key for the runner's leftovers. A failed
// repair is not retried here, because the next report shows the same difference again.
func (c *runnerConn) startRepair(key state.Session, repair func(context.Context) error) {
	_, running := c.repairs.LoadOrStore(key, true)
	if running {
		return
	}
	c.hub.tasks.spawn(func() {
		defer c.repairs.Delete(key)
		ctx, cancel := context.WithTimeout(c.hub.tasks.ctx, runnerRequestTimeout)
		defer cancel()
		err := repair(ctx)
		if err != nil && c.ctx.Err() == nil && !errors.Is(err, state.ErrConflict) {
			slog.Warn("a runner and its records still differ",
				"runner", c.name, "session", cmp.Or(truncate(key.Name), "-"), "error", err)
		}
	})
}
