package chromium

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestNoBrowserSaysHowToGetOne(t *testing.T) {
	_, err := Launch(t.Context(), Options{Find: func() []string { return nil }})
	if err == nil || !strings.Contains(err.Error(), "no browser was found on this machine. Install") {
		t.Error(err)
	}
}

func TestShellsComeFirstAndThenTheNewest(t *testing.T) {
	root := t.TempDir()
	t.Setenv("PLAYWRIGHT_BROWSERS_PATH", root)
	want := []string{
		"chromium_headless_shell-1200/linux/chrome-headless-shell",
		"chromium_headless_shell-999/linux/headless_shell",
		"chromium-1300/linux/chrome",
	}
	for i, name := range want {
		want[i] = filepath.Join(root, name)
		if os.MkdirAll(filepath.Dir(want[i]), 0o755) != nil || os.WriteFile(want[i], nil, 0o755) != nil {
			t.Fatal("cannot write", name)
		}
	}
	got := slices.DeleteFunc(
		Find(),
		func(path string) bool { return !strings.HasPrefix(path, root) },
	)
	if !slices.Equal(got, want) {
		t.Error(got)
	}
}
