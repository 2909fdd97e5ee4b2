package desktop

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/home"
)

// A desktop's folder on the host holds these two. A desktop of the first release has only the
// workspace. The agent controls all that is inside them, so the runner follows no link there.
const (
	homeName      = "home"
	workspaceName = "workspace"
)

// The limits on an owner's named desktops. The second is higher, because merely starting an
// application leaves its settings in the home.
const (
	maxWithWorkspace = 32
	maxWithAnyFiles  = 1000
)

// cacheFolders lists the folders of a desktop in which its own programs write caches and logs.
var cacheFolders = []string{"home/.cache/openbox", "home/.cache/fontconfig", "home/.cache/at-spi"}

func (d *desktop) home() string      { return filepath.Join(d.dir, homeName) }
func (d *desktop) workspace() string { return filepath.Join(d.dir, workspaceName) }

// A mount is a folder of the host, and where an isolated desktop sees it.
type mount struct{ source, target string }

// mounts returns an isolated desktop's mounts, each after the one that it is inside.
func (d *desktop) mounts() []mount {
	mounts := []mount{{d.home(), guestHome}, {d.workspace(), guestWorkspace}}
	if dir := d.spec.Directory; dir != "" && !strings.HasPrefix(dir+"/", guestWorkspace+"/") {
		mounts = append(mounts, mount{d.workspace(), dir})
	}
	return mounts
}

// isKept reports whether a path in an isolated desktop is in its home or its workspace, going by
// its text alone.
func (d *desktop) isKept(name string) bool {
	if !path.IsAbs(name) {
		name = path.Join(cmp.Or(d.spec.Directory, guestWorkspace), name)
	}
	return slices.ContainsFunc(d.mounts(), func(m mount) bool {
		return strings.HasPrefix(path.Clean(name), m.target+"/")
	})
}

// mountFolders returns the folders that the mounts need, parents first: the home, the workspace,
// and the path to each mount point in the home. They are relative to the desktop's folder.
func (d *desktop) mountFolders() []string {
	folders := []string{homeName, workspaceName}
	for _, m := range d.mounts() {
		inside, isInHome := strings.CutPrefix(m.target, guestHome+"/")
		if !isInHome {
			continue
		}
		folder := homeName
		for name := range strings.SplitSeq(inside, "/") {
			folder = path.Join(folder, name)
			folders = append(folders, folder)
		}
	}
	return folders
}

// checkCount refuses a new named desktop if its owner has too many.
func (d *desktop) checkCount() error {
	if _, err := os.Lstat(d.dir); d.temporary || err == nil {
		return nil
	}
	kept, _ := os.ReadDir(d.owner.Dir) // there may be none
	withWorkspace := 0
	for _, entry := range kept {
		if hasFiles(filepath.Join(d.owner.Dir, entry.Name(), workspaceName)) {
			withWorkspace++
		}
	}
	const advice = "which is the limit. The user can remove one from %s"
	switch {
	case withWorkspace >= maxWithWorkspace:
		return api.Errorf(
			api.ComputerQuota,
			"%d desktops have files in their workspace, "+advice,
			withWorkspace,
			d.owner.Dir,
		)
	case len(kept) >= maxWithAnyFiles:
		return api.Errorf(api.ComputerQuota, "%d desktops have files, "+advice, len(kept), d.owner.Dir)
	}
	return nil
}

func hasFiles(dir string) bool {
	folder, err := os.Open(dir)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(1) // an empty folder gives an error
	return len(names) > 0
}

// prepareStorage makes the folders that the mounts need. The desktop must not be running.
func (d *desktop) prepareStorage() error {
	err := os.MkdirAll(d.dir, 0o700)
	for _, folder := range d.mountFolders() {
		if err == nil {
			err = makeRealFolder(filepath.Join(d.dir, folder))
		}
	}
	if err != nil {
		return api.Errorf(
			api.ComputerUnavailable,
			"the desktop's folders cannot be made: %v. The user can correct that in %s",
			err,
			d.dir,
		)
	}
	return nil
}

// makeRealFolder makes sure that a path is a folder that its owner can use. Anything else that is
// there is renamed: bubblewrap or a container engine would follow a link, on the host.
func makeRealFolder(path string) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return os.Mkdir(path, 0o700)
	case err != nil:
		return err
	case !info.IsDir():
		if err := os.Rename(path, path+".moved-"+rand.Text()[:6]); err != nil {
			return err
		}
		return os.Mkdir(path, 0o700)
	case info.Mode().Perm()&0o700 != 0o700:
		return os.Chmod(path, info.Mode()|0o700)
	}
	return nil
}

// removeIfUnused removes a stopped desktop's folder if nothing in it is the user's, so that it does
// not count toward maxWithAnyFiles.
func (d *desktop) removeIfUnused() {
	// GLib makes the folder for its settings before it has any.
	expected := append(
		d.mountFolders(), ".", "home/.cache", "home/.config", "home/.config/glib-2.0", "home/.config/glib-2.0/settings",
	)
	err := fs.WalkDir(os.DirFS(d.dir), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains(cacheFolders, path):
			return fs.SkipDir
		case entry.IsDir() && slices.Contains(expected, path):
			return nil
		}
		return fs.ErrExist
	})
	if err == nil {
		_ = home.RemoveAll(d.dir) // if this fails, the desktop still counts
	}
}
