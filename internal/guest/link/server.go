package link

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"wheelhouse/internal/api"
	"wheelhouse/internal/wire"
)

// A Server is the guest's end: its handlers, by op.
type Server map[string]func(ctx context.Context, body json.RawMessage, data []byte) (any, []byte, error)

// HandleData sets the handler of an op that takes or gives bytes.
func HandleData[P, R any](
	s Server, op Op[P, R], handle func(context.Context, P, []byte) (R, []byte, error),
) {
	s[string(op)] = func(ctx context.Context, body json.RawMessage, data []byte) (any, []byte, error) {
		var params P
		if err := json.Unmarshal(body, &params); err != nil {
			return nil, nil, err
		}
		return handle(ctx, params, data)
	}
}

// Handle sets the handler of any other op.
func Handle[P, R any](s Server, op Op[P, R], handle func(context.Context, P) (R, error)) {
	HandleData(s, op, func(ctx context.Context, params P, _ []byte) (R, []byte, error) {
		reply, err := handle(ctx, params)
		return reply, nil, err
	})
}

// Serve answers calls until the input ends, then cancels those that are running and waits for them.
func (s Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	if _, err := fmt.Fprintf(out, "%s%d\n", magic, Version); err != nil {
		return err
	}
	conn := wire.New(in, out, maxFrameBytes)
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	var cancels sync.Map // by id
	defer running.Wait()
	defer stop()
	for {
		var h header
		data, err := conn.Receive(&h)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if h.Cancel {
			if cancel, ok := cancels.Load(h.ID); ok {
				cancel.(context.CancelFunc)()
			}
			continue
		}
		callCtx, cancel := context.WithCancel(ctx)
		cancels.Store(h.ID, cancel)
		running.Go(func() {
			defer cancel()
			defer cancels.Delete(h.ID)
			answer, data := s.answer(callCtx, h, data)
			err := conn.Send(answer, data)
			if errors.Is(err, wire.ErrTooLarge) { // any other failure also ends the read loop
				_ = conn.Send(header{ID: h.ID, Error: api.AsError(err, api.ActionFailed)}, nil)
			}
		})
	}
}

func (s Server) answer(ctx context.Context, call header, data []byte) (header, []byte) {
	var reply any = None{}
	var err error
	if handle := s[call.Op]; handle != nil {
		reply, data, err = handle(ctx, call.Body, data)
	} else if call.Op != string(Ping) {
		err = api.Errorf(
			api.GuestVersion, "the guest cannot do %s. Install a later wheelhouse there", call.Op,
		)
	}
	if err != nil {
		return header{ID: call.ID, Error: api.AsError(err, api.ActionFailed)}, nil
	}
	body, _ := json.Marshal(reply) // plain data cannot fail
	return header{ID: call.ID, Body: body}, data
}
