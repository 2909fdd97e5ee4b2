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
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/secrets"
)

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
	eventually(t, "both copies to be closed", func() bool {
		return !r.copyOf(a, profileItem("work")).IsOpen && !r.copyOf(a, sessionItem("bot")).IsOpen
	})
	first.cut(true)
	contains(t, a.run("bot", "work", "1"), "has everything")
	equal(t, second.cookies(a, "work"), "signed out")
}

func TestACallIsToldHowLongALostRunnerKeepsItsSessionsCopy(t *testing.T) {
	t.Parallel()
	r, a, first, _ := twoRunners(t)
	first.cutStore(true)
	a.close("bot")
	first.cut(true)
	contains(t, a.run("bot", "home", "1"), `runner "first" is offline`, "open on another runner of the pool in 3")
	first.lose()
	contains(t, a.run("bot", "home", "1"), "=> 1")
	equal(t, r.runnerOf(a, "bot"), "second")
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
