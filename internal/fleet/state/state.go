// Package state stores the records that a fleet's servers share, in JetStream.
//
//	s, err := state.Open(ctx, conn, replicas)
//	defer s.Close()
//	row, found := s.Placements.Get(account, session)
//	rev, err := s.Placements.Put(ctx, account, session, placement, row.Rev)
//
// All records are in one key-value bucket, so their revisions form one sequence. Each server
// watches the bucket and keeps a copy in memory. A read costs no round trip, and every write is a
// compare-and-set. A server knows that its copy is current when its own heartbeat comes back
// through the watch. If heartbeats stop coming back, Err returns an error.
package state

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"wheelhouse/internal/api"
	"wheelhouse/internal/queue"
	"wheelhouse/internal/secrets"
	"wheelhouse/internal/task"
)

const (
	bucketName = "wheelhouse"
	formatKey  = "format"
	// format is the version of everything that is stored. Adding a field needs no new format.
	format = 1

	heartbeatInterval = time.Second
	// MaxLag is how stale a server's copy may be while the server takes calls. It is therefore also
	// the longest that a revoked token can still be accepted.
	MaxLag = 4 * time.Second
	// heartbeatTimeout is how long a server may send no heartbeat before it counts as dead.
	heartbeatTimeout = 5 * time.Second
	writeTimeout     = 5 * time.Second
	// DeleteMarkerRetention is how long the bucket keeps the marker of a deleted record, so that a
	// server whose watch is behind still sees the deletion.
	DeleteMarkerRetention = 24 * time.Hour
)

// A State is one server's copy of the records. It is safe for concurrent use.
type State struct {
	// ID identifies this server. It is random, and new at each start.
	ID string

	// These tables use only the group "".
	Accounts *Table[Account]   // by account name
	Removed  *Table[struct{}]  // the IDs of removed accounts
	Runners  *Table[Runner]    // by runner name
	Presence *Table[Presence]  // by runner name
	Settings *Table[Settings]  // one record, named ""
	Servers  *Table[Heartbeat] // by server ID
	Pools    *Table[Pool]      // by pool name

	// Leftovers is grouped by runner name. Each has a random ID for its name.
	Leftovers *Table[Leftover]

	// AdminTokens uses only the group "", and is by the token's hash.
	AdminTokens *Table[AdminToken]

	// These tables are grouped by account ID.
	Placements   *Table[Placement]
	Pins         *Table[Pin]
	Files        *Table[File]
	Secrets      *Table[secrets.Stored]
	Copies       *Table[Copy]
	Releases     *Table[Release] // by PinName
	Reservations *Table[Reservation]

	// replicas is how many copies a new stream gets.
	replicas   int
	poolStores atomic.Pointer[poolStores]
	js         jetstream.JetStream
	kv         jetstream.KeyValue
	objects    jetstream.ObjectStore
	tables     map[string]applier
	startedAt  time.Time
	// stalled tells follow to restart its watch, when Sync sees no progress.
	stalled chan struct{}
	stop    context.CancelFunc
	tasks   task.Group

	positionChanged queue.Signal
	rulesChanged    queue.Signal

	// mu guards the fields below, and the records of every Table.
	mu sync.RWMutex
	index
	// position is the revision up to which the copy has every change.
	position uint64
	// confirmedAt is when the copy was last known to be current.
	confirmedAt time.Time
}

// Open creates the buckets and the audit stream if they are missing, and returns once the copy is
// current.
func Open(ctx context.Context, conn *nats.Conn, replicas int) (_ *State, err error) {
	s := &State{
		ID:        strings.ToLower(rand.Text()),
		tables:    map[string]applier{},
		replicas:  replicas,
		startedAt: time.Now(),
		stalled:   make(chan struct{}),
	}
	s.makeTables()
	s.js, err = jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	// Retry, because a NATS cluster that has just started has no leader yet.
	for err = s.openStores(ctx, replicas); err != nil; err = s.openStores(ctx, replicas) {
		if api.HasCode(err, api.StorageInvalid) {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, api.Errorf(api.ServerUnavailable,
				"JetStream does not work: %v. Check that it is turned on, and on %d servers or more (--nats-replicas)",
				err, replicas)
		case <-time.After(heartbeatInterval / 2):
		}
	}
	var lifetime context.Context
	lifetime, s.stop = context.WithCancel(context.Background())
	s.tasks.Go(func() { s.follow(lifetime) })
	s.tasks.Go(func() { s.sendHeartbeats(lifetime) })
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
	if err := s.checkFormat(ctx); err != nil {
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

// checkFormat refuses a bucket of another format, and writes the format to a new bucket.
func (s *State) checkFormat(ctx context.Context) error {
	stored, err := s.kv.Get(ctx, formatKey)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		_, err = s.kv.Create(ctx, formatKey, []byte(strconv.Itoa(format)))
		return err
	}
	if err != nil {
		return err
	}
	if string(stored.Value()) != strconv.Itoa(format) {
		return api.Errorf(api.StorageInvalid,
			"the fleet's records are in format %.10s, and this wheelhouse reads format %d. "+
				"Use the later wheelhouse that wrote them",
			stored.Value(), format)
	}
	return nil
}

// follow watches the bucket, and applies its changes in order. When the watch stalls, as it does
// when a NATS server is lost, follow starts a new one from the current position.
func (s *State) follow(lifetime context.Context) {
	for lifetime.Err() == nil {
		ctx, cancel := context.WithCancel(lifetime)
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
		// The watcher's goroutine exits only after its pending updates have been received.
		task.Go(func() {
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
	table, group, name, ok := splitKey(entry.Key())
	if ok && s.tables[table] != nil {
		if err := s.tables[table].applyLocked(group, name, entry); err != nil {
			slog.Warn("a record cannot be read", "key", entry.Key(), "error", err)
		}
	}
	s.position = entry.Revision()
	s.positionChanged.Notify()
}

func (s *State) sendHeartbeats(lifetime context.Context) {
	ticker := time.NewTicker(heartbeatInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			s.tasks.Go(func() { _ = s.Sync(lifetime) }) // a failure shows as lag, which Err reports
		case <-lifetime.Done():
			return
		}
	}
}

// Sync returns once the copy has everything that was written before the call. It writes a
// heartbeat, and waits for the watch to deliver it.
func (s *State) Sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	revision, err := s.kv.Put(ctx, s.Servers.key("", s.ID), encode(Heartbeat{time.Since(s.startedAt)}))
	if err != nil {
		return unavailable(err)
	}
	return s.AwaitRevision(ctx, revision)
}

// AwaitRevision returns once the copy has every change up to that revision.
func (s *State) AwaitRevision(ctx context.Context, revision uint64) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	for {
		changed := s.positionChanged.Changed()
		if s.Position() >= revision {
			return nil
		}
		select {
		case <-changed:
		case <-time.After(heartbeatInterval):
			select {
			case s.stalled <- struct{}{}:
			default:
			}
		case <-ctx.Done():
			return unavailable(ctx.Err())
		}
	}
}

func unavailable(err error) error {
	return api.Errorf(api.ServerUnavailable, "the server cannot reach its store (%v). Try again", err)
}

// Position returns the revision up to which the copy has every change.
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

// Err returns an error if the copy is too stale to act on.
func (s *State) Err() error {
	if s.Lag() > MaxLag {
		return api.Errorf(
			api.ServerUnavailable, "the server has lost touch with NATS, so nothing ran. Try again",
		)
	}
	return nil
}

// RulesChanged returns a channel that is closed at the next change to an account, a runner's
// registration, a pool, a leftover or the settings. Those records decide who may do what.
func (s *State) RulesChanged() <-chan struct{} { return s.rulesChanged.Changed() }

// IsAlive reports whether the server with that ID has sent a heartbeat recently.
func (s *State) IsAlive(id string) bool {
	heartbeat, found := s.Servers.Get("", id)
	return found && time.Since(heartbeat.SeenAt) < heartbeatTimeout
}

// Compact purges the delete markers that are older than DeleteMarkerRetention.
func (s *State) Compact(ctx context.Context) error {
	return s.kv.PurgeDeletes(ctx, jetstream.DeleteMarkersOlderThan(DeleteMarkerRetention))
}

// Close stops the watch, and deletes this server's heartbeat to tell the others that it has gone.
func (s *State) Close() {
	s.stop()
	s.tasks.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), heartbeatInterval)
	defer cancel()
	_ = s.kv.Delete(ctx, s.Servers.key("", s.ID)) // if this fails, the heartbeat times out
}
