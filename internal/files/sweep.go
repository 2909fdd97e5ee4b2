package files

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// What stays of closed sessions' folders. The oldest goes first, but the newest never goes for its size.
const (
	Retention   = 24 * time.Hour
	maxClosedFolders = 200
	maxClosedBytes   = 4 << 30
)

// Sweep removes the folders under parent that are beyond those limits, but for those still open.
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
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, _ error) error { // what cannot be read counts for nothing
		if info != nil {
			size += info.Size()
		}
		return nil
	})
	return size
}
