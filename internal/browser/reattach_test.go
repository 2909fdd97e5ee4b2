package browser

import (
	"testing"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/fakedriver"
)

func TestATabOutlastsAConnectionThatEndsWhileItIsReattached(t *testing.T) {
	withFixture(t, driver.Extension, func(f *fixture) {
		c := f.tab.context
		f.browser.Crash()
		f.browser = fakedriver.New()
		f.browser.CrashOnAttach = true

		f.must(c.Reconnect(f.agent))
		notices := f.notices(f.agent)
		c.update(func() {
			if len(c.disconnectedTabs) != 1 || c.disconnectedTabs[0] != f.tab {
				f.Errorf("the tab was given up, with the notices %q", notices)
			}
		})

		f.browser = fakedriver.New()
		f.must(c.Reconnect(f.agent))
		_, err := c.Tab(f.tab.ID)
		f.must(err)
		f.wantText(f.notices(f.agent), "The connection to the browser was lost, and is back")
	})
}
