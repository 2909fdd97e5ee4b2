package home

import (
	"io/fs"
	"os"
)

// RemoveAll is os.RemoveAll for a tree that a desktop's programs wrote, which may have read-only folders.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	if root, err := os.OpenRoot(dir); err == nil { // so that no link leads out
		_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.IsDir() {
				_ = root.Chmod(path, 0o700) // or the removal says what is in its way
			}
			return nil
		})
		root.Close()
	}
	return os.RemoveAll(dir)
}
