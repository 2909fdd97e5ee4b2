package queue

import "sync"

// A Signal wakes every goroutine that is waiting for some state to change. Unlike a sync.Cond, it
// can be waited for in a select. The zero value is ready, and a Signal is safe for concurrent use.
//
// Call Changed before reading the state, so that a change in between is not missed:
//
//	for {
//		changed := signal.Changed()
//		if ready() {
//			return
//		}
//		<-changed
//	}
type Signal struct {
	mu      sync.Mutex    // guards changed
	changed chan struct{} // nil if Changed has not been called since the last Notify
}

// Changed returns a channel that the next call of Notify closes.
func (s *Signal) Changed() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	return s.changed
}

// Notify closes every channel that Changed has returned so far.
func (s *Signal) Notify() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}
