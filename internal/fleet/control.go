package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"wheelhouse/internal/broker"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/node"
	"wheelhouse/internal/task"
	"wheelhouse/internal/version"
)

const (
	// pollTime keeps a runner that is stuck from holding up a list.
	pollTime     = 2 * time.Second
	listedClosed = 30
)

func answer(value any) (*node.Answer, error) {
	body, err := json.Marshal(value)
	return &node.Answer{Body: body}, err
}

func (c *client) audit(act, session string, outcome error) {
	c.server.audit(state.Event{Actor: "person " + c.hash[:8], Act: act, Account: c.Name, Subject: session}, outcome)
}

func (c *client) Control(ctx context.Context, control node.Control) (*node.Answer, error) {
	f := c.server
	account, err := c.account()
	settings, _ := f.state.Settings.Get("", "")
	off := settings.Value.Off
	switch {
	case err != nil:
		return nil, err
	case !c.Person && control.Op != node.OpFile:
		return nil, ErrNotAPerson
	case control.Op == node.OpInstall || control.Install != nil:
		return nil, node.Errorf(node.Forbidden, "a runner installs its own browser, from its own source, at first use")
	case control.Op == node.OpList:
		return answer(c.list(ctx, account))
	case off.Browser && (control.Backend == node.BrowserBackend || off.Computer || slices.Contains([]node.Op{node.OpBrowser, node.OpPrepare, node.OpAction}, control.Op)):
		return nil, errBrowserOff
	case off.Computer && control.Backend == node.DesktopBackend:
		return nil, node.Errorf(node.ComputerUnavailable, "the server's admin has turned the computer off")
	case off.Browser != off.Computer && control.Backend == "":
		control.Backend = map[bool]string{true: node.DesktopBackend, false: node.BrowserBackend}[off.Browser]
	}
	row, placed := f.state.Placements.Get(c.ID, control.Session)
	if !row.Value.Open {
		return c.controlClosed(ctx, account, control, row.Value, placed)
	}
	got, err := c.on(row.Value.Runner).Control(ctx, control)
	switch {
	case control.Op == node.OpTake || control.Op == node.OpGiveBack || control.Op == node.OpClose:
		c.audit(string(control.Op), control.Session, err)
	case control.Op == node.OpDescribe && node.HasCode(err, node.RunnerOffline):
		return answer(node.Record{Card: lost(row.Value), Activity: []node.Activity{}})
	}
	return got, err
}

// controlClosed answers for a session that is not open, as a runner would.
func (c *client) controlClosed(ctx context.Context, account state.Account, control node.Control, last state.Placement, placed bool) (*node.Answer, error) {
	switch {
	case control.Op == node.OpMode || control.Op == node.OpScene:
		return answer(node.Mode{Backend: node.BrowserBackend, Mode: node.OffMode})
	case control.Op == node.OpBrowser || control.Op == node.OpPrepare:
		runners := slices.DeleteFunc(c.server.runnersOf(account), func(r runner) bool { return !r.Online || !r.has(protocol.Browser) || r.State == disabled })
		if len(runners) == 0 {
			return nil, node.Errorf(node.RunnerMissing, "none of this account's runners that has a browser is online")
		}
		elsewhere := func(r runner) int { return map[bool]int{true: 1}[r.Name != last.Runner] }
		return c.on(slices.MinFunc(runners, func(a, b runner) int { return cmp.Or(elsewhere(a)-elsewhere(b), compareLoad(a, b)) }).Name).Control(ctx, control)
	case !placed:
		return nil, errNoSession(control.Session)
	case control.Op == node.OpDescribe:
		record := node.Record{Activity: []node.Activity{}}
		if got, err := c.on(last.Runner).Control(ctx, control); err == nil {
			_ = json.Unmarshal(got.Body, &record) // the card is all that is sure
		}
		record.Card = last.Card
		return answer(record)
	case control.ControlID != "":
		return nil, node.ErrHoldClosed
	}
	return nil, node.ErrSessionClosed
}

// lost returns the card of a session whose runner does not answer.
func lost(p state.Placement) node.Card {
	p.Card.Status, p.Card.Message = "lost", "Its runner, "+p.Runner+", is offline"
	return p.Card
}

// poll asks each runner on which the account has a session, and returns the answer of each that gave one.
func poll[T any](ctx context.Context, c *client, ask func(context.Context, broker.Handler) (T, error)) (open map[string]state.Placement, answers map[string]T) {
	ctx, cancel := context.WithTimeout(ctx, pollTime)
	defer cancel()
	open, answers = map[string]state.Placement{}, map[string]T{}
	var mu sync.Mutex
	var asking task.Group
	asked := map[string]bool{}
	for _, s := range c.server.state.OpenOf(c.ID) {
		row, _ := c.server.state.Placements.Get(s.Account, s.Name)
		runner := row.Value.Runner
		if open[s.Name] = row.Value; !asked[runner] {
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
func (c *client) list(ctx context.Context, account state.Account) node.Listing {
	open, answers := poll(ctx, c, func(ctx context.Context, h broker.Handler) (listing node.Listing, _ error) {
		got, err := h.Control(ctx, node.Control{Op: node.OpList})
		if err == nil {
			err = json.Unmarshal(got.Body, &listing)
		}
		return listing, err
	})
	var cards, closed []node.Card
	for name, p := range open {
		listing, answered := answers[p.Runner]
		if i := slices.IndexFunc(listing.Agents, func(l node.Listed) bool { return l.Card.AgentID == name }); i >= 0 {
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
	slices.SortFunc(cards, node.CompareCards)
	slices.SortFunc(closed, func(a, b node.Card) int { return cmp.Compare(b.UpdatedAt, a.UpdatedAt) })
	runners := c.server.runnersOf(account)
	listing := node.NewListing(append(cards, closed[:min(len(closed), listedClosed)]...), installationOf(runners))
	listing.Fleet = &node.Fleet{Account: c.Name, Runners: listed(runners)}
	return listing
}

func (c *client) Status(ctx context.Context) (*node.Status, error) {
	account, err := c.account()
	if err != nil {
		return nil, err
	}
	open, answers := poll(ctx, c, func(ctx context.Context, h broker.Handler) (*node.Status, error) { return h.Status(ctx) })
	runners := c.server.runnersOf(account)
	status := &node.Status{Sessions: []node.SessionStatus{}, Runner: &node.RunnerStatus{
		Version: version.String(), Browsers: []node.BrowserStatus{}, Installation: installationOf(runners), Offer: new(c.server.offerOf(runners)),
	}}
	for name, p := range open {
		theirs := answers[p.Runner]
		if theirs == nil {
			status.Sessions = append(status.Sessions, node.SessionStatus{ID: name, Mode: "lost", Policy: p.Card.Policy, LastUsed: time.UnixMilli(p.Card.UpdatedAt)})
		} else if i := slices.IndexFunc(theirs.Sessions, func(s node.SessionStatus) bool { return s.ID == name }); i >= 0 {
			status.Sessions = append(status.Sessions, theirs.Sessions[i])
		}
		if theirs != nil && theirs.Runner != nil && theirs.Runner.Installation.Status == node.Installing { // which is what its calls wait for
			status.Runner.Installation = theirs.Runner.Installation
		}
	}
	slices.SortFunc(status.Sessions, func(a, b node.SessionStatus) int { return strings.Compare(a.ID, b.ID) })
	return status, nil
}
