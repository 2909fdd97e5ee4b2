package fleet

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
)

func TestSessionsGoByLoadUntilAllAreFull(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	a := r.account(AdminRequest{Account: "north"})
	contains(t, a.where("first"), "browser_runner_missing", "admin runner add")
	r.addFakeRunner("small", 1)
	r.addFakeRunner("large", 3)
	var places []string
	for i := range 4 {
		places = append(places, a.where(fmt.Sprint(i)))
	}
	equal(t, fmt.Sprint(places), "[large small large large]")
	contains(t, a.where("fifth"), "browser_capacity")
	a.close("1")
	equal(t, a.where("fifth"), "small")
}

func TestConcurrentCallsDoNotOverfillARunner(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	one, two, a := r.addFakeRunner("one", 4), r.addFakeRunner("two", 4), r.account(AdminRequest{Account: "north"})
	var calls sync.WaitGroup
	for i := range 8 {
		calls.Go(func() { equal(t, len(a.where(fmt.Sprint(i))), len("one")) })
	}
	calls.Wait()
	equal(t, fmt.Sprint(one.open(), two.open()), "4 4")
}

func TestProfilesAndReceiptsKeepASessionOnItsRunner(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	r.addFakeRunner("one", 9)
	a := r.account(AdminRequest{Account: "north"})
	a.inProfile("shop", "work")
	a.where("free")
	a.send(api.Call{Session: api.SessionSpec{ID: "paid"}, Code: "pay", OperationID: "1"})
	a.close("free")
	a.close("paid")
	r.addFakeRunner("two", 9)
	equal(t, a.inProfile("other", "work"), "one")
	equal(t, a.where("paid"), "one")
	equal(t, a.inProfile("free", "home"), "two")
	a.close("paid")
	contains(t, a.inProfile("paid", "home"), "session_conflict", "receipts")
	equal(t, r.account(AdminRequest{Account: "south"}).inProfile("shop", "work"), "two")

	_, err := RemoveResource.Call(t.Context(), r.servers[0].Admin(),
		AdminRequest{Account: "north", Name: "work", To: protocol.Profile})
	contains(t, fmt.Sprint(err), "is using it")
	a.close("free")
	r.admin(RemoveResource, AdminRequest{Account: "north", Name: "home", To: protocol.Profile})
	equal(t, a.inProfile("paid", "home"), "one")
}

func TestNamesStayText(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	m := r.addFakeRunner("a.*.> /港", 99)
	a := r.account(AdminRequest{Account: "*.> ../x"})
	names := []string{
		"*",
		">",
		"a.b",
		"a.*",
		"a.>",
		"a",
		".",
		"..",
		"../../x",
		"a b",
		"港",
		"x.xy",
		strings.Repeat("\"", api.MaxSessionIDBytes),
	}
	for _, name := range names {
		equal(t, a.inProfile(name, name), m.name)
	}
	r.sync()
	equal(t, r.servers[1].Accounts()[0].Sessions, len(names))
	a.close("*")
	equal(t, m.open(), len(names)-1)
	contains(t, a.where("\xff"), "invalid_argument")
	contains(t, a.inProfile("s", "a\nb"), "invalid_argument")
}

func TestDrainingAndDisabling(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	one, a := r.addFakeRunner("one", 9), r.account(AdminRequest{Account: "north"})
	a.inProfile("old", "work")
	r.addFakeRunner("two", 1)
	r.admin(SetRunner, AdminRequest{Name: "one", To: Draining})
	equal(t, a.where("old")+" "+a.where("new"), "one two")
	contains(t, a.inProfile("more", "work"), "browser_node_disabled", "draining")
	r.admin(SetRunner, AdminRequest{Name: "one", To: Disabled})
	eventually(t, "its session to close",
		func() bool { return one.open() == 0 && r.servers[0].runners.get("one").Sessions == 0 })
	r.admin(SetRunner, AdminRequest{Name: "one", To: Enabled})
	equal(t, a.inProfile("old", "work"), "one, afresh because an admin disabled its runner")
}

func TestALostSessionIsRebuiltOnlyOnceReleased(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	one, a := r.addFakeRunner("one", 9), r.account(AdminRequest{Account: "north"})
	a.inProfile("bot", "work")
	a.send(api.Call{Session: api.SessionSpec{ID: "closed", Profile: "home"}, Code: "pay", OperationID: "1"})
	a.close("closed")
	r.addFakeRunner("two", 9)
	outcome := one.wait(a, api.Call{Session: api.SessionSpec{ID: "bot"}})
	one.cut(true)
	contains(t, outcome(), "runner_command_uncertain")
	contains(t, a.inProfile("bot", "work"), "runner_offline", "admin session release")
	contains(t, a.inProfile("closed", "home"), "runner_offline")
	person := r.principal(0, r.admin(AddLogin, AdminRequest{Account: "north"}))
	listing, err := person.Connect("").Control(t.Context(), api.Control{Op: api.OpList})
	must(t, err)
	contains(t, string(listing.Body), `"status":"lost"`, `"state":"offline"`)

	_, err = ReleaseSession.Call(t.Context(), r.servers[0].Admin(), AdminRequest{
		Account: "north",
		Name:    "bot",
	})
	contains(t, fmt.Sprint(err), "may still be running its sessions")
	// Advance only the servers' clock, so that the runner comes back with the session open.
	r.serverClockOffset.Store(int64(time.Minute))
	r.admin(ReleaseSession, AdminRequest{Account: "north", Name: "bot"})
	contains(t, a.inProfile("bot", "work"), "two, afresh because "+releasedReason, "its logins are gone")
	equal(
		t,
		r.admin(ReleaseRunner, AdminRequest{Name: "one"}),
		"Released 1 sessions, and 1 profiles and desktops.",
	)
	contains(t, a.inProfile("closed", "home"), "two, afresh")
	one.cut(false)
	eventually(t, "the old copy to close", func() bool { return one.open() == 0 })
	equal(t, a.inProfile("bot", "work"), "two")
}

func TestACallWithAReceiptOutlivesItsConnection(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	m, a := r.addFakeRunner("one", 9), r.account(AdminRequest{Account: "north"})
	outcome := m.wait(a, api.Call{Session: api.SessionSpec{ID: "bot"}, OperationID: "1"})
	m.cut(true)
	contains(t, outcome(), "runner_command_uncertain")
	m.cut(false)
	m.awaitWaiting(1)
	r.admin(ReleaseSession, AdminRequest{Account: "north", Name: "bot"})
	m.awaitWaiting(0)
}

func TestARunnerThatHearsNoServerClosesItsSessions(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	m, a := r.addFakeRunner("one", 9), r.account(AdminRequest{Account: "north"})
	a.where("bot")
	m.cut(true)
	m.cut(false)
	equal(t, a.where("bot"), "one")
	m.cut(true)
	eventually(t, "the session to close", func() bool {
		r.runnerClockOffset.Add(int64(protocol.MaxServerSilence))
		return m.open() == 0
	})
	m.cut(false)
	eventually(t, "its place to be free", func() bool {
		return r.servers[0].runners.get("one").Sessions == 0
	})
	contains(t, a.where("bot"), "afresh because its runner heard from no server for 35s")
}

func TestAPausedSessionStaysOnItsRunnerThroughALongOutage(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	m, a := r.addFakeRunner("one", 9), r.account(AdminRequest{Account: "north"})
	a.send(api.Call{Session: api.SessionSpec{ID: "paused"}, Code: "pause"})
	a.where("other")
	r.addFakeRunner("two", 99) // where a session with no placement would go
	m.cut(true)
	eventually(t, "the sessions to close", func() bool {
		r.runnerClockOffset.Add(int64(protocol.MaxServerSilence))
		return m.open() == 0
	})
	m.cut(false)
	eventually(t, "the other's place to be free", func() bool {
		return r.servers[0].runners.get("one").Sessions == 1
	})
	equal(t, a.where("paused"), "one") // only that runner has the pause
}

func TestTheAgentIsToldThatItsRunnerRestarted(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	m, a := r.addFakeRunner("one", 9), r.account(AdminRequest{Account: "north"})
	a.where("bot")
	again := newFakeMachine("one")
	again.testMember = r.member("one", m.token, again, helloOf(9))
	again.start(r.servers[0]) // and is refused while the first is there
	equal(t, a.where("bot"), "one")
	m.setCut(true)
	eventually(t, "the second to join", func() bool {
		return r.servers[0].runners.serverOf("one") == r.servers[0].state.ID
	})
	equal(t, a.where("bot"), "one, afresh because its runner was restarted")
}

func TestAStopIsNotCalledARestartIfTheServerMissedIt(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	m, a := r.addFakeRunner("one", 9), r.account(AdminRequest{Account: "north"})
	a.where("bot")
	m.cut(true)
	_ = m.stop()
	r.member("one", m.token, m, helloOf(9)).start(r.servers[0]).await(online)
	equal(t, a.where("bot"), "one, afresh because its runner was stopped")
}

func TestRunnersOfOtherVersions(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	a, hello := r.account(AdminRequest{Account: "north"}), helloOf(9)
	hello.Protocol, hello.Oldest = protocol.OldestVersion-1, protocol.OldestVersion-1
	r.newRunner("ancient", newFakeMachine("ancient"), hello).start(r.servers[1]).await(tooOld)
	contains(t, a.where("bot"), "browser_runner_upgrade_required", "ancient")

	later := newFakeMachine("later")
	hello.Protocol, hello.Features = protocol.Version+1, append(hello.Features, "teleport")
	later.testMember = r.newRunner("later", later, hello)
	later.start(r.servers[1]).await(online)
	equal(t, a.where("bot"), "later")
	file, err := r.principal(0, a.token).Upload(t.Context(), "a.txt", []byte("x"))
	must(t, err)
	contains(
		t,
		a.send(api.Call{Session: api.SessionSpec{ID: "bot"}, Code: file.FileID}),
		"too old to take attachments",
	)
	shell := api.Call{Session: api.SessionSpec{ID: "desk"}, Tool: "computer_shell"}
	contains(t, a.send(shell), "browser_runner_upgrade_required")
	r.addFakeRunner("with a desktop", 1, protocol.Computer)
	equal(t, a.send(shell), "with a desktop")
}

// Two servers open, call and close the same few sessions, while runners come and go.
func TestNoSessionIsOpenOnTwoRunners(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	var mu sync.Mutex
	var machines []*fakeMachine
	places, moves := map[string]string{}, map[string]bool{}
	for _, name := range []string{"one", "two", "three"} {
		m := r.addFakeRunner(name, 9)
		m.locked(func() {
			m.opened = func(session string, open bool) {
				mu.Lock()
				defer mu.Unlock()
				if open && places[session] != "" {
					t.Errorf("%s opened on %s while it was open on %s", session, name, places[session])
				}
				moves[session+name] = true
				places[session] = ""
				if open {
					places[session] = name
				}
			}
		})
		machines = append(machines, m)
	}
	token := r.admin(AddAccount, AdminRequest{Account: "north"})
	var working sync.WaitGroup
	for seed := range 6 {
		working.Go(func() {
			random, a := rand.New(rand.NewPCG(1, uint64(seed))), agent{t, r.principal(seed%2, token).Connect(""), token}
			for range 100 {
				session := fmt.Sprint(random.IntN(4))
				switch random.IntN(2) {
				case 0:
					a.where(session)
				case 1:
					_ = a.End(t.Context(), api.End{Session: session, Close: true}) // it may not be open
				}
			}
		})
	}
	for _, m := range machines {
		m.cut(true)
		m.cut(false)
	}
	working.Wait()
	mu.Lock()
	defer mu.Unlock()
	if len(moves) <= len(places) {
		t.Errorf("no session moved, so nothing was shown: %v", moves)
	}
}

func TestOldRecordsAreSwept(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	r.addFakeRunner("one", 9)
	f, a := r.servers[0], r.account(AdminRequest{Account: "north"})
	principal := r.principal(0, a.token)
	a.inProfile("open", "work")
	a.send(api.Call{Session: api.SessionSpec{ID: "closed"}, Code: "pay", OperationID: "1"})
	a.close("closed")
	file, err := principal.Upload(t.Context(), "a.txt", []byte("x"))
	must(t, err)
	counts := func() string {
		must(t, f.housekeeper.sweep(t.Context()))
		return fmt.Sprint(
			f.state.Placements.Count(principal.ID),
			f.state.Pins.Count(principal.ID),
			f.state.Files.Count(principal.ID),
		)
	}
	equal(t, counts(), "2 1 1")
	r.serverClockOffset.Store(int64(state.FileRetention + time.Hour))
	equal(t, counts(), "1 1 0")
	if _, err := f.state.ReadFile(t.Context(), principal.ID, keyOf(file.FileID)); err == nil {
		t.Error("its bytes are still there")
	}
	r.admin(RemoveAccount, AdminRequest{Account: "north"})
	eventually(t, "all to go", func() bool { return counts() == "0 0 0" })
}

func TestAReleaseLeavesAProfileThatOthersUse(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	r.addFakeRunner("one", 9)
	a := r.account(AdminRequest{Account: "north"})
	a.inProfile("first", "work")
	a.inProfile("second", "work")
	r.addFakeRunner("two", 9)
	r.admin(ReleaseSession, AdminRequest{Account: "north", Name: "first"})
	equal(t, a.inProfile("third", "work"), "one")
}

func TestADrainingServerStillCarriesTheCallsOfOthers(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	m, a := r.addFakeRunner("busy", 9), r.account(AdminRequest{Account: "north"})
	a.where("quick")
	outcome := m.wait(a, api.Call{Session: api.SessionSpec{ID: "slow"}})
	idle := r.addFakeRunner("idle", 9)
	var draining sync.WaitGroup
	draining.Go(func() { r.servers[1].Drain(t.Context()) })
	idle.await(offline)
	equal(t, a.where("quick"), "busy")
	m.setCut(true)
	contains(t, outcome(), "uncertain")
	draining.Wait()
}

// These connections end just after the join, while the runner's first report is being stored.
func TestARunnerThatIsCutOffAsItJoinsGoesOffline(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	f := r.servers[1]
	for i := range 40 {
		m := newFakeMachine(fmt.Sprint("brief", i))
		m.testMember = r.newRunner(m.name, m, helloOf(1))
		m.start(f)
		var conn *runnerConn
		for conn == nil || !conn.ready.Load() {
			runtime.Gosched()
			f.hub.mu.Lock()
			conn = f.hub.conns[m.name]
			f.hub.mu.Unlock()
		}
		m.testMember.mu.Lock()
		m.isCut = true
		m.testMember.mu.Unlock()
		time.Sleep(time.Duration(i) * 50 * time.Microsecond)
		conn.disconnect()
		m.await(offline)
	}
}
