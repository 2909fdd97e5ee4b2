package trace

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/command"
	"wheelhouse/internal/store"
)

func TestStepsThatCannotBeWrittenAreNotedAsAGap(t *testing.T) {
	// The database cannot be created while a file is in the place of its folder.
	folder := filepath.Join(t.TempDir(), "home")
	if err := os.WriteFile(folder, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	steps := store.NewSteps(filepath.Join(folder, "record.db"), store.DefaultStepLimits, time.Now)
	defer steps.Close()
	recorder := Open(Options{Session: "job", Store: steps, Level: api.RecordActions, Now: time.Now})
	recorder.TurnEnded(nil)
	recorder.Flush()

	if err := os.Remove(folder); err != nil {
		t.Fatal(err)
	}
	if err := os.Mkdir(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	call := &command.Call{CallOptions: command.CallOptions{Actor: api.ByAgent, Code: "6 * 7"}}
	recorder.BeforeCall(call)
	recorder.AfterCall(call, false)
	recorder.Close("the user closed it")

	page, err := steps.Read("job", api.StepQuery{})
	var lines []string
	for _, step := range page.Steps {
		lines = append(lines, step.Kind+" "+step.Title+step.Code)
	}
	for _, want := range []string{"gap 2 steps were not recorded: ", "call 6 * 7", "close the user closed it"} {
		if err != nil || !strings.Contains(strings.Join(lines, "\n"), want) {
			t.Errorf("want %q in %q (%v)", want, lines, err)
		}
	}
}
