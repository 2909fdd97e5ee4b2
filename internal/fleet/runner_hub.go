package fleet

import (
	"cmp"
	"context"
	"io"
	"sync"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/rpc"
)

// A RunnerCredential allows a connection to join as one named runner.
type RunnerCredential struct {
	name string
	// hash is the hash of the runner's token. It is empty for the runner inside this process.
	hash string
}

// isValid reports whether the runner is still registered with this credential.
func (c RunnerCredential) isValid(records *state.State) bool {
	row, registered := records.Runners.Get("", c.name)
	if row.Value.JoinedByPool {
		pool, _ := records.Pools.Get("", row.Value.Pool)
		return c.hash != "" && pool.Value.Token == c.hash
	}
	return registered && row.Value.Token == c.hash
}

// AdmitRunner authenticates a runner's token. If that is a pool's, it registers the runner under the
// name that it asks for.
func (s *Server) AdmitRunner(ctx context.Context, token, name string) (RunnerCredential, error) {
	hash := state.Hash(token)
	owner, _ := s.state.OwnerOfToken(hash)
	if !owner.Runner {
		name = ""
	} else if owner.Pool == "" {
		name = owner.Name
	} else if err := cmp.Or(s.Err(), s.registerInPool(ctx, owner.Pool, name)); err != nil {
		return RunnerCredential{}, err
	}
	credential := RunnerCredential{name: name, hash: hash}
	return credential, s.CheckRunner(credential)
}

func (s *Server) registerInPool(ctx context.Context, pool, name string) error {
	row, registered := s.state.Runners.Get("", name)
	switch {
	case name == "":
		return api.Errorf(api.Unauthorized, "this runner is too old for the join string of a pool. Upgrade it, or "+
			"give it one from `wheelhouse admin runner add NAME`")
	case registered && row.Value.JoinedByPool && row.Value.Pool == pool:
		return nil
	case registered:
		return api.Errorf(
			api.Unauthorized,
			"runner %.80q is not in pool %q. Start this runner with an empty home",
			name,
			pool,
		)
	}
	if err := checkNew("runner", name, false, s.state.Runners.Count(""), maxRunners); err != nil {
		return err
	}
	if other := s.admin.otherPoolOf(name, pool); other != "" {
		return api.Errorf(
			api.Unauthorized,
			"runner %q has profiles of pool %q. Start this runner with an empty home",
			name,
			other,
		)
	}
	_, err := s.state.Runners.Put(ctx, "", name, state.Runner{Pool: pool, JoinedByPool: true}, 0)
	if err == nil {
		s.audit.record(state.Event{Actor: "runner", Act: "runner-join", Subject: name, Detail: "pool " + pool}, nil)
	}
	return err
}

// CheckRunner returns why a runner cannot join now, or nil if it can.
func (s *Server) CheckRunner(credential RunnerCredential) error {
	if err := s.Err(); err != nil {
		return err
	}
	if !credential.isValid(s.state) {
		return api.Errorf(api.Unauthorized,
			"the server does not know this runner: it has been removed, or the join string is wrong. "+
				"Get one with `wheelhouse admin runner add NAME`")
	}
	return nil
}

// RegisterOwnRunner returns the credential of the runner inside this process, and registers the
// runner if it is new.
func (s *Server) RegisterOwnRunner(ctx context.Context, name string) (RunnerCredential, error) {
	row, registered := s.state.Runners.Get("", name)
	if row.Value.Token != "" || row.Value.JoinedByPool {
		return RunnerCredential{}, api.Errorf(api.InvalidConfig,
			"the name %q, which is that of the server's own runner, has been given to another. "+
				"Start with --no-runner, or remove that one",
			name)
	}
	if registered {
		return RunnerCredential{name: name}, nil
	}
	_, err := s.state.Runners.Put(ctx, "", name, state.Runner{}, 0)
	return RunnerCredential{name: name}, err
}

// AttachRunner takes ownership of a runner's connection, and serves it in the background.
func (s *Server) AttachRunner(credential RunnerCredential, conn io.ReadWriteCloser) {
	s.tasks.spawn(newRunnerConn(s.hub, credential, conn).run)
}

// A runnerHub holds the connections of the runners that dialled this server, and relays requests to
// them.
type runnerHub struct {
	state     *state.State
	router    *router
	runners   *runnerDirectory
	fence     *fence
	copies    *copyStore
	tasks     *backgroundTasks
	publicURL string

	mu    sync.Mutex             // guards the fields below, and two fields of each runnerConn
	conns map[string]*runnerConn // by runner name
	// handshakes has a channel for each runner that is in its handshake. The channel closes when that ends.
	handshakes map[string]chan struct{}
}

// beginHandshake makes requests to a runner wait until end is called. A runner is listed as online before
// its handshake has ended, and a request in that time must not be told that it is offline.
func (h *runnerHub) beginHandshake(runner string) (end func()) {
	ended := make(chan struct{})
	h.mu.Lock()
	defer h.mu.Unlock()
	h.handshakes[runner] = ended
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.handshakes[runner] == ended {
			delete(h.handshakes, runner)
		}
		close(ended)
	}
}

// awaitHandshake waits for the end of a runner's handshake, if it is in one.
func (h *runnerHub) awaitHandshake(ctx context.Context, runner string) error {
	h.mu.Lock()
	ended := h.handshakes[runner]
	h.mu.Unlock()
	if ended == nil {
		return nil
	}
	select {
	case <-ended:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// add makes c its runner's connection, and closes the previous one, if any.
func (h *runnerHub) add(c *runnerConn) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if previous := h.conns[c.name]; previous != nil {
		previous.disconnect()
	}
	h.conns[c.name] = c
}

// remove forgets c, unless a newer connection has already replaced it.
func (h *runnerHub) remove(c *runnerConn) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.conns[c.name] == c {
		delete(h.conns, c.name)
	}
}

func (h *runnerHub) isConnected(runner string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.conns[runner] != nil
}

// relay passes a request from a server's router to a runner that is connected to this server.
func (h *runnerHub) relay(ctx context.Context, req rpc.Request) (rpc.Reply, error) {
	if err := h.awaitHandshake(ctx, req.Route.Runner); err != nil {
		return rpc.Reply{}, err
	}
	h.mu.Lock()
	c := h.conns[req.Route.Runner]
	// A stopping runner is sent no call. If it disconnected without answering, the agent would be told
	// that the call may have run.
	if c == nil || !c.ready.Load() || req.Run != nil && c.isStopping.Load() {
		h.mu.Unlock()
		return rpc.Reply{}, rpc.ErrNotSent
	}
	if req.Control != nil && (req.Control.Op == api.OpTake || req.Control.Op == api.OpRenew) {
		c.lastRenewed = time.Now()
	}
	if req.Run != nil {
		c.calls++
		defer h.endCall(c)
	}
	h.mu.Unlock()
	return c.link.Call(ctx, req)
}

func (h *runnerHub) endCall(c *runnerConn) {
	h.mu.Lock()
	defer h.mu.Unlock()
	c.calls--
}

// disconnectIdle disconnects each runner that no agent's call is being relayed to, and returns how
// many calls are being relayed to the others. The runner inside this process stays connected,
// because it has no other server to dial. So does one on which a person has control, which would lapse.
func (h *runnerHub) disconnectIdle() (calls int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, c := range h.conns {
		calls += c.calls
		if c.calls == 0 && c.hash != "" && time.Since(c.lastRenewed) > api.HoldTime {
			c.ready.Store(false)
			c.disconnect()
		}
	}
	return calls
}

// disconnectRevoked disconnects each runner whose credential is no longer valid.
func (h *runnerHub) disconnectRevoked() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, c := range h.conns {
		if !c.isValid(h.state) {
			c.disconnect()
		}
	}
}

func (h *runnerHub) disconnectAll() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, c := range h.conns {
		c.disconnect()
	}
}
