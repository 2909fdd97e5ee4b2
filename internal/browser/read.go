package browser

import (
	"cmp"
	"encoding/json"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/injected"
	"wheelhouse/internal/browser/selector"
)

// injected/read.ts lists the properties that Read, ReadAll and ReadPage take.

type propertyParams struct {
	Property string `json:"property"`
}

type readParams struct {
	propertyParams
	// Name is that of an attribute.
	Name string `json:"name"`
}

// InspectParams say what to read of each element that matches now.
type InspectParams struct {
	Property string `json:"property"`
	// Name is that of an attribute or of a CSS property, and Pseudo that of a pseudo-element.
	Name   string `json:"name"`
	Pseudo string `json:"pseudo"`
	// IsStrict makes several matches an error.
	IsStrict bool `json:"isStrict"`
}

type awaitPresenceParams struct {
	Visible bool `json:"visible"`
}

// A presence says whether a locator has an element, and whether that is visible.
type presence string

const (
	absent  presence = "absent"
	hidden  presence = "hidden"
	visible presence = "visible"
)

// Values implements injected.Enum.
func (presence) Values() []string { return []string{string(absent), string(hidden), string(visible)} }

var (
	opRead     = injected.NewElementOp[readParams, json.RawMessage]("read")
	opReadAll  = injected.NewElementOp[propertyParams, []json.RawMessage]("readAll")
	opInspect  = injected.NewElementOp[InspectParams, []json.RawMessage]("inspect")
	opReadPage = injected.NewOp[propertyParams, string]("readPage")
	opCount    = injected.NewElementOp[injected.None, int]("count")
	// opNumbers returns the number of each element that matches.
	opNumbers  = injected.NewElementOp[injected.None, []int]("numbers")
	opPresence = injected.NewElementOp[injected.None, presence]("presence")
	// opAwaitPresence returns the element's number, or throws NotActionable until it is as wanted.
	opAwaitPresence = injected.NewElementOp[awaitPresenceParams, int]("awaitPresence")
)

// Read waits for the query's one element, and returns a property of it.
func (t *Tab) Read(call Call, q Query, property, name string) (json.RawMessage, error) {
	return RunOnElement(call, t, q, "read", opRead, readParams{propertyParams{property}, name})
}

// ReadAll returns a property of every element that matches now.
func (t *Tab) ReadAll(call Call, q Query, property string) ([]json.RawMessage, error) {
	values, err := runOnCurrentMatches(call, t, q, "read", opReadAll, propertyParams{property})
	if values == nil {
		values = []json.RawMessage{}
	}
	return values, err
}

// Inspect is ReadAll for an assertion. The element of a ref that has left the page counts as no match.
func (t *Tab) Inspect(call Call, q Query, params InspectParams) ([]json.RawMessage, error) {
	values, err := runOnCurrentMatches(call, t, q, "check", opInspect, params)
	if api.HasCode(err, api.RefNotFound) && t.hasGivenRefsOf(q) {
		err = nil
	}
	return append([]json.RawMessage{}, values...), err
}

// ReadPage returns a property of a frame's document.
func (t *Tab) ReadPage(call Call, frameID, property string) (string, error) {
	return RunInFrame(call, t, frameID, "read", opReadPage, propertyParams{property})
}

// Count returns how many elements match now.
func (t *Tab) Count(call Call, q Query) (int, error) {
	return runOnCurrentMatches(call, t, q, "count", opCount, injected.None{})
}

// Refs returns a ref for each element that matches now.
func (t *Tab) Refs(call Call, q Query) ([]string, error) {
	refs := []string{}
	err := t.withCurrentMatches(call, q, "find", func(call Call, l *resolvedLocator) error {
		numbers, err := runOn(call, l, opNumbers, injected.None{})
		for _, number := range numbers {
			refs = append(refs, l.refOf(number))
		}
		return err
	})
	return refs, err
}

// IsVisible reports whether the query's one element is there and visible now.
func (t *Tab) IsVisible(call Call, q Query) (bool, error) {
	now, err := t.presenceOf(call, q)
	return now == visible, err
}

func (t *Tab) presenceOf(call Call, q Query) (presence, error) {
	now, err := runOnCurrentMatches(call, t, q, "check", opPresence, injected.None{})
	if api.HasCode(err, api.RefNotFound) && t.hasGivenRefsOf(q) {
		return absent, nil
	}
	return cmp.Or(now, absent), err
}

// hasGivenRefsOf reports whether every ref in a query was once handed out. If such a ref is not found,
// its element is known to be gone.
func (t *Tab) hasGivenRefsOf(q Query) bool {
	steps, _ := q.expandedSteps() // the query has already been run
	t.context.mu.Lock()
	defer t.context.mu.Unlock()
	for _, step := range steps {
		if step.Kind == selector.Ref && !t.context.refs.wasGivenFor(t, step.Value) {
			return false
		}
	}
	return true
}

// WaitFor waits until the query's element is attached, detached, visible or hidden. For attached and
// visible, it returns the element's ref.
func (t *Tab) WaitFor(call Call, q Query, state string) (ref string, err error) {
	switch state {
	case "attached", "visible":
		err = t.retry(call, q, "see", func(call Call, l *resolvedLocator) error {
			number, err := runOn(call, l, opAwaitPresence, awaitPresenceParams{Visible: state == "visible"})
			if err == nil {
				ref = l.refOf(number)
			}
			return err
		})
		return ref, err
	case "detached", "hidden":
		return "", t.retryInFrame(call, q, "see the end of", func(call Call, _ *resolvedLocator) error {
			now, err := t.presenceOf(call, q)
			switch {
			case err != nil:
				return err
			case now == visible:
				return notActionable(nil, "it is still visible")
			case now == hidden && state == "detached":
				return notActionable(nil, "it is still in the page, though hidden")
			}
			return nil
		})
	}
	return "", api.Errorf(api.InvalidArgument,
		"the state to wait for must be attached, detached, visible or hidden, not %.40q", state)
}
