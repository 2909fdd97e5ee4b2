// Package httpapi serves the HTTP routes with which a person watches and takes over a session, the
// streams of events, and the WebSocket behind the panel's live view.
//
//	routes := httpapi.Controls(serviceFor, maxViewers) // the caller must authenticate each request
//
// Each handler parses the request, calls an api.Service, and writes the reply. An error is sent as
// the JSON object {code, message}.
package httpapi

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"wheelhouse/internal/api"
)

const (
	maxBodyBytes = 1 << 20
	// maxActionBytes leaves room for the files that a person uploads, in base64.
	maxActionBytes = 36 << 20
	base           = "/api/app/agents"
)

// A Route is one HTTP operation: its handler, and its description for the OpenAPI document.
type Route struct {
	// ID is the operationId. Generated clients name a function after it, so it never changes.
	ID                    string
	Method, Path, Summary string
	// Query describes each query parameter, by name.
	Query map[string]string
	// Body and Reply are values of the request's and the response's types, or nil if there is no
	// body. They are sent as JSON, unless they are Bytes or Events.
	Body, Reply any
	// Socket is set if the route opens a WebSocket.
	Socket  bool
	Handler http.HandlerFunc
}

// Bytes describes a Route's Body or Reply that is not JSON. Its value is the media type.
type Bytes string

// Events describes a Route's Reply that is a stream of server-sent events. It maps the name of each
// event to a value of the type of its data.
type Events map[string]any

// An Object describes a Route's Body or Reply that is a JSON object with no schema for its fields.
type Object = map[string]any

// Session is the path prefix of a session's routes.
const Session = base + "/{id}"

type handlers struct {
	serviceFor func(*http.Request) api.Service
	viewers    chan struct{} // a semaphore, with one element for each open live view or stream of events
}

// NoRoute answers a request that matches no route.
func NoRoute(w http.ResponseWriter, r *http.Request) {
	Fail(w, api.Errorf(api.NotFound, "there is no route %.20s %.200s", r.Method, r.URL.Path))
}

// Done is the reply of a route that has no other result.
type Done struct {
	OK bool `json:"ok"`
}

// ReadBytes returns a request's body, or an error if it has more than limit bytes.
func ReadBytes(w http.ResponseWriter, r *http.Request, limit int64) (raw []byte, err error) {
	if r.ContentLength <= limit {
		raw, err = io.ReadAll(io.LimitReader(r.Body, limit+1))
	}
	if int64(len(raw)) > limit || r.ContentLength > limit {
		// Read the rest of the body. A client that is still sending when the connection closes may
		// get a TCP reset in place of this error.
		if r.Header.Get("Expect") == "" || len(raw) > 0 {
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(2 * time.Second))
			_, _ = io.CopyN(io.Discard, r.Body, 64<<20)
		}
		return nil, api.Errorf(
			api.PayloadLimit, "the body is over the limit of %.4g MiB", float64(limit)/(1<<20),
		)
	}
	if err != nil {
		return nil, api.Errorf(
			api.InvalidArgument, "the body did not arrive whole, so nothing was done",
		)
	}
	return raw, nil
}

// ReadBody decodes a request's JSON body. An empty body is not an error.
func ReadBody(w http.ResponseWriter, r *http.Request, limit int64, into any) error {
	raw, err := ReadBytes(w, r, limit)
	if err != nil {
		return err
	}
	if len(raw) > 0 {
		err = json.Unmarshal(raw, into)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return api.Errorf(api.InvalidArgument, "%s cannot be that %.40s", wrong.Field, wrong.Value)
	}
	if err != nil {
		return api.Errorf(api.InvalidArgument, "the body must be one JSON object")
	}
	return nil
}

// Reply sends a value as JSON.
func Reply(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // the caller may have gone
}

// statuses lists the error codes for each HTTP status. Any other code gets 502.
var statuses = map[int][]api.Code{
	http.StatusBadRequest: {
		api.InvalidArgument,
		api.UploadInvalid,
		api.InputUnsupported,
		api.InvalidOperationID,
		api.PointInvalid,
		api.InvalidRule,
	},
	http.StatusUnauthorized: {api.Unauthorized},
	http.StatusForbidden:    {api.Forbidden, api.ControlForbidden, api.ToolForbidden},
	http.StatusNotFound:     {api.NotFound, api.SessionNotFound, api.SecretUnknown},
	http.StatusConflict: {
		api.Disabled,
		api.Unavailable,
		api.Preparing,
		api.InstallFailed,
		api.Busy,
		api.ControlBusy,
		api.ControlPending,
		api.StaleGeneration,
		api.FrameStale,
		api.IdempotencyConflict,
		api.ResultUnavailable,
		api.OperationUncertain,
		api.SessionConflict,
		api.BackendUnavailable,
		api.ScreenStale,
		api.ComputerUnavailable,
		api.ComputerPaused,
		api.ComputerQuota,
		api.NotRunning,
		api.RunnerMissing,
		api.RunnerDisabled,
		api.RunnerTooOld,
		api.QuotaExceeded,
		api.SecretUnavailable,
	},
	http.StatusGone:                  {api.ControlExpired, api.Revoked},
	http.StatusRequestEntityTooLarge: {api.UploadLimit, api.FileLimit, api.PayloadLimit},
	http.StatusTooManyRequests:       {api.RunnerBusy},
	http.StatusServiceUnavailable:    {api.RunnerOffline, api.ServerUnavailable},
	http.StatusGatewayTimeout:        {api.InstallTimeout, api.CommandUncertain},
}

// Fail sends an error as JSON, with the HTTP status for its code.
func Fail(w http.ResponseWriter, err error) {
	e, status := *api.AsError(err, api.CommandFailed), http.StatusBadGateway
	for candidate, codes := range statuses {
		if slices.Contains(codes, e.Code) {
			status = candidate
		}
	}
	if e.Code == api.BackendUnavailable {
		e.Code = api.Unavailable
	}
	if status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	Reply(w, status, e)
}
