package fleet

import (
	"context"
	"io"
	"log"
	"log/slog"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"go.uber.org/goleak"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/bus"
	"wheelhouse/internal/fleet/member"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/jsapi"
	"wheelhouse/internal/jsvm/worker"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/secrets"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "worker" {
		log.Fatal(worker.Main(os.Stdin, os.Stdout, jsapi.Program))
	}
	slog.SetDefault(slog.New(slog.DiscardHandler))
	goleak.VerifyTestMain(
		m, goleak.IgnoreAnyFunction("github.com/nats-io/nats-server/v2/server/ats.Register.func1"),
	)
}

// A testFleet is two servers on a real NATS. A test can advance the servers' clock or the runners'.
type testFleet struct {
	t                                    testing.TB
	nats                                 bus.Options
	servers                              []*Server
	runnerClockOffset, serverClockOffset atomic.Int64
	// keyFiles has each server's file of keys. At first they are the same.
	keyFiles []string
}

func newTestFleet(t testing.TB) *testFleet {
	nats, err := server.NewServer(
		&server.Options{
			Host:       "127.0.0.1",
			Port:       -1,
			JetStream:  true,
			StoreDir:   t.TempDir(),
			SyncAlways: true,
			NoSigs:     true,
			NoLog:      true,
		},
	)
	must(t, err)
	nats.Start()
	t.Cleanup(func() { nats.Shutdown(); nats.WaitForShutdown() })
	if !nats.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	r := &testFleet{t: t, nats: bus.Options{URL: nats.ClientURL()}}
	key := secrets.NewKeyText() + "\n"
	for range 2 {
		keyFile := filepath.Join(t.TempDir(), "secret.key")
		must(t, os.WriteFile(keyFile, []byte(key), 0o600))
		r.keyFiles = append(r.keyFiles, keyFile)
		f, err := Open(
			t.Context(),
			Options{
				NATS:         r.nats,
				PublicURL:    "http://fleet.invalid",
				MaxFileBytes: 8 << 20,
				SecretKey:    secrets.Key{File: keyFile},
				Now: func() time.Time {
					return time.Now().Add(time.Duration(r.serverClockOffset.Load()))
				},
			},
		)
		must(t, err)
		t.Cleanup(f.Close)
		r.servers = append(r.servers, f)
	}
	return r
}

func (r *testFleet) now() time.Time { return time.Now().Add(time.Duration(r.runnerClockOffset.Load())) }

// admin calls an admin method, and returns once both servers have seen its effect.
func (r *testFleet) admin(method rpc.Method[AdminRequest, string], request AdminRequest) string {
	r.t.Helper()
	text, err := method.Call(r.t.Context(), r.servers[0].Admin(), request)
	must(r.t, err)
	r.sync()
	return text
}

func (r *testFleet) sync() {
	for _, f := range r.servers {
		must(r.t, f.state.Sync(r.t.Context()))
	}
}

func (r *testFleet) principal(server int, token string) *Principal {
	r.t.Helper()
	principal, err := r.servers[server].Admit(token)
	must(r.t, err)
	return principal
}

// An agent calls through the first server. Runners join the second.
type agent struct {
	t testing.TB
	api.Service
	token string
}

func (r *testFleet) account(request AdminRequest) agent {
	token := r.admin(AddAccount, request)
	return agent{r.t, r.principal(0, token).Connect(""), token}
}

// send returns the text of a result, or the code and the message of an error.
func (a agent) send(call api.Call) string {
	result, err := a.Run(a.t.Context(), call)
	if err != nil {
		return string(api.AsError(err, "").Code) + ": " + err.Error()
	}
	var texts []string
	for _, block := range result.Content {
		texts = append(texts, block.Text)
	}
	return strings.Join(texts, "\n")
}

// where calls a session that stores nothing on its runner. A fakeMachine answers with its name.
func (a agent) where(session string) string {
	return a.send(api.Call{Session: api.SessionSpec{ID: session}, Code: "where"})
}

// inProfile is where for a session with a profile, which pins it to its runner.
func (a agent) inProfile(session, profile string) string {
	return a.send(api.Call{Session: api.SessionSpec{ID: session, Profile: profile}, Code: "where"})
}

func (a agent) close(session string) {
	a.t.Helper()
	must(a.t, a.End(a.t.Context(), api.End{Session: session, Close: true}))
}

// A testMember is a member, with a connection that the test can cut.
type testMember struct {
	*member.Member
	fleet *testFleet
	name  string
	token string
	stop  func() error
	ended chan struct{}

	mu    sync.Mutex // guards conn and isCut
	conn  net.Conn
	isCut bool
}

func helloOf(maxSessions int, features ...string) protocol.Hello {
	return protocol.Hello{
		Protocol:    protocol.Version,
		Oldest:      protocol.OldestVersion,
		Version:     "test",
		MaxSessions: maxSessions,
		Policy:      api.Local,
		Features:    append(features, protocol.Browser),
	}
}

func (r *testFleet) newRunner(name string, machine member.Machine, hello protocol.Hello) *testMember {
	_, token, _ := strings.Cut(r.admin(AddRunner, AdminRequest{Name: name}), protocol.JoinInfix)
	return r.member(name, token, machine, hello)
}

func (r *testFleet) member(name, token string, machine member.Machine, hello protocol.Hello) *testMember {
	return &testMember{
		fleet: r,
		name:  name,
		token: token,
		Member: member.New(member.Options{
			Machine:     machine,
			Hello:       hello,
			IdleTimeout: time.Hour,
			Now:         r.now,
		}),
	}
}

func (j *testMember) start(f *Server) *testMember {
	ctx, cancel := context.WithCancel(context.Background())
	var err error
	j.ended = make(chan struct{})
	go func() {
		defer close(j.ended)
		err = j.Join(ctx, func(context.Context) (io.ReadWriteCloser, error) {
			j.mu.Lock()
			defer j.mu.Unlock()
			credential, err := f.AdmitRunner(ctx, j.token, j.name)
			if j.isCut {
				return nil, net.ErrClosed
			}
			if err != nil {
				return nil, err
			}
			near, far := net.Pipe()
			j.conn = near
			f.AttachRunner(credential, far)
			return near, nil
		})
	}()
	j.stop = func() error { cancel(); <-j.ended; return err }
	j.fleet.t.Cleanup(func() { _ = j.stop() })
	return j
}

func (j *testMember) await(state string) *testMember {
	j.fleet.t.Helper()
	eventually(j.fleet.t, j.name+" to be "+state, func() bool {
		return !slices.ContainsFunc(
			j.fleet.servers,
			func(f *Server) bool { return f.runners.get(j.name).State != state },
		)
	})
	return j
}

func (j *testMember) setCut(isCut bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.isCut = isCut
	if isCut {
		j.conn.Close()
	}
}

func (j *testMember) cut(isCut bool) {
	j.setCut(isCut)
	if isCut {
		j.await(offline)
	} else {
		j.await(online)
	}
}

// A fakeMachine has no browser. It answers a call with its own name. If the call's code is "wait",
// it blocks until the call is cancelled.
type fakeMachine struct {
	*testMember
	name string
	// opened, if set, is told of each session that opens or closes.
	opened func(session string, open bool)

	mu       sync.Mutex // guards the fields below, and opened
	accounts map[string]bool
	sessions map[[2]string]*fakeSession
	waiting  int
	last     api.Call
}

type fakeSession struct {
	open, receipts, paused bool
	why                    string
}

func newFakeMachine(name string) *fakeMachine {
	return &fakeMachine{name: name, accounts: map[string]bool{}, sessions: map[[2]string]*fakeSession{}}
}

func (r *testFleet) addFakeRunner(name string, maxSessions int, features ...string) *fakeMachine {
	m := newFakeMachine(name)
	m.testMember = r.newRunner(name, m, helloOf(maxSessions, features...))
	m.start(r.servers[1]).await(online)
	return m
}

func (m *fakeMachine) locked(do func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	do()
}

func (m *fakeMachine) open() (count int) {
	m.locked(func() {
		for _, s := range m.sessions {
			if s.open {
				count++
			}
		}
	})
	return count
}

func (m *fakeMachine) For(account api.Account) (member.Runner, error) {
	m.locked(func() { m.accounts[account.ID] = true })
	return fakeRunner{machine: m, id: account.ID}, nil
}

func (m *fakeMachine) Accounts() (ids []string) {
	m.locked(func() { ids = slices.Collect(maps.Keys(m.accounts)) })
	return ids
}

func (m *fakeMachine) Forget(id string) error {
	m.locked(func() {
		delete(m.accounts, id)
		maps.DeleteFunc(m.sessions, func(key [2]string, _ *fakeSession) bool { return key[0] == id })
	})
	return nil
}

func (m *fakeMachine) Installation() api.Installation { return api.Installation{Status: api.Ready} }

type fakeRunner struct {
	rpc.Handler
	// Runner is nil. A fakeMachine lacks the feature protocol.Pools, so no server calls its methods.
	member.Runner
	machine *fakeMachine
	id      string
}

func (t fakeRunner) session(name string) (s fakeSession) {
	t.machine.locked(func() {
		if found := t.machine.sessions[[2]string{t.id, name}]; found != nil {
			s = *found
		}
	})
	return s
}

func (t fakeRunner) Connect() api.Service                        { t.Handler = rpc.Unknown; return t }
func (t fakeRunner) Close() error                                { return nil }
func (t fakeRunner) IsOpen(name string) bool                     { return t.session(name).open }
func (t fakeRunner) AwaitsPerson(name string) bool               { return t.session(name).paused }
func (t fakeRunner) RemoveProfile(context.Context, string) error { return nil }
func (t fakeRunner) RemoveDesktop(string) error                  { return nil }

func (t fakeRunner) Remains(name string) (*api.Card, bool) {
	s := t.session(name)
	return &api.Card{Message: s.why}, s.receipts
}

func (t fakeRunner) Run(ctx context.Context, call api.Call) (*api.Result, error) {
	m, key, text := t.machine, [2]string{t.id, call.Session.ID}, t.machine.name
	m.locked(func() {
		m.last = call
		if m.sessions[key] == nil {
			m.sessions[key] = &fakeSession{}
		}
		s := m.sessions[key]
		if !s.open && m.opened != nil {
			m.opened(call.Session.ID, true)
		}
		if !s.open && call.Fleet.ClosedFor != "" {
			text += ", afresh because " + call.Fleet.ClosedFor
		}
		s.open, s.receipts = true, s.receipts || call.OperationID != ""
		s.paused = s.paused || call.Code == "pause"
	})
	if call.Code == "wait" {
		m.locked(func() { m.waiting++ })
		<-ctx.Done()
		m.locked(func() { m.waiting-- })
		return nil, context.Cause(ctx)
	}
	return &api.Result{Content: []api.Block{{Text: text}}}, nil
}

func (t fakeRunner) End(_ context.Context, end api.End) error {
	m := t.machine
	m.locked(func() {
		if s := m.sessions[[2]string{t.id, end.Session}]; s != nil && s.open {
			s.open, s.why = false, end.Why
			if m.opened != nil {
				m.opened(end.Session, false)
			}
		}
	})
	m.Changed()
	return nil
}

// wait starts a call that lasts until it is cancelled, and returns a way to get its outcome.
func (m *fakeMachine) wait(a agent, call api.Call) (outcome func() string) {
	ended := make(chan string, 1)
	call.Code = "wait"
	go func() { ended <- a.send(call) }()
	m.awaitWaiting(1)
	return func() string { return <-ended }
}

func (m *fakeMachine) awaitWaiting(count int) {
	m.fleet.t.Helper()
	eventually(m.fleet.t, "the number of calls that wait",
		func() (reached bool) { m.locked(func() { reached = m.waiting == count }); return reached })
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func contains(t testing.TB, got string, wanted ...string) {
	t.Helper()
	for _, part := range wanted {
		if !strings.Contains(got, part) {
			t.Errorf("wanted %q in: %.1000s", part, got)
		}
	}
}

func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for", what)
		}
	}
}
