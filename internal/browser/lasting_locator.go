package browser

import (
	"slices"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/injected"
	"wheelhouse/internal/browser/selector"
)

// A lasting locator finds its element again in another session: it starts at the main frame, and has no ref.

// describeTimeout keeps a busy page from delaying an action that is only being described.
const describeTimeout = 2 * time.Second

type lastingStepsParams struct {
	elementParams
	TestIDAttribute string `json:"testIdAttribute"`
}

// opLastingSteps returns steps that match one element, and no other of its document.
var opLastingSteps = injected.NewOp[lastingStepsParams, []selector.Step]("lastingSteps")

// LastingSteps returns a query's steps, with its frame and its refs replaced by what finds those elements.
// It asks nothing of the page if the query has neither.
func (t *Tab) LastingSteps(call Call, q Query, testIDAttribute string) ([]selector.Step, error) {
	d := describer{t, call.withResponseTimeout(describeTimeout), testIDAttribute}
	var steps []selector.Step
	startsAtRef := false
	for _, step := range q.Steps {
		parts, err := splitAtRefs(step)
		if err != nil {
			return nil, err
		}
		for _, part := range parts {
			if part.Kind == selector.Ref { // a ref names its own frame, so the steps before it do not matter
				steps, startsAtRef = nil, true
			}
			steps = append(steps, part)
		}
	}
	if len(steps) > 0 && steps[0].Kind == selector.AnyFrame {
		l, err := t.resolve(d.call, t.main, expandParsedSteps(steps))
		if err != nil {
			return nil, err
		}
		return d.fromMainFrame(l.executionContext, steps[1:])
	}
	if startsAtRef {
		e, err := t.elementByRef(steps[0].Value)
		if err != nil {
			return nil, err
		}
		return d.fromMainFrame(e.context, steps)
	}
	f, err := t.frameByID(q.Frame)
	if err != nil {
		return nil, err
	}
	if f == t.main {
		return d.withoutRefs(steps)
	}
	ec, err := t.isolatedContext(d.call, f)
	if err != nil {
		return nil, err
	}
	return d.fromMainFrame(ec, steps)
}

// BeginLastingSteps is LastingSteps for an element that is about to be acted on. For a ref in the main frame
// it sends the operation without waiting, which saves a round trip. The page still runs that before the action.
// For any other query it waits. The function that it returns gives the steps.
func (t *Tab) BeginLastingSteps(call Call, q Query, testIDAttribute string) (await func() ([]selector.Step, error)) {
	call = call.withResponseTimeout(describeTimeout)
	if len(q.Steps) == 1 && q.Steps[0].Kind == selector.Ref {
		e, err := t.elementByRef(q.Steps[0].Value)
		if err == nil && e.context.frame == t.main && t.ready(call) == nil {
			request := opLastingSteps.Request(lastingStepsParams{elementParams{e.number}, testIDAttribute})
			reply := e.context.world.Call(request)
			return func() ([]selector.Step, error) { return awaitResult[[]selector.Step](call, e.context, reply) }
		}
	}
	steps, err := t.LastingSteps(call, q, testIDAttribute)
	return func() ([]selector.Step, error) { return steps, err }
}

// expandParsedSteps ignores the error of selector.Expand, because splitAtRefs has parsed the selectors already.
func expandParsedSteps(steps []selector.Step) []selector.Step {
	expanded, _ := selector.Expand(steps)
	return expanded
}

// splitAtRefs turns a selector that names a ref, such as "aria-ref=e5 >> button", into one step for each part.
func splitAtRefs(step selector.Step) ([]selector.Step, error) {
	if step.Kind != selector.Unparsed {
		return []selector.Step{step}, nil
	}
	parsed, err := selector.Parse(step.Value)
	if !slices.ContainsFunc(parsed, func(part selector.Step) bool { return part.Kind == selector.Ref }) {
		return []selector.Step{step}, err
	}
	var parts []selector.Step
	for _, text := range selector.Split(step.Value) {
		part := selector.Step{Kind: selector.Unparsed, Value: text}
		if alone, _ := selector.Parse(text); len(alone) == 1 && alone[0].Kind == selector.Ref {
			part = alone[0]
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// Normalize waits for a query's one element, and returns a lasting locator of it.
func (t *Tab) Normalize(call Call, q Query, testIDAttribute string) ([]selector.Step, error) {
	ref, err := t.WaitFor(call, q, "attached")
	if err != nil {
		return nil, err
	}
	return t.LastingSteps(call, ByRef(ref), testIDAttribute)
}

// A describer asks a tab's documents for the lasting locators of their elements.
type describer struct {
	tab             *Tab
	call            Call
	testIDAttribute string
}

func (d describer) stepsOf(e element) ([]selector.Step, error) {
	return run(d.call, e.context, opLastingSteps, lastingStepsParams{elementParams{e.number}, d.testIDAttribute})
}

// fromMainFrame puts the iframes around a document in front of steps that start in that document.
func (d describer) fromMainFrame(ec *executionContext, steps []selector.Step) ([]selector.Step, error) {
	steps, err := d.withoutRefs(steps)
	if err != nil {
		return nil, err
	}
	iframes, err := ec.enclosingIframes(d.call)
	if err != nil {
		return nil, err
	}
	for _, iframe := range iframes {
		outer, err := d.stepsOf(iframe)
		if err != nil {
			return nil, err
		}
		steps = slices.Concat(outer, []selector.Step{{Kind: selector.EnterFrame}}, steps)
	}
	return steps, nil
}

func (d describer) withoutRefs(steps []selector.Step) (lasting []selector.Step, err error) {
	for _, step := range steps {
		parts, err := splitAtRefs(step)
		if err != nil {
			return nil, api.Errorf(api.InvalidArgument, "%v", err)
		}
		for _, part := range parts {
			replaced, err := d.replaceStep(part)
			if err != nil {
				return nil, err
			}
			lasting = append(lasting, replaced...)
		}
	}
	return lasting, nil
}

func (d describer) replaceStep(step selector.Step) (_ []selector.Step, err error) {
	if step.Kind != selector.Ref {
		step.Steps, err = d.withoutRefs(step.Steps)
		return []selector.Step{step}, err
	}
	e, err := d.tab.elementByRef(step.Value)
	if err != nil {
		return nil, err
	}
	return d.stepsOf(e)
}
