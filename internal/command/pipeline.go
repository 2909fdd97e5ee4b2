package command

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/queue"
)

// navigationGrace is how long a command that navigates waits for the input before it.
const navigationGrace = 500 * time.Millisecond

// A Target says which browser and tab a command is for. The zero Target is the session's current browser.
type Target struct {
	// These ids are how a cell names them. An empty PartitionID is the browser's default Partition.
	BrowserID   string `json:"browser"`
	PartitionID string `json:"context"`
	TabID       string `json:"tab"`

	tab *browser.Tab
}

// OnTab returns the Target of a tab that the caller has already found.
func OnTab(tab *browser.Tab) Target { return Target{TabID: tab.ID, tab: tab} }

// A Request is one use of a command, on its way through the pipeline.
type Request struct {
	*Call
	Command Command
	// Params has the command's own type of parameters.
	Params any
	// Data are the bytes that a cell sent beside the parameters.
	Data []byte
	// Parent is the request that this one is a part of, or nil.
	Parent *Request

	// These are set when the command is about to run. Ctx is the context to pass to package browser.
	// It ends if the actor loses control. A command that chooses a browser or opens a tab sets Browser or
	// Tab itself, for the hooks.
	Ctx       browser.Call
	Browser   *browser.Context
	Partition *browser.Partition
	Tab       *browser.Tab

	target Target
	// refusal is why the request may not run, or nil.
	refusal error
	// place is the request's place in the order, if it has one.
	place *queue.Ticket
}

// Prepare takes a command that came as JSON through the steps that do not wait: it decodes the command,
// applies the policy, and takes its place in the order. The caller must then call Run, on any goroutine.
func (c *Call) Prepare(command Command, target Target, params json.RawMessage, data []byte) *Request {
	r := &Request{Call: c, Command: command, Data: data, target: target}
	r.decodeCheckAndQueue(params)
	return r
}

// RunJSON decodes a command's parameters, and runs it as a part of this request. See Typed.RunWithin.
func (r *Request) RunJSON(command Command, params json.RawMessage) (any, error) {
	part := &Request{Call: r.Call, Command: command, Parent: r}
	part.decodeCheckAndQueue(params)
	return part.Run(r.Ctx)
}

func (r *Request) decodeCheckAndQueue(params json.RawMessage) {
	defer api.Recover(&r.refusal)
	r.Params, r.refusal = r.Command.decode(params)
	if r.refusal == nil {
		r.checkAndQueue()
	}
}

// checkAndQueue applies the policy and, if that allows the request, takes its place in the order.
func (r *Request) checkAndQueue() {
	r.refusal = r.checkPolicy()
	if r.refusal != nil || r.Command.Spec().Effect != Input || r.Parent != nil {
		return
	}
	// A locator handler acts for an action that has its place already.
	if r.target.TabID == "" || !r.Browsers.IsRunningLocatorHandler(r.target.TabID) {
		r.place = r.Order.Join(r.target.TabID)
	}
}

func (r *Request) checkPolicy() error {
	spec := r.Command.Spec()
	switch spec.Scope {
	case ControlScope:
		if r.NoBrowser != nil && r.NoDesktop != nil {
			return r.NoBrowser
		}
	case DesktopScope:
		if r.NoDesktop != nil {
			return r.NoDesktop
		}
	case BrowserScope, TabScope:
		if r.NoBrowser != nil {
			return r.NoBrowser
		}
		if spec.Needs != "" && !r.FeaturesOf(r.targetBrowser()).Has(spec.Needs) {
			return Unsupported(spec.Name)
		}
	}
	if spec.Check != nil {
		return spec.Check(r.Call)
	}
	return nil
}

// Unsupported is the failure of a command that does not exist, or whose feature is missing.
func Unsupported(name string) *api.Error {
	return api.Errorf(api.CapabilityUnsupported,
		"%.40s is not available in this browser, or under this session's policy", name)
}

// Run takes the request through the rest of the pipeline, and returns the command's result.
func (r *Request) Run(ctx context.Context) (result any, err error) {
	defer api.Recover(&err) // one session's odd page must not end the runner
	if r.refusal != nil {
		return nil, r.refusal
	}
	spec := r.Command.Spec()

	// Order. It comes before the gate, so that a takeover need not wait for commands that are only queued.
	if r.place != nil {
		defer r.place.Leave()
		if err := r.awaitTurn(ctx); err != nil {
			return nil, err
		}
	}

	// The gate.
	if spec.Scope.passesGate() && r.Parent == nil {
		inside, leave, err := r.Gate.Pass(ctx)
		if err != nil {
			return nil, err
		}
		if spec.Detached {
			leave()
		} else {
			defer leave()
			ctx = inside
		}
	}
	r.Ctx = r.browserCall.WithContext(ctx)

	// The hooks, and the command itself.
	result, err = r.runUnlessHookRefuses()
	for _, hook := range slices.Backward(r.Hooks) {
		hook.AfterCommand(r, err)
	}
	return result, err
}

func (r *Request) awaitTurn(ctx context.Context) error {
	if !r.Command.Spec().Navigates {
		return r.place.Wait(ctx)
	}
	briefly, cancel := context.WithTimeout(ctx, navigationGrace)
	defer cancel()
	_ = r.place.Wait(briefly) // it goes on either way
	return context.Cause(ctx)
}

func (r *Request) runUnlessHookRefuses() (result any, err error) {
	defer api.Recover(&err) // so that the hooks hear of a panic too
	if err := r.findTarget(); err != nil {
		return nil, err
	}
	for _, hook := range r.Hooks {
		if err := hook.BeforeCommand(r); err != nil {
			return nil, err
		}
	}
	if r.Tab == nil || r.Command.Spec().Effect != Input {
		return r.Command.run(r)
	}
	r.Approvals.ForgetOutcome()
	wasDeclined := r.Tab.WatchForDeclinedNavigation()
	result, err = r.Command.run(r)
	if err == nil {
		err = wasDeclined()
	}
	return result, err
}

func (r *Request) targetBrowser() *browser.Context {
	if r.target.tab != nil {
		return r.target.tab.Context()
	}
	if c := r.Browsers.ByID(r.target.BrowserID); c != nil {
		return c
	}
	return r.Browsers.Shown()
}

// findTarget sets Browser, Partition and Tab, if the command's scope has them.
func (r *Request) findTarget() (err error) {
	scope := r.Command.Spec().Scope
	if scope != BrowserScope && scope != TabScope {
		return nil
	}
	c, tab := r.targetBrowser(), r.target.tab
	if c.ID == r.target.BrowserID { // a cell's objects name their browser, and outlast a lost connection to it
		if err := c.Reconnect(r.Ctx); err != nil {
			return err
		}
	}
	if scope == TabScope && tab == nil {
		tab, err = c.Tab(r.target.TabID)
		if err != nil {
			return err
		}
	}
	r.Browser = c
	r.Tab = tab
	if tab != nil {
		r.Partition = tab.Partition()
		return nil
	}
	r.Partition, err = c.Partition(r.target.PartitionID)
	return err
}
