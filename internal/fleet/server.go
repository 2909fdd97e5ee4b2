// Package fleet carries api.Service over NATS, from any server to the runner that has a session.
//
//	server, err := fleet.Open(ctx, options)
//	defer server.Close()
//	go server.Attach(name, conn) // a runner's connection
//	pass, err := server.Admit(token)
//	n := pass.Connect(clientID)
//
// A server keeps nothing of its own. It checks who is asking, places new sessions, and bridges the
// runners that dialled it to the others. A session's generation and receipts are its runner's alone.
package fleet

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/bus"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/queue"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/task"
)

const (
	openTime = 30 * time.Second
	// cutOffAfter is how long a server that has lost NATS keeps its connections. They then find another.
	cutOffAfter = 10 * time.Second
)

// pipeLimits are those between two servers.
var pipeLimits = rpc.Limits{SilenceTimeout: 5 * time.Second, Calls: 1 << 16}

// Options configure a Server.
type Options struct {
	NATS bus.Options
	// Replicas is how many copies new stores get. Zero is three in a cluster, and otherwise one.
	Replicas int
	// PublicURL is the origin at which people and runners reach the fleet.
	PublicURL string
	// Network narrows that of every runner, with its Policy and its Only.
	Network      api.Network
	MaxFileBytes int64
	// Observe, if set, is told of each agent's call that has ended.
	Observe func(account string, call api.Call, failed bool, took time.Duration)
	// Now is the clock of all that is stored. Nil is time.Now.
	Now func() time.Time
}

// A Server is safe for concurrent use.
type Server struct {
	options Options
	bus     *bus.Bus
	state   *state.State
	life    context.Context
	stop    context.CancelFunc
	// tasks may be added to only through spawn.
	tasks task.Group
	// moving orders this server's changes to one placement.
	moving queue.Keyed[state.Session]
	// choosing guards reserved, which counts the places that are taken but not yet written, by runner and by account.
	choosing sync.Mutex
	reserved map[[2]string]int

	mu      sync.Mutex
	bridges map[string]*bridge
	peers   map[string]*rpc.Client
	passes  map[string]*Principal
	// carried counts the bytes of files in memory, by an account's id, and of all under none.
	carried map[string]int64
	// calls counts the agents' calls that came to this server.
	calls    int
	draining bool
}

// Open starts a server.
func Open(ctx context.Context, options Options) (_ *Server, err error) {
	if options.Now == nil {
		options.Now = time.Now
	}
	f := &Server{
		options:  options,
		reserved: map[[2]string]int{},
		carried:  map[string]int64{},
		bridges:  map[string]*bridge{},
		peers:    map[string]*rpc.Client{},
		passes:   map[string]*Principal{},
	}
	f.bus, err = bus.Open(options.NATS)
	if err != nil {
		return nil, err
	}
	if options.Replicas == 0 {
		options.Replicas = map[bool]int{true: 1, false: 3}[f.bus.Conn.ConnectedClusterName() == ""]
	}
	ctx, cancel := context.WithTimeout(ctx, openTime)
	defer cancel()
	f.state, err = state.Open(ctx, f.bus.Conn, options.Replicas)
	if err != nil {
		f.bus.Close()
		return nil, err
	}
	f.life, f.stop = context.WithCancel(context.Background())
	err = f.bus.Listen(f.state.ID, func(pipe *bus.Pipe) {
		f.spawn(func() { rpc.Answer(f.life, pipe, pipeLimits, f.relay, func(error) {}) })
	})
	if err != nil {
		f.Close()
		return nil, err
	}
	f.spawn(f.enforce)
	f.spawn(f.keepHouse)
	return f, nil
}

// spawn runs a task that Close waits for, unless that has begun.
func (f *Server) spawn(work func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.life.Err() == nil {
		f.tasks.Go(work)
	}
}

var errStopping = api.Errorf(api.ServerUnavailable, "the server is stopping, so nothing ran. Try again")

// Err says why the server cannot take calls, or is nil.
func (f *Server) Err() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.draining {
		return errStopping
	}
	return f.state.Err()
}

// count counts a call until done, unless the server is stopping.
func (f *Server) count() (done func(), _ error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.draining {
		return nil, errStopping
	}
	f.calls++
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.calls--
	}, nil
}

// Drain refuses new calls, and returns when those that are running have ended, or ctx has. It sends each runner to another server as soon as it has none.
func (f *Server) Drain(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		f.mu.Lock()
		f.draining = true
		calls := f.calls
		for _, b := range f.bridges {
			calls += b.calls
			if b.calls == 0 && b.hash != "" { // its own runner has nowhere to go
				b.ready.Store(false)
				b.end()
			}
		}
		f.mu.Unlock()
		if calls == 0 {
			return
		}
	}
}

// Close ends every connection. The sessions stay on their runners, for the next server.
func (f *Server) Close() {
	f.mu.Lock()
	f.draining = true
	f.stop()
	f.mu.Unlock()
	f.cut(func(*Principal) error { return errStopping }, func(*bridge) bool { return true })
	f.dropPeers(func(string) bool { return true })
	f.tasks.Wait()
	f.state.Close()
	f.bus.Close()
}

// enforce ends the connections that have lost their right, as soon as this server knows, or cannot know.
func (f *Server) enforce() {
	ticker := time.NewTicker(time.Second / 2)
	defer ticker.Stop()
	for {
		ruled := f.state.RulesChanged()
		if f.state.Lag() > cutOffAfter {
			f.cut(func(*Principal) error { return f.state.Err() }, func(*bridge) bool { return true })
		}
		f.cut((*Principal).check, func(b *bridge) bool { return !f.isLawful(b.RunnerCredential) })
		f.dropPeers(func(id string) bool { _, known := f.state.Servers.Get("", id); return !known })
		select {
		case <-ruled:
		case <-ticker.C:
		case <-f.life.Done():
			return
		}
	}
}

func (f *Server) cut(objection func(*Principal) error, unwanted func(*bridge) bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for hash, p := range f.passes {
		if why := objection(p); why != nil {
			delete(f.passes, hash)
			p.end(why)
		}
	}
	for _, b := range f.bridges {
		if unwanted(b) {
			b.end()
		}
	}
}

// audit adds to the trail. A failure is only logged, since it must never stand in the way of a takeover or a revocation.
func (f *Server) audit(event state.Event, outcome error) {
	event.At = f.options.Now().UTC()
	if outcome != nil {
		event.Failure = outcome.Error()
	}
	event.Account, event.Subject, event.Detail, event.Failure = cut(
		event.Account,
	), cut(
		event.Subject,
	), cut(
		event.Detail,
	), cut(
		event.Failure,
	)
	slog.Info(
		"audit",
		"actor",
		event.Actor,
		"act",
		event.Act,
		"account",
		event.Account,
		"subject",
		event.Subject,
		"detail",
		event.Detail,
		"failure",
		event.Failure,
	)
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if err := f.state.AppendEvent(ctx, event); err != nil {
		slog.Error("the audit trail did not take that entry", "error", err)
	}
}

// cut bounds a text that is to be stored.
func cut(text string) string {
	const most = 2000
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most])
	}
	return text
}
