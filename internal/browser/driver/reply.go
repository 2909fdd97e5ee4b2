package driver

import "context"

// A Pending is a command that has been sent to a page. Sending does not wait for the answer, so
// that several commands can travel together.
type Pending interface {
	// Target returns where the command was sent.
	Target() Target
	// Done is closed once the command has been answered, or has failed.
	Done() <-chan struct{}
	// Err returns why the command failed, or nil. Done must be closed.
	Err() error
	// Forget stops waiting for the answer. The page still runs the command.
	Forget()
}

// A Reply is a Pending with a result.
type Reply[T any] interface {
	Pending
	// Result returns the command's result. Done must be closed.
	Result() (T, error)
}

// A Waiter is how a driver waits for a page during a method that takes several commands. The page
// model provides it, because only the model knows when an answer cannot come, as behind a dialog,
// and how long the caller will wait.
type Waiter interface {
	Context() context.Context
	// Ready returns an error if the page cannot take a command now.
	Ready() error
	// Wait waits for a command, and returns its error or the reason why it has no answer.
	Wait(command Pending) error
}

// Await waits for a reply, and returns its result.
func Await[T any](w Waiter, reply Reply[T]) (result T, err error) {
	if err := w.Wait(reply); err != nil {
		return result, err
	}
	return reply.Result()
}

// Answered returns a Reply that is already done.
func Answered[T any](target Target, result T, err error) Reply[T] {
	done := make(chan struct{})
	close(done)
	return answered[T]{target: target, done: done, result: result, err: err}
}

type answered[T any] struct {
	target Target
	done   chan struct{}
	result T
	err    error
}

func (a answered[T]) Target() Target        { return a.target }
func (a answered[T]) Done() <-chan struct{} { return a.done }
func (a answered[T]) Err() error            { return a.err }
func (a answered[T]) Forget()               {}
func (a answered[T]) Result() (T, error)    { return a.result, a.err }
