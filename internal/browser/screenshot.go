package browser

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
)

const (
	// maxImageSide and maxImagePixels bound a screenshot to what a browser can draw and we can decode.
	maxImageSide   = 16_384
	maxImagePixels = 64 << 20
	// A capture that falls between two documents is tried again, this often and this long after.
	maxCaptureRetries = 10
	captureRetryDelay = 100 * time.Millisecond
	// maxPixelRatio is the largest devicePixelRatio that is believed.
	maxPixelRatio = 8
)

// ScreenshotOptions say what to capture.
type ScreenshotOptions struct {
	FullPage bool `json:"fullPage"`
	// Clip is in the viewport or, with FullPage, in the document.
	Clip *Box `json:"clip"`
	// Type is png or jpeg. Empty is png.
	Type           string `json:"type"`
	Quality        *int64 `json:"quality"`
	OmitBackground bool   `json:"omitBackground"`
	// Element, if set, is what to capture.
	Element *Query  `json:"element"`
	Timeout Timeout `json:"timeout"`
	// Scale is "device" for a pixel for each of an emulated device's. Otherwise there is one for each CSS pixel.
	Scale string `json:"scale"`
	ScreenshotStyling
	// Mask has the elements to cover with MaskColor.
	Mask      []Query `json:"mask"`
	MaskColor string  `json:"maskColor"`
}

// region returns the part of the document that the options ask for.
func (o ScreenshotOptions) region(layout driver.Layout) Box {
	switch {
	case o.Clip != nil && o.FullPage:
		return *o.Clip
	case o.Clip != nil:
		region := *o.Clip
		region.X += layout.Viewport.X
		region.Y += layout.Viewport.Y
		return region
	case o.FullPage:
		return layout.Document
	}
	return layout.Viewport
}

// Screenshot returns an image of the tab.
func (t *Tab) Screenshot(call Call, options ScreenshotOptions) ([]byte, error) {
	if !slices.Contains([]string{"", "png", "jpeg"}, options.Type) {
		return nil, api.Errorf(api.InvalidArgument, "a screenshot's type must be png or jpeg, not %.40q", options.Type)
	}
	err := cmp.Or(
		checkChoice("scale", options.Scale, "css", "device"),
		checkChoice("caret", options.Caret, "hide", "initial"),
		checkChoice("animations", options.Animations, "disabled", "allow"),
	)
	if err != nil {
		return nil, err
	}
	undo, err := t.styleForScreenshot(call, options)
	defer undo()
	if err != nil {
		return nil, err
	}
	if options.Element != nil || options.FullPage {
		return t.scrollAndCapture(call, options)
	}
	return t.capture(call, options)
}

// capture takes an image of the page as it is now. It ignores options.Element.
func (t *Tab) capture(call Call, options ScreenshotOptions) ([]byte, error) {
	capture := driver.CaptureOptions{Format: "png", Scale: 1, OmitBackground: options.OmitBackground}
	if options.Type == "jpeg" {
		capture.Format = "jpeg"
		capture.Quality = options.Quality
	}
	if options.FullPage || options.Clip != nil || t.followsWindow() || t.emulatedScale() != 1 {
		if err := t.setClip(call, options, &capture); err != nil {
			return nil, err
		}
	}
	timeout := defaultResponseTimeout
	if capture.BeyondViewport {
		timeout = driver.BrowserTimeout
	}
	call = call.withResponseTimeout(durationOr(options.Timeout, timeout))

	for retries := 0; ; retries++ {
		data, err := t.page.Capture(t.waiter(call), capture)
		isBetweenDocuments := errors.Is(err, driver.ErrNavigated) || api.HasCode(err, api.CommandFailed)
		if !isBetweenDocuments || retries == maxCaptureRetries {
			return data, err
		}
		if err := sleep(call, captureRetryDelay); err != nil {
			return nil, err
		}
	}
}

// setClip sets the part of the document to capture, and its scale.
func (t *Tab) setClip(call Call, options ScreenshotOptions, capture *driver.CaptureOptions) error {
	layout, err := t.page.Layout(t.waiter(call))
	if err != nil {
		return err
	}
	region := options.region(layout)
	if region.Width <= 0 || region.Height <= 0 {
		return api.Errorf(api.InvalidArgument,
			"there is nothing to capture: a clip needs x, y, and a width and height above 0")
	}
	scale := t.emulatedScale()
	if options.Scale != "device" {
		capture.Scale, scale = 1/scale, 1
	}
	maxSide := math.Floor(maxImageSide / scale)
	clip := Box{X: math.Floor(region.X), Y: math.Floor(region.Y), Width: min(math.Ceil(region.Width), maxSide)}
	clip.Height = min(math.Ceil(region.Height), maxSide, math.Floor(maxImagePixels/scale/scale/clip.Width))
	if clip.Height < region.Height || clip.Width < region.Width {
		t.Notify(call, "The screenshot holds only the first %g by %g of %g by %g pixels. "+
			"Capture the rest with { fullPage: true, clip }.", clip.Width, clip.Height, region.Width, region.Height)
	}
	capture.Clip = &clip
	if options.FullPage || options.Clip != nil {
		capture.BeyondViewport = !contains(layout.Viewport, clip)
	}

	// On a dense screen, the image is scaled down so that its pixels are those of the mouse's coordinates.
	if t.followsWindow() {
		ratio, err := t.page.PixelRatio(t.waiter(call))
		if err != nil {
			return err
		}
		if ratio > 1 && ratio <= maxPixelRatio {
			capture.Scale = 1 / ratio
		}
	}
	return nil
}

// emulatedScale returns the pixels of an emulated device for each CSS pixel.
func (t *Tab) emulatedScale() float64 {
	return locked(t.context, func() float64 { return cmp.Or(t.partition.options.DeviceScaleFactor, 1) })
}

func contains(outer, inner Box) bool {
	return inner.X >= outer.X && inner.Y >= outer.Y &&
		inner.X+inner.Width <= outer.X+outer.Width && inner.Y+inner.Height <= outer.Y+outer.Height
}

// wholePixelsAround returns the smallest box of whole pixels that holds a box, apart from rounding errors.
func wholePixelsAround(box Box) Box {
	const tolerance = 0.001
	left, top := math.Floor(box.X+tolerance), math.Floor(box.Y+tolerance)
	right, bottom := math.Ceil(box.X+box.Width-tolerance), math.Ceil(box.Y+box.Height-tolerance)
	return Box{X: left, Y: top, Width: right - left, Height: bottom - top}
}
