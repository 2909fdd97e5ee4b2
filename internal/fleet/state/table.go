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

// ErrConflict is returned by a write whose record changed after it was read. By then the local copy
// has the newer record, so the caller can read it and try again.
var ErrConflict = api.Errorf(api.ServerUnavailable,
	"the record was changed by others meanwhile, so nothing was done. Try again")

// A Row is a record with its revision. The zero Row stands for a record that does not exist.
type Row[T any] struct {
	Value T
	Rev   uint64
	// SeenAt is when this server learned of this revision.
	SeenAt time.Time
}

// A Table holds the records of one kind, by group and name, both of which may be any text. Values
// are shared between readers, so their slices must not be modified in place.
type Table[T any] struct {
	state  *State
	name   string
	groups map[string]map[string]Row[T]
	// onChangeLocked, if set, is called with State.mu held. before is nil for a new record, and
	// after is nil for a deleted one.
	onChangeLocked func(group, name string, before, after *T)
}

// An applier is a Table of any type.
type applier interface {
	applyLocked(group, name string, entry jetstream.KeyValueEntry) error
}

func newTable[T any](
	s *State, name string, onChange func(group, name string, before, after *T),
) *Table[T] {
	t := &Table[T]{
		state:          s,
		name:           name,
		groups:         map[string]map[string]Row[T]{},
		onChangeLocked: onChange,
	}
	s.tables[name] = t
	return t
}

// key returns a record's key in the bucket. The group and the name are base64-encoded, because dots
// and wildcards are special in NATS subjects. The "x" keeps a part from being empty.
func (t *Table[T]) key(group, name string) string {
	encodedGroup := base64.RawURLEncoding.EncodeToString([]byte(group))
	encodedName := base64.RawURLEncoding.EncodeToString([]byte(name))
	return t.name + ".x" + encodedGroup + ".x" + encodedName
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

// setLocked stores a record, or deletes it if after is nil. It ignores a revision that is not newer
// than the stored one. State.mu must be held.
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
	if t.onChangeLocked != nil {
		var before *T
		if existed {
			before = &old.Value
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

// Groups lists the groups that have records.
func (t *Table[T]) Groups() []string {
	t.state.mu.RLock()
	defer t.state.mu.RUnlock()
	return slices.Collect(maps.Keys(t.groups))
}

// Put writes a record if its revision is still readRev, or creates it if readRev is zero. It
// returns the new revision, or ErrConflict.
func (t *Table[T]) Put(
	ctx context.Context, group, name string, value T, readRev uint64,
) (revision uint64, err error) {
	s := t.state
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if readRev == 0 {
		revision, err = s.kv.Create(ctx, t.key(group, name), encode(value))
	} else {
		revision, err = s.kv.Update(ctx, t.key(group, name), encode(value), readRev)
	}
	if err != nil {
		return 0, s.writeError(ctx, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// Apply the write now, unless the watch has already delivered it, and perhaps later changes too.
	if revision > s.position {
		t.setLocked(group, name, &value, revision)
	}
	return revision, nil
}

// Delete removes a record if its revision is still readRev, or returns ErrConflict.
func (t *Table[T]) Delete(ctx context.Context, group, name string, readRev uint64) error {
	s := t.state
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if err := s.kv.Delete(ctx, t.key(group, name), jetstream.LastRevision(readRev)); err != nil {
		return s.writeError(ctx, err)
	}
	return s.Sync(ctx)
}

// Update reads a record, lets modify change it, and writes it back. It starts over after a
// conflict, up to 8 times.
func (t *Table[T]) Update(
	ctx context.Context, group, name string, modify func(value *T, exists bool) error,
) (err error) {
	for range 8 {
		row, exists := t.Get(group, name)
		err = modify(&row.Value, exists)
		if err == nil {
			_, err = t.Put(ctx, group, name, row.Value, row.Rev)
		}
		if !errors.Is(err, ErrConflict) {
			break
		}
	}
	return err
}

// conflictCodes are JetStream's codes for a failed compare-and-set. The first is for a stream with
// one replica, and the second for a replicated stream.
var conflictCodes = []jetstream.ErrorCode{
	jetstream.JSErrCodeStreamWrongLastSequence,
	jetstream.JSErrCodeStreamWrongLastSequenceConstant,
}

func isConflict(err error) bool {
	apiErr, isAPIErr := errors.AsType[*jetstream.APIError](err)
	return isAPIErr && slices.Contains(conflictCodes, apiErr.ErrorCode) || errors.Is(err, jetstream.ErrKeyExists)
}

// writeError converts the error of a failed write. After a conflict it first syncs the copy, so
// that the caller's next read sees the record that won.
func (s *State) writeError(ctx context.Context, err error) error {
	if !isConflict(err) {
		return unavailable(err)
	}
	if err := s.Sync(ctx); err != nil {
		return err
	}
	return ErrConflict
}
