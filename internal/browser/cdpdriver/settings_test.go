package cdpdriver

import (
	"slices"
	"strings"
	"testing"

	"wheelhouse/internal/browser/driver"
)

const (
	setViewport       = "Emulation.setDeviceMetricsOverride"
	setMedia          = "Emulation.setEmulatedMedia"
	interceptChoosers = "Page.setInterceptFileChooserDialog"
)

var darkSettings = driver.Settings{
	Viewport:              driver.Size{Width: 800, Height: 600},
	Media:                 driver.Media{ColorScheme: "dark"},
	InterceptFileChoosers: true,
}

func TestATargetGetsItsSettingsBeforeItRuns(t *testing.T) {
	withFixture(t, func(f *fixture) {
		_, session := f.startPage(nil, darkSettings, ignoreEvent)
		f.attachChild(session, "frame", "iframe")
		f.attachChild("frame", "inner frame", "iframe")
		f.attachChild("frame", "worker", "worker")

		// A worker has neither the Page nor the Emulation domain, so no setting applies to one.
		for target, want := range map[string][]string{
			session:       {setViewport, setMedia, interceptChoosers},
			"frame":       {setMedia, interceptChoosers},
			"inner frame": {setMedia, interceptChoosers},
			"worker":      nil,
		} {
			methods := methodsOf(f.takeCommands(target))
			resumed := slices.Index(methods, "Runtime.runIfWaitingForDebugger")
			if resumed < 0 {
				f.Fatalf("%s was never resumed: %q", target, methods)
			}
			before := methods[:resumed]
			for _, method := range []string{"Runtime.enable", "Network.enable", "Target.setAutoAttach"} {
				if !slices.Contains(before, method) {
					f.Errorf("%s ran before %s", target, method)
				}
			}
			settings := slices.DeleteFunc(before, func(method string) bool {
				return method != setViewport && method != setMedia && method != interceptChoosers
			})
			if !slices.Equal(settings, want) {
				f.Errorf("%s ran with %q, want %q", target, settings, want)
			}
		}
	})
}

func TestAChangeOfSettingsReachesPresentAndLaterFrames(t *testing.T) {
	withFixture(t, func(f *fixture) {
		page, session := f.startPage(nil, darkSettings, ignoreEvent)
		f.attachChild(session, "present", "iframe")
		f.attachChild(session, "gone", "iframe")
		f.emit(session, "Target.detachedFromTarget", `{"sessionId":"gone"}`)
		for _, target := range []string{session, "present", "gone"} {
			f.takeCommands(target)
		}

		light := darkSettings
		light.Media.ColorScheme = "light"
		<-page.Apply(light).Done()
		f.attachChild(session, "later", "iframe")

		setsLight := func(sent command) bool {
			return sent.Method == setMedia && strings.Contains(string(sent.Params), `"light"`)
		}
		for _, target := range []string{session, "present"} {
			if sent := f.takeCommands(target); len(sent) != 1 || !setsLight(sent[0]) {
				f.Errorf("%s was sent %q, want only the change", target, methodsOf(sent))
			}
		}
		if !slices.ContainsFunc(f.takeCommands("later"), setsLight) {
			f.Error("a later frame did not get the change")
		}
		if sent := f.takeCommands("gone"); len(sent) > 0 {
			f.Errorf("a frame that has gone was sent %q", methodsOf(sent))
		}
	})
}
