// Package store keeps, in SQLite, what must survive a restart of the runner: receipts, the records
// of sessions, and pauses.
//
//	db := store.New(path, time.Now) // opened at its first use
//	defer db.Close()
//	receipt, err := db.Begin(key, hash)
//
// Receipts and records are bounded in number and in age. The runner bounds the pauses.
package store

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	_ "modernc.org/sqlite" // the driver

	"wheelhouse/internal/api"
)

// Retention is how long a receipt or a record is kept.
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
	CREATE TABLE pauses (session TEXT NOT NULL PRIMARY KEY, pause BLOB NOT NULL);`,
}

// A DB is one home's SQLite database. It is safe for concurrent use.
type DB struct {
	path string
	now  func() time.Time

	mu     sync.Mutex // guards db and closed, and is held for each transaction
	db     *sql.DB
	closed bool
}

// New returns the database at path, which need not exist.
func New(path string, now func() time.Time) *DB { return &DB{path: path, now: now} }

// Close closes the file.
func (d *DB) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	if d.db != nil {
		d.db.Close()
	}
}

// transact runs do in a transaction, which is durable when transact returns.
func (d *DB) transact(do func(*sql.Tx) error) (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.db == nil && !d.closed {
		d.db, err = open(d.path)
	}
	if d.db != nil {
		err = transact(d.db, do)
	} else if err == nil {
		err = errors.New("the runner is stopping")
	}
	if err != nil {
		return api.Errorf(
			api.StorageInvalid,
			"%s cannot be used: %v. If the disk is full, make room; if the file is damaged, run `wheelhouse stop` "+
				"and move it away",
			d.path,
			err,
		)
	}
	return nil
}

func transact(db *sql.DB, do func(*sql.Tx) error) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	if err := do(tx); err != nil {
		_ = tx.Rollback() // the first error is the cause
		return err
	}
	return tx.Commit()
}

func open(path string) (*sql.DB, error) {
	// Create the file with mode 0600, which SQLite then copies to its WAL and shared-memory files.
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	file.Close()
	name := url.URL{
		Scheme: "file",
		Path:   "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: "_pragma=busy_timeout(5000)&_pragma=journal_mode(WAL)" +
			"&_pragma=synchronous(FULL)&_pragma=cache_size(-256)",
	}
	db, err := sql.Open("sqlite", name.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	db.SetConnMaxIdleTime(time.Hour) // a machine may have many accounts
	if err := transact(db, migrate); err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

func migrate(tx *sql.Tx) error {
	var version int
	if err := tx.QueryRow("PRAGMA user_version").Scan(&version); err != nil {
		return err
	}
	if version > len(migrations) {
		return fmt.Errorf(
			"a later wheelhouse wrote it, in format %d, and this one reads format %d",
			version,
			len(migrations),
		)
	}
	for ; version < len(migrations); version++ {
		if _, err := tx.Exec(fmt.Sprintf("%s PRAGMA user_version = %d", migrations[version], version+1)); err != nil {
			return err
		}
	}
	return nil
}

func (d *DB) retentionCutoff() int64 { return d.now().Add(-Retention).UnixMilli() }
