package state

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
)

const (
	copiesBucket = "wheelhouse-copies"
	copiesStream = "OBJ_" + copiesBucket
)

// A Copy describes what the store has of a pool's profile or session. It is stored under CopyName.
// Every change to it is a compare-and-set, which is what keeps it to one holder.
type Copy struct {
	protocol.Item
	Pool string `json:"pool"`
	// Holder is the only runner that may save. IsOpen is set while that runner has the item in use,
	// or may have changes that are not saved.
	Holder string `json:"holder"`
	IsOpen bool   `json:"isOpen,omitempty"`
	// Position is that of the last save. RefusedUpTo is the highest serial that is refused.
	protocol.Position
	RefusedUpTo uint64 `json:"refusedUpTo"`
	// SavedAt is when the copy was last known to have what its holder has.
	SavedAt time.Time       `json:"savedAt"`
	Parts   map[string]Part `json:"parts,omitempty"`
	// Failures has, by part, why its last save did not succeed.
	Failures map[string]string `json:"failures,omitempty"`
	// Move is set from a change of holder until the new one has loaded the parts.
	Move *protocol.Move `json:"move,omitempty"`
	// WasCleared is set once parts have been removed by an admin, and not by a holder.
	WasCleared bool `json:"wasCleared,omitempty"`
	// IsRemoved marks a copy that is kept only so that runners delete their older files.
	IsRemoved bool `json:"isRemoved,omitempty"`
}

// CopyName returns the name of an item's record in State.Copies.
func CopyName(item protocol.Item) string { return item.Kind + "/" + item.Name }

// A Part is one piece of a Copy.
type Part struct {
	Version string `json:"version"`
	Serial  uint64 `json:"serial"`
	// Objects has the newest content and, for an essential part, the one before that.
	Objects []Object `json:"objects,omitempty"`
	// LeftOut is why the holder's latest content is not among the objects.
	LeftOut string `json:"leftOut,omitempty"`
}

// An Object is a part's encrypted content, in the object store.
type Object struct {
	ID      string    `json:"id"`
	KeyID   string    `json:"keyId"`
	Bytes   int64     `json:"bytes"`
	SavedAt time.Time `json:"savedAt"`
}

// Objects lists those of all the copy's parts.
func (c Copy) Objects() (all []Object) {
	for _, part := range c.Parts {
		all = append(all, part.Objects...)
	}
	return all
}

// Bytes returns the space that the copy takes.
func (c Copy) Bytes() (total int64) {
	for _, object := range c.Objects() {
		total += object.Bytes
	}
	return total
}

// MayBeInUse reports whether the holder may have the item open, or have changes that are not saved.
// A new holder uses nothing before it has confirmed the move.
func (c Copy) MayBeInUse() bool { return c.IsOpen && c.Move == nil }

// Has reports whether the copy has that part.
func (c Copy) Has(part string) bool {
	_, found := c.Parts[part]
	return found
}

func (s *State) copyChangedLocked(account, _ string, before, after *Copy) {
	if before != nil {
		s.copyBytes[account] -= before.Bytes()
		if before.Kind == protocol.Session {
			delete(s.requests, Session{account, before.Name})
		}
	}
	if after != nil {
		s.copyBytes[account] += after.Bytes()
		if after.Has(protocol.RequestPart) {
			s.requests[Session{account, after.Name}] = true
		}
	}
	if s.copyBytes[account] == 0 {
		delete(s.copyBytes, account)
	}
}

// CopyBytesOf returns the space that all of an account's copies take.
func (s *State) CopyBytesOf(account string) int64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.copyBytes[account]
}

// AwaitingPeople lists the sessions whose copies have a request for a person.
func (s *State) AwaitingPeople() []Session {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Keys(s.requests))
}

// poolStores are the streams that only a fleet with a pool has.
type poolStores struct {
	objects       jetstream.ObjectStore
	objectsStream jetstream.Stream
	receipts      jetstream.Stream
}

// OpenPoolStores creates the streams for copies and receipts, if they are missing.
func (s *State) OpenPoolStores(ctx context.Context) error {
	_, err := s.openPoolStores(ctx)
	return err
}

func (s *State) openPoolStores(ctx context.Context) (_ *poolStores, err error) {
	if opened := s.poolStores.Load(); opened != nil {
		return opened, nil
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	stores := &poolStores{}
	stores.objectsStream, err = s.openCopiesStream(ctx)
	if err == nil {
		stores.objects, err = s.js.ObjectStore(ctx, copiesBucket)
	}
	if err == nil {
		stores.receipts, err = s.openReceipts(ctx)
	}
	if err != nil {
		return nil, unavailable(err)
	}
	s.poolStores.Store(stores)
	return stores, nil
}

func (s *State) openCopiesStream(ctx context.Context) (jetstream.Stream, error) {
	stream, err := s.js.Stream(ctx, copiesStream)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		config := jetstream.ObjectStoreConfig{Bucket: copiesBucket, Replicas: s.replicas}
		config.MaxBytes, err = s.maxBytes(ctx, copiesBudget, s.replicas)
		if err == nil {
			_, err = s.js.CreateObjectStore(ctx, config)
		}
		if err == nil {
			stream, err = s.js.Stream(ctx, copiesStream)
		}
	}
	if err != nil || !stream.CachedInfo().Config.AllowDirect {
		return stream, err
	}
	// A direct read may go to a replica that is behind, and a new object would then seem to be lost.
	config := stream.CachedInfo().Config
	config.AllowDirect = false
	return s.js.UpdateStream(ctx, config)
}

// ErrStoreFull is the failure of a write for which NATS has no room.
var ErrStoreFull = api.Errorf(api.StorageInvalid, "the fleet's store is full")

// fullCodes are JetStream's codes for a stream, an account or a server that is at its limit.
var fullCodes = []jetstream.ErrorCode{10077, 10002, 10023}

func storeError(err error) error {
	apiErr, isAPIErr := errors.AsType[*jetstream.APIError](err)
	if isAPIErr && slices.Contains(fullCodes, apiErr.ErrorCode) {
		return ErrStoreFull
	}
	return unavailable(err)
}

// PutObject stores a part's content under an ID that is new.
func (s *State) PutObject(ctx context.Context, id string, data []byte) error {
	stores, err := s.openPoolStores(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, objectTimeout(len(data)))
	defer cancel()
	object := jetstream.ObjectMeta{Name: id, Opts: &jetstream.ObjectMetaOptions{ChunkSize: s.fileChunkBytes()}}
	if _, err := stores.objects.Put(ctx, object, bytes.NewReader(data)); err != nil {
		return storeError(err)
	}
	return nil
}

// objectTimeout is short for cookies, so that a save that meets a lost NATS server is soon tried again.
func objectTimeout(size int) time.Duration {
	const bytesPerSecond = 1 << 20
	return 2*time.Second + time.Duration(size/bytesPerSecond)*time.Second
}

// ErrDamaged reports an object that is missing, or is not what was stored.
var ErrDamaged = errors.New("it is damaged")

// ReadObject returns what PutObject stored.
func (s *State) ReadObject(ctx context.Context, object Object) ([]byte, error) {
	stores, err := s.openPoolStores(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout+objectTimeout(int(object.Bytes)))
	defer cancel()
	info, err := stores.objects.GetInfo(ctx, object.ID)
	if err == nil {
		// A read of an object that has lost chunks would wait for them.
		var stream *jetstream.StreamInfo
		stream, err = stores.objectsStream.Info(ctx, jetstream.WithSubjectFilter(chunksSubject(info)))
		if err == nil && stream.State.Subjects[chunksSubject(info)] < uint64(info.Chunks) {
			return nil, ErrDamaged
		}
	}
	var data []byte
	if err == nil {
		data, err = stores.objects.GetBytes(ctx, object.ID)
	}
	switch {
	case errors.Is(err, jetstream.ErrObjectNotFound) || errors.Is(err, jetstream.ErrDigestMismatch) ||
		errors.Is(err, jetstream.ErrBadObjectMeta):
		return nil, ErrDamaged
	case err != nil:
		return nil, unavailable(err)
	}
	return data, nil
}

func chunksSubject(info *jetstream.ObjectInfo) string {
	return "$O." + copiesBucket + ".C." + info.NUID
}

// DeleteObject deletes an object, if it exists. The client library's own method would leave a marker
// for each, and would fail in a store that is full.
func (s *State) DeleteObject(ctx context.Context, id string) error {
	stores, err := s.openPoolStores(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	info, err := stores.objects.GetInfo(ctx, id)
	if errors.Is(err, jetstream.ErrObjectNotFound) {
		return nil
	}
	if err == nil {
		err = stores.objectsStream.Purge(ctx, jetstream.WithPurgeSubject(chunksSubject(info)))
	}
	if err == nil {
		description := "$O." + copiesBucket + ".M." + base64.URLEncoding.EncodeToString([]byte(id))
		err = stores.objectsStream.Purge(ctx, jetstream.WithPurgeSubject(description))
	}
	if err != nil {
		return unavailable(err)
	}
	return nil
}

// ObjectsBefore lists the IDs of the objects that were stored before that time.
func (s *State) ObjectsBefore(ctx context.Context, cutoff time.Time) (ids []string, _ error) {
	stores, err := s.openPoolStores(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, fileTimeout)
	defer cancel()
	all, err := stores.objects.List(ctx)
	if err != nil && !errors.Is(err, jetstream.ErrNoObjectsFound) {
		return nil, unavailable(err)
	}
	for _, info := range all {
		if info.ModTime.Before(cutoff) {
			ids = append(ids, info.Name)
		}
	}
	return ids, nil
}
