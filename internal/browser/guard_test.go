package browser

import (
	"testing"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/fakedriver"
	"wheelhouse/internal/browser/injected"
)

func isUncertain(err error) bool { return err != nil && api.AsError(err, api.CommandFailed).Uncertain }

func TestAMissIsRetriedWithANewGuard(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		click := f.startClick(f.agent)
		first := f.armGuard()
		f.reportMiss(first)
		f.answerDisarm()

		second := f.armGuard()
		f.reportHit(second)
		f.answerDisarm()
		f.must(click.resultNow())
		if presses := f.countMouseEvents(driver.MouseDown); presses != 2 || first == second {
			f.Errorf("got %d presses, under the guards %d and %d", presses, first, second)
		}
	})
}

func TestALateHitOfAnEarlierAttemptIsNoSuccess(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		click := f.startClick(f.agent)
		first := f.armGuard()
		f.reportMiss(first)
		f.answerDisarm()

		f.armGuard()
		f.reportHit(first)
		f.answerDisarm()
		f.wantText(click.resultNow(), "that element did not get it")
	})
}

func TestALateMissOfAnEarlierAttemptDoesNotRepeatAClick(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		click := f.startClick(f.agent)
		first := f.armGuard()
		f.reportMiss(first)
		f.answerDisarm()

		f.reportHit(f.armGuard())
		f.reportMiss(first)
		f.answerDisarm()
		f.must(click.resultNow())
	})
}

func TestInputThatNoGuardSawIsUncertainAndNotRepeated(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		click := f.startClick(f.agent)
		f.armGuard()
		f.answerDisarm()
		err := click.resultNow()
		f.wantText(err, "input was sent to <button>, but that element did not get it")
		if presses := f.countMouseEvents(driver.MouseDown); presses != 1 || !isUncertain(err) {
			f.Errorf("got %d presses, and the error %#v", presses, err)
		}
	})
}

func TestAnElementThatSlipsAwayIsUncertain(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		click := f.startClick(f.agent)
		id := f.armGuard()
		f.reportHit(id)
		f.page.Report(injected.Report{Kind: injected.ReportSlipped, GuardID: id})
		f.answerDisarm()
		err := click.resultNow()
		f.wantText(err, "moved away between the press and the release")
		if !isUncertain(err) {
			f.Errorf("the error is certain: %v", err)
		}
	})
}

func TestAHitMayBeReportedAfterTheDialogThatItRaised(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		f.page.Hold(fakedriver.Mouse)
		click := f.startClick(f.agent)
		id := f.armGuard()
		f.page.Emit(driver.DialogOpened{Type: "alert", Message: "Saved"})
		click.wantWaiting("the guard's report")
		f.reportHit(id)
		f.must(click.resultNow())
		f.wantText(f.notices(f.agent), `an open alert dialog, "Saved"`)
	})
}

// A busy page runs the operation that arms the guard after the click has given up. That guard would
// swallow the next input.
func TestAGuardThatABusyPageHasNotArmedYetIsDisarmed(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		f.page.Hold(disarmCommand)
		click := f.startClick(f.agent)
		find := f.take(findPointCommand)
		if err := click.result(); !api.HasCode(err, api.RendererUnreachable) || isUncertain(err) {
			f.Fatalf("the click: %#v", err)
		}
		disarm := f.take(disarmCommand)
		armed := fakedriver.Params[findActionPointParams](find).GuardID
		if disarmed := fakedriver.Params[guardParams](disarm).GuardID; disarmed != armed {
			f.Errorf("guard %d was disarmed, want %d", disarmed, armed)
		}

		next := f.start(func() error { return f.tab.Mouse(f.agent, MouseAction{Kind: "click"}) })
		if sent := f.page.Sent(fakedriver.Mouse); len(sent) > 0 {
			f.Errorf("%d mouse events were sent while the guard may be armed", len(sent))
		}
		disarm.Answer(nil)
		f.must(next.resultNow())
		if presses := f.countMouseEvents(driver.MouseDown); presses != 1 {
			f.Errorf("got %d presses", presses)
		}
	})
}

func TestATakeoverDisarmsTheGuardOfARunningAction(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		f.page.Hold(disarmCommand)
		f.startClick(f.agent)
		armed := fakedriver.Params[findActionPointParams](f.take(findPointCommand)).GuardID
		f.set.PersonTookControl()
		if disarmed := fakedriver.Params[guardParams](f.take(disarmCommand)).GuardID; disarmed < armed {
			f.Errorf("the guards up to %d were disarmed, want %d", disarmed, armed)
		}
	})
}
