package files

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"wheelhouse/internal/api"
)

// MaxReadBytes bounds a file that a cell reads, and maxEntries a folder that it lists.
const (
	MaxReadBytes = 64 << 20
	maxEntries   = 100_000
)

// An Entry describes a file or a folder.
type Entry struct {
	Name    string `json:"name"`
	Kind    string `json:"kind"` // file, directory, link or other
	Size    int64  `json:"size"`
	MtimeMs int64  `json:"mtimeMs"`
}

func entryOf(info fs.FileInfo) Entry {
	entry := Entry{
		Name:    info.Name(),
		Kind:    "other",
		Size:    info.Size(),
		MtimeMs: info.ModTime().UnixMilli(),
	}
	switch {
	case info.Mode().IsRegular():
		entry.Kind = "file"
	case info.IsDir():
		entry.Kind = "directory"
	case info.Mode()&fs.ModeSymlink != 0:
		entry.Kind = "link"
	}
	return entry
}

// withPath checks a path, runs do on it, and converts the error with toNodeError.
func (v *View) withPath(path string, do func(*checkedPath) error) error {
	p, err := v.checkPath(path)
	if err != nil {
		return err
	}
	defer p.root.Close()
	return toNodeError(do(p), path)
}

// open refuses pipes and devices, which could block for ever.
func (p *checkedPath) open(flag int) (*os.File, error) {
	if info, err := p.root.Stat(p.name); err == nil && info.IsDir() {
		return nil, syscall.EISDIR
	} else if err == nil && !info.Mode().IsRegular() {
		return nil, denied(p.name, "it is not an ordinary file")
	}
	return p.root.OpenFile(p.name, flag, 0o666)
}

// checkWritable refuses a change to the workspace itself, or, in a restricted workspace, to a file
// that the session did not create.
func (v *View) checkWritable(p *checkedPath, name string) error {
	if name == "." {
		return denied(p.real, "it is the workspace itself")
	}
	info, err := p.root.Lstat(name)
	if err != nil || !p.restricted ||
		v.own.writes.createdBySession(filepath.Join(p.root.Name(), name), info) {
		return nil //nolint:nilerr // what is missing may be created
	}
	return denied(
		name,
		"this session did not create it, so it is read-only unless the user starts wheelhouse with --workspace. "+
			"Write to a new file",
	)
}

// checkTreeWritable is checkWritable for a folder and everything in it.
func (v *View) checkTreeWritable(p *checkedPath) error {
	return fs.WalkDir(p.root.FS(), filepath.ToSlash(p.name), func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		path := filepath.Join(p.root.Name(), name)
		if entry.IsDir() && !p.restricted && name != filepath.ToSlash(p.name) && v.isPrivate(path) {
			return denied(path, "it belongs to wheelhouse itself")
		}
		return v.checkWritable(p, filepath.FromSlash(name))
	})
}

// ReadFile returns the contents of a file of at most limit bytes.
func (v *View) ReadFile(path string, limit int64) ([]byte, error) {
	source, err := v.Open(path, limit)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	data := make([]byte, source.size)
	read, err := source.file.ReadAt(data, 0)
	if errors.Is(err, io.EOF) { // the file has become shorter since it was opened
		err = nil
	}
	return data[:read], toNodeError(err, path)
}

// A WriteMode says what to do with a file that exists.
type WriteMode int

// The write modes.
const (
	Replace WriteMode = WriteMode(os.O_TRUNC)
	Append  WriteMode = WriteMode(os.O_APPEND)
	Refuse  WriteMode = WriteMode(os.O_EXCL)
)

// WriteFile writes a file, whose folder must exist.
func (v *View) WriteFile(path string, data []byte, mode WriteMode) error {
	return v.withPath(path, func(p *checkedPath) error {
		return v.write(p, bytes.NewReader(data), int64(len(data)), mode)
	})
}

// Save writes a file and any folders above it, and returns its absolute path.
func (v *View) Save(path string, data []byte) (string, error) {
	path, err := v.makeParents(path)
	if err != nil {
		return "", err
	}
	return path, v.WriteFile(path, data, Replace)
}

// Mkdir makes a folder and, if recursive, those above it.
func (v *View) Mkdir(path string, recursive bool) error {
	return v.withPath(path, func(p *checkedPath) error { return v.mkdir(p, p.name, recursive) })
}

func (v *View) mkdir(p *checkedPath, name string, recursive bool) error {
	if recursive {
		if info, err := p.root.Stat(name); err == nil && info.IsDir() {
			return nil
		}
		if err := v.mkdir(p, filepath.Dir(name), true); err != nil {
			return err
		}
	}
	if err := v.own.writes.charge(0); err != nil {
		return err
	}
	if err := p.root.Mkdir(name, 0o777); err != nil {
		return err
	}
	v.own.writes.record(p, name)
	return nil
}

// Stat describes a path.
func (v *View) Stat(path string) (entry Entry, err error) {
	err = v.withPath(path, func(p *checkedPath) error {
		info, err := p.root.Stat(p.name)
		if err == nil {
			entry = entryOf(info)
		}
		return err
	})
	return entry, err
}

// ReadDir lists a folder, without the names that the cell may not use.
func (v *View) ReadDir(path string) ([]Entry, error) {
	entries := []Entry{}
	err := v.withPath(path, func(p *checkedPath) error {
		found, err := fs.ReadDir(p.root.FS(), filepath.ToSlash(p.name))
		if len(found) > maxEntries {
			return api.Errorf("EFBIG", "EFBIG: '%s' holds more than %d files", path, maxEntries)
		}
		for _, entry := range found {
			if info, err := entry.Info(); err == nil && (!p.restricted || !hasDotName(entry.Name())) {
				entries = append(entries, entryOf(info))
			}
		}
		return err
	})
	return entries, err
}

// Remove removes a file, an empty folder or, if recursive, a whole one.
func (v *View) Remove(path string, recursive bool) error {
	return v.withPath(path, func(p *checkedPath) error {
		if err := v.refuseLink(path); err != nil {
			return err
		}
		if err := v.checkTreeWritable(p); err != nil {
			return err
		}
		if recursive {
			return p.root.RemoveAll(p.name)
		}
		return p.root.Remove(p.name)
	})
}

// refuseLink refuses to move or remove a symlink. Paths are resolved, so the operation would hit
// the link's target.
func (v *View) refuseLink(path string) error {
	full := path
	if !filepath.IsAbs(path) {
		full = filepath.Join(v.Dir(), path)
	}
	if info, err := os.Lstat(filepath.Clean(full)); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return denied(path, "it is a link, which a cell cannot move or remove")
	}
	return nil
}

// Rename moves a file or a folder within the workspace, or within the session's folder.
func (v *View) Rename(from, to string) error {
	return v.withPath(from, func(source *checkedPath) error {
		return v.withPath(to, func(target *checkedPath) error {
			if source.root.Name() != target.root.Name() {
				return api.Errorf(
					"EXDEV",
					"EXDEV: cannot move '%s' between the workspace and the session's folder. Copy it instead",
					from,
				)
			}
			for _, err := range []error{
				v.refuseLink(from),
				v.refuseLink(to),
				toNodeError(v.checkTreeWritable(source), from),
				v.checkWritable(target, target.name),
			} {
				if err != nil {
					return err
				}
			}
			if err := source.root.Rename(source.name, target.name); err != nil {
				return err
			}
			return fs.WalkDir(
				target.root.FS(),
				filepath.ToSlash(target.name),
				func(name string, _ fs.DirEntry, err error) error {
					v.own.writes.record(target, filepath.FromSlash(name))
					return err
				},
			)
		})
	})
}
