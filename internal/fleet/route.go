package fleet

import (
	"context"

	"wheelhouse/internal/api"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/task"
)

func errOffline(runner string) *api.Error {
	return api.Errorf(
		api.RunnerOffline,
		"runner %q is offline, so nothing ran. What it has stays there, and is not rebuilt elsewhere. "+
			"Try again when it is back; if it is lost for good, the server's admin can run `wheelhouse admin "+
			"session release`",
		runner,
	)
}

// serverOf returns the id of the server that a runner is connected to, or "" if it is offline.
func (f *Server) serverOf(runner string) string {
	presence, _ := f.state.Presence.Get("", runner)
	_, known := f.state.Runners.Get("", runner)
	if !known || presence.Value.Server == "" || !f.state.IsAlive(presence.Value.Server) {
		return ""
	}
	return presence.Value.Server
}

// to returns the Handler that sends requests along a route. If it fails with runner_offline, nothing ran.
func (f *Server) to(route rpc.Route) rpc.Handler {
	return func(ctx context.Context, req rpc.Request) (rpc.Reply, error) {
		req.Route = route
		if peer := f.peer(f.serverOf(route.Runner)); peer != nil {
			if rep, err := peer.Handler(ctx, req); !api.HasCode(err, api.RunnerOffline) {
				return rep, err
			}
		}
		return rpc.Reply{}, errOffline(route.Runner)
	}
}

// peer returns the client of a server, this one included, or nil.
func (f *Server) peer(id string) *rpc.Client {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.peers[id] == nil && id != "" && f.life.Err() == nil {
		f.peers[id] = rpc.NewDialingClient(func(ctx context.Context) (*rpc.Link, error) {
			pipe, err := f.bus.Dial(ctx, id)
			if err != nil {
				return nil, rpc.ErrNotSent
			}
			return rpc.NewLink(pipe, pipeLimits), nil
		})
	}
	return f.peers[id]
}

func (f *Server) dropPeers(unwanted func(id string) bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for id, peer := range f.peers {
		if unwanted(id) {
			delete(f.peers, id)
			task.Go(func() { peer.Close() }) // it may be dialling
		}
	}
}

// relay passes a server's request to a runner that is connected to this one.
func (f *Server) relay(ctx context.Context, req rpc.Request) (rpc.Reply, error) {
	isCall := map[bool]int{true: 1}[req.Run != nil]
	f.mu.Lock()
	b := f.bridges[req.Route.Runner]
	if b == nil || !b.ready.Load() {
		f.mu.Unlock()
		return rpc.Reply{}, rpc.ErrNotSent
	}
	b.calls += isCall
	f.mu.Unlock()
	defer func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		b.calls -= isCall
	}()
	return b.link.Call(ctx, req)
}
