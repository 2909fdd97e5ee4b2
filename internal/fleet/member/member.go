// Package member makes a machine a runner of a fleet.
//
//	m := member.New(options)
//	err := m.Join(ctx, dial) // until ctx ends, or the server revokes it
//
// A Member dials a server, and dials again when the connection is lost. Its sessions survive the
// loss of one server, but are closed if no server is heard from for protocol.MaxServerSilence.
package member

import (
	"context"
	"crypto/rand"
	"io"
	"log/slog"
	mathrand "math/rand/v2"
	"sync"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/queue"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/task"
)

const (
	// drainTimeout is how long running calls have to finish when the runner is told to stop.
	drainTimeout = 20 * time.Second
	// maxCalls bounds the requests in progress on one runner, over all accounts.
	maxCalls = 8192
)

// A Runner has the sessions of one account.
type Runner interface {
	Connect() api.Service
	IsOpen(session string) bool
	// AwaitsPerson reports whether a session is paused for a person, even if it is closed.
	AwaitsPerson(session string) bool
	// Remains returns a closed session's card, if any. tied reports whether the session left
	// receipts or a pause here, and so must come back to this runner.
	Remains(session string) (card *api.Card, tied bool)
	RemoveProfile(ctx context.Context, name string) error
	RemoveDesktop(name string) error
	// ParkedFor returns how long an open session has been parked, if it is.
	ParkedFor(session string) (_ time.Duration, isParked bool)

	// These implement the methods of the same names in package protocol.
	Inventory() (protocol.Inventory, error)
	Settle(context.Context, protocol.Item) error
	Discard(context.Context, protocol.ItemAt) error
	SetAside(context.Context, protocol.SetAside) (hasFiles bool, _ error)
	Restore(context.Context, protocol.SetAside) error
	DeleteSetAside(context.Context, protocol.SetAside) error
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
	// Hello describes this runner to the server. New fills in its Instance.
	Hello protocol.Hello
	// IdleTimeout is the sessions' idle timeout. A client that makes no call for twice as long is
	// dropped.
	IdleTimeout time.Duration
	// Now is the clock. Nil means time.Now.
	Now func() time.Time
}

// A Member is the runner's side of the fleet protocol. It is safe for concurrent use.
type Member struct {
	options Options
	handle  rpc.Handler
	tasks   task.Group
	// serialChanged is notified, with mu held, when serial increases.
	serialChanged queue.Signal

	// mu guards the fields below, and the marked fields of admittedSession and client.
	mu       sync.Mutex
	sessions map[sessionKey]*admittedSession
	clients  map[clientKey]*client
	// floor is the highest ticket that can no longer open a session here. See admit.
	floor    uint64
	panelURL string
	// isInPool is set by the first Welcome that names a pool.
	isInPool bool
	// lastHeard is when a server last welcomed this runner or asked for a report.
	lastHeard time.Time
	// refusal is why the last Welcome rejected this runner, or nil.
	refusal  error
	stopping bool
	// serial is the version of this runner's report, and reportedSerial the last that a server has got.
	serial, reportedSerial uint64
}

// New returns a Member that has not joined a fleet yet.
func New(options Options) *Member {
	options.Hello.Instance = rand.Text()
	if options.Now == nil {
		options.Now = time.Now
	}
	m := &Member{
		options:  options,
		sessions: map[sessionKey]*admittedSession{},
		clients:  map[clientKey]*client{},
		serial:   1,
	}
	hello := func(context.Context, rpc.Route, rpc.None) (protocol.Hello, error) {
		return options.Hello, nil
	}
	m.handle = protocol.AskHello.Handle(m.forward, hello)
	m.handle = protocol.AskWelcome.Handle(m.handle, m.welcome)
	m.handle = protocol.AskReport.Handle(m.handle, m.report)
	m.handle = protocol.AskVacate.Handle(m.handle, m.vacate)
	m.handle = protocol.AskLeave.Handle(m.handle, m.leave)
	m.handle = protocol.AskAway.Handle(m.handle, m.markAway(true))
	m.handle = protocol.AskStay.Handle(m.handle, m.markAway(false))
	m.handle = protocol.AskForget.Handle(m.handle, m.forgetAccount)
	m.handle = protocol.AskRemove.Handle(m.handle, m.removeResource)
	m.handle = m.handleUpkeep(m.handle)
	return m
}

// Changed marks the runner's report as out of date, so that the server gets a new one at once.
func (m *Member) Changed() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.serial++
	m.serialChanged.Notify()
}

// PanelURL returns the origin at which people reach the fleet.
func (m *Member) PanelURL() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.panelURL
}

// IsInPool reports whether a server has said that this runner is in a pool.
func (m *Member) IsInPool() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.isInPool
}

// Join serves the fleet until ctx ends. It then lets running calls finish, and closes the sessions.
// It returns an error only if a server refuses the runner's credential.
func (m *Member) Join(
	ctx context.Context, dial func(context.Context) (io.ReadWriteCloser, error),
) error {
	// The connection outlives ctx, because the calls that are finishing still need to reply.
	connCtx, disconnect := context.WithCancelCause(context.WithoutCancel(ctx))
	m.tasks.Go(func() { disconnect(m.stayConnected(connCtx, dial)) })
	ticker := time.NewTicker(time.Second / 4)
	defer ticker.Stop()
	for ctx.Err() == nil && connCtx.Err() == nil {
		select {
		case <-ticker.C:
			m.expire()
		case <-ctx.Done():
		case <-connCtx.Done():
		}
	}
	revoked := context.Cause(connCtx)
	why := protocol.ClosedByStop
	if revoked != nil {
		why = "its runner was removed"
	}

	m.mu.Lock()
	m.stopping = true
	m.mu.Unlock()
	m.Changed()
	// Each session closes as soon as its own calls have ended, so that it can open on another runner.
	var closing task.Group
	for _, s := range m.sessionsWhere((*admittedSession).inUseLocked) {
		closing.Go(func() {
			waitUntil(connCtx, drainTimeout, func() bool { return m.callsOf(s) == 0 })
			m.closeSession(s, why)
		})
	}
	closing.Wait()
	// Give the server time to vacate the closed sessions, so that it does not list them as lost.
	waitUntil(connCtx, protocol.ReportInterval, func() bool {
		return m.hasReported() && len(m.sessionsWhere(func(s *admittedSession) bool { return !s.awaitsPerson() })) == 0
	})
	disconnect(nil)
	m.dropClients(func(clientKey, *client) bool { return true })
	m.tasks.Wait()
	return revoked
}

// waitUntil returns when a condition holds, the timeout passes, or ctx ends.
func waitUntil(ctx context.Context, timeout time.Duration, condition func() bool) {
	deadline := time.Now().Add(timeout)
	for ctx.Err() == nil && time.Now().Before(deadline) && !condition() {
		time.Sleep(10 * time.Millisecond)
	}
}

// hasReported reports whether a server has got the runner's latest report.
func (m *Member) hasReported() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.reportedSerial == m.serial
}

func (m *Member) callsOf(s *admittedSession) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return s.calls
}

// stayConnected dials and serves, again and again with a growing delay, until ctx ends. It returns
// an error only if a server refuses the runner's credential.
func (m *Member) stayConnected(
	ctx context.Context, dial func(context.Context) (io.ReadWriteCloser, error),
) error {
	const minDelay, maxDelay = 100 * time.Millisecond, 2 * time.Second
	var lastLogged string
	for delay := minDelay; ctx.Err() == nil; delay = min(2*delay, maxDelay) {
		conn, err := dial(ctx)
		if api.HasCode(err, api.Unauthorized) {
			return err
		}
		if err == nil {
			err = m.serve(ctx, conn)
			if refusal := m.lastRefusal(); refusal != nil {
				err = refusal
			} else {
				delay = minDelay
				lastLogged = ""
			}
		}
		if ctx.Err() == nil && err.Error() != lastLogged {
			lastLogged = err.Error()
			slog.Warn("not connected to a server; trying again", "error", err)
		}
		select {
		case <-time.After(delay/2 + mathrand.N(delay/2)):
		case <-ctx.Done():
		}
	}
	return nil
}

// serve answers a server's requests until the connection ends, and returns the reason. It does not
// wait for calls that have a receipt, which outlive their connection.
func (m *Member) serve(ctx context.Context, conn io.ReadWriteCloser) error {
	limits := rpc.Limits{SilenceTimeout: protocol.SilenceTimeout, Calls: maxCalls}
	ended := make(chan error, 1)
	m.tasks.Go(func() {
		rpc.Answer(ctx, conn, limits, m.handle, func(why error) { ended <- why })
	})
	return <-ended
}

func (m *Member) lastRefusal() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.refusal
}

// welcome handles protocol.AskWelcome.
func (m *Member) welcome(_ context.Context, _ rpc.Route, w protocol.Welcome) (none rpc.None, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.refusal = nil
	if w.Refusal != nil {
		m.refusal = w.Refusal
		return none, nil
	}
	m.floor = w.Floor
	m.panelURL = w.PanelURL
	m.isInPool = m.isInPool || w.Pool != ""
	m.lastHeard = m.options.Now()
	// A store that was restored from a backup has lower revisions than the tickets seen before.
	// Lower those tickets, or the sessions could never be vacated.
	for _, s := range m.sessions {
		s.ticket = min(s.ticket, w.Floor)
	}
	slog.Info("joined", "server", w.PanelURL, "pool", w.Pool)
	return none, nil
}

// report handles protocol.AskReport, which is a long poll: if the server already has the current
// serial, report first waits for a change, for up to protocol.ReportInterval.
func (m *Member) report(ctx context.Context, _ rpc.Route, knownSerial uint64) (protocol.Report, error) {
	m.mu.Lock()
	m.lastHeard = m.options.Now()
	m.reportedSerial = knownSerial
	upToDate := m.serial == knownSerial
	changed := m.serialChanged.Changed()
	m.mu.Unlock()
	if upToDate {
		select {
		case <-changed:
		case <-time.After(protocol.ReportInterval):
		case <-ctx.Done():
		}
	}
	report := protocol.Report{
		Installation: m.options.Machine.Installation(),
		Accounts:     m.options.Machine.Accounts(),
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	report.Serial = m.serial
	report.Stopping = m.stopping
	for key, s := range m.sessions {
		report.Sessions = append(report.Sessions, protocol.AdmittedSession{
			Account: s.account,
			Session: key.session,
			Ticket:  s.ticket,
			InUse:   s.inUseLocked() || s.awaitsPerson(),
		})
	}
	return report, nil
}

// expire closes every session if no server has been heard from for too long, and drops the clients
// that have been idle or disconnected for too long.
func (m *Member) expire() {
	now := m.options.Now()
	m.mu.Lock()
	silent := now.Sub(m.lastHeard) >= protocol.MaxServerSilence
	m.mu.Unlock()
	if silent {
		m.closeAll("its runner heard from no server for " + protocol.MaxServerSilence.String())
	}
	m.dropClients(func(key clientKey, c *client) bool {
		timeout := 2 * m.options.IdleTimeout
		if c.away {
			timeout = protocol.ReconnectGrace
		}
		return key.client != "" && c.calls == 0 && now.Sub(c.lastUsed) > timeout
	})
}
