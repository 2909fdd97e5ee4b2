package mcpserver

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"wheelhouse/internal/api"
	"wheelhouse/internal/task"
)

// From 2026-07-28, a server asks by answering a call with its forms, and the client repeats the call with the
// answers. The call goes on meanwhile, and the repeat resumes the wait for it. A repeat never runs anything.

const (
	// maxSuspended bounds the calls of this process that wait for a repeat. Any more are left to the panel.
	maxSuspended = 256
	// suspendedLifetime is as long as an approval lasts.
	suspendedLifetime = 10 * time.Minute
	// maxRounds is fewer than the 10 repeats after which the Go SDK's client gives up.
	maxRounds = 8
)

// A resumableCall is a call that goes on while its client shows forms. One request at a time uses it.
type resumableCall struct {
	cancel context.CancelFunc
	// result and err are set before done is closed.
	done   chan struct{}
	result *api.Result
	err    error
	// asked has the ids of the approvals that have had a form.
	asked  map[string]bool
	rounds int
}

// suspendedCalls has the calls that wait for a repeat. Their keys are random, and only their clients know them.
type suspendedCalls struct {
	mu    sync.Mutex
	byKey map[string]*resumableCall
}

// suspended is shared, because over HTTP each request has a server of its own.
var suspended = suspendedCalls{byKey: map[string]*resumableCall{}}

// add suspends a call, and returns the key that resumes it, or "" if there is no room.
func (s *suspendedCalls) add(call *resumableCall) (key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.byKey) >= maxSuspended {
		return ""
	}
	key = rand.Text()
	s.byKey[key] = call
	time.AfterFunc(suspendedLifetime, func() { s.take(key) })
	return key
}

// take removes and returns the call with that key, or nil if there is none.
func (s *suspendedCalls) take(key string) *resumableCall {
	s.mu.Lock()
	defer s.mu.Unlock()
	call := s.byKey[key]
	delete(s.byKey, key)
	return call
}

var errResultElsewhere = &api.Error{
	Code:      api.ResultUnavailable,
	Uncertain: true,
	Message: "the user's answer was passed on, but this server does not have the call that asked for it, which was " +
		"not run again. Get the answer with await agent.human.wait(), and look at the page",
}

// runResumably starts or resumes a call. It returns either the call's outcome, or forms for the client.
func (s *server) runResumably(
	ctx context.Context, req *mcp.CallToolRequest, call api.Call,
) (_ *api.Result, forms *mcp.CallToolResult, _ error) {
	approvals := s.approvalsOf(call)
	var running *resumableCall
	if key := req.Params.RequestState; key == "" {
		running = s.startResumable(ctx, call)
	} else {
		for id, response := range req.Params.InputResponses {
			form, _ := response.(*mcp.ElicitResult)
			approvals.answer(ctx, id, form)
		}
		if running = suspended.take(key); running == nil {
			return nil, nil, errResultElsewhere
		}
	}

	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	task.Go(func() {
		defer stopReading()
		select {
		case <-running.done:
		case <-reading.Done():
		}
	})
	approvals.watch(reading, func(pending []api.Approval) bool {
		forms = running.suspendFor(pending)
		return forms == nil
	})
	if forms != nil {
		return nil, forms, nil
	}
	if ctx.Err() != nil {
		running.cancel()
	}
	<-running.done
	if ctx.Err() == nil && running.err == nil && running.result.HasApprovals {
		list, _ := approvals.pending(ctx, 0) // the panel can still answer
		if forms := running.suspendFor(list.Approvals); forms != nil {
			return nil, forms, nil
		}
	}
	return running.result, nil, running.err
}

func (s *server) startResumable(ctx context.Context, call api.Call) *resumableCall {
	running := &resumableCall{done: make(chan struct{}), asked: map[string]bool{}}
	ctx, running.cancel = context.WithCancel(context.WithoutCancel(ctx))
	task.Go(func() {
		defer close(running.done)
		defer running.cancel()
		defer api.Recover(&running.err)
		if s.ordered != nil {
			defer context.AfterFunc(s.clientCtx, running.cancel)()
		}
		running.result, running.err = s.service.Run(ctx, call)
	})
	return running
}

// suspendFor returns the forms of the approvals that have had none. If there are any, the call is suspended.
func (c *resumableCall) suspendFor(pending []api.Approval) *mcp.CallToolResult {
	forms := mcp.InputRequestMap{}
	for _, approval := range pending {
		if !c.asked[approval.ID] {
			c.asked[approval.ID], forms[approval.ID] = true, formFor(approval)
		}
	}
	if len(forms) == 0 || c.rounds == maxRounds {
		return nil
	}
	c.rounds++
	key := suspended.add(c)
	if key == "" {
		return nil
	}
	return &mcp.CallToolResult{InputRequests: forms, RequestState: key}
}
