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

// maxTempDir is the longest TMPDIR that is used. It keeps the paths of sockets in the scratch
// folder, including Chromium's, within the 104 bytes that every system allows.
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
	// Record the path first, so that a kill cannot leave a folder that nobody knows about.
	if err := os.WriteFile(d.Run("scratch"), []byte(dir), 0o600); err != nil {
		return "", d.Unwritable(err)
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		// The folder may be someone else's, so it must not be removed later.
		_ = os.Remove(d.Run("scratch"))
		return "", fmt.Errorf(
			"cannot make a temporary folder: %w. Set TMPDIR to a folder that you can write", err,
		)
	}
	return dir, nil
}

// RemoveScratch removes the recorded scratch folder, if there is one.
func (d Dir) RemoveScratch() {
	dir, err := os.ReadFile(d.Run("scratch"))
	if err == nil && strings.HasPrefix(filepath.Base(string(dir)), scratchPrefix) &&
		RemoveAll(string(dir)) == nil {
		_ = os.Remove(d.Run("scratch")) // a stale record is harmless
	}
}
