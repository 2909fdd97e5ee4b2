package rpc

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"

	"wheelhouse/internal/api"
	"wheelhouse/internal/task"
	"wheelhouse/internal/wire"
)

// Answer serves requests on a connection until the connection or ctx ends. It then cancels the
// running calls, passes the reason to ended, and waits for the calls to return. A call with an
// operation ID is not cancelled, so that a repeat of it finds the outcome in its receipt.
func Answer(
	ctx context.Context,
	conn io.ReadWriteCloser,
	limits Limits,
	handle Handler,
	ended func(why error),
) {
	s := newStream(conn, limits)
	ctx, cancelAll := context.WithCancel(ctx)
	defer cancelAll()
	context.AfterFunc(ctx, s.Close)
	var (
		running task.Group
		cancels sync.Map // by request id
		slots   = make(chan struct{}, cmp.Or(limits.Calls, maxCallsInFlight))
	)
	defer running.Wait()
	for {
		var req Request
		if err := s.receive(&req); err != nil {
			s.Close()
			cancelAll()
			ended(err)
			return
		}
		if cancel, ok := cancels.Load(req.ID); ok && req.Cancel {
			cancel.(context.CancelFunc)()
		}
		if req.ID == 0 || req.Cancel {
			continue
		}
		select {
		case slots <- struct{}{}:
		default:
			s.reply(
				Reply{ID: req.ID},
				api.Errorf(
					api.RunnerBusy,
					"this client already has %d calls waiting. Let some finish first",
					cap(slots),
				),
			)
			continue
		}
		parent := ctx
		if req.Run != nil && req.Run.OperationID != "" {
			parent = context.WithoutCancel(ctx)
		}
		callCtx, cancel := context.WithCancel(parent)
		cancels.Store(req.ID, cancel)
		running.Go(func() {
			rep, err := callHandler(callCtx, handle, req)
			cancels.Delete(req.ID)
			cancel()
			rep.ID = req.ID
			s.reply(rep, err)
			<-slots
		})
	}
}

func callHandler(ctx context.Context, handle Handler, req Request) (_ Reply, err error) {
	defer api.Recover(&err) // one call must not end every session
	return handle(ctx, req)
}

// reply sends a reply. It ignores a broken connection, which Answer's read loop detects.
func (s *stream) reply(rep Reply, err error) {
	if err != nil {
		rep.Error = api.AsError(err, api.CommandFailed)
	}
	if err := s.send(context.Background(), rep); errors.Is(err, wire.ErrTooLarge) {
		_ = s.out.Send(
			Reply{
				ID: rep.ID,
				Error: api.Errorf(
					api.OutputLimit, "the call ran, but its result cannot be sent: %v", err,
				),
			},
			nil,
		)
	}
}
