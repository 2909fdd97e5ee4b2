package browser

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/selector"
)

// A Query is a locator, and how long to wait for it.
type Query struct {
	Steps []selector.Step `json:"steps"`
	// Label is the locator as the cell wrote it, for errors.
	Label string `json:"label"`
	// Frame is where to start. Empty is the main frame.
	Frame   string  `json:"frame"`
	Timeout Timeout `json:"timeout"`
}

// A spot is the document that a query leads to, and the steps to follow in it.
type spot struct {
	*realm
	steps []selector.Step
	// guarded is set once a guard is watching its element.
	guarded bool
}

// do runs an operation on the spot's elements.
func (s *spot) do(ctx context.Context, op string, args map[string]any, result any) error {
	return s.run(ctx, op, s.with(args), result)
}

func (s *spot) with(args map[string]any) map[string]any {
	if args == nil {
		args = map[string]any{}
	}
	args["steps"] = s.steps
	args["revision"] = s.tab.revision()
	return args
}

// revision returns a text that differs after anything that a cell does which may restyle the page.
// The page script checks its cached matches again when it does. See injected/matches.ts.
func (t *Tab) revision() string {
	return locked(t.context, func() string { return fmt.Sprint(t.acted.UnixNano(), t.viewport, t.media) })
}

// descend follows steps through refs and frames to the last document that they name.
// On an obstacle, the spot is where it was met.
func (t *Tab) descend(ctx context.Context, f *frame, steps []selector.Step) (*spot, error) {
	for i, step := range slices.Backward(steps) {
		if step.Kind == selector.Ref { // it names its own frame, whatever came before
			e, err := t.element(step.Value)
			if err != nil {
				return nil, err
			}
			f, steps = e.world.frame, steps[i:]
			break
		}
	}
	for {
		world, err := t.world(ctx, f)
		if err != nil {
			return nil, err
		}
		end := slices.IndexFunc(steps, func(s selector.Step) bool { return s.Kind == selector.EnterFrame })
		s := &spot{realm: world, steps: steps}
		if end >= 0 {
			s.steps, steps = steps[:end], steps[end+1:]
		}
		s.steps, err = world.localize(s.steps)
		if err != nil || end < 0 {
			return s, err
		}
		f, err = s.contentFrame(ctx)
		if err != nil {
			return s, err
		}
	}
}

// localize turns refs into the page script's numbers. A ref of another document matches nothing.
func (r *realm) localize(steps []selector.Step) ([]selector.Step, error) {
	steps = slices.Clone(steps)
	for i := range steps {
		var err error
		steps[i].Steps, err = r.localize(steps[i].Steps)
		if err != nil {
			return nil, err
		}
		if steps[i].Kind != selector.Ref {
			continue
		}
		e, err := r.tab.element(steps[i].Value)
		if err != nil {
			return nil, err
		}
		steps[i].Kind = selector.Node
		if e.world == r {
			steps[i].Index = e.number
		}
	}
	return steps, nil
}

func (s *spot) contentFrame(ctx context.Context) (*frame, error) {
	var number int
	if err := s.do(ctx, "frameOwner", nil, &number); err != nil {
		return nil, err
	}
	f, err := s.childAt(ctx, number)
	if f == nil && err == nil {
		err = &obstacle{Reason: "its frame has not loaded", world: s.realm}
	}
	return f, err
}

// childAt returns the frame inside an iframe element, or nil.
func (r *realm) childAt(ctx context.Context, number int) (*frame, error) {
	for _, child := range locked(r.tab.context, func() []*frame { return slices.Clone(r.frame.children) }) {
		owner, err := r.ownerOf(ctx, child)
		if err != nil && !errors.Is(err, errNavigated) {
			return nil, err
		}
		if err == nil && owner == number {
			return child, nil
		}
	}
	return nil, nil
}

// rescanEvery is how often a wait looks again for closed shadow roots.
const rescanEvery = 400 * time.Millisecond

// retry is the one loop behind every action and reading. It calls attempt until
// that stops meeting obstacles or time runs out; the error then says what stood
// in the way. Verb is what the cell wanted, such as "click".
func (t *Tab) retry(
	ctx context.Context,
	q Query,
	verb string,
	attempt func(ctx context.Context, s *spot, try int) error,
) error {
	steps, err := selector.Expand(q.Steps)
	if err != nil {
		return api.Errorf(api.InvalidArgument, "%v", err)
	}
	ctx = asLongAs(ctx, q.Timeout)
	limit := limitOf(q.Timeout, findTimeout)
	began := time.Now()
	var scanned time.Time
	for try := 0; ; try++ {
		f, err := t.frame(q.Frame)
		if err != nil {
			return err
		}
		s, err := t.descend(ctx, f, steps)
		if err == nil {
			err = attempt(ctx, s, try)
		}
		met, isObstacle := errors.AsType[*obstacle](err)
		if errors.Is(err, errNavigated) {
			met, isObstacle = &obstacle{Reason: "the page kept navigating"}, true
		}
		if !isObstacle {
			return q.failed(verb, err)
		}
		if met.Missing && time.Since(scanned) > rescanEvery {
			found, err := met.world.findClosedRoots(ctx)
			scanned = time.Now()
			if found && err == nil {
				continue
			}
		}
		remaining := limit - time.Since(began)
		if remaining <= 0 {
			return t.gaveUp(ctx, q, verb, s, met, limit)
		}
		if err := sleep(ctx, min(remaining, time.Duration(min(try, 8))*10*time.Millisecond)); err != nil {
			return err
		}
	}
}

// failed puts the locator in front of an error that does not name it.
func (q Query) failed(verb string, err error) error {
	e, worded := errors.AsType[*api.Error](err)
	if !worded || e.Uncertain || e.Code != api.ExecutionError && e.Code != api.InvalidArgument {
		return err
	}
	return api.Errorf(e.Code, "cannot %s %s: %s", verb, clip(q.Label, 300), e.Message)
}

func (t *Tab) gaveUp(ctx context.Context, q Query, verb string, s *spot, met *obstacle, waited time.Duration) error {
	message := fmt.Sprintf("could not %s %s within %s: ", verb, clip(q.Label, 300), seconds(waited))
	if met.world == nil {
		return api.Errorf(api.Timeout, "%s%s", message, met.Reason)
	}
	reason := met.Reason
	if met.Missing && s != nil {
		var hints string
		if s.do(ctx, "hints", nil, &hints) == nil {
			reason += hints
		}
	}
	return api.Errorf(api.Timeout, "%s%s", message, met.world.withRefs(reason))
}

// survey is retry for a reading that takes the page as it is, with however many
// matches. Attempt is not called if a frame on the way is missing.
func (t *Tab) survey(ctx context.Context, q Query, verb string, attempt func(context.Context, *spot) error) error {
	steps, err := selector.Expand(q.Steps)
	if err != nil {
		return api.Errorf(api.InvalidArgument, "%v", err)
	}
	return t.inFrame(ctx, q, verb, func(ctx context.Context, start *realm) error {
		s, err := t.descend(ctx, start.frame, steps)
		if _, missing := errors.AsType[*obstacle](err); missing {
			return nil
		}
		if err == nil && !s.rootScanIsCurrent(ctx) {
			_, err = s.findClosedRoots(ctx)
		}
		if err != nil {
			return err
		}
		return attempt(ctx, s)
	})
}

// rootScanIsCurrent reports whether a use of nth() can skip the search for closed shadow roots,
// because the DOM has not changed since the last one. That search reads the whole document,
// and a loop over locator.all() would repeat it for every row. See injected/matches.ts.
func (s *spot) rootScanIsCurrent(ctx context.Context) bool {
	if !slices.ContainsFunc(
		s.steps,
		func(step selector.Step) bool { return step.Kind == selector.Nth && step.Index > 0 },
	) {
		return false
	}
	var current bool
	_ = s.run(ctx, "rootScanIsCurrent", nil, &current) // after an error, the search runs and reports it
	return current
}

// inFrame runs attempt in the document where a query starts, again if that navigates.
func (t *Tab) inFrame(ctx context.Context, q Query, verb string, attempt func(context.Context, *realm) error) error {
	q.Steps = nil
	if q.Label == "" {
		q.Label = "the page"
	}
	return t.retry(ctx, q, verb, func(ctx context.Context, s *spot, _ int) error { return attempt(ctx, s.realm) })
}
