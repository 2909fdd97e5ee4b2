package browser

import (
	"context"
	"fmt"
	"time"

	"github.com/chromedp/cdproto/page"

	"wheelhouse/internal/browser/selector"
	"wheelhouse/internal/cdp"
	"wheelhouse/internal/video"
)

const (
	// stepTime is the pace of a movement that takes time.
	stepTime = 30 * time.Millisecond
	// defaultGlide is how long the pointer takes to reach what it acts on.
	defaultGlide = 200
)

// A performer plays a recording's actions, at a pace that a viewer can follow.
type performer struct {
	tab        *Tab
	showCursor bool
}

func (p *performer) perform(ctx context.Context, actions []video.Action) error {
	for i, a := range actions {
		err := p.one(ctx, a)
		if err == nil {
			err = sleep(ctx, time.Duration(a.DelayAfterMs)*time.Millisecond)
		}
		if err != nil {
			return fmt.Errorf("action %d (%s): %w", i+1, a.Type, err)
		}
	}
	return nil
}

func (p *performer) one(ctx context.Context, a video.Action) error {
	t := p.tab
	q := Query{Steps: []selector.Step{{Kind: selector.Unparsed, Value: a.Selector}}, Label: a.Selector}
	delta := Point{a.DeltaX, a.DeltaY}
	switch a.Type {
	case "wait":
		return sleep(ctx, time.Duration(a.DurationMs)*time.Millisecond)
	case "waitFor":
		q.Timeout = new(float64(a.TimeoutMs))
		_, err := t.WaitFor(ctx, q, a.State)
		return err
	case "type":
		return t.Keys(ctx, q, KeyAction{Kind: "type", Text: a.Text})
	case "scroll":
		return p.scroll(ctx, delta, a.DurationMs)
	case "scrollTo":
		return p.scrollTo(ctx, q, a)
	case "wheel":
		return p.wheel(ctx, delta, a)
	case "drag":
		return p.drag(ctx, a)
	case "click":
		return p.click(ctx, q, a)
	}
	if err := p.approach(ctx, q, a, a.DurationMs); err != nil || a.Selector == "" {
		return err
	}
	return t.Hover(ctx, q, Pointer{})
}

// over calls step with rising parts of the way, up to 1, in about that many milliseconds.
func over(ctx context.Context, ms int, step func(part float64) error) error {
	duration := time.Duration(ms) * time.Millisecond
	for began := time.Now(); time.Since(began)+stepTime < duration; {
		if err := step(float64(time.Since(began)+stepTime) / float64(duration)); err != nil {
			return err
		}
		if err := sleep(ctx, stepTime); err != nil {
			return err
		}
	}
	return step(1)
}

func (p *performer) glide(ctx context.Context, to Point, ms int) error {
	from := locked(p.tab.context, func() Point { return p.tab.input.at })
	return over(ctx, ms, func(part float64) error {
		at := Point{from.X + (to.X-from.X)*part, from.Y + (to.Y-from.Y)*part}
		p.drawCursor(ctx, &at)
		return p.tab.Mouse(ctx, MouseAction{Kind: "move", Path: []Point{at}})
	})
}

func (p *performer) drawCursor(ctx context.Context, at *Point) {
	if !p.showCursor {
		return
	}
	if world, err := p.tab.world(ctx, p.tab.main); err == nil {
		_ = world.run(ctx, "cursor", map[string]any{"at": at}, nil) // a frame without it is no failure
	}
}

// approach glides to an action's point, or to the middle of its element.
func (p *performer) approach(ctx context.Context, q Query, a video.Action, ms int) error {
	to := Point{a.X, a.Y}
	if a.Selector != "" {
		err := p.tab.retry(ctx, q, "reach", func(ctx context.Context, s *spot, _ int) error {
			box, err := s.box(ctx, true)
			if box != nil {
				to = Point{box.X + box.Width/2, box.Y + box.Height/2}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return p.glide(ctx, to, ms)
}

func (p *performer) click(ctx context.Context, q Query, a video.Action) error {
	if err := p.approach(ctx, q, a, defaultGlide); err != nil {
		return err
	}
	pointer := Pointer{Button: a.Button}
	if a.DoubleClick {
		pointer.ClickCount = 2
	}
	if a.Selector != "" {
		return p.tab.Click(ctx, q, pointer)
	}
	return p.tab.Mouse(ctx, MouseAction{Pointer: pointer, Kind: "click", Path: []Point{{a.X, a.Y}}})
}

func (p *performer) drag(ctx context.Context, a video.Action) error {
	err := p.glide(ctx, Point(a.Path[0]), defaultGlide)
	if err == nil {
		err = p.tab.Mouse(ctx, MouseAction{Kind: "down"})
	}
	if err != nil {
		return err
	}
	for _, point := range a.Path[1:] {
		if err == nil {
			err = p.glide(ctx, Point(point), a.DurationMs/(len(a.Path)-1))
		}
	}
	if err == nil {
		err = p.tab.Mouse(ctx, MouseAction{Kind: "up"})
	}
	if err != nil { // a plain release would drop or click after the recording was cancelled
		p.tab.context.update(p.tab.letGo)
	}
	return err
}

func (p *performer) wheel(ctx context.Context, delta Point, a video.Action) (err error) {
	for i := 0; i < a.Times && err == nil; i++ {
		if err = p.tab.Mouse(ctx, MouseAction{Kind: "wheel", Delta: delta}); err == nil && i+1 < a.Times {
			err = sleep(ctx, time.Duration(a.IntervalMs)*time.Millisecond)
		}
	}
	return err
}

func (p *performer) scroll(ctx context.Context, delta Point, ms int) error {
	done := 0.0
	err := over(ctx, ms, func(part float64) error {
		step := Point{delta.X * (part - done), delta.Y * (part - done)}
		done = part
		return p.tab.play(ctx, func(g *gesture) { g.wheel(step) })
	})
	p.tab.awaitScroll(ctx)
	return err
}

// scrollTo brings an element to the middle of the viewport, or a point of the document to its corner.
func (p *performer) scrollTo(ctx context.Context, q Query, a video.Action) error {
	t := p.tab
	if a.Selector == "" {
		metrics, err := call(ctx, t, t.session, page.GetLayoutMetrics, cdp.None{})
		if err != nil {
			return err
		}
		view := metrics.CSSVisualViewport
		return p.scroll(ctx, Point{a.X - view.PageX, a.Y - view.PageY}, a.DurationMs)
	}
	box, err := t.BoundingBox(ctx, q)
	if err == nil && box != nil {
		err = p.scroll(ctx, Point{Y: box.Y + box.Height/2 - float64(t.Info().Viewport.Height)/2}, a.DurationMs)
	}
	if err == nil { // the wheel does not reach one inside a scroller of its own
		_, err = t.Change(ctx, q, "reveal", nil)
	}
	return err
}
