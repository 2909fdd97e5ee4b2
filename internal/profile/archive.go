package profile

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"
)

// This file packs groups of a profile's files into tar archives, and builds a profile from those.

// A Group lists files and folders by their paths inside a profile, with slashes.
type Group []string

// These groups together have all that sites have stored in a profile. The group logins lacks the
// passkeys, whose file only this machine can decrypt.
var (
	logins       = Group{journalFile, "origins.json"}
	LocalStorage = inBrowser("Local Storage", "LocalStorage", "LocalStorage-wal", "LocalStorage-journal")
	Databases    = inBrowser("IndexedDB", "WebStorage", "File System")
	Caches       = inBrowser("Service Worker")
)

// LoginsAndPasskeys is the group whose Version covers PackLogins and the passkeys.
var LoginsAndPasskeys = append(Group{passkeysFile}, logins...)

// disposable has the browser's caches of what it has downloaded or compiled.
var disposable = inBrowser("Cache", "Code Cache", "GPUCache", "DawnGraphiteCache", "DawnWebGPUCache")

func inBrowser(names ...string) (group Group) {
	for _, name := range names {
		group = append(group, "chromium/Default/"+name)
	}
	return group
}

// levelDBScratch names the files that LevelDB rewrites at each start, and that hold no data.
var levelDBScratch = []string{"LOCK", "LOG", "LOG.old"}

// Packing starts again, after packDelay, if the browser has changed a file meanwhile.
const (
	packAttempts = 10
	packDelay    = 20 * time.Millisecond
)

// ErrTooLarge reports a group whose archive would be over the limit.
var ErrTooLarge = errors.New("the files are too large")

type listedFile struct {
	path     string
	size     int64
	modified time.Time
}

// list returns a group's files, in the same order each time.
func (s Store) list(name string, group Group) (files []listedFile, _ error) {
	root := os.DirFS(s.path(name))
	for _, top := range group {
		err := fs.WalkDir(root, top, func(at string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && !slices.Contains(levelDBScratch, entry.Name()) {
				var info fs.FileInfo
				if info, err = entry.Info(); err == nil {
					files = append(files, listedFile{at, info.Size(), info.ModTime()})
				}
			}
			if errors.Is(err, fs.ErrNotExist) { // a running browser's files come and go
				return nil
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// Version returns a text that changes when any file of a group does. It is empty if there are none.
func (s Store) Version(name string, group Group) (string, error) {
	files, err := s.list(name, group)
	return versionOf(files), err
}

func versionOf(files []listedFile) string {
	if len(files) == 0 {
		return ""
	}
	hash := sha256.New()
	for _, file := range files {
		fmt.Fprintf(hash, "%q %d %d\n", file.path, file.size, file.modified.UnixNano())
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}

// Pack returns a group's files as they were at one moment, even while a browser uses them. The
// browser's databases recover from that as they do from a crash.
func (s Store) Pack(name string, group Group, maxBytes int) ([]byte, error) {
	for range packAttempts {
		before, err := s.list(name, group)
		if err != nil {
			return nil, err
		}
		archive, err := s.pack(name, before, maxBytes)
		after, _ := s.Version(name, group) // after a failure it differs, and the next list says why
		if after == versionOf(before) {
			return archive, err
		}
		time.Sleep(packDelay)
	}
	return nil, errors.New("the browser keeps changing the files while they are read")
}

// PackLogins returns an archive of a profile's cookies, and of the origins that it has loaded.
func (s Store) PackLogins(name string, maxBytes int) ([]byte, error) {
	for range packAttempts {
		archive, err := s.Pack(name, logins, maxBytes)
		// Between the two renames of Lease.Save, only the previous journal exists.
		previous, _ := s.Version(name, Group{previousJournalFile})
		if err != nil || previous == "" || hasJournal(archive) {
			return archive, err
		}
		time.Sleep(packDelay)
	}
	return nil, errors.New("the profile's cookie journal is missing")
}

func hasJournal(archive []byte) bool {
	first, err := tar.NewReader(bytes.NewReader(archive)).Next()
	return err == nil && first.Name == journalFile
}

func (s Store) pack(name string, files []listedFile, maxBytes int) ([]byte, error) {
	const headerBytes = 3 << 10 // more than a file's headers and padding take
	size := int64(headerBytes)
	for _, file := range files {
		size += file.size + headerBytes
	}
	if size > int64(maxBytes) {
		return nil, ErrTooLarge
	}
	archive := bytes.NewBuffer(make([]byte, 0, size))
	writer := tar.NewWriter(archive)
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(s.path(name), file.path))
		if err != nil {
			return nil, err
		}
		header := &tar.Header{Name: file.path, Size: int64(len(data)), ModTime: file.modified, Format: tar.FormatPAX}
		if err := writer.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := writer.Write(data); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return archive.Bytes(), err
}

// Unpack replaces all that a profile has with the files of archives from Pack. If it fails, the
// profile is incomplete, and must be unpacked again before it is used.
func (l *Lease) Unpack(archives ...[]byte) error {
	if err := errors.Join(os.RemoveAll(l.dir), makePrivate(l.dir), l.Record("", "")); err != nil {
		return err
	}
	root, err := os.OpenRoot(l.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, archive := range archives {
		if err := unpack(root, tar.NewReader(bytes.NewReader(archive))); err != nil {
			return err
		}
	}
	return nil
}

func unpack(root *os.Root, archive *tar.Reader) error {
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if !isPacked(header.Name) {
			return fmt.Errorf("the archive has %.200q, which is not a site's storage", header.Name)
		}
		data, err := io.ReadAll(archive)
		if err != nil {
			return err
		}
		err = errors.Join(
			root.MkdirAll(path.Dir(header.Name), 0o700),
			writeToDisk(root, header.Name, data),
			root.Chtimes(header.Name, header.ModTime, header.ModTime),
		)
		if err != nil {
			return err
		}
	}
}

// writeToDisk returns once a new file would survive a power cut.
func writeToDisk(root *os.Root, name string, data []byte) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}

// isPacked reports whether a path is in one of the groups. An archive from another machine must
// not replace the browser's settings.
func isPacked(name string) bool {
	for ; fs.ValidPath(name) && name != "."; name = path.Dir(name) {
		if slices.Contains(slices.Concat(logins, LocalStorage, Databases, Caches), name) {
			return true
		}
	}
	return false
}
