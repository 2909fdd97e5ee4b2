package fakedriver

import (
	"encoding/json"
	"slices"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
)

// The names of a page's commands. That of an operation of the injected script is its OperationName.
const (
	Key         = "Page.Key"
	Mouse       = "Page.Mouse"
	Navigate    = "Page.Navigate"
	Ping        = "Page.Ping"
	StopLoading = "Page.StopLoading"
)

// A Command is one that the model has sent to a page. It implements driver.Pending.
type Command struct {
	Name string
	// Argument is the command's input event, URL or injected.Request, if it has one.
	Argument any

	page *Page
	// isWaiting is set while the command is held, and Take has not returned it.
	isWaiting bool
	done      chan struct{}
	// result and err are set before done is closed.
	result any
	err    error
}

// Hold leaves the later commands with those names unanswered, for the test to Take.
func (p *Page) Hold(names ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, name := range names {
		p.held[name] = true
	}
}

// Take returns the oldest held command with that name that it has not returned before, or nil.
func (p *Page) Take(name string) *Command {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.commands {
		if c.Name == name && c.isWaiting {
			c.isWaiting = false
			return c
		}
	}
	return nil
}

// Sent returns all the commands with that name, oldest first.
func (p *Page) Sent(name string) []*Command {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.commands), func(c *Command) bool { return c.Name != name })
}

func (p *Page) send(name string, argument any) *Command {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := &Command{Name: name, Argument: argument, page: p, isWaiting: p.held[name], done: make(chan struct{})}
	p.commands = append(p.commands, c)
	if !c.isWaiting {
		c.Answer(nil)
	}
	return c
}

// Answer completes a held command. For an operation, result is the value that the script returns.
func (c *Command) Answer(result any) {
	c.result = result
	close(c.done)
}

// Fail completes a held command with an error.
func (c *Command) Fail(err error) {
	c.err = err
	close(c.done)
}

// Target implements driver.Pending.
func (c *Command) Target() driver.Target { return c.page }

// Done implements driver.Pending.
func (c *Command) Done() <-chan struct{} { return c.done }

// Err implements driver.Pending.
func (c *Command) Err() error { return c.err }

// Forget implements driver.Pending.
func (c *Command) Forget() {}

type navigateReply struct{ *Command }

func (r navigateReply) Result() (driver.NavigateResult, error) {
	result, _ := r.result.(driver.NavigateResult)
	return result, r.err
}

// The rest of this file is all that the package knows of the injected script's JSON.

// OperationName returns the name of the operation that a request calls.
func OperationName(request injected.Request) (name string) {
	decodeRequestPart(request, 0, &name)
	return name
}

// Params returns the parameters of a command that is an operation.
func Params[P any](c *Command) (params P) {
	decodeRequestPart(c.Argument.(injected.Request), 1, &params)
	return params
}

func decodeRequestPart(request injected.Request, index int, into any) {
	var parts []json.RawMessage
	if err := json.Unmarshal(request, &parts); err != nil {
		panic(err)
	}
	if err := json.Unmarshal(parts[index], into); err != nil {
		panic(err)
	}
}

type operationReply struct{ *Command }

func (r operationReply) Result() (injected.Envelope, error) {
	if r.err != nil {
		return nil, r.err
	}
	return json.Marshal(map[string]any{"value": r.result})
}
