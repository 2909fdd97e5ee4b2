package fleet

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/copysync"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/home"
	"wheelhouse/internal/profile"
	"wheelhouse/internal/rpc"
	actual "wheelhouse/internal/runner"
	"wheelhouse/internal/secrets"
)

// A realRunner has a real machine, whose cells start no browser. A test writes its profiles' files.
type realRunner struct {
	*testMember
	home home.Dir

	storeMu    sync.Mutex // guards the two fields below
	storeConns []net.Conn
	storeIsCut bool
}

// addRealRunner registers and starts a runner. pool may be empty.
func (r *testFleet) addRealRunner(name, pool string, maxSessions int) *realRunner {
	_, token, _ := strings.Cut(r.admin(AddRunner, AdminRequest{Name: name, Pool: pool}), protocol.JoinInfix)
	return r.startRealRunner(name, token, home.Dir(r.t.TempDir()), maxSessions)
}

func (r *testFleet) startRealRunner(name, token string, dir home.Dir, maxSessions int) *realRunner {
	j := &realRunner{home: dir}
	store := copysync.NewStore(func(ctx context.Context) (io.ReadWriteCloser, error) {
		j.storeMu.Lock()
		defer j.storeMu.Unlock()
		credential, err := r.servers[1].AdmitRunner(ctx, token, name)
		if err != nil || j.storeIsCut {
			return nil, net.ErrClosed
		}
		near, far := net.Pipe()
		j.storeConns = append(j.storeConns, near)
		r.servers[1].AttachStoreClient(credential, far)
		return near, nil
	})
	r.t.Cleanup(store.Close)
	machine := newMachine(r.t, func(options *actual.Options) {
		options.Home, options.MaxSessions = dir, maxSessions
		options.SecretKey = secrets.Key{File: dir.SecretKey()}
		options.Changed = func() { j.Changed() }
		options.PoolStore = func() *copysync.Store {
			if !j.IsInPool() {
				return nil
			}
			return store
		}
	})
	j.testMember = r.member(
		name,
		token,
		accounts{machine},
		helloOf(maxSessions, protocol.Pools, protocol.SecretsAndRules),
	)
	j.start(r.servers[1]).await(online)
	leave := j.stop
	j.stop = func() error {
		defer machine.Close()
		return leave()
	}
	return j
}

func (j *realRunner) cutStore(isCut bool) {
	j.storeMu.Lock()
	defer j.storeMu.Unlock()
	j.storeIsCut = isCut
	for _, conn := range j.storeConns {
		conn.Close()
	}
}

// cut ends all the runner's connections, or lets it dial again.
func (j *realRunner) cut(isCut bool) {
	j.cutStore(isCut)
	j.setCut(isCut)
	for _, server := range j.fleet.servers {
		eventually(j.fleet.t, "the servers to know", func() bool { return server.runners.isOnline(j.name) != isCut })
	}
}

// lose cuts a runner off, and advances the servers' clock until it must have closed its sessions.
func (j *realRunner) lose() {
	j.cut(true)
	j.fleet.serverClockOffset.Add(int64(time.Minute))
}

func (j *realRunner) profiles(a agent) profile.Store {
	dir, err := j.home.Account(j.fleet.principal(0, a.token).ID)
	must(a.t, err)
	return profile.Store(dir.Profiles())
}

// setCookies writes a profile's cookie journal, as its browser would.
func (j *realRunner) setCookies(a agent, name, cookies string) {
	lease, err := j.profiles(a).Acquire(a.t.Context(), name)
	must(a.t, err)
	defer lease.Release()
	lease.Cookies()
	encoded, _ := json.Marshal(cookies)
	must(a.t, lease.Save(encoded))
}

// cookies returns "" if the runner has no cookies of that profile.
func (j *realRunner) cookies(a agent, name string) string {
	var journal struct{ Cookies string }
	data, _ := os.ReadFile(filepath.Join(j.profiles(a).Folder(name), "cookies.json"))
	_ = json.Unmarshal(data, &journal)
	return journal.Cookies
}

func (j *realRunner) storageFile(a agent, name string) string {
	return filepath.Join(j.profiles(a).Folder(name), "chromium", "Default", "IndexedDB", "site", "000003.log")
}

func (j *realRunner) setStorage(a agent, name string, data []byte) {
	must(a.t, os.MkdirAll(filepath.Dir(j.storageFile(a, name)), 0o700))
	must(a.t, os.WriteFile(j.storageFile(a, name), data, 0o600))
}

// run runs a cell in a session that outlasts its clients. The profile may be empty.
func (a agent) run(session, profile, code string) string {
	return a.send(
		api.Call{Session: api.SessionSpec{ID: session, Profile: profile, Keep: true, Named: true}, Code: code},
	)
}

func (a agent) runOnce(session, operation, code string) string {
	return a.send(api.Call{Session: api.SessionSpec{ID: session, Keep: true}, Code: code, OperationID: operation})
}

func (a agent) endTurn(session string) {
	a.t.Helper()
	must(a.t, a.End(a.t.Context(), api.End{Session: session}))
}

func (r *testFleet) runnerOf(a agent, session string) string {
	r.sync()
	row, _ := r.servers[0].state.Placements.Get(r.principal(0, a.token).ID, session)
	return row.Value.Runner
}

func (r *testFleet) copyOf(a agent, item protocol.Item) state.Copy {
	r.sync()
	row, _ := r.servers[0].state.Copies.Get(r.principal(0, a.token).ID, state.CopyName(item))
	return row.Value
}

// signIn opens the profile "work" in the session "bot", and returns once the store has those cookies.
func (r *testFleet) signIn(a agent, on *realRunner, cookies string) {
	r.t.Helper()
	contains(r.t, a.run("bot", "work", "1"), "=> 1")
	equal(r.t, r.runnerOf(a, "bot"), on.name)
	before := r.copyOf(a, profileItem("work")).Parts[protocol.LoginsPart].Version
	on.setCookies(a, "work", cookies)
	eventually(r.t, "the cookies to be saved", func() bool {
		return r.copyOf(a, profileItem("work")).Parts[protocol.LoginsPart].Version != before
	})
}

// twoRunners returns a pool whose first runner has the profile "work", signed in.
func twoRunners(t *testing.T) (_ *testFleet, _ agent, first, second *realRunner) {
	r := newTestFleet(t)
	a := r.account(AdminRequest{Account: "north"})
	first = r.addRealRunner("first", "quay", 8)
	r.signIn(a, first, "signed in")
	return r, a, first, r.addRealRunner("second", "quay", 8)
}

func (r *testFleet) jetStream() jetstream.JetStream {
	js, err := jetstream.New(r.servers[0].bus.Conn)
	must(r.t, err)
	return js
}

func list[R any](r *testFleet, method rpc.Method[AdminRequest, R]) R {
	answer, err := method.Call(r.t.Context(), r.servers[0].Admin(), AdminRequest{})
	must(r.t, err)
	return answer
}

func (r *testFleet) refusal(method rpc.Method[AdminRequest, string], request AdminRequest) string {
	r.t.Helper()
	_, err := method.Call(r.t.Context(), r.servers[0].Admin(), request)
	if err == nil {
		r.t.Fatalf("%s was not refused", method)
	}
	return err.Error()
}
