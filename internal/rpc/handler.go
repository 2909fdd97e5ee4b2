package rpc

import (
	"context"
	"encoding/json"

	"wheelhouse/internal/api"
)

// A Request is a call of a method of api.Service, a call of a Method, or the cancellation of an
// earlier request. Fields may be added but never changed, because the machines of a fleet are not
// all upgraded at once.
type Request struct {
	// ID is zero in a heartbeat.
	ID      uint64       `json:"id"`
	Run     *api.Call    `json:"run,omitempty"`
	End     *api.End     `json:"end,omitempty"`
	Control *api.Control `json:"control,omitempty"`
	Status  bool         `json:"status,omitempty"`
	Cancel  bool         `json:"cancel,omitempty"`
	// Ask names a Method, whose argument is Body.
	Ask  string          `json:"ask,omitempty"`
	Body json.RawMessage `json:"body,omitempty"`
	// Route is set within a fleet.
	Route Route `json:"route,omitzero"`
}

// A Route says which runner a request is for, and which account and client sent it.
type Route struct {
	Runner  string      `json:"runner,omitempty"`
	Account api.Account `json:"account,omitzero"`
	// Client is the ID of one of the account's clients. Empty means an anonymous client, which
	// never leaves.
	Client string `json:"client,omitempty"`
	// Ticket is the revision of the placement that routed the call. See fleet/fence.go.
	Ticket uint64 `json:"ticket,omitempty"`
}

// A Reply answers the Request of the same ID.
type Reply struct {
	ID     uint64          `json:"id"`
	Result *api.Result     `json:"result,omitempty"`
	Answer *api.Answer     `json:"answer,omitempty"`
	Status *api.Status     `json:"status,omitempty"`
	Body   json.RawMessage `json:"body,omitempty"`
	Error  *api.Error      `json:"error,omitempty"`
}

// A Handler answers requests. It has every method of api.Service except Close.
type Handler func(context.Context, Request) (Reply, error)

// Run implements api.Service.
func (h Handler) Run(ctx context.Context, call api.Call) (*api.Result, error) {
	rep, err := h(ctx, Request{Run: &call})
	return required(rep.Result, err)
}

// Control implements api.Service.
func (h Handler) Control(ctx context.Context, control api.Control) (*api.Answer, error) {
	rep, err := h(ctx, Request{Control: &control})
	return required(rep.Answer, err)
}

// Status implements api.Service.
func (h Handler) Status(ctx context.Context) (*api.Status, error) {
	rep, err := h(ctx, Request{Status: true})
	return required(rep.Status, err)
}

// End implements api.Service.
func (h Handler) End(ctx context.Context, end api.End) error {
	_, err := h(ctx, Request{End: &end})
	return err
}

var errMalformed = &api.Error{
	Code:      api.CommandUncertain,
	Uncertain: true,
	Message:   "the runner's answer is not of the form that was asked for",
}

func required[T any](value *T, err error) (*T, error) {
	if value == nil && err == nil {
		return nil, errMalformed
	}
	return value, err
}

// ServiceHandler returns a Handler that passes requests to a service.
func ServiceHandler(service api.Service) Handler {
	return func(ctx context.Context, req Request) (rep Reply, err error) {
		switch {
		case req.Run != nil:
			rep.Result, err = service.Run(ctx, *req.Run)
		case req.Control != nil:
			rep.Answer, err = service.Control(ctx, *req.Control)
		case req.End != nil:
			err = service.End(ctx, *req.End)
		case req.Status:
			rep.Status, err = service.Status(ctx)
		default:
			return Unknown(ctx, req)
		}
		return rep, err
	}
}

// Unknown is the Handler that refuses every request. It ends a chain of handlers.
func Unknown(context.Context, Request) (Reply, error) {
	return Reply{}, api.Errorf(
		api.RunnerVersion,
		"the runner is of another version, and does not know this request. "+
			"Restart it with this wheelhouse: locally, run `wheelhouse stop`",
	)
}

// A Method names an RPC that is not part of api.Service. P is its argument, and R its result.
type Method[P, R any] string

// Call calls the method through a Handler.
func (m Method[P, R]) Call(ctx context.Context, h Handler, params P) (answer R, err error) {
	body, _ := json.Marshal(params) // plain data cannot fail
	rep, err := h(ctx, Request{Ask: string(m), Body: body})
	if err == nil && json.Unmarshal(rep.Body, &answer) != nil {
		err = errMalformed
	}
	return answer, err
}

// Handle returns a Handler that serves this method with do, and passes other requests to next.
func (m Method[P, R]) Handle(next Handler, do func(context.Context, Route, P) (R, error)) Handler {
	return func(ctx context.Context, req Request) (rep Reply, err error) {
		var params P
		if req.Ask != string(m) {
			return next(ctx, req)
		}
		if err := json.Unmarshal(req.Body, &params); err != nil {
			return rep, api.Errorf(api.InvalidArgument, "the request is malformed: %.200v", err)
		}
		answer, err := do(ctx, req.Route, params)
		if err == nil {
			rep.Body, err = json.Marshal(answer)
		}
		return rep, err
	}
}

// None is the argument or the result of a Method that has none.
type None struct{}
