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

// A held is a session from its first call until it is vacated, whether or not it is open.
type held struct {
	account api.Account
	session string
	runner  Runner
	// closing is held while it is being closed. No call is admitted meanwhile.
	closing sync.Mutex

	// These are guarded by the member's lock.
	ticket uint64
	calls  int
	// cancels are those of its calls, and ended is for waiting on them.
	cancels map[*context.CancelCauseFunc]bool
	ended   task.Group
	shut    error
}

func (h *held) inUse() bool { return h.calls > 0 || h.runner.IsOpen(h.session) }

// awaitsPerson reports whether the session must keep its placement, so that a person can reach it.
func (h *held) awaitsPerson() bool { return h.runner.AwaitsPerson(h.session) }

func newHeld(route rpc.Route, runner Runner, session string) *held {
	return &held{account: route.Account, session: session, runner: runner, cancels: map[*context.CancelCauseFunc]bool{}}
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
	h := m.held[key]
	switch {
	case m.stopping:
		return nil, nil, api.Errorf(api.RunnerOffline, "this session's runner is stopping, so nothing ran. Try again")
	case h == nil && route.Ticket <= m.floor:
		return nil, nil, api.ErrMisplaced
	case h == nil:
		h = newHeld(route, runner, session)
		m.held[key] = h
	case h.shut != nil:
		return nil, nil, h.shut
	}
	ctx, cancel := context.WithCancelCause(ctx)
	h.ticket, h.cancels[&cancel] = max(h.ticket, route.Ticket), true
	h.calls++
	h.ended.Add(1)
	return ctx, func() {
		cancel(nil)
		m.mu.Lock()
		delete(h.cancels, &cancel)
		h.calls--
		h.ended.Done()
		inUse := h.inUse()
		m.mu.Unlock()
		if !inUse {
			m.Changed()
		}
	}, nil
}

func (m *Member) holding(like func(*held) bool) (found []*held) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, h := range m.held {
		if like(h) {
			found = append(found, h)
		}
	}
	return found
}

// close cancels a session's calls, those that wait too, and closes it.
func (m *Member) close(h *held, why string) {
	h.closing.Lock()
	defer h.closing.Unlock()
	m.mu.Lock()
	h.shut = api.Errorf(api.Revoked, "the session is being closed, because %s. Nothing ran", why)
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
	h.ended.Wait()
	n := h.runner.Connect()
	defer n.Close()
	_ = n.End(context.Background(), api.End{Session: h.session, Close: true, Why: why}) // it may not be open
	m.mu.Lock()
	defer m.mu.Unlock()
	h.shut = nil
}

func (m *Member) closeAll(why string) {
	var closing task.Group
	for _, h := range m.holding((*held).inUse) {
		closing.Go(func() { m.close(h, why) })
	}
	closing.Wait()
}

func (m *Member) vacate(
	_ context.Context,
	route rpc.Route,
	v protocol.Vacating,
) (remains protocol.ReleaseResult, err error) {
	key := sessionKey{route.Account.ID, v.Session}
	runner, err := m.runnerFor(route)
	if err != nil {
		return remains, err
	}
	m.mu.Lock()
	h := m.held[key]
	if h == nil && (runner.AwaitsPerson(v.Session) || runner.IsOpen(v.Session)) {
		// The session was paused before this runner restarted, and keeps the placement that it had.
		h = newHeld(route, runner, v.Session)
		h.ticket = v.Ticket
		m.held[key] = h
	}
	forced := h != nil && v.Why != "" && h.ticket <= v.Ticket
	m.mu.Unlock()
	if forced {
		m.close(h, v.Why)
	}
	m.mu.Lock()
	h = m.held[key]
	remains.Refused = h != nil && (h.ticket > v.Ticket || h.inUse() || !forced && h.awaitsPerson())
	if !remains.Refused {
		delete(m.held, key)
		m.floor = max(m.floor, v.Ticket)
	}
	m.mu.Unlock()
	if !remains.Refused {
		remains.Card, remains.Receipts = runner.Remains(v.Session)
	}
	return remains, nil
}

func (m *Member) forget(_ context.Context, route rpc.Route, none rpc.None) (rpc.None, error) {
	err := m.options.Machine.Forget(route.Account.ID)
	m.dropClients(func(key clientKey, _ *client) bool { return key.account == route.Account.ID })
	m.mu.Lock()
	defer m.mu.Unlock()
	for key := range m.held {
		if key.account == route.Account.ID {
			delete(m.held, key)
		}
	}
	return none, err
}

func (m *Member) remove(ctx context.Context, route rpc.Route, kept protocol.PinnedResource) (none rpc.None, _ error) {
	runner, err := m.runnerFor(route)
	if err != nil {
		return none, err
	}
	if kept.Kind == protocol.Desktop {
		return none, runner.RemoveDesktop(kept.Name)
	}
	return none, runner.RemoveProfile(ctx, kept.Name)
}
