package browserpool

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
	"wheelhouse/internal/browser"
	"wheelhouse/internal/cdp"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/profile"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func servePage(t *testing.T, html string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<!doctype html>", html)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// newContext returns a pool, and a session's Context that takes a headless Chromium from it.
func newContext(t *testing.T, profileName string) (*Pool, *browser.Context) {
	scratch, err := os.MkdirTemp("", "wh") // t.TempDir is too long for a socket's path
	must(t, err)
	pool := New(Options{
		Scratch:   scratch,
		Profiles:  profile.Store(t.TempDir()),
		Ports:     &egress.Ports{},
		Installer: NewInstaller(t.TempDir(), scratch, time.Now),
	})
	spec := api.SessionSpec{ID: "s", Profile: profileName, Network: api.Network{Policy: api.Local}}
	set := browser.NewSet(browser.Options{
		Session:   spec.ID,
		IsPaused:  func() bool { return false },
		IsOwnPage: func(string) bool { return false },
		Acquire: func(ctx context.Context, user *browser.Context) (browser.Lease, error) {
			lease, err := pool.Acquire(ctx, Request{Backend: api.Headless, Spec: spec}, user)
			if err == nil {
				lease.Proxy.SetNetworkWanted(t, true)
			}
			return lease, err
		},
	})
	t.Cleanup(func() {
		set.Close()
		pool.Close()
		must(t, os.Remove(scratch))
	})
	return pool, set.Shown()
}

// openPage opens a tab on a page with that HTML.
func openPage(t *testing.T, c *browser.Context, html string) *browser.Tab {
	call := browser.NewCall(t.Context(), api.ByAgent)
	tab, err := c.NewTab(call)
	must(t, err)
	_, err = tab.Goto(call, servePage(t, html), browser.NavigateOptions{})
	must(t, err)
	return tab
}

func TestCookiesThatAPersonDeletedStayDeleted(t *testing.T) {
	t.Parallel()
	pool, c := newContext(t, "work")
	openPage(t, c, "<script>document.cookie = 'login=1'</script>")
	running := pool.running[0]
	savedCookies := func() string {
		running.cookies.sync(t.Context())
		paths, _ := filepath.Glob(filepath.Join(string(pool.options.Profiles), "*", "cookies.json"))
		text, _ := os.ReadFile(append(paths, "")[0])
		return string(text)
	}
	awaitSaved := func(hasLogin bool) {
		for deadline := time.Now().Add(time.Minute); strings.Contains(savedCookies(), "login") != hasLogin; {
			if time.Now().After(deadline) {
				t.Fatal("the saved cookies are", savedCookies())
			}
		}
	}
	awaitSaved(true)

	// This removes what "Delete browsing data" does.
	_, err := cdp.Send(running.conn.Root(), storage.ClearCookies, storage.ClearCookiesParams{}).Wait(t.Context())
	must(t, err)
	awaitSaved(false)
	cookies, err := running.browser.ProfileCookies(t.Context())
	if err != nil || strings.Contains(string(cookies), "login") {
		t.Errorf("the browser has the cookies %s, and the error %v", cookies, err)
	}
}

func TestATabWhoseOpeningWasCancelledIsNotKept(t *testing.T) {
	t.Parallel()
	_, c := newContext(t, "")
	call := browser.NewCall(t.Context(), api.ByAgent)
	_, err := c.Version(call)
	must(t, err)

	// The context ends as soon as the tab exists, which is before it has signed in to the proxy.
	ctx := &cancelledWhen{t.Context(), func() bool { return len(c.AllTabs()) > 0 }}
	if _, err := c.NewTab(call.WithContext(ctx)); err == nil {
		t.Fatal("the tab opened")
	}
	if tabs := c.AllTabs(); len(tabs) > 0 {
		t.Fatal("the tab was kept")
	}
	if title, err := openPage(t, c, "<title>Open</title>").ReadPage(call, "", "title"); title != "Open" {
		t.Errorf("the next tab has the title %q, and the error %v", title, err)
	}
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
