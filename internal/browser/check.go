package browser

import (
	"context"

	"wheelhouse/internal/api"
)

// A checkState is how a checkbox, radio button or switch stands to the state that is wanted.
type checkState struct {
	Wanted bool `json:"wanted"`
	// Mixed is set while it is half ticked.
	Mixed bool `json:"mixed"`
}

func checkVerb(checked bool) string {
	if checked {
		return "check"
	}
	return "uncheck"
}

// setChecked is one attempt of SetChecked.
func (s *spot) setChecked(ctx context.Context, p Pointer, checked bool, try int) error {
	var before checkState
	err := s.do(ctx, "checkState", map[string]any{"checked": checked}, &before)
	if err != nil || before.Wanted {
		return err
	}
	a, done, err := s.toggle(ctx, p, checked, try)
	if err != nil || done {
		return err
	}
	// A page chooses which way a half-ticked box goes first, so it may take a second click.
	if before.Mixed {
		var after checkState
		if err := s.do(ctx, "checkState", map[string]any{"checked": checked}, &after); err != nil {
			return uncertain(err)
		}
		if after.Wanted {
			return nil
		}
		if !after.Mixed {
			a, done, err = s.toggle(ctx, p, checked, try)
		}
	}
	if err != nil || done {
		return err
	}
	return uncertain(api.Errorf(api.ExecutionError, "clicked %s, but it did not become %sed. "+
		"The page may have refused: look at it again", s.withRefs(a.Target), checkVerb(checked)))
}

// toggle clicks the spot's control once. Done is false if the control is seen not to take the wanted state.
func (s *spot) toggle(ctx context.Context, p Pointer, checked bool, try int) (a *aim, done bool, err error) {
	a, err = s.point(ctx, p, "press", try, func(g *gesture, at Point) { g.click(at, p) })
	if err != nil || p.Trial {
		return a, true, err
	}
	err = s.run(ctx, "becomes", map[string]any{"number": a.Number, "checked": checked}, &done)
	switch {
	case api.HasCode(err, api.DialogOpen):
		s.tab.context.notify("%s was clicked, but a dialog hid whether it became %sed.",
			s.withRefs(a.Target), checkVerb(checked))
		return a, true, nil
	case err != nil && s.tab.endedByItsEffect(err):
		return a, true, nil
	}
	return a, done, uncertain(err)
}
