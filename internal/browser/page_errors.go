package browser

import (
	"fmt"
	"slices"
	"strings"

	"wheelhouse/internal/browser/perfreport"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/textutil"
)

// This file tells a model that the page itself is broken, which it would otherwise take for a slow
// page or for its own mistake.

// maxKeptExceptions bounds the exceptions that are remembered one by one. The rest are only counted.
const maxKeptExceptions = 100

// pageErrors are a tab's errors since the last result.
type pageErrors struct {
	serverErrors     int
	firstServerError string
	exceptions       []uncaughtException
	moreExceptions   int
}

type uncaughtException struct {
	// target and id identify it in a driver.ExceptionRevoked event.
	target driver.Target
	id     int64
	text   string
	// place is where it was thrown, if that is in a script with a URL.
	place    perfreport.Place
	isMapped bool
}

func (e uncaughtException) String() string {
	if e.place.URL == "" {
		return e.text
	}
	return e.text + " at " + textutil.Quote(fmt.Sprintf("%s:%d", textutil.EllipsizeURL(e.place.URL, 200), e.place.Line))
}

// unreadErrorsLocked returns the errors that the tab's waiting notice describes. Once that notice has
// been read, it starts a new list with a new notice.
func (t *Tab) unreadErrorsLocked() *pageErrors {
	key := stateKey{"page errors", t}
	if t.context.notices.index(key) < 0 {
		unread := &pageErrors{}
		t.pageErrors = unread
		t.context.addNoticeLocked(notice{key: key, text: func() string { return unread.describe(t.ID) }})
	}
	return t.pageErrors
}

func (e *pageErrors) describe(tabID string) string {
	var lines []string
	if e.serverErrors == 1 {
		lines = append(lines, fmt.Sprintf("Tab %s got a server error: %s", tabID, e.firstServerError))
	} else if e.serverErrors > 1 {
		lines = append(lines, fmt.Sprintf("Tab %s got %d server errors, which page.requests() lists. The first: %s",
			tabID, e.serverErrors, e.firstServerError))
	}
	count := len(e.exceptions) + e.moreExceptions
	switch {
	case len(e.exceptions) == 0:
	case count == 1:
		lines = append(lines, fmt.Sprintf("Tab %s had an uncaught exception: %s", tabID, e.exceptions[0]))
	default:
		lines = append(
			lines,
			fmt.Sprintf("Tab %s had %d uncaught exceptions, which page.pageErrors() lists. The first: %s",
				tabID, count, e.exceptions[0]),
		)
	}
	return strings.Join(lines, "\n")
}

// countServerErrorLocked counts a 5xx response from the page's own site. A response that comes between
// two calls counts only if its request began in one, because a page that polls would count for ever.
func (t *Tab) countServerErrorLocked(r *Request) {
	c := t.context
	isServerError := r.Response.Status >= 500 && r.Response.Status <= 599
	belongsToCall := c.subscription != nil || r.beganInCall
	if !isServerError || !belongsToCall || c.isPaused() || r.isPrivate {
		return
	}
	isFavicon := r.ResourceType == "other" && strings.Contains(r.URL, "favicon") // the browser asks for that itself
	if isFavicon || !t.isMainDocumentLocked(r) && !isSameSite(r.URL, t.main.url) {
		return
	}
	unread := t.unreadErrorsLocked()
	if unread.serverErrors == 0 {
		unread.firstServerError = fmt.Sprintf("%s for %s %s", r.Response, r.Method, shortURL(r.URL))
	}
	unread.serverErrors++
}

func (t *Tab) isMainDocumentLocked(r *Request) bool {
	return r.IsNavigation && r.Frame == string(t.main.id)
}

// countExceptionLocked counts an exception during a call, if the page is on a private host, where it is
// probably the user's own work. Public sites throw all the time, and work all the same.
func (t *Tab) countExceptionLocked(e driver.ExceptionThrown) {
	c := t.context
	if c.isPaused() || c.subscription == nil || !isPrivateHost(hostOf(t.main.url)) || !t.isOwnScriptLocked(e) {
		return
	}
	// A browser replays a page's old exceptions when it is attached to, and those may be a person's.
	if e.At.Before(c.subscription.began) || e.At.Before(c.controlChanged) {
		return
	}
	unread := t.unreadErrorsLocked()
	if len(unread.exceptions) == maxKeptExceptions {
		unread.moreExceptions++
		return
	}
	message, _, _ := strings.Cut(e.Message.Text, "\n    at ")
	thrown := uncaughtException{target: e.Target, id: e.ID, text: textutil.Quote(textutil.Ellipsize(message, 300))}
	if strings.HasPrefix(e.Message.URL, "http") {
		thrown.place = perfreport.Place{
			URL:    e.Message.URL,
			Line:   int(e.Message.Line) + 1,
			Column: int(e.Message.Column) + 1,
		}
	}
	unread.exceptions = append(unread.exceptions, thrown)
}

// MapExceptions gives the exception that each tab's next notice names its place in the original source.
func (s *Set) MapExceptions(call Call) {
	for _, t := range Gather(s, (*Context).AgentTabs) {
		first := func() *uncaughtException {
			if t.pageErrors == nil || len(t.pageErrors.exceptions) == 0 {
				return &uncaughtException{isMapped: true}
			}
			return &t.pageErrors.exceptions[0]
		}
		thrown := locked(t.context, func() uncaughtException { return *first() })
		if thrown.isMapped {
			continue
		}
		place := t.originalPlace(call, thrown.place)
		t.context.update(func() {
			if current := first(); *current == thrown {
				current.place, current.isMapped = place, true
			}
		})
	}
}

// forgetExceptionLocked takes back a rejected promise that the page has handled after all.
func (t *Tab) forgetExceptionLocked(e driver.ExceptionRevoked) {
	if t.pageErrors != nil {
		isRevoked := func(old uncaughtException) bool { return old.target == e.Target && old.id == e.ID }
		t.pageErrors.exceptions = slices.DeleteFunc(t.pageErrors.exceptions, isRevoked)
	}
}

// isOwnScriptLocked reports false for a frame of another site, and for an extension's script.
func (t *Tab) isOwnScriptLocked(e driver.ExceptionThrown) bool {
	ec := t.contexts[e.World]
	if ec == nil { // a worker has no executionContext
		return isSameSite(e.Message.URL, t.main.url)
	}
	f := ec.frame
	return ec == f.mainContext && (strings.HasPrefix(f.url, "about:") || isSameSite(f.url, t.main.url))
}
