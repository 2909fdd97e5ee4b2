package browser

import (
	"fmt"
	"slices"
	"testing"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
)

func TestStaleNoticesLeaveRoomForTrueOnes(t *testing.T) {
	c := &Context{defaultPartition: &Partition{}}
	call := NewCall(t.Context(), api.ByAgent)
	isRunning := true
	for i := range maxNotices {
		c.addNoticeLocked(noticef("download %d is running", i).while(func() bool { return isRunning }))
	}
	isRunning = false
	c.NotifyNextCall("a download failed")
	if got := c.takeNotices(call); !slices.Equal(got, []string{"a download failed"}) {
		t.Errorf("got %q", got)
	}

	for i := range maxNotices + 1 {
		c.NotifyNextCall(fmt.Sprint("event ", i))
	}
	got := c.takeNotices(call)
	want := []string{fmt.Sprint("event ", maxNotices-1), "More happened than is listed here."}
	if !slices.Equal(got[maxNotices-1:], want) {
		t.Errorf("got %q", got)
	}
	if again := c.takeNotices(call); again != nil {
		t.Errorf("told twice: %q", again)
	}
}

// causeNotice makes a click that lands on what covers its element, which a notice then says.
func (f *fixture) causeNotice(call Call) {
	f.Helper()
	click := f.startClick(call)
	f.take(findPointCommand).Answer(actionTarget{Description: "<button>", Cover: "<div>"})
	f.must(click.resultNow())
}

const causedNotice = "The forced action landed on <div>"

func TestANoticeGoesToTheCallThatCausedIt(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		other := NewCall(f.Context(), api.ByAgent)
		f.causeNotice(f.agent)
		f.wantNoNotices(other)
		f.wantText(f.notices(f.agent), causedNotice)
		f.wantNoNotices(f.agent)
	})
}

func TestANoticeThatItsCallLeftGoesToTheNext(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		f.causeNotice(f.agent)
		f.agent.End()
		f.wantText(f.notices(NewCall(f.Context(), api.ByAgent)), causedNotice)
	})
}

func TestTheAgentGetsNoNoticeOfAPersonsCall(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		person := NewCall(f.Context(), api.ByPerson)
		f.causeNotice(person)
		person.End()
		f.wantNoNotices(f.agent)
	})
}

func TestTheNoticeOfAnEventGoesToTheFirstResultOnly(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		f.page.Emit(driver.Crashed{})
		f.wantText(f.notices(NewCall(f.Context(), api.ByAgent)), "Tab t1 crashed")
		f.wantNoNotices(f.agent)
	})
}
