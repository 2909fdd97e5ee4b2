package test

import (
	"cmp"
	"fmt"
	"mime"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"wheelhouse/internal/chromium"
)

// TestCells runs each archive in testdata/cells in its own session. In an archive, a file named
// /path is a page, and each "cell" is followed by the "result" that a model reads. $SITE and $OTHER
// are the same site under two host names. A cell's name may have one option:
//
//   - "cell 500" sets its timeout_ms.
//   - "cell ours" needs cookies or downloaded files, and so is skipped in a user's own browser.
//   - "cell whole" keeps the page.look() that follows a failure in its result.
//
// The first back end runs every archive. The others run those that have pages, or with -short the
// ones in onEveryBackend.
func TestCells(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob("testdata/cells/*.txtar")
	must(t, err)
	for i, backend := range backends(t) {
		t.Run(backend.name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			// A small limit is as good a test of it, and much quicker to reach.
			u.write(filepath.Join(u.home, "config.json"), `{"maxFileBytes": 2000000}`)
			flags := backend.prepare(u)
			for _, path := range paths {
				archive, err := txtar.ParseFile(path)
				must(t, err)
				name := strings.TrimSuffix(filepath.Base(path), ".txtar")
				hasPages := slices.ContainsFunc(archive.Files, func(f txtar.File) bool {
					return f.Name[0] == '/'
				})
				if i > 0 && (!hasPages || testing.Short() && name != onEveryBackend) {
					continue
				}
				t.Run(name, func(t *testing.T) {
					if backend.isolated {
						t.Parallel()
					}
					own := *u
					own.t = t
					if played := play(&own, archive, backend.name, flags, *update && i == 0); *update && i == 0 {
						must(t, os.WriteFile(path, txtar.Format(played), 0o644))
					}
				})
			}
		})
	}
}

// onEveryBackend is the archive whose results depend most on the back end.
const onEveryBackend = "transfers"

type backend struct {
	name string
	// isolated is set if sessions do not see each other's tabs, so that archives can run in
	// parallel.
	isolated bool
	prepare  func(*user) (flags []string)
}

func backends(t *testing.T) (all []backend) {
	names := []string{"headless", "full"}
	for i, browser := range browsersByKind(t) {
		all = append(
			all,
			backend{
				names[i],
				true,
				func(*user) []string { return []string{"--browser-executable", browser} },
			},
		)
	}
	return append(all, backend{"window", false, func(u *user) []string {
		u.withDisplay()
		return []string{"--browser-use", "window"}
	}}, backend{"attach", false, func(u *user) []string {
		u.withDisplay()
		return []string{"--browser-use", u.theirBrowser().ws}
	}}, backend{"extension", false, func(u *user) []string {
		u.withDisplay()
		u.cli("extension")
		u.withExtension().popup.press("Pair")
		return []string{"--browser-use", "extension"}
	}})
}

// browsersByKind returns a headless shell if there is one, and a full browser.
func browsersByKind(t *testing.T) []string {
	found := chromium.Find()
	full := slices.IndexFunc(found, func(path string) bool { return !strings.Contains(path, "headless") })
	if full < 0 {
		t.Fatal("the tests need a full Chromium; make test installs one")
	}
	return slices.Compact([]string{found[0], found[full]})
}

var normalizers = []struct {
	pattern *regexp.Regexp
	with    string
}{
	{regexp.MustCompile(`\$HOME/sessions/[\w-]+`), "$$SESSION"},
	{regexp.MustCompile(`PASSWORD@[\w.]+:\d+`), "PASSWORD@$$HOST"},
	{regexp.MustCompile(`cdp:\w+`), "cdp:ID"},
	// The engine reports a line only if it has memory left for a stack trace.
	{regexp.MustCompile(`memory_limit\nline \d+`), "memory_limit"},
}

var (
	anyRef   = regexp.MustCompile(`\be\d+\b`)
	givenRef = regexp.MustCompile(`ref=(e\d+)`)
)

// refNames lists a session's refs, in the order in which its results first showed them. An archive
// numbers refs in that order, because the page.look() after a failure uses up a number of refs that
// depends on timing.
type refNames []string

func (r *refNames) toGolden(result string) string {
	for _, match := range givenRef.FindAllStringSubmatch(result, -1) {
		if !slices.Contains(*r, match[1]) {
			*r = append(*r, match[1])
		}
	}
	return anyRef.ReplaceAllStringFunc(result, func(actual string) string {
		if i := slices.Index(*r, actual); i >= 0 {
			return fmt.Sprint("e", i+1)
		}
		return actual
	})
}

func (r *refNames) toActual(code string) string {
	return anyRef.ReplaceAllStringFunc(code, func(golden string) string {
		if n, _ := strconv.Atoi(golden[1:]); n >= 1 && n <= len(*r) {
			return (*r)[n-1]
		}
		return golden
	})
}

func play(u *user, archive *txtar.Archive, backend string, flags []string, rewriting bool) *txtar.Archive {
	t := u.t
	pages := map[string]string{}
	site := serve(t, pageServer(pages))
	other := strings.Replace(site, "127.0.0.1", "localhost", 1)
	expand := strings.NewReplacer("$SITE", site, "$OTHER", other)
	contract := strings.NewReplacer(site, "$SITE", other, "$OTHER", u.home, "$HOME", u.workspace, "$WORK")
	for _, file := range archive.Files {
		pages[file.Name] = expand.Replace(string(file.Data))
	}

	a := u.connect(flags...)
	var refs refNames
	played := &txtar.Archive{Comment: archive.Comment}
	for i, file := range archive.Files {
		if file.Name != "result" {
			played.Files = append(played.Files, file)
		}
		timeout, isCell := strings.CutPrefix(file.Name, "cell")
		if !isCell || timeout == " ours" && (backend == "attach" || backend == "extension") {
			continue
		}
		ms, _ := strconv.Atoi(strings.TrimSpace(timeout))
		show := shown
		if timeout == " whole" {
			show = shownWhole
		}
		got := contract.Replace(
			show(
				a.call(
					map[string]any{
						"code":       refs.toActual(expand.Replace(string(file.Data))),
						"timeout_ms": cmp.Or(ms, 60_000),
					},
					nil,
				),
			),
		) + "\n"
		got = refs.toGolden(got)
		for _, v := range normalizers {
			got = v.pattern.ReplaceAllString(got, v.with)
		}
		played.Files = append(played.Files, txtar.File{Name: "result", Data: []byte(got)})
		want := archive.Files[min(i+1, len(archive.Files)-1)]
		if !rewriting && (want.Name != "result" || string(want.Data) != got) {
			t.Errorf("cell:\n%s\ngot:\n%s\nwant:\n%s", file.Data, got, want.Data)
		}
	}
	return played
}

// pageServer serves pages by path. A query can change the response: status, location, cookie,
// attachment (a file name), auth (a password), repeat (the body), delay (ms) and hang.
func pageServer(pages map[string]string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query, header := r.URL.Query(), w.Header()
		number := func(name string, fallback int) int {
			n, _ := strconv.Atoi(query.Get(name))
			return cmp.Or(n, fallback)
		}
		body, known := pages[r.URL.Path]
		_, password, _ := r.BasicAuth()
		switch {
		case r.URL.Path == "/favicon.ico":
			w.WriteHeader(http.StatusNoContent)
			return
		case r.URL.Path == "/echo":
			body = fmt.Sprintf("<title>%s %s</title>", r.Method, r.Header.Get("Cookie"))
		case !known:
			http.NotFound(w, r)
			return
		case password != query.Get("auth"):
			header.Set("WWW-Authenticate", `Basic realm="test"`)
			http.Error(w, "Who is there?", http.StatusUnauthorized)
			return
		}
		select {
		case <-time.After(time.Duration(number("delay", 0)) * time.Millisecond):
		case <-r.Context().Done():
		}
		header.Set(
			"Content-Type",
			cmp.Or(mime.TypeByExtension(path.Ext(r.URL.Path)), "text/html; charset=utf-8"),
		)
		header.Set("Cache-Control", "no-store")
		for name, key := range map[string]string{"Location": "location", "Set-Cookie": "cookie"} {
			if query.Has(key) {
				header.Set(name, query.Get(key))
			}
		}
		if query.Has("attachment") {
			header.Set(
				"Content-Disposition",
				mime.FormatMediaType("attachment", map[string]string{"filename": query.Get("attachment")}),
			)
		}
		w.WriteHeader(number("status", http.StatusOK))
		fmt.Fprint(w, strings.Repeat(body, number("repeat", 1)))
		if query.Has("hang") {
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}
	})
}
