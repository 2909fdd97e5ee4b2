package fleet

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"wheelhouse/internal/broker"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/node"
	"wheelhouse/internal/task"
)

const (
	// rejoinTime is how long a call waits for a runner that is offline, as one is while it changes servers.
	rejoinTime = 2500 * time.Millisecond
	maxTries   = 8
	// maxPatterns bounds a client's --allow and --only together.
	maxPatterns = 256
)

// A client is one front end's view of its account. It implements node.Node.
type client struct {
	*Pass
	id string

	mu sync.Mutex
	// used has the runner of each session that it has called and that may still be open.
	used map[string]string
}

// Connect returns the account's sessions as a Node. A client that has an id is the same one at any server, and its sessions are parked
// or closed when it leaves. With none, they end by their idle time.
func (p *Pass) Connect(id string) node.Node {
	return &client{Pass: p, id: id, used: map[string]string{}}
}

// Serve answers a client's connection until it ends. A client that did not say that it was leaving may come back, at any server.
func (p *Pass) Serve(ctx context.Context, id string, conn io.ReadWriteCloser) {
	c := &client{Pass: p, id: id, used: map[string]string{}}
	handle := protocol.AskLeave.Answer(broker.Serving(c), func(_ context.Context, _ broker.Route, none broker.None) (broker.None, error) { return none, c.Close() })
	handle = protocol.AskStay.Answer(handle, func(_ context.Context, _ broker.Route, none broker.None) (broker.None, error) {
		for _, s := range p.server.state.OpenOf(p.ID) { // any of which it may have used
			row, _ := p.server.state.Placements.Get(s.Account, s.Name)
			c.remember(s.Name, row.Value.Runner)
		}
		c.tell(protocol.AskStay, nil)
		return none, nil
	})
	limited := func(ctx context.Context, req broker.Request) (broker.Reply, error) {
		ctx, done, err := p.Request(ctx)
		if err != nil {
			return broker.Reply{}, err
		}
		defer done()
		return handle(ctx, req)
	}
	broker.Answer(ctx, conn, broker.Limits{Patience: protocol.Patience, RequestBytes: node.MaxRequestBytes}, limited, func(why error) {
		if ctx.Err() == nil && !errors.Is(why, broker.ErrSilent) { // one that is only asleep keeps its sessions
			c.tell(protocol.AskAway, nil)
		}
	})
}

func (c *client) session(name string) state.Session { return state.Session{Account: c.ID, Name: name} }

func (c *client) on(runner string) broker.Handler {
	return c.server.to(broker.Route{Runner: runner, Account: c.Account, Client: c.id})
}

// isName reports whether a text can be shown as a name.
func isName(text string, most int) bool {
	for _, r := range text {
		if unicode.IsControl(r) {
			return false
		}
	}
	return len(text) <= most && utf8.ValidString(text)
}

// vet refuses what only the user of a runner's machine may choose, and narrows the network to the server's.
func (c *client) vet(call *node.Call) (err error) {
	spec, network, computer := call.Session, call.Session.Network, call.Session.Computer
	switch {
	case c.Person:
		return ErrNotAnAgent
	case call.Workspace != node.Workspace{}, spec.Launch != node.Launch{}, spec.Source != node.Source{}, network.HTTPProxy+network.HTTPSProxy+network.NoProxy+network.CA != "",
		!computer.Same(node.Computer{Provider: computer.Provider}), len(computer.Variables) > 0, len(spec.Backends) > 0:
		return node.Errorf(node.Forbidden, "a client of a server can name no path, program, proxy or image: its runner chooses those. Nothing ran")
	case !isName(spec.Profile, node.MaxSessionIDBytes) || !isName(computer.Desktop, node.MaxSessionIDBytes):
		return node.Errorf(node.InvalidArgument, "the name of a profile or a desktop must be at most %d bytes of text, with no control characters", node.MaxSessionIDBytes)
	case len(network.Allow)+len(network.Only) > maxPatterns:
		return node.Errorf(node.InvalidArgument, "--allow and --only can name at most %d hosts", maxPatterns)
	}
	own := c.server.options.Network
	call.Session.Network, err = egress.Narrow(node.Network{Policy: cmp.Or(own.Policy, node.Local), Only: own.Only, Allow: network.Allow}, network)
	call.Session.Network.Policy = cmp.Or(network.Policy, map[bool]node.Policy{true: node.Managed}[own.Policy == node.Managed])
	call.LastAnswered = time.Time{} // a server knows by itself what a session has lost
	settings, _ := c.server.state.Settings.Get("", "")
	if call.Terms = (node.Terms{Off: settings.Value.Off}); call.Terms.Off.Browser && (call.Terms.Off.Computer || call.Tool != "" && !needsDesktop(*call)) {
		return errBrowserOff
	}
	return cmp.Or(call.Check(), err)
}

var errBrowserOff = node.Errorf(node.Disabled, "the server's admin has turned the browser off")

func (c *client) Run(ctx context.Context, call node.Call) (result *node.Result, err error) {
	f, began := c.server, time.Now()
	if observe := f.options.Observe; observe != nil {
		defer func() { observe(c.Name, call, err != nil || result.IsError, time.Since(began)) }()
	}
	done, err := f.count()
	if err != nil {
		return nil, err
	}
	defer done()
	ctx, leave := c.during(ctx)
	defer leave()
	if err := c.vet(&call); err != nil {
		return nil, err
	}
	unload, err := c.attach(ctx, &call)
	if err != nil {
		return nil, err
	}
	defer unload()
	for tries := 0; ; {
		result, err = c.try(ctx, call)
		var pause time.Duration
		switch {
		case err == nil:
			return c.keepExports(ctx, result)
		case node.HasCode(err, node.RunnerOffline) && time.Since(began) < rejoinTime:
			pause = rejoinTime / 25
		case errors.Is(err, state.ErrConflict) && tries < maxTries:
			tries++
			pause = rand.N(time.Duration(tries) * 10 * time.Millisecond)
		default:
			return nil, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// try sends a call once. If it fails with state.ErrConflict, nothing ran, and the records have since changed.
func (c *client) try(ctx context.Context, call node.Call) (*node.Result, error) {
	f, s := c.server, c.session(call.Session.ID)
	account, err := c.account()
	if err != nil {
		return nil, err
	}
	row, newPins, err := f.place(ctx, account, call)
	if err != nil {
		return nil, err
	}
	p := row.Value
	if why := f.objection(s, p); why != "" {
		return nil, cmp.Or(f.vacate(ctx, s, row, why), error(state.ErrConflict))
	} else if len(call.Terms.Attachments) > 0 && !f.runner(p.Runner).has(protocol.Attachments) {
		return nil, node.Errorf(node.RunnerTooOld, "runner %q is too old to take attachments, so nothing ran. The server's admin must upgrade it", p.Runner)
	}
	c.remember(s.Name, p.Runner)
	call.Terms.ClosedFor, call.Terms.Profile, call.Terms.Desktop = p.ClosedFor, p.NameOf(protocol.Profile), p.NameOf(protocol.Desktop)
	result, err := f.to(broker.Route{Runner: p.Runner, Account: c.Account, Client: c.id, Ticket: row.Rev}).Run(ctx, call)
	if node.HasCode(err, node.ErrMisplaced.Code) || node.HasCode(err, node.Capacity) { // another server may have had the last place
		err := f.vacate(ctx, s, row, "")
		f.unpin(ctx, s.Account, newPins)
		return nil, cmp.Or(err, f.state.Sync(ctx), error(state.ErrConflict))
	}
	return result, err
}

func (c *client) remember(session, runner string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.id == "" || c.used[session] == runner {
		return
	}
	if len(c.used) > 2*c.server.state.Usage(c.ID)+leastAtOnce {
		maps.DeleteFunc(c.used, func(name, _ string) bool { row, _ := c.server.state.Placements.Get(c.ID, name); return !row.Value.Open })
	}
	c.used[session] = runner
}

func (c *client) End(ctx context.Context, end node.End) (err error) {
	if _, err := c.account(); err != nil {
		return err
	}
	row, _ := c.server.state.Placements.Get(c.ID, end.Session)
	if !row.Value.Open {
		return errNoSession(end.Session)
	}
	end.ByAgent, end.Why = !c.Person, ""
	if err = c.on(row.Value.Runner).End(ctx, end); c.Person {
		c.audit(map[bool]string{true: "close", false: "end-turn"}[end.Close], end.Session, err)
	}
	if err == nil {
		c.server.tidy(ctx, c.session(end.Session))
	}
	return err
}

func errNoSession(name string) error {
	return node.Errorf(node.SessionNotFound, "this account has no session %.300q. `wheelhouse status` lists those that are open", name)
}

// Close tells the client's runners that it has left.
func (c *client) Close() error {
	c.tell(protocol.AskLeave, c.server.tidy)
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.used)
	return nil
}

// tell puts a question to each runner that the client has used, and then does any more for its sessions. Those of one that does not answer end by their idle time.
func (c *client) tell(question broker.Question[broker.None, broker.None], then func(context.Context, state.Session)) {
	c.mu.Lock()
	sessions := map[string][]string{}
	for session, runner := range c.used {
		sessions[runner] = append(sessions[runner], session)
	}
	c.mu.Unlock()
	ctx, cancel := context.WithTimeout(c.life, askTime)
	defer cancel()
	var telling task.Group
	for runner, names := range sessions {
		telling.Go(func() {
			if _, err := question.Ask(ctx, c.on(runner), broker.None{}); err == nil && then != nil {
				for _, name := range names {
					then(ctx, c.session(name))
				}
			}
		})
	}
	telling.Wait()
}
