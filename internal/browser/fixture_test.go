package browser

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/fakedriver"
	"wheelhouse/internal/browser/injected"
)

const nextURL = "https://example.test/next"

// The names by which a fake page knows the operations of a click.
var (
	findPointCommand = fakedriver.OperationName(opFindActionPoint.Request(injected.Located{}, findActionPointParams{}))
	disarmCommand    = fakedriver.OperationName(opDisarm.Request(guardParams{}))
)

// A fixture is a session with one tab in a fake browser. Its clock is that of package synctest, so
// time passes only while the test itself is blocked.
type fixture struct {
	*testing.T
	set *Set
	// browser is the one that the session gets when it next connects.
	browser  *fakedriver.Browser
	tab      *Tab
	page     *fakedriver.Page
	agent    Call
	isPaused atomic.Bool
}

func withFixture(t *testing.T, kind driver.Kind, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{T: t, browser: fakedriver.New(), agent: NewCall(t.Context(), api.ByAgent)}
		f.set = NewSet(Options{
			Kind: kind,
			Acquire: func(context.Context, *Context) (Lease, error) {
				return Lease{Browser: f.browser, Release: func() {}}, nil
			},
			IsPaused:  f.isPaused.Load,
			IsOwnPage: func(string) bool { return false },
		})
		t.Cleanup(f.set.Close)
		f.tab, f.page = f.newTab()
		f.page.Hold(findPointCommand)
		test(f)
	})
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) newTab() (*Tab, *fakedriver.Page) {
	f.Helper()
	tab, err := f.set.Default(f.agent).NewTab(f.agent)
	f.must(err)
	return tab, f.browser.LastPage()
}

func (f *fixture) setPaused(isPaused bool) {
	f.isPaused.Store(isPaused)
	f.set.PauseChanged()
}

// take returns a held command that the model must have sent by now.
func (f *fixture) take(name string) *fakedriver.Command {
	f.Helper()
	synctest.Wait()
	command := f.page.Take(name)
	if command == nil {
		f.Fatalf("the page was not sent %s", name)
	}
	return command
}

// notices takes a call's notices, and returns them as one text.
func (f *fixture) notices(call Call) string { return strings.Join(f.set.TakeNotices(call), "\n") }

func (f *fixture) wantText(got any, want string) {
	f.Helper()
	if text := fmt.Sprint(got); !strings.Contains(text, want) {
		f.Errorf("got %q, want it to have %q", text, want)
	}
}

func (f *fixture) wantNoNotices(call Call) {
	f.Helper()
	if notices := f.notices(call); notices != "" {
		f.Errorf("got the notices %q, want none", notices)
	}
}

// A runningCall is a method of the model that runs on a goroutine of its own.
type runningCall struct {
	f    *fixture
	done chan struct{}
	err  error
}

// start returns once method has ended, or is waiting.
func (f *fixture) start(method func() error) *runningCall {
	r := &runningCall{f: f, done: make(chan struct{})}
	go func() {
		defer close(r.done)
		r.err = method()
	}()
	synctest.Wait()
	return r
}

func (r *runningCall) wantWaiting(what string) {
	r.f.Helper()
	synctest.Wait()
	if isClosed(r.done) {
		r.f.Fatalf("the call did not wait for %s, and returned %v", what, r.err)
	}
}

// resultNow returns the error of a call that must have ended with no time passing.
func (r *runningCall) resultNow() error {
	r.f.Helper()
	synctest.Wait()
	if !isClosed(r.done) {
		r.f.Fatal("the call is still waiting")
	}
	return r.err
}

// result lets time pass until the call has ended.
func (r *runningCall) result() error {
	<-r.done
	return r.err
}

// startClick begins a click, which waits for armGuard.
func (f *fixture) startClick(call Call) *runningCall {
	return f.start(func() error { return f.tab.Click(call, Query{Label: "the button"}, PointerOptions{}) })
}

// armGuard tells an attempt that its element is actionable, and returns the id of its guard. It
// returns once the attempt has sent its input, and is waiting for its guard to be disarmed.
func (f *fixture) armGuard() int64 {
	f.Helper()
	f.page.Hold(disarmCommand)
	find := f.take(findPointCommand)
	find.Answer(actionTarget{Description: "<button>", IsGuarded: true, X: 10, Y: 20})
	synctest.Wait()
	return fakedriver.Params[findActionPointParams](find).GuardID
}

func (f *fixture) reportHit(guardID int64) {
	f.page.Report(injected.Report{Kind: injected.ReportHit, GuardID: guardID})
}

func (f *fixture) reportMiss(guardID int64) {
	f.page.Report(injected.Report{Kind: injected.ReportMiss, GuardID: guardID, Text: "<dialog> got in the way"})
}

func (f *fixture) answerDisarm() {
	f.Helper()
	f.take(disarmCommand).Answer(nil)
}

func (f *fixture) countMouseEvents(eventType driver.MouseEventType) (count int) {
	for _, command := range f.page.Sent(fakedriver.Mouse) {
		if command.Argument.(driver.MouseEvent).Type == eventType {
			count++
		}
	}
	return count
}

func (f *fixture) beginNavigation(loader driver.LoaderID) {
	f.page.Emit(driver.NavigationBegan{Frame: f.page.Frame(), URL: nextURL, Loader: loader})
}

func (f *fixture) reachStage(loader driver.LoaderID, stage driver.LoadStage) {
	f.page.Emit(driver.LoadStageReached{Frame: f.page.Frame(), Loader: loader, Stage: stage})
}
