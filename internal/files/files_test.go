package files

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"wheelhouse/internal/api"
)

// fixture returns a view of a workspace that holds the user's files, links, and wheelhouse's own
// home.
func fixture(t *testing.T, trusted bool) (*View, string) {
	top := t.TempDir()
	work := filepath.Join(top, "work")
	err := errors.Join(
		os.MkdirAll(filepath.Join(work, "data", "home", "run"), 0o755),
		os.Mkdir(filepath.Join(work, ".git"), 0o755),
	)
	for _, name := range []string{"../outside", "theirs", ".env", "data/home/run/token"} {
		err = errors.Join(err, os.WriteFile(filepath.Join(work, name), []byte("secret"), 0o644))
	}
	for link, target := range map[string]string{
		"out":      "../outside",
		"env":      ".env",
		"git":      ".git",
		"dangling": ".new",
		"token":    "data/home/run/token",
		"alias":    "theirs",
	} {
		err = errors.Join(err, os.Symlink(target, filepath.Join(work, link)))
	}
	if err != nil {
		t.Fatal(err)
	}
	home := filepath.Join(work, "data", "home")
	return NewFolder(filepath.Join(home, "sessions"), "s").View(
		api.Workspace{Dir: work, Trusted: trusted}, home,
	), work
}

func TestWhatACellMayDo(t *testing.T) {
	read := func(v *View, path string) error { _, err := v.ReadFile(path, 100); return err }
	write := func(v *View, path string) error { return v.WriteFile(path, nil, Replace) }
	remove := func(v *View, path string) error { return v.Remove(path, true) }
	moveAway := func(v *View, path string) error { return v.Rename(path, "moved") }
	moveOnto := func(v *View, path string) error {
		return errors.Join(write(v, "mine"), v.Rename("mine", path))
	}
	for _, c := range []struct {
		name             string
		do               func(*View, string) error
		path             string
		unnamed, trusted bool
	}{
		{"read", read, "theirs", true, true},
		{"read", read, "alias", true, true},
		{"read", read, ".env", false, true},
		{"read", read, "env", false, true},
		{"read", read, "../outside", false, false},
		{"read", read, "out", false, false},
		{"read", read, "data/home/run/token", false, false},
		{"read", read, "token", false, false},
		{"write", write, "new", true, true},
		{"write", write, "theirs", false, true},
		{"write", write, "alias", false, true},
		{"write", write, "git/hook", false, true},
		{"write", write, "dangling", false, false},
		{"write", write, "../new", false, false},
		{"write", write, "data/home/config.json", false, false},
		{"remove", remove, "theirs", false, true},
		{"remove", remove, "alias", false, false},
		{"remove", remove, "data", false, false},
		{"remove", remove, ".", false, false},
		{"move", moveAway, "theirs", false, true},
		{"move", moveAway, "data", false, false},
		{"move onto", moveOnto, "theirs", false, true},
		{"move onto", moveOnto, ".env", false, true},
		{"move onto", moveOnto, "free", true, true},
	} {
		for trusted, want := range map[bool]bool{false: c.unnamed, true: c.trusted} {
			view, _ := fixture(t, trusted)
			if err := c.do(view, c.path); (err == nil) != want {
				t.Errorf("%s %s, trusted %v: %v", c.name, c.path, trusted, err)
			}
		}
	}
}

func TestAFileThatTheUserEditedIsTheirs(t *testing.T) {
	view, work := fixture(t, false)
	err := errors.Join(
		view.WriteFile("mine", nil, Replace),
		view.WriteFile("mine", nil, Append),
		os.WriteFile(filepath.Join(work, "mine"), []byte("edited"), 0o644),
	)
	if err != nil {
		t.Fatal(err)
	}
	if err := view.WriteFile("mine", nil, Replace); !api.HasCode(err, "EACCES") {
		t.Error(err)
	}
}

func TestARefusedWriteUsesNoQuota(t *testing.T) {
	view, _ := fixture(t, false)
	if err := view.WriteFile("mine", []byte("1"), Replace); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"mine", "theirs"} {
		if view.WriteFile(name, []byte("22"), Refuse) == nil {
			t.Errorf("%s was overwritten", name)
		}
	}
	if written := view.own.writes.written; written != 1 {
		t.Errorf("%d bytes were charged", written)
	}
}

func TestKeptFilesStayInTheirFolderAndExpire(t *testing.T) {
	view, _ := fixture(t, false)
	own := view.Own()
	seen := map[string]bool{}
	for _, name := range []string{
		"a.txt",
		"a.txt",
		"../../x",
		`..\x`,
		"..",
		"",
		"CON.txt",
		"a\x00b",
		strings.Repeat("日", 300) + ".csv",
	} {
		path, err := own.SaveUnique(name, strings.NewReader(name))
		data, readErr := view.ReadFile(path, 1000)
		if err != nil || readErr != nil || filepath.Dir(path) != own.Dir() || seen[path] ||
			string(data) != name {
			t.Errorf("%q: %s, %v, %v", name, path, err, readErr)
		}
		seen[path] = true
	}
	now := time.Now()
	own.Close(now)
	for _, c := range []struct {
		after       time.Duration
		open, stays bool
	}{{Retention / 2, false, true}, {2 * Retention, true, true}, {2 * Retention, false, false}} {
		Sweep(filepath.Dir(own.Dir()), now.Add(c.after), map[string]bool{own.Dir(): c.open})
		if _, err := os.Stat(own.Dir()); (err == nil) != c.stays {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestClosedFoldersAreBoundedInNumberAndSize(t *testing.T) {
	parent, now := t.TempDir(), time.Now()
	leave := func(age time.Duration, size int64) string {
		folder := NewFolder(parent, "s")
		path, err := folder.SaveUnique("a", strings.NewReader(""))
		if err != nil || os.Truncate(path, size) != nil {
			t.Fatal(path, err)
		}
		folder.Close(now.Add(-age))
		return path
	}
	expect := func(newest string, count int) {
		t.Helper()
		Sweep(parent, now, nil)
		entries, _ := os.ReadDir(parent)
		if _, err := os.Stat(newest); err != nil || len(entries) != count {
			t.Errorf("%d are left, not %d: %v", len(entries), count, err)
		}
	}
	for range maxClosedFolders {
		leave(time.Hour, 1)
	}
	expect(leave(time.Minute, 1), maxClosedFolders)
	expect(leave(0, maxClosedBytes+1), 1)
}
