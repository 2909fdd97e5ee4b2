package browser

// Before a screenshot of an element or of the whole page, the page is made to load what it loads only
// when scrolled near. What the picture will still lack becomes a notice. See injected/lazy.ts and injected/picture.ts.

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chromedp/cdproto/page"

	"wheelhouse/internal/cdp"
)

const (
	// lazyLoadTime is how long a screenshot waits for lazy content, in all.
	lazyLoadTime = 5 * time.Second
	// lazyFetchTime is how long it waits for a script's request, which may be a poll that never ends.
	lazyFetchTime = time.Second
	// maxPictureFrames bounds the frames that one screenshot looks into.
	maxPictureFrames = 20
)

// A framing is where an element is in the viewport, and how much of it is drawn.
type framing struct {
	Number int `json:"number"`
	Whole  Box `json:"whole"`
	Shown  Box `json:"shown"`
	// Clipper describes the pane or frame that hides a part, if one does.
	Clipper string `json:"clipper"`
}

// An overflow is a pane that has more content than it shows.
type overflow struct {
	Pane  string `json:"pane"`
	Shown Size   `json:"shown"`
	Whole Size   `json:"whole"`
}

// A sweepReport is the outcome of scrolling the document over a region.
type sweepReport struct {
	// StoppedAt is how far down the sweep got, if that is short of the end.
	StoppedAt *int `json:"stoppedAt"`
	// Virtual is set if the page removes content that is scrolled away.
	Virtual bool `json:"virtual"`
}

// A loadReport is what one document's part of a picture lacks.
type loadReport struct {
	// Unloaded counts images and frames, and Example describes the first.
	Unloaded int       `json:"unloaded"`
	Example  string    `json:"example"`
	Overflow *overflow `json:"overflow"`
	Frames   []struct {
		Number int `json:"number"`
		// IsMain is set if the frame fills much of the picture.
		IsMain bool `json:"isMain"`
		// IsTiled is set if it will be captured in tiles.
		IsTiled bool `json:"isTiled"`
	} `json:"frames"`
}

// A preparation readies a tab for one screenshot, and collects what the picture will lack.
type preparation struct {
	tab *Tab
	// main is our execution context in the main frame.
	main *realm
	// budget is the time for lazy content, and then again for tiles.
	budget          time.Duration
	began, deadline time.Time
	// guardID names the page script's operations, so that disarming it stops their scrolling.
	guardID    int64
	framesLeft int
	// tiledFrames are the iframe elements whose content is waited for only once their tiles are in view.
	// The value is the IsMain of their loadReport.
	tiledFrames map[int]bool

	framed   framing
	sweep    sweepReport
	unloaded int
	example  string
	overflow *overflow
}

// preparedScreenshot takes a shot of an element or of the whole page. No action runs meanwhile, since it scrolls.
func (t *Tab) preparedScreenshot(ctx context.Context, shot Shot) (data []byte, err error) {
	q := Query{Label: "the page", Timeout: shot.Timeout}
	if shot.Element != nil {
		q = *shot.Element
	}
	budget := min(lazyLoadTime, limitOf(shot.Timeout, forever)/2)
	err = t.retryInput(ctx, q, "capture", func(ctx context.Context, s *spot, _ int) error {
		main, err := t.world(ctx, t.main)
		if err != nil {
			return err
		}
		p := &preparation{
			tab:         t,
			main:        main,
			budget:      budget,
			began:       time.Now(),
			deadline:    time.Now().Add(budget),
			guardID:     t.context.set.lastGuard.Add(1),
			framesLeft:  maxPictureFrames,
			tiledFrames: map[int]bool{},
		}
		// The page answers in order, so whatever the cell does next finds the page restored.
		defer func() { main.send("endPicture", nil).Forget() }()
		data, err = p.take(ctx, s, shot)
		return err
	})
	return data, err
}

// take loads what the shot will show, captures it, and says what it lacks.
func (p *preparation) take(ctx context.Context, s *spot, shot Shot) ([]byte, error) {
	region, err := p.measure(ctx, s, &shot)
	if err != nil {
		return nil, err
	}
	if err := p.sweepOver(ctx, region); err != nil {
		return nil, err
	}
	// Whatever loads may move an element, or make the document longer, so each step measures again.
	region, err = p.measure(ctx, s, &shot)
	if err != nil {
		return nil, err
	}
	subject := map[string]any{"region": region}
	if shot.Element != nil {
		subject = map[string]any{"number": p.framed.Number}
	}
	if err := p.awaitMedia(ctx, s.realm, subject, true); err != nil {
		return nil, err
	}
	region, err = p.measure(ctx, s, &shot)
	if err != nil {
		return nil, err
	}
	data, err := p.captureWithTiles(ctx, shot, region)
	if err == nil {
		p.notify()
	}
	return data, err
}

// measure returns the part of the document to capture. For an element, it sets the shot's clip.
func (p *preparation) measure(ctx context.Context, s *spot, shot *Shot) (region Box, err error) {
	if shot.Element != nil {
		p.framed, err = s.framePicture(ctx)
		if err != nil {
			return region, err
		}
		shot.Clip, shot.FullPage = new(p.framed.Shown), false
	}
	metrics, err := call(ctx, p.tab, p.tab.session, page.GetLayoutMetrics, cdp.None{})
	if err != nil {
		return region, err
	}
	region = shot.region(metrics)
	region.Width, region.Height = min(region.Width, maxSide), min(region.Height, maxSide)
	return region, nil
}

// framePicture scrolls to the spot's element, and measures it in the tab's viewport.
func (s *spot) framePicture(ctx context.Context) (framed framing, err error) {
	if err := s.do(ctx, "frameElementPicture", nil, &framed); err != nil {
		return framed, err
	}
	framed.Clipper = s.withRefs(framed.Clipper)
	err = s.climb(ctx, func(parent *realm, owner int) error {
		inner := framed.Clipper
		err := parent.run(ctx, "frameOuterPicture", map[string]any{"owner": owner, "framing": framed}, &framed)
		if inner == "" {
			framed.Clipper = parent.withRefs(framed.Clipper)
		}
		return err
	})
	return framed, err
}

// run runs an operation of injected/lazy.ts with the time that is left.
func (p *preparation) run(ctx context.Context, world *realm, op string, args map[string]any, result any) error {
	left := max(0, time.Until(p.deadline))
	args["budget"], args["guardId"] = left.Milliseconds(), p.guardID
	err := world.run(withPatience(ctx, left+patienceOf(ctx)), op, args, result)
	if err != nil {
		world.send("disarm", map[string]any{"guardId": p.guardID}).Forget()
	}
	return err
}

// sweepOver scrolls the main document over a region and back, and waits for the requests which that starts.
func (p *preparation) sweepOver(ctx context.Context, region Box) error {
	t := p.tab
	err := p.run(ctx, p.main, "sweep", map[string]any{"region": region, "maxHeight": maxSide}, &p.sweep)
	if err != nil {
		return err
	}
	swept := time.Now()
	_, err = t.context.poll(ctx, time.Until(p.deadline), func() bool {
		return t.blocked(true) != nil || !p.isFetchingLocked(swept)
	})
	return err
}

// isFetchingLocked reports whether a request that the sweep started is unfinished.
// That is the only sign of a background image, or of a section that a script fetches.
func (p *preparation) isFetchingLocked(swept time.Time) bool {
	for _, r := range slices.Backward(p.tab.network.history.items) {
		if r.began.Before(p.began) {
			break
		}
		isScripted := r.ResourceType == "fetch" || r.ResourceType == "xhr"
		isAwaited := r.ResourceType == "image" || isScripted && time.Since(swept) < lazyFetchTime
		if isAwaited && !r.ended && r.began.Before(swept.Add(lazyFetchTime)) {
			return true
		}
	}
	return false
}

// awaitMedia waits for the images of one document's part of the picture, and then for those of its frames.
// A pane that scrolls is worth a notice only in a document that is a main part of the picture.
func (p *preparation) awaitMedia(ctx context.Context, world *realm, subject map[string]any, isMain bool) error {
	var report loadReport
	if err := p.run(ctx, world, "awaitMedia", subject, &report); err != nil {
		return err
	}
	p.unloaded += report.Unloaded
	if p.example == "" {
		p.example = world.withRefs(report.Example)
	}
	if isMain && p.overflow == nil && report.Overflow != nil {
		p.overflow = report.Overflow
		p.overflow.Pane = world.withRefs(p.overflow.Pane)
	}
	for _, frame := range report.Frames {
		if p.framesLeft == 0 {
			break
		}
		p.framesLeft--
		if frame.IsTiled {
			p.tiledFrames[frame.Number] = frame.IsMain
			continue
		}
		brief := withPatience(ctx, framePatience)
		inner, err := world.frameWorld(brief, frame.Number)
		if err == nil {
			err = p.awaitMedia(brief, inner, map[string]any{}, isMain && frame.IsMain)
		}
		if err != nil { // a stuck frame does not cost the picture around it
			p.unloaded++
		}
	}
	return context.Cause(ctx)
}

// frameWorld returns our execution context in the frame of one of this document's iframe elements.
func (r *realm) frameWorld(ctx context.Context, owner int) (*realm, error) {
	f, err := r.childAt(ctx, owner)
	if err != nil {
		return nil, err
	}
	if f == nil {
		return nil, errNavigated
	}
	return r.tab.world(ctx, f)
}

// notify says what the picture will lack.
func (p *preparation) notify() {
	c := p.tab.context
	if p.framed.Clipper != "" {
		whole, shown := p.framed.Whole, p.framed.Shown
		c.notify("The screenshot holds only %.0f by %.0f of the element's %.0f by %.0f pixels, "+
			"starting at (%.0f, %.0f): %s clips the rest. Scroll that and capture again, or capture smaller elements.",
			shown.Width, shown.Height, whole.Width, whole.Height, shown.X-whole.X, shown.Y-whole.Y, p.framed.Clipper)
	}
	if p.sweep.Virtual {
		c.notify("The page draws only what is near the viewport, so the screenshot lacks the rest. " +
			"Scroll, and capture the viewport.")
	} else if p.sweep.StoppedAt != nil {
		c.notify("The screenshot may lack what the page loads on scrolling, from %d pixels down: "+
			"the page kept growing, or was too slow.", *p.sweep.StoppedAt)
	}
	if p.unloaded > 0 {
		example := ""
		if p.example != "" {
			example = fmt.Sprintf(", such as %s", p.example)
		}
		c.notify("The screenshot lacks %d of its images and frames, which did not load%s.", p.unloaded, example)
	}
	if o := p.overflow; o != nil {
		c.notify("The screenshot holds only %d by %d of the %d by %d pixels that scroll inside %s. "+
			"Scroll that and capture again.", o.Shown.Width, o.Shown.Height, o.Whole.Width, o.Whole.Height, o.Pane)
	}
}
