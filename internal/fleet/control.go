package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/task"
	"wheelhouse/internal/version"
)

const (
	// pollTime keeps a runner that is stuck from holding up a list.
	pollTime     = 2 * time.Second
	listedClosed = 30
)

func answer(value any) (*api.Answer, error) {
	body, err := json.Marshal(value)
	return &api.Answer{Body: body}, err
}

func (c *client) audit(act, session string, outcome error) {
	c.server.audit.record(state.Event{Actor: "person " + c.hash[:8], Act: act, Account: c.Name, Subject: session}, outcome)
}

func (c *client) Control(ctx context.Context, control api.Control) (*api.Answer, error) {
	f := c.server
	account, err := c.account()
	settings, _ := f.state.Settings.Get("", "")
	off := settings.Value.Off
	switch {
	case err != nil:
		return nil, err
	case !c.Person && control.Op != api.OpFile:
		return nil, ErrNotAPerson
	case control.Op == api.OpInstall || control.Install != nil:
		return nil, api.Errorf(api.Forbidden, "a runner installs its own browser, from its own source, at first use")
	case control.Op == api.OpList:
		return answer(c.list(ctx, account))
	case off.Browser && (control.Backend == api.BrowserBackend || off.Computer || slices.Contains([]api.Op{api.OpBrowser, api.OpPrepare, api.OpAction}, control.Op)):
		return nil, errBrowserOff
	case off.Computer && control.Backend == api.DesktopBackend:
		return nil, api.Errorf(api.ComputerUnavailable, "the server's admin has turned the computer off")
	case off.Browser != off.Computer && control.Backend == "":
		control.Backend = map[bool]string{true: api.DesktopBackend, false: api.BrowserBackend}[off.Browser]
	}
	row, placed := f.state.Placements.Get(c.ID, control.Session)
	if !row.Value.Open {
		return c.controlClosed(ctx, account, control, row.Value, placed)
	}
	got, err := c.on(row.Value.Runner).Control(ctx, control)
	switch {
	case control.Op == api.OpTake || control.Op == api.OpGiveBack || control.Op == api.OpClose:
		c.audit(string(control.Op), control.Session, err)
	case control.Op == api.OpDescribe && api.HasCode(err, api.RunnerOffline):
		return answer(api.Record{Card: lost(row.Value), Activity: []api.Activity{}})
	}
	return got, err
}

// controlClosed answers for a session that is not open, as a runner would.
func (c *client) controlClosed(
	ctx context.Context,
	account state.Account,
	control api.Control,
	last state.Placement,
	placed bool,
) (*api.Answer, error) {
	switch {
	case control.Op == api.OpMode || control.Op == api.OpScene:
		return answer(api.Mode{Backend: api.BrowserBackend, Mode: api.OffMode})
	case control.Op == api.OpBrowser || control.Op == api.OpPrepare:
		runners := slices.DeleteFunc(
			c.server.runners.usableBy(account),
			func(r runner) bool { return !r.Online || !r.has(protocol.Browser) || r.State == disabled },
		)
		if len(runners) == 0 {
			return nil, api.Errorf(api.RunnerMissing, "none of this account's runners that has a browser is online")
		}
		elsewhere := func(r runner) int { return map[bool]int{true: 1}[r.Name != last.Runner] }
		return c.on(
			slices.MinFunc(
				runners,
				func(a, b runner) int { return cmp.Or(elsewhere(a)-elsewhere(b), compareLoad(a, b)) },
			).Name,
		).Control(
			ctx,
			control,
		)
	case !placed:
		return nil, errNoSession(control.Session)
	case control.Op == api.OpDescribe:
		record := api.Record{Activity: []api.Activity{}}
		if got, err := c.on(last.Runner).Control(ctx, control); err == nil {
			_ = json.Unmarshal(got.Body, &record) // the card is all that is sure
		}
		record.Card = last.Card
		return answer(record)
	case control.ControlID != "":
		return nil, api.ErrHoldClosed
	}
	return nil, api.ErrSessionClosed
}

// lost returns the card of a session whose runner does not answer.
func lost(p state.Placement) api.Card {
	p.Card.Status, p.Card.Message = "lost", "Its runner, "+p.Runner+", is offline"
	return p.Card
}

// poll asks each runner on which the account has a session, and returns the answer of each that gave one.
func poll[T any](
	ctx context.Context,
	c *client,
	ask func(context.Context, rpc.Handler) (T, error),
) (open map[string]state.Placement, answers map[string]T) {
	ctx, cancel := context.WithTimeout(ctx, pollTime)
	defer cancel()
	open, answers = map[string]state.Placement{}, map[string]T{}
	var mu sync.Mutex
	var asking task.Group
	asked := map[string]bool{}
	for _, s := range c.server.state.OpenOf(c.ID) {
		row, _ := c.server.state.Placements.Get(s.Account, s.Name)
		runner := row.Value.Runner
		open[s.Name] = row.Value
		if !asked[runner] {
			asked[runner] = true
			asking.Go(func() {
				if got, err := ask(ctx, c.on(runner)); err == nil {
					mu.Lock()
					defer mu.Unlock()
					answers[runner] = got
				}
			})
		}
	}
	asking.Wait()
	return open, answers
}

// list believes a runner only about the sessions that were placed on it.
func (c *client) list(ctx context.Context, account state.Account) api.Listing {
	open, answers := poll(ctx, c, func(ctx context.Context, h rpc.Handler) (listing api.Listing, _ error) {
		got, err := h.Control(ctx, api.Control{Op: api.OpList})
		if err == nil {
			err = json.Unmarshal(got.Body, &listing)
		}
		return listing, err
	})
	var cards, closed []api.Card
	for name, p := range open {
		listing, answered := answers[p.Runner]
		if i := slices.IndexFunc(listing.Agents, func(l api.Listed) bool { return l.Card.AgentID == name }); i >= 0 {
			cards = append(cards, listing.Agents[i].Card)
		} else if !answered {
			cards = append(cards, lost(p))
		}
	}
	for name, row := range c.server.state.Placements.In(c.ID) {
		if _, listed := open[name]; !listed && !row.Value.Open {
			closed = append(closed, row.Value.Card)
		}
	}
	slices.SortFunc(cards, api.CompareCards)
	slices.SortFunc(closed, func(a, b api.Card) int { return cmp.Compare(b.UpdatedAt, a.UpdatedAt) })
	runners := c.server.runners.usableBy(account)
	listing := api.NewListing(append(cards, closed[:min(len(closed), listedClosed)]...), installationOf(runners))
	listing.Fleet = &api.Fleet{Account: c.Name, Runners: listed(runners)}
	return listing
}

func (c *client) Status(ctx context.Context) (*api.Status, error) {
	account, err := c.account()
	if err != nil {
		return nil, err
	}
	open, answers := poll(
		ctx,
		c,
		func(ctx context.Context, h rpc.Handler) (*api.Status, error) { return h.Status(ctx) },
	)
	runners := c.server.runners.usableBy(account)
	status := &api.Status{Sessions: []api.SessionStatus{}, Runner: &api.RunnerStatus{
		Version:      version.String(),
		Browsers:     []api.BrowserStatus{},
		Installation: installationOf(runners),
		Offer:        new(c.server.runners.offer(runners)),
	}}
	for name, p := range open {
		theirs := answers[p.Runner]
		if theirs == nil {
			status.Sessions = append(
				status.Sessions,
				api.SessionStatus{
					ID:       name,
					Mode:     "lost",
					Policy:   p.Card.Policy,
					LastUsed: time.UnixMilli(p.Card.UpdatedAt),
				},
			)
		} else if i := slices.IndexFunc(theirs.Sessions, func(s api.SessionStatus) bool { return s.ID == name }); i >= 0 {
			status.Sessions = append(status.Sessions, theirs.Sessions[i])
		}
		if theirs != nil && theirs.Runner != nil &&
			theirs.Runner.Installation.Status == api.Installing { // which is what its calls wait for
			status.Runner.Installation = theirs.Runner.Installation
		}
	}
	slices.SortFunc(status.Sessions, func(a, b api.SessionStatus) int { return strings.Compare(a.ID, b.ID) })
	return status, nil
}
