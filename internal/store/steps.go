package store

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/queue"
	"wheelhouse/internal/textutil"
)

// stepMigrations are the migrations of record.db. A migration that has been released must never change.
var stepMigrations = []string{`
	CREATE TABLE steps (
		id INTEGER NOT NULL, session TEXT NOT NULL, parent INTEGER NOT NULL, failed INTEGER NOT NULL, step TEXT NOT NULL);
	CREATE UNIQUE INDEX steps_by_id ON steps (id, session);
	CREATE INDEX steps_by_parent ON steps (session, parent, id);
	CREATE TABLE pictures (id INTEGER PRIMARY KEY, session TEXT NOT NULL, jpeg BLOB NOT NULL);`,
}

// stepPragmas make a write outlast a killed process without waiting for the disk, give the space of what
// is deleted back to the system, and overwrite what is deleted.
var stepPragmas = []string{"auto_vacuum(FULL)", "journal_mode(WAL)", "synchronous(NORMAL)", "secure_delete(ON)",
	"journal_size_limit(1048576)"}

const (
	defaultStepsInPage = 50
	// maxPageBytes ends a page early.
	maxPageBytes = 2 << 20
	// briefBytes is how much of a call's code and result a list of calls has.
	briefBytes = 300
	// maxCursors bounds the sessions whose last change is remembered.
	maxCursors = 1000
	// prunesPerFill is how many times the limits are applied for every StepLimits.MaxBytes that are written.
	prunesPerFill = 20
)

// StepLimits bound the records of all the sessions of a home together.
type StepLimits struct {
	MaxBytes int64
	MaxAge   time.Duration
}

// DefaultStepLimits are the limits of a new installation.
var DefaultStepLimits = StepLimits{MaxBytes: 256 << 20, MaxAge: Retention}

// Steps is one home's record.db. It is safe for concurrent use.
type Steps struct {
	file
	limits  StepLimits
	now     func() time.Time
	changed queue.Signal
	// unpruned counts the bytes that have been written since the limits were last applied.
	unpruned atomic.Int64

	// idMu guards the fields below.
	idMu   sync.Mutex
	lastID int64
	// cursors has an ID from the last change of each session's record.
	cursors map[string]int64
}

// NewSteps returns the database at path, which need not exist.
func NewSteps(path string, limits StepLimits, now func() time.Time) *Steps {
	return &Steps{
		file:    file{path: path, migrations: stepMigrations, pragmas: stepPragmas},
		limits:  limits,
		now:     now,
		cursors: map[string]int64{},
	}
}

// NextID returns the ID for a new step.
func (s *Steps) NextID() int64 {
	s.idMu.Lock()
	defer s.idMu.Unlock()
	s.lastID = max(s.lastID+1, s.now().UnixMicro())
	return s.lastID
}

// NoCursor is the cursor of a session whose last change is not remembered.
const NoCursor = 1

// Cursor returns a number that changes when a session's record does, and a channel that is closed when
// any record has changed.
func (s *Steps) Cursor(session string) (cursor int64, changed <-chan struct{}) {
	changed = s.changed.Changed()
	s.idMu.Lock()
	defer s.idMu.Unlock()
	return max(s.cursors[session], NoCursor), changed
}

func (s *Steps) noteChange(session string, bytes int) {
	cursor := s.NextID()
	s.idMu.Lock()
	if len(s.cursors) >= maxCursors {
		clear(s.cursors)
	}
	s.cursors[session] = cursor
	s.idMu.Unlock()
	s.changed.Notify()
	s.unpruned.Add(int64(bytes))
}

// NeedsPruning reports whether so much has been written that the limits should be applied.
func (s *Steps) NeedsPruning() bool { return s.unpruned.Load() > s.limits.MaxBytes/prunesPerFill }

// Save adds steps to a session's record, in place of any with the same ID.
func (s *Steps) Save(session string, steps ...api.Step) error {
	bytes := 0
	defer func() { s.noteChange(session, bytes) }()
	return s.transact(func(tx *sql.Tx) error {
		for _, step := range steps {
			encoded, _ := json.Marshal(step) // plain data cannot fail
			bytes += len(encoded)
			failed := step.Outcome == api.OutcomeError || step.Kind == api.StepGap
			_, err := tx.Exec(
				"REPLACE INTO steps VALUES (?, ?, ?, ?, ?)",
				step.ID,
				session,
				step.Parent,
				failed,
				string(encoded),
			)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// SavePicture adds the picture of a step.
func (s *Steps) SavePicture(session string, id int64, jpeg []byte) error {
	defer s.noteChange(session, len(jpeg))
	return s.exec("REPLACE INTO pictures VALUES (?, ?, ?)", id, session, jpeg)
}

// Picture returns a step's JPEG, or nil if it has none.
func (s *Steps) Picture(session string, id int64) (jpeg []byte, err error) {
	err = s.transact(func(tx *sql.Tx) error {
		const query = "SELECT jpeg FROM pictures WHERE id = ? AND session = ? AND id >= ?"
		err := tx.QueryRow(query, id, session, s.oldestID()).Scan(&jpeg)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		return err
	})
	return jpeg, err
}

func (s *Steps) oldestID() int64 { return s.now().Add(-s.limits.MaxAge).UnixMicro() }

// conditionOf returns the SQL that chooses a query's steps.
func conditionOf(q api.StepQuery) string {
	const itselfOrAnAction = " AND id IN (SELECT iif(parent = 0, id, parent) FROM steps WHERE session = :session AND "
	condition := " AND parent = 0"
	if q.Everything {
		condition = ""
	} else if q.Call != 0 {
		condition = " AND parent IN (0, :call) AND (id = :call OR parent = :call)"
	}
	if q.OnlyFailures {
		condition += itselfOrAnAction + "failed)"
	}
	if q.Search != "" {
		condition += itselfOrAnAction + "instr(lower(concat_ws(char(10), " +
			"step ->> 'title', step ->> 'code', step ->> 'result', step ->> 'url')), lower(:search)))"
	}
	return condition
}

// Read returns a page of a session's record.
func (s *Steps) Read(session string, q api.StepQuery) (page api.StepPage, err error) {
	page.Steps = []api.Step{}
	page.Cursor, _ = s.Cursor(session)
	if !s.exists() {
		return page, nil
	}
	limit := min(cmp.Or(max(q.Limit, 0), defaultStepsInPage), api.MaxStepsInPage)
	query := "SELECT step, EXISTS (SELECT 1 FROM pictures WHERE id = steps.id AND session = :session) FROM steps " +
		"WHERE session = :session AND id >= :oldest AND id < :before" + conditionOf(q) + " ORDER BY id DESC"
	err = s.transact(func(tx *sql.Tx) error {
		rows, err := tx.Query(
			query,
			sql.Named("session", session),
			sql.Named("oldest", s.oldestID()),
			sql.Named("before", cmp.Or(q.Before, math.MaxInt64)),
			sql.Named("call", q.Call),
			sql.Named("search", q.Search),
		)
		if err != nil {
			return err
		}
		defer rows.Close()
		for bytes := 0; rows.Next(); {
			if len(page.Steps) == limit || bytes > maxPageBytes {
				page.More = true
				break
			}
			var encoded []byte
			var step api.Step
			var hasPicture bool
			if err := errors.Join(rows.Scan(&encoded, &hasPicture), json.Unmarshal(encoded, &step)); err != nil {
				return err
			}
			step.Picture = hasPicture
			if q.Everything || q.Call != 0 {
				bytes += len(encoded)
			} else {
				step.Code = textutil.Ellipsize(step.Code, briefBytes)
				step.Result = textutil.Ellipsize(step.Result, briefBytes)
			}
			page.Steps = append(page.Steps, step)
		}
		return rows.Err()
	})
	slices.Reverse(page.Steps)
	return page, err
}

// Remove deletes a session's record, and reports whether there was one.
func (s *Steps) Remove(session string) (existed bool, err error) {
	if !s.exists() {
		return false, nil
	}
	defer s.noteChange(session, 0)
	err = s.transact(func(tx *sql.Tx) error {
		removed, err := tx.Exec("DELETE FROM steps WHERE session = ?", session)
		if err != nil {
			return err
		}
		count, _ := removed.RowsAffected() // SQLite always knows
		existed = count > 0
		_, err = tx.Exec("DELETE FROM pictures WHERE session = ?", session)
		return err
	})
	s.EraseOldVersions()
	return existed, err
}

// EraseOldVersions empties the write-ahead log, which still has what was deleted or replaced.
func (s *Steps) EraseOldVersions() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.db != nil {
		_, _ = s.db.Exec("PRAGMA wal_checkpoint(TRUNCATE)") // later writes overwrite the log in any case
	}
}

// Prune deletes what is too old. Then it deletes the oldest pictures, and at last the oldest steps, until
// the rest fits the limit.
func (s *Steps) Prune() error {
	s.unpruned.Store(0)
	if !s.exists() {
		return nil
	}
	return s.transact(func(tx *sql.Tx) error {
		for _, table := range []string{"pictures", "steps"} {
			if _, err := tx.Exec("DELETE FROM "+table+" WHERE id < ?", s.oldestID()); err != nil {
				return err
			}
		}
		return cmp.Or(s.shrink(tx, "pictures", 4), s.shrink(tx, "steps", 100))
	})
}

// shrink deletes a table's oldest rows, some at a time, until the database fits or the table is empty.
func (s *Steps) shrink(tx *sql.Tx, table string, rowsAtATime int) error {
	const sizeQuery = "SELECT (page_count - freelist_count) * page_size " +
		"FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
	deleteOldest := fmt.Sprintf("DELETE FROM %s WHERE id IN (SELECT id FROM %[1]s ORDER BY id LIMIT ?)", table)
	for {
		var size int64
		if err := tx.QueryRow(sizeQuery).Scan(&size); err != nil || size <= s.limits.MaxBytes {
			return err
		}
		deleted, err := tx.Exec(deleteOldest, rowsAtATime)
		if err != nil {
			return err
		}
		if count, _ := deleted.RowsAffected(); count == 0 { // SQLite always knows
			return nil
		}
	}
}
