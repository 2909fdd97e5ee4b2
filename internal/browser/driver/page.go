package driver

import (
	"context"
	"encoding/json"
	"net/url"
	"strings"

	"wheelhouse/internal/browser/injected"
)

// BlankURL is the URL of a new page.
const BlankURL = "about:blank"

type (
	// FrameID identifies a frame. It stays the same when the frame navigates.
	FrameID string
	// LoaderID identifies one navigation, and the document that it loads.
	LoaderID string
	// RequestID identifies a request. The hops of a redirect share one, and a navigation's
	// request has the text of its LoaderID.
	RequestID string
	// NodeID identifies a DOM node in all the Worlds of its document.
	NodeID int64
	// ObjectID identifies a JavaScript object in one World.
	ObjectID string
)

// OriginOf returns the origin of an http, https or blob URL, or "" for any other.
func OriginOf(address string) string {
	u, err := url.Parse(strings.TrimPrefix(address, "blob:"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return ""
	}
	return u.Scheme + "://" + u.Host
}

// A Page is one tab. It is also the Target of its main frame.
type Page interface {
	Target
	ID() PageID
	// Start applies the settings, lets the page run, and delivers its events to handle.
	Start(settings Settings, handle func(Event))
	// Apply changes the settings in all of the page's Targets, and in those that attach later.
	Apply(settings Settings) Pending
	// FinishOpening prepares a new page once its blank document is ready. It reports whether it
	// made requests of its own, which are no part of the page's history.
	FinishOpening(ctx context.Context) (madeRequests bool, err error)
	// ReadFrames is done once a page from AttachPage has reported the frames that it already had.
	ReadFrames() Pending
	// BeforeCommand is called ahead of each command that may open a popup.
	BeforeCommand()
	// Title works even if the page is stuck.
	Title(ctx context.Context) (string, error)

	// Close asks the browser to close the page. A Closed event follows.
	Close(ctx context.Context) error
	// AskToClose runs the page's beforeunload handlers, and closes it unless one of them objects.
	AskToClose()
	// Discard is Close for a page that is not wanted. It does not wait.
	Discard()
	// Detach leaves the page open for the user.
	Detach()

	Reload() Pending
	StopLoading() Pending
	// MoveInHistory goes back (-1) or forward (1). It reports false if there is no such entry.
	MoveInHistory(w Waiter, delta int) (moved bool, err error)
	// OfferLogin answers an origin's HTTP authentication challenge until withdraw is called.
	OfferLogin(origin, username, password string) (withdraw func())
	// ExplainLoad returns why a document failed to load, worded for a model, or nil if it loaded.
	ExplainLoad(load LoadOutcome) error
	// StuckRemedy says how this page can be freed from a script that never ends.
	StuckRemedy() Remedy
	KillRenderer()
	StopScript()
	AnswerDialog(ctx context.Context, accept bool, promptText string) error

	Mouse(event MouseEvent) Pending
	Drag(event DragEvent) Pending
	Key(event KeyEvent) Pending
	InsertText(text string) Pending
	// Touch puts one finger on the screen, or lifts it.
	Touch(event TouchEvent) Pending

	Layout(w Waiter) (Layout, error)
	// PixelRatio returns the page's devicePixelRatio.
	PixelRatio(w Waiter) (float64, error)
	Capture(w Waiter, options CaptureOptions) ([]byte, error)
	PDF(w Waiter, options PDFOptions) ([]byte, error)
	// StartScreencast starts ScreencastFrame events, with a frame of the page as it is now.
	// It restarts a screencast that is running.
	StartScreencast()
	StopScreencast()
	// NextFrame returns a JPEG of the viewport, from a screencast. Unlike Capture, it is safe beside a
	// navigation or a change of emulation.
	NextFrame(ctx context.Context) ([]byte, error)

	CollectGarbage() Pending
	// StartProfiler samples the main frame's process. With withTrace it also records a trace.
	StartProfiler(w Waiter, withTrace bool) (Profiler, error)
	StartCoverage(w Waiter, options CoverageOptions) error
	StopCoverage(w Waiter, language string) ([]CoverageEntry, error)
	// AbandonCoverage stops all coverage without waiting, and reports whether any was being measured.
	AbandonCoverage() bool
}

// A Target is the part of a page that runs in one process or thread: the main frame with its
// same-site frames, a cross-site frame, or a worker. It runs commands in the order of their sending.
// Targets can be compared with ==.
type Target interface {
	// Ping is done once the Target has handled all that was sent to it before.
	Ping() Pending
	// IsWithin reports whether this Target is other, or is inside it at any depth.
	IsWithin(other Target) bool
	// SampleCPU answers even while a script is running, but not if the process is blocked elsewhere.
	SampleCPU(ctx context.Context) (CPUSample, error)

	// Navigate sends no Referer if referrer is empty.
	Navigate(frame FrameID, url, referrer string) Reply[NavigateResult]
	// CreateWorlds makes a blank document create its Worlds, which it does only on demand.
	CreateWorlds(frame FrameID) Pending

	// CallTool starts a WebMCP tool. A ToolAnswered event has the id that it returns.
	CallTool(w Waiter, frame FrameID, name string, input json.RawMessage) (callID string, err error)

	// RequestBody returns a body that was too large for its RequestStarted event.
	RequestBody(w Waiter, id RequestID) ([]byte, error)
	// ResponseBody returns the body of a request that has ended.
	ResponseBody(w Waiter, id RequestID) ([]byte, error)
	// BodySoFar returns what has arrived of a body that has not ended.
	BodySoFar(w Waiter, id RequestID) ([]byte, error)
}

// A World is a JavaScript execution context: a worker's, a document's own, or the isolated one
// in which a document's injected script runs. Worlds can be compared with ==.
type World interface {
	// ID is never the same for two documents.
	ID() string
	Target() Target

	// These methods are for an isolated World.

	// Call runs an operation of the injected script, after loading the script if need be.
	Call(request injected.Request) Reply[injected.Envelope]
	// CallWithNode is Call with a DOM node as the operation's second argument.
	CallWithNode(w Waiter, request injected.Request, node NodeID) (injected.Envelope, error)
	// FindNodes runs an operation whose result is injected.Nodes. If the operation throws, it
	// returns the envelope instead.
	FindNodes(w Waiter, request injected.Request) ([]NodeID, injected.Envelope, error)
	// HasScript reports whether the injected script has been loaded.
	HasScript() bool
	// FindClosedShadowRoots shows the injected script the closed shadow roots of its document,
	// which no script can reach by itself. It reports whether there were new ones.
	FindClosedShadowRoots(w Waiter) (foundNew bool, err error)
	// HasShadowRoots reports whether that search last found any shadow root, open or closed.
	HasShadowRoots() bool
	// FrameElement returns the iframe element that holds a child frame.
	FrameElement(w Waiter, child FrameID) (NodeID, error)
	// SetInputFile gives a file input a file that is in Browser.SharedDir.
	SetInputFile(w Waiter, input NodeID, path string) error

	// These methods are for the page's own World, and for a worker's.

	// PrepareScript makes nodes and objects available to a script. The caller must release the Evaluation.
	PrepareScript(w Waiter, arguments []Argument) (Evaluation, error)
	// Run runs a script of wheelhouse's own, and waits for its promise. Its error is what the script threw.
	Run(source string) Reply[struct{}]
	// NodeOf returns the node that an object is. With findFrame, it also returns the frame of that
	// node's document, or "" if it has none.
	NodeOf(w Waiter, object ObjectID, findFrame bool) (NodeID, FrameID, error)
	// ReleaseObject lets the page discard an object.
	ReleaseObject(object ObjectID)
	// SplitFilePaths turns the name of each file in an input into its webkitRelativePath, and
	// leaves the last segment as its name.
	SplitFilePaths(w Waiter, input NodeID) error
}

// An Argument is a node or, if Node is zero, an object of the World that the script runs in.
type Argument struct {
	Node   NodeID
	Object ObjectID
}

// An Object is a value in a page.
type Object struct {
	// ID is set if the page keeps the value for us, until World.ReleaseObject.
	ID ObjectID
	// Value is set otherwise, in the encoding of injected/codec.ts. It is nil for undefined.
	Value json.RawMessage
	// Preview is a short description.
	Preview string
	IsNode  bool
}

// An Evaluation runs a cell's script in a page's own World.
type Evaluation interface {
	Run(w Waiter, script Script) (Object, error)
	Release()
}

// A Script is code from a cell.
type Script struct {
	// Source is the text of a function or, if IsFunction is false, of any script.
	Source     string
	IsFunction bool
	// Arg is the function's argument, in the encoding of injected/codec.ts. It refers to the
	// first HandleCount of the prepared arguments.
	Arg         json.RawMessage
	HandleCount int
	// Subject says how the remaining nodes are passed, before Arg: as "one" element, as an array
	// of "all", or "" for not at all. With "pair", Arg is a list of the function's two arguments.
	Subject string
	// KeepsResult leaves a result that is no primitive in the page.
	KeepsResult bool
}

// A NavigateResult says how a navigation began.
type NavigateResult struct {
	// Loader is empty for a navigation within the document.
	Loader     LoaderID
	IsDownload bool
	// IsAborted is set if neither a page nor an error page will come.
	IsAborted bool
	// ErrorCode is set if the browser's error page will come.
	ErrorCode string
}

// A LoadOutcome is what is known of how a frame's document loaded.
type LoadOutcome struct {
	URL         string
	IsErrorPage bool
	// ErrorCode is from a NavigateResult or a RequestFailed event.
	ErrorCode string
	// Status is that of the HTTP response, or zero.
	Status int64
}

// A Remedy is a way to free a page from a script that never ends.
type Remedy int

// The remedies.
const (
	// RemedyKillRenderer ends the page's process, which keeps the tab and its history.
	RemedyKillRenderer Remedy = iota
	// RemedyStopScript ends only the script, because the process may have the user's tabs too.
	RemedyStopScript
	// RemedyOpenBlank navigates to a blank page, which gets another process.
	RemedyOpenBlank
)

// A CPUSample is a reading of two clocks, in seconds.
type CPUSample struct {
	// Wall is real time, and CPU is the time for which the page's main thread has run.
	Wall, CPU float64
}

// A Point is in CSS pixels.
type Point struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// A Size is in CSS pixels.
type Size struct {
	Width  int64 `json:"width"`
	Height int64 `json:"height"`
}

// A Box is a rectangle in CSS pixels.
type Box struct {
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	Width  float64 `json:"width"`
	Height float64 `json:"height"`
}

// Layout has the boxes of the viewport and of the whole document, in document coordinates.
type Layout struct{ Viewport, Document Box }

// CaptureOptions say what image to take of a page.
type CaptureOptions struct {
	// Format is png, jpeg or webp.
	Format  string
	Quality *int64
	// Clip is in document coordinates, and is multiplied by Scale. Nil is the viewport.
	Clip  *Box
	Scale float64
	// BeyondViewport must be set if Clip reaches outside the viewport.
	BeyondViewport bool
	OmitBackground bool
}

// PDFOptions say how to print a page. Lengths are in inches.
type PDFOptions struct {
	Landscape           *bool    `json:"landscape,omitempty"`
	DisplayHeaderFooter *bool    `json:"displayHeaderFooter,omitempty"`
	PrintBackground     *bool    `json:"printBackground,omitempty"`
	PreferCSSPageSize   *bool    `json:"preferCSSPageSize,omitempty"`
	Tagged              *bool    `json:"tagged,omitempty"`
	Outline             *bool    `json:"outline,omitempty"`
	Scale               float64  `json:"scale,omitempty"`
	PaperWidth          float64  `json:"paperWidth,omitempty"`
	PaperHeight         float64  `json:"paperHeight,omitempty"`
	MarginTop           *float64 `json:"marginTop,omitempty"`
	MarginBottom        *float64 `json:"marginBottom,omitempty"`
	MarginLeft          *float64 `json:"marginLeft,omitempty"`
	MarginRight         *float64 `json:"marginRight,omitempty"`
	PageRanges          string   `json:"pageRanges,omitempty"`
	HeaderTemplate      string   `json:"headerTemplate,omitempty"`
	FooterTemplate      string   `json:"footerTemplate,omitempty"`
}
