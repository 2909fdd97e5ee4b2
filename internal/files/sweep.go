package files

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// The limits on closed sessions' folders. The oldest is deleted first, and the newest is never
// deleted for its size.
const (
	Retention        = 24 * time.Hour
	maxClosedFolders = 200
	maxClosedBytes   = 4 << 30
)

// Sweep removes the folders under parent that exceed those limits, except the ones in open.
func Sweep(parent string, now time.Time, open map[string]bool) {
	entries, _ := os.ReadDir(parent) // there may be none yet
	var left []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && !open[filepath.Join(parent, entry.Name())] {
			left = append(left, info)
		}
	}
	slices.SortFunc(left, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var size int64
	for i, info := range left {
		path := filepath.Join(parent, info.Name())
		expired := now.Sub(info.ModTime()) > Retention || i >= maxClosedFolders
		if !expired && size <= maxClosedBytes {
			size += sizeOf(path)
		}
		if expired || i > 0 && size > maxClosedBytes {
			_ = os.RemoveAll(path) // tried again at the next sweep
		}
	}
}

func sizeOf(dir string) (size int64) {
	// Unreadable files count as empty.
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, _ error) error {
		if info != nil {
			size += info.Size()
		}
		return nil
	})
	return size
}
