// Package devices describes the phones, tablets and desktops that a page can be made to believe it is on.
//
//	phone, err := devices.Find("Pixel 7")
//
// The names and figures are those of Playwright's device list (Microsoft, Apache License 2.0).
// `make generate` reads them from the playwright-core package into devices.gen.json.
package devices

import (
	_ "embed"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"wheelhouse/internal/api"
)

//go:embed devices.gen.json
var encoded []byte

// maxSuggestions bounds the names in an error.
const maxSuggestions = 12

// A Size is in CSS pixels.
type Size struct {
	Width  int `json:"width"`
	Height int `json:"height"`
}

// A Device has some of the options of Playwright's browser.newContext.
type Device struct {
	UserAgent          string  `json:"userAgent"`
	Viewport           Size    `json:"viewport"`
	Screen             Size    `json:"screen,omitzero"`
	DeviceScaleFactor  float64 `json:"deviceScaleFactor"`
	IsMobile           bool    `json:"isMobile"`
	HasTouch           bool    `json:"hasTouch"`
	DefaultBrowserType string  `json:"defaultBrowserType"`
}

// All returns every device by its name. Callers must not change it.
var All = sync.OnceValue(func() (all map[string]Device) {
	if err := json.Unmarshal(encoded, &all); err != nil {
		panic("devices.gen.json is damaged; run make generate: " + err.Error())
	}
	return all
})

// Find ignores case, spaces and hyphens. Its error lists the devices that are most alike.
func Find(name string) (Device, error) {
	simplify := func(text string) string {
		return strings.NewReplacer(" ", "", "-", "", "_", "").Replace(strings.ToLower(text))
	}
	wanted := simplify(name)
	var similar []string
	longest := 3 // a shorter beginning in common says nothing
	for _, known := range slices.Sorted(maps.Keys(All())) {
		candidate, common := simplify(known), 0
		if candidate == wanted {
			return All()[known], nil
		}
		for common < min(len(wanted), len(candidate)) && wanted[common] == candidate[common] {
			common++
		}
		if common > longest {
			longest, similar = common, nil
		}
		if common == longest && !strings.HasSuffix(known, " landscape") {
			similar = append(similar, known)
		}
	}
	if similar == nil {
		similar = []string{"iPhone 15", "Pixel 7", "Galaxy S24", "iPad Mini", "Desktop Chrome"}
	}
	return Device{}, api.Errorf(api.InvalidArgument,
		"there is no device %.60q. There are %s and more. In a cell, Object.keys(devices) lists them all",
		name, strings.Join(similar[:min(len(similar), maxSuggestions)], ", "))
}
