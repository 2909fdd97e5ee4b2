package browser

import (
	"context"
	"fmt"
	"time"

	"wheelhouse/internal/api"
)

// These are the default timeouts, for a cell's own messages.
const (
	FindTimeoutMs = int64(findTimeout / time.Millisecond)
	WaitTimeoutMs = int64(waitTimeout / time.Millisecond)
)

const (
	// findTimeout is how long a locator waits for its element, and waitTimeout is the limit of most
	// other waits. A cell can set both.
	findTimeout = 3 * time.Second
	waitTimeout = 30 * time.Second
	// defaultResponseTimeout is how long a page may leave one command unanswered.
	defaultResponseTimeout = 5 * time.Second
	// noLimit stands for a wait that only its context ends.
	noLimit = 24 * time.Hour
)

// A Call is the first parameter of every method that acts on a page. It is a context.Context, and
// also says who is acting, who gets the method's notices, and how long a page has to answer.
type Call struct {
	context.Context
	// Actor decides how much an action waits for. A person watches the page, so their input returns
	// as soon as the page has it. For the others it also waits for what the input set off.
	Actor api.Actor

	// owner is nil for a recording, whose notices go to the agent's next result.
	owner           *noticeOwner
	responseTimeout time.Duration
	// skipsEffects has an action return without waiting for a navigation or a popup that it began.
	skipsEffects bool
	// onPassword, if set, is called when an action is about to type into a password field.
	onPassword func()
}

// NewCall returns a Call with no notices yet. Use WithContext for each of its commands.
func NewCall(ctx context.Context, actor api.Actor) Call {
	call := Call{Context: ctx, Actor: actor, responseTimeout: defaultResponseTimeout}
	if actor == api.ByAgent {
		call.owner = &noticeOwner{}
	}
	return call
}

// WithContext returns the same call under another context.
func (call Call) WithContext(ctx context.Context) Call {
	call.Context = ctx
	return call
}

// WithPasswordWatcher returns a call that calls onPassword before it fills a password field, or uses
// the keyboard on one.
func (call Call) WithPasswordWatcher(onPassword func()) Call {
	call.onPassword = onPassword
	return call
}

// End passes any notices that the call has not taken to the next call.
func (call Call) End() {
	if call.owner != nil {
		call.owner.hasEnded.Store(true)
	}
}

func (call Call) isByPerson() bool { return call.Actor == api.ByPerson }

func (call Call) withoutEffectsIf(noWaitAfter bool) Call {
	call.skipsEffects = call.skipsEffects || noWaitAfter
	return call
}

// withResponseTimeout lets a page leave each command unanswered for that long.
func (call Call) withResponseTimeout(timeout time.Duration) Call {
	call.responseTimeout = timeout
	return call
}

// withResponseTimeoutAtLeast is withResponseTimeout, but keeps a longer timeout.
func (call Call) withResponseTimeoutAtLeast(timeout time.Duration) Call {
	return call.withResponseTimeout(max(call.responseTimeout, timeout))
}

// withCellTimeout gives a page as long to answer as the cell asked to wait, if that is longer than usual.
func (call Call) withCellTimeout(timeout Timeout) Call {
	return call.withResponseTimeout(max(defaultResponseTimeout, durationOr(timeout, 0)))
}

// A Timeout is what a cell asked for, in milliseconds. Nil is the default, and zero is no limit.
type Timeout *float64

func durationOr(timeout Timeout, fallback time.Duration) time.Duration {
	switch {
	case timeout == nil:
		return fallback
	case *timeout <= 0:
		return noLimit
	}
	return milliseconds(*timeout)
}

func milliseconds(ms float64) time.Duration {
	return time.Duration(min(ms, float64(noLimit.Milliseconds())) * float64(time.Millisecond))
}

// formatDuration writes a duration for a model to read, such as "250 ms" or "1.5 s".
func formatDuration(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return fmt.Sprintf("%.3g s", d.Seconds())
}
