package driver

import (
	"encoding/json"
	"net/netip"
	"time"

	"wheelhouse/internal/browser/injected"
)

// An Event is something that happened in a Page. It is one of the struct types in this file.
type Event any

// Events about the page as a whole.
type (
	// Closed says that the page has closed, or that the user has taken it back.
	Closed struct{}
	// Crashed says that the main frame's process has died. A navigation brings the page back.
	Crashed struct{}
	// Disconnected says that the page is still open, but must be attached again. It happens when
	// another extension puts a frame in a page of the user's browser.
	Disconnected struct{}
	// Resized gives the size of a page that follows its window.
	Resized struct{ Size Size }
	// PopupRequested comes before the ContextEvents.PopupOpened of a page that this one opens.
	PopupRequested struct{ URL string }
	// DialogOpened reports an alert, confirm, prompt or beforeunload dialog.
	DialogOpened struct{ Type, Message, DefaultValue string }
	// DialogClosed reports the end of that dialog.
	DialogClosed struct{ Accepted bool }
	// FileChooserOpened reports a file picker that was intercepted.
	FileChooserOpened struct {
		Frame FrameID
		// Input is zero for a picker that a script opened with no element.
		Input    NodeID
		Multiple bool
	}
	// DragStarted says that the mouse has begun an HTML drag, which DragEvents must continue.
	DragStarted struct{ Data DragData }
	// ScreencastFrame is one picture of a screencast.
	ScreencastFrame struct{ JPEG []byte }
)

// A FrameInfo describes a frame and its current document.
type FrameInfo struct {
	// Parent is empty for the main frame.
	ID, Parent FrameID
	Name       string
	Loader     LoaderID
	// URL is empty until a document has committed. For an error page, it is the URL that failed.
	URL         string
	IsErrorPage bool
}

// A LoadStage is a stage in the loading of a document.
type LoadStage int

// The stages, which the DOM calls DOMContentLoaded and load.
const (
	Parsed LoadStage = iota
	Loaded
)

// Events about frames.
type (
	// FramesFound lists the frames that a Target had before it was attached, parents first.
	FramesFound struct {
		Target Target
		Frames []FrameInfo
	}
	// FrameAttached reports a new frame.
	FrameAttached struct {
		Target        Target
		Frame, Parent FrameID
	}
	// FrameDetached reports a frame that has left its page.
	FrameDetached struct{ Frame FrameID }
	// FrameTargetAttached says that a frame, which may be new, now runs in a Target of its own.
	FrameTargetAttached struct {
		Target        Target
		Frame, Parent FrameID
	}
	// TargetCrashed says that the process of a cross-site frame has died.
	TargetCrashed struct{ Target Target }
	// TargetDetached says that a cross-site frame's or a worker's Target has gone. The frame itself
	// may live on in its parent's Target.
	TargetDetached struct{ Target Target }

	// NavigationBegan reports a navigation to another document. Loader is empty if the page has
	// asked for it and the browser has yet to start it; the event then comes again with a Loader.
	NavigationBegan struct {
		Frame  FrameID
		URL    string
		Loader LoaderID
		// IsHistoryMove is set for a move back or forward.
		IsHistoryMove bool
	}
	// NavigationCommitted says that a frame has a new document.
	NavigationCommitted struct {
		Target Target
		Frame  FrameInfo
		// IsRestored is set for a document from the back/forward cache. It has its old Loader, and not the navigation's.
		// Its frames, their Worlds and their load stages are then reported again.
		IsRestored bool
	}
	// NavigatedWithinDocument reports a change of the fragment, or a use of the History API.
	NavigatedWithinDocument struct {
		Frame FrameID
		URL   string
	}
	// LoadStageReached reports the progress of a document.
	LoadStageReached struct {
		Frame  FrameID
		Loader LoaderID
		Stage  LoadStage
	}
	// LoadingStopped says that a frame has stopped loading, whether or not it finished.
	LoadingStopped struct{ Frame FrameID }
)

// Events about scripts.
type (
	// WorldCreated reports a frame's own World, or the isolated one of the injected script.
	WorldCreated struct {
		Frame      FrameID
		World      World
		IsIsolated bool
	}
	// WorldDestroyed reports the end of a World.
	WorldDestroyed struct{ World World }
	// Reported passes on a message from the injected script. World is nil if it has just gone.
	Reported struct {
		World  World
		Report injected.Report
	}
	// ConsoleMessage is a line of the page's console. Line and Column count from zero.
	ConsoleMessage struct {
		Type, Text, URL string
		Line, Column    int64
		At              time.Time
		// Args are the values that were logged, in World. The receiver must release those with an ID.
		Args  []Object
		World World
	}
	// BindingCalled passes on what a script gave to injected.BindingFunction. Any script of the page can.
	BindingCalled struct {
		World   World
		Payload string
	}
	// ToolAdded reports a new WebMCP tool of a frame's document.
	ToolAdded struct {
		Frame FrameID
		Tool  Tool
	}
	// ToolRemoved reports that the document has withdrawn one.
	ToolRemoved struct {
		Frame FrameID
		Name  string
	}
	// ToolAnswered ends a Target.CallTool. Failure is empty if the tool succeeded.
	ToolAnswered struct {
		CallID, Failure string
		Output          json.RawMessage
	}
	// ExceptionThrown reports an error that the page did not catch.
	ExceptionThrown struct {
		Message ConsoleMessage
		// ID is unique in its Target.
		Target Target
		ID     int64
		// World is nil for an extension's script.
		World World
		At    time.Time
	}
	// ExceptionRevoked says that the page has handled a rejected promise after all.
	ExceptionRevoked struct {
		Target Target
		ID     int64
	}
)

// A WorkerKind says how a worker was started.
type WorkerKind int

// The kinds of worker. A shared or a service worker may serve several pages, and is reported by one.
const (
	DedicatedWorker WorkerKind = iota
	SharedWorker
	ServiceWorker
)

// Events about workers. A TargetDetached event reports the end of one.
type (
	// WorkerAttached comes before any other event of a worker's.
	WorkerAttached struct {
		Target Target
		Kind   WorkerKind
		URL    string
	}
	// WorkerStarted gives a worker's World.
	WorkerStarted struct{ World World }
)

// A Response is the head of an HTTP response.
type Response struct {
	Status     int64
	StatusText string
	// Headers have names in lower case, and lack those about cookies.
	Headers map[string]string
	// HasRawHeaders is set if RawHeadersSeen events report this exchange, before or after.
	HasRawHeaders     bool
	MimeType, Charset string
	// Protocol is a name such as "http/1.1" or "h2".
	Protocol          string
	FromServiceWorker bool
	// HeadBytes is the size of the head as it was sent.
	HeadBytes int64
	// Server, Security and Timing are zero if they are not known. Timing counts from Clock.
	Server   netip.AddrPort
	Security *SecurityDetails
	Timing   *Timing
	Clock    float64
}

// SecurityDetails describe a server's certificate. Its times are in seconds since 1970.
type SecurityDetails struct {
	Issuer      string  `json:"issuer"`
	Protocol    string  `json:"protocol"`
	SubjectName string  `json:"subjectName"`
	ValidFrom   float64 `json:"validFrom"`
	ValidTo     float64 `json:"validTo"`
}

// Timing has the milliseconds from the start of a request to each of its stages, or -1.
type Timing struct {
	DomainLookupStart     float64 `json:"domainLookupStart"`
	DomainLookupEnd       float64 `json:"domainLookupEnd"`
	ConnectStart          float64 `json:"connectStart"`
	SecureConnectionStart float64 `json:"secureConnectionStart"`
	ConnectEnd            float64 `json:"connectEnd"`
	RequestStart          float64 `json:"requestStart"`
	ResponseStart         float64 `json:"responseStart"`
}

// A SocketMessage is one message of a WebSocket.
type SocketMessage struct {
	ID     RequestID
	Data   []byte
	IsText bool
}

// Events about the network. Each Clock is a reading of the browser's own clock, in seconds.
type (
	// RequestStarted reports a request, or the next hop of a redirect.
	RequestStarted struct {
		Target      Target
		ID          RequestID
		Frame       FrameID
		Loader      LoaderID
		URL, Method string
		// ResourceType is as in Playwright, such as "document" or "xhr".
		ResourceType string
		IsNavigation bool
		// IsPreflight is set for the browser's own question to a server, ahead of a cross-origin request.
		IsPreflight bool
		Clock       float64
		Headers     map[string]string
		// PostData may be nil although HasPostData is set, if the body is large or a stream.
		HasPostData bool
		PostData    []byte
		// IsBodyPartial is set if a paused request has more than PostData, such as a file.
		IsBodyPartial bool
		// Redirect is the response that ended the hop before, if there was one.
		Redirect *Response
	}
	// RequestPaused reports a request that Settings.InterceptRequests holds. It may come before the
	// RequestStarted event with the same ID, or with none at all. Its Request has a whole body.
	RequestPaused struct {
		Request                 RequestStarted
		IsRedirect, IsPreflight bool
		Paused                  PausedRequest
	}
	// RawHeadersSeen gives all the headers of a request or of its response, as they were on the network.
	// It comes once for each hop that reached the network, in no fixed order with the other events.
	RawHeadersSeen struct {
		ID         RequestID
		Headers    []Header
		OfResponse bool
	}
	// ResponseReceived reports the head of a response.
	ResponseReceived struct {
		Target   Target
		ID       RequestID
		Response Response
	}
	// DataReceived reports a part of a response's body.
	DataReceived struct {
		Target Target
		ID     RequestID
		Bytes  int64
	}
	// RequestFinished reports the end of a response's body.
	RequestFinished struct {
		Target Target
		ID     RequestID
		Clock  float64
		// ReceivedBytes is the size of the head and the body, as they were sent.
		ReceivedBytes int64
	}
	// RequestFailed reports a request that ended with no whole response.
	RequestFailed struct {
		Target    Target
		ID        RequestID
		Clock     float64
		ErrorCode string
		// Explain words the failure for a model. It needs the request's URL.
		Explain     func(url string) string
		IsCancelled bool
		// NeedsPassword is set if the server asked for HTTP authentication, and got none.
		NeedsPassword bool
	}
	// SocketCreated reports a new WebSocket.
	SocketCreated struct {
		ID  RequestID
		URL string
	}
	// SocketMessageSent reports a WebSocket message from the page.
	SocketMessageSent SocketMessage
	// SocketMessageReceived reports a WebSocket message to the page.
	SocketMessageReceived SocketMessage
	// SocketFailed reports an error of a WebSocket.
	SocketFailed struct {
		ID     RequestID
		Reason string
	}
	// SocketClosed reports the end of a WebSocket.
	SocketClosed struct{ ID RequestID }
)

// Limits on what a driver keeps of a page's traffic.
const (
	// MaxHeadersBytes bounds the headers of one request or response. The rest are left out.
	MaxHeadersBytes = 16 << 10
	// MaxPostDataBytes bounds the body of a request.
	MaxPostDataBytes = 64 << 10
	// MaxBodyBytes bounds each response body that is kept, and MaxBodiesBytes all those of a page.
	MaxBodyBytes   = 16 << 20
	MaxBodiesBytes = 64 << 20
)
