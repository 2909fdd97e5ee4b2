package browser

// This file tells a model that the page itself is broken, which it would otherwise take for a
// slow page or for its own mistake.

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/runtime"
	"golang.org/x/net/publicsuffix"

	"wheelhouse/internal/cdp"
)

// keptExceptions bounds the exceptions that are remembered one by one. The rest are only counted.
const keptExceptions = 100

// pageFaults are a tab's errors since the last result.
type pageFaults struct {
	serverErrors     int
	firstServerError string
	exceptions       []uncaughtException
	moreExceptions   int
}

type uncaughtException struct {
	// session and id name it in Runtime.exceptionRevoked.
	session *cdp.Session
	id      int64
	text    string
}

// faultsLocked returns the record behind the tab's pending notices of errors. Once those have been
// read, it starts a new one.
func (t *Tab) faultsLocked() *pageFaults {
	isPending := slices.ContainsFunc(
		t.context.notices,
		func(n pendingNotice) bool { return n.key == noticeKey{"faults", t} },
	)
	if !isPending {
		faults := &pageFaults{}
		t.faults = faults
		t.context.addStateNoticeLocked(noticeKey{"faults", t}, func() string { return faults.describe(t.ID) })
	}
	return t.faults
}

func (f *pageFaults) describe(tabID string) string {
	var lines []string
	if f.serverErrors == 1 {
		lines = append(lines, fmt.Sprintf("Tab %s got a server error: %s", tabID, f.firstServerError))
	} else if f.serverErrors > 1 {
		lines = append(lines, fmt.Sprintf("Tab %s got %d server errors, which page.requests() lists. The first: %s",
			tabID, f.serverErrors, f.firstServerError))
	}
	if len(f.exceptions) == 1 && f.moreExceptions == 0 {
		lines = append(lines, fmt.Sprintf("Tab %s had an uncaught exception: %s", tabID, f.exceptions[0].text))
	} else if len(f.exceptions) > 0 {
		lines = append(
			lines,
			fmt.Sprintf("Tab %s had %d uncaught exceptions, which page.pageErrors() lists. The first: %s",
				tabID, len(f.exceptions)+f.moreExceptions, f.exceptions[0].text),
		)
	}
	return strings.Join(lines, "\n")
}

// noteServerErrorLocked counts a 5xx reply from the page's own site. A reply that comes between two
// cells counts only if its request began in one, since a page that polls would count for ever.
func (t *Tab) noteServerErrorLocked(r *Request) {
	c := t.context
	if r.Response.Status < 500 || r.Response.Status > 599 || c.paused || r.private ||
		c.watcher == nil && !r.beganInCell {
		return
	}
	isPage := r.IsNavigation && r.Frame == string(t.main.id)
	isFavicon := r.ResourceType == "other" && strings.Contains(r.URL, "favicon") // the browser asks for that itself
	if isFavicon || !isPage && !isSameSite(r.URL, t.main.url) {
		return
	}
	faults := t.faultsLocked()
	if faults.serverErrors == 0 {
		faults.firstServerError = fmt.Sprintf("%s for %s %s", r.Response, r.Method, clip(r.URL, 300))
	}
	faults.serverErrors++
}

// noteExceptionLocked counts an exception during a cell, if the page is on a private host, where
// it is probably the user's own work. Public sites throw all the time, and work all the same.
func (t *Tab) noteExceptionLocked(s *cdp.Session, e *runtime.EventExceptionThrown, m Message) {
	c := t.context
	if c.paused || c.watcher == nil || !isPrivateHost(hostOf(t.main.url)) ||
		!t.isOwnScriptLocked(s, e.ExceptionDetails) {
		return
	}
	// Chromium replays a page's old exceptions when it is attached to, and those may be a person's.
	thrown := time.UnixMicro(int64(e.Timestamp * 1000))
	if thrown.Before(c.watcher.began) || thrown.Before(c.controlChanged) {
		return
	}
	faults := t.faultsLocked()
	if len(faults.exceptions) == keptExceptions {
		faults.moreExceptions++
		return
	}
	message, _, _ := strings.Cut(m.Text, "\n    at ")
	text := quote(clip(message, 300))
	if strings.HasPrefix(m.URL, "http") {
		text += " at " + quote(fmt.Sprintf("%s:%d", clip(m.URL, 200), m.Line+1))
	}
	faults.exceptions = append(faults.exceptions, uncaughtException{s, e.ExceptionDetails.ExceptionID, text})
}

// forgetExceptionLocked takes back a rejection that the page has handled after all.
func (t *Tab) forgetExceptionLocked(s *cdp.Session, id int64) {
	if t.faults != nil {
		isRevoked := func(e uncaughtException) bool { return e.session == s && e.id == id }
		t.faults.exceptions = slices.DeleteFunc(t.faults.exceptions, isRevoked)
	}
}

// isOwnScriptLocked reports false for a frame of another site, and for an extension's script.
func (t *Tab) isOwnScriptLocked(s *cdp.Session, details *runtime.ExceptionDetails) bool {
	r := t.realms[realmKey{s, details.ExecutionContextID}]
	if r == nil { // a worker has no realm here
		return isSameSite(details.URL, t.main.url)
	}
	return r == r.frame.page && (strings.HasPrefix(r.frame.url, "about:") || isSameSite(r.frame.url, t.main.url))
}

func hostOf(address string) string {
	u, err := url.Parse(strings.TrimPrefix(address, "blob:"))
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(u.Hostname(), ".")
}

// isSameSite reports whether two addresses have one host, or hosts under one registered domain.
func isSameSite(a, b string) bool { return hostOf(a) != "" && siteOf(hostOf(a)) == siteOf(hostOf(b)) }

func siteOf(host string) string {
	if _, err := netip.ParseAddr(host); err == nil {
		return host
	}
	if strings.HasSuffix(host, ".localhost") {
		return "localhost"
	}
	site, err := publicsuffix.EffectiveTLDPlusOne(host)
	if err != nil {
		return host
	}
	return site
}

// isPrivateHost goes by how a host is written, since only the proxy knows what a name resolves to.
func isPrivateHost(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback() || address.IsPrivate() || address.IsUnspecified()
	}
	if !strings.Contains(host, ".") {
		return host != ""
	}
	suffixes := []string{".localhost", ".local", ".test", ".internal", ".lan", ".home.arpa"}
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(host, suffix) })
}
