package desktop

import (
	"context"
	"errors"
	"fmt"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/guest/link"
)

// A Screen is a running desktop, for the length of one request.
type Screen struct {
	// Epoch differs from that of anything seen before a restart or a takeover.
	Epoch uint64
	// Holder is what the guest knows the session by.
	Holder string

	guest *guest
	ctx   context.Context
}

// Context is that of the request.
func (k *Screen) Context() context.Context { return k.ctx }

// NoTree says why the desktop has no accessibility trees, if it has none.
func (k *Screen) NoTree() string { return fmt.Sprintf("%.300s", k.guest.info.NoTree) }

// Ask makes a request of the guest.
func Ask[P, R any](k *Screen, op link.Op[P, R], params P) (R, error) {
	reply, _, err := exchange(k, opTime, op, params, nil)
	return reply, err
}

var errSlow = &api.Error{
	Code:      api.AppTimeout,
	Uncertain: true,
	Message:   "the desktop took too long over the request, which was stopped. Look at what it did before repeating it",
}

func exchange[P, R any](k *Screen, limit time.Duration, op link.Op[P, R], params P, data []byte) (R, []byte, error) {
	ctx, cancel := context.WithTimeoutCause(k.ctx, limit, errSlow)
	defer cancel()
	reply, data, err := link.Call(ctx, k.guest.client, op, params, data)
	switch {
	case errors.Is(err, link.ErrUnconfirmed) && k.ctx.Err() != nil:
		if k.guest.desktop.isAlone() {
			k.guest.client.Close("it did not confirm that a cancelled request had stopped")
		}
		return reply, nil, &api.Error{
			Code:      api.CancelUncertain,
			Uncertain: true,
			Message:   "the desktop did not confirm that the request has stopped, so it may still be running",
		}
	case errors.Is(err, link.ErrUnconfirmed):
		k.guest.client.Close("it left a request unanswered for too long")
		err = k.guest.client.Err()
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

func (d *desktop) isAlone() bool {
	d.pool.mu.Lock()
	defer d.pool.mu.Unlock()
	return len(d.holders) <= 1
}
