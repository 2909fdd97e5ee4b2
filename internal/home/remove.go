package home

import (
	"io/fs"
	"os"
)

// RemoveAll is os.RemoveAll for a tree that may have read-only folders, as a desktop's can.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	if root, err := os.OpenRoot(dir); err == nil { // os.Root keeps symlinks from leading outside
		_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.IsDir() {
				_ = root.Chmod(path, 0o700) // if this fails, os.RemoveAll reports it
			}
			return nil
		})
		root.Close()
	}
	return os.RemoveAll(dir)
}
