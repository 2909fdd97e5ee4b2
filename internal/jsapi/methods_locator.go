package jsapi

import (
	"encoding/json"

	"wheelhouse/internal/browser"
	"wheelhouse/internal/jsapi/manifest"
)

type locatorParams struct {
	Query, To                         browser.Query
	Pointer, Start, End               browser.Pointer
	Action                            browser.KeyAction
	Script                            browser.Script
	View                              browser.View
	Property, Name, Value, State, How string
	Checked                           bool
	MaxRows                           int
	Args                              map[string]any
}

// locatorMethods serve what is done to, or read from, the elements of a query.
func locatorMethods() map[string]method {
	type params = locatorParams
	return map[string]method{
		"click": handle(
			toInput,
			func(r *request, p params) (any, error) { return nil, r.tab.Click(r.ctx, p.Query, p.Pointer) },
		),
		"hover": handle(
			toInput,
			func(r *request, p params) (any, error) { return nil, r.tab.Hover(r.ctx, p.Query, p.Pointer) },
		),
		"check": handle(toInput, func(r *request, p params) (any, error) {
			return nil, r.tab.SetChecked(r.ctx, p.Query, p.Pointer, p.Checked)
		}),
		"drag": handle(
			toInput,
			func(r *request, p params) (any, error) { return nil, r.tab.Drag(r.ctx, p.Query, p.To, p.Start, p.End) },
		),
		"fill": handle(
			toInput,
			func(r *request, p params) (any, error) { return nil, r.tab.Fill(r.ctx, p.Query, p.Value) },
		),
		"keys": handle(
			toInput,
			func(r *request, p params) (any, error) { return nil, r.tab.Keys(r.ctx, p.Query, p.Action) },
		),
		"change": handle(
			toInput,
			func(r *request, p params) (any, error) { return r.tab.Change(r.ctx, p.Query, p.How, p.Args) },
		),

		"read": handle(
			toTab,
			func(r *request, p params) (any, error) { return r.tab.Read(r.ctx, p.Query, p.Property, p.Name) },
		),
		"readAll": handle(
			toTab,
			func(r *request, p params) (any, error) { return r.tab.ReadAll(r.ctx, p.Query, p.Property) },
		),
		"count":     handle(toTab, func(r *request, p params) (any, error) { return r.tab.Count(r.ctx, p.Query) }),
		"refs":      handle(toTab, func(r *request, p params) (any, error) { return r.tab.Refs(r.ctx, p.Query) }),
		"isVisible": handle(toTab, func(r *request, p params) (any, error) { return r.tab.IsVisible(r.ctx, p.Query) }),
		"waitFor": handle(
			toTab,
			func(r *request, p params) (any, error) { return r.tab.WaitFor(r.ctx, p.Query, p.State) },
		),
		"box": handle(
			toTab,
			func(r *request, p params) (any, error) { return r.tab.BoundingBox(r.ctx, p.Query) },
		),
		"snapshot": handle(
			toTab,
			func(r *request, p params) (any, error) { return r.tab.Snapshot(r.ctx, p.Query, p.View) },
		).inBulk(),
		"look": handle(toTab, look).inBulk(),
		// It may scroll, so it waits for the tab's earlier actions.
		"table": handle(
			toInput,
			func(r *request, p params) (any, error) { return r.tab.ReadTable(r.ctx, p.Query, p.MaxRows) },
		),
		"inputValue": handle(
			toTab,
			func(r *request, p params) (any, error) { return r.tab.InputValue(r.ctx, p.Query) },
		),

		"evaluate": handle(toPage, func(r *request, p params) (any, error) {
			value, err := r.tab.Evaluate(r.ctx, p.Query, p.Script)
			if len(value) == 0 {
				return []json.RawMessage{}, err // undefined, which JSON cannot say
			}
			return []json.RawMessage{value}, err
		}).needing(manifest.Script),
	}
}
