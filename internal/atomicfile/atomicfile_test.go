package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestAFailedWriteKeepsTheOldContentAndLeavesNoTemporaryFile(t *testing.T) {
	refused := errors.New("refused")
	for _, options := range []Options{
		{Prepare: func(*os.File) error { return refused }},
		{BeforeRename: func() error { return refused }, Unlocked: true},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, "file")
		if err := Write(path, []byte("old"), Options{Unlocked: options.Unlocked}); err != nil {
			t.Fatal(err)
		}
		if err := Write(path, []byte("new"), options); !errors.Is(err, refused) {
			t.Errorf("Write returned %v", err)
		}
		content, _ := os.ReadFile(path)
		entries, _ := os.ReadDir(dir)
		if string(content) != "old" || len(entries) != 1 {
			t.Errorf("the file holds %q, and the folder %v", content, entries)
		}
	}
}
