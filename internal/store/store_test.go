package store

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"wheelhouse/internal/api"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestReceiptsLastAndAreBounded(t *testing.T) {
	path, now := filepath.Join(t.TempDir(), "a ?#%北.db"), time.Unix(1e9, 0)
	clock := func() time.Time { return now }
	db := New(path, clock)
	key := Key{Session: "s'; --", Operation: "1"}
	known := func(key Key) *Receipt {
		receipt, err := db.Begin(key, "hash")
		must(t, err)
		return receipt
	}
	if known(key) != nil || known(key).State != Started || known(Key{"other", "1"}) != nil {
		t.Error("an operation is new once, for each account")
	}
	must(t, db.Finish(key, Complete, []byte("result")))
	db.Close()
	db = New(path, clock)
	defer db.Close()
	if r := known(key); r.State != Complete || string(r.Result) != "result" {
		t.Error(r)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Error(info, err)
	}
	now = now.Add(Retention + time.Second)
	if known(key) != nil {
		t.Error("an old receipt was kept")
	}
	must(t, db.transact(func(tx *sql.Tx) error {
		_, err := tx.Exec(
			"WITH RECURSIVE n(i) AS (SELECT 2 UNION SELECT i + 1 FROM n WHERE i < ?) INSERT INTO receipts SELECT '', '', i, '', '', NULL, ? FROM n",
			MaxReceipts,
			now.UnixMilli(),
		)
		return err
	}))
	if known(key) == nil || known(Key{Operation: "one more"}) != nil || known(key) != nil {
		t.Error("the oldest receipt must go at the limit, and not before")
	}
}

func TestCardsAreBounded(t *testing.T) {
	db := New(filepath.Join(t.TempDir(), "db"), time.Now)
	defer db.Close()
	var saved []api.Card
	for i := range maxCards + 1 {
		saved = append(saved, api.Card{AgentID: fmt.Sprint(i), Title: "seen"})
	}
	must(t, db.SaveCards(saved...))
	cards, err := db.Cards(-1)
	oldest, _ := db.Card("0")
	next, _ := db.Card("1")
	if err != nil || len(cards) != maxCards || oldest != nil || next.Title != "seen" {
		t.Error(len(cards), oldest, next, err)
	}
}

func TestALaterOrDamagedFileIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	later := New(filepath.Join(dir, "later"), time.Now)
	must(
		t,
		later.transact(func(tx *sql.Tx) error { _, err := tx.Exec("PRAGMA user_version = 99"); return err }),
	)
	later.Close()
	must(t, os.WriteFile(filepath.Join(dir, "damaged"), []byte(strings.Repeat("not SQLite", 100)), 0o600))
	for name, want := range map[string]string{"later": "format 99", "damaged": "move it away"} {
		_, err := New(filepath.Join(dir, name), time.Now).Begin(Key{}, "")
		if !api.HasCode(err, api.StorageInvalid) || !strings.Contains(err.Error(), want) {
			t.Error(err)
		}
	}
}
