package files

import (
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"wheelhouse/internal/api"
)

// The limits on what one session's cells may write in total.
const (
	maxWrittenBytes = 4 << 30
	maxWrittenFiles = 50_000
)

// A writeLog remembers what a session's cells have written.
type writeLog struct {
	mu      sync.Mutex // guards written and files
	written int64
	files   map[string]fs.FileInfo
}

// charge counts bytes that are about to be written, or refuses them.
func (l *writeLog) charge(bytes int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.written+bytes > maxWrittenBytes || len(l.files) >= maxWrittenFiles {
		return api.Errorf(
			"EDQUOT",
			"EDQUOT: this session has written all that it may (4 GiB, or %d files). Use a new session",
			maxWrittenFiles,
		)
	}
	l.written += bytes
	return nil
}

// refund takes back a charge for bytes that were not written after all.
func (l *writeLog) refund(bytes int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.written -= bytes
}

func (l *writeLog) record(p *checkedPath, name string) {
	info, err := p.root.Lstat(name)
	if err != nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.files == nil {
		l.files = map[string]fs.FileInfo{}
	}
	l.files[filepath.Join(p.root.Name(), name)] = info
}

// createdBySession reports whether the session wrote this very file, and not just one with its
// name.
func (l *writeLog) createdBySession(path string, info fs.FileInfo) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	recorded, ok := l.files[path]
	// A new file may get the inode of one that was removed, and one that the user has edited is
	// theirs.
	return ok && os.SameFile(recorded, info) &&
		(info.IsDir() || info.Size() == recorded.Size() && info.ModTime().Equal(recorded.ModTime()))
}
