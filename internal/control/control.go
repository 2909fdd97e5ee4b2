// Package control decides who may act in a session: an agent, a person or nobody.
//
//	c := control.New(time.Now, observer)
//	c.BeginTurn()
//	grant := c.Grant()                 // one for each call of the agent's
//	ctx, leave, err := grant.Pass(ctx) // before each command
//
// A Controller is the only place that stores who has control. It does no I/O and starts no goroutine.
//
// Every change of mode raises the generation, and cancels the commands of the generation before. No
// new command passes the gate until those have ended, so two actors never send input at once.
package control

import (
	"sync"
	"sync/atomic"
	"time"

	"wheelhouse/internal/queue"
)

// A Mode says who has control of a session.
type Mode string

// The modes.
const (
	// Off is the mode of a session that is not open.
	Off Mode = "off"
	// Agent is the mode during an agent's turn.
	Agent Mode = "agent"
	// Pausing means that the agent is locked out, and no person has control yet.
	Pausing Mode = "pausing"
	// Human means that a person has control.
	Human Mode = "human"
	// Idle means that the session is open, and nobody has control. Such a session is parked.
	Idle Mode = "idle"
)

// An Event is something that changes the mode.
type Event string

// The events.
const (
	// Call is an agent's call, which begins a turn.
	Call    Event = "call"
	EndTurn Event = "turn"
	// Ask and Withdraw are the agent's request for a person, and its withdrawal of that request.
	Ask      Event = "ask"
	Withdraw Event = "withdraw"
	// Pause is the start of a takeover. Take follows when the agent's commands have ended.
	Pause Event = "pause"
	Take  Event = "take"
	// Lapse is the end of a hold that was not renewed.
	Lapse    Event = "lapse"
	HandBack Event = "giveback"
	Close    Event = "close"
	// Restore opens a session that was paused when it last closed.
	Restore Event = "restore"
)

// A transition gives the next mode, which depends on whether an agent's turn is open.
type transition struct{ inTurn, outOfTurn Mode }

// transitions lists every legal change of mode.
var transitions = map[Mode]map[Event]transition{
	Off: {
		Call:    {Agent, Agent},
		Restore: {Pausing, Pausing},
		Close:   {Off, Off},
	},
	Agent: {
		EndTurn: {Idle, Idle},
		Ask:     {Pausing, Pausing},
		Pause:   {Pausing, Pausing},
		Close:   {Off, Off},
	},
	Pausing: {
		Take:     {Human, Human},
		Lapse:    {Pausing, Idle},
		HandBack: {Agent, Idle},
		Withdraw: {Agent, Idle},
		EndTurn:  {Idle, Idle},
		Close:    {Off, Off},
	},
	Human: {
		Lapse:    {Pausing, Idle},
		HandBack: {Agent, Idle},
		Close:    {Off, Off},
	},
	Idle: {
		Call:  {Agent, Agent},
		Pause: {Pausing, Pausing},
		Close: {Off, Off},
	},
}

// A State says who has control at one moment.
type State struct {
	Mode       Mode
	Generation uint64
	// LastUsed is the time of the last call, input or change of mode.
	LastUsed time.Time
	// Turn is set while an agent's turn is open, even if the agent is locked out.
	Turn bool
	// ControlID names the hold of the person who has control, or is about to.
	ControlID string
	// Holder describes that person.
	Holder string
	// Request is why the agent asked for a person. It stays until one hands back.
	Request string
	// Taken is set from a person's takeover until the handback, through any lapse.
	Taken bool
}

// Paused reports whether the agent is locked out.
func (s State) Paused() bool { return s.Mode == Pausing || s.Mode == Human }

// A Change is an event, with the state that it led to.
type Change struct {
	Event Event
	State State
	// WasPaused says whether the agent was locked out before the event.
	WasPaused bool
	// Notes is the person's note, if the event is a HandBack.
	Notes string
}

// An Observer keeps the rest of a session in step with its Controller. Its methods are called under
// the Controller's mutex, so they must not wait, and must call no method of it but IsPaused.
type Observer interface {
	StateChanged(Change)
	// InputEnded is called when the last command of an earlier generation has ended. That command may
	// have left a key or a button down.
	InputEnded()
}

// A Controller is safe for concurrent use.
type Controller struct {
	now      func() time.Time
	observer Observer
	// isPaused is state.Paused(), for readers that cannot take mu.
	isPaused atomic.Bool
	// changed is notified whenever a waiter has reason to look again.
	changed queue.Signal

	// mu guards the fields below, and those of every Grant.
	mu       sync.Mutex
	state    State
	isClosed bool
	// running has the commands that are inside the gate.
	running map[*runningCommand]bool
	hold    *hold
	// lastHoldRequest is the id of the request that made the last hold.
	lastHoldRequest string
	// isRestored is set while the pause is one from before the session opened.
	isRestored bool
	// pauses counts the times that the agent has been locked out.
	pauses int
	// pausedAt and resumedAt are when the agent was last locked out, and let back in.
	pausedAt, resumedAt time.Time
	// lastHandback answers the last request or takeover. It is nil until a person hands back.
	lastHandback *Handback
	// unreadHandbacks are the handbacks that the agent has not been told of.
	unreadHandbacks []Handback
}

// New returns a Controller whose mode is Off. It reads the time from now.
func New(now func() time.Time, observer Observer) *Controller {
	return &Controller{
		now:      now,
		observer: observer,
		state:    State{Mode: Off, LastUsed: now()},
		running:  map[*runningCommand]bool{},
	}
}

// lock takes the mutex, and ends a hold whose time is up. That is why a Controller needs no timer.
func (c *Controller) lock() {
	c.mu.Lock()
	if c.hold != nil && !c.now().Before(c.hold.expires) {
		c.lapseLocked()
	}
}

// waitLocked releases the mutex until something changes. It reports false if stop is closed first.
func (c *Controller) waitLocked(stop <-chan struct{}) bool {
	changed := c.changed.Changed()
	c.mu.Unlock()
	defer c.lock()
	select {
	case <-changed:
		return true
	case <-stop:
		return false
	}
}

// applyLocked makes an event's transition. It does nothing if the mode has none for that event.
func (c *Controller) applyLocked(event Event) {
	next, isLegal := transitions[c.state.Mode][event]
	if !isLegal || c.isClosed {
		return
	}
	wasPaused := c.state.Paused()
	// After a restore, the agent's turn may have been open when the session closed.
	if c.state.Turn || c.state.Request != "" || c.isRestored && event == Lapse {
		c.state.Mode = next.inTurn
	} else {
		c.state.Mode = next.outOfTurn
	}
	c.state.Generation++
	c.state.LastUsed = c.now()

	isPaused := c.state.Paused()
	if wasPaused {
		c.resumedAt = c.now()
	} else if isPaused {
		c.pausedAt = c.now()
		c.pauses++
	}
	if !isPaused {
		c.isRestored = false
		c.state.Taken = false
	}
	c.isPaused.Store(isPaused)

	if !isPaused && event != Close {
		c.carryRecordingsOverLocked()
	}
	if event != Pause { // at a takeover, the agent's last command gets a moment to end by itself
		c.cancelOutdatedLocked()
	}
	c.announceLocked(event, wasPaused)
}

func (c *Controller) announceLocked(event Event, wasPaused bool) {
	change := Change{Event: event, State: c.state, WasPaused: wasPaused}
	if event == HandBack {
		change.Notes = c.lastHandback.Notes
	}
	c.observer.StateChanged(change)
	c.changed.Notify()
}

// State returns the current state.
func (c *Controller) State() State {
	c.lock()
	defer c.mu.Unlock()
	return c.state
}

// WithState calls use with the current state, which cannot change until use returns. The rules for an
// Observer hold for use too.
func (c *Controller) WithState(use func(State)) {
	c.lock()
	defer c.mu.Unlock()
	use(c.state)
}

// IsPaused reports whether the agent is locked out. It takes no lock.
func (c *Controller) IsPaused() bool { return c.isPaused.Load() }

// Pauses counts the times that the agent has been locked out.
func (c *Controller) Pauses() int {
	c.lock()
	defer c.mu.Unlock()
	return c.pauses
}

// Changed returns a channel that is closed at the next change of the state.
func (c *Controller) Changed() <-chan struct{} { return c.changed.Changed() }

// RestorePause starts a new session with the pause that it had when it last closed.
func (c *Controller) RestorePause(request string, taken bool) {
	c.lock()
	defer c.mu.Unlock()
	c.state.Request = request
	c.state.Taken = taken
	c.isRestored = true
	c.applyLocked(Restore)
}

// BeginTurn opens an agent's turn, unless one is open. An agent that is locked out stays locked out.
func (c *Controller) BeginTurn() {
	c.lock()
	defer c.mu.Unlock()
	c.state.Turn = !c.isClosed
	c.applyLocked(Call)
	c.changed.Notify()
}

// EndTurn ends the agent's turn. A person who has control keeps it. A request for a person, or a hold
// that has lapsed, keeps the agent locked out too, unless it is the user who ends the turn.
func (c *Controller) EndTurn(byUser bool) {
	c.lock()
	defer c.mu.Unlock()
	c.state.Turn = false
	if c.state.Mode == Agent || byUser && c.hold == nil {
		c.state.Request = ""
		c.applyLocked(EndTurn)
	}
	c.changed.Notify()
}

// Close turns the session off for good, and waits for its commands to end.
func (c *Controller) Close() {
	c.lock()
	defer c.mu.Unlock()
	c.dropHoldLocked()
	c.state.Request = ""
	c.state.Turn = false
	c.applyLocked(Close)
	c.isClosed = true
	for len(c.running) > 0 {
		c.waitLocked(nil)
	}
}

// Touch records a use by the agent, which puts off the idle timeout unless the agent is locked out.
func (c *Controller) Touch() {
	c.lock()
	defer c.mu.Unlock()
	if !c.state.Paused() {
		c.state.LastUsed = c.now()
	}
}

// PausedDuring returns how much of the time from span ago until now fell within the last pause.
func (c *Controller) PausedDuring(span time.Duration) time.Duration {
	c.lock()
	defer c.mu.Unlock()
	pauseEnd := c.resumedAt
	if c.state.Paused() {
		pauseEnd = c.now()
	}
	spanStart := c.now().Add(-span)
	return max(0, min(pauseEnd.Sub(c.pausedAt), pauseEnd.Sub(spanStart)))
}

// IdleFor reports whether the session has gone unused for limit or longer.
func (c *Controller) IdleFor(limit time.Duration) bool {
	return c.now().Sub(c.State().LastUsed) >= limit
}
