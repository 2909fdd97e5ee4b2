package fleet

import (
	"cmp"
	"context"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/rpc"
)

const maxPools = 200

// The admin methods for pools, released files and the key.
const (
	AddPool         = rpc.Method[AdminRequest, string]("pool-add")
	RotatePool      = rpc.Method[AdminRequest, string]("pool-rotate")
	RemovePool      = rpc.Method[AdminRequest, string]("pool-remove")
	RestoreReleased = rpc.Method[AdminRequest, string]("released-restore")
	RemoveReleased  = rpc.Method[AdminRequest, string]("released-remove")
	RotateKey       = rpc.Method[AdminRequest, string]("key-rotate")

	ListPools    = rpc.Method[AdminRequest, []PoolInfo]("pool-list")
	ListReleased = rpc.Method[AdminRequest, []ReleasedInfo]("released-list")
	ListKeys     = rpc.Method[AdminRequest, []KeyInfo]("key-list")
)

// handlePools adds the methods for pools, released files and the key to h.
func (a *admin) handlePools(h rpc.Handler) rpc.Handler {
	h = a.handleAudited(h, AddPool, a.addPool)
	h = a.handleAudited(h, RotatePool, a.rotatePool)
	h = a.handleAudited(h, RemovePool, a.removePool)
	h = a.handleAudited(h, RestoreReleased, a.restoreReleased)
	h = a.handleAudited(h, RemoveReleased, a.removeReleased)
	h = a.handleAudited(h, RotateKey, a.rotateKey)
	h = ListReleased.Handle(h, a.listReleased)
	h = ListKeys.Handle(h, func(context.Context, rpc.Route, AdminRequest) ([]KeyInfo, error) {
		return a.copies.keys.list(), nil
	})
	return ListPools.Handle(h, func(context.Context, rpc.Route, AdminRequest) ([]PoolInfo, error) {
		pools := a.pools()
		for i := range pools {
			pools[i].Profiles = a.countProfiles(pools[i].Name)
		}
		return pools, nil
	})
}

// A PoolInfo describes a pool to the admin.
type PoolInfo struct {
	Name    string `json:"name"`
	Runners int    `json:"runners"`
	Online  int    `json:"online"`
	// Sessions counts those that are open, on runners that are lost too.
	Sessions int `json:"sessions"`
	// Capacity is how many sessions the runners can hold that take new ones.
	Capacity      int  `json:"capacity"`
	Profiles      int  `json:"profiles"`
	HasJoinString bool `json:"hasJoinString"`
}

// Pools lists the pools, sorted by name, without counting their profiles.
func (s *Server) Pools() []PoolInfo { return s.admin.pools() }

func (a *admin) pools() []PoolInfo {
	all := []PoolInfo{}
	for name, row := range a.state.Pools.In("") {
		pool := PoolInfo{Name: name, HasJoinString: row.Value.Token != ""}
		for _, r := range a.runners.inPool(name, state.Account{}) {
			pool.Runners++
			pool.Sessions += r.Sessions
			if r.Online {
				pool.Online++
			}
			if r.State == online || r.State == installing {
				pool.Capacity += r.MaxSessions
			}
		}
		all = append(all, pool)
	}
	slices.SortFunc(all, func(x, y PoolInfo) int { return cmp.Compare(x.Name, y.Name) })
	return all
}

func (a *admin) countProfiles(pool string) (count int) {
	for _, account := range a.state.Pins.Groups() {
		for _, row := range a.state.Pins.In(account) {
			if row.Value.Pool == pool {
				count++
			}
		}
	}
	return count
}

// updatePool changes a pool, and makes it if it is new. A pool needs its streams, and a key that every server has.
func (a *admin) updatePool(ctx context.Context, name string, change func(*state.Pool) error) error {
	if _, exists := a.state.Pools.Get("", name); !exists {
		if err := checkNew("pool", name, false, a.state.Pools.Count(""), maxPools); err != nil {
			return err
		}
		if err := a.copies.keys.establish(ctx); err != nil {
			return err
		}
		if err := a.state.OpenPoolStores(ctx); err != nil {
			return err
		}
	}
	return a.state.Pools.Update(ctx, "", name, func(pool *state.Pool, _ bool) error { return change(pool) })
}

// addPool returns a join string that any number of runners can use.
func (a *admin) addPool(ctx context.Context, req AdminRequest) (string, error) {
	token := newToken("whr")
	err := a.updatePool(ctx, req.Name, func(pool *state.Pool) error {
		if pool.Token != "" {
			return errInvalid("pool %q has a join string already. `wheelhouse admin pool rotate` replaces it", req.Name)
		}
		pool.Token = state.Hash(token)
		return nil
	})
	return a.publicURL + protocol.JoinInfix + token, err
}

// rotatePool replaces a pool's join string. The runners that joined with the old one are revoked.
func (a *admin) rotatePool(ctx context.Context, req AdminRequest) (string, error) {
	if _, exists := a.state.Pools.Get("", req.Name); !exists {
		return "", errMissing("pool", req.Name)
	}
	token := newToken("whr")
	err := a.updatePool(ctx, req.Name, func(pool *state.Pool) error {
		pool.Token = state.Hash(token)
		return nil
	})
	return a.publicURL + protocol.JoinInfix + token, err
}

func (a *admin) removePool(ctx context.Context, req AdminRequest) (string, error) {
	row, exists := a.state.Pools.Get("", req.Name)
	if !exists {
		return "", errMissing("pool", req.Name)
	}
	if profiles := a.countProfiles(req.Name); profiles > 0 {
		return "", errInvalid("pool %q still has %d profiles, whose logins would be lost. Remove those first, or "+
			"revoke its join string with `wheelhouse admin pool rotate`", req.Name, profiles)
	}
	if runners := a.runners.inPool(req.Name, state.Account{}); len(runners) > 0 {
		return "", errInvalid(
			"pool %q still has runner %q. Stop its runners, and remove them first",
			req.Name,
			runners[0].Name,
		)
	}
	return "", a.state.Pools.Delete(ctx, "", req.Name, row.Rev)
}

// prepareForRunner makes the pool of a runner that is being added. It refuses a name that would take
// the profiles of a pool out of it.
func (a *admin) prepareForRunner(ctx context.Context, name, pool string) error {
	if other := a.otherPoolOf(name, pool); other != "" {
		return api.Errorf(api.InvalidArgument,
			"a runner of that name had profiles of pool %q. Add it with that --pool, or choose another name", other)
	}
	if pool == "" {
		return nil
	}
	return a.updatePool(ctx, pool, func(*state.Pool) error { return nil })
}

// otherPoolOf returns the pool of any profile that is pinned to the runner and belongs to a pool other
// than the given one. It returns "" if there is no such profile.
func (a *admin) otherPoolOf(runner, pool string) string {
	for _, account := range a.state.Pins.Groups() {
		for _, row := range a.state.Pins.In(account) {
			if pin := row.Value; pin.Runner == runner && pin.Pool != "" && pin.Pool != pool {
				return pin.Pool
			}
		}
	}
	return ""
}
