package store

import (
	"database/sql"
	"errors"
)

// MaxReceipts bounds how many receipts are kept. The oldest is deleted first.
const MaxReceipts = 10_000

// A Key names an operation.
type Key struct{ Session, Operation string }

// A State is how far an operation got.
type State string

// The states.
const (
	Started  State = "started"
	Complete State = "complete"
	Failed   State = "failed"
)

// A Receipt records an operation, so that a repeat of it does not run again.
type Receipt struct {
	// Hash is the hash of the operation's tool and arguments.
	Hash  string
	State State
	// Result is nil if it was not kept.
	Result []byte
}

const byKey = " WHERE account = '' AND session = ? AND operation = ?"

// Begin returns the operation's receipt, if it has one. Otherwise it records that the operation has
// started, and returns nil.
func (d *DB) Begin(key Key, hash string) (known *Receipt, err error) {
	err = d.transact(func(tx *sql.Tx) error {
		if _, err := tx.Exec("DELETE FROM receipts WHERE at < ?", d.retentionCutoff()); err != nil {
			return err
		}
		known, err = d.findReceipt(tx, key)
		if known != nil || err != nil {
			return err
		}
		_, err = tx.Exec(
			"INSERT INTO receipts VALUES ('', ?, ?, ?, ?, NULL, ?)",
			key.Session,
			key.Operation,
			hash,
			Started,
			d.now().UnixMilli(),
		)
		if err == nil {
			_, err = tx.Exec("DELETE FROM receipts WHERE rowid <= last_insert_rowid() - ?", MaxReceipts)
		}
		return err
	})
	return known, err
}

// Receipt returns the operation's receipt, or nil if it has none. It does not create the database.
func (d *DB) Receipt(key Key) (known *Receipt, err error) {
	if !d.exists() {
		return nil, nil
	}
	err = d.transact(func(tx *sql.Tx) error {
		known, err = d.findReceipt(tx, key)
		return err
	})
	return known, err
}

func (d *DB) findReceipt(tx *sql.Tx, key Key) (*Receipt, error) {
	const query = "SELECT hash, state, result FROM receipts" + byKey + " AND at >= ?"
	var r Receipt
	err := tx.QueryRow(query, key.Session, key.Operation, d.retentionCutoff()).Scan(&r.Hash, &r.State, &r.Result)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return &r, err
}

// Withdraw removes the receipt of an operation that never began.
func (d *DB) Withdraw(key Key) error {
	return d.transact(func(tx *sql.Tx) error {
		_, err := tx.Exec("DELETE FROM receipts"+byKey, key.Session, key.Operation)
		return err
	})
}

// Finish records how an operation ended.
func (d *DB) Finish(key Key, state State, result []byte) error {
	return d.transact(func(tx *sql.Tx) error {
		_, err := tx.Exec(
			"UPDATE receipts SET state = ?, result = ?"+byKey,
			state,
			result,
			key.Session,
			key.Operation,
		)
		return err
	})
}

// HasReceipts reports whether a session has any receipt. It also returns true if the query fails.
func (d *DB) HasReceipts(session string) (has bool) {
	err := d.transact(func(tx *sql.Tx) error {
		const query = "SELECT EXISTS (SELECT 1 FROM receipts WHERE account = '' AND session = ? AND at >= ?)"
		return tx.QueryRow(query, session, d.retentionCutoff()).Scan(&has)
	})
	return err != nil || has
}
