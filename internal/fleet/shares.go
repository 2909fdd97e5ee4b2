package fleet

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"

	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/task"
)

// This file shares out the slots on runners that are full. An account's share of some runners is
// their slots, divided equally among the accounts that have a session on them or are asking for one.

const (
	closedForShare = "it was parked, its account had more than its share of the runners, and another account needed the slot"
	// maxAskedRunners bounds the runners that are asked for their parked sessions, each time.
	maxAskedRunners = 64
)

// A fullError is the failure of a new session for which every runner that could take it is full.
type fullError struct {
	error
	runners []runner
}

func (e fullError) Unwrap() error { return e.error }

type parkedSession struct {
	protocol.ParkedSession
	runner string
}

// takeShare frees a slot on one of those runners, if an account is below its share of them and an
// account above its own has a parked session there. It closes the session that was parked longest.
func (p *placer) takeShare(ctx context.Context, account state.Account, full []runner) (hasFreed bool) {
	slots := 0
	used := map[string]int{account.ID: 0}
	accountsOn := map[string][]string{} // by runner name, with one entry for each session
	for _, r := range full {
		slots += r.MaxSessions
		for _, s := range p.state.OpenOn(r.Name) {
			used[s.Account]++
			accountsOn[r.Name] = append(accountsOn[r.Name], s.Account)
		}
	}
	// The share is slots/len(used), which need not be a whole number.
	isAboveShare := func(id string) bool { return used[id]*len(used) > slots }
	if used[account.ID]*len(used) >= slots {
		return false
	}
	full = slices.DeleteFunc(slices.Clone(full), func(r runner) bool {
		return !r.has(protocol.Pools) || !slices.ContainsFunc(accountsOn[r.Name], isAboveShare)
	})
	for _, parked := range p.listParked(ctx, full[:min(len(full), maxAskedRunners)]) {
		s := state.Session{Account: parked.Account, Name: parked.Session}
		row, _ := p.state.Placements.Get(s.Account, s.Name)
		if !isAboveShare(s.Account) || !row.Value.Open || row.Value.Runner != parked.runner {
			continue
		}
		if p.mover.fence.vacateIfParked(ctx, s, row, closedForShare) != nil {
			continue
		}
		if current, _ := p.state.Placements.Get(s.Account, s.Name); current.Rev != row.Rev {
			p.count(SlotTaken)
			slog.Info("a parked session gave up its slot", "session", truncate(s.Name), "for", account.Name)
			return true
		}
	}
	return false
}

// listParked returns the parked sessions of the runners that answer, the longest parked first.
func (p *placer) listParked(ctx context.Context, runners []runner) (all []parkedSession) {
	ctx, cancel := context.WithTimeout(ctx, askRunnersTimeout)
	defer cancel()
	var mu sync.Mutex // guards all
	var asking task.Group
	for _, r := range runners {
		asking.Go(func() {
			toRunner := p.mover.fence.router.to(rpc.Route{Runner: r.Name})
			parked, _ := protocol.AskParked.Call(ctx, toRunner, rpc.None{})
			mu.Lock()
			defer mu.Unlock()
			for _, each := range parked[:min(len(parked), maxReported)] {
				all = append(all, parkedSession{each, r.Name})
			}
		})
	}
	asking.Wait()
	slices.SortFunc(all, func(a, b parkedSession) int { return cmp.Compare(b.For, a.For) })
	return all
}
