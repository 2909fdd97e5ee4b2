package fleet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/rpc"
)

// started is the State of a receipt whose operation may be running.
const started = "started"

// A receiptStore keeps the receipts of the pools' sessions. A runner of a pool stores an operation's
// receipt here before it runs the operation, so no other runner runs it again.
type receiptStore struct {
	state  *state.State
	copies *copyStore
	keys   *keyring
	// untrimmed is the set of the IDs of the accounts that have got receipts since they were last trimmed.
	untrimmed sync.Map
}

// receiptLabel is part of the stored format.
func receiptLabel(session state.Session, operation string) string {
	return fmt.Sprintf("receipt %q %q %q", session.Account, session.Name, operation)
}

// begin handles protocol.AskBeginOperation.
func (r *receiptStore) begin(
	ctx context.Context, by poolMember, account state.Account, receipt protocol.Receipt,
) (known *protocol.Receipt, _ error) {
	session := state.Session{Account: account.ID, Name: receipt.Session}
	if !r.copies.isRoutedTo(by.name, account.ID, sessionItem(session.Name), true) {
		if err := r.state.Sync(ctx); err != nil {
			return nil, err
		}
		if !r.copies.isRoutedTo(by.name, account.ID, sessionItem(session.Name), true) {
			return nil, api.ErrMisplaced
		}
	}
	r.untrimmed.Store(account.ID, true)
	stored := state.Receipt{Attempt: truncate(receipt.Attempt), Hash: truncate(receipt.Hash), State: started}
	err := r.state.PutReceipt(ctx, session, receipt.Operation, stored, 0)
	if !errors.Is(err, state.ErrConflict) && !errors.Is(err, state.ErrStoreFull) {
		return nil, err
	}
	row, readErr := r.state.Receipt(ctx, session, receipt.Operation)
	switch {
	case readErr != nil:
		return nil, readErr
	case row.Rev == 0:
		return nil, err
	case row.Value.State == protocol.Withdrawn || row.Value.State == started && row.Value.Attempt == stored.Attempt:
		return nil, r.state.PutReceipt(ctx, session, receipt.Operation, stored, row.Rev)
	}
	known = &protocol.Receipt{Hash: row.Value.Hash, State: row.Value.State}
	if box := row.Value.Result; box != nil {
		// After a failure the agent is told that the operation was done, and that its result was not kept.
		known.Result, _ = r.keys.open(receiptLabel(session, receipt.Operation), *box)
	}
	return known, nil
}

// end handles protocol.AskEndOperation. Only the runner that began an attempt knows its ID.
func (r *receiptStore) end(
	ctx context.Context, _ poolMember, account state.Account, receipt protocol.Receipt,
) (none rpc.None, _ error) {
	session := state.Session{Account: account.ID, Name: receipt.Session}
	row, err := r.state.Receipt(ctx, session, receipt.Operation)
	if err != nil || row.Value.State != started || row.Value.Attempt != receipt.Attempt {
		return none, err
	}
	row.Value.State = truncate(receipt.State)
	if receipt.Result != nil && len(receipt.Result) <= api.MaxReceiptBytes {
		if box, err := r.keys.seal(receiptLabel(session, receipt.Operation), receipt.Result); err == nil {
			row.Value.Result = &box
		}
	}
	return none, r.state.PutReceipt(ctx, session, receipt.Operation, row.Value, row.Rev)
}

// trim applies the limit to the receipts of the accounts that have got new ones through this server.
func (r *receiptStore) trim(ctx context.Context) {
	for account := range r.untrimmed.Range {
		r.untrimmed.Delete(account)
		if err := r.state.TrimReceipts(ctx, account.(string)); err != nil && ctx.Err() == nil {
			slog.Warn("old receipts were not removed", "error", err)
		}
	}
}
