package command

import (
	"context"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/approval"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/control"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/files"
	"wheelhouse/internal/policy"
	"wheelhouse/internal/queue"
	"wheelhouse/internal/secrets"
)

// An Env is the part of a session that one call may use.
type Env struct {
	Browsers *browser.Set
	// NoBrowser, if set, is why the call may not use a browser.
	NoBrowser error
	// Desktop is nil if NoDesktop says why the call has none.
	Desktop   *desktop.CallHandle
	NoDesktop error
	// IsManaged is set under the managed policy.
	IsManaged bool
	// Files is nil for a person and for a recording.
	Files        *files.View
	MaxFileBytes int64
	// Exports, if set, takes the files that the call exports, which then do not go to the workspace.
	Exports *[]api.Attachment
	// Secrets and Approvals are the session's.
	Secrets   *secrets.Set
	Approvals *approval.Queue
}

// FeaturesOf returns what a browser and the session's policy together allow.
func (e *Env) FeaturesOf(c *browser.Context) policy.Features {
	return policy.FeaturesOf(policy.Browser{
		IsOurs:       c.Kind.IsOurs(),
		HasHistory:   c.Kind == driver.Extension,
		HasOwnWindow: c.Kind == driver.Window,
	}, e.IsManaged)
}

// CallOptions say who makes a call, and what it may use.
type CallOptions struct {
	Env
	Actor api.Actor
	Gate  control.Gate
	Hooks []Hook
	// Order, if set, is the queue of Input commands that the call shares with other calls.
	Order *queue.Keyed[string]

	// These describe an agent's call. TurnID is the client's name for the turn, if it gave one.
	Title, TurnID string
	IsSubagent    bool
	// Tool is empty for a cell. Code is the cell's, or the tool's arguments.
	Tool, Code string
}

// A Call is one request from outside, which runs any number of commands. It is safe for concurrent use.
type Call struct {
	CallOptions
	// browserCall owns the notices that the call's commands cause.
	browserCall browser.Call
	// Result is what an agent's call gave. It is set before End, unless the call panicked.
	Result *api.Result
}

// BeginCall starts a call, and tells its hooks. The caller must End it.
func BeginCall(options CallOptions) *Call {
	if options.Order == nil {
		options.Order = &queue.Keyed[string]{}
	}
	call := &Call{CallOptions: options, browserCall: browser.NewCall(context.Background(), options.Actor)}
	for _, hook := range call.Hooks {
		hook.BeforeCall(call)
	}
	return call
}

// AddHook adds a hook for the call's commands. No command may have started yet.
func (c *Call) AddHook(hook Hook) { c.Hooks = append(slices.Clip(c.Hooks), hook) }

// End tells the hooks that the call is over, and whether it failed.
func (c *Call) End(failed bool) {
	c.browserCall.End()
	for _, hook := range slices.Backward(c.Hooks) {
		hook.AfterCall(c, failed)
	}
}

// A Hook sees every call and every command of a session, whoever makes them. Its methods may be called
// from several goroutines at once.
type Hook interface {
	BeforeCall(*Call)
	AfterCall(call *Call, failed bool)
	// BeforeCommand is called once a command has passed the gate, and its browser and tab have been
	// found. If it returns an error, the command fails with that error, and does not run.
	BeforeCommand(*Request) error
	// AfterCommand is called for every command that has passed the gate, even one that did not run.
	AfterCommand(r *Request, err error)
}

// NopHook is a Hook that does nothing. A hook embeds it, and adds the methods that it needs.
type NopHook struct{}

// BeforeCall implements Hook.
func (NopHook) BeforeCall(*Call) {}

// AfterCall implements Hook.
func (NopHook) AfterCall(*Call, bool) {}

// BeforeCommand implements Hook.
func (NopHook) BeforeCommand(*Request) error { return nil }

// AfterCommand implements Hook.
func (NopHook) AfterCommand(*Request, error) {}

// Notices are what an agent's result tells it besides what it asked for.
type Notices struct {
	Handbacks        []control.Handback
	Browser, Desktop []string
}

// WillBeRead reports whether a model may be told about the session in the result of an agent's call.
// It may not if the call has no access, or was cancelled by a client that is no longer waiting.
func (c *Call) WillBeRead(ctx context.Context) bool {
	hasAccess := c.NoBrowser == nil || c.Desktop != nil
	return hasAccess && (ctx.Err() == nil || api.HasCode(context.Cause(ctx), api.Timeout))
}

// TakeNotices returns the notices for the result of an agent's call. Those of the browser, and the
// handbacks, are left for a later call if this result will not be read, or if leaveForOthers is set.
func (c *Call) TakeNotices(ctx context.Context, grant *control.Grant, leaveForOthers bool) (notices Notices) {
	if c.Desktop != nil {
		notices.Desktop = c.Desktop.Notices()
	}
	if c.WillBeRead(ctx) && !leaveForOthers {
		notices.Handbacks = grant.TakeHandbacks()
		grant.UnlessPaused(func() { notices.Browser = c.Browsers.TakeNotices(c.browserCall) })
		notices.Browser = append(c.Approvals.TakeNotices(), notices.Browser...) // a limit cuts the last ones
	}
	return notices
}
