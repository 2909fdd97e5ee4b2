package browser

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/text/language"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
)

// ContextOptions are the options of Playwright's browser.newContext that can change while a Partition
// is open, with two more of wheelhouse's own. The zero value of each is the browser's default.
type ContextOptions struct {
	Viewport          Size    `json:"viewport"`
	Screen            Size    `json:"screen"`
	DeviceScaleFactor float64 `json:"deviceScaleFactor"`
	IsMobile          bool    `json:"isMobile"`
	HasTouch          bool    `json:"hasTouch"`

	UserAgent   string              `json:"userAgent"`
	Locale      string              `json:"locale"`
	TimezoneID  string              `json:"timezoneId"`
	Geolocation *driver.Geolocation `json:"geolocation"`
	Permissions []string            `json:"permissions"`

	ColorScheme   string `json:"colorScheme"`
	ReducedMotion string `json:"reducedMotion"`
	ForcedColors  string `json:"forcedColors"`
	Contrast      string `json:"contrast"`

	ExtraHTTPHeaders  map[string]string `json:"extraHTTPHeaders"`
	HTTPCredentials   []driver.Login    `json:"httpCredentials"`
	Offline           bool              `json:"offline"`
	JavaScriptEnabled *bool             `json:"javaScriptEnabled"`
	BypassCSP         bool              `json:"bypassCSP"`
	IgnoreHTTPSErrors bool              `json:"ignoreHTTPSErrors"`
	ServiceWorkers    string            `json:"serviceWorkers"`
	AcceptDownloads   *bool             `json:"acceptDownloads"`
	BaseURL           string            `json:"baseURL"`
	StrictSelectors   bool              `json:"strictSelectors"`

	CPUSlowdown float64      `json:"cpuSlowdown"`
	Network     networkSpeed `json:"network"`
}

// OptionChanges has the JSON of some ContextOptions, by name. A null gives an option its default.
type OptionChanges map[string]json.RawMessage

const (
	// maxOptionsBytes bounds the JSON of a Partition's options.
	maxOptionsBytes = 64 << 10
	maxCPUSlowdown  = 20
	maxScaleFactor  = 5
)

// A networkSpeed is given by its numbers, or by one of the names in networkPresets.
type networkSpeed driver.NetworkConditions

// networkPresets have the figures of the presets in Chrome's DevTools.
var networkPresets = map[string]networkSpeed{
	"offline": {Offline: true},
	"slow 3g": {LatencyMs: 2000, DownloadKbps: 400, UploadKbps: 400},
	"fast 3g": {LatencyMs: 562.5, DownloadKbps: 1440, UploadKbps: 675},
	"slow 4g": {LatencyMs: 562.5, DownloadKbps: 1440, UploadKbps: 675},
	"fast 4g": {LatencyMs: 165, DownloadKbps: 8100, UploadKbps: 1350},
}

func (s *networkSpeed) UnmarshalJSON(raw []byte) error {
	var name string
	isValid := false
	if json.Unmarshal(raw, &name) == nil {
		*s, isValid = networkPresets[strings.ToLower(strings.ReplaceAll(name, "-", " "))]
	} else {
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.DisallowUnknownFields()
		isValid = decoder.Decode((*driver.NetworkConditions)(s)) == nil &&
			min(s.LatencyMs, s.DownloadKbps, s.UploadKbps) >= 0
	}
	if !isValid && string(raw) != "null" {
		return errors.New("network must be 'Slow 3G', 'Fast 3G', 'Slow 4G', 'Fast 4G', 'offline', " +
			"or { latencyMs, downloadKbps, uploadKbps }")
	}
	return nil
}

// Decode returns the options, or says which of them is not valid.
func (changes OptionChanges) Decode(isManaged bool) (options ContextOptions, err error) {
	encoded, err := json.Marshal(changes)
	if len(encoded) > maxOptionsBytes {
		return options, api.Errorf(
			api.InvalidArgument,
			"a context's options can have at most %d KiB",
			maxOptionsBytes>>10,
		)
	}
	if err == nil {
		err = json.Unmarshal(encoded, &options)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be that %s", wrong.Field, wrong.Value)
	}
	if err == nil {
		err = cmp.Or(options.checkDevice(), options.checkPlace(), options.checkNetwork(), checkMedia(options.media()))
	}
	if err != nil {
		return options, api.AsError(err, api.InvalidArgument)
	}
	if isManaged {
		return options, options.checkManaged()
	}
	return options, nil
}

func (o ContextOptions) media() driver.Media {
	return driver.Media{
		ColorScheme:   o.ColorScheme,
		ReducedMotion: o.ReducedMotion,
		ForcedColors:  o.ForcedColors,
		Contrast:      o.Contrast,
	}
}

func (o ContextOptions) checkDevice() error {
	for _, size := range []Size{o.Viewport, o.Screen} {
		if err := checkSize(size); err != nil && size != (Size{}) {
			return err
		}
	}
	switch {
	case o.DeviceScaleFactor < 0 || o.DeviceScaleFactor > maxScaleFactor:
		return fmt.Errorf("deviceScaleFactor must be above 0 and at most %d", maxScaleFactor)
	case o.CPUSlowdown != 0 && (o.CPUSlowdown < 1 || o.CPUSlowdown > maxCPUSlowdown):
		return fmt.Errorf("cpuSlowdown must be 1 to %d", maxCPUSlowdown)
	case !httpguts.ValidHeaderFieldValue(o.UserAgent):
		return errors.New("userAgent must be one line of text")
	}
	return nil
}

func (o ContextOptions) checkPlace() error {
	if _, err := language.Parse(o.Locale); err != nil && o.Locale != "" {
		return fmt.Errorf("%.40q is not a locale. Give one such as 'de-DE' or 'en'", o.Locale)
	}
	if _, err := time.LoadLocation(o.TimezoneID); err != nil || o.TimezoneID == "Local" {
		return fmt.Errorf("%.40q is an invalid timezone ID. Give one such as 'Europe/Berlin' or 'UTC'", o.TimezoneID)
	}
	if at := o.Geolocation; at != nil &&
		(math.Abs(at.Latitude) > 90 || math.Abs(at.Longitude) > 180 || at.Accuracy < 0) {
		return errors.New(
			"geolocation takes a latitude from -90 to 90, a longitude from -180 to 180, and an accuracy from 0",
		)
	}
	return checkPermissions(o.Permissions)
}

func (o ContextOptions) checkNetwork() error {
	if o.BaseURL != "" && driver.OriginOf(o.BaseURL) == "" {
		return fmt.Errorf("baseURL must be a whole http or https address, not %.100q", o.BaseURL)
	}
	return cmp.Or(checkChoice("serviceWorkers", o.ServiceWorkers, "allow", "block"), checkHeaders(o.ExtraHTTPHeaders))
}

func checkHeaders(headers map[string]string) error {
	for name, value := range headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return api.Errorf(api.InvalidArgument,
				"the header %.60q is not valid: a name has no spaces or colons, and a value is one line", name)
		}
	}
	return nil
}

// checkChoice accepts one of the choices, or "" for the default.
func checkChoice(name, value string, choices ...string) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	return api.Errorf(
		api.InvalidArgument,
		"%s: expected one of (%s), not %.40q",
		name,
		strings.Join(choices, "|"),
		value,
	)
}

// checkManaged refuses the options that would change requests, or weaken the browser's own protections.
func (o ContextOptions) checkManaged() error {
	isSet := map[string]bool{
		"extraHTTPHeaders":  len(o.ExtraHTTPHeaders) > 0,
		"httpCredentials":   slices.ContainsFunc(o.HTTPCredentials, func(l driver.Login) bool { return !l.IsSecret }),
		"bypassCSP":         o.BypassCSP,
		"ignoreHTTPSErrors": o.IgnoreHTTPSErrors,
	}
	for _, name := range slices.Sorted(maps.Keys(isSet)) {
		if isSet[name] {
			return api.Errorf(api.CapabilityUnsupported, "the managed policy has no %s. Leave it out", name)
		}
	}
	return checkManagedPermissions(o.Permissions)
}

// setOptionsLocked replaces both sets of options or, if the result is not valid, neither.
func (p *Partition) setOptionsLocked(own, emulated OptionChanges) error {
	merged := OptionChanges{}
	maps.Copy(merged, own)
	maps.Copy(merged, emulated)
	options, err := merged.Decode(p.context.options.Managed)
	if err != nil {
		return err
	}
	if len(options.Permissions) > 0 && !p.context.Kind.IsOurs() {
		return errPermissionsNotOurs
	}
	p.own, p.emulated, p.options = own, emulated, options
	return nil
}

// SetOptions changes some options for as long as the Partition lasts.
func (p *Partition) SetOptions(call Call, changes OptionChanges) error {
	return p.changeOptions(call, func(own, emulated OptionChanges) {
		for name, value := range changes {
			own[name] = value
			delete(emulated, name)
		}
	})
}

// Emulate changes some options until it is called with nil, which undoes all of its changes.
func (p *Partition) Emulate(call Call, changes OptionChanges) error {
	return p.changeOptions(call, func(_, emulated OptionChanges) {
		if changes == nil {
			clear(emulated)
		}
		maps.Copy(emulated, changes)
	})
}

// changeOptions lets edit change copies of the two sets of options, and gives the result to the tabs.
func (p *Partition) changeOptions(call Call, edit func(own, emulated OptionChanges)) error {
	c := p.context
	var before, after ContextOptions
	var err error
	c.update(func() {
		own, emulated := OptionChanges{}, maps.Clone(p.emulated)
		maps.Copy(own, p.own)
		edit(own, emulated)
		before = p.options
		err = p.setOptionsLocked(own, emulated)
		after = p.options
		for _, t := range p.tabsLocked() {
			if after.Viewport != before.Viewport { // the newer choice of a size wins
				t.settings.ownViewport = Size{}
			}
		}
	})
	if err == nil && !slices.Equal(before.Permissions, after.Permissions) {
		err = p.sendPermissions(call)
	}
	if err != nil {
		return err
	}
	return p.applySettings(call)
}
