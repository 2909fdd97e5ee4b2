package browser

import (
	"fmt"
	"slices"
	"time"

	"wheelhouse/internal/browser/driver"
)

// networkIdleTime is the silence after which the network counts as idle.
const networkIdleTime = 500 * time.Millisecond

// A Request is one exchange with a server. Each hop of a redirect is a Request of its own.
type Request struct {
	ID           string            `json:"id"`
	URL          string            `json:"url"`
	Method       string            `json:"method"`
	ResourceType string            `json:"resourceType"`
	Headers      map[string]string `json:"headers"`
	// PostData is nil although HasPostData is set, if the body is over driver.MaxPostDataBytes.
	PostData     []byte    `json:"postData"`
	HasPostData  bool      `json:"hasPostData,omitempty"`
	Frame        string    `json:"frame"`
	IsNavigation bool      `json:"isNavigation"`
	Response     *Response `json:"response"`
	Failure      string    `json:"failure,omitempty"`
	Page         PageVisit `json:"page"`
	// RedirectedFrom is the hop before, as it was at its end.
	RedirectedFrom *Request `json:"redirectedFrom,omitempty"`
	// Worker is set if a shared worker or a service worker made the request.
	Worker *WorkerInfo `json:"worker,omitempty"`
	// StartTime is in milliseconds since 1970, and ResponseEnd is in milliseconds from then, or -1.
	StartTime   float64 `json:"startTime"`
	ResponseEnd float64 `json:"responseEnd"`

	driverID driver.RequestID
	loader   driver.LoaderID
	// target is the one that last reported on the request, and that has its body.
	target driver.Target
	// began, answered and lastEvent are the times of its start, its response's head, and its last event.
	began, answered, lastEvent time.Time
	hasEnded, wasRedirected    bool
	// hasBody is set once a byte of the response's body has arrived.
	hasBody bool
	// clock is the browser's own time of its start, in seconds.
	clock         float64
	receivedBytes int64
	// isBrowsersOwn is set for a preflight and a favicon, which no listener is told of.
	isBrowsersOwn bool
	// isHeld is set while it waits for a route.
	isHeld bool
	// isPrivate is set if it began while the agent was locked out. The agent never sees it.
	isPrivate bool
	// beganInCall is set if it began while a cell or a tool was running.
	beganInCall bool
	// isPoll is set if the page repeats the request by itself.
	isPoll bool
	// givenUpAfter is the time of the tab's last action when a wait gave up on the request.
	givenUpAfter time.Time
}

// A Response is a request's answer, without its body. It never changes.
type Response struct {
	Status            int64             `json:"status"`
	StatusText        string            `json:"statusText"`
	Headers           map[string]string `json:"headers"`
	FromServiceWorker bool              `json:"fromServiceWorker,omitempty"`
	Timing            *driver.Timing    `json:"timing,omitempty"`

	head driver.Response
}

func (r *Response) String() string { return fmt.Sprint("HTTP ", r.Status) }

// clone returns a copy that may be read without the mutex. The copy of nil is nil.
func (r *Request) clone() *Request {
	if r == nil {
		return nil
	}
	return new(*r)
}

func (r *Request) isFetch() bool { return r.ResourceType == "fetch" || r.ResourceType == "xhr" }

// A networkLog has a tab's newest requests. The context's mutex guards it.
type networkLog struct {
	history ring[*Request]
	// latest has the newest hop of each request.
	latest    map[driver.RequestID]*Request
	raw       map[driver.RequestID]*rawHeaders
	lastEvent time.Time
}

func (n *networkLog) add(r *Request) {
	if n.latest == nil {
		n.latest = map[driver.RequestID]*Request{}
	}
	n.latest[r.driverID] = r
	n.lastEvent = r.began
	if dropped, wasFull := n.history.add(r); wasFull {
		n.forgetID(dropped)
	}
}

func (n *networkLog) forgetID(r *Request) {
	if n.latest[r.driverID] == r {
		delete(n.latest, r.driverID)
		delete(n.raw, r.driverID)
	}
}

// noteEvent records that a request is active, and returns it. It returns nil for an unknown request.
func (n *networkLog) noteEvent(id driver.RequestID, from driver.Target) *Request {
	r := n.latest[id]
	if r != nil {
		n.lastEvent = time.Now()
		r.lastEvent = n.lastEvent
		r.target = from
	}
	return r
}

func (n *networkLog) requestOfNavigation(loader driver.LoaderID) *Request {
	return n.latest[driver.RequestID(loader)]
}

// oldestOpen returns a request that has not ended, or nil. It prefers one that has no response yet.
func (n *networkLog) oldestOpen() (open *Request) {
	for _, r := range n.history.items {
		if !r.hasEnded && r.Response == nil {
			return r
		}
		if !r.hasEnded && open == nil {
			open = r
		}
	}
	return open
}

// isIdle ignores a request that has been answered and has gone quiet. An event stream never ends, and
// nor does a response that its page never reads.
func (n *networkLog) isIdle() bool {
	open := n.oldestOpen()
	return time.Since(n.lastEvent) >= networkIdleTime && (open == nil || open.Response != nil)
}

func (n *networkLog) countFetchesSince(since time.Time) (answered, unanswered int) {
	for _, r := range slices.Backward(n.history.items) {
		switch {
		case r.began.Before(since):
			return answered, unanswered
		case !r.isFetch():
		case r.Response == nil && !r.hasEnded:
			unanswered++
		default:
			answered++
		}
	}
	return answered, unanswered
}

// endRequestsOfOldDocument is called at a frame's commit. The browser does not always report the end
// of the requests that the document before had open.
func (n *networkLog) endRequestsOfOldDocument(f *frame) {
	for _, r := range n.history.items {
		if r.loader != f.document.loader && (f.parent == nil || r.Frame == string(f.id)) {
			r.hasEnded = true
		}
	}
}

// forgetPrivateRequests drops the requests that began while the agent was locked out.
func (n *networkLog) forgetPrivateRequests() {
	n.history.items = slices.DeleteFunc(n.history.items, func(r *Request) bool {
		if r.isPrivate {
			n.forgetID(r)
		}
		return r.isPrivate
	})
}

// Requests returns the tab's newest requests, oldest first.
func (t *Tab) Requests() []*Request {
	t.context.mu.Lock()
	defer t.context.mu.Unlock()
	requests := make([]*Request, len(t.network.history.items))
	for i, r := range t.network.history.items {
		requests[i] = r.clone()
	}
	// Private requests stay in the history until PauseChanged, which comes after the agent is let in.
	return slices.DeleteFunc(requests, func(r *Request) bool { return r.isPrivate })
}
