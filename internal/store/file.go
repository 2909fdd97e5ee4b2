package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"wheelhouse/internal/api"
)

// A file is one SQLite database, which is opened and migrated at its first use.
type file struct {
	path string
	// migrations[n] upgrades a file whose user_version is n.
	migrations []string
	pragmas    []string

	mu     sync.Mutex // guards db and closed, and is held for each transaction
	db     *sql.DB
	closed bool
}

// exists reports false if nothing has been written yet. A reader then need not create the file.
func (d *file) exists() bool {
	_, err := os.Stat(d.path)
	return !errors.Is(err, fs.ErrNotExist)
}

// Close closes the file.
func (d *file) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	if d.db != nil {
		d.db.Close()
	}
}

// transact runs do in a transaction.
func (d *file) transact(do func(*sql.Tx) error) (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.db == nil && !d.closed {
		d.db, err = d.open()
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

func (d *file) open() (*sql.DB, error) {
	// Create the file with mode 0600, which SQLite then copies to its WAL and shared-memory files.
	created, err := os.OpenFile(d.path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	created.Close()
	name := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(d.path), "/"),
		RawQuery: "_pragma=busy_timeout(5000)&_pragma=cache_size(-256)&_pragma=" + strings.Join(d.pragmas, "&_pragma="),
	}
	db, err := sql.Open("sqlite", name.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	db.SetConnMaxIdleTime(time.Hour) // a machine may have many accounts
	if err := transact(db, d.migrate); err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

func (d *file) migrate(tx *sql.Tx) error {
	var version int
	if err := tx.QueryRow("PRAGMA user_version").Scan(&version); err != nil {
		return err
	}
	if version > len(d.migrations) {
		return fmt.Errorf(
			"a later wheelhouse wrote it, in format %d, and this one reads format %d",
			version,
			len(d.migrations),
		)
	}
	for ; version < len(d.migrations); version++ {
		if _, err := tx.Exec(fmt.Sprintf("%s PRAGMA user_version = %d", d.migrations[version], version+1)); err != nil {
			return err
		}
	}
	return nil
}

// queryAll runs a query whose rows have one column of JSON.
func queryAll[T any](d *file, query string, args ...any) (all []T, err error) {
	if !d.exists() {
		return nil, nil
	}
	err = d.transact(func(tx *sql.Tx) error {
		rows, err := tx.Query(query, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			var encoded []byte
			var value T
			if err := errors.Join(rows.Scan(&encoded), json.Unmarshal(encoded, &value)); err != nil {
				return err
			}
			all = append(all, value)
		}
		return rows.Err()
	})
	return all, err
}

// exec runs one statement in a transaction of its own.
func (d *file) exec(statement string, args ...any) error {
	return d.transact(func(tx *sql.Tx) error {
		_, err := tx.Exec(statement, args...)
		return err
	})
}
