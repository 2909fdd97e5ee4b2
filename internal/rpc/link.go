package rpc

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"wheelhouse/internal/api"
	"wheelhouse/internal/task"
	"wheelhouse/internal/wire"
)

// ErrNotSent reports a request that was not completely sent, and so did not run.
var ErrNotSent = api.Errorf(
	api.RunnerOffline, "the runner went away before it got the call, so nothing ran. Try again",
)

// A Link is the calling end of one connection. It matches replies to the calls that wait for them.
type Link struct {
	stream *stream
	// errUnanswered is the failure of a call that was sent and never answered.
	errUnanswered error
	lost          chan struct{}
	// frozen is set if the link was closed because the runner stopped answering.
	frozen  atomic.Bool
	pending wire.Pending[Reply]
}

// NewLink takes ownership of a connection, and starts reading replies from it.
func NewLink(conn io.ReadWriteCloser, limits Limits) *Link {
	l := &Link{stream: newStream(conn, limits), lost: make(chan struct{})}
	l.errUnanswered = &api.Error{
		Code:      api.CommandUncertain,
		Uncertain: true,
		Message: "the runner stopped before it answered, so the call may " +
			"or may not have had its effect. Its tabs and store are gone, and the next call starts a new runner. " +
			"Check before repeating anything",
	}
	if limits.SilenceTimeout > 0 {
		l.errUnanswered = &api.Error{
			Code:      api.CommandUncertain,
			Uncertain: true,
			Message: "the way to the runner was lost before it answered, so the call may " +
				"or may not have had its effect. It was not repeated. " +
				"Check before repeating it; with the same operation id it never runs twice",
		}
	}
	task.Go(l.read)
	return l
}

func (l *Link) read() {
	defer close(l.lost)
	defer l.stream.Close()
	for {
		var rep Reply
		if err := l.stream.receive(&rep); err != nil {
			return
		}
		l.pending.Answer(rep.ID, rep) // the call may have been cancelled
	}
}

// Lost returns a channel that is closed when the connection has ended.
func (l *Link) Lost() <-chan struct{} { return l.lost }

func (l *Link) isLost() bool {
	select {
	case <-l.lost:
		return true
	default:
		return false
	}
}

// Close ends the connection.
func (l *Link) Close() {
	l.stream.Close()
	<-l.lost
}

// Call is a Handler. It sends a request at most once.
func (l *Link) Call(ctx context.Context, req Request) (rep Reply, err error) {
	if ctx.Err() != nil {
		return rep, context.Cause(ctx)
	}
	id, answered := l.pending.Add()
	defer l.pending.Forget(id)
	req.ID = id

	if err := l.stream.send(ctx, req); errors.Is(err, wire.ErrTooLarge) {
		return rep, api.Errorf(api.PayloadLimit, "nothing ran: %v", err)
	} else if err != nil && errors.Is(err, ctx.Err()) {
		return rep, context.Cause(ctx)
	} else if err != nil {
		l.Close()
		return rep, ErrNotSent
	}
	select {
	case rep = <-answered:
	case <-ctx.Done():
		// Losing the connection also cancels the call.
		_ = l.stream.out.Send(Request{ID: req.ID, Cancel: true}, nil)
		return rep, context.Cause(ctx)
	case <-l.lost:
		if len(answered) == 0 {
			return rep, l.errUnanswered
		}
		rep = <-answered
	}
	if rep.Error != nil {
		return rep, rep.Error
	}
	return rep, nil
}
