// Package store keeps, in SQLite, what must survive a restart of the runner.
//
//	db := store.New(path, time.Now) // opened at its first use
//	defer db.Close()
//	receipt, err := db.Begin(key, hash)
//
// A DB is state.db, with receipts, cards, pauses and the folders of sessions. Steps is record.db, with
// the sessions' records. Receipts, cards and steps are bounded here, and the rest by the runner.
package store

import (
	"time"

	_ "modernc.org/sqlite" // the driver
)

// Retention is how long a receipt is kept, and by default a card.
const Retention = 7 * 24 * time.Hour

// migrations[n] upgrades a file whose user_version is n. A migration that has been released must
// never change. The account column is always empty, because each account has its own file.
var migrations = []string{`
	CREATE TABLE receipts (
		account TEXT NOT NULL, session TEXT NOT NULL, operation TEXT NOT NULL,
		hash TEXT NOT NULL, state TEXT NOT NULL, result BLOB, at INTEGER NOT NULL,
		UNIQUE (account, session, operation));
	CREATE INDEX receipts_by_age ON receipts (at);
	CREATE TABLE records (
		account TEXT NOT NULL, session TEXT NOT NULL, card BLOB NOT NULL, activity BLOB NOT NULL, at INTEGER NOT NULL,
		PRIMARY KEY (account, session));`, `
	CREATE TABLE pauses (session TEXT NOT NULL PRIMARY KEY, pause BLOB NOT NULL);`, `
	CREATE TABLE folders (dir TEXT NOT NULL PRIMARY KEY, session TEXT NOT NULL, folder BLOB NOT NULL);`,
}

// A DB is one home's state.db. It is safe for concurrent use.
type DB struct {
	file
	now func() time.Time
	// CardRetention is how long the card of a closed session is kept. It must be set before the first use.
	CardRetention time.Duration
}

// New returns the database at path, which need not exist.
func New(path string, now func() time.Time) *DB {
	return &DB{
		file: file{
			path:       path,
			migrations: migrations,
			pragmas:    []string{"journal_mode(WAL)", "synchronous(FULL)"},
		},
		now:           now,
		CardRetention: Retention,
	}
}

func (d *DB) retentionCutoff() int64 { return d.now().Add(-Retention).UnixMilli() }
