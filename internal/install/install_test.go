package install

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"wheelhouse/internal/api"
)

func archive(modes map[string]fs.FileMode) []byte {
	var data bytes.Buffer
	w := zip.NewWriter(&data)
	for name, mode := range modes {
		header := &zip.FileHeader{Name: name}
		header.SetMode(mode)
		file, _ := w.CreateHeader(header)
		fmt.Fprint(file, "content")
	}
	w.Close()
	return data.Bytes()
}

var good = archive(map[string]fs.FileMode{filepath.ToSlash(program()): 0o755})

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func installer(t *testing.T, launch error) *Installer {
	in := New(Options{
		Dir: filepath.Join(t.TempDir(), "browsers"), Found: func() bool { return false }, Now: time.Now,
		Probe: func(context.Context, string) (api.BrowserStatus, error) {
			return api.BrowserStatus{Sandboxed: true}, launch
		},
	})
	t.Cleanup(in.Close)
	return in
}

func mirror(t *testing.T, handle http.HandlerFunc) Request {
	server := httptest.NewTLSServer(handle)
	t.Cleanup(server.Close)
	return Request{api.Source{Mirror: server.URL}, server.Client().Transport}
}

func serving(data []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(data) }
}

func run(t *testing.T, in *Installer, request Request, retry bool) error {
	job, err := in.Want(t.Context(), request, retry)
	if err != nil {
		return err
	}
	return job.Wait(t.Context())
}

func TestABadArchiveInstallsNothing(t *testing.T) {
	for want, handle := range map[string]http.HandlerFunc{
		"not a whole zip":    serving(good[:len(good)-9]),
		`"../escaped"`:       serving(archive(map[string]fs.FileMode{program(): 0o755, "../escaped": 0o644})),
		`"/absolute"`:        serving(archive(map[string]fs.FileMode{"/absolute": 0o644})),
		`"link"`:             serving(archive(map[string]fs.FileMode{"link": fs.ModeSymlink | 0o777})),
		"the archive has no": serving(archive(map[string]fs.FileMode{"other": 0o755})),
		"checksum error":     serving(bytes.Replace(good, []byte("content"), []byte("altered"), 1)),
		"SHA-256 is":         serving(good),
		"it does not start":  serving(good),
		"HTTP 404":           http.NotFound,
		"away from HTTPS": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "http://"+r.Host, http.StatusFound)
		},
		"cut short after 3 of 100 bytes": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, "abc")
		},
	} {
		in, request := installer(t, errors.New("it does not start")), mirror(t, handle)
		if want == "SHA-256 is" {
			request.SHA256 = digest(nil)
		}
		err := run(t, in, request, false)
		left, _ := filepath.Glob(filepath.Join(filepath.Dir(in.options.Dir), "*", "*"))
		if !api.HasCode(err, api.InstallFailed) || !strings.Contains(err.Error(), want) || len(left) > 0 ||
			in.State().Status != api.Failed {
			t.Errorf("%s: %v; left %v", want, err, left)
		}
	}
}

func TestASourceMustBeVouchedFor(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.zip")
	if err := os.WriteFile(path, good, 0o600); err != nil {
		t.Fatal(err)
	}
	in := installer(t, nil)
	for _, source := range []api.Source{
		{Mirror: "http://127.0.0.1:1"},
		{Archive: path},
		{Archive: path, SHA256: "short"},
	} {
		if err := run(t, in, Request{Source: source}, false); err == nil ||
			!strings.Contains(err.Error(), "--sha256") {
			t.Errorf("%+v: %v", source, err)
		}
	}
	if state := in.Check(t.Context()); state.Status != api.Missing {
		t.Error(state)
	}
	err := run(
		t,
		in,
		Request{Source: api.Source{Archive: path, SHA256: strings.ToUpper(digest(good))}},
		false,
	)
	if err != nil || in.Path() == "" || in.State().Status != api.Ready {
		t.Error(err, in.State())
	}
}

func TestAFailureStaysUntilARetry(t *testing.T) {
	var fetches atomic.Int32
	in, request := installer(t, nil), mirror(t, func(w http.ResponseWriter, r *http.Request) {
		if fetches.Add(1) == 1 || r.URL.Path != ArchivePath() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = w.Write(good)
	})
	first, second := run(t, in, request, false), run(t, in, request, false)
	if first == nil || !errors.Is(second, first) || fetches.Load() != 1 ||
		!strings.Contains(in.Check(t.Context()).Error, "503") {
		t.Error(first, second, fetches.Load())
	}
	if err := run(t, in, request, true); err != nil {
		t.Error(err)
	}
}

func TestAnInstallationIsSharedUntilItsLastRequesterLeaves(t *testing.T) {
	in, request := installer(t, nil), mirror(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "4")
		fmt.Fprint(w, "ab")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	one, leaveOne := context.WithCancel(t.Context())
	two, leaveTwo := context.WithCancel(t.Context())
	job, _ := in.Want(one, request, false)
	if joined, _ := in.Want(two, request, false); joined != job {
		t.Error("there were two installations")
	}
	leaveOne()
	for state := in.State(); state.Progress == nil || *state.Progress != 50; state = in.State() {
		time.Sleep(time.Millisecond)
		if state.Status != api.Installing {
			t.Fatal(state)
		}
	}
	leaveTwo()
	err := job.Wait(t.Context())
	left, _ := os.ReadDir(in.options.Dir)
	if !api.HasCode(err, api.Cancelled) || in.State().Status != api.Missing || len(left) > 0 {
		t.Error(err, in.State(), left)
	}
}

func TestMissingLibrariesAreInstalledOnlyByRoot(t *testing.T) {
	tools := t.TempDir()
	err := os.WriteFile(
		filepath.Join(tools, "apt-get"), []byte("#!/bin/sh\necho \"$@\" >> \"$0.log\"\n"), 0o755,
	)
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", tools)
	in := installer(t, errors.New("error while loading shared libraries: libnss3.so: no such file"))
	err = run(
		t,
		in,
		mirror(t, serving(archive(map[string]fs.FileMode{program(): 0o755, Folder() + "/deb.deps": 0o644}))),
		false,
	)
	log, _ := os.ReadFile(filepath.Join(tools, "apt-get.log"))
	var want string
	if os.Geteuid() == 0 {
		want = "update\nsatisfy --yes --no-install-recommends -- content\n"
	}
	if string(log) != want || !strings.Contains(err.Error(), "libnss3.so") {
		t.Errorf("%q, %v", log, err)
	}
}

func TestTheAppArmorFixIsGivenOnlyWhereItApplies(t *testing.T) {
	path := filepath.Join(t.TempDir(), "switch")
	if fix := AppArmorFix(path, "/b"); fix != "" {
		t.Error(fix)
	}
	if err := os.WriteFile(path, []byte("1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	fix := AppArmorFix(
		path,
		`/a "b"`,
	)
	if !strings.Contains(fix, `"/a \"b\"/**/chrome-headless-shell"`) ||
		!strings.Contains(fix, "userns,") {
		t.Error(fix)
	}
}
