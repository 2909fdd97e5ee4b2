package profile

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// This file lists the profiles, and gives access to a whole profile's folder while no browser has it.

// Names lists the profiles, in no order.
func (s Store) Names() (names []string, _ error) {
	entries, err := os.ReadDir(string(s))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		dir := filepath.Join(string(s), entry.Name())
		if about, err := readMetadata(dir); err == nil && s.path(about.Name) == dir {
			names = append(names, about.Name)
		}
	}
	return names, nil
}

// WithFolder calls use with the path of a profile's folder, which may not exist, and keeps the
// profile from being opened meanwhile. It fails if the profile is in use.
func (s Store) WithFolder(ctx context.Context, name string, use func(dir string) error) error {
	lock, err := s.lock(ctx, name, lockTimeout/2)
	if err != nil {
		return err
	}
	defer lock.Close()
	return use(s.path(name))
}

// Folder returns the path of a profile's folder, for measuring it.
func (s Store) Folder(name string) string { return s.path(name) }

// ClearCaches deletes what a profile's browser can download or compile again.
func (s Store) ClearCaches(ctx context.Context, name string) error {
	return s.WithFolder(ctx, name, func(dir string) (err error) {
		for _, cache := range disposable {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, cache)))
		}
		return err
	})
}
