package browser

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/textutil"
)

// Withheld stands in for a secret that the policy keeps from the agent.
const Withheld = "[withheld]"

var secretHeader = regexp.MustCompile(`auth|cookie|token|secret|session|passw|credential|signature|csrf|xsrf|jwt|key$`)

// IsSecretHeader reports whether a header of that name may hold a login.
func IsSecretHeader(name string) bool { return secretHeader.MatchString(strings.ToLower(name)) }

// withholdsSecrets is true under the managed policy, and in a browser that wheelhouse did not start.
func (c *Context) withholdsSecrets() bool { return c.options.Managed || !c.Kind.IsOurs() }

// withholdSecrets replaces the headers that may hold a login, if the context withholds those.
func (c *Context) withholdSecrets(headers map[string]string) map[string]string {
	if !c.withholdsSecrets() {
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
	if !r.isPrivate && !r.isBrowsersOwn {
		t.sendEventLocked(Event{Kind: kind, Value: r.clone(), SkipsPage: r.Worker != nil})
	}
}

// requestOfLocked returns the newest hop of a request of the page's or of a worker's, or nil.
func (t *Tab) requestOfLocked(id driver.RequestID) *Request {
	return cmp.Or(t.network.latest[id], t.workerNetwork.latest[id])
}

func (t *Tab) noteRequestEventLocked(id driver.RequestID, from driver.Target) *Request {
	return cmp.Or(t.network.noteEvent(id, from), t.workerNetwork.noteEvent(id, from))
}

func (t *Tab) onRequestStartedLocked(e driver.RequestStarted) {
	var previousHop *Request
	if e.Redirect != nil {
		previousHop = t.noteRequestEventLocked(e.ID, e.Target)
	}
	if previousHop != nil {
		previousHop.wasRedirected = true
		t.setResponseLocked(previousHop, *e.Redirect)
		t.endRequestLocked(previousHop, "requestfinished", e.Clock)
	}
	if f := t.frames[e.Frame]; f != nil && e.IsNavigation && f.document.loader != e.Loader {
		f.beginNavigation(e.URL, e.Loader)
	}
	if strings.HasPrefix(e.URL, "data:") || strings.HasPrefix(e.URL, "blob:") {
		return
	}

	r := t.newRequestLocked(e)
	r.RedirectedFrom = previousHop.clone()
	if r.Worker != nil {
		t.workerNetwork.add(r)
	} else {
		r.isPoll = t.isPollLocked(r)
		t.network.add(r)
	}
	t.emitRequestLocked("request", r)
	t.startHeldRequestLocked(r)
}

func (t *Tab) newRequestLocked(e driver.RequestStarted) *Request {
	c, now := t.context, time.Now()
	r := &Request{
		ID:            c.set.NextID("r"),
		URL:           textutil.Ellipsize(e.URL, maxURLBytes),
		Method:        textutil.Ellipsize(e.Method, 32),
		ResourceType:  e.ResourceType,
		Headers:       c.withholdSecrets(e.Headers),
		HasPostData:   e.HasPostData,
		Frame:         string(e.Frame),
		IsNavigation:  e.IsNavigation,
		Page:          t.pageVisitLocked(),
		StartTime:     float64(now.UnixMicro()) / 1000,
		ResponseEnd:   -1,
		driverID:      e.ID,
		loader:        e.Loader,
		target:        e.Target,
		began:         now,
		lastEvent:     now,
		clock:         e.Clock,
		isBrowsersOwn: e.IsPreflight || isFavicon(e.URL, e.ResourceType),
		isPrivate:     c.isPaused(),
		beganInCall:   c.subscription != nil,
	}
	if c.options.Managed && e.HasPostData {
		r.PostData = []byte(Withheld)
	} else if len(e.PostData) <= driver.MaxPostDataBytes {
		r.PostData = e.PostData
	}
	if w := t.sharedWorkerOfLocked(e.Target); w != nil {
		r.Worker = new(w.WorkerInfo)
	}
	return r
}

func (t *Tab) onResponseLocked(e driver.ResponseReceived) {
	if r := t.noteRequestEventLocked(e.ID, e.Target); r != nil {
		t.setResponseLocked(r, e.Response)
	}
}

func (t *Tab) setResponseLocked(r *Request, response driver.Response) {
	r.Response = &Response{
		Status:            response.Status,
		StatusText:        textutil.Ellipsize(response.StatusText, 200),
		Headers:           t.context.withholdSecrets(response.Headers),
		FromServiceWorker: response.FromServiceWorker,
		Timing:            response.Timing,
		head:              response,
	}
	r.answered = time.Now()
	r.clock = cmp.Or(response.Clock, r.clock) // the Timing counts from there
	t.emitRequestLocked("response", r)
	if r.Worker == nil {
		t.countServerErrorLocked(r)
		t.noteUnauthorizedLocked(r, response)
		t.noteViewedPDFLocked(r, response)
	}
}

func (t *Tab) onRequestFinishedLocked(e driver.RequestFinished) {
	if r := t.noteRequestEventLocked(e.ID, e.Target); r != nil {
		r.receivedBytes = e.ReceivedBytes
		t.endRequestLocked(r, "requestfinished", e.Clock)
	}
}

// endRequestLocked emits the request's last event. clock is zero if the browser did not report the end.
func (t *Tab) endRequestLocked(r *Request, kind string, clock float64) {
	r.hasEnded = true
	if clock > 0 {
		r.ResponseEnd = max(0, math.Round((clock-r.clock)*1e6)/1000)
	}
	t.emitRequestLocked(kind, r)
	t.recordInHARsLocked(r)
	// A route need not answer a request that its page has given up.
	if r.isHeld {
		isAboutIt := func(in *invocation) bool { return in.held != nil && in.held.request == r }
		t.context.endInvocationsLocked(isAboutIt, "the request was cancelled")
	}
}

func (t *Tab) onRequestFailedLocked(e driver.RequestFailed) {
	r := t.noteRequestEventLocked(e.ID, e.Target)
	if r == nil {
		return
	}
	r.Failure = e.Explain(r.URL)
	t.endRequestLocked(r, "requestfailed", e.Clock)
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
	for _, r := range slices.Concat(t.network.history.items, t.workerNetwork.history.items) {
		if r.hasEnded || target != nil && !r.target.IsWithin(target) {
			continue
		}
		// A navigation is run by the browser's main process, and may be what moves its frame to another target.
		if t.frameAwaitingLocked(r) == nil {
			r.Failure = why
			t.endRequestLocked(r, "requestfailed", 0)
		}
	}
}
