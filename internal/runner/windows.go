package runner

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"wheelhouse/internal/files"
)

// windowsLeft returns those that sessions have left to a person.
func (b *browsers) windowsLeft() []*shared {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(b.running), func(s *shared) bool { return len(s.users) > 0 })
}

// endEmptyWindows ends those whose last tab the person has closed.
func (b *browsers) endEmptyWindows(ctx context.Context) {
	for _, s := range b.windowsLeft() {
		ctx, cancel := context.WithTimeout(ctx, titlePatience)
		if !s.browser.HasPages(ctx) {
			b.endIfUnused(s)
		}
		cancel()
	}
}

// Windows counts those that sessions have left to a person, which end with the runner.
func (r *Runner) Windows() int { return len(r.browsers.windowsLeft()) }

// deliver puts what a person downloaded in a window where they would look for it.
func deliver(name, path string) {
	defer os.Remove(path)
	user, err := os.UserHomeDir()
	var file *os.File
	if err == nil {
		file, err = os.Open(path)
	}
	if err == nil {
		defer file.Close()
		_, err = files.FolderAt(filepath.Join(user, "Downloads")).SaveUnique(name, file)
	}
	if err != nil {
		slog.Warn("a download of the person's was not saved", "error", err)
	}
}
