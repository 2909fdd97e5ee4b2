package browser

import (
	"slices"
	"testing"

	"wheelhouse/internal/browser/driver"
)

func TestRequestsMadeWhilePausedAreNeverShown(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		var heard []string
		subscription := f.set.Subscribe(func(e Event) bool {
			heard = append(heard, e.Kind+" "+e.Value.(*Request).URL)
			return true
		})
		for _, kind := range []string{"request", "response", "requestfinished"} {
			subscription.Listen("", kind, Handling)
		}
		const site = "https://example.test/"
		start := func(name string) {
			f.page.Emit(driver.RequestStarted{Target: f.page, ID: driver.RequestID(name), URL: site + name})
		}
		finishWithError := func(id driver.RequestID) {
			f.page.Emit(
				driver.ResponseReceived{Target: f.page, ID: id, Response: driver.Response{Status: 500}},
				driver.RequestFinished{Target: f.page, ID: id},
			)
		}
		wantListed := func(when string, want ...string) {
			f.Helper()
			var listed []string
			for _, r := range f.tab.Requests() {
				listed = append(listed, r.URL)
			}
			if !slices.Equal(listed, want) {
				f.Errorf("%s, the requests are %q", when, listed)
			}
		}

		f.page.Commit("home", site)
		start("before")
		f.setPaused(true)
		start("quick")
		finishWithError("quick")
		start("slow")
		start("slower")

		// The session lets the agent in a moment before it calls PauseChanged.
		f.isPaused.Store(false)
		finishWithError("slow")
		wantListed("before PauseChanged", site+"before")
		f.set.PauseChanged()
		finishWithError("slower")
		start("after")

		wantListed("after the handback", site+"before", site+"after")
		if want := []string{"request " + site + "before", "request " + site + "after"}; !slices.Equal(heard, want) {
			f.Errorf("the listeners heard %q", heard)
		}
		f.wantNoNotices(f.agent)
	})
}
