package driver

import "context"

// A Header is one line of the head of a request or a response.
type Header struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// A PausedRequest waits for exactly one call of any of these methods. If the browser refuses the
// call, the request still waits.
type PausedRequest interface {
	Continue(changes RequestChanges) Pending
	Fulfill(response MockResponse) Pending
	// Abort fails the request. The reason is one of AbortReasons.
	Abort(reason string) Pending
}

// AbortReasons are Playwright's names for the ways in which a request can fail.
var AbortReasons = []string{
	"aborted", "accessdenied", "addressunreachable", "blockedbyclient", "blockedbyresponse", "connectionaborted",
	"connectionclosed", "connectionfailed", "connectionrefused", "connectionreset", "internetdisconnected",
	"namenotresolved", "timedout", "failed",
}

// RequestChanges replace parts of a request. A part that is empty or nil stays as it is.
type RequestChanges struct {
	URL     string            `json:"url"`
	Method  string            `json:"method"`
	Headers map[string]string `json:"headers"`
	Body    []byte            `json:"body"`
}

// A MockResponse answers a request in place of its server.
type MockResponse struct {
	Status  int64    `json:"status"`
	Headers []Header `json:"headers"`
	Body    []byte   `json:"-"`
}

// A RequestReviewer decides whether a request may leave the browser. It sees each hop last, after any change that
// was made to it while it was paused. A request that belongs to no frame is shown to every reviewer of the browser.
// Reviewers can be compared with ==.
type RequestReviewer interface {
	// Holds reports whether a request needs a review. It must not block.
	Holds(RequestStarted) bool
	// Review may block for as long as ctx lasts, which is as long as the browser does.
	Review(ctx context.Context, request RequestStarted) (maySend bool)
}
