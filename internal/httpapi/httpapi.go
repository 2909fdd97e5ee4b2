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

	"wheelhouse/internal/node"
)

const (
	maxBodyBytes = 1 << 20
	// maxActionBytes holds the files that a person chooses, in base64.
	maxActionBytes = 36 << 20
	base           = "/api/app/agents"
)

// Codes of failures that only HTTP has.
const (
	Unauthorized node.Code = "unauthorized"
	Forbidden    node.Code = "forbidden"
	NotFound     node.Code = "not_found"
	PayloadLimit node.Code = "runner_payload_limit"
)

// controls maps each route under a session to its op.
var controls = []struct {
	method, path string
	op           node.Op
}{
	{"GET", "", node.OpDescribe},
	{"GET", "/picture", node.OpPicture},
	{"GET", "/managed-browser", node.OpBrowser},
	{"POST", "/managed-browser/prepare", node.OpPrepare},
	{"POST", "/managed-browser/action", node.OpAction},
	{"POST", "/managed-browser/close", node.OpClose},
	{"GET", "/computer", node.OpMode},
	{"GET", "/computer/frame", node.OpFrame},
	{"POST", "/computer/take", node.OpTake},
	{"POST", "/computer/renew", node.OpRenew},
	{"POST", "/computer/input", node.OpInput},
	{"POST", "/computer/giveback", node.OpGiveBack},
}

type api struct {
	node    node.Node
	viewers chan struct{}
}

// Routes returns the handler of everything under /api/app/agents.
func Routes(n node.Node) http.Handler {
	a := &api{node: n, viewers: make(chan struct{}, maxViewers)}
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+base, a.control(node.OpList))
	for _, route := range controls {
		mux.HandleFunc(route.method+" "+base+"/{id}"+route.path, a.control(route.op))
	}
	mux.HandleFunc("POST "+base+"/{id}/end", a.end)
	mux.HandleFunc("GET "+base+"/{id}/stream", a.stream)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		Fail(w, node.Errorf(NotFound, "there is no route %s %.200s", r.Method, r.URL.Path))
	})
	return mux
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
			answer, err = a.node.Control(r.Context(), c)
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

func (a *api) end(w http.ResponseWriter, r *http.Request) {
	var body struct{ Close bool }
	err := ReadBody(w, r, maxBodyBytes, &body)
	if err == nil {
		err = a.node.End(r.Context(), node.End{Session: r.PathValue("id"), Close: body.Close})
	}
	if err != nil {
		Fail(w, err)
		return
	}
	Reply(w, http.StatusOK, map[string]bool{"ok": true})
}

// ReadBody decodes a request's JSON, of which there may be none.
func ReadBody(w http.ResponseWriter, r *http.Request, limit int64, into any) error {
	raw, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return node.Errorf(PayloadLimit, "the body is over the limit of %d MiB", limit>>20)
	}
	if err == nil && len(raw) > 0 {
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
	http.StatusUnauthorized: {Unauthorized},
	http.StatusForbidden:    {Forbidden, node.ControlForbidden, node.ToolForbidden},
	http.StatusNotFound:     {NotFound, node.SessionNotFound},
	http.StatusConflict: {
		node.Disabled, node.Unavailable, node.Preparing, node.InstallFailed, node.Busy, node.ControlBusy, node.ControlPending, node.StaleGeneration,
		node.FrameStale, node.IdempotencyConflict, node.ResultUnavailable, node.OperationUncertain, node.SessionConflict, node.BackendUnavailable,
		node.ScreenStale, node.ComputerUnavailable, node.ComputerPaused, node.ComputerQuota, node.NotRunning,
	},
	http.StatusGone:                  {node.ControlExpired},
	http.StatusRequestEntityTooLarge: {node.UploadLimit, node.FileLimit, PayloadLimit},
	http.StatusTooManyRequests:       {node.RunnerBusy},
	http.StatusServiceUnavailable:    {node.RunnerOffline},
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
	Reply(w, status, e)
}
