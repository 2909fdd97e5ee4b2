package profile

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"wheelhouse/internal/api"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// reopen returns what a new holder finds.
func reopen(t *testing.T, s Store, then func(*Lease)) (cookies, warning string) {
	t.Helper()
	lease, err := s.Acquire(t.Context(), "work")
	must(t, err)
	defer lease.Release()
	raw, warning := lease.Cookies()
	if then != nil {
		then(lease)
	}
	return string(raw), warning
}

func TestTheLastGoodJournalOpens(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"empty":   func([]byte) []byte { return nil },
		"cut":     func(data []byte) []byte { return data[:len(data)/2] },
		"altered": func(data []byte) []byte { return []byte(strings.Replace(string(data), "new", "odd", 1)) },
	} {
		s := Store(t.TempDir())
		reopen(t, s, func(l *Lease) {
			must(t, l.Save([]byte(`["old"]`)))
			must(t, l.Save([]byte(`["new"]`)))
		})
		path := filepath.Join(s.path("work"), journalFile)
		data, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(path, damage(data), 0o600))
		cookies, warning := reopen(t, s, func(l *Lease) { must(t, l.Save([]byte(`["newer"]`))) })
		if cookies != `["old"]` || !strings.Contains(warning, "the version before it") {
			t.Error(name, cookies, warning)
		}
		must(t, os.Remove(path)) // as by a kill between two renames
		if cookies, warning := reopen(t, s, nil); cookies != `["old"]` || warning != "" {
			t.Error(name, "the damaged version replaced the good one:", cookies, warning)
		}
	}
}

func TestAFullDiskLosesNothing(t *testing.T) {
	s := Store(t.TempDir())
	reopen(t, s, func(l *Lease) {
		must(t, l.Save([]byte(`["old"]`)))
		must(t, os.Symlink("/dev/full", filepath.Join(l.dir, journalFile+".new")))
		if err := l.Save([]byte(`["new"]`)); err == nil {
			t.Error("it was not reported")
		}
	})
	if cookies, warning := reopen(t, s, nil); cookies != `["old"]` || warning != "" {
		t.Error(cookies, warning)
	}
}

func TestNamesStayTextAndAProfileHasOneHolder(t *testing.T) {
	s := Store(filepath.Join(t.TempDir(), "profiles"))
	names := []string{"../../up", "CON", "Work", "work", "工作 号"}
	for _, name := range names {
		lease, err := s.Acquire(t.Context(), name)
		must(t, err)
		if name != "work" {
			lease.Release()
		} else {
			defer lease.Release()
		}
		info, err := os.Stat(lease.dir)
		if err != nil || filepath.Dir(lease.dir) != string(s) || info.Mode().Perm() != 0o700 {
			t.Error(lease.dir, info, err)
		}
	}
	listed, err := s.List(t.Context())
	must(t, err)
	if len(listed) != len(names) {
		t.Fatal(listed)
	}
	for i, p := range listed {
		if p.Name != names[i] || p.InUse != (p.Name == "work") {
			t.Errorf("%+v", p)
		}
	}
	if _, err := s.lock(context.Background(), "work", 0); !api.HasCode(err, api.ProfileBusy) {
		t.Error(err)
	}
	must(t, s.Remove(t.Context(), "Work"))
	if err := s.Remove(t.Context(), "Work"); err == nil ||
		!strings.Contains(err.Error(), "there is no profile") {
		t.Error(err)
	}
}

func TestALaterFormatAndALinkAreLeftAlone(t *testing.T) {
	s := Store(t.TempDir())
	reopen(t, s, nil)
	must(t, os.WriteFile(filepath.Join(s.path("work"), metadataFile), []byte(`{"format": 2}`), 0o600))
	must(t, os.Symlink(t.TempDir(), s.path("linked")))
	for name, want := range map[string]string{"work": "in format 2", "linked": "is a link"} {
		_, err := s.Acquire(t.Context(), name)
		if !api.HasCode(err, api.StorageInvalid) || !strings.Contains(err.Error(), want) {
			t.Error(err)
		}
	}
}
