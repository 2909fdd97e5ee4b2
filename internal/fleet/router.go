package fleet

import (
	"context"
	"sync"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/bus"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/task"
)

// peerLimits apply to the pipe between two servers.
var peerLimits = rpc.Limits{SilenceTimeout: 5 * time.Second, Calls: 1 << 16}

// A router sends a request to a runner through the server that the runner is connected to. The
// request goes over NATS even when that is this server. runnerHub.relay is the receiving end.
type router struct {
	serverCtx context.Context // ends when the server closes
	bus       *bus.Bus
	runners   *runnerDirectory

	mu    sync.Mutex             // guards peers
	peers map[string]*rpc.Client // by server ID
}

func newRouter(serverCtx context.Context, b *bus.Bus, runners *runnerDirectory) *router {
	return &router{serverCtx: serverCtx, bus: b, runners: runners, peers: map[string]*rpc.Client{}}
}

func errOffline(r runner) *api.Error {
	if r.Pool != "" {
		return api.Errorf(
			api.RunnerOffline,
			"runner %q is offline or stopping, so nothing ran. Try again. Its sessions "+
				"open on another runner of pool %q, unless they have a named desktop, which stays on it",
			r.Name,
			r.Pool,
		)
	}
	if r.removed {
		return api.Errorf(api.RunnerOffline, "nothing ran, because an admin removed runner %q, which had this session "+
			"or its profile. It will not come back. Use another session and profile, or ask the server's admin to run "+
			"`wheelhouse admin runner release`", r.Name)
	}
	return api.Errorf(api.RunnerOffline,
		"runner %q is offline, so nothing ran. What it has stays there, and is not rebuilt elsewhere. "+
			"Try again when it is back; if it is lost for good, the server's admin can run `wheelhouse admin "+
			"session release`", r.Name)
}

// asNotRun turns an "uncertain" error into "offline, so nothing ran". It is for the server's own requests
// to a runner, such as a vacate: their outcome may be unknown, but the agent's call has not run.
func asNotRun(err error, r runner) error {
	if api.HasCode(err, api.CommandUncertain) {
		return errOffline(r)
	}
	return err
}

// to returns a Handler that sends requests along a route. If a request fails with
// api.RunnerOffline, nothing ran.
func (r *router) to(route rpc.Route) rpc.Handler {
	return func(ctx context.Context, req rpc.Request) (rpc.Reply, error) {
		req.Route = route
		peer := r.peer(r.runners.serverOf(route.Runner))
		if peer == nil {
			return rpc.Reply{}, errOffline(r.runners.get(route.Runner))
		}
		reply, err := peer.Handler(ctx, req)
		if api.HasCode(err, api.RunnerOffline) {
			return rpc.Reply{}, errOffline(r.runners.get(route.Runner))
		}
		return reply, err
	}
}

// peer returns the client of the server with that ID, which may be this server. It returns nil for
// an empty ID, and creates no client once this server has closed.
func (r *router) peer(serverID string) *rpc.Client {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.peers[serverID] == nil && serverID != "" && r.serverCtx.Err() == nil {
		r.peers[serverID] = rpc.NewDialingClient(func(ctx context.Context) (*rpc.Link, error) {
			pipe, err := r.bus.Dial(ctx, serverID)
			if err != nil {
				return nil, rpc.ErrNotSent
			}
			return rpc.NewLink(pipe, peerLimits), nil
		})
	}
	return r.peers[serverID]
}

// closePeers closes the clients of the servers that match. match is called with r.mu held.
func (r *router) closePeers(match func(serverID string) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for serverID, peer := range r.peers {
		if match(serverID) {
			delete(r.peers, serverID)
			task.Go(func() { peer.Close() }) // Close blocks while the client is dialling
		}
	}
}
