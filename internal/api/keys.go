package api

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// MatchKeys checks that a tool's arguments have those keys and no others. The keys are separated
// by spaces. A key that ends in ? may be left out, and null counts as left out.
func MatchKeys(what string, given map[string]json.RawMessage, keys string) error {
	given, takes := maps.Clone(given), strings.Join(strings.Fields(keys), ", ")
	maps.DeleteFunc(given, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	for key := range strings.FieldsSeq(keys) {
		name, optional := strings.CutSuffix(key, "?")
		if given[name] == nil && !optional {
			return fmt.Errorf("%s needs %s. It takes {%s}", what, name, takes)
		}
		delete(given, name)
	}
	if len(given) > 0 {
		return fmt.Errorf("%s has no %.40q. It takes {%s}", what, slices.Min(slices.Collect(maps.Keys(given))), takes)
	}
	return nil
}
