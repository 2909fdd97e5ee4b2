package copysync

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"wheelhouse/internal/atomicfile"
	"wheelhouse/internal/fleet/protocol"
)

const (
	positionFormat = 1
	// sessionRetention is how long the position of an unused session is kept. It is longer than the
	// session's copy is.
	sessionRetention = 30 * 24 * time.Hour
)

// positionFiles is a folder with one file for each item, which says how new the runner's files of
// that item are. If a file is lost, the item's copy counts as newer.
type positionFiles string

type positionFile struct {
	Format int `json:"format"`
	protocol.ItemAt
}

func (dir positionFiles) path(item protocol.Item) string {
	return filepath.Join(string(dir), fmt.Sprintf("%.16x.json", sha256.Sum256([]byte(item.String()))))
}

func readPositionFile(path string) (file positionFile, isValid bool) {
	data, err := os.ReadFile(path)
	isValid = err == nil && json.Unmarshal(data, &file) == nil && file.Format == positionFormat
	return file, isValid
}

func (dir positionFiles) read(item protocol.Item) (_ protocol.Position, isKnown bool) {
	file, isValid := readPositionFile(dir.path(item))
	if !isValid {
		return protocol.Position{}, false
	}
	return file.Position, true
}

func (dir positionFiles) write(item protocol.Item, position protocol.Position) error {
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return err
	}
	data, _ := json.Marshal(positionFile{positionFormat, protocol.ItemAt{Item: item, Position: position}}) // plain data
	return atomicfile.Write(dir.path(item), data, atomicfile.Options{NoSync: true})
}

func (dir positionFiles) remove(item protocol.Item) error {
	if err := os.Remove(dir.path(item)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// list returns every item's position, and deletes those of sessions that have long been unused.
func (dir positionFiles) list(now time.Time) (all []protocol.ItemAt) {
	entries, _ := os.ReadDir(string(dir)) // there may be none yet
	for _, entry := range entries {
		file, isValid := readPositionFile(filepath.Join(string(dir), entry.Name()))
		info, err := entry.Info()
		switch {
		case !isValid || err != nil:
		case file.Kind == protocol.Session && now.Sub(info.ModTime()) > sessionRetention:
			_ = dir.remove(file.Item) // the next listing tries again
		default:
			all = append(all, file.ItemAt)
		}
	}
	return all
}
