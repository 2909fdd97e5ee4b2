package fleet

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/task"
	"wheelhouse/internal/version"
)

// This file lists an account's sessions, by asking each runner that has one.

const (
	// askRunnersTimeout keeps a runner that is stuck from holding up a list.
	askRunnersTimeout = 2 * time.Second
	maxListedClosed   = 30
)

// lostCard returns the card of a session whose runner does not answer.
func lostCard(placement state.Placement) api.Card {
	card := placement.Card
	card.Status = "lost"
	card.Message = "Its runner, " + placement.Runner + ", is offline"
	return card
}

// askRunners asks every runner on which the account has an open session, all at once. It returns the
// placements of those sessions by name, and the answer of each runner that gave one.
func askRunners[T any](
	ctx context.Context, c *client, ask func(context.Context, rpc.Handler) (T, error),
) (open map[string]state.Placement, answers map[string]T) {
	ctx, cancel := context.WithTimeout(ctx, askRunnersTimeout)
	defer cancel()
	open = map[string]state.Placement{}
	runnerNames := map[string]bool{}
	for _, s := range c.server.state.OpenOf(c.ID) {
		row, _ := c.server.state.Placements.Get(s.Account, s.Name)
		open[s.Name] = row.Value
		runnerNames[row.Value.Runner] = true
	}

	answers = map[string]T{}
	var mu sync.Mutex // guards answers
	var asking task.Group
	for name := range runnerNames {
		asking.Go(func() {
			if answer, err := ask(ctx, c.on(name)); err == nil {
				mu.Lock()
				defer mu.Unlock()
				answers[name] = answer
			}
		})
	}
	asking.Wait()
	return open, answers
}

// list believes a runner only about the sessions that were placed on it.
func (c *client) list(ctx context.Context, account state.Account) api.Listing {
	open, answers := askRunners(ctx, c, func(ctx context.Context, h rpc.Handler) (api.Listing, error) {
		return api.OperatorOf(h).List(ctx)
	})
	var cards, closed []api.Card
	for name, placement := range open {
		listing, hasAnswered := answers[placement.Runner]
		i := slices.IndexFunc(listing.Agents, func(l api.Listed) bool { return l.Card.AgentID == name })
		if i >= 0 {
			cards = append(cards, listing.Agents[i].Card)
		} else if !hasAnswered {
			cards = append(cards, lostCard(placement))
		}
	}
	for name, row := range c.server.state.Placements.In(c.ID) {
		if _, isListed := open[name]; !isListed && !row.Value.Open {
			closed = append(closed, row.Value.Card)
		}
	}
	slices.SortFunc(cards, api.CompareCards)
	slices.SortFunc(closed, func(a, b api.Card) int { return cmp.Compare(b.UpdatedAt, a.UpdatedAt) })
	cards = append(cards, closed[:min(len(closed), maxListedClosed)]...)

	runners := c.server.runners.usableBy(account)
	listing := api.NewListing(cards, installationOf(runners))
	listing.Fleet = &api.Fleet{Account: c.Name, Runners: listed(runners)}
	return listing
}

// Status implements api.Service.
func (c *client) Status(ctx context.Context) (*api.Status, error) {
	account, err := c.account()
	if err != nil {
		return nil, err
	}
	open, answers := askRunners(ctx, c, func(ctx context.Context, h rpc.Handler) (*api.Status, error) {
		return h.Status(ctx)
	})
	runners := c.server.runners.usableBy(account)
	status := &api.Status{Sessions: []api.SessionStatus{}, Runner: &api.RunnerStatus{
		Version:      version.String(),
		Browsers:     []api.BrowserStatus{},
		Installation: installationOf(runners),
		Offer:        new(c.server.runners.offer(runners)),
	}}
	for name, placement := range open {
		ofRunner := answers[placement.Runner]
		if ofRunner == nil {
			status.Sessions = append(status.Sessions, api.SessionStatus{
				ID:       name,
				Mode:     "lost",
				Policy:   placement.Card.Policy,
				LastUsed: time.UnixMilli(placement.Card.UpdatedAt),
			})
			continue
		}
		if i := slices.IndexFunc(ofRunner.Sessions, func(s api.SessionStatus) bool { return s.ID == name }); i >= 0 {
			status.Sessions = append(status.Sessions, ofRunner.Sessions[i])
		}
		// An installation on a session's runner is what that session's calls are waiting for.
		if ofRunner.Runner != nil && ofRunner.Runner.Installation.Status == api.Installing {
			status.Runner.Installation = ofRunner.Runner.Installation
		}
	}
	slices.SortFunc(status.Sessions, func(a, b api.SessionStatus) int { return strings.Compare(a.ID, b.ID) })
	return status, nil
}
