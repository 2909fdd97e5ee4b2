package fleet

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"reflect"
	"slices"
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
	// runnerRequestTimeout bounds a request to a runner, which may have to close browsers first.
	runnerRequestTimeout = 30 * time.Second
	// reportTimeout is much longer, because a report may be queued behind a large message.
	reportTimeout = 10 * runnerRequestTimeout
	// minReportGap keeps a runner that reports constantly from keeping the server busy.
	minReportGap = 5 * time.Millisecond
	// maxReported bounds each list in a runner's report, and maxFeatures the list in its Hello.
	maxReported = 4096
	maxFeatures = 64
)

// A runnerConn is one runner's connection to this server. It does the handshake, keeps the runner's
// presence record up to date, and reconciles the runner's reports with the placements.
type runnerConn struct {
	RunnerCredential
	hub  *runnerHub
	link *rpc.Link
	// ctx ends, and the link closes, when disconnect is called or the server closes.
	ctx        context.Context
	disconnect context.CancelFunc
	// ready is set while requests may be relayed to the runner.
	ready atomic.Bool
	// isStopping is set once the runner has reported that it is stopping. It then refuses every call.
	isStopping atomic.Bool
	// calls counts the agents' calls that are being relayed. runnerHub.mu guards it.
	calls int
	// lastRenewed is when a person last took or renewed control through it. runnerHub.mu guards it too.
	lastRenewed time.Time
	// presence is the record that this connection last wrote. Only run's goroutine uses it.
	presence state.Row[state.Presence]
	// accountIDs are those of the runner's last report.
	accountIDs atomic.Pointer[[]string]
	// repairs is the set of state.Session keys for which startRepair has a goroutine running.
	repairs sync.Map
}

func newRunnerConn(hub *runnerHub, credential RunnerCredential, conn io.ReadWriteCloser) *runnerConn {
	link := rpc.NewLink(conn, rpc.Limits{SilenceTimeout: protocol.SilenceTimeout})
	c := &runnerConn{RunnerCredential: credential, hub: hub, link: link}
	c.ctx, c.disconnect = context.WithCancel(hub.tasks.ctx)
	context.AfterFunc(c.ctx, link.Close)
	return c
}

// run serves the connection until it ends.
func (c *runnerConn) run() {
	defer c.disconnect()
	err := c.handshake()
	if err == nil {
		slog.Info("runner joined", "runner", c.name, "version", c.presence.Value.Version)
		err = c.followReports()
	}
	slog.Info("runner left", "runner", c.name, "why", err)
	c.markOffline()
}

// handshake asks the runner for its Hello, writes its presence record, and sends it a Welcome that
// accepts or refuses it.
func (c *runnerConn) handshake() error {
	ctx, cancel := context.WithTimeout(c.ctx, protocol.SilenceTimeout)
	defer cancel()
	hello, err := protocol.AskHello.Call(ctx, c.link.Call, rpc.None{})
	if err != nil {
		return err
	}
	hello.Version = truncate(hello.Version)
	hello.Instance = truncate(hello.Instance)
	hello.Features = hello.Features[:min(len(hello.Features), maxFeatures)]

	presence := state.Presence{Server: c.hub.state.ID, Hello: hello}
	welcome := protocol.Welcome{PanelURL: c.hub.publicURL}
	if slices.Contains(hello.Features, protocol.Pools) {
		registration, _ := c.hub.state.Runners.Get("", c.name)
		welcome.Pool = registration.Value.Pool
	}
	if hello.Protocol < protocol.OldestVersion || hello.Oldest > protocol.Version {
		// The record is still written, so that an admin can see why the runner is not online.
		presence.Incompatible = true
		presence.Server = ""
		welcome.Refusal = errIncompatible(hello)
	}
	previous, _ := c.hub.state.Presence.Get("", c.name)
	switch {
	case previous.Value.Instance != hello.Instance && c.isNameTaken(ctx):
		welcome.Refusal = api.Errorf(api.SessionConflict,
			"another process has joined as runner %q. Each runner needs a join string of its own", c.name)
	case presence.Incompatible && reflect.DeepEqual(previous.Value, presence):
		// A refused runner keeps dialling, and its record needs no new write each time.
	default:
		endHandshake := c.hub.beginHandshake(c.name)
		defer endHandshake()
		c.presence = previous
		if err := c.writePresence(presence); err != nil {
			return errors.New("its presence could not be written")
		}
	}
	// The revision that was just written is above every ticket issued so far. See fence.go.
	welcome.Floor = c.presence.Rev
	if welcome.Refusal == nil {
		c.hub.add(c)
	}
	if _, err := protocol.AskWelcome.Call(ctx, c.link.Call, welcome); err != nil {
		return err
	}
	if welcome.Refusal != nil {
		return welcome.Refusal
	}
	c.ready.Store(true)
	return nil
}

func errIncompatible(hello protocol.Hello) *api.Error {
	return api.Errorf(api.RunnerTooOld,
		"the runner (wheelhouse %s) speaks protocols %d to %d, and the server (%s) speaks %d to %d. "+
			"Upgrade the older one",
		hello.Version, hello.Oldest, hello.Protocol,
		version.String(), protocol.OldestVersion, protocol.Version)
}

// isNameTaken reports whether a runner with this name already answers, through any server.
func (c *runnerConn) isNameTaken(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, protocol.SilenceTimeout/2)
	defer cancel()
	_, err := protocol.AskHello.Call(ctx, c.hub.router.to(rpc.Route{Runner: c.name}), rpc.None{})
	return err == nil
}

// writePresence replaces the runner's presence record.
//
// It uses the server's context, and not the connection's. A cancelled write could still be stored,
// and markOffline would then lack the record's revision, so the runner would stay listed as online.
func (c *runnerConn) writePresence(presence state.Presence) error {
	revision, err := c.hub.state.Presence.Put(c.hub.tasks.ctx, "", c.name, presence, c.presence.Rev)
	if err != nil {
		return err
	}
	c.presence = state.Row[state.Presence]{Value: presence, Rev: revision}
	return nil
}

// markOffline closes the connection, and records that the runner is not connected to any server.
func (c *runnerConn) markOffline() {
	c.disconnect()
	c.hub.remove(c)
	presence := c.presence.Value
	// A server that is closing writes nothing: deleting its heartbeat takes all its runners offline.
	if presence.Server != c.hub.state.ID || c.hub.tasks.ctx.Err() != nil {
		return
	}
	presence.Server = ""
	// This fails if the runner has joined again. After any other failure, the housekeeper corrects
	// the record.
	_ = c.writePresence(presence)
}

// followReports reconciles after each report from the runner, and after each change by an admin,
// until the connection ends. It returns why the connection ended.
func (c *runnerConn) followReports() error {
	records := c.hub.state
	reports := make(chan protocol.Report)
	pollEnded := make(chan struct{})
	c.hub.tasks.spawn(func() {
		c.pollReports(reports)
		close(pollEnded)
	})

	var report protocol.Report
	rulesChanged := records.RulesChanged()
	for {
		select {
		case report = <-reports:
			report.Sessions = report.Sessions[:min(len(report.Sessions), maxReported)]
			report.Accounts = report.Accounts[:min(len(report.Accounts), maxReported)]
			isFirst := c.accountIDs.Swap(new(report.Accounts)) == nil
			if isFirst && slices.Contains(c.presence.Value.Features, protocol.Pools) {
				c.hub.tasks.spawn(c.takeInventories)
			}
			if err := c.updatePresence(report); errors.Is(err, state.ErrConflict) {
				return errors.New("it has joined again")
			}
		case <-rulesChanged:
			rulesChanged = records.RulesChanged()
		case <-pollEnded:
			return errors.New("its connection ended")
		case <-c.ctx.Done():
			return errors.New("the server ended its connection")
		}
		if report.Serial != 0 && records.Err() == nil {
			c.reconcile(report)
		}
	}
}

// pollReports long-polls the runner, and sends each report to the channel, until a poll fails.
func (c *runnerConn) pollReports(reports chan<- protocol.Report) {
	var serial uint64
	for {
		ctx, cancel := context.WithTimeout(c.ctx, reportTimeout)
		report, err := protocol.AskReport.Call(ctx, c.link.Call, serial)
		cancel()
		if err != nil {
			return
		}
		// isStopping must be set before the next poll, after which a stopping runner may disconnect.
		c.isStopping.Store(report.Stopping)
		select {
		case reports <- report:
			serial = report.Serial
			time.Sleep(minReportGap)
		case <-c.ctx.Done(): // the next poll fails at once
		}
	}
}

// updatePresence writes the presence record if the report changes anything but a timestamp in it.
func (c *runnerConn) updatePresence(report protocol.Report) error {
	installation := report.Installation
	installation.Status = api.InstallState(truncate(string(installation.Status)))
	installation.Message = truncate(installation.Message)
	installation.Error = truncate(installation.Error)

	presence := c.presence.Value
	presence.Installation.UpdatedAt = installation.UpdatedAt
	if presence.Stopping == report.Stopping && reflect.DeepEqual(presence.Installation, installation) {
		return nil
	}
	presence.Installation = installation
	presence.Stopping = report.Stopping
	return c.writePresence(presence)
}
