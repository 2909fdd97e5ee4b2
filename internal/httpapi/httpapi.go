// Package httpapi offers a person's side of a runner over HTTP: the routes, and the stream behind the panel.
//
//	handler := httpapi.Routes(n) // for a caller who has been let in
//
// It parses, calls a node.Node, and presents. Errors are {code, message}.
package httpapi

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"wheelhouse/internal/node"
)

const (
	maxBodyBytes = 1 << 20
	// maxActionBytes holds the files that a person chooses, in base64.
	maxActionBytes = 36 << 20
	base           = "/api/app/agents"
)

// A Route is one operation, with all that describes it.
type Route struct {
	Method, Path, Summary string
	// Query explains its parameters, by name.
	Query map[string]string
	// Body and Reply are values of the types that it takes and gives: nil for none, and otherwise JSON unless they are Bytes.
	Body, Reply any
	// Socket is set for one that opens a WebSocket.
	Socket  bool
	Handler http.HandlerFunc
}

// Bytes stands for a body of that media type.
type Bytes string

// An Object stands for one whose fields the manual describes.
type Object = map[string]any

// Session is the path of a session's routes.
const Session = base + "/{id}"

type api struct {
	nodeOf  func(*http.Request) node.Node
	viewers chan struct{}
}

// Controls returns the routes by which a person watches and takes over, with room for that many live views.
func Controls(nodeOf func(*http.Request) node.Node, viewers int) []Route {
	a := &api{nodeOf: nodeOf, viewers: make(chan struct{}, viewers)}
	backend := map[string]string{"backend": "managed-browser or computer; by default the desktop, if the session has one"}
	get := func(path string, op node.Op, summary string, query map[string]string, reply any) Route {
		return Route{Method: "GET", Path: Session + path, Summary: summary, Query: query, Reply: reply, Handler: a.control(op)}
	}
	post := func(path string, op node.Op, summary string, reply any) Route {
		return Route{Method: "POST", Path: Session + path, Summary: summary, Query: backend, Body: node.Request{}, Reply: reply, Handler: a.control(op)}
	}
	return []Route{
		{Method: "GET", Path: base, Summary: "List the sessions", Reply: node.Listing{}, Handler: a.control(node.OpList)},
		get("", node.OpDescribe, "Get a session's card and activity", nil, node.Record{}),
		get("/picture", node.OpPicture, "Get a small picture of the page", map[string]string{"entry": "the id of an activity that has a screenshot"}, Bytes("image/jpeg")),
		get("/managed-browser", node.OpBrowser, "Get the browser's status", nil, Object{}),
		post("/managed-browser/prepare", node.OpPrepare, "Start any installation that the browser needs", Object{}),
		post("/managed-browser/action", node.OpAction, "Do an action of managed_browser_action, as the person who has control", Object{}),
		post("/managed-browser/close", node.OpClose, "Close the session, as the person who has control", node.Mode{}),
		get("/computer", node.OpMode, "Say who has control", backend, node.Mode{}),
		get("/computer/frame", node.OpFrame, "Get a frame that input can cite", backend, node.Frame{}),
		post("/computer/take", node.OpTake, "Take control", node.Hold{}),
		post("/computer/renew", node.OpRenew, "Keep control for another 30 s", node.Hold{}),
		post("/computer/input", node.OpInput, "Send input", Object{}),
		post("/computer/giveback", node.OpGiveBack, "Hand back to the agent", node.Mode{}),
		{Method: "GET", Path: Session + "/stream", Summary: "Watch live, and send input", Query: backend, Socket: true, Handler: a.stream},
		{Method: "POST", Path: Session + "/end", Summary: "End the turn, or with close the session", Body: ending{}, Reply: Done{}, Handler: a.end},
	}
}

// Routes returns the handler of those routes for one runner.
func Routes(n node.Node) http.Handler {
	mux := http.NewServeMux()
	for _, route := range Controls(func(*http.Request) node.Node { return n }, maxViewers) {
		mux.HandleFunc(route.Method+" "+route.Path, route.Handler)
	}
	mux.HandleFunc("/", NoRoute)
	return mux
}

// NoRoute answers a request that no route takes.
func NoRoute(w http.ResponseWriter, r *http.Request) {
	Fail(w, node.Errorf(node.NotFound, "there is no route %.20s %.200s", r.Method, r.URL.Path))
}

func (a *api) control(op node.Op) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := node.Control{Op: op, Session: r.PathValue("id")}
		c.Entry, _ = strconv.ParseInt(r.URL.Query().Get("entry"), 10, 64) // without one, it is the page now
		err := ReadBody(w, r, map[bool]int64{true: maxActionBytes, false: maxBodyBytes}[op == node.OpAction], &c.Request)
		if c.Backend = r.URL.Query().Get("backend"); !slices.Contains([]string{"", node.BrowserBackend, node.DesktopBackend}, c.Backend) {
			err = node.Errorf(node.InvalidArgument, "the backend must be managed-browser or computer")
		}
		var answer *node.Answer
		if err == nil {
			answer, err = a.nodeOf(r).Control(r.Context(), c)
		}
		switch {
		case op == node.OpInput && node.HasCode(err, node.InputUnsupported):
			Reply(w, http.StatusUnprocessableEntity, node.AsError(err, ""))
		case op == node.OpBrowser && err != nil:
			Reply(w, http.StatusOK, map[string]any{"available": false, "generation": 0, "reason": err.Error()})
		case err != nil:
			Fail(w, err)
		case op == node.OpPicture:
			w.Header().Set("Content-Type", "image/jpeg")
			_, _ = w.Write(answer.Data) // the caller may have gone
		default:
			Reply(w, http.StatusOK, answer.Body)
		}
	}
}

type ending struct {
	Close bool `json:"close,omitempty"`
}

// Done is the reply of a route that has nothing more to say.
type Done struct {
	OK bool `json:"ok"`
}

func (a *api) end(w http.ResponseWriter, r *http.Request) {
	var body ending
	err := ReadBody(w, r, maxBodyBytes, &body)
	if err == nil {
		err = a.nodeOf(r).End(r.Context(), node.End{Session: r.PathValue("id"), Close: body.Close})
	}
	if err != nil {
		Fail(w, err)
		return
	}
	Reply(w, http.StatusOK, Done{true})
}

// ReadBytes returns a request's body.
func ReadBytes(w http.ResponseWriter, r *http.Request, limit int64) (raw []byte, err error) {
	if r.ContentLength <= limit {
		raw, err = io.ReadAll(io.LimitReader(r.Body, limit+1))
	}
	if int64(len(raw)) > limit || r.ContentLength > limit {
		// A client that is still sending when the connection closes may get a reset in place of the reason.
		if r.Header.Get("Expect") == "" || len(raw) > 0 {
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(2 * time.Second))
			_, _ = io.CopyN(io.Discard, r.Body, 64<<20)
		}
		return nil, node.Errorf(node.PayloadLimit, "the body is over the limit of %.4g MiB", float64(limit)/(1<<20))
	} else if err != nil {
		return nil, node.Errorf(node.InvalidArgument, "the body did not arrive whole, so nothing was done")
	}
	return raw, nil
}

// ReadBody decodes a request's JSON, of which there may be none.
func ReadBody(w http.ResponseWriter, r *http.Request, limit int64, into any) error {
	raw, err := ReadBytes(w, r, limit)
	if err != nil {
		return err
	}
	if len(raw) > 0 {
		err = json.Unmarshal(raw, into)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return node.Errorf(node.InvalidArgument, "%s cannot be that %.40s", wrong.Field, wrong.Value)
	} else if err != nil {
		return node.Errorf(node.InvalidArgument, "the body must be one JSON object")
	}
	return nil
}

// Reply sends a value as JSON.
func Reply(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // the caller may have gone
}

// statuses lists the codes that have each status. Any other failure of the runner's is 502.
var statuses = map[int][]node.Code{
	http.StatusBadRequest:   {node.InvalidArgument, node.UploadInvalid, node.InputUnsupported, node.InvalidOperationID, node.PointInvalid},
	http.StatusUnauthorized: {node.Unauthorized},
	http.StatusForbidden:    {node.Forbidden, node.ControlForbidden, node.ToolForbidden},
	http.StatusNotFound:     {node.NotFound, node.SessionNotFound},
	http.StatusConflict: {
		node.Disabled, node.Unavailable, node.Preparing, node.InstallFailed, node.Busy, node.ControlBusy, node.ControlPending, node.StaleGeneration,
		node.FrameStale, node.IdempotencyConflict, node.ResultUnavailable, node.OperationUncertain, node.SessionConflict, node.BackendUnavailable,
		node.ScreenStale, node.ComputerUnavailable, node.ComputerPaused, node.ComputerQuota, node.NotRunning,
		node.RunnerMissing, node.RunnerDisabled, node.RunnerTooOld, node.QuotaExceeded,
	},
	http.StatusGone:                  {node.ControlExpired, node.Revoked},
	http.StatusRequestEntityTooLarge: {node.UploadLimit, node.FileLimit, node.PayloadLimit},
	http.StatusTooManyRequests:       {node.RunnerBusy},
	http.StatusServiceUnavailable:    {node.RunnerOffline, node.ServerUnavailable},
	http.StatusGatewayTimeout:        {node.InstallTimeout, node.CommandUncertain},
}

// Fail sends an error.
func Fail(w http.ResponseWriter, err error) {
	e, status := *node.AsError(err, node.CommandFailed), http.StatusBadGateway
	for candidate, codes := range statuses {
		if slices.Contains(codes, e.Code) {
			status = candidate
		}
	}
	if e.Code == node.BackendUnavailable {
		e.Code = node.Unavailable
	}
	if status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	Reply(w, status, e)
}
