// Package session decides who may act in a session: an agent, a person or nobody.
//
//	s := session.New(time.Now)
//	s.Apply(session.Call)
//	grant := s.Grant()        // one for each cell
//	leave, err := grant.Pass(ctx) // before each command
//
// It does no I/O and starts no goroutine. Every change of mode raises the
// generation, which voids the grants that were already in use.
package session

import (
	"fmt"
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

// An Event is something that may change the mode.
type Event string

// The events.
const (
	Call     Event = "start a turn"
	EndTurn  Event = "end the turn"
	Pause    Event = "pause"
	Take     Event = "take control"
	Lapse    Event = "let control lapse"
	HandBack Event = "hand back"
	Park     Event = "park"
	Close    Event = "close"
)

// next lists every legal move; the rest are refused.
var next = map[Mode]map[Event]Mode{
	Off:     {Call: Agent, Pause: Pausing},
	Agent:   {EndTurn: Idle, Pause: Pausing, Close: Off},
	Pausing: {Take: Human, HandBack: Agent, Park: Idle, Close: Off},
	Human:   {Lapse: Pausing, HandBack: Agent, Park: Idle, Close: Off},
	Idle:    {Call: Agent, Pause: Pausing, Close: Off},
}

// A State is a session at one moment.
type State struct {
	Mode       Mode
	Generation uint64
	// LastUsed is the time of the last call or change of mode.
	LastUsed time.Time
}

// A Session is safe for concurrent use.
type Session struct {
	now func() time.Time

	mu       sync.Mutex
	state    State
	inFlight int           // commands inside the gate
	changed  chan struct{} // closed, and replaced, at every change
}

// New returns a session that is off, and reads the time from now.
func New(now func() time.Time) *Session {
	return &Session{now: now, state: State{Mode: Off, LastUsed: now()}, changed: make(chan struct{})}
}

// State returns the current state.
func (s *Session) State() State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

// Apply makes the move for an event, or says why there is none.
func (s *Session) Apply(event Event) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	to, ok := next[s.state.Mode][event]
	if !ok {
		return fmt.Errorf("cannot %s: the session is %s", event, s.state.Mode)
	}
	if to == Human && s.inFlight > 0 {
		return fmt.Errorf("cannot %s: a command of the agent's is still running", event)
	}
	s.state = State{Mode: to, Generation: s.state.Generation + 1, LastUsed: s.now()}
	close(s.changed)
	s.changed = make(chan struct{})
	return nil
}

// Touch records a use, which puts off the idle timeout.
func (s *Session) Touch() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.LastUsed = s.now()
}

// IdleFor reports whether the session has gone unused for limit or longer.
func (s *Session) IdleFor(limit time.Duration) bool {
	return s.now().Sub(s.State().LastUsed) >= limit
}
