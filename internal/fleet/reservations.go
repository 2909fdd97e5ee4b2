package fleet

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"wheelhouse/internal/fleet/state"
)

// A server that checks a quota and then writes a record could race with another, and both could
// take the last of the quota. So a server first writes a reservation. The bucket gives all writes
// one order, and a server counts every reservation before its own as if its record were written.
// It deletes its reservation once that record is written, or is known not to be.

// reservationLifetime is how long a reservation counts if its server fails to delete it.
const reservationLifetime = 3 * time.Minute

// reservations writes and reads the records in State.Reservations.
type reservations struct {
	state *state.State
	tasks *backgroundTasks
	// released is the set of the IDs of this server's reservations that are being deleted.
	released sync.Map
}

// reserve returns the account's earlier reservations. The caller must then read the records that it
// counts, and call release once it has written its own or given up.
func (r *reservations) reserve(
	ctx context.Context, account string, wanted state.Reservation,
) (earlier []state.Reservation, release func(), _ error) {
	id := rand.Text()
	wanted.Server = r.state.ID
	revision, err := r.state.Reservations.Put(ctx, account, id, wanted, 0)
	release = func() {
		r.released.Store(id, true)
		r.tasks.spawn(func() {
			// If this fails, the housekeeper deletes it.
			if r.state.Sync(r.tasks.ctx) == nil {
				if row, exists := r.state.Reservations.Get(account, id); exists {
					_ = r.state.Reservations.Delete(r.tasks.ctx, account, id, row.Rev)
				}
			}
			r.released.Delete(id)
		})
	}
	if err == nil {
		err = r.state.AwaitRevision(ctx, revision)
	}
	if err != nil {
		release()
		return nil, nil, err
	}
	for otherID, row := range r.state.Reservations.In(account) {
		_, isReleased := r.released.Load(otherID)
		if row.Rev < revision && !isReleased && !isAbandoned(r.state, row) {
			earlier = append(earlier, row.Value)
		}
	}
	return earlier, release, nil
}

func isAbandoned(records *state.State, row state.Row[state.Reservation]) bool {
	return !records.IsAlive(row.Value.Server) || time.Since(row.SeenAt) > reservationLifetime
}
