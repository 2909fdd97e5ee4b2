// Package api defines the one interface between front ends and whatever runs their calls, with its
// requests, results and error codes.
//
//	result, err := service.Run(ctx, api.Call{Session: api.SessionSpec{ID: "s"}, Code: "6 * 7"})
//	listing, err := api.OperatorOf(service).List(ctx)
//
// Package runner implements Service. Package rpc carries it over a socket, and package fleet over NATS.
// Every type here survives a round trip through JSON, so a front end cannot tell which of them it has.
package api

import "context"

// A Service is one client's connection to a runner. It is safe for concurrent use.
type Service interface {
	// Run runs an agent's call after those already queued in its session. A call
	// that fails gives a Result with IsError; an error means that there is no result.
	Run(ctx context.Context, call Call) (*Result, error)
	// Control carries the requests of an Operator. Use it through OperatorOf.
	Control(ctx context.Context, control Control) (*Answer, error)
	// Status describes the runner and its sessions.
	Status(ctx context.Context) (*Status, error)
	// End ends a session's turn, or the session.
	End(ctx context.Context, end End) error
	// Close says that the client has left, and cancels its calls.
	Close() error
}

// End asks for the end of a session's turn.
type End struct {
	Session string `json:"session"`
	// Close ends the session too.
	Close bool `json:"close,omitempty"`
	// ByAgent has it refused while the session is paused for a person.
	ByAgent bool `json:"byAgent,omitempty"`
	// Why is the reason for closing, if it is not that the user asked.
	Why string `json:"why,omitempty"`
}
