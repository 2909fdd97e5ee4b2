package fleet

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/state"
)

func TestAnAccountBelowItsShareTakesTheLongestParkedPlace(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	r.addRealRunner("first", "", 2)
	r.addRealRunner("second", "", 2)
	greedy, late := r.account(AdminRequest{Account: "greedy"}), r.account(AdminRequest{Account: "late"})
	for _, name := range []string{"a", "b", "c", "d"} {
		equal(t, greedy.run(name, "", "store.name = 'kept'"), "=> kept")
	}
	contains(t, late.run("one", "", "1"), "browser_capacity") // none is parked
	for _, name := range []string{"c", "b", "d"} {
		greedy.endTurn(name)
	}
	equal(t, late.run("one", "", "1"), "=> 1")
	equal(t, late.run("two", "", "1"), "=> 1")
	contains(t, late.run("three", "", "1"), "browser_capacity") // it has its share
	late.endTurn("one")
	contains(t, greedy.run("c", "", "1"), "browser_capacity") // and so has this one
	equal(t, greedy.run("d", "", "store.name"), "=> kept")

	late.close("one")
	contains(t, greedy.run("b", "", "store.name"), "more than its share")
}

// race runs do on both servers at once, many times, and counts how often it succeeds.
func (r *testFleet) race(token string, do func(p *Principal, number int) bool) int {
	var successes atomic.Int64
	var racing sync.WaitGroup
	for i := range 16 {
		principal := r.principal(i%2, token)
		racing.Go(func() {
			if do(principal, i) {
				successes.Add(1)
			}
		})
	}
	racing.Wait()
	return int(successes.Load())
}

func TestQuotasHoldWhenServersRace(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	r.addFakeRunner("roomy", 999)
	for round := range 5 {
		token := r.admin(
			AddAccount,
			AdminRequest{Account: fmt.Sprint("sessions ", round), Quota: state.Quota{Sessions: 3}},
		)
		equal(t, r.race(token, func(p *Principal, i int) bool {
			return agent{t, p.Connect(""), token}.where(fmt.Sprint(i)) == "roomy"
		}), 3)

		quota := state.Quota{Profiles: 3, AttachmentMiB: 1}
		token = r.admin(AddAccount, AdminRequest{Account: fmt.Sprint("files ", round), Quota: quota})
		equal(t, r.race(token, func(p *Principal, i int) bool {
			return agent{t, p.Connect(""), token}.inProfile(fmt.Sprint(i), fmt.Sprint(i)) == "roomy"
		}), 3)
		equal(t, r.race(token, func(p *Principal, _ int) bool {
			_, err := p.Upload(t.Context(), "file", make([]byte, 300<<10))
			return !api.HasCode(err, api.QuotaExceeded)
		}), 3)
	}
	eventually(t, "the reservations to go", func() bool { return len(r.servers[0].state.Reservations.Groups()) == 0 })
}

func TestAnImportMeetsADiskQuotaThatNoCallHasBrought(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	only := r.addRealRunner("only", "", 8)
	a := r.account(AdminRequest{Account: "north"})
	a.run("bot", "work", "1")
	a.close("bot")
	only.setCookies(a, "work", "signed in")
	only.setStorage(a, "work", make([]byte, 4<<20))
	r.admin(SetAccount, AdminRequest{Account: "north", Quota: state.Quota{DiskMiB: 2}})

	operator := AdminOperator(r.servers[0].Admin(), "north")
	_, err := operator.ImportLogins(t.Context(), api.LoginTransfer{Profile: "imported"})
	contains(t, fmt.Sprint(err), "take 4 MiB", "quota is 2 MiB")
}

func TestProfilesOverTheDiskQuotaLoseTheirCachesAndThenClose(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	only := r.addRealRunner("only", "", 8)
	a := r.account(AdminRequest{Account: "north", Quota: state.Quota{DiskMiB: 2}})
	a.run("idle", "idle", "1")
	cache := filepath.Join(only.profiles(a).Folder("idle"), "chromium", "Default", "Cache", "data")
	must(t, os.MkdirAll(filepath.Dir(cache), 0o700))
	only.setCookies(a, "idle", "signed in")
	must(t, os.WriteFile(cache, make([]byte, 4<<20), 0o600))
	a.close("idle")
	eventually(t, "the cache to go", func() bool { _, err := os.Stat(cache); return err != nil })
	equal(t, only.cookies(a, "idle"), "signed in")

	equal(t, a.run("bot", "work", "1"), "=> 1")
	only.setStorage(a, "work", make([]byte, 4<<20))
	eventually(t, "the session to close", func() bool { return r.servers[0].state.CountOpenOn("only") == 0 })
	contains(t, a.run("bot", "work", "1"), "quota_exceeded", "take 4 MiB", "--max-disk-mib")
	operator := AdminOperator(r.servers[0].Admin(), "north")
	_, err := operator.ImportLogins(t.Context(), api.LoginTransfer{Profile: "imported"})
	contains(t, fmt.Sprint(err), "take 4 MiB")
	equal(t, a.run("temporary", "", "1"), "=> 1")
	r.admin(SetAccount, AdminRequest{Account: "north", Quota: state.Quota{DiskMiB: 20}})
	equal(t, strings.Contains(a.run("bot", "work", "1"), "=> 1"), true)
}
