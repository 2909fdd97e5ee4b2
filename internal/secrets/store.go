package secrets

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"wheelhouse/internal/api"
	"wheelhouse/internal/atomicfile"
	"wheelhouse/internal/textutil"
)

// format is the version of secrets.json.
const format = 1

// A Stored is a secret as it is kept, in secrets.json or by a fleet.
type Stored struct {
	api.SecretInfo
	Box Box `json:"box"`
}

// labelOf ties a value to its owner and to its SecretInfo, so that an edit cannot send it to another origin.
// The label is part of the stored format.
func labelOf(owner string, info api.SecretInfo) string {
	return fmt.Sprintf("secret %q %q %q %q %t %t %t",
		owner, info.Name, info.Origins, info.Apps, info.TOTP, info.AnyField, info.IsCommand)
}

// SealSecret checks and encrypts a secret. existing are its owner's secrets so far.
func (k Key) SealSecret(owner string, secret api.Secret, existing []Stored) (Stored, error) {
	secret, err := Normalize(secret)
	if err != nil {
		return Stored{}, err
	}
	others := slices.DeleteFunc(slices.Clone(existing), func(s Stored) bool { return s.Name == secret.Name })
	if len(others) >= MaxSecrets {
		return Stored{}, invalid("there are %d secrets, which is the limit. Remove one first", len(others))
	}
	var usedKeyID string
	if len(others) > 0 {
		usedKeyID = others[0].Box.KeyID
	}
	box, err := k.Seal(labelOf(owner, secret.SecretInfo), []byte(secret.Value), usedKeyID)
	return Stored{secret.SecretInfo, box}, err
}

// OpenSecret decrypts a secret.
func (k Key) OpenSecret(owner string, stored Stored) (api.Secret, error) {
	value, err := k.Open(labelOf(owner, stored.SecretInfo), stored.Box)
	return api.Secret{SecretInfo: stored.SecretInfo, Value: string(value)}, err
}

// ResealSecret encrypts a stored secret again, with the key of CurrentID.
func (k Key) ResealSecret(owner string, stored Stored) (Stored, error) {
	secret, err := k.OpenSecret(owner, stored)
	if err == nil {
		stored.Box, err = k.Seal(labelOf(owner, stored.SecretInfo), []byte(secret.Value), "")
	}
	return stored, err
}

// ListOf describes stored secrets.
func ListOf(all []Stored) api.SecretList {
	list := api.SecretList{Secrets: []api.SecretInfo{}}
	for _, stored := range all {
		list.Secrets = append(list.Secrets, stored.SecretInfo)
	}
	slices.SortFunc(list.Secrets, func(a, b api.SecretInfo) int { return strings.Compare(a.Name, b.Name) })
	return list
}

// A Store is the file with a home's secrets. It is safe for concurrent use within one process.
type Store struct {
	Path string
	Key  Key
	// changing is held from the reading of the file until its writing.
	changing sync.Mutex
}

type storeFile struct {
	Format  int      `json:"format"`
	Secrets []Stored `json:"secrets"`
}

func (s *Store) read() ([]Stored, error) {
	data, err := os.ReadFile(s.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var file storeFile
	if err == nil {
		err = textutil.DecodeJSONFile(data, &file)
	}
	if err == nil && file.Format != format {
		err = fmt.Errorf("it is in format %d, and this wheelhouse reads format %d", file.Format, format)
	}
	if err != nil {
		return nil, api.Errorf(api.SecretUnavailable, "%s cannot be read, and was left as it is: %v", s.Path, err)
	}
	return file.Secrets, nil
}

func (s *Store) write(all []Stored) error {
	data, _ := json.MarshalIndent(storeFile{format, all}, "", "  ") // plain data cannot fail
	if err := atomicfile.Write(s.Path, data, atomicfile.Options{}); err != nil {
		return api.Errorf(api.SecretUnavailable, "nothing was changed, because %s cannot be written: %v", s.Path, err)
	}
	return nil
}

func indexOf(all []Stored, name string) int {
	return slices.IndexFunc(all, func(stored Stored) bool { return stored.Name == name })
}

// List describes the secrets. It needs no key.
func (s *Store) List() (api.SecretList, error) {
	all, err := s.read()
	return ListOf(all), err
}

// Get returns a secret with its value.
func (s *Store) Get(name string) (api.Secret, error) {
	all, err := s.read()
	if err != nil {
		return api.Secret{}, err
	}
	i := indexOf(all, name)
	if i < 0 {
		return api.Secret{}, ErrUnknown(name)
	}
	return s.Key.OpenSecret("", all[i])
}

// Set adds a secret, or replaces the one of that name.
func (s *Store) Set(secret api.Secret) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	all, err := s.read()
	if err != nil {
		return err
	}
	stored, err := s.Key.SealSecret("", secret, all)
	if err != nil {
		return err
	}
	if i := indexOf(all, stored.Name); i >= 0 {
		all = slices.Delete(all, i, i+1)
	}
	return s.write(append(all, stored))
}

// Remove deletes a secret. It needs no key.
func (s *Store) Remove(name string) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	all, err := s.read()
	if err != nil {
		return err
	}
	i := indexOf(all, name)
	if i < 0 {
		return ErrUnknown(name)
	}
	return s.write(slices.Delete(all, i, i+1))
}
