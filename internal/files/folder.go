package files

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"

	"wheelhouse/internal/api"
)

const (
	// maxSavedBytes and maxSavedFiles bound what wheelhouse itself saves for a session. The oldest
	// file is deleted first.
	maxSavedBytes = 512 << 20
	maxSavedFiles = 1000
	maxNameBytes  = 200
)

// A Folder is a session's own folder, for downloads, original images and long output. It is created
// when first used.
type Folder struct {
	dir    string
	writes writeLog
	// OnCreate, if set, is called once, when the folder has been made.
	OnCreate func()
	created  sync.Once

	mu    sync.Mutex // guards saved and size
	saved []savedFile
	size  int64
}

type savedFile struct {
	path string
	size int64
}

var unsafeInFolderName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// NewFolder returns a new folder under parent for the session of that name.
func NewFolder(parent, session string) *Folder {
	name := unsafeInFolderName.ReplaceAllString(session, "_")
	return &Folder{
		dir: filepath.Join(parent, name[:min(len(name), 24)]+"-"+strings.ToLower(rand.Text()[:6])),
	}
}

// FolderAt returns the Folder at dir, which need not exist yet. Its limits count only the files
// that are saved through it.
func FolderAt(dir string) *Folder { return &Folder{dir: dir} }

// Dir returns the folder's path.
func (f *Folder) Dir() string { return f.dir }

func (f *Folder) create() error {
	err := os.MkdirAll(f.dir, 0o700)
	if err == nil && f.OnCreate != nil {
		f.created.Do(f.OnCreate)
	}
	return err
}

// SaveUnique saves content under a name like the one given, which may be untrusted,
// and returns its path. It overwrites nothing, and leaves no partial file.
func (f *Folder) SaveUnique(name string, content io.Reader) (string, error) {
	if err := f.create(); err != nil {
		return "", err
	}
	name = SafeName(name)
	extension := filepath.Ext(name)
	path := filepath.Join(f.dir, name)
	for number := 2; ; number++ {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if errors.Is(err, fs.ErrExist) {
			path = filepath.Join(
				f.dir,
				fmt.Sprintf("%s-%d%s", strings.TrimSuffix(name, extension), number, extension),
			)
			continue
		}
		if err != nil {
			return "", err
		}
		size, err := io.Copy(file, content)
		if err = errors.Join(err, file.Close()); err != nil {
			return "", errors.Join(err, os.Remove(path))
		}
		f.trackAndEvict(savedFile{path, size})
		return path, nil
	}
}

// Place saves data at a path in the folder, replacing any file there. A new file counts toward the
// folder's limits.
func (f *Folder) Place(name string, data []byte) error {
	view := f.View(api.Workspace{})
	_, missing := view.Stat(name)
	path, err := view.Save(name, data)
	if err == nil && missing != nil {
		f.trackAndEvict(savedFile{path, int64(len(data))})
	}
	return err
}

func (f *Folder) trackAndEvict(file savedFile) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.saved = append(f.saved, file)
	f.size += file.size
	for len(f.saved) > 1 && (f.size > maxSavedBytes || len(f.saved) > maxSavedFiles) {
		_ = os.Remove(f.saved[0].path) // a cell may have removed it
		f.size -= f.saved[0].size
		f.saved = f.saved[1:]
	}
}

// Close removes the folder if it is empty. Otherwise it sets the folder's modification time, from
// which Sweep counts Retention.
func (f *Folder) Close(now time.Time) {
	if os.Remove(f.dir) != nil {
		_ = os.Chtimes(f.dir, now, now)
	}
}

var reservedOnWindows = regexp.MustCompile(`(?i)^(con|prn|aux|nul|com\d|lpt\d)(\.|$)`)

// SafeName turns any text into the name of one file, on every system.
func SafeName(name string) string {
	name = strings.Map(func(r rune) rune {
		if strings.ContainsRune(`/\:*?"<>|`, r) || unicode.IsControl(r) ||
			unicode.Is(unicode.Bidi_Control, r) {
			return '_'
		}
		return r
	}, name)
	if len(name) > maxNameBytes {
		extension := filepath.Ext(name)
		extension = extension[:min(len(extension), 16)]
		name = strings.ToValidUTF8(name[:maxNameBytes-len(extension)]+extension, "")
	}
	name = strings.Trim(name, ". ")
	if name == "" || reservedOnWindows.MatchString(name) {
		return "file" + name
	}
	return name
}
