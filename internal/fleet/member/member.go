// Package member makes a machine a runner of a fleet.
//
//	m := member.New(options)
//	err := m.Join(ctx, dial) // until ctx ends, or the server revokes it
//
// It dials out, and dials again after a loss. Its sessions outlast a server, but not a long silence of them all.
package member

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"log/slog"
	mathrand "math/rand/v2"
	"sync"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/task"
)

const (
	// drainTimeout is how long running calls have to finish when the runner is told to stop.
	drainTimeout = 20 * time.Second
	// maxCalls bounds the requests of all accounts that wait on one runner.
	maxCalls = 8192
)

// A Runner has the sessions of one account.
type Runner interface {
	Connect() api.Service
	IsOpen(session string) bool
	// AwaitsPerson reports whether a session is paused for a person, even if it is closed.
	AwaitsPerson(session string) bool
	Remains(session string) (card *api.Card, tied bool)
	RemoveProfile(ctx context.Context, name string) error
	RemoveDesktop(name string) error
}

// A Machine has a Runner for each account.
type Machine interface {
	For(api.Account) (Runner, error)
	Accounts() []string
	Forget(id string) error
	Installation() api.Installation
}

// Options configure a Member.
type Options struct {
	Machine Machine
	// Hello needs no Instance.
	Hello protocol.Hello
	// IdleTimeout is how long a client that makes no call is remembered.
	IdleTimeout time.Duration
	// Now is the clock. Nil is time.Now.
	Now func() time.Time
}

// A Member is safe for concurrent use.
type Member struct {
	options Options
	handle  rpc.Handler
	tasks   task.Group

	mu       sync.Mutex
	sessions     map[sessionKey]*admittedSession
	clients  map[clientKey]*client
	floor    uint64
	panelURL string
	lastHeard    time.Time
	refusal  error
	stopping bool
	serial   uint64
	changed  chan struct{} // closed, and replaced, when serial rises
}

// New returns one that has not joined yet.
func New(options Options) *Member {
	options.Hello.Instance = rand.Text()
	if options.Now == nil {
		options.Now = time.Now
	}
	m := &Member{
		options: options,
		sessions:    map[sessionKey]*admittedSession{},
		clients: map[clientKey]*client{},
		serial:  1,
		changed: make(chan struct{}),
	}
	m.handle = protocol.AskHello.Handle(
		m.forward,
		func(context.Context, rpc.Route, rpc.None) (protocol.Hello, error) { return options.Hello, nil },
	)
	m.handle = protocol.AskWelcome.Handle(m.handle, m.welcome)
	m.handle = protocol.AskReport.Handle(m.handle, m.report)
	m.handle = protocol.AskVacate.Handle(m.handle, m.vacate)
	m.handle = protocol.AskLeave.Handle(m.handle, m.leave)
	m.handle = protocol.AskAway.Handle(m.handle, m.markAway(true))
	m.handle = protocol.AskStay.Handle(m.handle, m.markAway(false))
	m.handle = protocol.AskForget.Handle(m.handle, m.forgetAccount)
	m.handle = protocol.AskRemove.Handle(m.handle, m.removeResource)
	return m
}

// Changed has the next report sent at once.
func (m *Member) Changed() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.serial++
	close(m.changed)
	m.changed = make(chan struct{})
}

// PanelURL returns the origin at which people reach the fleet.
func (m *Member) PanelURL() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.panelURL
}

// Join serves until ctx ends, and then lets running calls finish and closes its sessions. It fails only if its credential is refused.
func (m *Member) Join(ctx context.Context, dial func(context.Context) (io.ReadWriteCloser, error)) error {
	life, end := context.WithCancelCause(context.WithoutCancel(ctx))
	m.tasks.Go(func() { end(m.stayConnected(life, dial)) })
	ticker := time.NewTicker(time.Second / 4)
	defer ticker.Stop()
	for ctx.Err() == nil && life.Err() == nil {
		select {
		case <-ticker.C:
			m.expire()
		case <-ctx.Done():
		case <-life.Done():
		}
	}
	revoked := context.Cause(life)
	m.mu.Lock()
	m.stopping = true
	m.mu.Unlock()
	m.Changed()
	m.waitUntilNone(life, drainTimeout, func(h *admittedSession) bool { return h.calls > 0 })
	m.closeAll(map[bool]string{true: "its runner was stopped", false: "its runner was removed"}[revoked == nil])
	m.waitUntilNone(
		life,
		protocol.ReportInterval,
		func(h *admittedSession) bool { return !h.awaitsPerson() },
	) // for the server to vacate them, so that none counts as lost
	end(nil)
	m.dropClients(func(clientKey, *client) bool { return true })
	m.tasks.Wait()
	return revoked
}

// waitUntilNone returns when no held session is like that, or after the patience.
func (m *Member) waitUntilNone(ctx context.Context, patience time.Duration, like func(*admittedSession) bool) {
	for deadline := time.Now().Add(patience); ctx.Err() == nil && time.Now().Before(deadline) && len(m.sessionsWhere(like)) > 0; {
		time.Sleep(10 * time.Millisecond)
	}
}

func (m *Member) stayConnected(ctx context.Context, dial func(context.Context) (io.ReadWriteCloser, error)) error {
	const shortest, longest = 100 * time.Millisecond, 2 * time.Second
	var said string
	for pause := shortest; ctx.Err() == nil; pause = min(2*pause, longest) {
		conn, err := dial(ctx)
		if api.HasCode(err, api.Unauthorized) {
			return err
		}
		if err == nil {
			ended := make(chan error, 1)
			m.tasks.Go(func() {
				rpc.Answer(
					ctx,
					conn,
					rpc.Limits{SilenceTimeout: protocol.SilenceTimeout, Calls: maxCalls},
					m.handle,
					func(why error) { ended <- why },
				)
			})
			err = <-ended
			m.mu.Lock()
			if m.refusal == nil {
				pause, said = shortest, ""
			}
			err = cmp.Or(m.refusal, err)
			m.mu.Unlock()
		}
		if ctx.Err() == nil && err.Error() != said {
			said = err.Error()
			slog.Warn("not connected to a server; trying again", "error", err)
		}
		select {
		case <-time.After(pause/2 + mathrand.N(pause/2)):
		case <-ctx.Done():
		}
	}
	return nil
}

func (m *Member) welcome(_ context.Context, _ rpc.Route, w protocol.Welcome) (none rpc.None, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.refusal = nil
	if w.Refusal != nil {
		m.refusal = w.Refusal
		return none, nil
	}
	m.floor, m.panelURL, m.lastHeard = w.Floor, w.PanelURL, m.options.Now()
	for _, h := range m.sessions { // a store that was restored counts from lower down
		h.ticket = min(h.ticket, w.Floor)
	}
	slog.Info("joined", "server", w.PanelURL)
	return none, nil
}

func (m *Member) report(ctx context.Context, _ rpc.Route, after uint64) (report protocol.Report, _ error) {
	m.mu.Lock()
	m.lastHeard = m.options.Now()
	serial, changed := m.serial, m.changed
	m.mu.Unlock()
	if serial == after {
		select {
		case <-changed:
		case <-time.After(protocol.ReportInterval):
		case <-ctx.Done():
		}
	}
	report.Installation, report.Accounts = m.options.Machine.Installation(), m.options.Machine.Accounts()
	m.mu.Lock()
	defer m.mu.Unlock()
	report.Serial, report.Stopping = m.serial, m.stopping
	for key, h := range m.sessions {
		report.Sessions = append(
			report.Sessions,
			protocol.AdmittedSession{
				Account: h.account,
				Session: key.session,
				Ticket:  h.ticket,
				InUse:   h.inUse() || h.awaitsPerson(),
			},
		)
	}
	return report, nil
}

// expire applies the time limits now.
func (m *Member) expire() {
	now := m.options.Now()
	m.mu.Lock()
	silent := now.Sub(m.lastHeard) >= protocol.MaxServerSilence
	m.mu.Unlock()
	if silent {
		m.closeAll("its runner heard from no server for " + protocol.MaxServerSilence.String())
	}
	m.dropClients(func(key clientKey, c *client) bool {
		return key.client != "" && c.calls == 0 &&
			now.Sub(c.lastUsed) > map[bool]time.Duration{true: protocol.ReconnectGrace, false: 2 * m.options.IdleTimeout}[c.away]
	})
}
