package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func makeFolders(t *testing.T, dir string, names ...string) {
	t.Helper()
	for _, name := range names {
		if err := os.MkdirAll(filepath.Join(dir, name, Folder()), 0o700); err != nil {
			t.Fatal(err)
		}
	}
}

func wantFolders(t *testing.T, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	var got []string
	for _, entry := range entries {
		got = append(got, entry.Name())
	}
	slices.Sort(want)
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("the folders are %v, %v; want %v", got, err, want)
	}
}

// runFrom runs a copy of sleep as a build's browser, and returns a function that ends it.
func runFrom(t *testing.T, build string) (stop func()) {
	t.Helper()
	path := filepath.Join(build, program())
	if output, err := exec.Command("cp", "/bin/sleep", path).CombinedOutput(); err != nil {
		t.Fatal(err, string(output))
	}
	browser := exec.CommandContext(t.Context(), path, "600")
	browser.Args[0] = "sleep"
	if err := browser.Start(); err != nil {
		t.Fatal(err)
	}
	return func() {
		_ = browser.Process.Kill()
		_ = browser.Wait()
	}
}

func TestAnInstallationRemovesTheEarlierBuildsThatNothingRuns(t *testing.T) {
	in := installer(t, nil)
	in.tasks.Wait()
	dir := in.options.Dir
	makeFolders(t, dir, "99.0.1.2", "99.0.1.20", "98.0.0.1.removed", "9999.0.0.0", "mine", "1.2")
	stop := runFrom(t, filepath.Join(dir, "99.0.1.20"))
	defer stop()
	if err := run(t, in, mirror(t, serving(good)), false); err != nil {
		t.Fatal(err)
	}
	wantFolders(t, dir, Version, "99.0.1.20", "9999.0.0.0", "mine", "1.2")

	stop()
	New(in.options).Close()
	wantFolders(t, dir, Version, "9999.0.0.0", "mine", "1.2")
}

func TestAnEarlierBuildStaysUntilThereIsAnotherBrowser(t *testing.T) {
	dir := t.TempDir()
	makeFolders(t, dir, "99.0.1.2")
	New(Options{Dir: dir, Found: func() bool { return false }, Now: time.Now}).Close()
	wantFolders(t, dir, "99.0.1.2")

	New(Options{Dir: dir, Found: func() bool { return true }, Now: time.Now}).Close()
	wantFolders(t, dir)
}
