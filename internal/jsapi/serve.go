package jsapi

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"strings"
	"sync"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/jsvm"
	"wheelhouse/internal/queue"
)

// A reach says how far a method goes, and so what it must pass first.
type reach int

const (
	// toCell stays within the cell's own output and store. It runs at once, in order.
	toCell reach = iota
	// toFiles may wait for a disk.
	toFiles
	// toControl deals with the gate itself.
	toControl
	// toDesktop passes the gate, as all below it do.
	toDesktop
	// toScreen does so after the cell's earlier uses of the screen.
	toScreen
	// toBrowser needs no tab.
	toBrowser
	// toTab reads a tab, or changes nothing that its page can see.
	toTab
	// toPage may change the page, alongside other calls.
	toPage
	// toInput changes the page, after the tab's earlier actions.
	toInput
)

// A method is one entry of the table of what a cell can ask.
type method struct {
	reach reach
	needs string
	// bulky marks one whose reply may be many megabytes.
	bulky bool
	run   func(*request) (any, error)
}

// A request is one call of a method.
type request struct {
	*binding
	// ctx ends with the cell or, once past the gate, with a change of control.
	ctx    context.Context
	params json.RawMessage
	data   []byte
	// Browser is the one that the call names.
	Browser *browser.Context
	tab     *browser.Tab
	// leaveGate is for a method that goes on outside it.
	leaveGate func()
}

// A blob is a reply that is bytes.
type blob []byte

// withBlob is a reply that is a value and bytes.
type withBlob struct {
	value any
	data  []byte
}

// handle makes a method of a function that takes decoded parameters.
func handle[P any](reach reach, run func(*request, P) (any, error)) method {
	return method{reach: reach, run: func(r *request) (any, error) {
		var params P
		if err := decode(r.params, &params); err != nil {
			return nil, err
		}
		return run(r, params)
	}}
}

func (m method) needing(feature string) method {
	m.needs = feature
	return m
}

func (m method) inBulk() method {
	m.bulky = true
	return m
}

var methods = sync.OnceValue(func() map[string]method {
	all := map[string]method{}
	for _, table := range []map[string]method{cellMethods(), fileMethods(), pdfMethods(), tabMethods(), browserMethods(), pageMethods(), locatorMethods(), transferMethods(), humanMethods(), computerMethods()} {
		maps.Copy(all, table)
	}
	return all
})

// Serve implements jsvm.Host.
func (b *binding) Serve(call *jsvm.Request) {
	m, known := methods()[call.Method]
	r := &request{binding: b, ctx: b.ctx, params: call.Params, data: call.Data}
	var about address
	if m.reach >= toBrowser {
		_ = json.Unmarshal(call.Params, &about) // a call that names no tab finds none
	}
	switch {
	case !known:
		call.Reply(nil, nil, unsupported(call.Method))
	case m.reach == toCell:
		value, err := m.run(r)
		if api.HasCode(err, api.OutputLimit) {
			b.stop(err)
		}
		reply(call, value, err)
	default:
		var ticket *queue.Ticket
		if m.reach == toInput || m.reach == toScreen {
			ticket = b.input.Join(about.Tab)
		}
		b.running.Go(func() {
			if m.bulky { // held until the reply has been written
				b.bulk <- struct{}{}
				defer func() { <-b.bulk }()
			}
			value, err := r.perform(call.Method, m, about, ticket)
			if b.ctx.Err() == nil { // a cell that is being stopped must not take this for the call's own failure
				reply(call, value, err)
			}
		})
	}
}

func reply(call *jsvm.Request, value any, err error) {
	if err != nil {
		call.Reply(nil, nil, api.AsError(err, api.CommandFailed))
	} else if data, isBlob := value.(blob); isBlob {
		call.Reply(nil, data, nil)
	} else if both, isBoth := value.(withBlob); isBoth {
		call.Reply(both.value, both.data, nil)
	} else {
		call.Reply(value, nil, nil)
	}
}

func (r *request) perform(name string, m method, about address, ticket *queue.Ticket) (value any, err error) {
	defer func() { // one session's odd page must not end the runner
		if fault := recover(); fault != nil {
			value, err = nil, api.Internal(fault)
		}
	}()
	if ticket != nil {
		defer ticket.Leave()
		if err := ticket.Wait(r.ctx); err != nil {
			return nil, err
		}
	}
	if m.reach == toFiles {
		return m.run(r)
	}
	onDesktop := m.reach == toDesktop || m.reach == toScreen
	switch {
	case onDesktop && r.NoDesktop != nil:
		return nil, r.NoDesktop
	case r.NoBrowser != nil && !onDesktop && (m.reach != toControl || r.NoDesktop != nil):
		return nil, r.NoBrowser
	case m.reach == toControl:
		return m.run(r)
	case !r.featuresOf(r.browserOf(about)).Has(m.needs):
		return nil, unsupported(name)
	}
	ctx, leave, err := r.Grant.Pass(r.ctx)
	if err != nil {
		return nil, err
	}
	r.ctx, r.leaveGate = ctx, sync.OnceFunc(leave)
	defer r.leaveGate()
	if onDesktop {
		return m.run(r)
	}
	if err := r.resolve(m.reach, about); err != nil {
		r.trail.note(m.reach, nil, nil, err)
		return nil, err
	}
	value, err = m.run(r)
	r.trail.note(m.reach, r.Browser, r.tab, err)
	return value, err
}

func unsupported(method string) *api.Error {
	return api.Errorf(
		api.CapabilityUnsupported,
		"%.40s is not available in this browser, or under this session's policy",
		method,
	)
}

// An address says what a call is about.
type address struct{ Browser, Tab string }

func (r *request) resolve(reach reach, about address) (err error) {
	r.Browser = r.browserOf(about)
	if r.Browser.ID == about.Browser {
		err = r.Browser.Recover(r.ctx)
	}
	if err == nil && reach >= toTab {
		r.tab, err = r.Browser.Tab(about.Tab)
	}
	return err
}

func (b *binding) browserOf(about address) *browser.Context {
	for _, c := range b.Browsers.All {
		if c.ID == about.Browser {
			return c
		}
	}
	return b.Browsers.Shown()
}

func decode(raw json.RawMessage, into any) error {
	err := json.Unmarshal(raw, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return api.Errorf(
			api.InvalidArgument,
			"%s cannot be %s",
			wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:],
			wrong.Value,
		)
	}
	if err != nil {
		return api.Errorf(api.InvalidArgument, "the arguments are not valid: %v", err)
	}
	return nil
}
