package browser

import (
	"slices"
	"testing"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/fakedriver"
)

func (f *fixture) startGoto() *runningCall {
	f.page.Hold(fakedriver.Navigate)
	return f.start(func() error {
		_, err := f.tab.Goto(f.agent, nextURL, NavigateOptions{})
		return err
	})
}

func TestGotoTakesItsAnswerAtAnyPointAmongTheEvents(t *testing.T) {
	for position, name := range []string{"first", "before the commit", "after the commit", "after the load"} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, driver.Headless, func(f *fixture) {
				navigation := f.startGoto()
				answer := func() { f.take(fakedriver.Navigate).Answer(driver.NavigateResult{Loader: "next"}) }
				events := []func(){
					func() { f.beginNavigation("next") },
					func() { f.page.Commit("next", nextURL) },
					func() { f.reachStage("next", driver.Loaded) },
				}
				for _, step := range slices.Insert(events, position, answer) {
					navigation.wantWaiting("both the answer and the load")
					step()
				}
				f.must(navigation.resultNow())
				f.wantText(f.tab.Info().URL, nextURL)
				f.wantNoNotices(f.agent)
			})
		})
	}
}

func TestGotoStopsANavigationThatNeverCommits(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		navigation := f.startGoto()
		f.beginNavigation("next")
		if err := navigation.result(); !api.HasCode(err, api.Timeout) || !isUncertain(err) {
			f.Errorf("got %#v", err)
		}
		if stops := len(f.page.Sent(fakedriver.StopLoading)); stops != 1 {
			f.Errorf("loading was stopped %d times", stops)
		}
	})
}

func TestGotoBringsACrashedPageBack(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		f.page.Emit(driver.Crashed{})
		navigation := f.startGoto()
		f.take(fakedriver.Navigate).Answer(driver.NavigateResult{Loader: "next"})
		f.page.Commit("next", nextURL)
		f.reachStage("next", driver.Loaded)
		f.must(navigation.resultNow())
		f.wantNoNotices(f.agent) // the notice of the crash is no longer true
	})
}

func TestGotoOutlastsTheOldPagesStop(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		navigation := f.startGoto()
		f.page.Emit(driver.RequestStarted{
			ID: "next", Loader: "next", URL: nextURL, IsNavigation: true, Frame: f.page.Frame(), Target: f.page,
		})
		f.take(fakedriver.Navigate).Answer(driver.NavigateResult{Loader: "next"})
		f.page.Emit(driver.LoadingStopped{Frame: f.page.Frame()})
		time.Sleep(2 * lateCommitTimeout)
		navigation.wantWaiting("the commit")
		f.page.Commit("next", nextURL)
		f.reachStage("next", driver.Loaded)
		f.must(navigation.resultNow())
		f.wantText(f.tab.Info().URL, nextURL)
	})
}

func TestANavigationWithNoRequestIsGivenUpSoonAfterAStop(t *testing.T) {
	for _, began := range []driver.NavigationBegan{{URL: nextURL, IsHistoryMove: true}, {URL: "data:text/html,"}} {
		withFixture(t, driver.Headless, func(f *fixture) {
			began.Frame, began.Loader = f.page.Frame(), "next"
			f.page.Emit(began, driver.LoadingStopped{Frame: f.page.Frame()})
			load := f.start(func() error { return f.tab.WaitForLoad(f.agent, NavigateOptions{}) })
			load.wantWaiting("a late commit of " + began.URL)
			f.must(load.result())
		})
	}
}

func TestANavigationThatIsGivenUpIsReported(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		navigation := f.startGoto()
		f.beginNavigation("next")
		f.take(fakedriver.Navigate).Answer(driver.NavigateResult{Loader: "next"})
		f.page.Emit(driver.LoadingStopped{Frame: f.page.Frame()})
		f.must(navigation.resultNow())
		f.wantText(f.notices(f.agent), "stayed at about:blank")
	})
}
