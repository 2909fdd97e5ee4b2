package browser

import (
	"cmp"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/textutil"
)

// A tab's settings are data. Every change here only edits that data, and passes the result to
// driver.Page.Apply. The driver gives it to each frame and worker, including those that come later.

var defaultViewport = Size{Width: 1280, Height: 720}

// tabSettings is the state from which a tab's driver.Settings are made.
type tabSettings struct {
	// The viewport is the first of these three that is not zero. If all are zero, the tab has the
	// size of its window.
	personViewport, recordingViewport, ownViewport Size
	// windowSize is what the driver last measured.
	windowSize Size
	media      driver.Media
}

func newTabSettings(followsWindow bool) tabSettings {
	if followsWindow {
		return tabSettings{windowSize: defaultViewport}
	}
	return tabSettings{ownViewport: defaultViewport}
}

func (t *Tab) driverSettingsLocked() driver.Settings {
	s := t.settings
	// A person who has control of a visible browser needs its own file picker.
	personNeedsPicker := t.context.Kind.HasUserTabs() && t.context.isPaused()
	return driver.Settings{
		Viewport:              cmp.Or(s.personViewport, s.recordingViewport, s.ownViewport),
		Media:                 s.media,
		InterceptFileChoosers: !personNeedsPicker,
	}
}

func (t *Tab) viewportLocked() Size {
	return cmp.Or(t.driverSettingsLocked().Viewport, t.settings.windowSize)
}

func (t *Tab) followsWindow() bool {
	return locked(t.context, t.driverSettingsLocked).Viewport == Size{}
}

// applySettingsLocked sends the settings to the page, and does not wait.
func (t *Tab) applySettingsLocked() { t.page.Apply(t.driverSettingsLocked()).Forget() }

// changeSettings edits the settings, and waits until the page has them.
func (t *Tab) changeSettings(call Call, change func(*tabSettings)) error {
	if err := t.ready(call); err != nil {
		return err
	}
	var applying driver.Pending
	t.context.update(func() {
		change(&t.settings)
		applying = t.page.Apply(t.driverSettingsLocked())
	})
	return t.await(call, applying)
}

// CheckViewport refuses a size that no screen has.
func CheckViewport(size Size) error {
	if size.Width < 320 || size.Width > 3840 || size.Height < 320 || size.Height > 2160 {
		return api.Errorf(api.InvalidArgument, "a viewport must be 320 to 3840 pixels wide and 320 to 2160 high")
	}
	return nil
}

// SetViewport resizes the tab. An agent's size lasts. A person's covers it until control changes, and
// a recording's until EndRecording, or until the agent sets another.
func (t *Tab) SetViewport(call Call, size Size) error {
	if err := CheckViewport(size); err != nil {
		return err
	}
	return t.changeSettings(call, func(s *tabSettings) {
		switch call.Actor {
		case api.ByPerson:
			s.personViewport = size
		case api.ByRecording:
			s.recordingViewport = size
		default:
			s.ownViewport = size
			s.recordingViewport = Size{}
		}
	})
}

// ClearPersonViewport undoes a person's SetViewport.
func (t *Tab) ClearPersonViewport(call Call) error {
	t.context.update(t.clearPersonViewportLocked)
	return t.ping(call, t.page)
}

func (t *Tab) clearPersonViewportLocked() {
	t.settings.personViewport = Size{}
	t.applySettingsLocked()
}

// MediaChanges has the emulated media type and features to change. An empty value restores the
// default, and nil leaves a value as it is.
type MediaChanges struct {
	Type          *string `json:"media"`
	ColorScheme   *string `json:"prefers-color-scheme"`
	ReducedMotion *string `json:"prefers-reduced-motion"`
	ForcedColors  *string `json:"forced-colors"`
	Contrast      *string `json:"prefers-contrast"`
}

// EmulateMedia changes what the page's CSS media queries match.
func (t *Tab) EmulateMedia(call Call, changes MediaChanges) error {
	const maxValueBytes = 32
	set := func(setting, value *string) {
		if value != nil {
			*setting = textutil.Ellipsize(*value, maxValueBytes)
		}
	}
	return t.changeSettings(call, func(s *tabSettings) {
		set(&s.media.Type, changes.Type)
		set(&s.media.ColorScheme, changes.ColorScheme)
		set(&s.media.ReducedMotion, changes.ReducedMotion)
		set(&s.media.ForcedColors, changes.ForcedColors)
		set(&s.media.Contrast, changes.Contrast)
	})
}
