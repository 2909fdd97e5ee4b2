// Package command is the one pipeline through which anything is done in a session.
//
//	call := command.BeginCall(command.CallOptions{Actor: api.ByAgent, Env: env, Gate: grant})
//	defer call.End(false)
//	_, err := command.Click.Run(ctx, call, command.OnTab(tab), command.PointerParams{Query: query})
//
// A Call is one request from outside: a cell, a tool call, one input of a person's, or a whole
// recording. It runs any number of commands. The packages jsapi, tools, takeover and video are adapters,
// which turn their own kind of request into commands. Every command passes the same steps:
//
//	decode   its JSON becomes typed parameters
//	policy   it is refused if the session lacks its browser, desktop or feature
//	order    an Input command waits for the call's earlier ones on the same tab
//	gate     it waits, or is refused, unless its actor has control, if it uses a browser or a desktop
//	hooks    each Hook sees it before it runs, and afterwards
//	run
//	recover  a panic becomes its error
//
// This package also has the commands that several adapters share. It keeps no state of its own.
package command

import (
	"context"
	"encoding/json"
	"reflect"
)

// A Scope says what a command uses, and so what it must pass before it runs.
type Scope int

// The scopes.
const (
	// CallScope uses only the call's own output and memory. It never waits.
	CallScope Scope = iota
	// FileScope uses the session's files.
	FileScope
	// ControlScope deals with the gate itself. It needs a browser or a desktop.
	ControlScope
	// DesktopScope needs the desktop.
	DesktopScope
	// BrowserScope needs a browser, which is put in Request.Browser.
	BrowserScope
	// TabScope also needs a tab, which is put in Request.Tab.
	TabScope
	// SessionScope is for a command that finds its own browser, tab or desktop.
	SessionScope
)

// passesGate reports whether a command of this scope must wait until its actor has control.
func (s Scope) passesGate() bool { return s != CallScope && s != FileScope && s != ControlScope }

// An Effect says whether a command changes anything.
type Effect int

// The effects.
const (
	// Read changes nothing that a page or an application can see.
	Read Effect = iota
	// Write may change something. It runs at once, beside the call's other commands.
	Write
	// Input changes something, after the call's earlier Input commands on the same tab or desktop.
	Input
)

// A Spec is what the pipeline knows of a command.
type Spec struct {
	// Name is the name by which a cell sends the command, and by which hooks know it.
	Name   string
	Scope  Scope
	Effect Effect
	// Needs is the feature, of package policy, that the command's browser must have.
	Needs string
	// Check, if set, is a further rule of policy. It returns why the call may not run the command.
	Check func(*Call) error
	// Decode turns JSON into the command's parameters. Nil is DecodeLenient.
	Decode Decoder
	// Detached is for a command that leaves the gate once it has passed, so a takeover does not end it.
	Detached bool
	// Navigates is for an Input command that leaves the page. It waits only briefly for its turn, since
	// what is before it may be waiting for that very navigation, or for a server that never answers.
	Navigates bool
	// LargeReply says that the result may have many megabytes.
	LargeReply bool
}

// None is the parameters, or the result, of a command that has none.
type None struct{}

// Bytes is a result that reaches a cell as bytes, and not as JSON.
type Bytes []byte

// A Command is a Typed of any parameters and result.
type Command interface {
	Spec() *Spec
	// Keys lists the JSON keys of the parameters. An optional key ends in "?".
	Keys() []string
	decode(raw json.RawMessage) (params any, err error)
	run(r *Request) (result any, err error)
}

// Typed is a command with parameters P and result R.
type Typed[P, R any] struct {
	spec    Spec
	handler func(*Request, P) (R, error)
}

// New returns a command that the pipeline runs by calling handler.
func New[P, R any](spec Spec, handler func(*Request, P) (R, error)) *Typed[P, R] {
	if spec.Decode == nil {
		spec.Decode = DecodeLenient
	}
	return &Typed[P, R]{spec, handler}
}

// Spec implements Command.
func (c *Typed[P, R]) Spec() *Spec { return &c.spec }

// Keys implements Command.
func (c *Typed[P, R]) Keys() []string { return keysOf(reflect.TypeFor[P]()) }

func (c *Typed[P, R]) decode(raw json.RawMessage) (any, error) {
	var params P
	err := c.spec.Decode(c.spec.Name, raw, &params)
	return params, err
}

func (c *Typed[P, R]) run(r *Request) (any, error) { return c.handler(r, r.Params.(P)) }

// Run sends the command through the pipeline, and returns its result.
func (c *Typed[P, R]) Run(ctx context.Context, call *Call, target Target, params P) (R, error) {
	r := &Request{Call: call, Command: c, Params: params, target: target}
	r.checkAndQueue()
	return typedResult[R](r.Run(ctx))
}

// RunWithin runs the command as a part of another one, which has already passed the order and the
// gate. Policy and hooks still see it.
func (c *Typed[P, R]) RunWithin(parent *Request, target Target, params P) (R, error) {
	r := &Request{Call: parent.Call, Command: c, Params: params, Parent: parent, target: target}
	r.checkAndQueue()
	return typedResult[R](r.Run(parent.Ctx))
}

func typedResult[R any](result any, err error) (R, error) {
	typed, _ := result.(R) // a command that did not run has no result
	return typed, err
}

// forCells has the commands that a cell can send by name. It is filled while the package is initialised.
var forCells = map[string]Command{}

// define is New for a command that cells can send. It is for package-level variables.
func define[P, R any](spec Spec, handler func(*Request, P) (R, error)) *Typed[P, R] {
	if forCells[spec.Name] != nil {
		panic("command: two commands are named " + spec.Name)
	}
	c := New(spec, handler)
	forCells[spec.Name] = c
	return c
}

// ForCells returns the shared command that a cell sends by that name, or nil.
func ForCells(name string) Command { return forCells[name] }
