package copysync

import (
	"context"
	"crypto/rand"
	"sync"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/store"
)

// maxUnconfirmed bounds the receipts that are remembered because the store did not confirm them.
const maxUnconfirmed = 1000

// Receipts keeps an account's receipts in the fleet's store, where every runner of the pool finds
// them. It has the methods of store.DB for receipts. Calls for one key must not overlap.
type Receipts struct {
	server rpc.Handler

	mu sync.Mutex // guards the two maps
	// running has the receipt of each operation between Begin and its end.
	running map[store.Key]protocol.Receipt
	// unconfirmed has what this runner knows, and the store may not: an operation that never began
	// because the store's answer was lost, or one whose outcome the store did not take.
	unconfirmed map[store.Key]protocol.Receipt
}

// ReceiptsOf returns an account's Receipts.
func (s *Store) ReceiptsOf(account api.Account) *Receipts {
	return &Receipts{
		server:      s.handlerFor(account),
		running:     map[store.Key]protocol.Receipt{},
		unconfirmed: map[store.Key]protocol.Receipt{},
	}
}

// Begin returns the operation's receipt, if it has one. Otherwise it returns nil, once the store
// has recorded that the operation has started.
func (r *Receipts) Begin(key store.Key, hash string) (*store.Receipt, error) {
	r.mu.Lock()
	receipt, isRemembered := r.unconfirmed[key]
	r.mu.Unlock()
	if isRemembered && receipt.State != string(store.Started) {
		return asStored(&receipt), nil
	}
	if !isRemembered { // otherwise the same attempt goes on, which the store allows
		receipt = protocol.Receipt{
			Session:   key.Session,
			Operation: key.Operation,
			Attempt:   rand.Text(),
			State:     string(store.Started),
		}
	}
	receipt.Hash = hash
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	known, err := protocol.AskBeginOperation.Call(ctx, r.server, receipt)

	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		r.rememberLocked(key, receipt)
		return nil, err
	}
	delete(r.unconfirmed, key)
	if known == nil {
		r.running[key] = receipt
	}
	return asStored(known), nil
}

func asStored(receipt *protocol.Receipt) *store.Receipt {
	if receipt == nil {
		return nil
	}
	return &store.Receipt{Hash: receipt.Hash, State: store.State(receipt.State), Result: receipt.Result}
}

func (r *Receipts) rememberLocked(key store.Key, receipt protocol.Receipt) {
	if len(r.unconfirmed) >= maxUnconfirmed {
		clear(r.unconfirmed) // a repeat of one of those is then told that its outcome is uncertain
	}
	r.unconfirmed[key] = receipt
}

// Withdraw removes the receipt of an operation that never began.
func (r *Receipts) Withdraw(key store.Key) error { return r.Finish(key, protocol.Withdrawn, nil) }

// Finish records how an operation ended.
func (r *Receipts) Finish(key store.Key, state store.State, result []byte) error {
	r.mu.Lock()
	receipt := r.running[key]
	delete(r.running, key)
	r.mu.Unlock()
	receipt.State, receipt.Result = string(state), result
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	_, err := protocol.AskEndOperation.Call(ctx, r.server, receipt)
	// A withdrawal that failed may still arrive, so its attempt must never be used again.
	if err != nil && state != protocol.Withdrawn {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.rememberLocked(key, receipt)
	}
	return err
}
