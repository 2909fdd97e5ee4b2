package tools

import (
	"encoding/json"
	"slices"
	"testing"

	"wheelhouse/internal/tools/catalog"
)

func TestEachToolTakesTheKeysOfItsSchema(t *testing.T) {
	listed := catalog.Tools(catalog.Managed, catalog.Computer, catalog.Bridge)
	if len(listed) != len(prototype().byName) {
		t.Errorf("the catalog has %d tools, and there are %d commands", len(listed), len(prototype().byName))
	}
	for _, entry := range listed {
		if entry.Name == "computer_action" { // its keys depend on its kind, and each kind checks its own
			continue
		}
		var schema struct {
			Properties map[string]any
			Required   []string
		}
		if err := json.Unmarshal(entry.InputSchema, &schema); err != nil {
			t.Fatal(err)
		}
		var want []string
		for key := range schema.Properties {
			if !slices.Contains(schema.Required, key) {
				key += "?"
			}
			want = append(want, key)
		}
		got := prototype().byName[entry.Name].Keys()
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Errorf("%s takes %v, and its schema has %v", entry.Name, got, want)
		}
	}
}
