package httpapi

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"

	"wheelhouse/internal/api"
)

// A controlRequest is an HTTP request to one of the routes of Controls, after parsing.
type controlRequest struct {
	*http.Request
	operator api.Operator
	ref      api.Ref
	body     api.Request
}

func refOf(r *http.Request) api.Ref {
	return api.Ref{Session: r.PathValue("id"), Backend: r.URL.Query().Get("backend")}
}

// parse reads a request whose body has at most maxBytes.
func (a *handlers) parse(w http.ResponseWriter, r *http.Request, maxBytes int64) (controlRequest, error) {
	parsed := controlRequest{Request: r, operator: api.OperatorOf(a.serviceFor(r)), ref: refOf(r)}
	err := ReadBody(w, r, maxBytes, &parsed.body)
	if !slices.Contains([]string{"", api.BrowserBackend, api.DesktopBackend}, parsed.ref.Backend) {
		err = api.Errorf(api.InvalidArgument, "the backend must be managed-browser or computer")
	}
	return parsed, err
}

// jsonHandler returns a handler that replies with what answer returns.
func jsonHandler[R any](a *handlers, maxBytes int64, answer func(controlRequest) (R, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		request, err := a.parse(w, r, maxBytes)
		if err != nil {
			Fail(w, err)
			return
		}
		reply, err := answer(request)
		if err != nil {
			Fail(w, err)
			return
		}
		Reply(w, http.StatusOK, reply)
	}
}

var backendQuery = map[string]string{
	"backend": "managed-browser or computer; by default the desktop, if the session has one",
}

// Controls returns the routes by which a person watches and takes over. serviceFor returns the
// service that answers a request. maxViewers is the most live views and streams of events that may be
// open at once.
func Controls(serviceFor func(*http.Request) api.Service, maxViewers int) []Route {
	a := &handlers{serviceFor: serviceFor, viewers: make(chan struct{}, maxViewers)}
	return slices.Concat(
		a.sessionRoutes(), a.browserRoutes(), a.takeoverRoutes(), a.recordRoutes(),
		a.approvalAndSecretRoutes(), a.eventRoutes(),
	)
}

func get(id, path, summary string, query map[string]string, reply any, handler http.HandlerFunc) Route {
	return Route{ID: id, Method: "GET", Path: path, Summary: summary, Query: query, Reply: reply, Handler: handler}
}

// post returns a route whose body is an api.Request.
func post(id, path, summary string, reply any, handler http.HandlerFunc) Route {
	route := get(id, path, summary, backendQuery, reply, handler)
	route.Method = "POST"
	route.Body = api.Request{}
	return route
}

func (a *handlers) sessionRoutes() []Route {
	entryQuery := map[string]string{"entry": "the id of a step that has a picture"}
	return []Route{
		get("listSessions", base, "List the sessions", nil, api.Listing{}, jsonHandler(a, maxBodyBytes, list)),
		get("getSession", Session, "Get a session's card and activity",
			nil, api.Record{}, jsonHandler(a, maxBodyBytes, describe)),
		get("getPicture", Session+"/picture", "Get a small picture of the page",
			entryQuery, Bytes("image/jpeg"), a.picture),
		{
			ID: "openLiveView", Method: "GET", Path: Session + "/stream", Summary: "Watch live, and send input",
			Query: backendQuery, Socket: true, Handler: a.asViewer(a.stream),
		},
		{
			ID: "endSession", Method: "POST", Path: Session + "/end",
			Summary: "End the turn, or with close the session",
			Body:    endRequest{}, Reply: Done{}, Handler: a.end,
		},
	}
}

func (a *handlers) browserRoutes() []Route {
	const browser = Session + "/managed-browser"
	return []Route{
		get("getBrowser", browser, "Get the browser's status", nil, api.BrowserReport{}, a.browserReport),
		post("prepareBrowser", browser+"/prepare", "Start any installation that the browser needs",
			api.BrowserReport{}, jsonHandler(a, maxBodyBytes, prepareBrowser)),
		post("doBrowserAction", browser+"/action",
			"Do an action of managed_browser_action, as the person who has control",
			Object{}, jsonHandler(a, maxActionBytes, act)),
		post("closeSession", browser+"/close", "Close the session, as the person who has control",
			api.Mode{}, jsonHandler(a, maxBodyBytes, closeSession)),
	}
}

func (a *handlers) takeoverRoutes() []Route {
	const computer = Session + "/computer"
	return []Route{
		get("getMode", computer, "Say who has control", backendQuery, api.Mode{}, jsonHandler(a, maxBodyBytes, mode)),
		get("getFrame", computer+"/frame", "Get a frame that input can cite",
			backendQuery, api.Frame{}, jsonHandler(a, maxBodyBytes, frame)),
		post("takeControl", computer+"/take", "Take control", api.Hold{}, jsonHandler(a, maxBodyBytes, take)),
		post("renewControl", computer+"/renew", "Keep control for another 30 s",
			api.Hold{}, jsonHandler(a, maxBodyBytes, renew)),
		post("sendInput", computer+"/input", "Send input", Object{}, a.input),
		post("releaseControl", computer+"/release", "Give up control, as if the hold had lapsed",
			api.Mode{}, jsonHandler(a, maxBodyBytes, release)),
		post("giveBackControl", computer+"/giveback", "Hand back to the agent",
			api.Mode{}, jsonHandler(a, maxBodyBytes, giveBack)),
	}
}

func list(r controlRequest) (api.Listing, error) { return r.operator.List(r.Context()) }

func describe(r controlRequest) (api.Record, error) { return r.operator.Describe(r.Context(), r.ref) }

func prepareBrowser(r controlRequest) (api.BrowserReport, error) {
	return r.operator.PrepareBrowser(r.Context(), r.ref, r.body.Retry)
}

func act(r controlRequest) (json.RawMessage, error) {
	return r.operator.Act(r.Context(), r.ref, r.body)
}

func closeSession(r controlRequest) (api.Mode, error) {
	return r.operator.CloseSession(r.Context(), r.ref, r.body.Credential)
}

func mode(r controlRequest) (api.Mode, error) { return r.operator.Mode(r.Context(), r.ref) }

func frame(r controlRequest) (api.Frame, error) { return r.operator.Frame(r.Context(), r.ref) }

func take(r controlRequest) (api.Hold, error) {
	return r.operator.Take(r.Context(), r.ref, r.body.RequestID, DeviceOf(r.Request))
}

func renew(r controlRequest) (api.Hold, error) {
	return r.operator.Renew(r.Context(), r.ref, r.body.Credential)
}

func giveBack(r controlRequest) (api.Mode, error) {
	return r.operator.GiveBack(r.Context(), r.ref, r.body)
}

func release(r controlRequest) (api.Mode, error) {
	return r.operator.Release(r.Context(), r.ref, r.body.Credential)
}

func (a *handlers) picture(w http.ResponseWriter, r *http.Request) {
	// A missing or malformed entry becomes zero, which means the current page.
	entry, _ := strconv.ParseInt(r.URL.Query().Get("entry"), 10, 64)
	var data []byte
	request, err := a.parse(w, r, maxBodyBytes)
	if err == nil {
		data, err = request.operator.Picture(r.Context(), request.ref, entry)
	}
	sendJPEG(w, data, err)
}

func sendJPEG(w http.ResponseWriter, data []byte, err error) {
	if err != nil {
		Fail(w, err)
		return
	}
	w.Header().Set("Content-Type", "image/jpeg")
	_, _ = w.Write(data) // the caller may have gone
}

// browserReport never fails. As in Yaoyao, a browser that cannot be asked is one that is not available.
func (a *handlers) browserReport(w http.ResponseWriter, r *http.Request) {
	var report api.BrowserReport
	request, err := a.parse(w, r, maxBodyBytes)
	if err == nil {
		report, err = request.operator.Browser(r.Context(), request.ref)
	}
	if err != nil {
		Reply(w, http.StatusOK, map[string]any{"available": false, "generation": 0, "reason": err.Error()})
		return
	}
	Reply(w, http.StatusOK, report)
}

// input answers an unknown kind of input with 422, as Yaoyao does.
func (a *handlers) input(w http.ResponseWriter, r *http.Request) {
	var outcome json.RawMessage
	request, err := a.parse(w, r, maxBodyBytes)
	if err == nil {
		outcome, err = request.operator.Input(r.Context(), request.ref, request.body)
	}
	switch {
	case api.HasCode(err, api.InputUnsupported):
		Reply(w, http.StatusUnprocessableEntity, api.AsError(err, ""))
	case err != nil:
		Fail(w, err)
	default:
		Reply(w, http.StatusOK, outcome)
	}
}

type endRequest struct {
	Close bool `json:"close,omitempty"`
}

func (a *handlers) end(w http.ResponseWriter, r *http.Request) {
	var body endRequest
	err := ReadBody(w, r, maxBodyBytes, &body)
	if err == nil {
		err = a.serviceFor(r).End(r.Context(), api.End{Session: r.PathValue("id"), Close: body.Close})
	}
	if err != nil {
		Fail(w, err)
		return
	}
	Reply(w, http.StatusOK, Done{true})
}
