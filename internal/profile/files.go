package profile

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"wheelhouse/internal/atomicfile"
)

// A File is one of a profile's small JSON files. Unlike a Lease, it is safe for concurrent use.
type File struct{ path string }

// Origins returns the file with the origins that the profile has loaded.
func (l *Lease) Origins() File { return File{filepath.Join(l.dir, "origins.json")} }

// Passkeys returns the file with the profile's passkeys.
func (l *Lease) Passkeys() File { return File{filepath.Join(l.dir, passkeysFile)} }

// Passkeys returns that file of a profile that may be in use, for reading.
func (s Store) Passkeys(name string) File { return File{filepath.Join(s.path(name), passkeysFile)} }

const passkeysFile = "passkeys.json"

// AnyHasPasskeys reports whether a profile in that folder has passkeys.
func AnyHasPasskeys(profilesDir string) bool {
	found, _ := fs.Glob(os.DirFS(profilesDir), "*/"+passkeysFile) // the pattern is valid
	return len(found) > 0
}

type fileContent struct {
	Format  int             `json:"format"`
	Content json.RawMessage `json:"content"`
}

// Read decodes what Write was last given. It returns fs.ErrNotExist if there is nothing.
func (f File) Read(into any) error {
	data, err := os.ReadFile(f.path)
	if err != nil {
		return err
	}
	var stored fileContent
	if err := json.Unmarshal(data, &stored); err != nil || stored.Format != format {
		return fmt.Errorf("%s is damaged, or a later wheelhouse wrote it", f.path)
	}
	return json.Unmarshal(stored.Content, into)
}

// Write replaces the file's content with a value's JSON.
func (f File) Write(value any) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	data, _ := json.Marshal(fileContent{format, content}) // the content is valid
	return atomicfile.Write(f.path, data, atomicfile.Options{})
}
