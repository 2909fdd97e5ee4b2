package video

import (
	"context"
	"fmt"
	"time"

	"wheelhouse/internal/browser"
	"wheelhouse/internal/browser/selector"
	"wheelhouse/internal/command"
)

const (
	// stepMs is the time between two steps of a movement.
	stepMs = 30
	// glideMs is how long the mouse takes to reach what it clicks or drags.
	glideMs = 200
)

// These are the commands that only a recording needs.
var (
	drawCursor = command.New(command.Spec{Name: "recording.cursor", Scope: command.TabScope},
		func(r *command.Request, at browser.Point) (command.None, error) {
			r.Tab.DrawCursor(r.Ctx, at)
			return command.None{}, nil
		})
	boxInView = command.New(command.Spec{Name: "recording.reach", Scope: command.TabScope, Effect: command.Input},
		func(r *command.Request, q browser.Query) (*browser.Box, error) {
			return r.Tab.BoundingBoxInView(r.Ctx, q)
		})
	scrollPosition = command.New(command.Spec{Name: "recording.scrollPosition", Scope: command.TabScope},
		func(r *command.Request, _ command.None) (browser.Point, error) { return r.Tab.ScrollPosition(r.Ctx) })
	awaitScrollEnd = command.New(command.Spec{Name: "recording.awaitScrollEnd", Scope: command.TabScope},
		func(r *command.Request, _ command.None) (command.None, error) {
			r.Tab.AwaitScrollEnd(r.Ctx)
			return command.None{}, nil
		})
)

// A performer turns a script's actions into commands, at a pace that a viewer can follow.
type performer struct {
	call        *command.Call
	tab         *browser.Tab
	showsCursor bool
}

// send runs a command on the performer's tab, and drops its result.
func send[P, R any](ctx context.Context, p performer, c *command.Typed[P, R], params P) error {
	_, err := c.Run(ctx, p.call, command.OnTab(p.tab), params)
	return err
}

func (p performer) performAll(ctx context.Context, actions []Action) error {
	for i, action := range actions {
		err := p.perform(ctx, action)
		if err == nil {
			err = sleep(ctx, action.DelayAfterMs)
		}
		if err != nil {
			return fmt.Errorf("action %d (%s): %w", i+1, action.Type, err)
		}
	}
	return nil
}

func (a Action) query() browser.Query {
	return browser.Query{Steps: []selector.Step{{Kind: selector.Unparsed, Value: a.Selector}}, Label: a.Selector}
}

func (a Action) point() browser.Point { return browser.Point{X: a.X, Y: a.Y} }

func (a Action) delta() browser.Point { return browser.Point{X: a.DeltaX, Y: a.DeltaY} }

func (p performer) perform(ctx context.Context, a Action) error {
	switch a.Type {
	case "wait":
		return sleep(ctx, a.DurationMs)
	case "waitFor":
		q := a.query()
		q.Timeout = new(float64(a.TimeoutMs))
		return send(ctx, p, command.WaitFor, command.WaitForParams{Query: q, State: a.State})
	case "type":
		typing := browser.KeyAction{Kind: "type", Text: a.Text}
		return send(ctx, p, command.Keys, command.KeysParams{Query: a.query(), Action: typing})
	case "scroll":
		return p.scroll(ctx, a.delta(), a.DurationMs)
	case "scrollTo":
		return p.scrollTo(ctx, a)
	case "wheel":
		return p.turnWheel(ctx, a)
	case "drag":
		return p.drag(ctx, a)
	case "click":
		return p.click(ctx, a)
	default: // move and hover
		if err := p.approach(ctx, a, a.DurationMs); err != nil || a.Selector == "" {
			return err
		}
		return send(ctx, p, command.Hover, command.PointerParams{Query: a.query()})
	}
}

// animate calls step with rising fractions, up to 1, over about that many milliseconds.
func animate(ctx context.Context, ms int, step func(fraction float64) error) error {
	began := time.Now()
	for {
		fraction := float64(time.Since(began)+milliseconds(stepMs)) / float64(milliseconds(ms))
		if fraction >= 1 {
			return step(1)
		}
		if err := step(fraction); err != nil {
			return err
		}
		if err := sleep(ctx, stepMs); err != nil {
			return err
		}
	}
}

func (p performer) glide(ctx context.Context, to browser.Point, ms int) error {
	from := p.tab.MousePosition()
	return animate(ctx, ms, func(fraction float64) error {
		at := browser.PointBetween(from, to, fraction)
		if p.showsCursor {
			if err := send(ctx, p, drawCursor, at); err != nil {
				return err
			}
		}
		return send(ctx, p, command.Mouse, browser.MouseAction{Kind: "move", Path: []browser.Point{at}})
	})
}

// approach glides to an action's point, or to the middle of its element.
func (p performer) approach(ctx context.Context, a Action, ms int) error {
	to := a.point()
	if a.Selector != "" {
		box, err := boxInView.Run(ctx, p.call, command.OnTab(p.tab), a.query())
		if err != nil {
			return err
		}
		if box != nil {
			to = browser.Point{X: box.X + box.Width/2, Y: box.Y + box.Height/2}
		}
	}
	return p.glide(ctx, to, ms)
}

func (p performer) click(ctx context.Context, a Action) error {
	if err := p.approach(ctx, a, glideMs); err != nil {
		return err
	}
	options := browser.PointerOptions{Button: a.Button}
	if a.DoubleClick {
		options.ClickCount = 2
	}
	if a.Selector != "" {
		return send(ctx, p, command.Click, command.PointerParams{Query: a.query(), Pointer: options})
	}
	click := browser.MouseAction{PointerOptions: options, Kind: "click", Path: []browser.Point{a.point()}}
	return send(ctx, p, command.Mouse, click)
}

func (p performer) drag(ctx context.Context, a Action) (err error) {
	if err := p.glide(ctx, a.Path[0], glideMs); err != nil {
		return err
	}
	defer func() {
		if err != nil { // a plain release would drop or click after the recording was cancelled
			p.tab.ReleaseInput()
		}
	}()
	if err := send(ctx, p, command.Mouse, browser.MouseAction{Kind: "down"}); err != nil {
		return err
	}
	for _, point := range a.Path[1:] {
		if err := p.glide(ctx, point, a.DurationMs/(len(a.Path)-1)); err != nil {
			return err
		}
	}
	return send(ctx, p, command.Mouse, browser.MouseAction{Kind: "up"})
}

func (p performer) turnWheel(ctx context.Context, a Action) error {
	for turn := range a.Times {
		if turn > 0 {
			if err := sleep(ctx, a.IntervalMs); err != nil {
				return err
			}
		}
		if err := send(ctx, p, command.Mouse, browser.MouseAction{Kind: "wheel", Delta: a.delta()}); err != nil {
			return err
		}
	}
	return nil
}

func (p performer) scroll(ctx context.Context, delta browser.Point, ms int) error {
	done := 0.0
	err := animate(ctx, ms, func(fraction float64) error {
		step := browser.PointBetween(browser.Point{}, delta, fraction-done)
		done = fraction
		return send(ctx, p, command.Mouse, browser.MouseAction{Kind: "wheel", Delta: step, SkipScrollWait: true})
	})
	if err != nil {
		return err
	}
	return send(ctx, p, awaitScrollEnd, command.None{})
}

// scrollTo brings an element to the middle of the viewport, or a point of the document to its corner.
func (p performer) scrollTo(ctx context.Context, a Action) error {
	target := command.OnTab(p.tab)
	if a.Selector == "" {
		now, err := scrollPosition.Run(ctx, p.call, target, command.None{})
		if err != nil {
			return err
		}
		return p.scroll(ctx, browser.Point{X: a.X - now.X, Y: a.Y - now.Y}, a.DurationMs)
	}

	element := command.QueryParams{Query: a.query()}
	box, err := command.BoundingBox.Run(ctx, p.call, target, element)
	if err != nil {
		return err
	}
	if box != nil {
		offCentre := box.Y + box.Height/2 - float64(p.tab.Info().Viewport.Height)/2
		if err := p.scroll(ctx, browser.Point{Y: offCentre}, a.DurationMs); err != nil {
			return err
		}
	}
	// The wheel does not reach an element inside a pane that scrolls by itself.
	return send(ctx, p, command.ScrollIntoView, element)
}
