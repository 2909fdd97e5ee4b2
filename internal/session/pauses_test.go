package session

import (
	"strings"
	"testing"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/store"
)

func TestPausesAreBoundedInNumberAndAge(t *testing.T) {
	t.Parallel()
	db := store.New(t.TempDir()+"/state.db", time.Now)
	defer db.Close()
	table := LoadPauses(db, time.Now())
	began := time.Now()
	table.Put(store.Pause{Spec: api.SessionSpec{ID: "abandoned"}, ClientLeft: true, Since: began})
	table.Put(store.Pause{Spec: api.SessionSpec{ID: "waiting"}, Since: began})

	table = LoadPauses(db, began.Add(store.Retention+time.Hour))
	if pauses := table.OldestFirst(); len(pauses) != 1 || pauses[0].Spec.ID != "waiting" {
		t.Fatalf("after a week the pauses are %+v", pauses)
	}
	for i := range maxPauses - 1 {
		id := strings.Repeat("x", i+1)
		table.bySession[id] = store.Pause{Spec: api.SessionSpec{ID: id}, Since: began.Add(time.Minute)}
	}
	table.Put(store.Pause{Spec: api.SessionSpec{ID: "newest"}, Since: began.Add(time.Hour)})
	if _, found := table.Get("waiting"); found || len(table.bySession) != maxPauses {
		t.Errorf("there are %d pauses, and the oldest is kept: %v", len(table.bySession), found)
	}
}
