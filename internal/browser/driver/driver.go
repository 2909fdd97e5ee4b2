// Package driver says what the page model in package browser needs from a real browser.
//
// It has only interfaces and plain data, and mentions no protocol. Package cdpdriver implements it
// for Chromium, and package fakedriver for tests. The interfaces nest:
//
//	Browser     one running browser, which several sessions may share
//	  Context   one session's pages and cookies
//	    Page    one tab
//	      Target  the part of a tab that runs in one process
//	        World   one JavaScript context of one document
//
// A driver keeps two promises about order:
//   - The events of one Context and its Pages are delivered one at a time, in the browser's order.
//     A handler that blocks delays no other Context.
//   - When a Pending is done, every event that its Page sent before the answer has been delivered.
//
// Methods that take neither a context.Context nor a Waiter never block, and never deliver an event
// themselves. The model may therefore call them while it holds its mutex.
package driver

import (
	"context"
	"encoding/json"
	"time"

	"wheelhouse/internal/egress"
)

// A Kind says who started a browser, and whether a person can see it.
type Kind int

// The kinds of browser.
const (
	// Headless is a browser that wheelhouse started with no window.
	Headless Kind = iota
	// Window is a visible browser that wheelhouse started.
	Window
	// Extension is the user's own browser, reached through wheelhouse's extension.
	Extension
	// Attached is a browser that another program started.
	Attached
)

// IsOurs reports whether wheelhouse started the browser, and so manages its network, cookies and
// downloads.
func (k Kind) IsOurs() bool { return k == Headless || k == Window }

// HasUserTabs reports whether a person may have tabs of their own in the browser.
func (k Kind) HasUserTabs() bool { return k != Headless }

// A Browser is a connection to one running browser.
type Browser interface {
	Version() string
	// UserAgent returns the one that pages have unless Settings change it.
	UserAgent() string
	// Done is closed when the browser, or the connection to it, has gone.
	Done() <-chan struct{}
	// LossError returns ErrBrowserCrashed, ErrBrowserFrozen or ErrConnectionLost. It is the error
	// of a command that the loss of the browser cut short.
	LossError() error
	// Ping returns nil if the browser's main process answers.
	Ping(ctx context.Context) error
	// KillFrozenRenderers kills the page processes that are frozen, and reports whether there were any.
	KillFrozenRenderers(ctx context.Context) bool

	NewContext(ctx context.Context, options ContextOptions) (Context, error)
	// HasPages reports whether any tab is open, in any Context or in none.
	HasPages(ctx context.Context) bool
	// SharedDir returns a folder that both the browser and this process can read, or "".
	SharedDir() string

	// IsVisible reports whether a window is open and not minimised.
	IsVisible(ctx context.Context) (bool, error)
	// SetVisible shows or hides the browser's windows, including those that open later.
	SetVisible(ctx context.Context, visible bool) error
	// SearchHistory searches the user's browsing history. Only an Extension browser has one.
	SearchHistory(ctx context.Context, search HistorySearch) ([]Visit, error)

	// HasPrintDialog reports whether a print dialog is open that cannot be a person's.
	HasPrintDialog(ctx context.Context) bool
	// CancelPrintDialog tries once to close that dialog.
	CancelPrintDialog(ctx context.Context)
}

// ContextOptions configure a new Context.
type ContextOptions struct {
	// Session is the name of the session. A tab that it leaves in a Window is kept for that name.
	Session string
	// InProfile puts the pages in the browser's profile, which other Contexts may share.
	// Otherwise they get cookies and storage of their own.
	InProfile bool
	// Proxy carries the pages' traffic. It is nil in a browser that is not ours.
	Proxy *egress.Proxy
	// HidePasswords makes the injected script withhold the values of password fields.
	HidePasswords bool
	Events        ContextEvents
	// Reviewer, if set, sees the Context's requests. The browser must have been started for that.
	Reviewer RequestReviewer
}

// A Context is one session's pages and cookies in a Browser.
type Context interface {
	// NewPage opens a blank page. The caller must Start or Discard it.
	NewPage(ctx context.Context) (Page, error)
	// UserPages lists the pages that no Context drives, and that this one may attach to.
	UserPages(ctx context.Context) ([]PageInfo, error)
	// AttachPage takes over a page that is already running. The caller must Start or Detach it.
	// It fails with ErrPageTaken if another Context drives the page.
	AttachPage(ctx context.Context, id PageID) (Page, error)

	Cookies(ctx context.Context) ([]Cookie, error)
	SetCookies(ctx context.Context, cookies []Cookie) error
	RemoveCookies(ctx context.Context, cookies []Cookie) error
	ClearCookies(ctx context.Context) error
	// EvaluateAtOrigins runs each script in an empty document of its origin, and returns their values.
	// No request reaches a server.
	EvaluateAtOrigins(ctx context.Context, scripts []OriginScript) ([]json.RawMessage, error)
	// SetPermissions replaces all that was granted, with some of Permissions for each origin. The
	// empty origin stands for all.
	SetPermissions(ctx context.Context, byOrigin map[string][]string) error

	CancelDownload(id string)
	// Close detaches from the pages in keep, which become the user's, and closes the others.
	Close(keep []Page)
}

// An OriginScript is a script to run with the storage of an origin.
type OriginScript struct{ Origin, Source string }

// Permissions are those that a Context can grant, by Playwright's names.
var Permissions = []string{
	"accelerometer", "ambient-light-sensor", "background-sync", "camera", "geolocation", "gyroscope", "local-fonts",
	"local-network-access", "magnetometer", "microphone", "midi", "midi-sysex", "notifications", "payment-handler",
	"screen-wake-lock", "storage-access",
}

// ContextEvents receives the events that belong to no single Page.
type ContextEvents interface {
	// PopupOpened delivers a page that another page opened. The receiver must Start, Discard or
	// Detach it. Opener is empty if the browser does not say which page that was.
	PopupOpened(page Page, opener PageID)
	// DecidePopup is asked first in a browser with user tabs, where a popup may be the user's.
	DecidePopup(opener PageID, url string) PopupDecision
	// UserPageClosed says that a page which no Context drives has closed.
	UserPageClosed(id PageID)
	// DownloadBegan is offered to every Context. It reports whether the download's frame is its own.
	DownloadBegan(download Download) (isOwn bool)
	DownloadProgressed(progress DownloadProgress)
	// NetworkLost says that the browser's network process crashed, and that the Context has lost
	// its pages and cookies. It can open new pages.
	NetworkLost()
	// OwnsFrame reports whether a frame is in one of the Context's pages. It is called outside the order of events.
	OwnsFrame(id FrameID) bool
	// LastAction returns when the Context last acted on a page, and whether a person has control.
	// Unlike the other methods, it is called on a goroutine that all Contexts share, so it must
	// not block.
	LastAction() (at time.Time, byPerson bool)
}

// A PopupDecision says what to do with a popup in a browser with user tabs.
type PopupDecision struct {
	// Attach is false if the popup is the user's.
	Attach bool
	// KeepBehind asks for the tabs that the popup covers to be put back in front, except one that
	// shows OpenerURL.
	KeepBehind bool
	OpenerURL  string
}

// PageID identifies a page in its browser.
type PageID string

// PageInfo describes a page that is not attached.
type PageInfo struct {
	ID         PageID
	Title, URL string
}

// A Download is a file that a frame has begun to save.
type Download struct {
	ID, URL, SuggestedName string
	Frame                  FrameID
}

// A DownloadState is how far a download has got.
type DownloadState int

// The states of a download.
const (
	DownloadRunning DownloadState = iota
	DownloadCompleted
	DownloadCancelled
	// DownloadStalled means that the network process crashed, so the download will never end.
	DownloadStalled
)

// DownloadProgress is an update about a Download.
type DownloadProgress struct {
	ID    string
	State DownloadState
	// Bytes is the download's total size if that is known, and otherwise what has arrived.
	Bytes int64
	// Path is where a completed download is. The receiver removes the file.
	Path string
}

// A Cookie has the fields and JSON names of Playwright's cookies.
type Cookie struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// URL can stand for Domain and Path when a cookie is set.
	URL    string `json:"url,omitempty"`
	Domain string `json:"domain,omitempty"`
	Path   string `json:"path,omitempty"`
	// Expires is in seconds since 1970. A session cookie has -1 or 0.
	Expires  float64 `json:"expires,omitempty"`
	HTTPOnly bool    `json:"httpOnly"`
	Secure   bool    `json:"secure"`
	SameSite string  `json:"sameSite,omitempty"`
	// PartitionKey is the top-level site in which a partitioned cookie is visible, and
	// HasCrossSiteAncestor is the rest of its key in Chromium. Nil is true, as in Playwright.
	PartitionKey         string `json:"partitionKey,omitempty"`
	HasCrossSiteAncestor *bool  `json:"_crHasCrossSiteAncestor,omitempty"`
}

// A HistorySearch is a search of the user's history. Times are in milliseconds since 1970.
type HistorySearch struct {
	From    float64  `json:"from,omitzero"`
	To      float64  `json:"to,omitzero"`
	Limit   int      `json:"limit"`
	Queries []string `json:"queries,omitzero"`
}

// A Visit is the last visit to a page in the user's history.
type Visit struct {
	URL         string `json:"url"`
	Title       string `json:"title,omitempty"`
	DateVisited string `json:"dateVisited"`
}
