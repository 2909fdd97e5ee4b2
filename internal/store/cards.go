package store

import (
	"cmp"
	"database/sql"
	"encoding/json"

	"wheelhouse/internal/api"
)

// Cards are in the table "records". Its column "activity" is filled only by releases that had no record.db.

// maxCards bounds the sessions whose cards are kept. The oldest is deleted first.
const maxCards = 2000

func (d *DB) cardCutoff() int64 { return d.now().Add(-d.CardRetention).UnixMilli() }

// SaveCards replaces the cards of those sessions.
func (d *DB) SaveCards(cards ...api.Card) error {
	return d.transact(func(tx *sql.Tx) error {
		for _, card := range cards {
			encoded, _ := json.Marshal(card) // plain data cannot fail
			const save = "INSERT INTO records VALUES ('', ?, ?, '[]', ?) " +
				"ON CONFLICT DO UPDATE SET card = excluded.card, at = excluded.at"
			if _, err := tx.Exec(save, card.AgentID, encoded, d.now().UnixMilli()); err != nil {
				return err
			}
		}
		const prune = "DELETE FROM records WHERE at < ? OR rowid IN " +
			"(SELECT rowid FROM records ORDER BY at DESC, rowid DESC LIMIT -1 OFFSET ?)"
		_, err := tx.Exec(prune, d.cardCutoff(), maxCards)
		return err
	})
}

// Card returns a session's card, or nil if there is none.
func (d *DB) Card(session string) (*api.Card, error) {
	const query = "SELECT card FROM records WHERE account = '' AND session = ? AND at >= ?"
	cards, err := queryAll[api.Card](&d.file, query, session, d.cardCutoff())
	if len(cards) == 0 {
		return nil, err
	}
	return &cards[0], err
}

// Cards returns up to limit cards, or all for -1, the newest first.
func (d *DB) Cards(limit int) ([]api.Card, error) {
	const query = "SELECT card FROM records WHERE account = '' AND at >= ? ORDER BY at DESC, rowid DESC LIMIT ?"
	return queryAll[api.Card](&d.file, query, d.cardCutoff(), limit)
}

// DeleteCard removes a session's card, if it has one.
func (d *DB) DeleteCard(session string) error {
	return d.exec("DELETE FROM records WHERE account = '' AND session = ?", session)
}

// MoveActivity moves what an earlier release stored as activity to the sessions' records.
func (d *DB) MoveActivity(to *Steps) error {
	type stored struct {
		Session  string
		Activity []api.Activity
	}
	const hasActivity = " WHERE length(activity) > length('null')"
	const query = "SELECT json_object('session', session, 'activity', json(CAST(activity AS TEXT))) FROM records"
	all, err := queryAll[stored](&d.file, query+hasActivity)
	for _, each := range all {
		err = cmp.Or(err, to.Save(each.Session, api.StepsOf(each.Activity)...))
	}
	if err != nil || len(all) == 0 {
		return err
	}
	return d.exec("UPDATE records SET activity = '[]'" + hasActivity)
}
