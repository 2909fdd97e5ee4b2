package member

import (
	"context"
	"sync"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/task"
)

// This file is the runner's half of the fence, which keeps a session from being open on two
// runners. fleet/fence.go describes the whole protocol.

type sessionKey struct{ account, session string }

// An admittedSession tracks a session from its first call on this runner until a server vacates it.
// The session may close and open again in that time.
type admittedSession struct {
	account api.Account
	session string
	runner  Runner
	// closeMu lets one closeSession run at a time. It is taken before Member.mu.
	closeMu sync.Mutex
	// running lets closeSession wait for the calls in progress.
	running task.Group

	// Member.mu guards these fields.
	ticket     uint64                            // the highest ticket that an admitted call carried
	calls      int                               // calls in progress
	cancels    map[*context.CancelCauseFunc]bool // one for each call in progress
	closingErr error                             // set while closeSession runs, to refuse new calls
}

// inUseLocked reports whether the session is open or has a call in progress. Member.mu must be held.
func (s *admittedSession) inUseLocked() bool { return s.calls > 0 || s.runner.IsOpen(s.session) }

// isParkedOrClosedLocked reports whether closing the session would interrupt nothing. Member.mu must be held.
func (s *admittedSession) isParkedOrClosedLocked() bool {
	_, isParked := s.runner.ParkedFor(s.session)
	return s.calls == 0 && (isParked || !s.runner.IsOpen(s.session))
}

// awaitsPerson reports whether the session must keep its placement, so that a person can reach it.
func (s *admittedSession) awaitsPerson() bool { return s.runner.AwaitsPerson(s.session) }

func newAdmittedSession(route rpc.Route, runner Runner, session string) *admittedSession {
	return &admittedSession{
		account: route.Account,
		session: session,
		runner:  runner,
		cancels: map[*context.CancelCauseFunc]bool{},
	}
}

// admit checks a call against the fence, and counts it as in progress until done is called.
//
// A call to a session that is already admitted passes with any ticket. A call to any other session
// needs a ticket above the floor, because a lower one may belong to a placement that has been
// vacated. The server then gets api.ErrMisplaced, and reads the placement again.
func (m *Member) admit(
	ctx context.Context,
	route rpc.Route,
	runner Runner,
	session string,
) (_ context.Context, done func(), _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	key := sessionKey{route.Account.ID, session}
	s := m.sessions[key]
	switch {
	case m.stopping:
		return nil, nil, api.Errorf(
			api.RunnerOffline, "this session's runner is stopping, so nothing ran. Try again",
		)
	case s == nil && route.Ticket <= m.floor:
		return nil, nil, api.ErrMisplaced
	case s == nil:
		s = newAdmittedSession(route, runner, session)
		m.sessions[key] = s
	case s.closingErr != nil:
		return nil, nil, s.closingErr
	}
	ctx, cancel := context.WithCancelCause(ctx)
	s.ticket = max(s.ticket, route.Ticket)
	s.cancels[&cancel] = true
	s.calls++
	s.running.Add(1)
	return ctx, func() {
		cancel(nil)
		m.mu.Lock()
		delete(s.cancels, &cancel)
		s.calls--
		s.running.Done()
		inUse := s.inUseLocked()
		m.mu.Unlock()
		if !inUse {
			m.Changed()
		}
	}, nil
}

// sessionsWhere returns the admitted sessions that match. match is called with m.mu held.
func (m *Member) sessionsWhere(match func(*admittedSession) bool) (found []*admittedSession) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range m.sessions {
		if match(s) {
			found = append(found, s)
		}
	}
	return found
}

// closeSession cancels a session's calls, running or queued, waits for them, and closes the session.
func (m *Member) closeSession(s *admittedSession, why string) {
	s.closeMu.Lock()
	defer s.closeMu.Unlock()
	m.mu.Lock()
	if s.closingErr == nil {
		s.closingErr = api.Errorf(api.Revoked, "the session is being closed, because %s. Nothing ran", why)
	}
	for cancel := range s.cancels {
		(*cancel)(&api.Error{
			Code:      api.Revoked,
			Uncertain: true,
			Message:   "the call was stopped and its session closed, because " + why,
		})
	}
	m.mu.Unlock()
	s.running.Wait()
	service := s.runner.Connect()
	defer service.Close()
	// The only expected error is that the session is not open.
	_ = service.End(context.Background(), api.End{Session: s.session, Close: true, Why: why})
	m.mu.Lock()
	defer m.mu.Unlock()
	s.closingErr = nil
}

func (m *Member) closeAll(why string) {
	var closing task.Group
	for _, s := range m.sessionsWhere((*admittedSession).inUseLocked) {
		closing.Go(func() { m.closeSession(s, why) })
	}
	closing.Wait()
}

// vacate handles protocol.AskVacate. Unless it refuses, it forgets the session and raises the floor
// to the request's ticket, so that no call with that ticket can open the session here again.
func (m *Member) vacate(
	_ context.Context, route rpc.Route, req protocol.VacateRequest,
) (protocol.VacateResult, error) {
	key := sessionKey{route.Account.ID, req.Session}
	runner, err := m.runnerFor(route)
	if err != nil {
		return protocol.VacateResult{}, err
	}
	m.mu.Lock()
	s := m.sessions[key]
	if s == nil && (runner.AwaitsPerson(req.Session) || runner.IsOpen(req.Session)) {
		// The session was paused before this runner restarted, and keeps the placement that it had.
		s = newAdmittedSession(route, runner, req.Session)
		s.ticket = req.Ticket
		m.sessions[key] = s
	}
	forced := s != nil && req.Why != "" && s.ticket <= req.Ticket
	if forced && req.IfParked {
		forced = s.isParkedOrClosedLocked()
		if forced { // no call may begin from here on, and a server sends it again after this error
			s.closingErr = api.Errorf(api.RunnerOffline, "the session is being closed, so nothing ran. Try again")
		}
	}
	m.mu.Unlock()
	if forced {
		m.closeSession(s, req.Why)
	}

	m.mu.Lock()
	s = m.sessions[key]
	refused := s != nil && (s.ticket > req.Ticket || s.inUseLocked() || (!forced && s.awaitsPerson()))
	if s == nil && req.IfParked { // its first call may be on its way
		refused = true
	}
	if !refused {
		delete(m.sessions, key)
		m.floor = max(m.floor, req.Ticket)
	}
	m.mu.Unlock()
	if refused {
		return protocol.VacateResult{Refused: true}, nil
	}
	card, tied := runner.Remains(req.Session)
	return protocol.VacateResult{Card: card, Receipts: tied}, nil
}

// forgetAccount handles protocol.AskForget.
func (m *Member) forgetAccount(_ context.Context, route rpc.Route, none rpc.None) (rpc.None, error) {
	err := m.options.Machine.Forget(route.Account.ID)
	m.dropClients(func(key clientKey, _ *client) bool { return key.account == route.Account.ID })
	m.mu.Lock()
	defer m.mu.Unlock()
	for key := range m.sessions {
		if key.account == route.Account.ID {
			delete(m.sessions, key)
		}
	}
	return none, err
}

// removeResource handles protocol.AskRemove.
func (m *Member) removeResource(
	ctx context.Context, route rpc.Route, resource protocol.PinnedResource,
) (none rpc.None, _ error) {
	runner, err := m.runnerFor(route)
	if err != nil {
		return none, err
	}
	if resource.Kind == protocol.Desktop {
		return none, runner.RemoveDesktop(resource.Name)
	}
	return none, runner.RemoveProfile(ctx, resource.Name)
}
