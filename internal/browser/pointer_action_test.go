package browser

import (
	"testing"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/fakedriver"
)

func TestATrialClickMakesEveryCheckAndSendsNothing(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		click := f.start(func() error { return f.tab.Click(f.agent, Query{}, PointerOptions{Trial: true}) })
		find := f.take(findPointCommand)
		if params := fakedriver.Params[findActionPointParams](
			find,
		); !params.MustBeEnabled ||
			params.Guard != guardNothing {
			f.Errorf("got %+v", params)
		}
		find.Answer(actionTarget{})
		f.must(click.resultNow())
		if sent := f.page.Sent(fakedriver.Mouse); len(sent) > 0 {
			f.Errorf("%d mouse events were sent", len(sent))
		}
	})
}
