// Package state keeps what a fleet's servers share, in JetStream.
//
//	s, err := state.Open(ctx, conn, replicas)
//	defer s.Close()
//	row, found := s.Placements.Get(account, session)
//	rev, err := s.Placements.Put(ctx, account, session, placement, row.Rev)
//
// All records are in one bucket, so they have one order, and each server follows it in memory. Reading
// costs no round trip, and every write is a compare-and-set. A server knows that its copy is current
// by seeing its own heartbeat come back; until it does, Err says so.
package state

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"wheelhouse/internal/api"
	"wheelhouse/internal/task"
)

const (
	bucketName = "wheelhouse"
	formatKey  = "format"
	// format is that of all that is stored. A field may be added with no new one.
	format = 1

	heartbeatInterval = time.Second
	// MaxLag is how old a server's copy may be while it serves, and so how late it can learn of a revocation.
	MaxLag = 4 * time.Second
	// heartbeatTimeout is how long another server may go without a heartbeat.
	heartbeatTimeout = 5 * time.Second
	writeTimeout    = 5 * time.Second
	// DeleteMarkerRetention is how long the trace of a deletion stays, for a server that is behind.
	DeleteMarkerRetention = 24 * time.Hour
)

// A State is safe for concurrent use.
type State struct {
	// ID is this server's, and new at each start.
	ID string

	// Accounts and Runners are by name, and Removed by an account's id. These and the next three have no group.
	Accounts *Table[Account]
	Removed  *Table[struct{}]
	Runners  *Table[Runner]
	Presence *Table[Presence]
	Settings *Table[Settings]
	Servers  *Table[Heartbeat]
	// These are grouped by an account's id.
	Placements *Table[Placement]
	Pins       *Table[Pin]
	Files      *Table[File]

	js      jetstream.JetStream
	kv      jetstream.KeyValue
	objects jetstream.ObjectStore
	tables  map[string]applier
	startedAt   time.Time
	stalled chan struct{}
	stop    context.CancelFunc
	tasks   task.Group

	mu sync.RWMutex
	index
	// position is the revision up to which the copy is whole, and confirmed is when it was last known to be current.
	position  uint64
	confirmedAt time.Time
	// positionChanged and ruled are closed, and replaced: when position rises, and when who may do what has changed.
	positionChanged, rulesChanged chan struct{}
}

// Open makes the stores if they are missing, and returns once the copy is current.
func Open(ctx context.Context, conn *nats.Conn, replicas int) (_ *State, err error) {
	s := &State{
		ID:      strings.ToLower(rand.Text()),
		tables:  map[string]applier{},
		startedAt:   time.Now(),
		stalled: make(chan struct{}),
		positionChanged:   make(chan struct{}),
		rulesChanged:   make(chan struct{}),
	}
	s.makeTables()
	s.js, err = jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	// A cluster that has just started has no leader yet.
	for err = s.openStores(ctx, replicas); err != nil; err = s.openStores(ctx, replicas) {
		if api.HasCode(err, api.StorageInvalid) {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, api.Errorf(
				api.ServerUnavailable,
				"JetStream does not work: %v. Check that it is turned on, and on %d servers or more (--nats-replicas)",
				err,
				replicas,
			)
		case <-time.After(heartbeatInterval / 2):
		}
	}
	var life context.Context
	life, s.stop = context.WithCancel(context.Background())
	s.tasks.Go(func() { s.follow(life) })
	s.tasks.Go(func() { s.sendHeartbeats(life) })
	for err = s.Sync(ctx); err != nil; err = s.Sync(ctx) {
		time.Sleep(heartbeatInterval / 10)
		if ctx.Err() != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

func (s *State) openStores(ctx context.Context, replicas int) (err error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	s.kv, err = s.js.KeyValue(ctx, bucketName)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		config := jetstream.KeyValueConfig{Bucket: bucketName, Replicas: replicas}
		config.MaxBytes, err = s.maxBytes(ctx, recordsBudget, replicas)
		if err != nil {
			return err
		}
		s.kv, err = s.js.CreateKeyValue(ctx, config)
	}
	if err != nil {
		return err
	}
	stored, err := s.kv.Get(ctx, formatKey)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		_, err = s.kv.Create(ctx, formatKey, []byte(strconv.Itoa(format)))
	} else if err == nil && string(stored.Value()) != strconv.Itoa(format) {
		return api.Errorf(
			api.StorageInvalid,
			"the fleet's records are in format %.10s, and this wheelhouse reads format %d. "+
				"Use the later wheelhouse that wrote them",
			stored.Value(),
			format,
		)
	}
	if err != nil {
		return err
	}
	s.objects, err = s.js.ObjectStore(ctx, filesBucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		config := jetstream.ObjectStoreConfig{
			Bucket: filesBucket, Replicas: replicas, TTL: FileRetention + time.Hour,
		}
		config.MaxBytes, err = s.maxBytes(ctx, filesBudget, replicas)
		if err != nil {
			return err
		}
		s.objects, err = s.js.CreateObjectStore(ctx, config)
	}
	if err != nil {
		return err
	}
	return s.openAudit(ctx, replicas)
}

// follow applies the bucket's changes in order. It starts over from where it was when they stall, as they do when a NATS server is lost.
func (s *State) follow(life context.Context) {
	for life.Err() == nil {
		ctx, cancel := context.WithCancel(life)
		stuck := time.AfterFunc(2*heartbeatInterval, cancel)
		watcher, err := s.kv.WatchAll(ctx, jetstream.ResumeFromRevision(s.Position()+1))
		stuck.Stop()
		if err != nil {
			cancel()
			time.Sleep(heartbeatInterval / 10)
			continue
		}
		for watching := true; watching; {
			var entry jetstream.KeyValueEntry
			select {
			case entry, watching = <-watcher.Updates():
			case <-s.stalled:
				watching = false
			case <-ctx.Done():
				watching = false
			}
			if entry != nil {
				s.apply(entry)
			}
		}
		cancel()
		task.Go(func() { // it ends only once what it has is taken
			for range watcher.Updates() {
			}
		})
	}
}

func (s *State) apply(entry jetstream.KeyValueEntry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if entry.Revision() <= s.position {
		return
	}
	if table, group, name, ok := splitKey(entry.Key()); ok && s.tables[table] != nil {
		if err := s.tables[table].applyLocked(group, name, entry); err != nil {
			slog.Warn("a record cannot be read", "key", entry.Key(), "error", err)
		}
	}
	s.position = entry.Revision()
	renew(&s.positionChanged)
}

func renew(signal *chan struct{}) {
	close(*signal)
	*signal = make(chan struct{})
}

func (s *State) sendHeartbeats(life context.Context) {
	ticker := time.NewTicker(heartbeatInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			s.tasks.Go(func() { _ = s.Sync(life) }) // Err says if it did not work
		case <-life.Done():
			return
		}
	}
}

// Sync returns once the copy has all that was written before it was called.
func (s *State) Sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	revision, err := s.kv.Put(ctx, s.Servers.key("", s.ID), encode(Heartbeat{time.Since(s.startedAt)}))
	for err == nil {
		s.mu.RLock()
		position, moved := s.position, s.positionChanged
		s.mu.RUnlock()
		if position >= revision {
			return nil
		}
		select {
		case <-moved:
		case <-time.After(heartbeatInterval):
			select {
			case s.stalled <- struct{}{}:
			default:
			}
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return unavailable(err)
}

func unavailable(err error) error {
	return api.Errorf(api.ServerUnavailable, "the server cannot reach its store (%v). Try again", err)
}

// Position returns the revision up to which the copy is whole.
func (s *State) Position() uint64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.position
}

// Lag returns how long ago the copy was last known to be current.
func (s *State) Lag() time.Duration {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return time.Since(s.confirmedAt)
}

// Err says why the copy cannot be trusted, or is nil.
func (s *State) Err() error {
	if s.Lag() > MaxLag {
		return api.Errorf(api.ServerUnavailable, "the server has lost touch with NATS, so nothing ran. Try again")
	}
	return nil
}

// RulesChanged is closed at the next change of an account, a runner or the settings.
func (s *State) RulesChanged() <-chan struct{} {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.rulesChanged
}

// IsAlive reports whether the server with that id is beating.
func (s *State) IsAlive(id string) bool {
	beat, found := s.Servers.Get("", id)
	return found && time.Since(beat.SeenAt) < heartbeatTimeout
}

// Compact removes the old traces of deletions.
func (s *State) Compact(ctx context.Context) error {
	return s.kv.PurgeDeletes(ctx, jetstream.DeleteMarkersOlderThan(DeleteMarkerRetention))
}

// Close stops following, and tells the other servers that this one has gone.
func (s *State) Close() {
	s.stop()
	s.tasks.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), heartbeatInterval)
	defer cancel()
	_ = s.kv.Delete(ctx, s.Servers.key("", s.ID)) // or they miss its heartbeat
}
