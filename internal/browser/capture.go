package browser

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cdp"
)

// maxSide and maxPixels bound a screenshot, to what Chromium can draw and we can decode.
const (
	maxSide   = 16_384
	maxPixels = 64 << 20
	// redrawEvery is how long a capture waits before it asks for another frame.
	redrawEvery = 100 * time.Millisecond
)

// A Shot says what to capture.
type Shot struct {
	FullPage bool `json:"fullPage"`
	// Clip is in the viewport, or with FullPage in the document.
	Clip *Box `json:"clip"`
	// Type is png or jpeg. Empty is png.
	Type           string `json:"type"`
	Quality        *int64 `json:"quality"`
	OmitBackground bool   `json:"omitBackground"`
	// Element, if set, is what to capture.
	Element *Query  `json:"element"`
	Timeout Timeout `json:"timeout"`
}

// Screenshot returns a picture of the tab.
func (t *Tab) Screenshot(ctx context.Context, shot Shot) ([]byte, error) {
	if !slices.Contains([]string{"", "png", "jpeg"}, shot.Type) {
		return nil, api.Errorf(api.InvalidArgument, "a screenshot's type must be png or jpeg, not %.40q", shot.Type)
	}
	if shot.Element != nil || shot.FullPage {
		return t.preparedScreenshot(ctx, shot)
	}
	return t.shoot(ctx, shot)
}

// shoot captures the page as it is now. It takes no notice of the shot's Element.
func (t *Tab) shoot(ctx context.Context, shot Shot) ([]byte, error) {
	params := page.CaptureScreenshotParams{Format: "png", OptimizeForSpeed: new(true)}
	if shot.Type == "jpeg" {
		params.Format, params.Quality = "jpeg", shot.Quality
	}
	if shot.FullPage || shot.Clip != nil || locked(t.context, func() bool { return t.natural }) {
		if err := t.frameShot(ctx, shot, &params); err != nil {
			return nil, err
		}
	}
	if shot.OmitBackground {
		transparent := cdp.Untyped(emulation.SetDefaultBackgroundColorOverride)
		cdp.Send(
			t.session,
			transparent,
			map[string]any{"color": map[string]int{"r": 0, "g": 0, "b": 0, "a": 0}},
		).Forget()
		defer func() { cdp.Send(t.session, transparent, map[string]any{}).Forget() }()
	}
	patience := pagePatience
	if params.CaptureBeyondViewport != nil {
		patience = browserPatience
	}
	ctx = withPatience(ctx, limitOf(shot.Timeout, patience))
	for try := 0; ; try++ {
		got, err := t.capture(ctx, params)
		// Between two documents there is nothing to capture.
		if try == 10 || !errors.Is(err, errNavigated) && !api.HasCode(err, api.CommandFailed) {
			return got.Data, err
		}
		if err := sleep(ctx, 4*recheck); err != nil {
			return nil, err
		}
	}
}

// capture asks Chromium for a picture. In a tab that is behind another, it may wait for a frame that a still page never draws.
func (t *Tab) capture(ctx context.Context, params page.CaptureScreenshotParams) (page.CaptureScreenshotResult, error) {
	if c := t.context; c.Kind != Headless {
		waiting, done := context.WithCancel(ctx)
		defer done()
		c.tasks.Go(func() {
			for sleep(waiting, redrawEvery) == nil {
				c.update(t.redraw)
			}
		})
	}
	return call(ctx, t, t.session, page.CaptureScreenshot, params)
}

// region returns the part of the document that the shot asks for.
func (shot Shot) region(metrics page.GetLayoutMetricsResult) Box {
	view := metrics.CSSVisualViewport
	switch {
	case shot.Clip != nil && shot.FullPage:
		return *shot.Clip
	case shot.Clip != nil:
		return Box{shot.Clip.X + view.PageX, shot.Clip.Y + view.PageY, shot.Clip.Width, shot.Clip.Height}
	case shot.FullPage:
		return Box{Width: metrics.CSSContentSize.Width, Height: metrics.CSSContentSize.Height}
	}
	return Box{view.PageX, view.PageY, view.ClientWidth, view.ClientHeight}
}

// frameShot sets the part of the document to capture.
func (t *Tab) frameShot(ctx context.Context, shot Shot, params *page.CaptureScreenshotParams) error {
	metrics, err := call(ctx, t, t.session, page.GetLayoutMetrics, cdp.None{})
	if err != nil {
		return err
	}
	view := metrics.CSSVisualViewport
	box := shot.region(metrics)
	if box.Width <= 0 || box.Height <= 0 {
		return api.Errorf(
			api.InvalidArgument,
			"there is nothing to capture: a clip needs x, y, and a width and height above 0",
		)
	}
	clip := &page.Viewport{
		X:     math.Floor(box.X),
		Y:     math.Floor(box.Y),
		Width: min(math.Ceil(box.Width), maxSide),
		Scale: 1,
	}
	clip.Height = min(math.Ceil(box.Height), maxSide, math.Floor(maxPixels/clip.Width))
	if clip.Height < box.Height || clip.Width < box.Width {
		t.context.notify(
			"The screenshot holds only the first %g by %g of %g by %g pixels. "+
				"Capture the rest with { fullPage: true, clip }.",
			clip.Width,
			clip.Height,
			box.Width,
			box.Height,
		)
	}
	params.Clip = clip
	if locked(
		t.context,
		func() bool { return t.natural },
	) { // so that its pixels are those of the coordinates, on a dense screen too
		ratio, err := call(ctx, t, t.session, runtime.Evaluate, runtime.EvaluateParams{Expression: "devicePixelRatio"})
		if err != nil {
			return err
		}
		if density, _ := strconv.ParseFloat(string(ratio.Result.Value), 64); density > 1 && density <= 8 {
			clip.Scale = 1 / density
		}
	}
	if !shot.FullPage && shot.Clip == nil {
		return nil
	}
	if clip.X < view.PageX || clip.Y < view.PageY || clip.X+clip.Width > view.PageX+view.ClientWidth ||
		clip.Y+clip.Height > view.PageY+view.ClientHeight {
		params.CaptureBeyondViewport = new(true)
	}
	return nil
}

// PDF prints the tab.
func (t *Tab) PDF(ctx context.Context, params page.PrintToPDFParams) ([]byte, error) {
	params.TransferMode = ""
	got, err := call(withPatience(ctx, waitTimeout), t, t.session, page.PrintToPDF, params)
	return got.Data, err
}
