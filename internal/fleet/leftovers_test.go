package fleet

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"wheelhouse/internal/fleet/protocol"
)

func (r *testFleet) awaitSetAside(runner string, count int) {
	r.t.Helper()
	eventually(r.t, "the files to be set aside", func() bool {
		setAside := 0
		for _, row := range r.servers[0].state.Leftovers.In(runner) {
			if row.Value.IsSetAside {
				setAside++
			}
		}
		return setAside == count && r.servers[0].state.Leftovers.Count(runner) == count
	})
}

func TestAReleasedProfileIsToldOfAndCanBeRestored(t *testing.T) {
	t.Parallel()
	for _, pool := range []string{"", "quay"} {
		r := newTestFleet(t)
		a, only := r.account(AdminRequest{Account: "north"}), r.addRealRunner("only", pool, 8)
		a.run("bot", "work", "1")
		only.setCookies(a, "work", "signed in")
		r.admin(ReleaseSession, AdminRequest{Account: "north", Name: "bot"})
		contains(
			t,
			a.run("other", "work", "1"),
			"=> 1",
			`An admin released profile "work" from runner "only"`,
			"logins are gone",
		)
		equal(t, only.cookies(a, "work"), "")
		equal(t, a.run("other", "work", "1"), "=> 1")

		id := list(r, ListReleased)[0].ID
		contains(t, r.refusal(RestoreReleased, AdminRequest{Name: id}), "has a new profile")
		a.close("other")
		r.admin(RemoveResource, AdminRequest{Account: "north", To: protocol.Profile, Name: "work"})
		r.admin(RestoreReleased, AdminRequest{Name: id})
		equal(t, strings.Contains(a.run("other", "work", "1"), "released"), false)
		equal(t, only.cookies(a, "work"), "signed in")
		equal(t, len(list(r, ListReleased)), 0)
	}
}

func TestARunnerThatComesBackDeletesWhatWasRemovedAndReportsTheRest(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	a, away := r.account(AdminRequest{Account: "north"}), r.addRealRunner("away", "", 8)
	for _, name := range []string{"removed", "released"} {
		a.run(name, name, "1")
		away.setCookies(a, name, "signed in")
		a.close(name)
	}
	away.setCookies(a, "released by the first release", "signed in")
	away.lose()
	remark := r.admin(RemoveResource, AdminRequest{Account: "north", To: protocol.Profile, Name: "removed"})
	contains(t, remark, "deletes the files when it is back")
	r.admin(ReleaseRunner, AdminRequest{Name: "away"})
	away.cut(false)
	r.awaitSetAside("away", 2)
	names, err := away.profiles(a).Names()
	must(t, err)
	equal(t, len(names), 0)

	released := list(r, ListReleased)
	equal(t, released[0].Name+", "+released[1].Name, "released, released by the first release")
	for _, each := range released {
		r.admin(RemoveReleased, AdminRequest{Name: each.ID})
	}
	r.awaitSetAside("away", 0)
	left, err := os.ReadDir(filepath.Join(string(away.profiles(a)), "..", "released"))
	must(t, err)
	equal(t, len(left), 0)
}
