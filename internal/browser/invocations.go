package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/task"
	"wheelhouse/internal/textutil"
)

// An invocation is one call of a handler's function. It always ends: with the engine's answer, with a
// failure, or at its time limit.

const (
	// invocationTimeout is how long a handler has to answer. The time of route.fetch() does not count.
	invocationTimeout = 20 * time.Second
	// maxInvocationTime bounds an invocation with all its fetches.
	maxInvocationTime = 2 * time.Minute
	maxInvocations    = 1000
)

// An Invocation is the value of the "invoke" event that an engine gets.
type Invocation struct {
	ID string `json:"id"`
	// Handler is the Number of its HandlerSpec.
	Handler int     `json:"handler"`
	Browser string  `json:"browser"`
	Tab     TabInfo `json:"tab"`
	// Request is set for a route, and Frame for an exposed function.
	Request *Request   `json:"request,omitempty"`
	Frame   *FrameInfo `json:"frame,omitempty"`
	// Data is what the page sent to an exposed function, or about a new WebSocket.
	Data json.RawMessage `json:"data,omitempty"`
}

// An Answer ends an invocation.
type Answer struct {
	ID string `json:"id"`
	// Action is "done", "failed" or "skip", which is for a URL that the handler does not want. A route
	// can also answer "fulfill", "continue", "fallback" or "abort".
	Action string `json:"action"`
	// Reason is what a handler threw, or one of driver.AbortReasons.
	Reason string `json:"reason,omitempty"`
	// Value is what an exposed function returned or threw, in the encoding of injected/codec.ts.
	Value    json.RawMessage        `json:"value,omitempty"`
	Changes  *driver.RequestChanges `json:"changes,omitempty"`
	Response *driver.MockResponse   `json:"response,omitempty"`
}

// An invocation's fields are guarded by its context's mutex.
type invocation struct {
	id      string
	handler *handler
	tab     *Tab
	// subject says what the call is about, such as a request. It may be empty.
	subject string
	// onAnswer is called once, under the mutex. That of a route returns the command that answers the request.
	onAnswer func(Answer) driver.Pending
	// held is the request of a route.
	held *heldRequest

	began time.Time
	timer *time.Timer
	// life ends with the invocation.
	life context.Context
	end  context.CancelFunc
}

// invokeLocked calls a handler. If that is not possible, the invocation fails at once.
func (t *Tab) invokeLocked(in *invocation, details Invocation) {
	c := t.context
	in.id = c.set.NextID("i")
	in.tab = t
	in.began = time.Now()
	in.life, in.end = context.WithTimeout(c.life, maxInvocationTime)
	in.timer = time.AfterFunc(invocationTimeout, func() {
		task.Run(func() {
			c.update(
				func() { c.failInvocationLocked(in, "it gave no answer within "+formatDuration(invocationTimeout)) },
			)
		})
	})
	c.invocations[in.id] = in

	details.ID, details.Handler, details.Browser, details.Tab = in.id, in.handler.Number, c.ID, t.infoLocked()
	switch {
	case in.handler.isLost:
		c.failInvocationLocked(in, "it was lost with its cell. "+strings.TrimSuffix(in.handler.adviceOnceLost(), "."))
	case len(c.invocations) > maxInvocations || !in.handler.engine.Send(Event{Tab: t.ID, Kind: "invoke", Value: details}):
		c.failInvocationLocked(in, fmt.Sprintf("%d calls were waiting already", maxInvocations))
	}
}

// takeInvocationLocked ends an invocation, and reports whether it was still running.
func (c *Context) takeInvocationLocked(in *invocation) bool {
	if c.invocations[in.id] != in {
		return false
	}
	delete(c.invocations, in.id)
	in.timer.Stop()
	in.end()
	return true
}

// failInvocationLocked fails what waits for a handler, and tells the agent why.
func (c *Context) failInvocationLocked(in *invocation, why string) {
	if c.invocations[in.id] == in && !in.handler.isQuiet {
		failed := noticef("%s failed%s: %s.", in.handler, in.subject, textutil.Ellipsize(why, 1000))
		failed.key = stateKey{"failed", in.handler}
		c.addNoticeLocked(failed)
	}
	c.endInvocationLocked(in, why)
}

// endInvocationLocked is failInvocationLocked with no notice.
func (c *Context) endInvocationLocked(in *invocation, why string) {
	if c.takeInvocationLocked(in) {
		forget(in.onAnswer(Answer{Action: "failed", Reason: why}))
	}
}

func forget(command driver.Pending) {
	if command != nil {
		command.Forget()
	}
}

func (c *Context) endInvocationsLocked(isChosen func(*invocation) bool, why string) {
	for _, in := range c.invocations {
		if isChosen(in) {
			c.endInvocationLocked(in, why)
		}
	}
}

func (c *Context) isAnyRunningLocked(isChosen func(*handler) bool) bool {
	for _, in := range c.invocations {
		if isChosen(in.handler) {
			return true
		}
	}
	return false
}

// Answer ends one of an engine's invocations. It ignores an answer that comes too late.
func (c *Context) Answer(call Call, from Engine, answer Answer) error {
	var in *invocation
	var sent driver.Pending
	var err error
	c.update(func() {
		in = c.invocations[answer.ID]
		if in == nil || in.handler.engine != from {
			return
		}
		if err = answer.check(in); err != nil {
			c.failInvocationLocked(in, err.Error())
		} else if answer.Action == "failed" && answer.Value == nil {
			c.failInvocationLocked(in, answer.Reason)
		} else if c.takeInvocationLocked(in) {
			if answer.Action == "failed" {
				c.addNoticeLocked(
					notice{
						key:  stateKey{"failed", in.handler},
						text: noticef("%s failed: %.1000s.", in.handler, answer.Reason).text,
					},
				)
			}
			sent = in.onAnswer(answer)
		}
	})
	if sent == nil {
		return err
	}
	if err = refusalOf(call, sent); err != nil {
		in.held.paused.Abort("failed").Forget()
	}
	return err
}

// withTimeoutSuspended runs work for an invocation. Meanwhile invocationTimeout does not apply, though
// maxInvocationTime does. The call that work gets ends with the invocation.
func (c *Context) withTimeoutSuspended(call Call, from Engine, id string, work func(Call, *invocation) error) error {
	in := locked(c, func() *invocation { return c.invocations[id] })
	if in == nil || in.handler.engine != from {
		return api.Errorf(api.ExecutionError, "that route has been answered already, or its page has gone")
	}
	in.timer.Reset(maxInvocationTime - time.Since(in.began))
	defer func() { in.timer.Reset(min(invocationTimeout, maxInvocationTime-time.Since(in.began))) }()
	ctx, cancel := context.WithCancel(call)
	defer cancel()
	defer context.AfterFunc(in.life, cancel)()
	return work(call.WithContext(ctx), in)
}

// stopHandlersForPersonLocked ends all that the agent's handlers are doing.
func (c *Context) stopHandlersForPersonLocked() {
	c.endInvocationsLocked(func(*invocation) bool { return true }, "a person took control")
	c.closeRoutedSocketsLocked(func(s *routedSocket) bool { return s.handler != nil })
	for _, t := range c.tabs {
		for _, held := range slices.Clone(t.heldRequests) {
			held.abortLocked("aborted").Forget()
		}
	}
}
