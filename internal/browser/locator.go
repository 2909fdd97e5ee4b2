package browser

import (
	"errors"
	"fmt"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/injected"
	"wheelhouse/internal/browser/selector"
	"wheelhouse/internal/textutil"
)

// A Query is a locator, and how long to wait for it.
type Query struct {
	Steps []selector.Step `json:"steps"`
	// Label is the locator as the cell wrote it, for errors.
	Label string `json:"label"`
	// Frame is the id of the frame in which to start. Empty is the main frame.
	Frame   string  `json:"frame"`
	Timeout Timeout `json:"timeout"`
	// NoWaitAfter has an action return without waiting for a navigation that it began.
	NoWaitAfter bool `json:"noWaitAfter,omitempty"`
	// RunsHandlers has the tab's locator handlers run before each attempt.
	RunsHandlers bool `json:"runsHandlers,omitempty"`
}

// ByRef returns the query for a ref.
func ByRef(ref string) Query {
	steps := []selector.Step{{Kind: selector.Ref, Value: ref}}
	return Query{Steps: steps, Label: "ref " + textutil.Ellipsize(ref, 40)}
}

func (q Query) shortLabel() string { return textutil.Ellipsize(q.Label, 300) }

func (q Query) isWholePage() bool { return len(q.Steps) == 0 && q.Frame == "" }

// expandedSteps returns the steps with every selector string parsed.
func (q Query) expandedSteps() ([]selector.Step, error) {
	steps, err := selector.Expand(q.Steps)
	if err != nil {
		return nil, api.Errorf(api.InvalidArgument, "%v", err)
	}
	return steps, nil
}

// A resolvedLocator is a Query after its refs and iframes have been followed. It has the document that
// they lead to, and the steps that the injected script must follow in that document.
type resolvedLocator struct {
	*executionContext
	steps []selector.Step
	// attempt counts the earlier tries of the same action.
	attempt int
}

// locatorOf returns the locator of one element of the document.
func (ec *executionContext) locatorOf(number int) *resolvedLocator {
	return &resolvedLocator{executionContext: ec, steps: []selector.Step{{Kind: selector.Node, Index: number}}}
}

// elements returns the locator in the form that the injected script takes.
func (l *resolvedLocator) elements() injected.Located {
	t := l.tab
	t.context.mu.Lock()
	defer t.context.mu.Unlock()
	// The script tests its cached matches again after anything that may have restyled the page.
	revision := fmt.Sprint(t.lastAction.UnixNano(), t.viewportLocked(), t.mediaLocked())
	return injected.Located{Steps: l.steps, Revision: revision}
}

// runOn runs an operation of the injected script on a locator's elements, and waits for its result.
func runOn[P, R any](call Call, l *resolvedLocator, op injected.ElementOp[P, R], params P) (R, error) {
	return runRequest[R](call, l.executionContext, op.Request(l.elements(), params))
}

// opFrameOwner returns the number of the iframe element that a locator matches.
var opFrameOwner = injected.NewElementOp[injected.None, int]("frameOwner")

// resolve follows steps through refs and iframes, to the last document that they name. If an iframe
// on the way cannot be entered, it returns the locator of that iframe along with the error.
func (t *Tab) resolve(call Call, f *frame, steps []selector.Step) (*resolvedLocator, error) {
	// A ref names its own frame, so the steps before the last ref do not matter.
	for i, step := range slices.Backward(steps) {
		if step.Kind != selector.Ref {
			continue
		}
		e, err := t.elementByRef(step.Value)
		if err != nil {
			return nil, err
		}
		f = e.context.frame
		steps = steps[i:]
		break
	}

	if len(steps) > 0 && steps[0].Kind == selector.AnyFrame {
		return t.resolveInAnyFrame(call, f, steps[1:])
	}

	for {
		ec, err := t.isolatedContext(call, f)
		if err != nil {
			return nil, err
		}
		inThisDocument, afterIframe, entersIframe := cutAtIframe(steps)
		l := &resolvedLocator{executionContext: ec}
		l.steps, err = ec.replaceRefs(inThisDocument)
		if err != nil || !entersIframe {
			return l, err
		}
		f, err = l.contentFrame(call)
		if err != nil {
			return l, err
		}
		steps = afterIframe
	}
}

// resolveInAnyFrame follows steps from the one frame, of top and those inside it, in which they match.
func (t *Tab) resolveInAnyFrame(call Call, top *frame, steps []selector.Step) (*resolvedLocator, error) {
	var found *resolvedLocator
	for _, f := range locked(t.context, top.subtree) {
		l, err := t.resolve(call, f, steps)
		count := 0
		if err == nil {
			count, err = runOn(call, l, opCount, injected.None{})
		}
		if err != nil && reasonToRetry(err) == nil && !errors.Is(err, errFrameCrashed) {
			return nil, err
		}
		if count > 0 && found != nil {
			return nil, api.Errorf(api.ExecutionError,
				"it matches elements in multiple frames. Give frameLocator() the selector of one iframe")
		}
		if count > 0 {
			found = l
		}
	}
	if found == nil {
		return t.resolve(call, top, steps)
	}
	return found, nil
}

// cutAtIframe splits steps around the first one that enters an iframe.
func cutAtIframe(steps []selector.Step) (before, after []selector.Step, found bool) {
	i := slices.IndexFunc(steps, func(step selector.Step) bool { return step.Kind == selector.EnterFrame })
	if i < 0 {
		return steps, nil, false
	}
	return steps[:i], steps[i+1:], true
}

// replaceRefs turns refs into the injected script's element numbers. A ref of another document
// matches nothing.
func (ec *executionContext) replaceRefs(steps []selector.Step) ([]selector.Step, error) {
	steps = slices.Clone(steps)
	for i := range steps {
		step := &steps[i]
		inner, err := ec.replaceRefs(step.Steps)
		if err != nil {
			return nil, err
		}
		step.Steps = inner
		if step.Kind != selector.Ref {
			continue
		}
		e, err := ec.tab.elementByRef(step.Value)
		if err != nil {
			return nil, err
		}
		step.Kind = selector.Node
		if e.context == ec {
			step.Index = e.number
		}
	}
	return steps, nil
}

// contentFrame returns the frame inside the iframe element that the locator matches.
func (l *resolvedLocator) contentFrame(call Call) (*frame, error) {
	iframe, err := runOn(call, l, opFrameOwner, injected.None{})
	if err != nil {
		return nil, err
	}
	f, err := l.frameInside(call, iframe)
	if f == nil && err == nil {
		return nil, notActionable(l.executionContext, "its frame has not loaded")
	}
	return f, err
}
