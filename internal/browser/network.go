package browser

import (
	"context"
	"fmt"
	"strings"
	"time"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cdp"
)

const (
	maxURLBytes     = 8192
	maxHeadersBytes = 16 << 10
	maxPostBytes    = 64 << 10
	// The browser keeps response bodies up to these sizes, each and in all, for each tab.
	maxBodyBytes   = 16 << 20
	maxBodiesBytes = 64 << 20
)

// A Request is one exchange with a server. Each hop of a redirect is its own.
type Request struct {
	ID           string            `json:"id"`
	URL          string            `json:"url"`
	Method       string            `json:"method"`
	ResourceType string            `json:"resourceType"`
	Headers      map[string]string `json:"headers"`
	PostData     *string           `json:"postData"`
	Frame        string            `json:"frame"`
	IsNavigation bool              `json:"isNavigation"`
	Response     *Response         `json:"response"`
	Failure      string            `json:"failure,omitempty"`
	Page         PageVisit         `json:"page"`

	began      time.Time
	wireID     string
	loader     protocol.LoaderID
	session    *cdp.Session
	ended      bool
	redirected bool
	// private marks one that began while the agent was locked out.
	private     bool
	beganInCell bool
	requestActivity
}

// A Response is a request's answer, without its body. It never changes.
type Response struct {
	Status     int64             `json:"status"`
	StatusText string            `json:"statusText"`
	Headers    map[string]string `json:"headers"`
}

func (r *Response) String() string { return fmt.Sprint("HTTP ", r.Status) }

func (r *Request) copy() *Request {
	if r == nil {
		return nil
	}
	return new(*r)
}

// traffic is a tab's requests.
type traffic struct {
	history ring[*Request]
	latest  map[string]*Request // by the protocol's id, which the hops of a redirect share
	active  time.Time
}

func (n *traffic) byID(wireID string) *Request { return n.latest[wireID] }

// oldestOpen returns a request that has not ended, preferring one that has no answer yet.
func (n *traffic) oldestOpen() (open *Request) {
	for _, r := range n.history.items {
		if !r.ended && r.Response == nil {
			return r
		}
		if !r.ended && open == nil {
			open = r
		}
	}
	return open
}

// idle ignores a request that has been answered and has gone quiet: an event
// stream never ends, and nor does a response that its page never reads.
func (n *traffic) idle() bool {
	open := n.oldestOpen()
	return time.Since(n.active) >= idleTime && (open == nil || open.Response != nil)
}

// abandon ends the requests of a frame's last document, which the browser does not always report.
func (n *traffic) abandon(f *frame, loader protocol.LoaderID) {
	for _, r := range n.history.items {
		if r.loader != loader && (f.parent == nil || r.Frame == string(f.id)) {
			r.ended = true
		}
	}
}

// failRequestsLocked fails the open requests of a target that has crashed or gone, or with nil all
// of the tab's. Chromium sends no more events for them.
func (t *Tab) failRequestsLocked(target *cdp.Session, why string) {
	for _, r := range t.network.history.items {
		if r.ended || target != nil && !r.session.IsWithin(target) {
			continue
		}
		// A navigation is run by the browser process, and may be what moves its frame to another target.
		f := t.frames[protocol.FrameID(r.Frame)]
		if r.IsNavigation && f != nil && f.pending != nil && f.pending.loader == r.loader {
			continue
		}
		r.ended, r.Failure = true, why
		t.emit("requestfailed", r.copy())
	}
}

// pageCrashedLocked ends whatever is waiting for the tab's renderer process.
func (t *Tab) pageCrashedLocked() {
	t.failRequestsLocked(nil, "the page crashed")
	if !t.ending {
		t.emit("crash", nil)
	}
}

var errFrameCrashed = api.Errorf(api.RendererUnreachable, "that frame has crashed. page.reload() brings it back")

// frameCrashedLocked ends whatever is waiting for the renderer process of a cross-site frame.
func (t *Tab) frameCrashedLocked(target *cdp.Session) {
	t.failRequestsLocked(target, "its frame crashed")
	for _, f := range t.frames {
		if f.session == target {
			f.crashed = true
		}
	}
	t.dropRealms(target)
	target.FailPending()
}

func (t *Tab) watchNetwork(s *cdp.Session) {
	c, n := t.context, &t.network
	// during runs an event's handler if its request is known.
	during := func(id network.RequestID, handle func(*Request)) {
		if r := n.latest[string(id)]; r != nil {
			n.active, r.session = time.Now(), s
			r.lastEvent = n.active
			handle(r)
		}
	}
	answered := func(r *Request, response *network.Response) {
		r.Response = &Response{
			Status:     response.Status,
			StatusText: clip(response.StatusText, 200),
			Headers:    c.withhold(headersOf(response.Headers)),
		}
		r.answered = time.Now()
		t.emit("response", r.copy())
		t.noteServerErrorLocked(r)
		t.noteUnauthorizedLocked(r, response)
		t.noteViewedPDFLocked(r, response)
	}
	on(c, s, network.RequestWillBeSent, func(e *network.EventRequestWillBeSent) {
		if e.RedirectResponse != nil {
			during(e.RequestID, func(r *Request) {
				r.ended, r.redirected = true, true
				answered(r, e.RedirectResponse)
			})
		}
		t.requested(s, e)
	})
	on(c, s, network.ResponseReceived, func(e *network.EventResponseReceived) {
		during(e.RequestID, func(r *Request) { answered(r, e.Response) })
	})
	on(c, s, network.DataReceived, func(e *network.EventDataReceived) { during(e.RequestID, func(*Request) {}) })
	on(c, s, network.LoadingFinished, func(e *network.EventLoadingFinished) {
		during(e.RequestID, func(r *Request) {
			r.ended = true
			t.emit("requestfinished", r.copy())
		})
	})
	on(c, s, network.LoadingFailed, func(e *network.EventLoadingFailed) {
		during(e.RequestID, func(r *Request) {
			r.ended = true
			r.Failure, _ = t.explain(r.URL, e.ErrorText)
			t.emit("requestfailed", r.copy())
			if e.ErrorText == invalidCredentials {
				t.addSignInNoticeLocked(r, true)
			}
			if e.ErrorText == proxyUnreachable {
				c.proxyFailedLocked()
			}
			f := t.frames[protocol.FrameID(r.Frame)]
			if f != nil && f.pending != nil && r.IsNavigation && f.pending.loader == r.loader {
				if e.Canceled { // a download, or a response with no content
					f.pending = nil
				} else {
					f.failure = e.ErrorText
				}
			}
		})
	})
	cdp.Send(s, network.Enable, network.EnableParams{
		MaxResourceBufferSize: new(
			int64(maxBodyBytes),
		),
		MaxTotalBufferSize: new(int64(maxBodiesBytes)),
		MaxPostDataSize:    new(int64(maxPostBytes)),
	})
}

func (t *Tab) requested(s *cdp.Session, e *network.EventRequestWillBeSent) {
	n := &t.network
	r := &Request{
		ID: t.context.nextID(
			"r",
		),
		URL:          clip(e.Request.URL, maxURLBytes),
		Method:       clip(e.Request.Method, 32),
		ResourceType: strings.ToLower(string(e.Type)),
		Frame:        string(e.FrameID),
		IsNavigation: e.Type == "Document" && string(e.RequestID) == string(e.LoaderID),
		began:        time.Now(),
		wireID:       string(e.RequestID),
		loader:       e.LoaderID,
		session:      s,
		private:      t.context.paused,
		Page:         t.pageVisitLocked(),
		beganInCell:  t.context.watcher != nil,
	}
	if f := t.frames[e.FrameID]; f != nil && r.IsNavigation && f.document.loader != e.LoaderID {
		f.begin(e.Request.URL, e.LoaderID)
	}
	if strings.HasPrefix(r.URL, "data:") || strings.HasPrefix(r.URL, "blob:") {
		return
	}
	t.context.noteNetworkProcessLocked()
	r.Headers = t.context.withhold(headersOf(e.Request.Headers))
	if t.context.options.Managed && e.Request.HasPostData {
		r.PostData = new(Withheld)
	} else if len(e.Request.PostDataEntries) > 0 {
		var body []byte
		for _, entry := range e.Request.PostDataEntries {
			body = append(body, entry.Bytes...)
		}
		r.PostData = new(clip(string(body), maxPostBytes))
	}
	t.classifyRequestLocked(r)
	if n.latest == nil {
		n.latest = map[string]*Request{}
	}
	n.latest[r.wireID], n.active = r, time.Now()
	if old, full := n.history.add(r); full && n.latest[old.wireID] == old {
		delete(n.latest, old.wireID)
	}
	t.emit("request", r.copy())
}

func headersOf(headers network.Headers) map[string]string {
	lowered := make(map[string]string, len(headers))
	room := maxHeadersBytes
	for name, value := range headers {
		if text, _ := value.(string); len(name)+len(text) <= room {
			lowered[strings.ToLower(name)] = text
			room -= len(name) + len(text)
		}
	}
	return lowered
}

// Requests returns the tab's newest requests, oldest first.
func (t *Tab) Requests() []*Request {
	return locked(t.context, func() []*Request {
		requests := make([]*Request, len(t.network.history.items))
		for i, r := range t.network.history.items {
			requests[i] = r.copy()
		}
		return requests
	})
}

// AwaitRequest returns a request once it has an answer or has failed; with whole set, once it has ended.
func (t *Tab) AwaitRequest(ctx context.Context, id string, whole bool) (*Request, error) {
	var r *Request
	var gone error
	done, err := t.context.until(ctx, waitTimeout, func() bool {
		r, gone = nil, t.gone
		for _, candidate := range t.network.history.items {
			if candidate.ID == id {
				r = candidate.copy()
			}
		}
		return r == nil || r.ended || r.Response != nil && !whole || gone != nil
	})
	switch {
	case err != nil:
		return nil, err
	case r == nil:
		return nil, api.Errorf(
			api.ExecutionError,
			"that request has left the tab's history, which holds the newest %d",
			historyLength,
		)
	case gone != nil && !r.ended && (whole || r.Response == nil):
		return nil, gone
	case !done:
		return nil, api.Errorf(api.Timeout, "%s has not finished after %s", clip(r.URL, 300), seconds(waitTimeout))
	}
	return r, nil
}

// Body returns the body of a request's response.
func (t *Tab) Body(ctx context.Context, id string) ([]byte, error) {
	for deadline := time.Now().Add(waitTimeout); ; {
		r, err := t.AwaitRequest(ctx, id, false)
		if err != nil {
			return nil, err
		}
		if r.Response == nil || r.redirected {
			return nil, api.Errorf(api.ExecutionError, "%s has no body: it failed, or was a redirect", clip(r.URL, 300))
		}
		if r.ended {
			got, err := call(
				ctx,
				t,
				r.session,
				network.GetResponseBody,
				network.GetResponseBodyParams{RequestID: network.RequestID(r.wireID)},
			)
			if err != nil && r.Failure != "" {
				err = api.Errorf(
					api.ExecutionError,
					"the body of %s did not arrive whole: %s. Request it again",
					clip(r.URL, 300),
					r.Failure,
				)
			} else if api.HasCode(err, api.CommandFailed) {
				err = api.Errorf(
					api.ExecutionError,
					"the browser no longer has the body of %s. It keeps bodies of up to 16 MiB, until the "+
						"page navigates",
					clip(r.URL, 300),
				)
			}
			return got.Body, err
		}
		// A response that its page never reads never ends, but what has come can be had.
		if locked(t.context, func() bool { return time.Since(t.network.active) > idleTime }) ||
			time.Now().After(deadline) {
			got, err := call(
				ctx,
				t,
				r.session,
				network.StreamResourceContent,
				network.StreamResourceContentParams{RequestID: network.RequestID(r.wireID)},
			)
			length := r.Response.Headers["content-length"]
			if err == nil && length == fmt.Sprint(len(got.BufferedData)) {
				return got.BufferedData, nil
			}
			if gone := locked(t.context, func() error { return t.gone }); gone != nil {
				return nil, gone
			}
			if time.Now().After(deadline) {
				return nil, api.Errorf(
					api.Timeout,
					"the body of %s has not ended after %s. It may be a stream, or one that the page never read",
					clip(r.URL, 300),
					seconds(waitTimeout),
				)
			}
		}
		if err := sleep(ctx, recheck); err != nil {
			return nil, err
		}
	}
}
