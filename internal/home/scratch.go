package home

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

const scratchPrefix = "wheelhouse-"

// maxTempDir keeps the sockets that go in a scratch folder, Chromium's among
// them, within the 104 bytes that every system allows for a socket's path.
const maxTempDir = 34

// NewScratch makes a private temporary folder with a short path, after removing
// the one that a killed runner left. Only the holder of the runner's lock may call it.
func (d Dir) NewScratch() (string, error) {
	d.RemoveScratch()
	parent := os.TempDir()
	if len(parent) > maxTempDir && runtime.GOOS != "windows" {
		parent = "/tmp"
	}
	dir := filepath.Join(parent, scratchPrefix+strings.ToLower(rand.Text()[:8]))
	// Recorded first, so that there is no moment at which a kill would lose it.
	if err := os.WriteFile(d.Run("scratch"), []byte(dir), 0o600); err != nil {
		return "", d.Unwritable(err)
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		_ = os.Remove(d.Run("scratch")) // the folder is not ours to sweep
		return "", fmt.Errorf("cannot make a temporary folder: %w. Set TMPDIR to a folder that you can write", err)
	}
	return dir, nil
}

// RemoveScratch removes the recorded scratch folder, if there is one.
func (d Dir) RemoveScratch() {
	dir, err := os.ReadFile(d.Run("scratch"))
	if err == nil && strings.HasPrefix(filepath.Base(string(dir)), scratchPrefix) && RemoveAll(string(dir)) == nil {
		_ = os.Remove(d.Run("scratch")) // a stale record is harmless
	}
}
