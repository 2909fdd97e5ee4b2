package browser

import (
	"testing"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
)

func TestAClickWaitsForTheCommitAndTheParseOfItsNavigation(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		click := f.startClick(f.agent)
		f.reportHit(f.armGuard())
		f.beginNavigation("") // the page that is leaving never answers the disarm
		click.wantWaiting("the browser to start the navigation")
		f.beginNavigation("next")
		time.Sleep(10 * time.Second)
		click.wantWaiting("the commit")
		f.page.Commit("next", nextURL)
		f.reachStage("earlier", driver.Parsed)
		click.wantWaiting("the new document to be parsed")
		f.reachStage("next", driver.Parsed)
		f.must(click.resultNow())
		f.wantNoNotices(f.agent)
	})
}

func TestAClickWhoseServerNeverAnswersSucceedsWithANotice(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		click := f.startClick(f.agent)
		f.reportHit(f.armGuard())
		f.beginNavigation("next")
		f.must(click.result())
		f.wantText(f.notices(f.agent), "is still loading "+nextURL+", whose server has not answered")
	})
}

func TestAClickDoesNotWaitLongForANavigationThatNeverStarts(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		click := f.startClick(f.agent)
		f.reportHit(f.armGuard())
		f.beginNavigation("")
		time.Sleep(startTimeout + pollInterval)
		f.must(click.resultNow())
		f.wantNoNotices(f.agent)
	})
}

func TestAPersonsClickDoesNotWaitForItsNavigation(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		click := f.startClick(NewCall(f.Context(), api.ByPerson))
		id := f.armGuard()
		f.beginNavigation("next")
		f.reportHit(id)
		f.must(click.resultNow())
	})
}

func TestAClickWaitsForAPopupThatComesAfterItsAnswer(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		click := f.startClick(f.agent)
		f.reportHit(f.armGuard())
		f.page.Emit(driver.PopupRequested{URL: nextURL})
		f.answerDisarm()
		time.Sleep(startTimeout / 2)
		click.wantWaiting("the popup")
		f.page.OpenPopup()
		f.must(click.resultNow())
		f.wantText(f.notices(f.agent), "Tab t1 opened tab t2 at "+nextURL+". It is not selected")
	})
}

func TestAPopupThatNeverComesDelaysOnlyItsOwnClick(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		first := f.startClick(f.agent)
		f.reportHit(f.armGuard())
		f.page.Emit(driver.PopupRequested{URL: nextURL})
		f.answerDisarm()
		time.Sleep(startTimeout)
		f.must(first.resultNow())

		second := f.startClick(f.agent)
		f.reportHit(f.armGuard())
		f.answerDisarm()
		f.must(second.resultNow())
	})
}
