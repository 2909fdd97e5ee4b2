package session

import (
	"time"
)

// AddClient counts a client that has begun to use the session.
func (s *Session) AddClient() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clients++
	s.hadClient = true
}

// RemoveClient stops counting a client that has left.
func (s *Session) RemoveClient() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clients--
}

// Clients returns the number of clients that use the session.
func (s *Session) Clients() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.clients
}

// IsAbandoned reports whether the session's last client has left, and it was not meant to outlast them.
func (s *Session) IsAbandoned() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hadClient && s.clients == 0 && !s.spec.Keep
}

// SetUntoldLoss records why the last session of this name closed, where no client can know that. It
// needs exclusive use.
func (s *Session) SetUntoldLoss(why string) { s.untoldLoss = why }

// TakeLoss returns why a client's earlier session of this name is gone, or "" if it is not.
// lastAnswered is the call's api.Call.LastAnswered. TakeLoss needs exclusive use.
func (s *Session) TakeLoss(lastAnswered time.Time) (why string) {
	why = s.untoldLoss
	s.untoldLoss = ""
	if why == "" && !lastAnswered.IsZero() && lastAnswered.Before(s.openedAt) {
		return "its runner stopped"
	}
	return why
}
