package jsapi

import (
	"context"
	"encoding/json"

	"wheelhouse/internal/api"
	"wheelhouse/internal/command"
	"wheelhouse/internal/jsvm"
)

var errAborted = api.Errorf(api.Cancelled, "the call was aborted by its signal")

// serve runs a request of an engine. It is called in the order of the requests, and must not wait.
func (c *cell) serve(request *jsvm.Request, from *engine) {
	wanted := c.commands[request.Method]
	if wanted == nil {
		wanted = command.ForCells(request.Method)
	}
	if wanted == nil {
		reply(request, nil, command.Unsupported(request.Method))
		return
	}
	spec := wanted.Spec()
	prepared := c.call.Prepare(wanted, targetOf(wanted, request), request.Params, request.Data)

	// A command on the cell's own output runs at once, which keeps that output in order.
	if spec.Scope == command.CallScope {
		value, err := prepared.Run(c.ctx)
		if api.HasCode(err, api.OutputLimit) {
			c.stop(err)
		}
		reply(request, value, err)
		return
	}
	ctx, cancel := context.WithCancelCause(c.ctx)
	key := requestKey{from, request.ID}
	c.cancels.Store(key, cancel)
	c.running.Go(func() {
		defer cancel(nil)
		defer c.cancels.Delete(key)
		release, err := c.largeReplies.acquireFor(ctx, wanted)
		defer release()
		var value any
		if err == nil {
			value, err = prepared.Run(ctx)
		}
		if c.ctx.Err() == nil { // a cell that is being stopped must not take this for the command's own failure
			reply(request, value, err)
		}
	})
}

// A requestKey names a request. Each engine numbers its own.
type requestKey struct {
	engine *engine
	id     int
}

// A replySemaphore has one element for each large reply that has not been written.
type replySemaphore chan struct{}

// acquireFor waits for a free place in the semaphore if the command has a large reply. It fails only when ctx ends.
func (s replySemaphore) acquireFor(ctx context.Context, wanted command.Command) (release func(), err error) {
	if !wanted.Spec().LargeReply {
		return func() {}, nil
	}
	select {
	case s <- struct{}{}:
		return func() { <-s }, nil
	case <-ctx.Done():
		return func() {}, context.Cause(ctx)
	}
}

func targetOf(wanted command.Command, request *jsvm.Request) (target command.Target) {
	if scope := wanted.Spec().Scope; scope == command.BrowserScope || scope == command.TabScope {
		_ = json.Unmarshal(request.Params, &target) // a request that names no tab finds none
	}
	return target
}

// abort stops the command of a request whose AbortSignal has fired.
func (c *cell) abort(requestID int) error {
	if cancel, isRunning := c.cancels.Load(requestKey{c.engine, requestID}); isRunning {
		cancel.(context.CancelCauseFunc)(errAborted)
	}
	return nil
}

func reply(request *jsvm.Request, value any, err error) {
	if err != nil {
		request.Reply(nil, nil, api.AsError(err, api.CommandFailed))
		return
	}
	switch value := value.(type) {
	case command.None:
		request.Reply(nil, nil, nil)
	case command.Bytes:
		request.Reply(nil, value, nil)
	case command.ValueAndBytes:
		request.Reply(value.Value, value.Data, nil)
	default:
		request.Reply(value, nil, nil)
	}
}
