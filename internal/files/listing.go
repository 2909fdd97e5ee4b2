package files

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"wheelhouse/internal/api"
)

// This file lists a session's folder for a person, and reads its files. A cell can write there, so
// the listing leaves links out, and a read follows none that leads out of the folder.

// maxListed bounds the files of one folder that are listed, and maxVisited the entries that are looked at.
const (
	maxListed  = 2000
	maxVisited = 20_000
)

// A Listed file is in a session's folder.
type Listed struct {
	api.SessionFile
	dir string
}

// IDOf returns the id of the file at a path.
func IDOf(path string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(path)))[:20] }

// List returns the regular files under a folder. Each name is a path from there, with forward slashes.
func List(dir string) (listed []Listed) {
	visited := 0
	// What cannot be read is left out.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		visited++
		if len(listed) == maxListed || visited > maxVisited {
			return fs.SkipAll
		}
		if err == nil && entry.Type().IsRegular() {
			listed = appendListed(listed, dir, name, entry)
		}
		return nil
	})
	return listed
}

func appendListed(listed []Listed, dir, name string, entry fs.DirEntry) []Listed {
	info, err := entry.Info()
	if err != nil {
		return listed
	}
	id := IDOf(filepath.Join(dir, filepath.FromSlash(name)))
	return append(
		listed,
		Listed{api.SessionFile{ID: id, Name: name, Size: info.Size(), At: info.ModTime().UnixMilli()}, dir},
	)
}

// ReadChunk returns api.FileChunkBytes of the file from an offset, or fewer at its end.
func (l Listed) ReadChunk(offset int64) ([]byte, error) {
	file, err := os.OpenInRoot(l.dir, filepath.FromSlash(l.Name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, offset, api.FileChunkBytes))
}
