package state

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"wheelhouse/internal/api"
)

const (
	filesBucket = "wheelhouse-files"
	// FileRetention is how long an attachment is kept.
	FileRetention = 7 * 24 * time.Hour
	fileTimeout   = 2 * time.Minute
)

// A File is an attachment's metadata, stored under the attachment's key. The bytes are in the
// object store, and are written before the File.
type File struct {
	api.Attachment
	CreatedAt int64 `json:"createdAt"`
}

// SaveFile stores an attachment under a key that is new to the account.
func (s *State) SaveFile(ctx context.Context, account, key string, file File) error {
	ctx, cancel := context.WithTimeout(ctx, fileTimeout)
	defer cancel()
	object := jetstream.ObjectMeta{
		Name: account + "/" + key,
		Opts: &jetstream.ObjectMetaOptions{ChunkSize: s.fileChunkBytes()},
	}
	if _, err := s.objects.Put(ctx, object, bytes.NewReader(file.Data)); err != nil {
		return unavailable(err)
	}
	file.Data = nil
	_, err := s.Files.Put(ctx, account, key, file, 0)
	if errors.Is(err, ErrConflict) { // a repeated export has already stored the same file
		return nil
	}
	return err
}

// ReadFile returns an attachment's bytes, which the store checks against their digest.
func (s *State) ReadFile(ctx context.Context, account, key string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, fileTimeout)
	defer cancel()
	data, err := s.objects.GetBytes(ctx, account+"/"+key)
	if err != nil {
		return nil, unavailable(err)
	}
	return data, nil
}

// RemoveFile deletes an attachment's bytes, and then its record if that still has the given
// revision.
func (s *State) RemoveFile(ctx context.Context, account, key string, revision uint64) error {
	ctx, cancel := context.WithTimeout(ctx, fileTimeout)
	defer cancel()
	err := s.objects.Delete(ctx, account+"/"+key)
	if err != nil && !errors.Is(err, jetstream.ErrObjectNotFound) {
		return unavailable(err)
	}
	return s.Files.Delete(ctx, account, key, revision)
}
