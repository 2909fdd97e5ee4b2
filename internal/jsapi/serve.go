package jsapi

import (
	"encoding/json"

	"wheelhouse/internal/api"
	"wheelhouse/internal/command"
	"wheelhouse/internal/jsvm"
)

// A valueAndBytes is a result that reaches the cell as both JSON and bytes.
type valueAndBytes struct {
	value any
	data  []byte
}

// Serve implements jsvm.Host. It is called in the order of the cell's requests, and must not wait.
func (c *cell) Serve(request *jsvm.Request) {
	wanted := c.commands[request.Method]
	if wanted == nil {
		wanted = command.ForCells(request.Method)
	}
	if wanted == nil {
		reply(request, nil, command.Unsupported(request.Method))
		return
	}
	spec := wanted.Spec()
	var target command.Target
	if spec.Scope == command.BrowserScope || spec.Scope == command.TabScope {
		_ = json.Unmarshal(request.Params, &target) // a request that names no tab finds none
	}
	prepared := c.call.Prepare(wanted, target, request.Params, request.Data)

	// A command on the cell's own output runs at once, which keeps that output in order.
	if spec.Scope == command.CallScope {
		value, err := prepared.Run(c.ctx)
		if api.HasCode(err, api.OutputLimit) {
			c.stop(err)
		}
		reply(request, value, err)
		return
	}
	c.running.Go(func() {
		if spec.LargeReply {
			c.largeReplies <- struct{}{}
			defer func() { <-c.largeReplies }()
		}
		value, err := prepared.Run(c.ctx)
		if c.ctx.Err() == nil { // a cell that is being stopped must not take this for the command's own failure
			reply(request, value, err)
		}
	})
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
	case valueAndBytes:
		request.Reply(value.value, value.data, nil)
	default:
		request.Reply(value, nil, nil)
	}
}
