package browser

import (
	"maps"
	"regexp"
	"strings"
	"time"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/textutil"
)

// Withheld stands in for a secret that the policy keeps from the agent.
const Withheld = "[withheld]"

var secretHeader = regexp.MustCompile(`auth|cookie|token|secret|session|passw|credential|signature|csrf|xsrf|jwt|key$`)

// withholdSecrets replaces the headers that may hold a login. It does so under the managed policy, and
// in a browser of the user's own.
func (c *Context) withholdSecrets(headers map[string]string) map[string]string {
	if !c.options.Managed && c.Kind.IsOurs() {
		return headers
	}
	headers = maps.Clone(headers)
	for name := range headers {
		if secretHeader.MatchString(name) {
			headers[name] = Withheld
		}
	}
	return headers
}

func (t *Tab) emitRequestLocked(kind string, r *Request) {
	if !r.isPrivate {
		t.emitLocked(kind, r.clone())
	}
}

func (t *Tab) onRequestStartedLocked(e driver.RequestStarted) {
	c := t.context
	if e.Redirect != nil {
		if previousHop := t.network.noteEvent(e.ID, e.Target); previousHop != nil {
			previousHop.hasEnded = true
			previousHop.wasRedirected = true
			t.setResponseLocked(previousHop, *e.Redirect)
		}
	}
	id := c.set.NextID("r")
	if f := t.frames[e.Frame]; f != nil && e.IsNavigation && f.document.loader != e.Loader {
		f.beginNavigation(e.URL, e.Loader)
	}
	if strings.HasPrefix(e.URL, "data:") || strings.HasPrefix(e.URL, "blob:") {
		return
	}

	now := time.Now()
	r := &Request{
		ID:           id,
		URL:          textutil.Ellipsize(e.URL, maxURLBytes),
		Method:       textutil.Ellipsize(e.Method, 32),
		ResourceType: e.ResourceType,
		Headers:      c.withholdSecrets(e.Headers),
		Frame:        string(e.Frame),
		IsNavigation: e.IsNavigation,
		Page:         t.pageVisitLocked(),
		driverID:     e.ID,
		loader:       e.Loader,
		target:       e.Target,
		began:        now,
		lastEvent:    now,
		isPrivate:    c.isPaused(),
		beganInCall:  c.subscription != nil,
	}
	if c.options.Managed && e.HasPostData {
		r.PostData = new(Withheld)
	} else if e.PostData != nil {
		r.PostData = new(textutil.Ellipsize(string(e.PostData), driver.MaxPostDataBytes))
	}
	r.isPoll = t.isPollLocked(r)
	t.network.add(r)
	t.emitRequestLocked("request", r)
}

func (t *Tab) onResponseLocked(e driver.ResponseReceived) {
	if r := t.network.noteEvent(e.ID, e.Target); r != nil {
		t.setResponseLocked(r, e.Response)
	}
}

func (t *Tab) setResponseLocked(r *Request, response driver.Response) {
	r.Response = &Response{
		Status:     response.Status,
		StatusText: textutil.Ellipsize(response.StatusText, 200),
		Headers:    t.context.withholdSecrets(response.Headers),
	}
	r.answered = time.Now()
	t.emitRequestLocked("response", r)
	t.countServerErrorLocked(r)
	t.noteUnauthorizedLocked(r, response)
	t.noteViewedPDFLocked(r, response)
}

func (t *Tab) onRequestFinishedLocked(e driver.RequestFinished) {
	if r := t.network.noteEvent(e.ID, e.Target); r != nil {
		r.hasEnded = true
		t.emitRequestLocked("requestfinished", r)
	}
}

func (t *Tab) onRequestFailedLocked(e driver.RequestFailed) {
	r := t.network.noteEvent(e.ID, e.Target)
	if r == nil {
		return
	}
	t.failRequestLocked(r, e.Explain(r.URL))
	if e.NeedsPassword {
		t.addSignInNoticeLocked(r, true)
	}
	f := t.frameAwaitingLocked(r)
	if f == nil {
		return
	}
	if e.IsCancelled { // a download, or a response with no content
		f.pending = nil
	} else {
		f.errorCode = e.ErrorCode
	}
}

func (t *Tab) failRequestLocked(r *Request, why string) {
	r.hasEnded = true
	r.Failure = why
	t.emitRequestLocked("requestfailed", r)
}

// frameAwaitingLocked returns the frame whose pending navigation a request is for, or nil.
func (t *Tab) frameAwaitingLocked(r *Request) *frame {
	f := t.frames[driver.FrameID(r.Frame)]
	if r.IsNavigation && f != nil && f.pending != nil && f.pending.loader == r.loader {
		return f
	}
	return nil
}

// failRequestsLocked fails the open requests of a target that has crashed or gone, because no more
// events will come for them. A nil target stands for all of the tab's.
func (t *Tab) failRequestsLocked(target driver.Target, why string) {
	for _, r := range t.network.history.items {
		if r.hasEnded || target != nil && !r.target.IsWithin(target) {
			continue
		}
		// A navigation is run by the browser's main process, and may be what moves its frame to another target.
		if t.frameAwaitingLocked(r) == nil {
			t.failRequestLocked(r, why)
		}
	}
}
