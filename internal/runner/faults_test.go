package runner

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/storage"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cdp"
)

func servePage(t *testing.T, html string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<!doctype html>", html)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func contains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("wanted %q in: %s", want, got)
	}
}

func TestCookiesThatAPersonDeletedStayDeleted(t *testing.T) {
	t.Parallel()
	r, spec := newRig(t), api.SessionSpec{ID: "s", Profile: "work"}
	n := r.Connect()
	r.run(n, spec, fmt.Sprintf("await page.goto(%q)", servePage(t, "<script>document.cookie = 'login=1'</script>")))
	running := r.browsers.running[0]
	journal := func() string {
		running.keeper.sync(t.Context())
		paths, _ := filepath.Glob(filepath.Join(r.home.Profiles(), "*", "cookies.json"))
		text, _ := os.ReadFile(append(paths, "")[0])
		return string(text)
	}
	awaitJournal := func(hasLogin bool) {
		for deadline := time.Now().Add(time.Minute); strings.Contains(journal(), "login") != hasLogin; {
			if time.Now().After(deadline) {
				t.Fatal("the journal is", journal())
			}
		}
	}
	awaitJournal(true)

	// This removes what "Delete browsing data" does.
	_, err := cdp.Send(running.conn.Root(), storage.ClearCookies, storage.ClearCookiesParams{}).Wait(t.Context())
	code(t, err, "")
	awaitJournal(false)
	contains(t, r.run(n, spec, "(await page.context().cookies()).length"), "=> 0")
}

func TestATabWhoseOpeningWasCancelledIsNotKept(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	n := r.Connect()
	r.run(n, kept, "1")
	c := r.find("s").browser()
	_, err := c.Version(t.Context())
	code(t, err, "")

	// The context ends as soon as the tab exists, which is before it has signed in to the proxy.
	if _, err := c.NewTab(&cancelledWhen{t.Context(), func() bool { return len(c.AllTabs()) > 0 }}); err == nil {
		t.Fatal("the tab opened")
	}
	contains(
		t,
		r.run(n, kept, fmt.Sprintf("await page.goto(%q); await page.title()", servePage(t, "<title>Open</title>"))),
		"=> Open",
	)
}

// A cancelledWhen is a context that has ended whenever its condition holds.
type cancelledWhen struct {
	context.Context
	condition func() bool
}

func (c *cancelledWhen) Err() error {
	if c.condition() {
		return context.Canceled
	}
	return nil
}

func (c *cancelledWhen) Done() <-chan struct{} {
	done := make(chan struct{})
	if c.condition() {
		close(done)
	}
	return done
}

func TestAPanicInOneRequestIsThatRequestsError(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	n := r.Connect()
	r.run(n, kept, "store.kept = 42")
	// Package context panics at a nil context.
	var none context.Context
	_, err := n.Control(none, api.Control{Op: api.OpScene, Session: "s"})
	code(t, err, api.CommandFailed)
	contains(t, r.run(n, kept, "store.kept"), "=> 42")
}
