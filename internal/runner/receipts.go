package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"wheelhouse/internal/api"
	"wheelhouse/internal/queue"
	"wheelhouse/internal/store"
	"wheelhouse/internal/tools"
)

// maxKeptResult bounds the result that a receipt holds.
const maxKeptResult = 16 << 10

// fingerprint is the same for the same JSON, whatever the order of its keys.
func fingerprint(name string, arguments json.RawMessage) string {
	var value any
	_ = json.Unmarshal(arguments, &value) // what is not JSON is refused later
	sorted, _ := json.Marshal([]any{name, value})
	return fmt.Sprintf("%x", sha256.Sum256(sorted))
}

func conflict() error {
	return api.Errorf(
		api.IdempotencyConflict,
		"this id was already used with other arguments, so nothing was done. Give each operation an id of its own",
	)
}

func unavailable() error {
	return api.Errorf(
		api.ResultUnavailable,
		"this operation was already done, and was not repeated. Its result was a reading, an image or over 16 KiB, "+
			"and so was not kept. Look again with a new id",
	)
}

// flights lets a repeat that arrives while its operation is running have that run's result, whatever it is.
type flights struct {
	mu    sync.Mutex
	all   map[store.Key]*flight
	lines queue.Keyed[store.Key]
}

type flight struct {
	calls int
	// result belongs to whoever is first in the operation's line.
	result *api.Result
}

func keyOf(call api.Call) store.Key {
	return store.Key{Session: call.Session.ID, Operation: call.OperationID}
}

// join returns once no earlier call of the same operation is running.
func (f *flights) join(ctx context.Context, key store.Key) (_ *flight, leave func(), err error) {
	if key.Operation == "" {
		return nil, func() {}, nil
	}
	joined, forget := f.count(key)
	ticket := f.lines.Join(key)
	leave = func() { ticket.Leave(); forget() }
	if err = ticket.Wait(ctx); err != nil {
		leave()
	}
	return joined, leave, err
}

func (f *flights) count(key store.Key) (_ *flight, forget func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.all == nil {
		f.all = map[store.Key]*flight{}
	}
	if f.all[key] == nil {
		f.all[key] = &flight{}
	}
	joined := f.all[key]
	joined.calls++
	return joined, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		joined.calls--
		if joined.calls == 0 {
			delete(f.all, key)
		}
	}
}

// once runs a call unless its receipt says that it has been run.
func (r *Runner) once(call api.Call, f *flight, run func() (*api.Result, error)) (*api.Result, error) {
	key, hash := keyOf(call), fingerprint(call.Tool+"\x00"+call.Code, call.Arguments)
	known, err := r.db.Begin(key, hash)
	switch {
	case err != nil:
		return nil, api.Errorf(
			api.StorageInvalid,
			"nothing was done, because the operation's receipt could not be written: %v",
			err,
		)
	case known == nil:
	case known.Hash != hash:
		return nil, conflict()
	case f.result != nil:
		return f.result, nil
	case known.State == store.Started:
		return nil, &api.Error{
			Code:      api.OperationUncertain,
			Uncertain: true,
			Message: "this operation was started, but its end was not recorded, so it may or may not " +
				"have had its effect. It was not repeated. Check, and if it is still needed use a new id",
		}
	default:
		var kept api.Result
		if json.Unmarshal(known.Result, &kept) != nil {
			return nil, unavailable()
		}
		return &kept, nil
	}

	f.result, err = run()
	if err != nil { // its session refused it, so nothing was done
		return nil, cmp.Or(r.db.Withdraw(key), err)
	}
	state, kept := outcome(call, f.result)
	if err := r.db.Finish(key, state, kept); err != nil {
		slog.Warn("a receipt was left unfinished", "error", err)
	}
	return f.result, nil
}

// outcome returns what a receipt keeps of a result. Of a long failure it keeps the start, which has the message.
func outcome(call api.Call, result *api.Result) (store.State, []byte) {
	encoded, _ := json.Marshal(result) // plain data cannot fail
	fits := len(encoded) <= maxKeptResult &&
		!slices.ContainsFunc(result.Content, func(b api.Block) bool { return b.Image != nil })
	switch {
	case result.IsError && !fits:
		text := result.Content[max(0, slices.IndexFunc(result.Content, func(b api.Block) bool { return b.Text != "" }))].Text
		encoded, _ = json.Marshal(api.Result{IsError: true, Content: []api.Block{{Text: cut(text, 2000)}}})
		return store.Failed, encoded
	case result.IsError:
		return store.Failed, encoded
	case !fits || tools.Observes(call):
		return store.Complete, nil
	}
	return store.Complete, encoded
}
