package member

import (
	"context"
	"sync"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/task"
)

type sessionKey struct{ account, session string }

// A admittedSession is a session from its first call until it is vacated, whether or not it is open.
type admittedSession struct {
	account api.Account
	session string
	runner  Runner
	// closeMu is held while it is being closed. No call is admitted meanwhile.
	closeMu sync.Mutex

	// These are guarded by the member's lock.
	ticket uint64
	calls  int
	// cancels are those of its calls, and ended is for waiting on them.
	cancels map[*context.CancelCauseFunc]bool
	running   task.Group
	closingErr    error
}

func (h *admittedSession) inUse() bool { return h.calls > 0 || h.runner.IsOpen(h.session) }

// awaitsPerson reports whether the session must keep its placement, so that a person can reach it.
func (h *admittedSession) awaitsPerson() bool { return h.runner.AwaitsPerson(h.session) }

func newAdmittedSession(route rpc.Route, runner Runner, session string) *admittedSession {
	return &admittedSession{account: route.Account, session: session, runner: runner, cancels: map[*context.CancelCauseFunc]bool{}}
}

// admit lets a call into its session, which only a ticket above the floor can bring here.
func (m *Member) admit(
	ctx context.Context,
	route rpc.Route,
	runner Runner,
	session string,
) (_ context.Context, done func(), _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	key := sessionKey{route.Account.ID, session}
	h := m.sessions[key]
	switch {
	case m.stopping:
		return nil, nil, api.Errorf(api.RunnerOffline, "this session's runner is stopping, so nothing ran. Try again")
	case h == nil && route.Ticket <= m.floor:
		return nil, nil, api.ErrMisplaced
	case h == nil:
		h = newAdmittedSession(route, runner, session)
		m.sessions[key] = h
	case h.closingErr != nil:
		return nil, nil, h.closingErr
	}
	ctx, cancel := context.WithCancelCause(ctx)
	h.ticket, h.cancels[&cancel] = max(h.ticket, route.Ticket), true
	h.calls++
	h.running.Add(1)
	return ctx, func() {
		cancel(nil)
		m.mu.Lock()
		delete(h.cancels, &cancel)
		h.calls--
		h.running.Done()
		inUse := h.inUse()
		m.mu.Unlock()
		if !inUse {
			m.Changed()
		}
	}, nil
}

func (m *Member) sessionsWhere(like func(*admittedSession) bool) (found []*admittedSession) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, h := range m.sessions {
		if like(h) {
			found = append(found, h)
		}
	}
	return found
}

// closeSession cancels a session's calls, those that wait too, and closes it.
func (m *Member) closeSession(h *admittedSession, why string) {
	h.closeMu.Lock()
	defer h.closeMu.Unlock()
	m.mu.Lock()
	h.closingErr = api.Errorf(api.Revoked, "the session is being closed, because %s. Nothing ran", why)
	for cancel := range h.cancels {
		(*cancel)(
			&api.Error{
				Code:      api.Revoked,
				Uncertain: true,
				Message:   "the call was stopped and its session closed, because " + why,
			},
		)
	}
	m.mu.Unlock()
	h.running.Wait()
	n := h.runner.Connect()
	defer n.Close()
	_ = n.End(context.Background(), api.End{Session: h.session, Close: true, Why: why}) // it may not be open
	m.mu.Lock()
	defer m.mu.Unlock()
	h.closingErr = nil
}

func (m *Member) closeAll(why string) {
	var closing task.Group
	for _, h := range m.sessionsWhere((*admittedSession).inUse) {
		closing.Go(func() { m.closeSession(h, why) })
	}
	closing.Wait()
}

func (m *Member) vacate(
	_ context.Context,
	route rpc.Route,
	v protocol.VacateRequest,
) (remains protocol.VacateResult, err error) {
	key := sessionKey{route.Account.ID, v.Session}
	runner, err := m.runnerFor(route)
	if err != nil {
		return remains, err
	}
	m.mu.Lock()
	h := m.sessions[key]
	if h == nil && (runner.AwaitsPerson(v.Session) || runner.IsOpen(v.Session)) {
		// The session was paused before this runner restarted, and keeps the placement that it had.
		h = newAdmittedSession(route, runner, v.Session)
		h.ticket = v.Ticket
		m.sessions[key] = h
	}
	forced := h != nil && v.Why != "" && h.ticket <= v.Ticket
	m.mu.Unlock()
	if forced {
		m.closeSession(h, v.Why)
	}
	m.mu.Lock()
	h = m.sessions[key]
	remains.Refused = h != nil && (h.ticket > v.Ticket || h.inUse() || !forced && h.awaitsPerson())
	if !remains.Refused {
		delete(m.sessions, key)
		m.floor = max(m.floor, v.Ticket)
	}
	m.mu.Unlock()
	if !remains.Refused {
		remains.Card, remains.Receipts = runner.Remains(v.Session)
	}
	return remains, nil
}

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

func (m *Member) removeResource(ctx context.Context, route rpc.Route, kept protocol.PinnedResource) (none rpc.None, _ error) {
	runner, err := m.runnerFor(route)
	if err != nil {
		return none, err
	}
	if kept.Kind == protocol.Desktop {
		return none, runner.RemoveDesktop(kept.Name)
	}
	return none, runner.RemoveProfile(ctx, kept.Name)
}
