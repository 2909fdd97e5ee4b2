package command

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"wheelhouse/internal/api"
)

// An action is a command that is chosen by the "kind" key of its own JSON, as in
// {"kind": "click", "x": 10, "y": 20}. The tools managed_browser_action and computer_action take
// one, and so does each input of a person's.

// actionPrefix starts the Name of an action, which goes on with its kind.
const actionPrefix = "action."

// NewAction returns the action of one kind. Its other keys are decoded as DecodeStrict does.
func NewAction[P, R any](kind string, effect Effect, handler func(*Request, P) (R, error)) Command {
	decode := func(_ string, raw json.RawMessage, into any) error {
		return decodeKeys(kind, raw, into, append([]string{"kind"}, keysOf(reflect.TypeFor[P]())...))
	}
	return New(Spec{Name: actionPrefix + kind, Scope: SessionScope, Effect: effect, Decode: decode}, handler)
}

// Actions is a list of the results of NewAction.
type Actions []Command

// Find returns the action of that kind, or nil.
func (actions Actions) Find(kind string) Command {
	for _, action := range actions {
		if action.Spec().Name == actionPrefix+kind {
			return action
		}
	}
	return nil
}

// Run runs the action that raw names, as a part of another command.
func (actions Actions) Run(parent *Request, raw json.RawMessage) (any, error) {
	var named struct{ Kind string }
	if json.Unmarshal(raw, &named) != nil {
		return nil, Invalid("action must be an object with a kind")
	}
	if action := actions.Find(named.Kind); action != nil {
		return parent.RunJSON(action, raw)
	}
	var kinds []string
	for _, action := range actions {
		kinds = append(kinds, strings.TrimPrefix(action.Spec().Name, actionPrefix))
	}
	slices.Sort(kinds)
	return nil, api.Errorf(api.InputUnsupported,
		"there is no action %.40q here. The kinds are %s", named.Kind, strings.Join(kinds, ", "))
}
