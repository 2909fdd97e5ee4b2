package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"wheelhouse/internal/secrets"
)

// The receipts of a pool's sessions are in a stream of their own, with one subject for each
// operation. No server keeps them in memory.

const (
	receiptsStream = "wheelhouse-receipts"
	receiptsPrefix = "wheelhouse.receipt.v1."
	// receiptRetention and maxReceipts, for each account, are those of a runner's own receipts.
	receiptRetention = 7 * 24 * time.Hour
	maxReceipts      = 10_000
)

// A Receipt is a protocol.Receipt as it is stored.
type Receipt struct {
	Attempt string `json:"attempt"`
	Hash    string `json:"hash"`
	State   string `json:"state"`
	// Result is nil if it was not kept.
	Result *secrets.Box `json:"result,omitempty"`
}

func (s *State) openReceipts(ctx context.Context) (jetstream.Stream, error) {
	stream, err := s.js.Stream(ctx, receiptsStream)
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return stream, err
	}
	maxBytes, err := s.maxBytes(ctx, receiptsBudget, s.replicas)
	if err != nil {
		return nil, err
	}
	return s.js.CreateStream(ctx, jetstream.StreamConfig{
		Name: receiptsStream, Subjects: []string{receiptsPrefix + ">"}, Replicas: s.replicas,
		MaxAge: receiptRetention, MaxMsgsPerSubject: 1, MaxBytes: maxBytes, Discard: jetstream.DiscardNew,
	})
}

func sessionSubject(session Session) string {
	return fmt.Sprintf("%s%s.%.32s", receiptsPrefix, session.Account, Hash(session.Name))
}

func operationSubject(session Session, operation string) string {
	return fmt.Sprintf("%s.%.32s", sessionSubject(session), Hash(operation))
}

// lastReceipt returns the zero Row if no receipt has that subject, which may have a wildcard.
func (s *State) lastReceipt(ctx context.Context, subject string) (row Row[Receipt], _ error) {
	stores, err := s.openPoolStores(ctx)
	if err != nil {
		return row, err
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	message, err := stores.receipts.GetLastMsgForSubject(ctx, subject)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return row, nil
	}
	if err == nil {
		row.Rev = message.Sequence
		err = json.Unmarshal(message.Data, &row.Value)
	}
	if err != nil {
		return row, unavailable(err)
	}
	return row, nil
}

// Receipt returns an operation's receipt, or the zero Row.
func (s *State) Receipt(ctx context.Context, session Session, operation string) (Row[Receipt], error) {
	return s.lastReceipt(ctx, operationSubject(session, operation))
}

// HasReceipts reports whether the store has any receipt of a session.
func (s *State) HasReceipts(ctx context.Context, session Session) (bool, error) {
	row, err := s.lastReceipt(ctx, sessionSubject(session)+".*")
	return row.Rev != 0, err
}

// PutReceipt writes an operation's receipt if its revision is still readRev, or returns ErrConflict.
func (s *State) PutReceipt(
	ctx context.Context, session Session, operation string, receipt Receipt, readRev uint64,
) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	subject := operationSubject(session, operation)
	_, err := s.js.Publish(ctx, subject, encode(receipt), jetstream.WithExpectLastSequencePerSubject(readRev))
	switch {
	case isConflict(err):
		return ErrConflict
	case err != nil:
		return storeError(err)
	}
	return nil
}

// TrimReceipts deletes the oldest of an account's receipts that are over the limit, or all of them
// if the account has been removed.
func (s *State) TrimReceipts(ctx context.Context, account string) error {
	stores, err := s.openPoolStores(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	options := []jetstream.StreamPurgeOpt{jetstream.WithPurgeSubject(receiptsPrefix + account + ".>")}
	if _, isRemoved := s.Removed.Get("", account); !isRemoved {
		options = append(options, jetstream.WithPurgeKeep(maxReceipts))
	}
	return stores.receipts.Purge(ctx, options...)
}
