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

// askRunnersTimeout keeps a runner that is stuck from holding up a list.
const askRunnersTimeout = 2 * time.Second

// lostCard returns the card of a session whose runner does not answer.
func (c *client) lostCard(placement state.Placement) api.Card {
	card := placement.Card
	card.Status = "lost"
	card.Message = "Its runner, " + placement.Runner + ", is offline"
	if c.server.mover.canMove(c.ID, placement) {
		card.Message += ". The session opens on another runner of its pool within a minute"
	} else if c.server.runners.get(placement.Runner).removed { // it will not come back
		card.Status, card.Mode, card.Message = "closed", api.OffMode, "an admin removed its runner"
	}
	return card
}

// closedCards returns those of the account's closed sessions, newest first.
func (c *client) closedCards() (closed []api.Card) {
	for _, row := range c.server.state.Placements.In(c.ID) {
		if !row.Value.Open {
			closed = append(closed, row.Value.Card)
		} else if card := c.lostCard(row.Value); card.Status == "closed" {
			closed = append(closed, card)
		}
	}
	slices.SortFunc(closed, func(a, b api.Card) int {
		return cmp.Or(cmp.Compare(b.UpdatedAt, a.UpdatedAt), cmp.Compare(a.AgentID, b.AgentID))
	})
	return closed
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
	var cards []api.Card
	for name, placement := range open {
		listing, hasAnswered := answers[placement.Runner]
		i := slices.IndexFunc(listing.Agents, func(l api.Listed) bool { return l.Card.AgentID == name })
		if i >= 0 {
			cards = append(cards, listing.Agents[i].Card)
		} else if card := c.lostCard(placement); !hasAnswered && card.Status != "closed" {
			cards = append(cards, card)
		}
	}
	slices.SortFunc(cards, api.CompareCards)
	closed := slices.DeleteFunc(c.closedCards(), func(card api.Card) bool {
		return slices.ContainsFunc(cards, func(listed api.Card) bool { return listed.AgentID == card.AgentID })
	})
	cards = append(cards, api.ClosedQuery{}.Page(closed).Cards...)

	runners := c.server.runners.usableBy(account)
	listing := api.NewListing(cards, installationOf(runners))
	listing.Fleet = &api.Fleet{Account: c.Name, Runners: listed(runners)}
	for i := range listing.Fleet.Runners {
		r := &listing.Fleet.Runners[i]
		r.Sessions = 0 // those of other accounts are not this one's to know
		for _, placement := range open {
			if placement.Runner == r.Name {
				r.Sessions++
			}
		}
	}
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
