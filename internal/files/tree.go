package files

import (
	"io/fs"
	"path/filepath"

	"wheelhouse/internal/api"
)

// A Tree lists what is beneath a folder. Its paths are relative to that folder, with forward
// slashes.
type Tree struct {
	// Name is the folder's own name.
	Name string
	// Files are the ordinary files that a cell may read.
	Files []string
	// LeftOut are the links, the devices and pipes, and the names that are closed to a cell.
	LeftOut []string
}

// Tree lists a folder and all the folders in it. It follows no link inside the folder.
func (v *View) Tree(path string) (tree Tree, err error) {
	err = v.withPath(path, func(p *checkedPath) error {
		tree.Name = filepath.Base(p.real)
		folder, err := fs.Sub(p.root.FS(), filepath.ToSlash(p.name))
		if err != nil {
			return err
		}
		seen := 0
		return fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || name == "." {
				return err
			}
			seen++
			if seen > maxEntries {
				return api.Errorf("EFBIG", "EFBIG: '%s' holds more than %d files", path, maxEntries)
			}
			isClosed := p.restricted && hasDotName(entry.Name())
			if entry.IsDir() && !isClosed {
				_, err := v.Stat(filepath.Join(p.real, name))
				isClosed = api.HasCode(err, "EACCES")
			}
			switch {
			case isClosed && entry.IsDir():
				tree.LeftOut = append(tree.LeftOut, name)
				return fs.SkipDir
			case entry.IsDir():
			case isClosed || !entry.Type().IsRegular():
				tree.LeftOut = append(tree.LeftOut, name)
			default:
				tree.Files = append(tree.Files, name)
			}
			return nil
		})
	})
	return tree, err
}
