package runner

import (
	"fmt"
	"log"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"wheelhouse/internal/api"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/home"
	"wheelhouse/internal/jsapi"
	"wheelhouse/internal/jsvm/worker"
	"wheelhouse/internal/proc"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "worker" {
		log.Fatal(worker.Main(os.Stdin, os.Stdout, jsapi.Program))
	}
	slog.SetDefault(slog.New(slog.DiscardHandler))
	goleak.VerifyTestMain(m)
}

// A rig is a runner with room for two sessions, on a clock that the test moves.
type rig struct {
	*Runner
	t       *testing.T
	scratch string
	seconds atomic.Int64
}

type noPanel struct{}

func (noPanel) URL(string) (string, error) { return "http://panel.invalid", nil }
func (noPanel) Summon(string, []string)    {}

func newRig(t *testing.T) *rig {
	scratch, err := os.MkdirTemp("", "wh")
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{t: t, scratch: scratch}
	machine := NewMachine(Options{
		Browsers:    t.TempDir(),
		Home:        home.Dir(t.TempDir()),
		Scratch:     scratch,
		Worker:      func() (*exec.Cmd, error) { return proc.Self("worker") },
		Ports:       &egress.Ports{},
		Panel:       noPanel{},
		MaxSessions: 2,
		IdleTimeout: 30 * time.Minute,
		Now:         func() time.Time { return time.Unix(r.seconds.Load(), 0) },
	})
	r.Runner, err = machine.For(api.Account{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		machine.Close()
		if err := os.Remove(scratch); err != nil {
			t.Errorf("something was left behind: %v", err)
		}
	})
	return r
}

func (r *rig) run(n api.Service, spec api.SessionSpec, code string) string {
	result, err := n.Run(r.t.Context(), api.Call{Session: spec, Code: code})
	if err != nil {
		result = (&api.Call{}).Failure(err)
	}
	return fmt.Sprint(result.Content)
}

func (r *rig) expect(want string) {
	r.t.Helper()
	var got []string
	for _, s := range r.status().Sessions {
		got = append(got, s.ID+":"+s.Mode)
	}
	if strings.Join(got, " ") != want {
		r.t.Errorf("sessions are %q, not %q", got, want)
	}
}

func (r *rig) wait(minutes int64) {
	r.seconds.Add(60 * minutes)
	r.Expire()
	for _, s := range r.all() { // the runner's own sweep may have got there first
		r.withExclusiveUse(s, func() {})
	}
	r.Expire()
}

func TestASessionOutlivesItsLastClientOnlyIfNamed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	one, two := r.Connect(), r.Connect()
	r.run(one, api.SessionSpec{ID: "named", Keep: true}, "1")
	r.run(one, api.SessionSpec{ID: "shared"}, "page.url()")
	r.run(two, api.SessionSpec{ID: "shared"}, "1")
	one.Close()
	r.expect("named:idle shared:agent")
	two.Close()
	r.expect("named:idle")
	if browsers := r.status().Runner.Browsers; len(browsers) != 0 {
		t.Errorf("still running: %v", browsers)
	}
}

func TestTheIdleTimeoutParksAndThenCloses(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	n := r.Connect()
	r.run(n, api.SessionSpec{ID: "a"}, "store.n = 1")
	r.run(n, api.SessionSpec{ID: "b", Temporary: true}, "1")
	r.wait(29)
	r.expect("a:agent b:agent")
	r.wait(1)
	r.expect("a:idle")
	r.wait(30)
	r.expect("")
	got := r.run(n, api.SessionSpec{ID: "a"}, "typeof store.n")
	if !strings.Contains(got, "=> undefined") || !strings.Contains(got, "went unused for too long") {
		t.Error(got)
	}
}

func TestAFullRunnerEvictsTheLongestParked(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	n := r.Connect()
	for _, id := range []string{"b", "a"} {
		r.run(n, api.SessionSpec{ID: id}, "1")
	}
	if got := r.run(n, api.SessionSpec{ID: "c"}, "1"); !strings.Contains(got, "code: browser_capacity") {
		t.Error(got)
	}
	for _, id := range []string{"b", "a"} {
		r.seconds.Add(60)
		if err := n.End(t.Context(), api.End{Session: id}); err != nil {
			t.Fatal(err)
		}
	}
	r.run(n, api.SessionSpec{ID: "c"}, "1")
	r.expect("a:idle c:agent")
}
