package fleet

import (
	"bytes"
	"crypto/rand"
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

func (r *testFleet) damage(object state.Object) {
	objects, err := r.jetStream().ObjectStore(r.t.Context(), "wheelhouse-copies")
	must(r.t, err)
	_, err = objects.PutString(r.t.Context(), object.ID, "not what was stored")
	must(r.t, err)
}

func TestADamagedCopyGivesTheLastGoodOneOrAnError(t *testing.T) {
	t.Parallel()
	r, a, first, second := twoRunners(t)
	r.signIn(a, first, "newest")
	a.close("bot")
	r.damage(r.copyOf(a, profileItem("work")).Parts[protocol.LoginsPart].Objects[0])
	r.admin(SetRunner, AdminRequest{Name: "first", To: Disabled})
	contains(t, a.run("bot", "work", "1"), "=> 1", "the newest copy of its logins was damaged")
	equal(t, second.cookies(a, "work"), "signed in")
	eventually(t, "the better files to be kept", func() bool { return first.cookies(a, "work") == "" })
	equal(t, list(r, ListReleased)[0].Runner, "first")

	a.close("bot")
	for _, object := range r.copyOf(a, profileItem("work")).Parts[protocol.LoginsPart].Objects {
		must(t, r.servers[0].state.DeleteObject(t.Context(), object.ID))
	}
	r.admin(SetRunner, AdminRequest{Name: "first", To: Enabled})
	r.admin(SetRunner, AdminRequest{Name: "second", To: Disabled})
	contains(t, a.run("bot", "work", "1"), "browser_storage_invalid", "is damaged")
	r.admin(SetRunner, AdminRequest{Name: "second", To: Enabled})
	contains(t, a.run("bot", "work", "1"), "=> 1")
	equal(t, second.cookies(a, "work"), "signed in")
}

func TestAWrongKeyFailsTheCallAndAKeyCanBeRotated(t *testing.T) {
	t.Parallel()
	r, a, _, second := twoRunners(t)
	must(t, r.servers[0].secrets.set(t.Context(), r.principal(0, a.token).ID, api.Secret{
		SecretInfo: api.SecretInfo{Name: "bank", Origins: []string{"https://bank.example"}}, Value: "a long password",
	}))
	a.close("bot")
	r.admin(SetRunner, AdminRequest{Name: "first", To: Disabled})
	oldKey, err := os.ReadFile(r.keyFiles[0])
	must(t, err)
	newKey := secrets.NewKeyText() + "\n"
	setKeys := func(text string, files ...string) {
		for _, file := range files {
			must(t, os.WriteFile(file, []byte(text), 0o600))
		}
	}
	setKeys(newKey, r.keyFiles...)
	contains(t, a.run("bot", "work", "1"), "browser_storage_invalid", "does not have the key")
	contains(t, a.run("fresh", "fresh", "1"), "does not have the key")

	setKeys(string(oldKey), r.keyFiles[1])
	setKeys(string(oldKey)+newKey, r.keyFiles[0])
	contains(t, r.refusal(RotateKey, AdminRequest{}), "1 of the fleet's servers lack key")
	setKeys("\ufeff"+strings.ReplaceAll(string(oldKey)+"\n"+newKey, "\n", "\r\n"), r.keyFiles[1])
	contains(t, r.admin(RotateKey, AdminRequest{}), "no secret or copy needs another")
	setKeys(newKey, r.keyFiles...)
	equal(t, len(list(r, ListKeys)), 1)
	contains(t, a.run("bot", "work", "1"), "=> 1")
	equal(t, second.cookies(a, "work"), "signed in")
	equal(t, r.servers[1].secrets.forCall(r.principal(0, a.token).ID, []string{"bank"})[0].Value, "a long password")
}

func TestAFullStoreIsToldOfAndLosesNothing(t *testing.T) {
	t.Parallel()
	r, a, first, second := twoRunners(t)
	stream, err := r.jetStream().Stream(t.Context(), "OBJ_wheelhouse-copies")
	must(t, err)
	a.endTurn("bot")
	info, err := stream.Info(t.Context())
	must(t, err)
	info.Config.MaxBytes = int64(info.State.Bytes) + 1
	_, err = r.jetStream().UpdateStream(t.Context(), info.Config)
	must(t, err)
	first.setCookies(a, "work", "not saved")
	eventually(t, "a notice", func() bool {
		time.Sleep(time.Second / 2)
		return strings.Contains(
			a.run("bot", "work", "1"),
			`The copy of profile "work" is not being saved (the fleet's store is full)`,
		)
	})
	r.admin(SetRunner, AdminRequest{Name: "first", To: Disabled})
	contains(t, a.run("bot", "work", "1"), "nothing ran", "has not handed", "store is full")

	first.lose()
	contains(t, a.run("bot", "work", "1"), "=> 1", "Later changes are missing", "store is full")
	equal(t, second.cookies(a, "work"), "signed in")
	first.cut(false)
	eventually(t, "the newer files to be kept", func() bool { return first.cookies(a, "work") == "" })
	contains(t, list(r, ListReleased)[0].Why, "not complete")
}

func TestStorageOverTheQuotaIsLeftOutOfTheCopyAndSaysSo(t *testing.T) {
	t.Parallel()
	r, a, first, _ := twoRunners(t)
	// The call that brings the quota to the runner comes after the move, so only the store applies it.
	r.admin(SetAccount, AdminRequest{Account: "north", Quota: state.Quota{DiskMiB: 1}})
	noise := make([]byte, 2<<20)
	_, _ = rand.Read(noise)
	first.setStorage(a, "work", noise)
	r.admin(SetRunner, AdminRequest{Name: "first", To: Disabled})
	contains(t, a.run("bot", "work", "1"), "its IndexedDB was not copied", "quota of 1 MiB")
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

func TestARunnerReachesOnlyTheCopiesThatWereSentToIt(t *testing.T) {
	t.Parallel()
	r, a, _, _ := twoRunners(t)
	server, other := r.servers[0], poolMember{"second", "quay"}
	account, _ := server.state.AccountByID(r.principal(0, a.token).ID)
	work := profileItem("work")
	_, err := server.copies.claim(t.Context(), other, account.Account, protocol.ClaimRequest{Item: work})
	equal(t, err, error(api.ErrMisplaced))
	_, err = server.copies.load(
		t.Context(),
		other,
		account.ID,
		protocol.LoadRequest{Item: work, Part: protocol.LoginsPart},
	)
	equal(t, err, error(api.ErrMisplaced))
	_, err = server.receipts.begin(t.Context(), other, account, protocol.Receipt{Session: "bot", Operation: "x"})
	equal(t, err, error(api.ErrMisplaced))

	save := protocol.SaveRequest{
		Item: work, Position: r.copyOf(a, work).Position, Part: protocol.LoginsPart, Version: "late", Data: []byte("x"),
	}
	_, err = server.copies.save(t.Context(), poolMember{"first", "quay"}, account, save)
	equal(t, err, error(errLateSave))
	save.Serial++
	_, err = server.copies.save(t.Context(), other, account, save)
	equal(t, err, error(protocol.ErrNotHolder))
}

func TestTheStoreKeepsNothingThatNoCopyNeeds(t *testing.T) {
	t.Parallel()
	r, a, first, _ := twoRunners(t)
	records := r.servers[0].state
	r.signIn(a, first, "second version")
	r.signIn(a, first, "third version")
	a.runOnce("bot", "once", "1")
	a.close("bot")
	must(t, records.PutObject(t.Context(), "orphan", bytes.Repeat([]byte("x"), 10)))
	r.serverClockOffset.Add(int64(2 * orphanAge))
	must(t, r.servers[0].housekeeper.sweepOrphans(t.Context()))
	ids, err := records.ObjectsBefore(t.Context(), time.Now().Add(time.Hour))
	must(t, err)
	equal(t, len(ids), 2+len(r.copyOf(a, sessionItem("bot")).Objects()))

	r.admin(RemoveAccount, AdminRequest{Account: "north"})
	for _, name := range []string{"OBJ_wheelhouse-copies", "wheelhouse-receipts"} {
		eventually(t, name+" to be empty", func() bool {
			stream, err := r.jetStream().Stream(t.Context(), name)
			return err == nil && stream.CachedInfo().State.Msgs == 0
		})
	}
}

func TestNothingPassesFromOnePoolToAnother(t *testing.T) {
	t.Parallel()
	r, a, first, _ := twoRunners(t)
	first.lose()
	r.admin(RemoveRunner, AdminRequest{Name: "first"})
	_, token, _ := strings.Cut(r.admin(AddPool, AdminRequest{Name: "dock"}), protocol.JoinInfix)
	server := r.servers[0]
	_, err := server.AdmitRunner(t.Context(), token, "first")
	contains(t, fmt.Sprint(err), `has profiles of pool "quay"`)

	account, _ := server.state.AccountByID(r.principal(0, a.token).ID)
	sameName, work := poolMember{"first", "dock"}, profileItem("work")
	_, err = server.copies.claim(t.Context(), sameName, account.Account, protocol.ClaimRequest{Item: work})
	contains(t, fmt.Sprint(err), `belongs to pool "quay"`)
	_, err = server.copies.load(
		t.Context(),
		sameName,
		account.ID,
		protocol.LoadRequest{Item: work, Part: protocol.LoginsPart},
	)
	equal(t, err, error(api.ErrMisplaced))
}

func TestASignOutIsSavedWhenTheStoreIsBackEvenAfterAFailedCall(t *testing.T) {
	t.Parallel()
	r, a, first, second := twoRunners(t)
	first.cutStore(true)
	first.setCookies(a, "work", "signed out")
	a.close("bot")
	contains(t, a.run("bot", "work", "1"), "server_unavailable", "no answer from the fleet's store")
	first.cutStore(false)
	eventually(t, "the copy to be closed", func() bool { return !r.copyOf(a, profileItem("work")).IsOpen })
	first.cut(true)
	contains(t, a.run("bot", "work", "1"), "has everything")
	equal(t, second.cookies(a, "work"), "signed out")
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

func TestAStoreFromABackupGetsTheRunnersNewerFiles(t *testing.T) {
	t.Parallel()
	r, a, first, second := twoRunners(t)
	a.close("bot")
	backup := r.copyOf(a, profileItem("work"))
	r.signIn(a, first, "newer")
	a.close("bot")
	first.cut(true)
	restore := func(cp *state.Copy, _ bool) error { *cp = backup; return nil }
	must(t, r.servers[0].state.Copies.Update(t.Context(), r.principal(0, a.token).ID, "profile/work", restore))
	first.cut(false)
	eventually(t, "a newer copy", func() bool { return backup.IsBefore(r.copyOf(a, profileItem("work")).Position) })
	r.admin(SetRunner, AdminRequest{Name: "first", To: Disabled})
	contains(t, a.run("bot", "work", "1"), "=> 1")
	equal(t, second.cookies(a, "work"), "newer")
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
