package browser

import (
	"context"
	"slices"
	"time"

	"wheelhouse/internal/browser/injected"
)

// A page may load its images only when they are scrolled near. So before a screenshot of an element or
// of the whole page, this file scrolls over the region and waits for what loads. A notice says what the
// image will still lack. See injected/lazy-loading.ts and injected/screenshot.ts.

const (
	// lazyLoadTimeout is how long a screenshot waits for lazy content, in all.
	lazyLoadTimeout = 5 * time.Second
	// lazyFetchTimeout is how long it waits for a script's request, which may be a poll that never ends.
	lazyFetchTimeout = time.Second
	// maxScreenshotFrames bounds the iframes that one screenshot looks into.
	maxScreenshotFrames = 20
)

// An elementFraming says where an element is in the viewport, and how much of it is drawn.
type elementFraming struct {
	Number int `json:"number"`
	Whole  Box `json:"whole"`
	Shown  Box `json:"shown"`
	// Clipper describes the innermost pane or iframe that hides a part, if one does.
	Clipper string `json:"clipper"`
}

type outerFramingParams struct {
	iframeParams
	Framing elementFraming `json:"framing"`
}

// lazyLimits are the parameters of every operation that scrolls, or waits for lazy content.
type lazyLimits struct {
	// BudgetMs is how long the operation may take.
	BudgetMs int64 `json:"budgetMs"`
	// GuardID is an id whose disarming ends the operation, as at a takeover.
	GuardID int64 `json:"guardId"`
}

type sweepParams struct {
	lazyLimits
	Region    Box `json:"region"`
	MaxHeight int `json:"maxHeight"`
}

// A sweepReport is the outcome of scrolling the document over a region.
type sweepReport struct {
	// StoppedAt is how far down the sweep got, if that is short of the region's end.
	StoppedAt *int `json:"stoppedAt,omitzero"`
	// Virtual is set if the page removes content that is scrolled away.
	Virtual bool `json:"virtual,omitzero"`
}

// awaitMediaParams name a document's part of the image: an element, a region, or else its viewport.
type awaitMediaParams struct {
	lazyLimits
	Number int  `json:"number"`
	Region *Box `json:"region"`
}

// A mediaReport says what one document's part of an image lacks.
type mediaReport struct {
	// Unloaded counts images and iframes, and Example describes the first of them.
	Unloaded int              `json:"unloaded"`
	Example  string           `json:"example,omitzero"`
	Overflow *overflowingPane `json:"overflow,omitzero"`
	Frames   []iframeInImage  `json:"frames"`
}

// An overflowingPane has more content than it shows.
type overflowingPane struct {
	Description string `json:"description"`
	Shown       Size   `json:"shown"`
	Whole       Size   `json:"whole"`
}

type iframeInImage struct {
	Number int `json:"number"`
	// IsMain is set if the iframe fills much of the image.
	IsMain bool `json:"isMain"`
	// IsTiled is set if it will be captured in tiles.
	IsTiled bool `json:"isTiled"`
}

var (
	// opElementBounds scrolls to an element and measures it. opBoundsInParent converts those bounds from an
	// iframe to the document around it.
	opElementBounds  = injected.NewElementOp[injected.None, elementFraming]("elementBounds")
	opBoundsInParent = injected.NewOp[outerFramingParams, elementFraming]("boundsInParent")
	opSweep          = injected.NewOp[sweepParams, sweepReport]("sweep")
	opAwaitMedia     = injected.NewOp[awaitMediaParams, mediaReport]("awaitMedia")
	// opEndScreenshot undoes the scrolling.
	opEndScreenshot = injected.NewOp[injected.None, injected.None]("endScreenshot")
)

// A scrollingCapture is one attempt at a screenshot of an element or of the whole page.
type scrollingCapture struct {
	tab     *Tab
	locator *resolvedLocator
	options ScreenshotOptions
	// main is the injected script's context in the main frame.
	main *executionContext
	// budget is the time for lazy content, and then again for tiles.
	budget          time.Duration
	began, deadline time.Time
	guardID         int64
	framesRead      int
	// tiledFrames has the iframes whose content is waited for only once their tiles are in view.
	tiledFrames map[int]iframeInImage

	// These say what the image will lack.
	framing  elementFraming
	sweep    sweepReport
	unloaded int
	example  string
	overflow *overflowingPane
}

// scrollAndCapture holds the input mutex, because an action would be upset by its scrolling.
func (t *Tab) scrollAndCapture(call Call, options ScreenshotOptions) (data []byte, err error) {
	q := Query{Label: "the page", Timeout: options.Timeout}
	if options.Element != nil {
		q = *options.Element
	}
	budget := min(lazyLoadTimeout, durationOr(options.Timeout, noLimit)/2)
	err = t.retryInput(call, q, "capture", func(call Call, l *resolvedLocator) error {
		main, err := t.isolatedContext(call, t.main)
		if err != nil {
			return err
		}
		// The page runs commands in order, so whatever the cell does next finds it restored.
		defer sendWithoutWaiting(main, opEndScreenshot, injected.None{})
		capture := &scrollingCapture{
			tab:         t,
			locator:     l,
			options:     options,
			main:        main,
			budget:      budget,
			began:       time.Now(),
			deadline:    time.Now().Add(budget),
			guardID:     t.context.set.lastGuard.Add(1),
			tiledFrames: map[int]iframeInImage{},
		}
		data, err = capture.run(call)
		return err
	})
	return data, err
}

// run measures again after each step, because whatever loads may move an element or lengthen the page.
func (s *scrollingCapture) run(call Call) ([]byte, error) {
	region, err := s.measure(call)
	if err != nil {
		return nil, err
	}
	if err := s.sweepOver(call, region); err != nil {
		return nil, err
	}

	region, err = s.measure(call)
	if err != nil {
		return nil, err
	}
	part := awaitMediaParams{Region: &region}
	if s.options.Element != nil {
		part = awaitMediaParams{Number: s.framing.Number}
	}
	if err := s.awaitMedia(call, s.locator.executionContext, part, true); err != nil {
		return nil, err
	}

	region, err = s.measure(call)
	if err != nil {
		return nil, err
	}
	data, err := s.captureWithTiles(call, region)
	if err == nil {
		s.notifyOfGaps(call)
	}
	return data, err
}

// measure returns the part of the document to capture. For an element, it also sets the options' clip.
func (s *scrollingCapture) measure(call Call) (Box, error) {
	if s.options.Element != nil {
		if err := s.measureElement(call); err != nil {
			return Box{}, err
		}
		s.options.Clip = new(wholePixelsAround(s.framing.Shown))
		s.options.FullPage = false
	}
	layout, err := s.tab.page.Layout(s.tab.waiter(call))
	region := s.options.region(layout)
	region.Width = min(region.Width, maxImageSide)
	region.Height = min(region.Height, maxImageSide)
	return region, err
}

// measureElement scrolls to the element, and measures it in the tab's viewport.
func (s *scrollingCapture) measureElement(call Call) (err error) {
	s.framing, err = runOn(call, s.locator, opElementBounds, injected.None{})
	if err != nil {
		return err
	}
	s.framing.Clipper = s.locator.withRefs(s.framing.Clipper)
	iframes, err := s.locator.enclosingIframes(call)
	for _, iframe := range iframes {
		s.framing, err = run(call, iframe.context, opBoundsInParent, outerFramingParams{
			iframeParams{iframe.number},
			s.framing,
		})
		if err != nil {
			return err
		}
		s.framing.Clipper = iframe.context.withRefs(s.framing.Clipper)
	}
	return err
}

// limits returns the time that is left, and a call that gives the page that much longer to answer.
func (s *scrollingCapture) limits(call Call) (Call, lazyLimits) {
	left := max(0, time.Until(s.deadline))
	return call.withResponseTimeout(call.responseTimeout + left), lazyLimits{left.Milliseconds(), s.guardID}
}

// sweepOver scrolls the main document over a region and back, and waits for the requests that this starts.
func (s *scrollingCapture) sweepOver(call Call, region Box) (err error) {
	t := s.tab
	slowCall, limits := s.limits(call)
	s.sweep, err = run(slowCall, s.main, opSweep, sweepParams{limits, region, maxImageSide})
	if err != nil {
		sendWithoutWaiting(s.main, opDisarm, guardParams{s.guardID})
		return err
	}
	swept := time.Now()
	_, err = t.context.pollUntil(call, time.Until(s.deadline), func() bool {
		return t.blockedNowLocked() != nil || !s.isFetchingLocked(swept)
	})
	return err
}

// isFetchingLocked reports whether a request that the sweep started is unfinished. That is the only sign
// of a background image, or of a section that a script fetches.
func (s *scrollingCapture) isFetchingLocked(swept time.Time) bool {
	for _, r := range slices.Backward(s.tab.network.history.items) {
		if r.began.Before(s.began) {
			break
		}
		isAwaited := r.ResourceType == "image" || r.isFetch() && time.Since(swept) < lazyFetchTimeout
		if isAwaited && !r.hasEnded && r.began.Before(swept.Add(lazyFetchTimeout)) {
			return true
		}
	}
	return false
}

// awaitMedia waits for the images in one document's part of the screenshot, and then for those in its
// iframes. A pane that scrolls is worth a notice only in a document that fills much of the screenshot.
func (s *scrollingCapture) awaitMedia(call Call, ec *executionContext, part awaitMediaParams, isMain bool) error {
	slowCall, limits := s.limits(call)
	part.lazyLimits = limits
	report, err := run(slowCall, ec, opAwaitMedia, part)
	if err != nil {
		sendWithoutWaiting(ec, opDisarm, guardParams{s.guardID})
		return err
	}
	s.unloaded += report.Unloaded
	if s.example == "" {
		s.example = ec.withRefs(report.Example)
	}
	if isMain && s.overflow == nil && report.Overflow != nil {
		s.overflow = report.Overflow
		s.overflow.Description = ec.withRefs(s.overflow.Description)
	}

	briefly := call.withResponseTimeout(iframeTimeout)
	for _, iframe := range report.Frames {
		if s.framesRead == maxScreenshotFrames {
			break
		}
		s.framesRead++
		if iframe.IsTiled {
			s.tiledFrames[iframe.Number] = iframe
			continue
		}
		inner, err := ec.contextInside(briefly, iframe.Number)
		if err == nil {
			err = s.awaitMedia(briefly, inner, awaitMediaParams{}, isMain && iframe.IsMain)
		}
		if err != nil { // a stuck frame does not cost the image around it
			s.unloaded++
		}
	}
	return context.Cause(call)
}

// notifyOfGaps says what the image lacks.
func (s *scrollingCapture) notifyOfGaps(call Call) {
	t := s.tab
	if s.framing.Clipper != "" {
		whole, shown := s.framing.Whole, s.framing.Shown
		t.Notify(call, "The screenshot holds only %.0f by %.0f of the element's %.0f by %.0f pixels, "+
			"starting at (%.0f, %.0f): %s clips the rest. Scroll that and capture again, or capture smaller elements.",
			shown.Width, shown.Height, whole.Width, whole.Height, shown.X-whole.X, shown.Y-whole.Y, s.framing.Clipper)
	}
	if s.sweep.Virtual {
		t.Notify(call, "The page draws only what is near the viewport, so the screenshot lacks the rest. "+
			"Scroll, and capture the viewport.")
	} else if s.sweep.StoppedAt != nil {
		t.Notify(call, "The screenshot may lack what the page loads on scrolling, from %d pixels down: "+
			"the page kept growing, or was too slow.", *s.sweep.StoppedAt)
	}
	if s.unloaded > 0 {
		example := ""
		if s.example != "" {
			example = ", such as " + s.example
		}
		t.Notify(call, "The screenshot lacks %d of its images and frames, which did not load%s.", s.unloaded, example)
	}
	if pane := s.overflow; pane != nil {
		t.Notify(call, "The screenshot holds only %d by %d of the %d by %d pixels that scroll inside %s. "+
			"Scroll that and capture again.",
			pane.Shown.Width, pane.Shown.Height, pane.Whole.Width, pane.Whole.Height, pane.Description)
	}
}
