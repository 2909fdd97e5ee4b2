package member

import (
	"context"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/task"
)

// maxClients bounds those that are remembered. Any more count as the one that never leaves.
const maxClients = 16384

type clientKey struct{ account, client string }

// A client is a front end's view of its account's runner. It outlasts the server through which it came.
type client struct {
	api.Service
	calls int
	lastUsed  time.Time
	away  bool
}

func (m *Member) runnerFor(route rpc.Route) (Runner, error) {
	if route.Account.ID == "" { // which would be the machine's own user
		return nil, api.Errorf(api.Forbidden, "the request names no account")
	}
	return m.options.Machine.For(route.Account)
}

// forward passes a method of Node to the client of its route.
func (m *Member) forward(ctx context.Context, req rpc.Request) (rep rpc.Reply, err error) {
	if req.Ask != "" {
		return rpc.Unknown(ctx, req)
	}
	runner, err := m.runnerFor(req.Route)
	if err != nil {
		return rep, err
	}
	if req.Control != nil && req.Control.Install != nil {
		return rep, api.Errorf(api.Forbidden, "a runner installs only from its own source")
	}
	key := clientKey{account: req.Route.Account.ID}
	if req.Run != nil {
		var done func()
		ctx, done, err = m.admit(ctx, req.Route, runner, req.Run.Session.ID)
		if err != nil {
			return rep, err
		}
		defer done()
		key.client, req.Run.Workspace, req.Run.Display = req.Route.Client, api.Workspace{}, nil
	}
	m.mu.Lock()
	if m.clients[key] == nil && len(m.clients) >= maxClients {
		key.client = ""
	}
	c := m.clients[key]
	if c == nil {
		c = &client{Service: runner.Connect()}
		m.clients[key] = c
	}
	c.calls++
	c.away = false
	m.mu.Unlock()
	defer func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		c.calls--
		c.lastUsed = m.options.Now()
	}()
	return rpc.ServiceHandler(c)(ctx, req)
}

func (m *Member) leave(_ context.Context, route rpc.Route, none rpc.None) (rpc.None, error) {
	key := clientKey{route.Account.ID, route.Client}
	m.mu.Lock()
	c := m.clients[key]
	if c == nil || key.client == "" {
		m.mu.Unlock()
		return none, nil
	}
	delete(m.clients, key)
	m.mu.Unlock()
	return none, c.Close()
}

func (m *Member) markAway(away bool) func(context.Context, rpc.Route, rpc.None) (rpc.None, error) {
	return func(_ context.Context, route rpc.Route, none rpc.None) (rpc.None, error) {
		m.mu.Lock()
		defer m.mu.Unlock()
		if c := m.clients[clientKey{route.Account.ID, route.Client}]; c != nil {
			c.away, c.lastUsed = away, m.options.Now()
		}
		return none, nil
	}
}

// dropClients has those that are like that leave. It does not wait for their sessions.
func (m *Member) dropClients(like func(clientKey, *client) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for key, c := range m.clients {
		if like(key, c) {
			delete(m.clients, key)
			task.Go(func() { c.Close() })
		}
	}
}
