package desktop

import (
	"context"
	"errors"
	"fmt"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/guest/link"
)

// A Screen is a handle to a running desktop, valid for one request.
type Screen struct {
	// Epoch increases at each restart and takeover. Anything observed in an earlier epoch is stale.
	Epoch uint64
	// Holder is the ID by which the guest knows the session's lease.
	Holder string

	guest *guest
	ctx   context.Context
}

// Context returns the request's context.
func (s *Screen) Context() context.Context { return s.ctx }

// NoTree returns why the desktop has no accessibility trees, or "" if it has them.
func (s *Screen) NoTree() string { return fmt.Sprintf("%.300s", s.guest.info.NoTree) }

// Ask sends a request to the guest, and waits up to requestTimeout for the reply.
func Ask[P, R any](s *Screen, op link.Op[P, R], params P) (R, error) {
	reply, _, err := exchange(s, requestTimeout, op, params, nil)
	return reply, err
}

var errRequestTimeout = &api.Error{
	Code:      api.AppTimeout,
	Uncertain: true,
	Message:   "the desktop took too long over the request, which was stopped. Look at what it did before repeating it",
}

// exchange sends a request with data, and turns the link's failures into errors for the agent.
func exchange[P, R any](
	s *Screen, limit time.Duration, op link.Op[P, R], params P, data []byte,
) (R, []byte, error) {
	ctx, cancel := context.WithTimeoutCause(s.ctx, limit, errRequestTimeout)
	defer cancel()
	reply, data, err := link.Call(ctx, s.guest.client, op, params, data)
	switch {
	case errors.Is(err, link.ErrUnconfirmed) && s.ctx.Err() != nil:
		if s.guest.desktop.hasOneLease() {
			s.guest.client.Close("it did not confirm that a cancelled request had stopped")
		}
		return reply, nil, &api.Error{
			Code:      api.CancelUncertain,
			Uncertain: true,
			Message:   "the desktop did not confirm that the request has stopped, so it may still be running",
		}
	case errors.Is(err, link.ErrUnconfirmed):
		s.guest.client.Close("it left a request unanswered for too long")
		err = s.guest.client.Err()
	}
	if lost, isLost := errors.AsType[*link.Lost](err); isLost {
		err = &api.Error{
			Code:      api.ComputerUnavailable,
			Uncertain: true,
			Message: "the desktop was lost, because " + lost.Why +
				". The request may or may not have had its effect. " +
				"The next call starts a new desktop, with the same workspace",
		}
	}
	return reply, data, err
}

func (d *desktop) hasOneLease() bool {
	d.pool.mu.Lock()
	defer d.pool.mu.Unlock()
	return len(d.leases) <= 1
}
