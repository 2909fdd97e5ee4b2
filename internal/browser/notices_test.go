package browser

import (
	"fmt"
	"slices"
	"testing"
)

func TestStaleNoticesLeaveRoomForTrueOnes(t *testing.T) {
	c := &Context{}
	isRunning := true
	for i := range maxNotices {
		c.addNoticeWhileLocked(func() bool { return isRunning }, "download %d is running", i)
	}
	isRunning = false
	c.notice("a download failed")
	if got := c.Notices(); !slices.Equal(got, []string{"a download failed"}) {
		t.Errorf("got %q", got)
	}

	for i := range maxNotices + 1 {
		c.notice("event %d", i)
	}
	got := c.Notices()
	want := []string{fmt.Sprint("event ", maxNotices-1), "More happened than is listed here."}
	if !slices.Equal(got[maxNotices-1:], want) {
		t.Errorf("got %q", got)
	}
	if again := c.Notices(); again != nil {
		t.Errorf("told twice: %q", again)
	}
}
