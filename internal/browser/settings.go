package browser

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
)

// A tab's settings are data. Every change here only edits that data, and passes the result to
// driver.Page.Apply. The driver gives it to each frame and worker, including those that come later.

var defaultViewport = Size{Width: 1280, Height: 720}

// applyTimeout is how long a change to a Partition waits for its tabs. A tab that is busy or is
// navigating gets the change too, before any later command.
const applyTimeout = 2 * time.Second

// tabSettings is the state from which, with its Partition's, a tab's driver.Settings are made.
type tabSettings struct {
	// The viewport is the first of these three that is not zero, or else the Partition's.
	personViewport, recordingViewport, ownViewport Size
	// followsWindow gives a tab with no other viewport the size of its window, and not the default.
	followsWindow bool
	// windowSize is what the driver last measured.
	windowSize   Size
	media        driver.Media
	extraHeaders map[string]string
}

// emulatedViewportLocked returns zero for a tab that has the size of its window.
func (t *Tab) emulatedViewportLocked() Size {
	s := t.settings
	size := cmp.Or(s.personViewport, s.recordingViewport, s.ownViewport, t.partition.options.Viewport)
	if s.followsWindow {
		return size
	}
	return cmp.Or(size, defaultViewport)
}

func (t *Tab) mediaLocked() driver.Media {
	own, shared := t.settings.media, t.partition.options.media()
	return driver.Media{
		Type:          own.Type,
		ColorScheme:   cmp.Or(own.ColorScheme, shared.ColorScheme),
		ReducedMotion: cmp.Or(own.ReducedMotion, shared.ReducedMotion),
		ForcedColors:  cmp.Or(own.ForcedColors, shared.ForcedColors),
		Contrast:      cmp.Or(own.Contrast, shared.Contrast),
	}
}

func (t *Tab) driverSettingsLocked() driver.Settings {
	options, isPaused := t.partition.options, t.context.isPaused()
	// A person who has control of a visible browser needs its own file picker.
	personNeedsPicker := t.context.Kind.HasUserTabs() && isPaused
	settings := driver.Settings{
		Viewport: t.emulatedViewportLocked(),
		Device: driver.Device{
			Screen:      options.Screen,
			ScaleFactor: options.DeviceScaleFactor,
			IsMobile:    options.IsMobile,
		},
		HasTouch:              options.HasTouch,
		Media:                 t.mediaLocked(),
		UserAgent:             options.UserAgent,
		Locale:                options.Locale,
		TimezoneID:            options.TimezoneID,
		Geolocation:           options.Geolocation,
		InterceptFileChoosers: !personNeedsPicker,
	}
	// A person gets none of the agent's scripts or mocks, and nothing that slows or weakens the browser.
	if !isPaused {
		settings.Scripts = t.startupScriptsLocked()
	}
	// The driver's own request to the proxy must not be changed or held.
	if t.isOpening {
		return settings
	}
	settings.ExtraHeaders = mergeHeaders(options.ExtraHTTPHeaders, t.settings.extraHeaders)
	settings.Logins = options.HTTPCredentials
	if isPaused {
		return settings
	}
	settings.Network = driver.NetworkConditions(options.Network)
	settings.Network.Offline = settings.Network.Offline || options.Offline
	settings.CPUSlowdown = options.CPUSlowdown
	settings.DisableJavaScript = options.JavaScriptEnabled != nil && !*options.JavaScriptEnabled
	settings.BypassCSP = options.BypassCSP
	settings.IgnoreHTTPSErrors = options.IgnoreHTTPSErrors
	settings.InterceptRequests = len(t.heldRequests) > 0 || len(t.handlersLocked(RouteHandler)) > 0
	return settings
}

// mergeHeaders gives every name in lower case. A later map's value replaces an earlier one's.
func mergeHeaders(all ...map[string]string) map[string]string {
	merged := map[string]string{}
	for _, headers := range all {
		for name, value := range headers {
			merged[strings.ToLower(name)] = value
		}
	}
	return merged
}

// blockServiceWorkers is the script behind the option serviceWorkers: 'block'.
const blockServiceWorkers = `if (navigator.serviceWorker) navigator.serviceWorker.register = ` +
	`async () => console.warn('Service Worker registration blocked by wheelhouse')`

// startupScriptsLocked lists wheelhouse's scripts first, so that an init script can use what they define.
func (t *Tab) startupScriptsLocked() (scripts []driver.StartupScript) {
	if clock := t.partition.clock; clock != nil {
		scripts = append(scripts, driver.StartupScript{Source: clock.script()})
	}
	if installer, isNeeded := t.bindingsScriptLocked(); isNeeded {
		scripts = append(scripts, installer)
	}
	if t.partition.options.ServiceWorkers == "block" {
		scripts = append(scripts, driver.StartupScript{Source: blockServiceWorkers})
	}
	for _, h := range t.context.handlers {
		if h.Kind == InitScript && h.appliesTo(t) {
			scripts = append(scripts, driver.StartupScript{Source: h.Source})
		}
	}
	return scripts
}

func (t *Tab) viewportLocked() Size { return cmp.Or(t.emulatedViewportLocked(), t.settings.windowSize) }

func (t *Tab) followsWindow() bool { return locked(t.context, t.emulatedViewportLocked) == Size{} }

// sendSettingsLocked sends the settings to the page.
func (t *Tab) sendSettingsLocked() driver.Pending {
	settings := t.driverSettingsLocked()
	t.traces.noteSettings(settings)
	return t.page.Apply(settings)
}

// applySettingsLocked is sendSettingsLocked for a caller that does not wait.
func (t *Tab) applySettingsLocked() { t.sendSettingsLocked().Forget() }

// changeSettings edits the settings, and waits until the page has them.
func (t *Tab) changeSettings(call Call, change func(*tabSettings)) error {
	if err := t.ready(call); err != nil {
		return err
	}
	var applying driver.Pending
	t.context.update(func() {
		change(&t.settings)
		applying = t.sendSettingsLocked()
	})
	return t.await(call, applying)
}

// applySettings sends each of the Partition's tabs its settings, and waits for up to applyTimeout.
func (p *Partition) applySettings(call Call) error {
	var sent []driver.Pending
	p.context.update(func() {
		for _, t := range p.tabsLocked() {
			if applying := t.sendSettingsLocked(); t.blockedNowLocked() == nil {
				sent = append(sent, applying)
			} else {
				applying.Forget()
			}
		}
	})
	return awaitBriefly(call, sent)
}

// awaitBriefly waits for commands to several pages for up to applyTimeout. It returns the first refusal.
func awaitBriefly(ctx context.Context, commands []driver.Pending) (refusal error) {
	waiting, stop := context.WithTimeout(ctx, applyTimeout)
	defer stop()
	for _, command := range commands {
		select {
		case <-command.Done():
			if err := command.Err(); api.HasCode(err, api.CommandFailed) {
				refusal = cmp.Or(refusal, err)
			}
		case <-waiting.Done():
		}
		command.Forget()
	}
	return cmp.Or(context.Cause(ctx), refusal)
}

// CheckViewport refuses a size that no screen has.
func CheckViewport(size Size) error {
	if size.Width < 320 || size.Width > 3840 || size.Height < 320 || size.Height > 2160 {
		return api.Errorf(api.InvalidArgument, "a viewport must be 320 to 3840 pixels wide and 320 to 2160 high")
	}
	return nil
}

// checkSize is the wider limit of Playwright's methods, with which people also size small components.
func checkSize(size Size) error {
	const maxSide = 3840
	if min(size.Width, size.Height) < 1 || max(size.Width, size.Height) > maxSide {
		return api.Errorf(api.InvalidArgument, "a viewport is { width, height }, each 1 to %d whole pixels", maxSide)
	}
	return nil
}

// SetViewport resizes the tab. An agent's size lasts. A person's covers it until control changes, and
// a recording's until EndRecording, or until the agent sets another.
func (t *Tab) SetViewport(call Call, size Size) error {
	if err := CheckViewport(size); err != nil {
		return err
	}
	return t.SetAnyViewport(call, size)
}

// SetAnyViewport is SetViewport for any size that checkSize accepts.
func (t *Tab) SetAnyViewport(call Call, size Size) error {
	if err := checkSize(size); err != nil {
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

// SetExtraHeaders replaces the headers that the tab adds to its Partition's, in every request.
func (t *Tab) SetExtraHeaders(call Call, headers map[string]string) error {
	encoded, _ := json.Marshal(headers) // strings cannot fail
	if _, err := (OptionChanges{"extraHTTPHeaders": encoded}).Decode(t.context.options.Managed); err != nil {
		return err
	}
	return t.changeSettings(call, func(s *tabSettings) { s.extraHeaders = headers })
}

// MediaChanges has the emulated media type and features to change. An empty value restores the
// default, and nil leaves a value as it is.
type MediaChanges struct {
	Type          *string `json:"media"`
	ColorScheme   *string `json:"colorScheme"`
	ReducedMotion *string `json:"reducedMotion"`
	ForcedColors  *string `json:"forcedColors"`
	Contrast      *string `json:"contrast"`
}

func (changes MediaChanges) appliedTo(media driver.Media) driver.Media {
	return driver.Media{
		Type:          *cmp.Or(changes.Type, &media.Type),
		ColorScheme:   *cmp.Or(changes.ColorScheme, &media.ColorScheme),
		ReducedMotion: *cmp.Or(changes.ReducedMotion, &media.ReducedMotion),
		ForcedColors:  *cmp.Or(changes.ForcedColors, &media.ForcedColors),
		Contrast:      *cmp.Or(changes.Contrast, &media.Contrast),
	}
}

func checkMedia(media driver.Media) error {
	return cmp.Or(
		checkChoice("media", media.Type, "screen", "print"),
		checkChoice("colorScheme", media.ColorScheme, "dark", "light", "no-preference"),
		checkChoice("reducedMotion", media.ReducedMotion, "reduce", "no-preference"),
		checkChoice("forcedColors", media.ForcedColors, "active", "none"),
		checkChoice("contrast", media.Contrast, "more", "less", "custom", "no-preference"),
	)
}

// EmulateMedia changes what the page's CSS media queries match.
func (t *Tab) EmulateMedia(call Call, changes MediaChanges) error {
	if err := checkMedia(changes.appliedTo(driver.Media{})); err != nil {
		return err
	}
	return t.changeSettings(call, func(s *tabSettings) { s.media = changes.appliedTo(s.media) })
}
