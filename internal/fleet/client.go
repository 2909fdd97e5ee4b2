package fleet

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"wheelhouse/internal/api"
	"wheelhouse/internal/approval"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/secrets"
	"wheelhouse/internal/task"
)

const (
	// rejoinTimeout is how long a call waits for an offline runner, which may be moving to another
	// server.
	rejoinTimeout = 2500 * time.Millisecond
	// maxConflictRetries bounds how often in a row a call is routed again because the records changed.
	maxConflictRetries = 8
	// maxPatterns bounds a client's --allow and --only together.
	maxPatterns = 256
)

// A client is one front end's connection to its account. It implements api.Service by routing each
// request to the runner that has the session.
type client struct {
	*Principal
	id string

	mu sync.Mutex // guards sessionRunners
	// sessionRunners has the runner of each session that this client has called and that may still
	// be open. Those runners are told when the client disconnects or leaves.
	sessionRunners map[string]string
}

func newClient(p *Principal, id string) *client {
	return &client{Principal: p, id: id, sessionRunners: map[string]string{}}
}

// Connect returns an api.Service for the account's sessions. Clients with the same ID are the same
// client on every server, and its sessions are parked or closed when it leaves. The sessions of a
// client with an empty ID end only by their idle timeout.
func (p *Principal) Connect(id string) api.Service { return newClient(p, id) }

// Serve answers a client's connection until it ends. A client that disconnects without sending
// protocol.AskLeave may reconnect, to any server.
func (p *Principal) Serve(ctx context.Context, id string, conn io.ReadWriteCloser) {
	c := newClient(p, id)
	handle := protocol.AskLeave.Handle(rpc.ServiceHandler(c), c.handleLeave)
	handle = protocol.AskStay.Handle(handle, c.handleStay)
	rateLimited := func(ctx context.Context, req rpc.Request) (rpc.Reply, error) {
		ctx, done, err := p.BeginRequest(ctx)
		if err != nil {
			return rpc.Reply{}, err
		}
		defer done()
		return handle(ctx, req)
	}
	limits := rpc.Limits{SilenceTimeout: protocol.SilenceTimeout, RequestBytes: api.MaxRequestBytes}
	rpc.Answer(ctx, conn, limits, rateLimited, func(why error) {
		// A client that only went silent may be on a machine that is asleep, so it keeps its
		// sessions.
		if ctx.Err() == nil && !errors.Is(why, rpc.ErrSilent) {
			c.notifyRunners(protocol.AskAway, nil)
		}
	})
}

func (c *client) handleLeave(context.Context, rpc.Route, rpc.None) (rpc.None, error) {
	return rpc.None{}, c.Close()
}

// handleStay tells the runners that the client has reconnected. This server cannot know which
// sessions the client used before, so it assumes all the account's open ones.
func (c *client) handleStay(context.Context, rpc.Route, rpc.None) (rpc.None, error) {
	for _, s := range c.state.OpenOf(c.ID) {
		row, _ := c.state.Placements.Get(s.Account, s.Name)
		c.rememberRunner(s.Name, row.Value.Runner)
	}
	c.notifyRunners(protocol.AskStay, nil)
	return rpc.None{}, nil
}

func (c *client) session(name string) state.Session { return state.Session{Account: c.ID, Name: name} }

// on returns a Handler that sends this client's requests to a runner.
func (c *client) on(runner string) rpc.Handler {
	return c.server.router.to(rpc.Route{Runner: runner, Account: c.Account, Client: c.id})
}

// isValidName reports whether text is valid UTF-8 of at most maxBytes, with no control characters.
func isValidName(text string, maxBytes int) bool {
	for _, r := range text {
		if unicode.IsControl(r) {
			return false
		}
	}
	return len(text) <= maxBytes && utf8.ValidString(text)
}

// namesLocalSettings reports whether a call sets anything that only the user of a runner's machine
// may choose, such as a path, a program, a proxy or an image.
func namesLocalSettings(call *api.Call) bool {
	spec := call.Session
	return call.Workspace != api.Workspace{} ||
		spec.Launch != api.Launch{} ||
		spec.Source != api.Source{} ||
		spec.Network.HTTPProxy+spec.Network.HTTPSProxy+spec.Network.NoProxy+spec.Network.CA != "" ||
		!spec.Computer.Same(api.Computer{Provider: spec.Computer.Provider}) ||
		len(spec.Computer.Variables) > 0 ||
		len(spec.Backends) > 0 || spec.Page.InitScript != "" || spec.Page.StorageState != ""
}

// sanitize checks that a remote client may make a call. It restricts the call's network to what the
// server allows, and overwrites the fields that only a server may set.
func (c *client) sanitize(call *api.Call) error {
	spec := call.Session
	network := spec.Network
	switch {
	case c.Person:
		return ErrNotAnAgent
	case namesLocalSettings(call):
		return api.Errorf(api.Forbidden,
			"a client of a server can name no path, program, proxy or image: its runner chooses those. Nothing ran")
	case !isValidName(spec.Profile, api.MaxSessionIDBytes) ||
		!isValidName(spec.Computer.Desktop, api.MaxSessionIDBytes):
		return api.Errorf(api.InvalidArgument,
			"the name of a profile or a desktop must be at most %d bytes of text, with no control characters",
			api.MaxSessionIDBytes)
	case len(network.Allow)+len(network.Only)+len(network.Block) > maxPatterns:
		return api.Errorf(
			api.InvalidArgument, "--allow, --only and --block can name at most %d hosts", maxPatterns,
		)
	case len(spec.Secrets) > secrets.MaxSecrets:
		return api.Errorf(api.InvalidArgument, "--secrets can name at most %d", secrets.MaxSecrets)
	}
	serverNetwork := c.server.options.Network
	widest := api.Network{
		Policy: cmp.Or(serverNetwork.Policy, api.Local),
		Only:   serverNetwork.Only,
		Block:  serverNetwork.Block,
		Allow:  network.Allow,
	}
	narrowed, networkErr := egress.Narrow(widest, network)
	// An empty policy leaves the choice to the runner, unless the server requires the managed one.
	narrowed.Policy = network.Policy
	if narrowed.Policy == "" && serverNetwork.Policy == api.Managed {
		narrowed.Policy = api.Managed
	}
	call.Session.Network = narrowed
	// A local client sets this to detect a lost session. In a fleet, the placement records that.
	call.LastAnswered = time.Time{}

	settings, _ := c.state.Settings.Get("", "")
	off := settings.Value.Off
	call.Fleet = api.FleetOverrides{Off: off}
	isBrowserTool := call.Tool != "" && !needsDesktop(*call)
	if off.Browser && (off.Computer || isBrowserTool) {
		return errBrowserOff
	}
	return cmp.Or(call.Check(), networkErr)
}

var errBrowserOff = api.Errorf(api.Disabled, "the server's admin has turned the browser off")

// Run implements api.Service.
func (c *client) Run(ctx context.Context, call api.Call) (result *api.Result, err error) {
	began := time.Now()
	if observe := c.server.options.Observe; observe != nil {
		defer func() { observe(c.Name, call, err != nil || result.IsError, time.Since(began)) }()
	}
	done, err := c.server.calls.enter()
	if err != nil {
		return nil, err
	}
	defer done()
	ctx, release := c.withRevocation(ctx)
	defer release()
	if err := c.sanitize(&call); err != nil {
		return nil, err
	}
	releaseMemory, err := c.server.attachments.addToCall(ctx, c.ID, &call)
	if err != nil {
		return nil, err
	}
	defer releaseMemory()
	result, err = c.runWithRetries(ctx, call, began)
	if err != nil {
		return nil, err
	}
	if err := c.server.attachments.saveExports(ctx, c.activeToken, result); err != nil {
		return nil, err
	}
	return result, nil
}

// runWithRetries repeats runOnce after the errors that mean that nothing ran, and that may go away
// soon: an offline runner, one that is handing its sessions over, and a conflict.
func (c *client) runWithRetries(
	ctx context.Context, call api.Call, began time.Time,
) (*api.Result, error) {
	conflicts, offlineSince := 0, began
	for {
		result, err := c.runOnce(ctx, call)
		var delay time.Duration
		switch {
		case err == nil:
			return result, nil
		case isHandover(err) && time.Since(began) < handoverTimeout:
			delay = rejoinTimeout / 25
			conflicts, offlineSince = 0, time.Now()
		case api.HasCode(err, api.RunnerOffline) && time.Since(offlineSince) < rejoinTimeout:
			delay = rejoinTimeout / 25
		case errors.Is(err, state.ErrConflict) && conflicts < maxConflictRetries:
			conflicts++
			delay = rand.N(time.Duration(conflicts) * 10 * time.Millisecond)
		default:
			return nil, err
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// runOnce places a call's session if needed, and sends the call to its runner. If it returns
// state.ErrConflict, nothing ran, and the records have changed since they were read.
func (c *client) runOnce(ctx context.Context, call api.Call) (*api.Result, error) {
	session := c.session(call.Session.ID)
	account, err := c.account()
	if err != nil {
		return nil, err
	}
	call.Session.AdminConfirm = slices.Concat(c.server.options.Confirm, account.Confirm)
	if _, err := approval.ParseRules(nil, call.Session.Confirm); err != nil {
		return nil, err
	}
	row, newPins, err := c.server.placer.place(ctx, account, call)
	if err != nil {
		return nil, err
	}
	placement := row.Value
	hasMoved, err := c.server.mover.takeAway(ctx, session, row)
	if hasMoved || err != nil {
		return nil, cmp.Or(asNotRun(err, c.server.runners.get(placement.Runner)), error(state.ErrConflict))
	}
	if why := c.server.fence.reasonToClose(session, placement); why != "" {
		err := c.server.fence.vacate(ctx, session, row, why)
		return nil, cmp.Or(asNotRun(err, c.server.runners.get(placement.Runner)), error(state.ErrConflict))
	}
	if len(call.Fleet.Attachments) > 0 &&
		!c.server.runners.get(placement.Runner).has(protocol.Attachments) {
		return nil, api.Errorf(api.RunnerTooOld,
			"runner %q is too old to take attachments, so nothing ran. The server's admin must upgrade it",
			placement.Runner)
	}
	r := c.server.runners.get(placement.Runner)
	if call.Session.UsesSecretsOrRules() && !r.has(protocol.SecretsAndRules) {
		return nil, errIgnoresRules(r)
	}
	call.Fleet.Secrets = c.server.secrets.forCall(c.ID, call.Session.Secrets)
	c.rememberRunner(session.Name, placement.Runner)
	call.Fleet.Limits = limitsOf(account.Quota)
	call.Fleet.ClosedFor = placement.ClosedFor
	call.Fleet.Profile = placement.NameOf(protocol.Profile)
	call.Fleet.Desktop = placement.NameOf(protocol.Desktop)
	route := rpc.Route{Runner: placement.Runner, Account: c.Account, Client: c.id, Ticket: row.Rev}
	result, err := c.server.router.to(route).Run(ctx, call)
	switch {
	case err == nil:
		c.tellOfReleases(ctx, placement, result)
		return result, nil
	case api.HasCode(err, api.RunnerOffline) && placement.Pool != "" && c.server.runners.isOnline(placement.Runner):
		return nil, handoverError{err}
	case !api.HasCode(err, api.ErrMisplaced.Code) && !api.HasCode(err, api.Capacity):
		return nil, err
	}

	// The runner refused the ticket, or another server took its last slot. Undo the placement, so
	// that the next attempt makes a new one.
	vacateErr := c.server.fence.vacate(ctx, session, row, "")
	c.server.placer.unpin(ctx, session.Account, newPins)
	syncErr := c.state.Sync(ctx)
	return nil, cmp.Or(asNotRun(vacateErr, r), syncErr, error(state.ErrConflict))
}

// limitsOf returns what an account's browsers may use on each runner.
func limitsOf(quota state.Quota) api.BrowserLimits {
	return api.BrowserLimits{CPUs: quota.CPUs, MemoryMiB: quota.MemoryMiB, DiskMiB: quota.DiskMiB}
}

func (c *client) rememberRunner(session, runner string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.id == "" || c.sessionRunners[session] == runner {
		return
	}
	// Drop the closed sessions once they are most of the map, so that it cannot grow without bound.
	const slack = 64
	if len(c.sessionRunners) > 2*c.state.CountOpenOf(c.ID)+slack {
		maps.DeleteFunc(c.sessionRunners, func(name, _ string) bool {
			row, _ := c.state.Placements.Get(c.ID, name)
			return !row.Value.Open
		})
	}
	c.sessionRunners[session] = runner
}

// End implements api.Service.
func (c *client) End(ctx context.Context, end api.End) error {
	if _, err := c.account(); err != nil {
		return err
	}
	row, _ := c.state.Placements.Get(c.ID, end.Session)
	if !row.Value.Open {
		return errNoSession(end.Session)
	}
	end.ByAgent = !c.Person
	end.Why = ""
	err := c.on(row.Value.Runner).End(ctx, end)
	if c.Person {
		action := "end-turn"
		if end.Close {
			action = "close"
		}
		c.audit(action, end.Session, err)
	}
	if err != nil {
		return err
	}
	c.server.fence.vacateIfClosed(ctx, c.session(end.Session))
	return nil
}

func errNoSession(name string) error {
	return api.Errorf(api.SessionNotFound,
		"this account has no session %.300q. `wheelhouse status` lists those that are open", name)
}

// Close tells the client's runners that it has left.
func (c *client) Close() error {
	c.notifyRunners(protocol.AskLeave, c.server.fence.vacateIfClosed)
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.sessionRunners)
	return nil
}

// notifyRunners calls method on each runner that the client has used. If a runner answers, then,
// unless nil, is called for each of the client's sessions there. The sessions of a runner that does
// not answer end by their idle timeout.
func (c *client) notifyRunners(
	method rpc.Method[rpc.None, rpc.None], then func(context.Context, state.Session),
) {
	c.mu.Lock()
	sessions := map[string][]string{}
	for session, runner := range c.sessionRunners {
		sessions[runner] = append(sessions[runner], session)
	}
	c.mu.Unlock()
	ctx, cancel := context.WithTimeout(c.ctx, runnerRequestTimeout)
	defer cancel()
	var requests task.Group
	for runner, names := range sessions {
		requests.Go(func() {
			_, err := method.Call(ctx, c.on(runner), rpc.None{})
			if err != nil || then == nil {
				return
			}
			for _, name := range names {
				then(ctx, c.session(name))
			}
		})
	}
	requests.Wait()
}
