package browser

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/chromedp/cdproto/cdp/jsonv2"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/selector"
)

// Read waits for the query's one element, and returns a property of it.
// The properties are listed in injected/read.ts.
func (t *Tab) Read(ctx context.Context, q Query, property, name string) (json.RawMessage, error) {
	var value jsonv2.Value
	err := t.retry(ctx, q, "read", func(ctx context.Context, s *spot, _ int) error {
		return s.do(ctx, "read", map[string]any{"property": property, "name": name}, &value)
	})
	return json.RawMessage(value), err
}

// ReadAll returns a property of every element that matches now.
func (t *Tab) ReadAll(ctx context.Context, q Query, property string) (json.RawMessage, error) {
	values := jsonv2.Value("[]")
	err := t.survey(ctx, q, "read", func(ctx context.Context, s *spot) error {
		return s.do(ctx, "readAll", map[string]any{"property": property}, &values)
	})
	return json.RawMessage(values), err
}

// Count returns how many elements match now.
func (t *Tab) Count(ctx context.Context, q Query) (count int, err error) {
	err = t.survey(ctx, q, "count", func(ctx context.Context, s *spot) error { return s.do(ctx, "count", nil, &count) })
	return count, err
}

// Refs returns a ref for each element that matches now.
func (t *Tab) Refs(ctx context.Context, q Query) ([]string, error) {
	refs := []string{}
	err := t.survey(ctx, q, "find", func(ctx context.Context, s *spot) error {
		var numbers []int
		err := s.do(ctx, "readAll", map[string]any{"property": "number"}, &numbers)
		for _, number := range numbers {
			refs = append(refs, s.refOf(number))
		}
		return err
	})
	return refs, err
}

// IsVisible reports whether the query's one element is there and visible now.
func (t *Tab) IsVisible(ctx context.Context, q Query) (bool, error) {
	var state string
	err := t.survey(
		ctx,
		q,
		"check",
		func(ctx context.Context, s *spot) error { return s.do(ctx, "presence", nil, &state) },
	)
	if api.HasCode(err, api.RefNotFound) && t.issued(q) {
		return false, nil
	}
	return state == "visible", err
}

// issued reports whether every ref in a query was once handed out, so that its element is known to be gone.
func (t *Tab) issued(q Query) bool {
	steps, _ := selector.Expand(q.Steps) // the query has already been run
	return !slices.ContainsFunc(steps, func(step selector.Step) bool {
		return step.Kind == selector.Ref &&
			!locked(t.context, func() bool { return t.context.refs.wasIn(t, step.Value) })
	})
}

// WaitFor waits until the query's element is attached, detached, visible or hidden.
// For the first and third it returns the element's ref.
func (t *Tab) WaitFor(ctx context.Context, q Query, state string) (ref string, err error) {
	if !slices.Contains([]string{"attached", "detached", "visible", "hidden"}, state) {
		return "", api.Errorf(
			api.InvalidArgument,
			"the state to wait for must be attached, detached, visible or hidden, not %.40q",
			state,
		)
	}
	if state == "attached" || state == "visible" {
		err = t.retry(ctx, q, "see", func(ctx context.Context, s *spot, _ int) error {
			var number int
			err := s.do(ctx, "awaitPresence", map[string]any{"visible": state == "visible"}, &number)
			if err == nil {
				ref = s.refOf(number)
			}
			return err
		})
		return ref, err
	}

	err = t.inFrame(ctx, q, "see the end of", func(ctx context.Context, _ *realm) error {
		now := "absent"
		err := t.survey(
			ctx,
			q,
			"check",
			func(ctx context.Context, s *spot) error { return s.do(ctx, "presence", nil, &now) },
		)
		if err == nil && now != "absent" && now != state {
			return &obstacle{
				Reason: "it is still " + map[string]string{"visible": "visible", "hidden": "in the page, though hidden"}[now],
			}
		}
		return err
	})
	if api.HasCode(err, api.RefNotFound) && t.issued(q) {
		err = nil
	}
	return "", err
}

// ReadPage returns a property of a frame's document. The properties are listed in injected/read.ts.
func (t *Tab) ReadPage(ctx context.Context, frame, property string) (value string, err error) {
	err = t.inFrame(ctx, Query{Frame: frame}, "read", func(ctx context.Context, r *realm) error {
		return r.run(ctx, "readPage", map[string]any{"property": property}, &value)
	})
	return value, err
}
