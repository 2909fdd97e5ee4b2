package fleet

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browserpool"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/home"
	"wheelhouse/internal/secrets"
)

func TestAProfileLeavesALostRunnerOnlyOnceThatMustHaveClosedIt(t *testing.T) {
	t.Parallel()
	r, a, first, second := twoRunners(t)
	first.cut(true)
	contains(t, a.run("bot", "work", "1"), "runner_offline", "open on another runner of the pool in 3")
	contains(t, a.run("other", "work", "1"), "runner_offline")
	equal(t, second.cookies(a, "work"), "")

	first.setCookies(a, "work", "never saved")
	first.lose()
	contains(t, a.run("bot", "work", "1"), "=> 1", "closed because its runner was lost",
		`Profile "work" has moved here from runner "first". Its copy is `, "That runner was lost")
	equal(t, second.cookies(a, "work"), "signed in")
	r.signIn(a, second, "signed out")

	// The runner that comes back neither saves over the newer copy, nor keeps its files.
	first.cut(false)
	eventually(t, "the old files to go", func() bool { return first.profiles(a).CheckExists("work") != nil })
	r.admin(SetRunner, AdminRequest{Name: "second", To: Disabled})
	contains(t, a.run("bot", "work", "1"), "=> 1", `from runner "second"`, "has everything")
	equal(t, first.cookies(a, "work"), "signed out")
	equal(t, len(list(r, ListReleased)), 0)
}

func TestARunnerThatComesBackFirstKeepsItsNewerFiles(t *testing.T) {
	t.Parallel()
	r, a, first, _ := twoRunners(t)
	first.lose()
	first.setCookies(a, "work", "newer")
	eventually(t, "its session to be closed", func() bool { return r.servers[0].state.CountOpenOn("first") == 0 })
	first.cut(false)
	eventually(t, "its copy to be closed", func() bool { return !r.copyOf(a, profileItem("work")).IsOpen })
	equal(t, strings.Contains(a.run("bot", "work", "1"), "has moved"), false)
	equal(t, r.runnerOf(a, "bot"), "first")
	equal(t, first.cookies(a, "work"), "newer")
}

func TestADiskThatWasRolledBackOrEmptiedLoadsTheCopy(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	a, first := r.account(AdminRequest{Account: "north"}), r.addRealRunner("first", "quay", 8)
	r.signIn(a, first, "old")
	a.close("bot")
	backup := t.TempDir()
	must(t, os.CopyFS(backup, os.DirFS(string(first.home))))
	r.signIn(a, first, "new")
	for _, dir := range []string{backup, t.TempDir()} {
		must(t, first.stop())
		first.await(offline)
		first = r.startRealRunner("first", first.token, home.Dir(dir), 8)
		contains(t, a.run("bot", "work", "1"), "=> 1")
		equal(t, first.cookies(a, "work"), "new")
	}
}

func TestDrainingMovesASessionOnceItIsParked(t *testing.T) {
	t.Parallel()
	r, a, first, second := twoRunners(t)
	first.setStorage(a, "work", []byte("a draft"))
	passkeys := []byte(`[{"rpId":"bank.example"}]`)
	must(
		t,
		browserpool.WritePasskeys(
			first.profiles(a).Passkeys("work"),
			secrets.Key{File: first.home.SecretKey()},
			passkeys,
			"",
		),
	)
	r.admin(SetRunner, AdminRequest{Name: "first", To: Draining})
	equal(t, a.run("bot", "work", "store.turn = 'goes on'"), "=> goes on")
	equal(t, a.run("sibling", "work", "1"), "=> 1")
	equal(t, r.runnerOf(a, "sibling"), "first")

	a.close("sibling")
	a.endTurn("bot")
	contains(t, a.run("bot", "work", "store.turn"), "its runner was drained", "has everything")
	stored, err := os.ReadFile(second.storageFile(a, "work"))
	must(t, err)
	equal(t, string(stored), "a draft")
	moved, err := browserpool.ReadPasskeys(
		second.profiles(a).Passkeys("work"),
		secrets.Key{File: second.home.SecretKey()},
	)
	must(t, err)
	equal(t, string(moved), string(passkeys))
}

func TestAProfileStaysWithinItsPoolAndItsAccountsRunners(t *testing.T) {
	t.Parallel()
	r, a, first, second := twoRunners(t)
	r.addRealRunner("elsewhere", "dock", 8)
	r.addRealRunner("alone", "", 8)
	r.admin(SetAccount, AdminRequest{Account: "north", Runners: &[]string{"first", "alone"}, Pools: &[]string{"dock"}})
	must(t, first.stop())
	first.await(offline)
	contains(t, a.run("bot", "work", "1"), "runner_offline", `pool "quay"`, "Nothing is lost")

	r.admin(SetAccount, AdminRequest{Account: "north", Runners: &[]string{}, Pools: &[]string{"quay"}})
	contains(t, a.run("bot", "work", "1"), "=> 1", "its runner was stopped")
	equal(t, second.cookies(a, "work"), "signed in")
	r.admin(RemoveRunner, AdminRequest{Name: "second"})
	contains(t, r.refusal(AddRunner, AdminRequest{Name: "second"}), `profiles of pool "quay"`)
	contains(t, r.refusal(RemovePool, AdminRequest{Name: "quay"}), "still has 1 profiles")
}

func TestAProfileLeavesAFullRunner(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	a, first := r.account(AdminRequest{Account: "north"}), r.addRealRunner("first", "quay", 1)
	r.signIn(a, first, "signed in")
	a.close("bot")
	equal(t, a.run("filler", "", "1"), "=> 1")
	second := r.addRealRunner("second", "quay", 1)
	contains(t, a.run("bot", "work", "1"), "=> 1", "has moved")
	equal(t, second.cookies(a, "work"), "signed in")
}

func TestAnOperationThatMayHaveRunOnALostRunnerIsNotRunAgain(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	a, first := r.account(AdminRequest{Account: "north"}), r.addRealRunner("first", "quay", 8)
	done := a.runOnce("bot", "done", "Math.random()")
	const endless = "await new Promise((resolve) => setTimeout(resolve, 59_000))"
	cutShort := make(chan string)
	go func() { cutShort <- a.runOnce("bot", "cut short", endless) }()
	session := state.Session{Account: r.principal(0, a.token).ID, Name: "bot"}
	eventually(t, "its receipt", func() bool {
		row, _ := r.servers[0].state.Receipt(t.Context(), session, "cut short")
		return row.Rev != 0
	})
	r.addRealRunner("a roomier one outside the pool", "", 64)
	r.addRealRunner("second", "quay", 8)
	first.lose()
	contains(t, <-cutShort, "runner_command_uncertain")

	contains(t, a.runOnce("bot", "cut short", endless), "tool_operation_uncertain")
	equal(t, a.runOnce("bot", "done", "Math.random()"), done)
	contains(t, a.runOnce("bot", "done", "'other code'"), "idempotency_conflict")
	contains(t, a.runOnce("bot", "new", "6 * 7"), "=> 42")
	equal(t, r.runnerOf(a, "bot"), "second")
	first.cut(false) // its server then stops the call that is still running
}

func TestARequestForAPersonAndTheRecordFollowTheirSession(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	a, first := r.account(AdminRequest{Account: "north"}), r.addRealRunner("first", "quay", 8)
	person := api.OperatorOf(r.principal(0, r.admin(AddLogin, AdminRequest{Account: "north"})).Connect(""))
	equal(t, a.run("past", "", "'kept'"), "=> kept")
	a.close("past")
	a.run("bot", "work", "await agent.human.ask('Check the amount')")
	eventually(
		t,
		"the request to be saved",
		func() bool { return r.copyOf(a, sessionItem("bot")).Has(protocol.RequestPart) },
	)
	r.addRealRunner("second", "quay", 8)
	first.lose()

	eventually(t, "the request to be listed with no call", func() bool {
		listing, _ := person.List(t.Context())
		return strings.Contains(fmt.Sprint(listing.Agents), "Check the amount") && r.runnerOf(a, "bot") == "second"
	})
	past := api.Ref{Session: "past"}
	page, err := person.Steps(t.Context(), past, api.StepQuery{})
	must(t, err)
	contains(t, fmt.Sprint(page.Steps), "'kept'")
	equal(t, len(page.Offline), 0)
	must(t, person.RemoveRecord(t.Context(), past))
	equal(t, len(r.copyOf(a, sessionItem("past")).Parts), 0)

	must(
		t,
		r.principal(
			0,
			r.admin(AddLogin, AdminRequest{Account: "north"}),
		).Connect(
			"",
		).End(
			t.Context(),
			api.End{Session: "bot"},
		),
	)
	equal(t, r.copyOf(a, sessionItem("bot")).Has(protocol.RequestPart), false)
}

func TestProfilesFromBeforeThePoolGetCopies(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	a, first := r.account(AdminRequest{Account: "north"}), r.addRealRunner("first", "", 8)
	a.run("bot", "work", "1")
	first.setCookies(a, "work", "from before")
	earlier := a.runOnce("tied", "once", "Math.random()")
	must(t, first.stop())
	r.admin(RemoveRunner, AdminRequest{Name: "first"})
	_, token, _ := strings.Cut(r.admin(AddRunner, AdminRequest{Name: "first", Pool: "quay"}), protocol.JoinInfix)
	first = r.startRealRunner("first", token, first.home, 8)
	eventually(t, "the profile to join the pool", func() bool { return list(r, ListPools)[0].Profiles == 1 })
	equal(t, a.runOnce("tied", "once", "Math.random()"), earlier)

	second := r.addRealRunner("second", "quay", 8)
	first.lose()
	contains(t, a.run("bot", "work", "1"), "=> 1")
	equal(t, second.cookies(a, "work"), "from before")
	// Only the lost runner knows that this operation has run.
	contains(t, a.runOnce("tied", "once", "Math.random()"), "runner_offline")
}

func TestARunnerOfTheFirstReleaseIsInNoPool(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	a, old := r.account(AdminRequest{Account: "north"}), newFakeMachine("old")
	_, token, _ := strings.Cut(r.admin(AddRunner, AdminRequest{Name: "old", Pool: "quay"}), protocol.JoinInfix)
	old.testMember = r.member("old", token, old, helloOf(8))
	old.start(r.servers[1]).await(online)
	equal(t, a.inProfile("bot", "work"), "old")
	equal(t, list(r, ListRunners)[0].Pool, "")
	r.addRealRunner("second", "quay", 8)
	old.cut(true)
	r.serverClockOffset.Add(int64(time.Minute))
	contains(t, a.inProfile("bot", "work"), "runner_offline", "is not rebuilt elsewhere")
}

func TestOneJoinStringServesAWholePool(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	r.addFakeRunner("alone", 1)
	_, token, _ := strings.Cut(r.admin(AddPool, AdminRequest{Name: "quay"}), protocol.JoinInfix)
	one := r.startRealRunner("pod-1", token, home.Dir(t.TempDir()), 3)
	two := r.startRealRunner("pod-2", token, home.Dir(t.TempDir()), 4)
	equal(t, list(r, ListPools)[0], PoolInfo{Name: "quay", Runners: 2, Online: 2, Capacity: 7, HasJoinString: true})
	for name, want := range map[string]string{"alone": "is not in pool", "": "too old", " pod": "a name must be"} {
		_, err := r.servers[0].AdmitRunner(t.Context(), token, name)
		contains(t, fmt.Sprint(err), want)
	}
	contains(t, r.refusal(RemoveRunner, AdminRequest{Name: "pod-1"}), "would join again")

	must(t, one.stop())
	one.await(offline)
	r.serverClockOffset.Add(int64(time.Minute))
	must(t, r.servers[0].housekeeper.sweep(t.Context()))
	equal(t, list(r, ListPools)[0].Runners, 1)

	r.admin(RotatePool, AdminRequest{Name: "quay"})
	<-two.ended
	contains(t, fmt.Sprint(two.stop()), "does not know this runner")
}

func TestAProfileThatARunnerCannotLoadGoesBack(t *testing.T) {
	t.Parallel()
	r, a, first, second := twoRunners(t)
	must(t, os.MkdirAll(string(second.profiles(a)), 0o700))
	must(t, os.Symlink(t.TempDir(), second.profiles(a).Folder("work")))
	r.admin(SetRunner, AdminRequest{Name: "first", To: Disabled})
	contains(t, a.run("bot", "work", "1"), "browser_storage_invalid", "cannot read or write")
	r.admin(SetRunner, AdminRequest{Name: "first", To: Enabled})
	r.admin(SetRunner, AdminRequest{Name: "second", To: Disabled})
	contains(t, a.run("bot", "work", "1"), "=> 1")
	equal(t, first.cookies(a, "work"), "signed in")
}

func TestReleasingALostSessionKeepsItsPoolsProfile(t *testing.T) {
	t.Parallel()
	r, a, first, second := twoRunners(t)
	first.lose()
	eventually(t, "its session to be closed", func() bool { return r.servers[0].state.CountOpenOn("first") == 0 })
	contains(t, r.admin(ReleaseSession, AdminRequest{Account: "north", Name: "bot"}), "stays in pool quay")
	contains(t, r.admin(ReleaseRunner, AdminRequest{Name: "first"}), "and 0 profiles")
	contains(t, a.run("bot", "work", "1"), "=> 1", "has moved")
	equal(t, second.cookies(a, "work"), "signed in")
}
