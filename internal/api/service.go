// Package api defines the one interface between front ends and whatever runs
// their calls, with its requests, replies and error codes.
//
//	result, err := n.Run(ctx, api.Call{Session: api.SessionSpec{ID: "s"}, Code: "6 * 7"})
//
// The runner implements Node, the broker carries it over a socket, and the fleet over NATS. Every
// type here survives a JSON round trip, so a front end cannot tell which it has.
package api

import "context"

// A Service is one client's connection to a runner. It is safe for concurrent use.
type Service interface {
	// Run runs an agent's call after those already queued in its session. A call
	// that fails gives a Result with IsError; an error means that there is no result.
	Run(ctx context.Context, call Call) (*Result, error)
	// Control does what a person or an operator asks. It waits for no agent's call.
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
