package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"wheelhouse/internal/browserpool"
	"wheelhouse/internal/fleet/copysync"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/profile"
	"wheelhouse/internal/secrets"
)

// partFormat is the version of the parts of a copy that are JSON.
const partFormat = 1

func checkPartFormat(format int) error {
	if format != partFormat {
		return fmt.Errorf("the copy is in format %d, and this wheelhouse reads format %d", format, partFormat)
	}
	return nil
}

// storageGroups are the parts of a profile's copy that are plain archives.
var storageGroups = map[string]profile.Group{
	protocol.LocalStoragePart: profile.LocalStorage,
	protocol.DatabasesPart:    profile.Databases,
	protocol.CachesPart:       profile.Caches,
}

// loginsPart is the content of protocol.LoginsPart.
type loginsPart struct {
	Format int `json:"format"`
	// Files is from profile.Store.PackLogins.
	Files []byte `json:"files"`
	// Passkeys are not encrypted here, because each runner has its own key. The server encrypts the part.
	Passkeys []byte `json:"passkeys,omitempty"`
}

// A profileSource implements copysync.Source for a profile.
type profileSource struct {
	profiles profile.Store
	name     string
	key      secrets.Key
}

func (p profileSource) Versions() (map[string]string, error) {
	versions := map[string]string{}
	add := func(part string, group profile.Group) error {
		version, err := p.profiles.Version(p.name, group)
		if version != "" {
			versions[part] = version
		}
		return err
	}
	err := add(protocol.LoginsPart, profile.LoginsAndPasskeys)
	for part, group := range storageGroups {
		err = errors.Join(err, add(part, group))
	}
	return versions, err
}

func (p profileSource) Read(part string) ([]byte, error) {
	content, err := p.pack(part)
	if errors.Is(err, profile.ErrTooLarge) {
		return nil, copysync.ErrTooLarge
	}
	return content, err
}

func (p profileSource) pack(part string) ([]byte, error) {
	if group, isStorage := storageGroups[part]; isStorage {
		return p.profiles.Pack(p.name, group, protocol.MaxPartBytes)
	}
	files, err := p.profiles.PackLogins(p.name, protocol.MaxPartBytes/2)
	if err != nil {
		return nil, err
	}
	passkeys, err := browserpool.ReadPasskeys(p.profiles.Passkeys(p.name), p.key)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return json.Marshal(loginsPart{partFormat, files, passkeys})
}

func (p profileSource) Replace(parts map[string][]byte) error {
	logins := loginsPart{Format: partFormat}
	if encoded := parts[protocol.LoginsPart]; encoded != nil {
		if err := json.Unmarshal(encoded, &logins); err != nil {
			return err
		}
	}
	if err := checkPartFormat(logins.Format); err != nil {
		return err
	}
	archives := [][]byte{logins.Files}
	for part := range storageGroups {
		archives = append(archives, parts[part])
	}
	lease, err := p.profiles.Acquire(context.Background(), p.name)
	if err != nil {
		return err
	}
	defer lease.Release()
	if err := lease.Unpack(archives...); err != nil || logins.Passkeys == nil {
		return err
	}
	return browserpool.WritePasskeys(lease.Passkeys(), p.key, logins.Passkeys, "")
}

func (p profileSource) Delete() error { return removeProfile(context.Background(), p.profiles, p.name) }
