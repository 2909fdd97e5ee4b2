package fleet

import (
	"context"
	"log/slog"
	"time"

	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/textutil"
)

// maxStoredChars bounds each text from a runner, a client or an admin that is stored or logged.
const maxStoredChars = 2000

func truncate(text string) string { return textutil.Truncate(text, maxStoredChars) }

// An auditLog records admins' actions and people's takeovers.
type auditLog struct {
	state *state.State
	now   func() time.Time
}

// record logs an event and appends it to the audit trail. outcome is the action's error, if any. A
// failure to append is only logged, because it must never block a takeover or a revocation.
func (l *auditLog) record(event state.Event, outcome error) {
	event.At = l.now().UTC()
	if outcome != nil {
		event.Failure = outcome.Error()
	}
	event.Account = truncate(event.Account)
	event.Subject = truncate(event.Subject)
	event.Detail = truncate(event.Detail)
	event.Failure = truncate(event.Failure)
	slog.Info("audit", "actor", event.Actor, "act", event.Act, "account", event.Account,
		"subject", event.Subject, "detail", event.Detail, "failure", event.Failure)

	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if err := l.state.AppendEvent(ctx, event); err != nil {
		slog.Error("the audit trail did not take that entry", "error", err)
	}
}
