package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/copysync"
	"wheelhouse/internal/queue"
	"wheelhouse/internal/store"
	"wheelhouse/internal/textutil"
	"wheelhouse/internal/tools"
)

// A call that has an operation id is run at most once. Its receipt is written to the database before
// it runs, and a repeat is answered from that receipt.

// maxKeptFailureChars bounds the text that a receipt keeps of a long failure.
const maxKeptFailureChars = 2000

func receiptKey(call api.Call) store.Key {
	return store.Key{Session: call.Session.ID, Operation: call.OperationID}
}

// A receiptStore keeps receipts. store.DB describes its methods.
type receiptStore interface {
	Begin(key store.Key, hash string) (known *store.Receipt, err error)
	Withdraw(key store.Key) error
	Finish(key store.Key, state store.State, result []byte) error
}

// poolReceipts keeps new receipts in the fleet's store, and still finds those that the runner wrote
// before it joined its pool.
type poolReceipts struct {
	*copysync.Receipts
	earlier *store.DB
}

func (p poolReceipts) Begin(key store.Key, hash string) (*store.Receipt, error) {
	if known, err := p.earlier.Receipt(key); known != nil || err != nil {
		return known, err
	}
	return p.Receipts.Begin(key, hash)
}

// runningOperations lets a repeat that arrives while its operation is running have that run's whole
// result, even one that a receipt would not keep.
type runningOperations struct {
	// queues has a queue for each operation, in which its repeats wait.
	queues queue.Keyed[store.Key]
	// mu guards byKey, and the calls of each entry.
	mu    sync.Mutex
	byKey map[store.Key]*sharedResult
}

type sharedResult struct {
	calls int
	// result is used only by the call that is first in the operation's queue.
	result *api.Result
}

// A runningOperation is one call's share in an operation.
type runningOperation struct {
	*sharedResult
	leave func()
}

// join returns once no earlier call of the same operation is running. The caller must then leave.
func (o *runningOperations) join(ctx context.Context, key store.Key) (*runningOperation, error) {
	o.mu.Lock()
	if o.byKey == nil {
		o.byKey = map[store.Key]*sharedResult{}
	}
	shared := cmp.Or(o.byKey[key], &sharedResult{})
	shared.calls++
	o.byKey[key] = shared
	o.mu.Unlock()

	place := o.queues.Join(key)
	leave := func() {
		place.Leave()
		o.mu.Lock()
		defer o.mu.Unlock()
		shared.calls--
		if shared.calls == 0 {
			delete(o.byKey, key)
		}
	}
	if err := place.Wait(ctx); err != nil {
		leave()
		return nil, err
	}
	return &runningOperation{shared, leave}, nil
}

// runOnce runs a call, unless its receipt says that it has been run.
func (r *Runner) runOnce(
	call api.Call, operation *runningOperation, run func() (*api.Result, error),
) (*api.Result, error) {
	key, fingerprint := receiptKey(call), api.Fingerprint(call.Tool+"\x00"+call.Code, call.Arguments)
	receipt, err := r.receipts.Begin(key, fingerprint)
	switch {
	case api.HasCode(err, api.ErrMisplaced.Code) || api.HasCode(err, api.ServerUnavailable):
		return nil, err
	case err != nil:
		return nil, api.Errorf(api.StorageInvalid,
			"nothing was done, because the operation's receipt could not be written: %v", err)
	case receipt != nil && receipt.Hash != fingerprint:
		return nil, api.ErrIDReused
	case receipt != nil && operation.result != nil:
		return operation.result, nil
	case receipt != nil:
		return resultIn(receipt)
	}

	operation.result, err = run()
	if err != nil { // its session refused it, so nothing was done
		return nil, cmp.Or(r.receipts.Withdraw(key), err)
	}
	state, kept := keptOf(call, operation.result)
	if err := r.receipts.Finish(key, state, kept); err != nil {
		slog.Warn("a receipt was left unfinished", "error", err)
	}
	return operation.result, nil
}

func resultIn(receipt *store.Receipt) (*api.Result, error) {
	if receipt.State == store.Started {
		return nil, &api.Error{
			Code:      api.OperationUncertain,
			Uncertain: true,
			Message: "this operation was started, but its end was not recorded, so it may or may not " +
				"have had its effect. It was not repeated. Check, and if it is still needed use a new id",
		}
	}
	var kept api.Result
	if json.Unmarshal(receipt.Result, &kept) != nil {
		return nil, api.ErrResultNotKept
	}
	return &kept, nil
}

// keptOf returns what a receipt keeps of a result. Of a long failure it keeps the start, which has the message.
func keptOf(call api.Call, answer *api.Result) (store.State, []byte) {
	encoded, _ := json.Marshal(answer) // plain data cannot fail
	hasImage := slices.ContainsFunc(answer.Content, func(block api.Block) bool { return block.Image != nil })
	fits := len(encoded) <= api.MaxReceiptBytes && !hasImage
	switch {
	case answer.IsError && fits:
		return store.Failed, encoded
	case answer.IsError:
		var text string
		for _, block := range answer.Content {
			text = cmp.Or(text, block.Text)
		}
		start := api.Result{IsError: true, Content: []api.Block{{Text: textutil.Truncate(text, maxKeptFailureChars)}}}
		encoded, _ = json.Marshal(start)
		return store.Failed, encoded
	case !fits || tools.TraitsOf(call).OnlyReads:
		return store.Complete, nil
	}
	return store.Complete, encoded
}
