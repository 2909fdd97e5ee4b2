// Package control decides who may act in a session: an agent, a person or nobody.
//
//	s := control.New(time.Now, follow)
//	s.BeginTurn()
//	grant := s.Grant()                 // one for each call
//	ctx, leave, err := grant.Pass(ctx) // before each command
//
// It does no I/O and starts no goroutine. Every change of mode raises the
// generation, which voids frames and cancels the commands of the last one. The
// gate admits no command until those have ended, so there are never two drivers.
package control

import (
	"context"
	"sync"
	"time"
)

// A Mode says who holds a session.
type Mode string

// The modes.
const (
	Off     Mode = "off"     // not open
	Agent   Mode = "agent"   // an agent's turn
	Pausing Mode = "pausing" // the agent is locked out, and no person is driving
	Human   Mode = "human"   // a person is driving
	Idle    Mode = "idle"    // parked: open, and held by nobody
)

// An Event is something that changes the mode.
type Event string

// The events.
const (
	Call     Event = "call"
	EndTurn  Event = "turn"
	Ask      Event = "ask"
	Withdraw Event = "withdraw"
	Pause    Event = "pause"
	Take     Event = "take"
	Lapse    Event = "lapse"
	HandBack Event = "giveback"
	Close    Event = "close"
	// Restore opens a session that was paused when it last closed.
	Restore Event = "restore"
	// Again changes nothing: follow is only told the state again.
	Again Event = "again"
	// Settled changes nothing: the last command of an earlier generation has ended.
	Settled Event = "settled"
)

// A move is where an event leads while an agent's turn is open, and where if none is.
type move struct{ inTurn, outOfTurn Mode }

// next lists every legal move.
var next = map[Mode]map[Event]move{
	Off:   {Call: {Agent, Agent}, Restore: {Pausing, Pausing}, Close: {Off, Off}},
	Agent: {EndTurn: {Idle, Idle}, Ask: {Pausing, Pausing}, Pause: {Pausing, Pausing}, Close: {Off, Off}},
	Pausing: {
		Take: {
			Human,
			Human,
		},
		Lapse:    {Pausing, Idle},
		HandBack: {Agent, Idle},
		Withdraw: {Agent, Idle},
		EndTurn:  {Idle, Idle},
		Close:    {Off, Off},
	},
	Human: {Lapse: {Pausing, Idle}, HandBack: {Agent, Idle}, Close: {Off, Off}},
	Idle:  {Call: {Agent, Agent}, Pause: {Pausing, Pausing}, Close: {Off, Off}},
}

// A State is a session at one moment.
type State struct {
	Mode       Mode
	Generation uint64
	// LastUsed is the time of the last call, input or change of mode.
	LastUsed time.Time
	// Turn is set while an agent's turn is open, even if the agent is locked out.
	Turn bool
	// ControlID names the hold of the person who has control, or is about to.
	ControlID string
	// Request is why the agent asked for a person, until one hands back.
	Request string
	// Taken is set from a person's takeover until the handback, through any lapse.
	Taken bool
}

// Paused reports whether the agent is locked out.
func (s State) Paused() bool { return s.Mode == Pausing || s.Mode == Human }

// A Controller is safe for concurrent use.
type Controller struct {
	now    func() time.Time
	follow func(Event, State)

	mu      sync.Mutex
	state   State
	closed  bool
	changed chan struct{} // closed, and replaced, when there is reason to look again
	running map[*command]bool
	hold    *hold
	// restored is set while the pause is one from before the session opened.
	restored bool
	// spent is the request that made the last hold.
	spent string
	// pausedAt and resumedAt are when the agent was last locked out, and let back in.
	pausedAt, resumedAt time.Time
	answer              *Handback
	unread              []Handback
	frames              frames
}

// New returns a session that is off, and reads the time from now.
// It calls follow at every event, under its lock: follow must neither wait nor call the session.
func New(now func() time.Time, follow func(Event, State)) *Controller {
	return &Controller{
		now:     now,
		follow:  follow,
		state:   State{Mode: Off, LastUsed: now()},
		changed: make(chan struct{}),
		running: map[*command]bool{},
	}
}

// lock takes the lock, and lets a hold lapse whose time has come.
func (s *Controller) lock() {
	s.mu.Lock()
	if s.hold != nil && !s.now().Before(s.hold.expires) {
		s.lapse()
	}
}

// wait lets go of the lock until something changes. It reports false if stop comes first.
func (s *Controller) wait(stop <-chan struct{}) bool {
	changed := s.changed
	s.mu.Unlock()
	defer s.lock()
	select {
	case <-changed:
		return true
	case <-stop:
		return false
	}
}

func (s *Controller) wake() {
	close(s.changed)
	s.changed = make(chan struct{})
}

// apply makes the move for an event, if there is one.
func (s *Controller) apply(event Event) {
	m, legal := next[s.state.Mode][event]
	if !legal || s.closed {
		return
	}
	wasPaused := s.state.Paused()
	s.state.Mode = m.outOfTurn
	if s.state.Turn || s.state.Request != "" {
		s.state.Mode = m.inTurn
	}
	if s.restored && event == Lapse { // the agent's turn may have been open when the session closed
		s.state.Mode = Pausing
	}
	s.restored = s.restored && s.state.Paused()
	s.state.Generation++
	s.state.LastUsed = s.now()
	if wasPaused {
		s.resumedAt = s.now()
	} else if s.state.Paused() {
		s.pausedAt = s.now()
	}
	s.state.Taken = s.state.Taken && s.state.Paused()
	s.frames = frames{}
	if event != Pause { // there, the agent's last command gets a moment to end by itself
		s.interrupt()
	}
	s.follow(event, s.state)
	s.wake()
}

// State returns the current state.
func (s *Controller) State() State {
	s.lock()
	defer s.mu.Unlock()
	return s.state
}

// Refollow tells follow the current state.
func (s *Controller) Refollow() {
	s.lock()
	defer s.mu.Unlock()
	s.follow(Again, s.state)
}

// Until returns a context that ends when the session leaves a generation.
func (s *Controller) Until(ctx context.Context, generation uint64) (context.Context, func()) {
	s.lock()
	defer s.mu.Unlock()
	ctx, cancel := context.WithCancelCause(ctx)
	if s.state.Generation != generation || s.closed {
		cancel(errChanged)
		return ctx, func() {}
	}
	c := &command{generation: generation, cancel: cancel, looking: true, stale: errChanged}
	s.running[c] = true
	return ctx, func() { s.leave(c) }
}

// RestorePause starts a new session with the pause that it had when it last closed.
func (s *Controller) RestorePause(request string, taken bool) {
	s.lock()
	defer s.mu.Unlock()
	s.state.Request, s.state.Taken, s.restored = request, taken, true
	s.apply(Restore)
}

// BeginTurn opens an agent's turn, unless one is open. It wakes no agent that is locked out.
func (s *Controller) BeginTurn() {
	s.lock()
	defer s.mu.Unlock()
	s.state.Turn = !s.closed
	s.apply(Call)
}

// EndTurn ends the agent's turn. A person who has control carries on. A request for
// one, or a hold that has lapsed, stays too, unless it is the user who ends the turn.
func (s *Controller) EndTurn(byUser bool) {
	s.lock()
	defer s.mu.Unlock()
	s.state.Turn = false
	if s.state.Mode == Agent || byUser && s.hold == nil {
		s.state.Request = ""
		s.apply(EndTurn)
	}
}

// Close turns the session off for good, and waits for its commands to end.
func (s *Controller) Close() {
	s.lock()
	defer s.mu.Unlock()
	s.hold, s.state.ControlID, s.state.Request, s.state.Turn = nil, "", "", false
	s.apply(Close)
	for s.closed = true; len(s.running) > 0; {
		s.wait(nil)
	}
}

// Touch records a use by the agent, which puts off the idle timeout unless it is locked out.
func (s *Controller) Touch() {
	s.lock()
	defer s.mu.Unlock()
	if !s.state.Paused() {
		s.state.LastUsed = s.now()
	}
}

// PausedDuring returns for how much of the time that has just passed the agent was last locked out.
func (s *Controller) PausedDuring(span time.Duration) time.Duration {
	s.lock()
	defer s.mu.Unlock()
	end := s.resumedAt
	if s.state.Paused() {
		end = s.now()
	}
	return max(0, min(end.Sub(s.pausedAt), end.Sub(s.now().Add(-span))))
}

// IdleFor reports whether the session has gone unused for limit or longer.
func (s *Controller) IdleFor(limit time.Duration) bool {
	return s.now().Sub(s.State().LastUsed) >= limit
}
