package cdpdriver

import (
	"context"
	"slices"
	"testing"

	"wheelhouse/internal/browser/driver"
)

// A patientWaiter waits for every answer, however long it takes.
type patientWaiter struct{ ctx context.Context }

func (w patientWaiter) Context() context.Context { return w.ctx }
func (patientWaiter) Ready() error               { return nil }

func (patientWaiter) Wait(command driver.Pending) error {
	<-command.Done()
	return command.Err()
}

func TestACaptureIsTriedAgainWhileChromiumHasNoPicture(t *testing.T) {
	const noPicture = "Unable to capture screenshot"
	for _, c := range []struct {
		refusals  []string
		wantError bool
	}{
		{[]string{noPicture, noPicture}, false},
		{slices.Repeat([]string{noPicture}, maxCaptureAttempts), true},
		{[]string{"Invalid parameters"}, true},
	} {
		withFixture(t, func(f *fixture) {
			page, _ := f.startPage(nil, driver.Settings{}, ignoreEvent)
			f.refuse("Page.captureScreenshot", c.refusals...)
			_, err := page.Capture(patientWaiter{f.Context()}, driver.CaptureOptions{Format: "png"})
			if (err != nil) != c.wantError {
				f.Errorf("after the refusals %q, the error is %v", c.refusals, err)
			}
		})
	}
}
