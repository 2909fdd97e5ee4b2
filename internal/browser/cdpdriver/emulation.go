package cdpdriver

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
)

// This file has the commands that make a page believe that it is on another device, or in another place.

// These commands are deprecated, so cdproto lacks them. Their replacements need several calls each.
var (
	emulateNetworkConditions = protocol.Command[map[string]any, cdp.None]{Method: "Network.emulateNetworkConditions"}
	grantPermissions         = protocol.Command[map[string]any, cdp.None]{Method: "Browser.grantPermissions"}
)

func (t *target) sendViewport(size driver.Size, device driver.Device) driver.Pending {
	if size == (driver.Size{}) {
		return send(t, emulation.ClearDeviceMetricsOverride, cdp.None{})
	}
	screen := cmp.Or(device.Screen, size)
	params := emulation.SetDeviceMetricsOverrideParams{
		Width:             size.Width,
		Height:            size.Height,
		ScreenWidth:       screen.Width,
		ScreenHeight:      screen.Height,
		DeviceScaleFactor: cmp.Or(device.ScaleFactor, 1),
		Mobile:            device.IsMobile,
	}
	if device.IsMobile {
		params.ScreenOrientation = &emulation.ScreenOrientation{Type: "portraitPrimary"}
		if size.Width > size.Height {
			params.ScreenOrientation = &emulation.ScreenOrientation{Type: "landscapePrimary", Angle: 90}
		}
	}
	return send(t, emulation.SetDeviceMetricsOverride, params)
}

func (t *target) sendMedia(media driver.Media) driver.Pending {
	return send(t, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Media: media.Type,
		Features: []*emulation.MediaFeature{
			{Name: "prefers-color-scheme", Value: media.ColorScheme},
			{Name: "prefers-reduced-motion", Value: media.ReducedMotion},
			{Name: "forced-colors", Value: media.ForcedColors},
			{Name: "prefers-contrast", Value: media.Contrast},
		},
	})
}

func (t *target) sendGeolocation(place *driver.Geolocation) driver.Pending {
	if place == nil {
		return send(t, emulation.ClearGeolocationOverride, cdp.None{})
	}
	return send(t, emulation.SetGeolocationOverride, emulation.SetGeolocationOverrideParams{
		Latitude:  &place.Latitude,
		Longitude: &place.Longitude,
		Accuracy:  &place.Accuracy,
	})
}

func (t *target) sendNetworkConditions(conditions driver.NetworkConditions) driver.Pending {
	const bytesPerKilobit, noLimit = 125, -1
	return send(t, emulateNetworkConditions, map[string]any{
		"offline":            conditions.Offline,
		"latency":            conditions.LatencyMs,
		"downloadThroughput": cmp.Or(conditions.DownloadKbps*bytesPerKilobit, noLimit),
		"uploadThroughput":   cmp.Or(conditions.UploadKbps*bytesPerKilobit, noLimit),
	})
}

// platformPatterns find the system and its version in a user agent. The first that matches wins.
var platformPatterns = []struct {
	platform, architecture string
	pattern                *regexp.Regexp
}{
	{"Android", "arm", regexp.MustCompile(`Android ?([\d.]*)`)},
	{"iOS", "arm", regexp.MustCompile(`(?:iPhone|iPad; CPU) OS ([\d_]+)`)},
	{"macOS", "x86", regexp.MustCompile(`Mac OS X ([\d_.]+)`)},
	{"Windows", "x86", regexp.MustCompile(`Windows \D*([\d.]*)`)},
	{"Linux", "x86", regexp.MustCompile(`Linux()`)},
}

// clientHintsOf returns what navigator.userAgentData must say to agree with a user agent, or nil.
func clientHintsOf(userAgent string) *emulation.UserAgentMetadata {
	for _, candidate := range platformPatterns {
		if match := candidate.pattern.FindStringSubmatch(userAgent); match != nil {
			return &emulation.UserAgentMetadata{
				Platform:        candidate.platform,
				PlatformVersion: strings.ReplaceAll(match[1], "_", "."),
				Architecture:    candidate.architecture,
				Mobile:          strings.Contains(userAgent, "Mobile"),
			}
		}
	}
	return nil
}

// permissionTypes has CDP's name for each of driver.Permissions.
var permissionTypes = map[string][]string{
	"accelerometer":        {"sensors"},
	"ambient-light-sensor": {"sensors"},
	"background-sync":      {"backgroundSync"},
	"camera":               {"videoCapture"},
	"geolocation":          {"geolocation"},
	"gyroscope":            {"sensors"},
	"local-fonts":          {"localFonts"},
	"local-network-access": {"localNetworkAccess", "localNetwork", "loopbackNetwork"},
	"magnetometer":         {"sensors"},
	"microphone":           {"audioCapture"},
	"midi":                 {"midi"},
	"midi-sysex":           {"midiSysex"},
	"notifications":        {"notifications"},
	"payment-handler":      {"paymentHandler"},
	"screen-wake-lock":     {"wakeLockScreen"},
	"storage-access":       {"storageAccess"},
}

// SetPermissions implements driver.Context.
func (c *browserContext) SetPermissions(ctx context.Context, byOrigin map[string][]string) error {
	id, err := c.awaitID(ctx)
	if err != nil {
		return err
	}
	c.hasPermissions.Store(len(byOrigin) > 0)
	reset := cdpbrowser.ResetPermissionsParams{BrowserContextID: id}
	if _, err := callBrowser(ctx, c.browser, cdpbrowser.ResetPermissions, reset); err != nil {
		return err
	}
	for _, origin := range slices.Sorted(maps.Keys(byOrigin)) {
		// Chromium denies an origin all that its own list leaves out, so that list repeats the general one.
		types := []string{}
		for _, name := range slices.Concat(byOrigin[""], byOrigin[origin]) {
			types = append(types, permissionTypes[name]...)
		}
		params := map[string]any{"permissions": types}
		if origin != "" {
			params["origin"] = origin
		}
		if id != "" {
			params["browserContextId"] = id
		}
		if _, err := callBrowser(ctx, c.browser, grantPermissions, params); err != nil {
			return err
		}
	}
	return nil
}
