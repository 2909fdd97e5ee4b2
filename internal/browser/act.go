package browser

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/chromedp/cdproto/runtime"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cdp"
)

// The page script arms a guard before real input is sent. The guard sees the
// first event, reports whether it is going to the intended element, and if not
// swallows all of it, so that the action can safely be tried again.
const (
	verdictHit  = "hit"
	verdictMiss = "miss:" // followed by what got the event
	// verdictSlipped replaces a hit if the element moved away before the button was released.
	verdictSlipped = "slipped"
)

// An aim is where to send input, and the documents whose guards await it.
type aim struct {
	Point
	// Target describes the element.
	Target string `json:"target"`
	// Guarded is false where no guard can run, as in a frame with scripts turned off.
	Guarded bool `json:"guarded"`
	// Cover describes what a forced action will land on instead.
	Cover string `json:"cover"`
	// Concealed says why the element cannot be reached yet. The point is then where to hover to reveal it.
	Concealed string `json:"concealed"`
	// Number is the element's.
	Number int `json:"number"`
	// Editor is set if the element is an editor that is about to be filled.
	Editor *editorState `json:"editor"`

	// guardID names the guards. Once an id has been disarmed, the page arms no guard that has it.
	guardID int64
	worlds  []*realm // the element's first
	// afterInput, if set, sends what is to travel with the disarming.
	afterInput func()
}

// arm runs an operation that checks the spot's element and arms its guard.
func (s *spot) arm(ctx context.Context, op string, args map[string]any) (*aim, error) {
	a := &aim{guardID: s.tab.context.set.lastGuard.Add(1), worlds: []*realm{s.realm}}
	args["guardId"] = a.guardID
	s.tab.context.update(func() { s.verdict = "" })
	err := s.do(ctx, op, args, a)
	s.guarded = a.Guarded
	if _, answered := errors.AsType[*obstacle](err); err != nil && !answered {
		a.abandon()
	}
	return a, err
}

// A disarming is a request to disarm guards that has been sent to a page.
type disarming struct {
	session *cdp.Session
	done    <-chan struct{}
}

// abandon disarms the guards of an action that failed before its input was sent.
// A page that was too busy to answer still runs the operation that arms them.
func (a *aim) abandon() {
	world := a.worlds[0]
	sent := &disarming{world.session, a.disarm()}
	world.tab.context.update(func() { world.tab.abandonedGuard = sent })
}

// awaitAbandonedGuard makes sure that no guard of an earlier action can swallow the next input.
func (t *Tab) awaitAbandonedGuard(ctx context.Context) error {
	var sent *disarming
	t.context.update(func() { sent, t.abandonedGuard = t.abandonedGuard, nil })
	if sent == nil {
		return nil
	}
	return t.watch(ctx, sent.session, sent.done)
}

// exclusively runs send while no other action sends input to the tab.
func (t *Tab) exclusively(ctx context.Context, send func() error) error {
	ticket := t.actions.Join(struct{}{})
	defer ticket.Leave()
	if err := ticket.Wait(ctx); err != nil {
		return err
	}
	return send()
}

// retryInput is retry for an attempt that arms a guard and sends input.
func (t *Tab) retryInput(
	ctx context.Context,
	q Query,
	verb string,
	attempt func(context.Context, *spot, int) error,
) error {
	return t.retry(ctx, q, verb, func(ctx context.Context, s *spot, try int) error {
		return t.exclusively(ctx, func() error { return attempt(ctx, s, try) })
	})
}

// disarm stands the guards down, and returns a channel that closes when that is done.
func (a *aim) disarm() <-chan struct{} {
	var replies []<-chan struct{}
	for _, r := range a.worlds {
		replies = append(replies, r.send("disarm", map[string]any{"guardId": a.guardID}).Done())
	}
	if len(replies) == 1 {
		return replies[0]
	}
	all := make(chan struct{})
	c := a.worlds[0].tab.context
	c.tasks.Go(func() {
		defer close(all)
		for _, done := range replies {
			select {
			case <-done:
			case <-c.life.Done():
			}
		}
	})
	return all
}

// aimPointer finds the point of the tab's viewport at which the mouse reaches
// the spot's element. Guard names the events to watch: "press", "move" or none.
func (s *spot) aimPointer(ctx context.Context, p Pointer, guard string, enabled bool, try int) (*aim, error) {
	t := s.tab
	if p.Trial {
		guard = ""
	}
	// The browser routes input between processes by what was last painted, so it must catch up.
	careful := locked(t.context, func() bool {
		for _, f := range t.frames {
			if f.session != t.session {
				return true
			}
		}
		return false
	})
	a, err := s.arm(ctx, "aim", map[string]any{
		"position": p.Position, "force": p.Force, "guard": guard, "enabled": enabled,
		"standIns": p.standIns, "attempt": try, "careful": careful, "mayHover": t.mayHover(p),
	})
	if err != nil {
		return nil, err
	}
	if a.Concealed != "" {
		guard = ""
	}
	err = s.climb(ctx, func(parent *realm, owner int) error {
		t.context.update(func() { parent.verdict = "" })
		a.worlds = append(a.worlds, parent)
		return parent.run(ctx, "aimThrough", map[string]any{
			"owner":   owner,
			"point":   a.Point,
			"force":   p.Force,
			"guard":   guard,
			"guardId": a.guardID,
			"careful": careful,
		}, &a.Point)
	})
	if err != nil {
		a.abandon()
		return nil, err
	}
	if a.Concealed != "" {
		return nil, s.hoverToReveal(ctx, a)
	}
	return a, nil
}

// deliver sends input at an aim. It succeeds only if the element got it, and then
// waits for what that set off. If something else did, the result is an obstacle.
func (a *aim) deliver(ctx context.Context, perform func(*gesture)) error {
	world := a.worlds[0]
	t, c := world.tab, world.tab.context
	w := t.before(world.frame)
	g := &gesture{ctx: ctx, tab: t}
	perform(g)
	err := g.sync()
	disarmed := a.disarm()
	if a.afterInput != nil {
		a.afterInput()
	}
	if err == nil {
		w.flush(ctx, disarmed)
	}

	var hit, slipped bool
	var miss *obstacle
	judged := func() bool {
		slipped = world.verdict == verdictSlipped
		hit = world.verdict == verdictHit || slipped || !a.Guarded
		for _, r := range a.worlds {
			if other, missed := strings.CutPrefix(r.verdict, verdictMiss); missed && !hit {
				miss = &obstacle{Reason: other + " got in the way", world: r}
			}
		}
		return hit || miss != nil
	}
	if !locked(c, judged) && !isClosed(disarmed) { // a report can trail the event that ended the wait
		_, _ = c.until(ctx, startGrace/4, judged)
	}
	switch {
	case miss != nil:
		return miss
	case slipped:
		return uncertain(
			api.Errorf(api.ExecutionError, "%s moved away between the press and the release, so it got no click. "+
				"Look at what changed, and click again", world.withRefs(a.Target)),
		)
	case g.untyped > 0:
		return g.cutShort()
	case err != nil && (!hit || !t.endedByItsEffect(err)):
		if e := api.AsError(err, api.CommandFailed); hit && a.Guarded {
			err = api.Errorf(e.Code, "the input reached %s, but %s", world.withRefs(a.Target), e.Message)
		}
		return uncertain(err)
	case !hit:
		return uncertain(api.Errorf(api.ExecutionError, "input was sent to %s, but that element did not get it. "+
			"Something else may have: check the page before trying again", world.withRefs(a.Target)))
	case a.Cover != "":
		c.notify("The forced action landed on %s, which covered %s.", world.withRefs(a.Cover), world.withRefs(a.Target))
	}
	w.settle(ctx)
	return nil
}

// point is the body of every action with the mouse.
func (s *spot) point(
	ctx context.Context,
	p Pointer,
	guard string,
	try int,
	perform func(*gesture, Point),
) (*aim, error) {
	held, err := p.check()
	if err != nil {
		return nil, err
	}
	a, err := s.aimPointer(ctx, p, guard, guard == "press", try)
	if err != nil || p.Trial {
		return a, err
	}
	return a, a.deliver(ctx, func(g *gesture) { g.holding(held, func() { perform(g, a.Point) }) })
}

// Click clicks the query's element.
func (t *Tab) Click(ctx context.Context, q Query, p Pointer) error {
	return t.retryInput(ctx, q, "click", func(ctx context.Context, s *spot, try int) error {
		_, err := s.point(ctx, p, "press", try, func(g *gesture, at Point) { g.click(at, p) })
		return err
	})
}

// Hover moves the mouse onto the query's element.
func (t *Tab) Hover(ctx context.Context, q Query, p Pointer) error {
	return t.retryInput(ctx, q, "hover over", func(ctx context.Context, s *spot, try int) error {
		_, err := s.point(ctx, p, "move", try, func(g *gesture, at Point) { g.move(at, 1) })
		return err
	})
}

// SetChecked clicks a checkbox, radio button or switch if it must, and sees that its state changed.
func (t *Tab) SetChecked(ctx context.Context, q Query, p Pointer, checked bool) error {
	p.standIns = true // the state is checked afterwards
	return t.retryInput(ctx, q, checkVerb(checked), func(ctx context.Context, s *spot, try int) error {
		return s.setChecked(ctx, p, checked, try)
	})
}

// Keys gives the query's element the focus, and uses the keyboard on it.
func (t *Tab) Keys(ctx context.Context, q Query, action KeyAction) error {
	perform, err := action.gesture()
	if err != nil {
		return err
	}
	verb := "type into"
	if action.Kind == "press" {
		verb = fmt.Sprintf("press %s on", action.Text)
	}
	return t.retryInput(ctx, q, verb, func(ctx context.Context, s *spot, _ int) error {
		a, err := s.arm(ctx, "aimKeys", map[string]any{"typing": action.Kind == "type"})
		if err != nil {
			return err
		}
		a.Guarded = a.Guarded && action.Text != ""
		return a.deliver(ctx, perform)
	})
}

// Fill replaces the text of a field or an editor.
func (t *Tab) Fill(ctx context.Context, q Query, value string) error {
	return t.retryInput(ctx, q, "fill", func(ctx context.Context, s *spot, _ int) error {
		a, err := s.arm(ctx, "aimFill", map[string]any{"value": value})
		if err != nil {
			return err
		}
		if a.Number == 0 { // it takes no typing, as a date does not, so its value is set
			return s.change(ctx, "setValue", map[string]any{"value": value}, nil)
		}
		if a.Editor != nil {
			return s.fillEditor(ctx, a, value)
		}
		var held *cdp.Reply[runtime.CallFunctionOnResult]
		a.afterInput = func() { held = s.send("holds", map[string]any{"number": a.Number, "value": value}) }
		err = a.deliver(ctx, func(g *gesture) { g.replaceSelection(value) })
		if err != nil {
			held.Forget()
			return err
		}
		var differs string
		if reply, err := await(ctx, t, held); err == nil && s.open(reply, &differs) == nil {
			t.noteFill(s.realm, a.Number, differs)
		}
		return nil
	})
}

// change runs an operation that alters the page by script, and waits for what that sets off.
func (s *spot) change(ctx context.Context, op string, args map[string]any, result any) error {
	t := s.tab
	if err := t.ready(ctx); err != nil {
		return err
	}
	w := t.before(s.frame)
	reply, err := await(ctx, t, s.send(op, s.with(args)))
	switch {
	case err == nil:
		err = s.open(reply, result)
	case errors.Is(err, errNavigated) && locked(t.context, w.navigating) == nil: // it never ran
	case t.endedByItsEffect(err):
		err = nil
	default:
		err = uncertain(err)
	}
	if err == nil {
		w.flush(ctx, t.barrier(locked(t.context, func() *cdp.Session { return s.frame.session })))
		w.settle(ctx)
	}
	return err
}

// Change alters the query's element in one of the ways that need no input
// events. They are listed in injected/forms.ts.
func (t *Tab) Change(ctx context.Context, q Query, how string, args map[string]any) (result any, err error) {
	verb, known := map[string]string{
		"selectOption": "select an option of", "focus": "focus", "blur": "blur", "selectText": "select the text of", "reveal": "scroll to",
	}[how]
	if !known {
		return nil, api.Errorf(api.InvalidArgument, "an element cannot %.40q", how)
	}
	err = t.retry(
		ctx,
		q,
		verb,
		func(ctx context.Context, s *spot, _ int) error { return s.change(ctx, how, args, &result) },
	)
	return result, err
}
