package member

import (
	"context"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/task"
)

// maxClients bounds how many clients a runner tracks. Calls from any further client use the
// account's anonymous client, which has an empty ID and never leaves.
const maxClients = 16384

type clientKey struct{ account, client string }

// A client is one front end's connection to its account's Runner. It is kept here, and not on a
// server, so that the front end can reconnect through another server as the same client.
type client struct {
	api.Service
	// Member.mu guards these fields.
	calls    int // requests in progress
	lastUsed time.Time
	away     bool // set while the front end has no connection to a server
}

func (m *Member) runnerFor(route rpc.Route) (Runner, error) {
	if route.Account.ID == "" { // an empty ID would select the home of the machine's own user
		return nil, api.Errorf(api.Forbidden, "the request names no account")
	}
	return m.options.Machine.For(route.Account)
}

// forward serves an api.Service request with the Runner of the route's account.
func (m *Member) forward(ctx context.Context, req rpc.Request) (rpc.Reply, error) {
	if req.Ask != "" {
		return rpc.Unknown(ctx, req)
	}
	runner, err := m.runnerFor(req.Route)
	if err != nil {
		return rpc.Reply{}, err
	}
	if req.Control != nil && req.Control.Install != nil {
		return rpc.Reply{}, api.Errorf(api.Forbidden, "a runner installs only from its own source")
	}
	key := clientKey{account: req.Route.Account.ID}
	if req.Run != nil {
		var done func()
		ctx, done, err = m.admit(ctx, req.Route, runner, req.Run.Session.ID)
		if err != nil {
			return rpc.Reply{}, err
		}
		defer done()
		key.client = req.Route.Client
		// A remote caller may use neither this machine's folders nor its display.
		req.Run.Workspace = api.Workspace{}
		req.Run.Display = nil
	}
	c := m.acquireClient(key, runner)
	defer m.releaseClient(c)
	return rpc.ServiceHandler(c)(ctx, req)
}

// acquireClient returns the client with that key, creating it if needed, and counts one request.
func (m *Member) acquireClient(key clientKey, runner Runner) *client {
	m.mu.Lock()
	defer m.mu.Unlock()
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
	return c
}

func (m *Member) releaseClient(c *client) {
	m.mu.Lock()
	defer m.mu.Unlock()
	c.calls--
	c.lastUsed = m.options.Now()
}

// leave handles protocol.AskLeave. Closing the client parks or closes its sessions.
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

// markAway returns the handler of protocol.AskAway (true) or protocol.AskStay (false).
func (m *Member) markAway(away bool) func(context.Context, rpc.Route, rpc.None) (rpc.None, error) {
	return func(_ context.Context, route rpc.Route, none rpc.None) (rpc.None, error) {
		m.mu.Lock()
		defer m.mu.Unlock()
		if c := m.clients[clientKey{route.Account.ID, route.Client}]; c != nil {
			c.away = away
			c.lastUsed = m.options.Now()
		}
		return none, nil
	}
}

// dropClients closes the clients that match, without waiting for their sessions to be parked or
// closed. match is called with m.mu held.
func (m *Member) dropClients(match func(clientKey, *client) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for key, c := range m.clients {
		if match(key, c) {
			delete(m.clients, key)
			task.Go(func() { c.Close() })
		}
	}
}
