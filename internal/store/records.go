package store

import (
	"database/sql"
	"encoding/json"
	"errors"

	"wheelhouse/internal/api"
)

// maxRecords bounds the sessions whose records are kept. The oldest is deleted first.
const maxRecords = 200

// SaveRecords replaces the records of those sessions.
func (d *DB) SaveRecords(records ...api.Record) error {
	return d.transact(func(tx *sql.Tx) error {
		for _, r := range records {
			card, _ := json.Marshal(r.Card) // plain data cannot fail
			activity, _ := json.Marshal(r.Activity)
			_, err := tx.Exec(
				"REPLACE INTO records VALUES ('', ?, ?, ?, ?)",
				r.Card.AgentID,
				card,
				activity,
				d.now().UnixMilli(),
			)
			if err != nil {
				return err
			}
		}
		_, err := tx.Exec(
			"DELETE FROM records WHERE at < ? OR rowid NOT IN (SELECT rowid FROM records ORDER BY at DESC, rowid "+
				"DESC LIMIT ?)",
			d.retentionCutoff(),
			maxRecords,
		)
		return err
	})
}

// Record returns a session's record, or nil if there is none.
func (d *DB) Record(session string) (record *api.Record, err error) {
	err = d.transact(func(tx *sql.Tx) error {
		var card, activity []byte
		const query = "SELECT card, activity FROM records WHERE account = '' AND session = ? AND at >= ?"
		err := tx.QueryRow(query, session, d.retentionCutoff()).Scan(&card, &activity)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		record = &api.Record{}
		return errors.Join(
			err, json.Unmarshal(card, &record.Card), json.Unmarshal(activity, &record.Activity),
		)
	})
	return record, err
}

// Cards returns up to limit cards, the newest first.
func (d *DB) Cards(limit int) (cards []api.Card, err error) {
	err = d.transact(func(tx *sql.Tx) error {
		rows, err := tx.Query(
			"SELECT card FROM records WHERE account = '' AND at >= ? ORDER BY at DESC, rowid DESC LIMIT ?",
			d.retentionCutoff(),
			limit,
		)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			var raw []byte
			var card api.Card
			if err := errors.Join(rows.Scan(&raw), json.Unmarshal(raw, &card)); err != nil {
				return err
			}
			cards = append(cards, card)
		}
		return rows.Err()
	})
	return cards, err
}
