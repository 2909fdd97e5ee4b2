package broker

import (
	"context"
	"encoding/json"

	"wheelhouse/internal/node"
)

// A Request is a call of one of Node's methods, a question beside those, or the cancellation of an earlier one.
// Fields may be added, but never changed: the machines of a fleet are not upgraded at once.
type Request struct {
	// ID is zero in a request that only shows that its sender is alive.
	ID      uint64        `json:"id"`
	Run     *node.Call    `json:"run,omitempty"`
	End     *node.End     `json:"end,omitempty"`
	Control *node.Control `json:"control,omitempty"`
	Status  bool          `json:"status,omitempty"`
	Cancel  bool          `json:"cancel,omitempty"`
	// Ask names a Question, whose argument is Body.
	Ask  string          `json:"ask,omitempty"`
	Body json.RawMessage `json:"body,omitempty"`
	// Route is set within a fleet.
	Route Route `json:"route,omitzero"`
}

// A Route says which runner a request is for, and whose it is.
type Route struct {
	Runner  string       `json:"runner,omitempty"`
	Account node.Account `json:"account,omitzero"`
	// Client tells apart the connections of an account. Empty is one that never leaves.
	Client string `json:"client,omitempty"`
	// Ticket is the revision of the placement that sent a call there.
	Ticket uint64 `json:"ticket,omitempty"`
}

// A Reply answers the Request of the same ID.
type Reply struct {
	ID     uint64          `json:"id"`
	Result *node.Result    `json:"result,omitempty"`
	Answer *node.Answer    `json:"answer,omitempty"`
	Status *node.Status    `json:"status,omitempty"`
	Body   json.RawMessage `json:"body,omitempty"`
	Error  *node.Error     `json:"error,omitempty"`
}

// A Handler answers requests. Its methods are those of a node.Node, but for Close.
type Handler func(context.Context, Request) (Reply, error)

// Run implements node.Node.
func (h Handler) Run(ctx context.Context, call node.Call) (*node.Result, error) {
	rep, err := h(ctx, Request{Run: &call})
	return required(rep.Result, err)
}

// Control implements node.Node.
func (h Handler) Control(ctx context.Context, control node.Control) (*node.Answer, error) {
	rep, err := h(ctx, Request{Control: &control})
	return required(rep.Answer, err)
}

// Status implements node.Node.
func (h Handler) Status(ctx context.Context) (*node.Status, error) {
	rep, err := h(ctx, Request{Status: true})
	return required(rep.Status, err)
}

// End implements node.Node.
func (h Handler) End(ctx context.Context, end node.End) error {
	_, err := h(ctx, Request{End: &end})
	return err
}

var errMalformed = &node.Error{Code: node.CommandUncertain, Uncertain: true, Message: "the runner's answer is not of the form that was asked for"}

func required[T any](value *T, err error) (*T, error) {
	if value == nil && err == nil {
		return nil, errMalformed
	}
	return value, err
}

// Serving returns the Handler that calls a Node.
func Serving(n node.Node) Handler {
	return func(ctx context.Context, req Request) (rep Reply, err error) {
		switch {
		case req.Run != nil:
			rep.Result, err = n.Run(ctx, *req.Run)
		case req.Control != nil:
			rep.Answer, err = n.Control(ctx, *req.Control)
		case req.End != nil:
			err = n.End(ctx, *req.End)
		case req.Status:
			rep.Status, err = n.Status(ctx)
		default:
			return Unknown(ctx, req)
		}
		return rep, err
	}
}

// Unknown is the Handler that knows no request.
func Unknown(context.Context, Request) (Reply, error) {
	return Reply{}, node.Errorf(node.RunnerVersion, "the runner is of another version, and does not know this request. Restart it with this wheelhouse: locally, run `wheelhouse stop`")
}

// A Question is a request beside Node's, with the types of its argument and its answer.
type Question[P, R any] string

// Ask puts the question to a Handler.
func (q Question[P, R]) Ask(ctx context.Context, h Handler, params P) (answer R, err error) {
	body, _ := json.Marshal(params) // plain data cannot fail
	rep, err := h(ctx, Request{Ask: string(q), Body: body})
	if err == nil && json.Unmarshal(rep.Body, &answer) != nil {
		err = errMalformed
	}
	return answer, err
}

// Answer returns a Handler that answers the question with do, and leaves all else to next.
func (q Question[P, R]) Answer(next Handler, do func(context.Context, Route, P) (R, error)) Handler {
	return func(ctx context.Context, req Request) (rep Reply, err error) {
		var params P
		if req.Ask != string(q) {
			return next(ctx, req)
		} else if err := json.Unmarshal(req.Body, &params); err != nil {
			return rep, node.Errorf(node.InvalidArgument, "the request is malformed: %.200v", err)
		}
		answer, err := do(ctx, req.Route, params)
		if err == nil {
			rep.Body, err = json.Marshal(answer)
		}
		return rep, err
	}
}

// None is the argument or the answer of a Question that has none.
type None struct{}
