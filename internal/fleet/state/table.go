package state

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"wheelhouse/internal/api"
)

// ErrConflict is the failure of a write to a record that had changed. The copy then has that change.
var ErrConflict = api.Errorf(
	api.ServerUnavailable,
	"the record was changed by others meanwhile, so nothing was done. Try again",
)

// A Row is a record. The zero value is one that does not exist.
type Row[T any] struct {
	Value T
	Rev   uint64
	// SeenAt is when this server learned of it.
	SeenAt time.Time
}

// A Table is the records of one kind, by group and name, which may be any text. Their values must not be changed in place.
type Table[T any] struct {
	state  *State
	name   string
	groups map[string]map[string]Row[T]
	// onChangeLocked runs under the lock, with nil for a side that does not exist.
	onChangeLocked func(group, name string, before, after *T)
}

type applier interface {
	applyLocked(group, name string, entry jetstream.KeyValueEntry) error
}

func newTable[T any](s *State, name string, changed func(group, name string, before, after *T)) *Table[T] {
	t := &Table[T]{state: s, name: name, groups: map[string]map[string]Row[T]{}, onChangeLocked: changed}
	s.tables[name] = t
	return t
}

// key encodes the names, so that no dot or wildcard in them means anything. The x keeps a part from being empty.
func (t *Table[T]) key(group, name string) string {
	return t.name + ".x" + base64.RawURLEncoding.EncodeToString(
		[]byte(group),
	) + ".x" + base64.RawURLEncoding.EncodeToString(
		[]byte(name),
	)
}

func splitKey(key string) (table, group, name string, ok bool) {
	parts := strings.Split(key, ".x")
	if len(parts) != 3 {
		return "", "", "", false
	}
	rawGroup, errGroup := base64.RawURLEncoding.DecodeString(parts[1])
	rawName, errName := base64.RawURLEncoding.DecodeString(parts[2])
	return parts[0], string(rawGroup), string(rawName), errGroup == nil && errName == nil
}

func encode(value any) []byte {
	encoded, _ := json.Marshal(value) // plain data cannot fail
	return encoded
}

func (t *Table[T]) applyLocked(group, name string, entry jetstream.KeyValueEntry) error {
	var value *T
	if entry.Operation() == jetstream.KeyValuePut {
		if err := json.Unmarshal(entry.Value(), &value); err != nil {
			return err
		}
	}
	t.setLocked(group, name, value, entry.Revision())
	return nil
}

// setLocked needs the lock.
func (t *Table[T]) setLocked(group, name string, after *T, revision uint64) {
	old, existed := t.groups[group][name]
	if old.Rev >= revision {
		return
	}
	if after == nil {
		delete(t.groups[group], name)
		if len(t.groups[group]) == 0 {
			delete(t.groups, group)
		}
	} else {
		if t.groups[group] == nil {
			t.groups[group] = map[string]Row[T]{}
		}
		t.groups[group][name] = Row[T]{*after, revision, time.Now()}
	}
	if before := &old.Value; t.onChangeLocked != nil {
		if !existed {
			before = nil
		}
		t.onChangeLocked(group, name, before, after)
	}
}

// Get returns a record.
func (t *Table[T]) Get(group, name string) (row Row[T], found bool) {
	t.state.mu.RLock()
	defer t.state.mu.RUnlock()
	row, found = t.groups[group][name]
	return row, found
}

// In returns the records of a group, by name.
func (t *Table[T]) In(group string) map[string]Row[T] {
	t.state.mu.RLock()
	defer t.state.mu.RUnlock()
	return maps.Clone(t.groups[group])
}

// Count returns how many records a group has.
func (t *Table[T]) Count(group string) int {
	t.state.mu.RLock()
	defer t.state.mu.RUnlock()
	return len(t.groups[group])
}

// Groups lists those that have any.
func (t *Table[T]) Groups() []string {
	t.state.mu.RLock()
	defer t.state.mu.RUnlock()
	return slices.Collect(maps.Keys(t.groups))
}

// Put writes a record if it still has the revision that was read, or with zero if it does not exist. It returns the new one.
func (t *Table[T]) Put(ctx context.Context, group, name string, value T, read uint64) (revision uint64, err error) {
	s := t.state
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if read == 0 {
		revision, err = s.kv.Create(ctx, t.key(group, name), encode(value))
	} else {
		revision, err = s.kv.Update(ctx, t.key(group, name), encode(value), read)
	}
	if err != nil {
		return 0, s.writeError(ctx, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if revision > s.position { // or the copy has it, and perhaps what came after
		t.setLocked(group, name, &value, revision)
	}
	return revision, nil
}

// Delete removes a record if it still has the revision that was read.
func (t *Table[T]) Delete(ctx context.Context, group, name string, read uint64) error {
	s := t.state
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if err := s.kv.Delete(ctx, t.key(group, name), jetstream.LastRevision(read)); err != nil {
		return s.writeError(ctx, err)
	}
	return s.Sync(ctx)
}

// Update writes what change makes of a record, and tries again if others wrote first.
func (t *Table[T]) Update(
	ctx context.Context,
	group, name string,
	change func(value *T, exists bool) error,
) (err error) {
	for range 8 {
		row, exists := t.Get(group, name)
		if err = change(&row.Value, exists); err == nil {
			_, err = t.Put(ctx, group, name, row.Value, row.Rev)
		}
		if !errors.Is(err, ErrConflict) {
			break
		}
	}
	return err
}

// conflictCodes are those of a stream with one replica, and with more.
var conflictCodes = []jetstream.ErrorCode{
	jetstream.JSErrCodeStreamWrongLastSequence,
	jetstream.JSErrCodeStreamWrongLastSequenceConstant,
}

func (s *State) writeError(ctx context.Context, err error) error {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	if !errors.Is(err, jetstream.ErrKeyExists) && (!ok || !slices.Contains(conflictCodes, refusal.ErrorCode)) {
		return unavailable(err)
	}
	if err := s.Sync(ctx); err != nil {
		return err
	}
	return ErrConflict
}
