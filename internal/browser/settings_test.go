package browser

import (
	"fmt"
	"testing"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/fakedriver"
)

func (f *fixture) wantSettings(page *fakedriver.Page, want driver.Settings) {
	f.Helper()
	if got := page.Settings(); fmt.Sprint(got) != fmt.Sprint(want) { // an empty map is as good as none
		f.Errorf("%s has %+v, want %+v", page.ID(), got, want)
	}
}

func TestNewPagesAndPopupsStartWithTheirSettings(t *testing.T) {
	withFixture(t, driver.Window, func(f *fixture) {
		forAgent := driver.Settings{Viewport: defaultViewport, InterceptFileChoosers: true}
		forPerson := driver.Settings{Viewport: defaultViewport}
		f.wantSettings(f.page, forAgent)
		f.wantSettings(f.page.OpenPopup(), forAgent)

		// A person who has control of a window needs its own file picker, in every page.
		f.setPaused(true)
		_, newPage := f.newTab()
		pages := []*fakedriver.Page{f.page, newPage, f.page.OpenPopup()}
		for _, page := range pages {
			f.wantSettings(page, forPerson)
		}
		f.setPaused(false)
		for _, page := range pages {
			f.wantSettings(page, forAgent)
		}
	})
}

func TestAPersonsViewportIsUndoneAndTheAgentsSettingsStay(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		own := driver.Settings{
			Viewport:              Size{Width: 1000, Height: 800},
			Media:                 driver.Media{ColorScheme: "dark"},
			InterceptFileChoosers: true,
		}
		f.must(f.tab.SetViewport(f.agent, own.Viewport))
		f.must(f.tab.EmulateMedia(f.agent, MediaChanges{ColorScheme: new("dark")}))

		person := NewCall(f.Context(), api.ByPerson)
		for _, width := range []int64{400, 500} {
			covered := own
			covered.Viewport = Size{Width: width, Height: 700}
			f.must(f.tab.SetViewport(person, covered.Viewport))
			f.wantSettings(f.page, covered)
		}
		f.set.ReleaseInput()
		f.wantSettings(f.page, own)
		if got := f.tab.Info().Viewport; got != own.Viewport {
			f.Errorf("the tab says that its viewport is %v", got)
		}
	})
}

func TestTheAgentsViewportReplacesARecordingsAtOnce(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		f.must(f.tab.SetViewport(NewCall(f.Context(), api.ByRecording), Size{Width: 640, Height: 480}))
		own := driver.Settings{Viewport: Size{Width: 500, Height: 400}, InterceptFileChoosers: true}
		f.must(f.tab.SetViewport(f.agent, own.Viewport))
		f.wantSettings(f.page, own)
	})
}
