package browser

import (
	"testing"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
)

func TestAWaitEndsAtOnceWhenNoAnswerCanCome(t *testing.T) {
	emit := func(event driver.Event) func(*fixture) {
		return func(f *fixture) { f.page.Emit(event) }
	}
	causes := []struct {
		name   string
		happen func(*fixture)
		want   string
	}{
		{"a dialog", emit(driver.DialogOpened{Type: "confirm"}), "blocked by an open confirm dialog"},
		{"a crash", emit(driver.Crashed{}), "has crashed"},
		{"a closed tab", emit(driver.Closed{}), "it has closed"},
		{"a lost browser", func(f *fixture) { f.browser.Crash() }, driver.ErrConnectionLost.Message},
	}
	waits := map[string]func(*fixture) *runningCall{
		"for an answer": func(f *fixture) *runningCall { return f.startClick(f.agent) },
		"for a load": func(f *fixture) *runningCall {
			f.page.Commit("next", nextURL)
			return f.start(func() error { return f.tab.WaitForLoad(f.agent, NavigateOptions{}) })
		},
	}
	for _, cause := range causes {
		for name, start := range waits {
			t.Run(cause.name+" ends a wait "+name, func(t *testing.T) {
				withFixture(t, driver.Headless, func(f *fixture) {
					wait := start(f)
					wait.wantWaiting("the page")
					cause.happen(f)
					f.wantText(wait.resultNow(), cause.want)
				})
			})
		}
	}
}

func TestADialogThatAListenerHandlesDoesNotEndAWait(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		subscription := f.set.Subscribe(func(Event) bool { return true })
		subscription.Listen(f.tab.ID, "dialog", Handling)
		click := f.startClick(f.agent)
		time.Sleep(defaultResponseTimeout - time.Second)
		f.page.Emit(driver.DialogOpened{Type: "confirm"})
		time.Sleep(defaultResponseTimeout - time.Second)
		click.wantWaiting("the listener")

		subscription.Close()
		if err := click.resultNow(); !api.HasCode(err, api.DialogOpen) {
			f.Errorf("with the listener gone: %v", err)
		}
	})
}
