// Package profile keeps a browser's logins between sessions.
//
//	lease, err := profile.Store(dir).Acquire(ctx, "billing")
//	defer lease.Release()
//	cookies, warning := lease.Cookies()
//	// Run the browser in lease.Dir(), and as its cookies change:
//	err = lease.Save(cookies)
//
// A profile has one holder at a time, on the whole machine. If Save is
// interrupted, the version before remains. This package starts no browser.
//
// Each profile is a folder that only the user can enter:
//
//	profile.json       format, name, and the browser that made it
//	cookies.json       the journal: every cookie, with a checksum
//	cookies.old.json   the version before that
//	origins.json       the origins that it has loaded, whose storage an export reads
//	passkeys.json      its passkeys, encrypted
//	chromium/          the browser's own data
package profile

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"wheelhouse/internal/api"
	"wheelhouse/internal/atomicfile"
	"wheelhouse/internal/proc"
)

const (
	format       = 1
	metadataFile = "profile.json"
	// lockTimeout gives the browser of a killed runner time to exit and release the lock.
	lockTimeout = 6 * time.Second
)

// A Store is the folder that holds the profiles.
type Store string

// About describes a profile.
type About struct {
	Format     int       `json:"format"`
	Name       string    `json:"name"`
	Executable string    `json:"executable"`
	Version    string    `json:"version"`
	Created    time.Time `json:"created"`
	LastUsed   time.Time `json:"lastUsed"`
}

// CheckName refuses a name that is empty, too long, or not printable.
func CheckName(name string) error {
	if name == "" || len(name) > api.MaxSessionIDBytes || !utf8.ValidString(name) ||
		strings.ContainsFunc(name, unicode.IsControl) {
		return api.Errorf(
			api.InvalidArgument,
			"a profile's name must be 1 to %d bytes of text, with no control characters",
			api.MaxSessionIDBytes,
		)
	}
	return nil
}

var unsafeInName = regexp.MustCompile(`[^a-z0-9_-]+`)

// path returns a profile's folder. It is safe for any name, and names that differ only in case get
// different folders.
func (s Store) path(name string) string {
	hint := unsafeInName.ReplaceAllString(strings.ToLower(name), "_")
	sum := sha256.Sum256([]byte(name))
	return filepath.Join(string(s), fmt.Sprintf("%.24s-%x", hint, sum[:8]))
}

func errCannotOpen(name string, err error) error {
	return api.Errorf(api.StorageInvalid, "profile %q cannot be opened: %v", name, err)
}

// lock takes a profile's file lock. The file is beside the profile's folder, and not in it, so that
// the lock can be held while the profile is removed.
func (s Store) lock(ctx context.Context, name string, timeout time.Duration) (*os.File, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	if err := makePrivate(string(s)); err != nil {
		return nil, errCannotOpen(name, err)
	}
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	lock, err := proc.Lock(bounded, s.path(name)+".lock")
	switch {
	case err == nil:
		return lock, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case bounded.Err() != nil:
		return nil, api.Errorf(
			api.ProfileBusy,
			"profile %q is in use. Close the sessions that have it (`wheelhouse status` lists them), and try again",
			name,
		)
	}
	return nil, errCannotOpen(name, err)
}

// makePrivate makes a folder that only the user can enter. It refuses a symlink, which could lead
// anywhere.
func makePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return fmt.Errorf(
			"%s is a link, not a folder. To keep profiles elsewhere, move the whole home and set WHEELHOUSE_HOME",
			dir,
		)
	}
	return os.Chmod(dir, 0o700)
}

// A Lease is exclusive use of a profile. It is not safe for concurrent use.
type Lease struct {
	About
	// Lock is the profile's file lock. The browser's process should inherit it.
	Lock *os.File

	dir string
	// saved is the journal's content, if the file is known to be valid.
	saved []byte
}

// Acquire opens a profile, making it if it is new.
func (s Store) Acquire(ctx context.Context, name string) (*Lease, error) {
	lock, err := s.lock(ctx, name, lockTimeout)
	if err != nil {
		return nil, err
	}
	l := &Lease{Lock: lock, dir: s.path(name)}
	if err = makePrivate(l.dir); err == nil {
		l.About, _ = readMetadata(l.dir) // missing or damaged metadata is written again
		if l.Format > format {
			err = fmt.Errorf(
				"a later wheelhouse wrote it, in format %d, and this one reads format %d. Use that version",
				l.Format,
				format,
			)
		}
	}
	if err == nil {
		err = makePrivate(l.Dir())
	}
	if err != nil {
		lock.Close()
		return nil, errCannotOpen(name, err)
	}
	if l.Name != name {
		l.About = About{Format: format, Name: name, Created: time.Now().UTC()}
		// A failure is reported by the next Record, once a browser has started.
		_ = l.Record("", "")
	}
	return l, nil
}

func readMetadata(dir string) (about About, err error) {
	raw, err := os.ReadFile(filepath.Join(dir, metadataFile))
	if err == nil {
		err = json.Unmarshal(raw, &about)
	}
	return about, err
}

// Dir returns the folder for the browser's own data.
func (l *Lease) Dir() string { return filepath.Join(l.dir, "chromium") }

// Record notes the browser that is using the profile.
func (l *Lease) Record(executable, version string) error {
	l.Executable, l.Version, l.LastUsed = executable, version, time.Now().UTC()
	raw, err := json.MarshalIndent(l.About, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(l.dir, metadataFile), raw, atomicfile.Options{})
}

// Release releases the profile's lock.
func (l *Lease) Release() { l.Lock.Close() }

// A Listed is a profile's metadata, with its current size and whether it is in use.
type Listed struct {
	About
	Bytes int64 `json:"bytes"`
	InUse bool  `json:"inUse"`
}

// List returns the profiles, by name.
func (s Store) List(ctx context.Context) ([]Listed, error) {
	names, err := s.Names()
	if err != nil {
		return nil, err
	}
	all := []Listed{}
	for _, name := range names {
		dir := s.path(name)
		about, err := readMetadata(dir)
		if err != nil { // it has just been removed
			continue
		}
		p := Listed{About: about}
		_ = filepath.WalkDir(dir, func(_ string, d fs.DirEntry, err error) error {
			if err == nil && d.Type().IsRegular() {
				if info, err := d.Info(); err == nil { // a running browser's files come and go
					p.Bytes += info.Size()
				}
			}
			return nil
		})
		lock, err := s.lock(ctx, about.Name, 0)
		p.InUse = api.HasCode(err, api.ProfileBusy)
		if err == nil {
			lock.Close()
		}
		all = append(all, p)
	}
	slices.SortFunc(all, func(a, b Listed) int { return strings.Compare(a.Name, b.Name) })
	return all, nil
}

// CheckExists refuses a name that no profile has.
func (s Store) CheckExists(name string) error {
	if _, err := os.Lstat(s.path(name)); err != nil {
		return api.Errorf(api.InvalidArgument,
			"there is no profile %q. `wheelhouse profile list` shows those that there are", name)
	}
	return nil
}

// Remove deletes a profile that is not in use.
func (s Store) Remove(ctx context.Context, name string) error {
	if err := s.CheckExists(name); err != nil {
		return err
	}
	return s.WithFolder(ctx, name, func(dir string) error {
		// Rename first, so that a half-deleted profile is never opened.
		removed := dir + ".removed"
		return errors.Join(os.RemoveAll(removed), os.Rename(dir, removed), os.RemoveAll(removed))
	})
}
