package fleet

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/version"
)

const (
	// arrivalTime is how long a session's first call has to reach its runner, before the place is given up.
	arrivalTime = 10 * time.Second
	// askTime bounds a question to a runner, which may have to close browsers.
	askTime = 30 * time.Second
	// maxReported bounds each list in a runner's report.
	maxReported = 4096
)

// A RunnerCredential is the right to join as one runner.
type RunnerCredential struct{ name, hash string }

// AdmitRunner checks a runner's credential.
func (f *Server) AdmitRunner(token string) (RunnerCredential, error) {
	hash := state.Hash(token)
	bearer, _ := f.state.OwnerOfToken(hash)
	pass := RunnerCredential{bearer.Name, hash}
	return pass, f.CheckRunner(pass)
}

// CheckRunner says why a runner cannot join now, or is nil.
func (f *Server) CheckRunner(pass RunnerCredential) error {
	if err := f.Err(); err != nil || f.isLawful(pass) {
		return err
	}
	return api.Errorf(
		api.Unauthorized,
		"the server does not know this runner: it has been removed, or the join string is wrong. "+
			"Get one with `wheelhouse admin runner add NAME`",
	)
}

func (f *Server) isLawful(pass RunnerCredential) bool {
	row, known := f.state.Runners.Get("", pass.name)
	return known && row.Value.Token == pass.hash
}

// RegisterOwnRunner registers the runner that is in this process, if it is new.
func (f *Server) RegisterOwnRunner(ctx context.Context, name string) (RunnerCredential, error) {
	row, known := f.state.Runners.Get("", name)
	if row.Value.Token != "" {
		return RunnerCredential{}, api.Errorf(
			api.InvalidConfig,
			"the name %q, which is that of the server's own runner, has been given to another. "+
				"Start with --no-runner, or remove that one",
			name,
		)
	}
	if known {
		return RunnerCredential{name: name}, nil
	}
	_, err := f.state.Runners.Put(ctx, "", name, state.Runner{}, 0)
	return RunnerCredential{name: name}, err
}

// A bridge is one runner's connection to this server.
type bridge struct {
	RunnerCredential
	server *Server
	link   *rpc.Link
	life   context.Context
	end    context.CancelFunc
	ready  atomic.Bool
	// calls counts the agents' that are passing through. The server's lock guards it.
	calls int
	// presence is what was last written, with its revision.
	presence state.Row[state.Presence]
	// chores holds what is being done about a session or an account, by its state.Session.
	chores sync.Map
}

// AttachRunner takes over a runner's connection. It does not wait.
func (f *Server) AttachRunner(pass RunnerCredential, conn io.ReadWriteCloser) {
	b := &bridge{RunnerCredential: pass, server: f, link: rpc.NewLink(conn, rpc.Limits{SilenceTimeout: protocol.SilenceTimeout})}
	b.life, b.end = context.WithCancel(f.life)
	context.AfterFunc(b.life, b.link.Close)
	f.spawn(func() {
		defer b.end()
		err := b.join()
		if err == nil {
			slog.Info("runner joined", "runner", b.name, "version", b.presence.Value.Version)
			err = b.serve()
		}
		slog.Info("runner left", "runner", b.name, "why", err)
		b.leave()
	})
}

func (b *bridge) join() error {
	f := b.server
	ctx, cancel := context.WithTimeout(b.life, protocol.SilenceTimeout)
	defer cancel()
	hello, err := protocol.AskHello.Call(ctx, b.link.Call, rpc.None{})
	if err != nil {
		return err
	}
	hello.Version, hello.Instance, hello.Features = cut(
		hello.Version,
	), cut(
		hello.Instance,
	), hello.Features[:min(len(hello.Features), 64)]
	presence, welcome := state.Presence{
		Server: f.state.ID,
		Hello:  hello,
	}, protocol.Welcome{
		PanelURL: f.options.PublicURL,
	}
	presence.Incompatible = hello.Protocol < protocol.OldestVersion || hello.Oldest > protocol.Version
	if presence.Incompatible {
		presence.Server = ""
		welcome.Refusal = api.Errorf(
			api.RunnerTooOld,
			"the runner (wheelhouse %s) speaks protocols %d to %d, and the server (%s) speaks %d to %d. "+
				"Upgrade the older one",
			hello.Version,
			hello.Oldest,
			hello.Protocol,
			version.String(),
			protocol.OldestVersion,
			protocol.Version,
		)
	}
	before, _ := f.state.Presence.Get("", b.name)
	if before.Value.Instance != hello.Instance && b.isTaken(ctx) {
		welcome.Refusal = api.Errorf(
			api.SessionConflict,
			"another process has joined as runner %q. Each runner needs a join string of its own",
			b.name,
		)
	} else if !presence.Incompatible || !reflect.DeepEqual(before.Value, presence) {
		b.presence = before
		if b.write(presence) != nil {
			return errors.New("its presence could not be written")
		}
	}
	welcome.Floor = b.presence.Rev
	if welcome.Refusal == nil {
		f.mu.Lock()
		if older := f.bridges[b.name]; older != nil {
			older.end()
		}
		f.bridges[b.name] = b
		f.mu.Unlock()
	}
	if _, err := protocol.AskWelcome.Call(ctx, b.link.Call, welcome); err != nil || welcome.Refusal == nil {
		return err
	}
	return welcome.Refusal
}

// isTaken reports whether a runner of this name answers.
func (b *bridge) isTaken(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, protocol.SilenceTimeout/2)
	defer cancel()
	_, err := protocol.AskHello.Call(ctx, b.server.to(rpc.Route{Runner: b.name}), rpc.None{})
	return err == nil
}

// write outlasts the connection. One that was given up could still land, and leave would then lack its revision, and the runner stay online.
func (b *bridge) write(presence state.Presence) error {
	revision, err := b.server.state.Presence.Put(b.server.life, "", b.name, presence, b.presence.Rev)
	if err == nil {
		b.presence = state.Row[state.Presence]{Value: presence, Rev: revision}
	}
	return err
}

func (b *bridge) leave() {
	f := b.server
	b.end()
	f.mu.Lock()
	if f.bridges[b.name] == b {
		delete(f.bridges, b.name)
	}
	f.mu.Unlock()
	presence := b.presence.Value
	if presence.Server == f.state.ID &&
		f.life.Err() == nil { // a server that stops takes all its runners offline at once
		presence.Server = ""
		_ = b.write(presence) // it may have joined again; if not, the housekeeping sees to it
	}
}

// serve follows the runner's reports, and the admin's rules, until the connection ends.
func (b *bridge) serve() error {
	f, reports, failed := b.server, make(chan protocol.Report), make(chan struct{})
	f.spawn(func() {
		for serial := uint64(0); ; {
			ctx, cancel := context.WithTimeout(b.life, 10*askTime) // it may wait behind a large message
			report, err := protocol.AskReport.Call(ctx, b.link.Call, serial)
			cancel()
			if err != nil {
				close(failed)
				return
			}
			select {
			case reports <- report:
				serial = report.Serial
				time.Sleep(5 * time.Millisecond) // no runner can keep a server busy
			case <-b.life.Done():
			}
		}
	})
	b.ready.Store(true)
	var report protocol.Report
	for ruled := f.state.RulesChanged(); ; {
		select {
		case report = <-reports:
			report.Sessions, report.Accounts = report.Sessions[:min(len(report.Sessions), maxReported)], report.Accounts[:min(len(report.Accounts), maxReported)]
			if err := b.note(report); errors.Is(err, state.ErrConflict) {
				return errors.New("it has joined again")
			}
		case <-ruled:
			ruled = f.state.RulesChanged()
		case <-failed:
			return errors.New("its connection ended")
		case <-b.life.Done():
			return errors.New("the server ended its connection")
		}
		if report.Serial != 0 && f.state.Err() == nil {
			b.reconcile(report)
		}
	}
}

// note writes what has changed of the runner.
func (b *bridge) note(report protocol.Report) error {
	now, installation := b.presence.Value, report.Installation
	installation.Status, installation.Message, installation.Error = api.InstallState(
		cut(string(installation.Status)),
	), cut(
		installation.Message,
	), cut(
		installation.Error,
	)
	now.Installation.UpdatedAt = installation.UpdatedAt
	if now.Stopping == report.Stopping && reflect.DeepEqual(now.Installation, installation) {
		return nil
	}
	now.Installation, now.Stopping = installation, report.Stopping
	return b.write(now)
}

// reconcile brings the runner and the records into line: it frees the places of sessions that have closed, and closes those that may not be.
func (b *bridge) reconcile(report protocol.Report) {
	f, position := b.server, b.server.state.Position()
	held := map[state.Session]protocol.AdmittedSession{}
	for _, h := range report.Sessions {
		held[state.Session{Account: h.Account.ID, Name: h.Session}] = h
	}
	for _, s := range f.state.OpenOn(b.name) {
		row, _ := f.state.Placements.Get(s.Account, s.Name)
		h, isHeld := held[s]
		delete(held, s)
		neverCame := !isHeld && (row.Value.Instance != b.presence.Value.Instance || time.Since(row.SeenAt) > arrivalTime)
		if isHeld && !h.InUse || neverCame {
			b.start(s, func(ctx context.Context) error { return f.vacate(ctx, s, row, "") })
		} else if f.objection(s, row.Value) != "" {
			b.start(s, func(ctx context.Context) error { // a copy that is behind may lack an account that exists
				if err := f.state.Sync(ctx); err != nil {
					return err
				}
				return f.vacate(ctx, s, row, f.objection(s, row.Value))
			})
		}
	}
	for s, h := range held {
		if h.Ticket <= position { // or its placement is still on its way here
			b.start(s, func(ctx context.Context) error {
				_, err := protocol.AskVacate.Call(
					ctx,
					b.to(h.Account),
					protocol.VacateRequest{
						Session: s.Name,
						Ticket:  h.Ticket,
						Why:     "it was released while its runner was away",
					},
				)
				return err
			})
		}
	}
	for _, id := range report.Accounts {
		if _, removed := f.state.Removed.Get("", id); removed {
			b.start(state.Session{Account: id}, func(ctx context.Context) error {
				_, err := protocol.AskForget.Call(ctx, b.to(api.Account{ID: id}), rpc.None{})
				return err
			})
		}
	}
}

func (b *bridge) to(account api.Account) rpc.Handler {
	return b.server.to(rpc.Route{Runner: b.name, Account: account})
}

// start does a chore, unless one about the same thing is under way. One that fails is found again in the next report.
func (b *bridge) start(about state.Session, chore func(context.Context) error) {
	if _, underWay := b.chores.LoadOrStore(about, true); underWay {
		return
	}
	b.server.spawn(func() {
		defer b.chores.Delete(about)
		ctx, cancel := context.WithTimeout(b.server.life, askTime)
		defer cancel()
		if err := chore(ctx); err != nil && b.life.Err() == nil && !errors.Is(err, state.ErrConflict) {
			slog.Warn(
				"a runner and its records still differ",
				"runner",
				b.name,
				"session",
				cmp.Or(cut(about.Name), "-"),
				"error",
				err,
			)
		}
	})
}
