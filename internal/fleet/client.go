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

	"wheelhouse/internal/api"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/task"
)

const (
	// rejoinTime is how long a call waits for a runner that is offline, as one is while it changes servers.
	rejoinTime = 2500 * time.Millisecond
	maxTries   = 8
	// maxPatterns bounds a client's --allow and --only together.
	maxPatterns = 256
)

// A client is one front end's view of its account. It implements api.Service.
type client struct {
	*Principal
	id string

	mu sync.Mutex
	// used has the runner of each session that it has called and that may still be open.
	used map[string]string
}

// Connect returns the account's sessions as a Node. A client that has an id is the same one at any server, and its sessions are parked
// or closed when it leaves. With none, they end by their idle time.
func (p *Principal) Connect(id string) api.Service {
	return &client{Principal: p, id: id, used: map[string]string{}}
}

// Serve answers a client's connection until it ends. A client that did not say that it was leaving may come back, at any server.
func (p *Principal) Serve(ctx context.Context, id string, conn io.ReadWriteCloser) {
	c := &client{Principal: p, id: id, used: map[string]string{}}
	handle := protocol.AskLeave.Handle(
		rpc.ServiceHandler(c),
		func(_ context.Context, _ rpc.Route, none rpc.None) (rpc.None, error) { return none, c.Close() },
	)
	handle = protocol.AskStay.Handle(handle, func(_ context.Context, _ rpc.Route, none rpc.None) (rpc.None, error) {
		for _, s := range p.server.state.OpenOf(p.ID) { // any of which it may have used
			row, _ := p.server.state.Placements.Get(s.Account, s.Name)
			c.remember(s.Name, row.Value.Runner)
		}
		c.tell(protocol.AskStay, nil)
		return none, nil
	})
	limited := func(ctx context.Context, req rpc.Request) (rpc.Reply, error) {
		ctx, done, err := p.BeginRequest(ctx)
		if err != nil {
			return rpc.Reply{}, err
		}
		defer done()
		return handle(ctx, req)
	}
	rpc.Answer(
		ctx,
		conn,
		rpc.Limits{SilenceTimeout: protocol.SilenceTimeout, RequestBytes: api.MaxRequestBytes},
		limited,
		func(why error) {
			if ctx.Err() == nil && !errors.Is(why, rpc.ErrSilent) { // one that is only asleep keeps its sessions
				c.tell(protocol.AskAway, nil)
			}
		},
	)
}

func (c *client) session(name string) state.Session { return state.Session{Account: c.ID, Name: name} }

func (c *client) on(runner string) rpc.Handler {
	return c.server.to(rpc.Route{Runner: runner, Account: c.Account, Client: c.id})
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
func (c *client) vet(call *api.Call) (err error) {
	spec, network, computer := call.Session, call.Session.Network, call.Session.Computer
	switch {
	case c.Person:
		return ErrNotAnAgent
	case call.Workspace != api.Workspace{},
		spec.Launch != api.Launch{},
		spec.Source != api.Source{},
		network.HTTPProxy+network.HTTPSProxy+network.NoProxy+network.CA != "",
		!computer.Same(api.Computer{Provider: computer.Provider}),
		len(computer.Variables) > 0,
		len(spec.Backends) > 0:
		return api.Errorf(
			api.Forbidden,
			"a client of a server can name no path, program, proxy or image: its runner chooses those. Nothing ran",
		)
	case !isName(spec.Profile, api.MaxSessionIDBytes) || !isName(computer.Desktop, api.MaxSessionIDBytes):
		return api.Errorf(
			api.InvalidArgument,
			"the name of a profile or a desktop must be at most %d bytes of text, with no control characters",
			api.MaxSessionIDBytes,
		)
	case len(network.Allow)+len(network.Only) > maxPatterns:
		return api.Errorf(api.InvalidArgument, "--allow and --only can name at most %d hosts", maxPatterns)
	}
	own := c.server.options.Network
	call.Session.Network, err = egress.Narrow(
		api.Network{Policy: cmp.Or(own.Policy, api.Local), Only: own.Only, Allow: network.Allow},
		network,
	)
	call.Session.Network.Policy = cmp.Or(
		network.Policy,
		map[bool]api.Policy{true: api.Managed}[own.Policy == api.Managed],
	)
	call.LastAnswered = time.Time{} // a server knows by itself what a session has lost
	settings, _ := c.server.state.Settings.Get("", "")
	call.Fleet = (api.FleetOverrides{Off: settings.Value.Off})
	if call.Fleet.Off.Browser && (call.Fleet.Off.Computer || call.Tool != "" && !needsDesktop(*call)) {
		return errBrowserOff
	}
	return cmp.Or(call.Check(), err)
}

var errBrowserOff = api.Errorf(api.Disabled, "the server's admin has turned the browser off")

func (c *client) Run(ctx context.Context, call api.Call) (result *api.Result, err error) {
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
		case api.HasCode(err, api.RunnerOffline) && time.Since(began) < rejoinTime:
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
func (c *client) try(ctx context.Context, call api.Call) (*api.Result, error) {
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
	}
	if len(call.Fleet.Attachments) > 0 && !f.runner(p.Runner).has(protocol.Attachments) {
		return nil, api.Errorf(
			api.RunnerTooOld,
			"runner %q is too old to take attachments, so nothing ran. The server's admin must upgrade it",
			p.Runner,
		)
	}
	c.remember(s.Name, p.Runner)
	call.Fleet.ClosedFor, call.Fleet.Profile, call.Fleet.Desktop = p.ClosedFor, p.NameOf(
		protocol.Profile,
	), p.NameOf(
		protocol.Desktop,
	)
	result, err := f.to(rpc.Route{Runner: p.Runner, Account: c.Account, Client: c.id, Ticket: row.Rev}).Run(ctx, call)
	if api.HasCode(err, api.ErrMisplaced.Code) ||
		api.HasCode(err, api.Capacity) { // another server may have had the last place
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
	if len(c.used) > 2*c.server.state.CountOpenOf(c.ID)+leastAtOnce {
		maps.DeleteFunc(
			c.used,
			func(name, _ string) bool { row, _ := c.server.state.Placements.Get(c.ID, name); return !row.Value.Open },
		)
	}
	c.used[session] = runner
}

func (c *client) End(ctx context.Context, end api.End) (err error) {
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
	return api.Errorf(
		api.SessionNotFound,
		"this account has no session %.300q. `wheelhouse status` lists those that are open",
		name,
	)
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
func (c *client) tell(question rpc.Method[rpc.None, rpc.None], then func(context.Context, state.Session)) {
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
			if _, err := question.Call(ctx, c.on(runner), rpc.None{}); err == nil && then != nil {
				for _, name := range names {
					then(ctx, c.session(name))
				}
			}
		})
	}
	telling.Wait()
}
