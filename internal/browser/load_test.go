package browser

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"wheelhouse/internal/browser/driver"
)

// On a busy machine, Chromium's error page can take longer to be parsed than anything waits for it.
func TestAFailedPageIsNeverCalledUsable(t *testing.T) {
	const reason = "the connection was refused"
	fail := func(f *fixture) {
		id := f.page.Frame()
		f.page.Emit(
			driver.RequestStarted{
				Target:       f.page,
				ID:           "next",
				Frame:        id,
				Loader:       "next",
				URL:          nextURL,
				IsNavigation: true,
			},
			driver.RequestFailed{
				Target:    f.page,
				ID:        "next",
				ErrorCode: reason,
				Explain:   func(string) string { return "" },
			},
			driver.NavigationCommitted{
				Target: f.page,
				Frame:  driver.FrameInfo{ID: id, Loader: "next", URL: nextURL, IsErrorPage: true},
			},
		)
		time.Sleep(time.Minute)
	}
	for name, wait := range map[string]func(*fixture) error{
		"an action": func(f *fixture) error {
			barrier := f.tab.beginAction(f.agent, f.tab.main)
			fail(f)
			barrier.awaitEffects(f.agent)
			return nil
		},
		"a navigation": func(f *fixture) error {
			fail(f)
			return f.tab.WaitForLoad(f.agent, NavigateOptions{Lenient: true})
		},
		"a strict navigation": func(f *fixture) error {
			fail(f)
			return f.tab.WaitForLoad(f.agent, NavigateOptions{Lenient: true, WaitUntil: "load", Timeout: new(1.0)})
		},
	} {
		withFixture(t, driver.Headless, func(f *fixture) {
			err := wait(f)
			said := fmt.Sprint(err, f.notices(f.agent))
			if !strings.Contains(said, reason) || strings.Contains(said, "can be used") {
				f.Errorf("%s: %s", name, said)
			}
		})
	}
}
