package browser

import (
	"errors"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
)

// A guard makes sure that real input reaches the element that it was meant for. Playwright calls this
// a hit target interceptor.
//
// The page can change between the choice of a point and the click at that point. So the operation
// that chooses the point also arms a listener, in injected/input-guard.ts. The listener sees the
// first event and reports where it is going. If that is the wrong element, the listener keeps the whole
// action from the page, and the action can safely be tried again.
//
// Each attempt has a guard with a new id. A late report from an earlier attempt therefore cannot be
// taken for this one's, and once an id has been disarmed, a busy page can no longer arm it.
type guard struct {
	tab *Tab
	id  int64
	// contexts are the documents that have the guard: the element's, and then those around its iframe.
	contexts []*executionContext
	// needsDisarming is set while any of them may have the guard armed.
	needsDisarming bool
	// disarmed is closed once they have all answered disarm.
	disarmed <-chan struct{}
	// reports has the last report from each document. The context's mutex guards it.
	reports map[*executionContext]injected.Report
}

// lateReportTimeout is how long a guard's report may come after the event that ended an action's wait.
const lateReportTimeout = 250 * time.Millisecond

type guardParams struct {
	GuardID int64 `json:"guardId"`
}

// opDisarm disarms the guard with that id, and every earlier one.
var opDisarm = injected.NewOp[guardParams, injected.None]("disarmGuard")

// An actionTarget is what the injected script says of an element that it has checked for an action.
type actionTarget struct {
	// Number is the element's, and Description is how an error names it.
	Number      int    `json:"number"`
	Description string `json:"description"`
	// IsGuarded is false where no listener can run, as in a frame whose scripts are turned off.
	IsGuarded bool `json:"isGuarded"`
	// X and Y are where the mouse reaches the element.
	X float64 `json:"x,omitzero"`
	Y float64 `json:"y,omitzero"`
	// Cover describes what a forced action will land on instead.
	Cover string `json:"cover,omitzero"`
	// Concealed says why the element cannot be reached yet. X and Y are then where to hover to reveal it.
	Concealed string `json:"concealed,omitzero"`
	// Editor is set if the element is an editor that is about to be filled.
	Editor *editorState `json:"editor,omitzero"`
	// IsPassword is set for a password field that is about to get keys.
	IsPassword bool `json:"isPassword,omitzero"`
}

// newGuard returns a guard for an element of a document. The caller must close it.
func (t *Tab) newGuard(ec *executionContext) *guard {
	g := &guard{
		tab:      t,
		id:       t.context.set.lastGuard.Add(1),
		contexts: []*executionContext{ec},
		reports:  map[*executionContext]injected.Report{},
	}
	t.context.mu.Lock()
	defer t.context.mu.Unlock()
	t.guards[g.id] = g
	return g
}

// armGuard runs an operation that checks an element and, if that is actionable, arms the guard.
func armGuard[P any](
	call Call, g *guard, l *resolvedLocator, op injected.ElementOp[P, actionTarget], params P,
) (actionTarget, error) {
	target, err := runOn(call, l, op, params)
	if target.IsPassword && call.onPassword != nil {
		call.onPassword()
	}
	_, wasRefused := errors.AsType[*notActionableError](err)
	// A page that was too busy to answer will still run the operation.
	g.needsDisarming = target.IsGuarded || err != nil && !wasRefused
	return target, err
}

// disarm asks every document to disarm the guard, and does not wait.
func (g *guard) disarm() {
	g.needsDisarming = false
	var answers []<-chan struct{}
	for _, ec := range g.contexts {
		answers = append(answers, ec.world.Call(opDisarm.Request(guardParams{g.id})).Done())
	}
	g.disarmed = g.tab.context.afterAll(answers)
}

// afterAll returns a channel that is closed after all the given ones.
func (c *Context) afterAll(channels []<-chan struct{}) <-chan struct{} {
	if len(channels) == 1 {
		return channels[0]
	}
	all := make(chan struct{})
	c.tasks.Go(func() {
		defer close(all)
		for _, done := range channels {
			select {
			case <-done:
			case <-c.life.Done():
			}
		}
	})
	return all
}

// A disarming is a guard's disarm request that no action is waiting for.
type disarming struct {
	target driver.Target
	done   <-chan struct{}
}

// close stops collecting reports. If the action ended before it sent its input, close disarms the guard.
func (g *guard) close() {
	t := g.tab
	var abandoned *disarming
	if g.needsDisarming {
		g.disarm()
		abandoned = &disarming{g.contexts[0].world.Target(), g.disarmed}
	}
	t.context.mu.Lock()
	defer t.context.mu.Unlock()
	delete(t.guards, g.id)
	if abandoned != nil {
		t.abandonedGuard = abandoned
	}
}

// awaitAbandonedGuard makes sure that the guard of an earlier action cannot swallow the next input.
func (t *Tab) awaitAbandonedGuard(call Call) error {
	t.context.mu.Lock()
	abandoned := t.abandonedGuard
	t.abandonedGuard = nil
	t.context.mu.Unlock()
	if abandoned == nil {
		return nil
	}
	return t.awaitDone(call, abandoned.target, abandoned.done)
}

// A verdict is where a guard saw the input go.
type verdict struct {
	// hit is set if the element got the input, and slipped if it or its frame then moved away before
	// the release.
	hit, slipped bool
	// miss is set if something else was about to get it.
	miss *notActionableError
}

func (v verdict) isKnown() bool { return v.hit || v.miss != nil }

// verdictLocked reads the reports so far. Without a guard, the input is assumed to have arrived.
func (g *guard) verdictLocked(target actionTarget) verdict {
	own := g.reports[g.contexts[0]].Kind
	v := verdict{hit: own == injected.ReportHit || own == injected.ReportSlipped || !target.IsGuarded}
	for _, ec := range g.contexts {
		switch report := g.reports[ec]; {
		case v.hit && report.Kind == injected.ReportSlipped:
			v.slipped = true
		case !v.hit && report.Kind == injected.ReportMiss:
			v.miss = notActionable(ec, report.Text)
		}
	}
	return v
}

// confirm is called after the input has been flushed and the guard disarmed. It returns nil only if the
// element got the input, and a *notActionableError if the guard kept the input from the page.
func (g *guard) confirm(input *inputSequence, barrier *actionBarrier, target actionTarget) error {
	t, call := g.tab, input.call
	if input.err == nil {
		barrier.awaitAnswer(call, g.disarmed)
	}
	var v verdict
	readVerdict := func() bool {
		v = g.verdictLocked(target)
		return v.isKnown()
	}
	// A page sends its reports before it answers disarm. But the wait above may have ended earlier, at
	// a navigation or a dialog.
	wasAnswered := isClosed(g.disarmed)
	if !locked(t.context, readVerdict) && !wasAnswered {
		_, _ = t.context.waitUntil(call, lateReportTimeout, readVerdict) // v has the outcome
	}

	describe := g.contexts[0].withRefs
	switch {
	case v.miss != nil:
		return v.miss
	case v.slipped && !input.releasedOutside:
		return uncertain(api.Errorf(api.ExecutionError,
			"%s moved away between the press and the release, so it got no click. "+
				"Look at what changed, and click again", describe(target.Description)))
	case input.untyped > 0:
		return input.untypedError()
	case input.err != nil && v.hit && t.isEffectOfAction(input.err):
	case input.err != nil && v.hit && target.IsGuarded:
		e := api.AsError(input.err, api.CommandFailed)
		return uncertain(api.Errorf(e.Code, "the input reached %s, but %s", describe(target.Description), e.Message))
	case input.err != nil:
		return uncertain(input.err)
	case !v.hit:
		return uncertain(api.Errorf(api.ExecutionError, "input was sent to %s, but that element did not get it. "+
			"Something else may have: check the page before trying again", describe(target.Description)))
	}
	if target.Cover != "" {
		t.Notify(call, "The forced action landed on %s, which covered %s.",
			describe(target.Cover), describe(target.Description))
	}
	return nil
}
