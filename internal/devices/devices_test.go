package devices

import (
	"strings"
	"testing"
)

func TestEveryDeviceIsComplete(t *testing.T) {
	if len(All()) == 0 {
		t.Fatal("there are no devices")
	}
	for name, device := range All() {
		if device.UserAgent == "" || device.Viewport.Width*device.Viewport.Height == 0 ||
			device.DeviceScaleFactor == 0 {
			t.Errorf("%s is not complete: %+v", name, device)
		}
	}
}

func TestFindIgnoresCaseAndSeparators(t *testing.T) {
	for written, name := range map[string]string{
		"Pixel 7":             "Pixel 7",
		"IPHONE-15-PRO":       "iPhone 15 Pro",
		"ipad_mini landscape": "iPad Mini landscape",
	} {
		if found, err := Find(written); err != nil || found != All()[name] {
			t.Errorf("%s: got %+v and %v", written, found, err)
		}
	}
}

func TestAnUnknownNameGetsSuggestions(t *testing.T) {
	for name, want := range map[string]string{
		"Pixel 7 Ultra": "There are Pixel 7,",
		"ipad":          "iPad Mini",
		"toaster":       "iPhone 15, Pixel 7,",
		"":              "iPhone 15, Pixel 7,",
	} {
		_, err := Find(name)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "landscape") {
			t.Errorf("%q: got %v, want %q", name, err, want)
		}
	}
}
