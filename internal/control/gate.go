package control

import (
	"context"

	"wheelhouse/internal/api"
)

// A Gate admits one actor's commands. Each kind of actor has its own: Grant for an agent's call,
// PersonGate, RecordingGate and ViewerGate.
type Gate interface {
	// Pass admits one command. The caller runs it under the context that Pass returns, and then calls
	// leave. That context is cancelled if the actor loses control.
	Pass(ctx context.Context) (_ context.Context, leave func(), err error)
}

// A GateFunc is a function that is a Gate.
type GateFunc func(context.Context) (context.Context, func(), error)

// Pass implements Gate.
func (f GateFunc) Pass(ctx context.Context) (context.Context, func(), error) { return f(ctx) }

var (
	// ErrPaused is the failure of a call that waited at the gate until its time ran out.
	ErrPaused = api.Errorf(api.ControlBusy,
		"a person has control of this session, or has been asked to take it, so the call did nothing, and will "+
			"not run later. Wait for the handback with await agent.human.wait(), or tell the user")
	// ErrChanged is the failure of a person's command or picture that a change of control has outdated.
	ErrChanged = api.Errorf(api.StaleGeneration, "control of this session has changed. Get a new frame")

	errAgentOutdated = api.Errorf(api.StaleGeneration,
		"a person has control of this session, or had it while the call ran, so the rest of the call was not sent. "+
			"Wait for the handback with await agent.human.wait(), and read the page again")
	errClosed = api.Errorf(api.Closed, "this session has closed")
)

// A runningCommand is inside the gate.
type runningCommand struct {
	generation uint64
	cancel     context.CancelCauseFunc
	// whenOutdated is the cause with which it is cancelled.
	whenOutdated error
	// isViewer is set if it only looks. Nobody waits for such a command to end.
	isViewer bool
	// isRecording is set if it goes on from one turn to the next.
	isRecording bool
}

// enterLocked admits a command in the current generation.
func (c *Controller) enterLocked(ctx context.Context, command *runningCommand) (_ context.Context, leave func()) {
	ctx, command.cancel = context.WithCancelCause(ctx)
	command.generation = c.state.Generation
	c.running[command] = true
	return ctx, func() { c.leave(command) }
}

func (c *Controller) leave(command *runningCommand) {
	command.cancel(nil)
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.running, command)
	wasLastOutdated := c.isOutdatedInputLocked(command) && !c.hasOutdatedInputLocked()
	if wasLastOutdated {
		c.observer.InputEnded()
	}
	if wasLastOutdated || c.isClosed {
		c.changed.Notify()
	}
}

func (c *Controller) isOutdatedInputLocked(command *runningCommand) bool {
	return command.generation != c.state.Generation && !command.isViewer
}

// hasOutdatedInputLocked reports whether a command of an earlier generation may still send input.
func (c *Controller) hasOutdatedInputLocked() bool {
	for command := range c.running {
		if c.isOutdatedInputLocked(command) {
			return true
		}
	}
	return false
}

func (c *Controller) cancelOutdatedLocked() {
	for command := range c.running {
		if command.generation != c.state.Generation {
			command.cancel(command.whenOutdated)
		}
	}
}

// carryRecordingsOverLocked moves the recordings' commands from the last generation into this one.
func (c *Controller) carryRecordingsOverLocked() {
	for command := range c.running {
		if command.isRecording && command.generation == c.state.Generation-1 {
			command.generation = c.state.Generation
		}
	}
}

// A Grant is the Gate of one call of the agent's. It binds to the generation of the call's first
// command, so that a plan made before a takeover cannot go on after it.
type Grant struct {
	controller *Controller
	// generation is zero until the grant is bound.
	generation uint64
	wasRefused bool
}

// Grant returns a new, unbound Grant.
func (c *Controller) Grant() *Grant { return &Grant{controller: c} }

// Pass implements Gate. A call's first command waits here while the agent is locked out.
func (g *Grant) Pass(ctx context.Context) (_ context.Context, leave func(), err error) {
	c := g.controller
	c.lock()
	defer c.mu.Unlock()
	if err := g.admitLocked(ctx); err != nil {
		return nil, nil, err
	}
	ctx, leave = c.enterLocked(ctx, &runningCommand{whenOutdated: errAgentOutdated})
	return ctx, leave, nil
}

func (g *Grant) admitLocked(ctx context.Context) error {
	c := g.controller
	for g.generation == 0 && (c.state.Paused() || c.hasOutdatedInputLocked()) {
		if !c.waitLocked(ctx.Done()) {
			g.wasRefused = true
			return ErrPaused
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if c.state.Mode != Agent || g.generation != 0 && g.generation != c.state.Generation {
		return errAgentOutdated
	}
	g.generation = c.state.Generation
	return nil
}

// WasRefused reports whether a command was still waiting for a person when its call ended.
func (g *Grant) WasRefused() bool {
	g.controller.lock()
	defer g.controller.mu.Unlock()
	return g.wasRefused
}

// UnlessPaused calls read if the agent may see the session now, and reports whether it did. No takeover
// begins until read returns. The rules for an Observer hold for read too.
func (g *Grant) UnlessPaused(read func()) (wasCalled bool) {
	g.controller.WithState(func(state State) {
		wasCalled = !state.Paused()
		if wasCalled {
			read()
		}
	})
	return wasCalled
}

// PersonGate returns the Gate of a person who has control in that generation.
func (c *Controller) PersonGate(credential api.Credential, generation uint64) Gate {
	return GateFunc(func(ctx context.Context) (_ context.Context, leave func(), err error) {
		c.lock()
		defer c.mu.Unlock()
		if err := c.checkLocked(credential); err != nil {
			return nil, nil, err
		}
		if c.state.Mode != Human || generation != c.state.Generation {
			return nil, nil, api.Errorf(api.StaleGeneration,
				"the session is at generation %d, not %d. Get a new frame", c.state.Generation, generation)
		}
		c.state.LastUsed = c.now()
		ctx, leave = c.enterLocked(ctx, &runningCommand{whenOutdated: ErrChanged})
		return ctx, leave, nil
	})
}

// RecordingGate returns the Gate of a recording that starts now. It stays open from one turn to the
// next, and closes for good once the agent is locked out. It is nil if the agent is locked out already.
func (c *Controller) RecordingGate() Gate {
	c.lock()
	defer c.mu.Unlock()
	if c.state.Paused() {
		return nil
	}
	pausesAtStart := c.pauses
	return GateFunc(func(ctx context.Context) (_ context.Context, leave func(), err error) {
		c.lock()
		defer c.mu.Unlock()
		if c.pauses != pausesAtStart || c.isClosed {
			return nil, nil, ErrChanged
		}
		ctx, leave = c.enterLocked(ctx, &runningCommand{whenOutdated: ErrChanged, isRecording: true})
		return ctx, leave, nil
	})
}

// ViewerGate returns the Gate of somebody who only looks at the session during that generation,
// whoever has control.
func (c *Controller) ViewerGate(generation uint64) Gate {
	return GateFunc(func(ctx context.Context) (_ context.Context, leave func(), err error) {
		c.lock()
		defer c.mu.Unlock()
		if c.state.Generation != generation || c.isClosed {
			return nil, nil, ErrChanged
		}
		ctx, leave = c.enterLocked(ctx, &runningCommand{whenOutdated: ErrChanged, isViewer: true})
		return ctx, leave, nil
	})
}
