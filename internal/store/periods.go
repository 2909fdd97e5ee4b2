package store

import (
	"cmp"
	"database/sql"
	"fmt"
	"time"

	"wheelhouse/internal/api"
)

// This file divides a session's record into periods of five minutes, so that another machine can be
// sent only the periods that have changed.

// periodLength is in the microseconds of a step's ID.
const periodLength = int64(5 * time.Minute / time.Microsecond)

const periodFormat = 1

// A Period is the steps of a session in one period of five minutes. It is stored as JSON.
type Period struct {
	Format int        `json:"format"`
	Steps  []api.Step `json:"steps"`
	// Pictures are by the ID of their step.
	Pictures map[int64][]byte `json:"pictures"`
}

// A PeriodVersion changes when a step or a picture of its period does.
type PeriodVersion struct {
	Number  int64
	Version string
}

// Periods lists the newest periods in which a session has steps, up to limit.
func (s *Steps) Periods(session string, limit int) ([]PeriodVersion, error) {
	// A step that is replaced gets a new rowid.
	const query = `SELECT json_object('Number', id / ?1, 'Version', concat_ws('-', count(*), sum(rowid),
			sum(EXISTS (SELECT 1 FROM pictures WHERE pictures.id = steps.id))))
		FROM steps WHERE session = ?2 AND id >= ?3 GROUP BY id / ?1 ORDER BY id / ?1 DESC LIMIT ?4`
	return queryAll[PeriodVersion](&s.file, query, periodLength, session, s.oldestID(), limit)
}

// ReadPeriod returns one period of a session's record.
func (s *Steps) ReadPeriod(session string, number int64) (period Period, err error) {
	const inPeriod = " WHERE session = ? AND id BETWEEN ? AND ?"
	args := []any{session, number * periodLength, (number+1)*periodLength - 1}
	period = Period{Format: periodFormat, Pictures: map[int64][]byte{}}
	period.Steps, err = queryAll[api.Step](&s.file, "SELECT step FROM steps"+inPeriod, args...)
	if err != nil {
		return period, err
	}
	err = s.transact(func(tx *sql.Tx) error {
		rows, err := tx.Query("SELECT id, jpeg FROM pictures"+inPeriod, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			var id int64
			var jpeg []byte
			if err := rows.Scan(&id, &jpeg); err != nil {
				return err
			}
			period.Pictures[id] = jpeg
		}
		return rows.Err()
	})
	return period, err
}

// AddPeriod adds a period from another machine to a session's record.
func (s *Steps) AddPeriod(session string, period Period) error {
	if period.Format != periodFormat {
		return fmt.Errorf(
			"the record is in format %d, and this wheelhouse reads format %d",
			period.Format,
			periodFormat,
		)
	}
	err := s.Save(session, period.Steps...)
	for id, jpeg := range period.Pictures {
		err = cmp.Or(err, s.SavePicture(session, id, jpeg))
	}
	// The other machine's clock may be ahead, and new steps must come after its steps.
	s.idMu.Lock()
	defer s.idMu.Unlock()
	for _, step := range period.Steps {
		s.lastID = max(s.lastID, step.ID)
	}
	return err
}
