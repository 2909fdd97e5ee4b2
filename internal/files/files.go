// Package files is the part of the disk that a session's cells may use: a
// workspace, and the session's own folder.
//
//	own := files.NewFolder(dir.Sessions(), "default")
//	view := own.View(workspace, string(dir))
//	data, err := view.ReadFile("report.csv", files.MaxReadBytes)
//
// Every access goes through os.Root, so no path or symlink leads outside. A web page may be
// steering the model, so a workspace that the user did not name with --workspace is restricted: dot
// files are hidden, and files that the session did not create are read-only.
package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"wheelhouse/internal/api"
)

// A View is the set of files that one cell may use.
type View struct {
	own       *Folder
	workspace api.Workspace
	private   []string
}

// View returns the files that a cell with that workspace may use. The folders in private are denied
// even if they are inside the workspace, except for the session's own folder.
func (f *Folder) View(workspace api.Workspace, private ...string) *View {
	return &View{own: f, workspace: workspace, private: private}
}

// Dir returns the folder that relative paths start from.
func (v *View) Dir() string {
	if v.workspace.Dir == "" {
		return v.own.Dir()
	}
	return v.workspace.Dir
}

// Abs returns a path as it is if it is absolute, and otherwise joined to Dir. It checks nothing.
func (v *View) Abs(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(v.Dir(), path)
}

// Own returns the session's own folder.
func (v *View) Own() *Folder { return v.own }

// A checkedPath is a path that a cell may use. The caller must close its root.
type checkedPath struct {
	root *os.Root
	name string // inside root
	real string // absolute, with no links
	// restricted is set where the rules for an unnamed workspace apply.
	restricted bool
}

// checkPath checks that a cell may see a path.
func (v *View) checkPath(path string) (*checkedPath, error) {
	if path == "" || strings.ContainsRune(path, 0) {
		return nil, api.Errorf("EINVAL", "EINVAL: %q is not a file name", path)
	}
	written := path
	path = v.Abs(path)
	resolved, err := resolve(filepath.Clean(path))
	if err != nil {
		return nil, toNodeError(err, written)
	}

	p := &checkedPath{real: resolved}
	top, _ := resolve(v.own.Dir())
	name, inside := within(top, resolved)
	if inside {
		p.name = name
		err = v.own.create()
	} else {
		top, err = filepath.EvalSymlinks(v.workspace.Dir)
		if err != nil {
			return nil, toNodeError(err, top)
		}
		p.name, inside = within(top, resolved)
		if !inside || v.workspace.Dir == "" {
			return nil, denied(written, "it is outside the workspace, "+v.Dir())
		}
		if v.isPrivate(resolved) {
			return nil, denied(written, "it belongs to wheelhouse itself")
		}
		asWritten, _ := within(v.workspace.Dir, filepath.Clean(path))
		p.restricted = !v.workspace.Trusted
		if p.restricted && (hasDotName(p.name) || hasDotName(asWritten)) {
			return nil, denied(
				written,
				"names that start with a dot are closed unless the user starts wheelhouse with --workspace",
			)
		}
	}
	if err == nil {
		p.root, err = os.OpenRoot(top)
	}
	if err != nil {
		return nil, toNodeError(err, top)
	}
	return p, nil
}

// resolve follows the symlinks in a path whose last elements need not exist.
func resolve(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) || filepath.Dir(path) == path {
		return resolved, err
	}
	if _, statErr := os.Lstat(path); statErr == nil {
		// A dangling symlink. Writing to it would create a file that was never checked.
		return "", err
	}
	parent, err := resolve(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}

func within(top, path string) (string, bool) {
	name, err := filepath.Rel(top, path)
	if err != nil || !filepath.IsLocal(name) {
		return "", false
	}
	return name, true
}

func hasDotName(name string) bool {
	return name != "." &&
		slices.ContainsFunc(
			strings.Split(filepath.ToSlash(name), "/"),
			func(part string) bool { return strings.HasPrefix(part, ".") },
		)
}

// isPrivate reports whether a path is inside a private folder. It compares files and not names,
// because the file system may ignore case.
func (v *View) isPrivate(path string) bool {
	for _, dir := range v.private {
		private, err := os.Stat(dir)
		if err != nil {
			continue
		}
		for at := path; at != filepath.Dir(at); at = filepath.Dir(at) {
			if info, err := os.Stat(at); err == nil && os.SameFile(info, private) {
				return true
			}
		}
	}
	return false
}

func denied(path, why string) error {
	return api.Errorf("EACCES", "EACCES: cannot use '%s': %s", path, why)
}

// toNodeError gives an error from the system the code that Node.js would.
func toNodeError(err error, path string) error {
	if _, converted := errors.AsType[*api.Error](err); converted || err == nil {
		return err
	}
	code := api.Code("EIO")
	for _, known := range []struct {
		err  error
		code api.Code
	}{
		{syscall.ENOTEMPTY, "ENOTEMPTY"},
		{fs.ErrNotExist, "ENOENT"},
		{fs.ErrExist, "EEXIST"},
		{fs.ErrPermission, "EACCES"},
		{syscall.ENOTDIR, "ENOTDIR"},
		{syscall.EISDIR, "EISDIR"},
		{syscall.ENOSPC, "ENOSPC"},
		{syscall.ENAMETOOLONG, "ENAMETOOLONG"},
	} {
		if errors.Is(err, known.err) {
			code = known.code
			break
		}
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return &api.Error{Code: code, Message: fmt.Sprintf("%s: %v, '%s'", code, err, path)}
}
