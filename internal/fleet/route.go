package fleet

import (
	"context"

	"wheelhouse/internal/broker"
	"wheelhouse/internal/node"
	"wheelhouse/internal/task"
)

func errOffline(runner string) *node.Error {
	return node.Errorf(node.RunnerOffline, "runner %q is offline, so nothing ran. What it has stays there, and is not rebuilt elsewhere. "+
		"Try again when it is back; if it is lost for good, the server's admin can run `wheelhouse admin session release`", runner)
}

// serverOf returns the id of the server that a runner is connected to, or "" if it is offline.
func (f *Server) serverOf(runner string) string {
	presence, _ := f.state.Presence.Get("", runner)
	if _, known := f.state.Runners.Get("", runner); !known || presence.Value.Server == "" || !f.state.IsAlive(presence.Value.Server) {
		return ""
	}
	return presence.Value.Server
}

// to returns the Handler that sends requests along a route. If it fails with runner_offline, nothing ran.
func (f *Server) to(route broker.Route) broker.Handler {
	return func(ctx context.Context, req broker.Request) (broker.Reply, error) {
		req.Route = route
		if peer := f.peer(f.serverOf(route.Runner)); peer != nil {
			if rep, err := peer.Handler(ctx, req); !node.HasCode(err, node.RunnerOffline) {
				return rep, err
			}
		}
		return broker.Reply{}, errOffline(route.Runner)
	}
}

// peer returns the client of a server, this one included, or nil.
func (f *Server) peer(id string) *broker.Client {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.peers[id] == nil && id != "" && f.life.Err() == nil {
		f.peers[id] = broker.Dialing(func(ctx context.Context) (*broker.Link, error) {
			pipe, err := f.bus.Dial(ctx, id)
			if err != nil {
				return nil, broker.ErrNotSent
			}
			return broker.NewLink(pipe, pipeLimits), nil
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
func (f *Server) relay(ctx context.Context, req broker.Request) (broker.Reply, error) {
	isCall := map[bool]int{true: 1}[req.Run != nil]
	f.mu.Lock()
	b := f.bridges[req.Route.Runner]
	if b == nil || !b.ready.Load() {
		f.mu.Unlock()
		return broker.Reply{}, broker.ErrNotSent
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
