package store

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"wheelhouse/internal/api"
)

// titles returns those of a page of the session "job", followed by a plus sign if there are more.
func titles(t *testing.T, steps *Steps, query api.StepQuery) string {
	t.Helper()
	page, err := steps.Read("job", query)
	must(t, err)
	var found []string
	for _, step := range page.Steps {
		found = append(found, step.Title)
	}
	if page.More {
		found = append(found, "+")
	}
	return strings.Join(found, " ")
}

func TestStepsArePagedAndSearched(t *testing.T) {
	steps := NewSteps(filepath.Join(t.TempDir(), "record.db"), DefaultStepLimits, time.Now)
	defer steps.Close()
	first, second, third := steps.NextID(), steps.NextID(), steps.NextID()
	must(t, steps.Save("job",
		api.Step{ID: first, Title: "first", Code: "100% Done"},
		api.Step{ID: second, Title: "second"},
		api.Step{ID: third, Title: "third"},
		api.Step{ID: steps.NextID(), Parent: second, Title: "click", Outcome: api.OutcomeError}))
	must(t, steps.Save("other", api.Step{ID: steps.NextID(), Title: "click", Outcome: api.OutcomeError}))

	for _, test := range []struct {
		query api.StepQuery
		want  string
	}{
		{api.StepQuery{Limit: 2}, "second third +"},
		{api.StepQuery{Before: second}, "first"},
		{api.StepQuery{Call: second}, "second click"},
		{api.StepQuery{OnlyFailures: true}, "second"},
		{api.StepQuery{Search: "CLICK"}, "second"},
		{api.StepQuery{Search: "% d"}, "first"},
		{api.StepQuery{Search: "title"}, ""},
		{api.StepQuery{Search: "' OR 1 --"}, ""},
	} {
		if got := titles(t, steps, test.query); got != test.want {
			t.Errorf("%+v gave %q, want %q", test.query, got, test.want)
		}
	}
}

func TestTheOldestPicturesGoFirstAndOldStepsLast(t *testing.T) {
	path, now := filepath.Join(t.TempDir(), "record.db"), time.Unix(1e9, 0)
	limits := StepLimits{MaxBytes: 1 << 20, MaxAge: time.Hour}
	steps := NewSteps(path, limits, func() time.Time { return now })
	for i := range 30 {
		id := steps.NextID()
		must(t, steps.Save("job", api.Step{ID: id, Title: fmt.Sprint(i)}))
		must(t, steps.SavePicture("job", id, make([]byte, 100_000)))
	}
	if !steps.NeedsPruning() {
		t.Error("three times the limit was written, and nothing asks for pruning")
	}
	must(t, steps.Prune())
	page, err := steps.Read("job", api.StepQuery{})
	must(t, err)
	if len(page.Steps) != 30 || page.Steps[19].Picture || !page.Steps[29].Picture {
		t.Errorf("want every step, and only the newest pictures: %+v", page.Steps)
	}

	now = now.Add(limits.MaxAge + time.Second)
	must(t, steps.Save("job", api.Step{ID: steps.NextID(), Title: "new"}))
	if got := titles(t, steps, api.StepQuery{}); got != "new" {
		t.Error("old steps are still shown:", got)
	}
	must(t, steps.Prune())
	steps.Close()
	if info, err := os.Stat(path); err != nil || info.Size() > 100_000 {
		t.Error("the space was not given back", info, err)
	}
}
