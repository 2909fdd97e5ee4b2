package export

import (
	"strings"
	"testing"

	"wheelhouse/internal/api"
)

func fill(field, text string) api.Step {
	action := &api.Action{On: api.OnPage, Tab: "t1", Locator: "getByLabel('" + field + "')", Method: "fill"}
	action.Args = []string{"'" + text + "'"}
	return api.Step{Kind: api.StepAction, Outcome: api.OutcomeOK, Action: action}
}

func TestEachPasswordIsAskedForAndHasItsOwnVariable(t *testing.T) {
	record := Record{Session: "job", AllOpenings: true, Steps: []api.Step{
		{ID: 1, Kind: api.StepOpen}, fill("New", "[password 2]"), fill("Again", "[password 2]"), fill("Boat", "Tern"),
		{ID: 2, Kind: api.StepOpen}, fill("Other", "[password 2]"),
	}}
	for name, wanted := range map[string][]string{
		"script": {`getByLabel(\'New\')`, `Then: Type the password into getByLabel(\'Again\')`, "const SCRIPT_ID = '"},
		"test": {
			"getByLabel('New').fill(password('PASSWORD'))",
			"getByLabel('Again').fill(password('PASSWORD'))",
			"getByLabel('Other').fill(password('PASSWORD_2'))",
		},
	} {
		format, _ := FormatNamed(name)
		var program strings.Builder
		err := format.Write(t.Context(), &program, record)
		for _, want := range wanted {
			if err != nil || !strings.Contains(program.String(), want) {
				t.Errorf("want %s in:\n%s (%v)", want, program.String(), err)
			}
		}
	}
}
