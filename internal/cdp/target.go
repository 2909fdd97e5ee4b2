package cdp

// IsWithin reports whether the session is other, or was attached through it at any depth.
func (s *Session) IsWithin(other *Session) bool {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	for at := s; at != nil; at = at.parent {
		if at == other {
			return true
		}
	}
	return false
}

// FailPending fails the commands that a crashed target has not answered. Chromium keeps the
// session, and would leave them unanswered until the target is loaded again.
func (s *Session) FailPending() { s.conn.fail(s, ErrDetached) }
