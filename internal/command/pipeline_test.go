package command

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/control"
)

// A stepLog is a Hook and a Gate that lists what it sees.
type stepLog struct {
	// gateError and hookError, if set, refuse every command.
	gateError, hookError error

	mu    sync.Mutex
	steps []string
}

func (l *stepLog) add(words ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.steps = append(l.steps, strings.TrimSpace(fmt.Sprintln(words...)))
}

func (l *stepLog) Pass(ctx context.Context) (context.Context, func(), error) {
	l.add("gate")
	return ctx, func() { l.add("leave") }, l.gateError
}

func (l *stepLog) BeforeCall(*Call)               { l.add("begin") }
func (l *stepLog) AfterCall(_ *Call, failed bool) { l.add("end", failed) }

func (l *stepLog) BeforeCommand(r *Request) error {
	l.add("before", r.Command.Spec().Name)
	return l.hookError
}

func (l *stepLog) AfterCommand(r *Request, err error) {
	l.add("after", r.Command.Spec().Name, err != nil)
}

// expect checks the steps since it was last called.
func (l *stepLog) expect(t *testing.T, want string) {
	t.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	if got := strings.Join(l.steps, ", "); got != want {
		t.Errorf("the steps were\n%s\nand not\n%s", got, want)
	}
	l.steps = nil
}

func (l *stepLog) beginCall(t *testing.T, env Env) *Call {
	call := BeginCall(CallOptions{Env: env, Actor: api.ByAgent, Gate: l, Hooks: []Hook{l}})
	l.expect(t, "begin")
	return call
}

type wordParams struct {
	Word  string `json:"word"`
	Times int    `json:"times,omitzero"`
}

// newEcho returns a command that logs its word, and returns it.
func (l *stepLog) newEcho(spec Spec) *Typed[wordParams, string] {
	spec.Name = "echo"
	return New(spec, func(_ *Request, p wordParams) (string, error) {
		l.add("run", p.Word)
		return p.Word, nil
	})
}

func TestACommandPassesEveryStep(t *testing.T) {
	log := &stepLog{}
	call := log.beginCall(t, Env{})
	echo := log.newEcho(Spec{Scope: SessionScope})
	const steps = "gate, before echo, run a, after echo false, leave"

	if got, err := echo.Run(t.Context(), call, Target{}, wordParams{Word: "a"}); got != "a" || err != nil {
		t.Error(got, err)
	}
	log.expect(t, steps)
	if got, err := call.Prepare(echo, Target{}, json.RawMessage(`{"word":"a"}`), nil).Run(t.Context()); got != "a" {
		t.Error(got, err)
	}
	log.expect(t, steps)
	call.End(true)
	log.expect(t, "end true")
}

func TestEachStepCanRefuseACommand(t *testing.T) {
	refusal := errors.New("refused")
	for _, c := range []struct {
		name, params, wantError, wantSteps string
		env                                Env
		spec                               Spec
		gateError, hookError               error
	}{
		{name: "wrong type", params: `{"word":1}`, wantError: "word cannot be number"},
		{name: "missing key", params: `{}`, spec: Spec{Decode: DecodeStrict}, wantError: "word"},
		{
			name:      "unknown key",
			params:    `{"word":"a","wrod":1}`,
			spec:      Spec{Decode: DecodeStrict},
			wantError: "wrod",
		},
		{
			name:      "no browser",
			params:    `{}`,
			env:       Env{NoBrowser: refusal},
			spec:      Spec{Scope: TabScope},
			wantError: "refused",
		},
		{
			name:      "no desktop",
			params:    `{}`,
			env:       Env{NoDesktop: refusal},
			spec:      Spec{Scope: DesktopScope},
			wantError: "refused",
		},
		{
			name:      "check",
			params:    `{}`,
			spec:      Spec{Check: func(*Call) error { return refusal }},
			wantError: "refused",
		},
		{
			name: "gate", params: `{}`, spec: Spec{Scope: SessionScope}, gateError: control.ErrPaused,
			wantError: "a person has control", wantSteps: "gate",
		},
		{
			name: "hook", params: `{}`, spec: Spec{Scope: SessionScope}, hookError: refusal,
			wantError: "refused", wantSteps: "gate, before echo, after echo true, leave",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			log := &stepLog{gateError: c.gateError, hookError: c.hookError}
			request := log.beginCall(t, c.env).Prepare(log.newEcho(c.spec), Target{}, json.RawMessage(c.params), nil)
			if _, err := request.Run(t.Context()); err == nil || !strings.Contains(err.Error(), c.wantError) {
				t.Errorf("the error is %v", err)
			}
			log.expect(t, c.wantSteps)
		})
	}
}

func TestAPanicIsTheCommandsError(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.DiscardHandler))
	log := &stepLog{}
	broken := New(Spec{Name: "broken", Scope: SessionScope, Effect: Input}, func(*Request, None) (None, error) {
		panic("odd page")
	})
	call := log.beginCall(t, Env{})
	for range 2 { // the second would wait for ever if the first had kept its place in the order
		if _, err := broken.Run(t.Context(), call, Target{}, None{}); !api.HasCode(err, api.CommandFailed) {
			t.Errorf("the error is %v", err)
		}
		log.expect(t, "gate, before broken, after broken true, leave")
	}
}

func TestAPartOfACommandPassesTheHooksButNotTheGateOrTheOrder(t *testing.T) {
	log := &stepLog{}
	echo := log.newEcho(Spec{Scope: SessionScope, Effect: Input})
	outer := New(Spec{Name: "outer", Scope: SessionScope, Effect: Input}, func(r *Request, _ None) (string, error) {
		return echo.RunWithin(r, Target{}, wordParams{Word: "a"})
	})
	if _, err := outer.Run(t.Context(), log.beginCall(t, Env{}), Target{}, None{}); err != nil {
		t.Fatal(err)
	}
	log.expect(t, "gate, before outer, before echo, run a, after echo false, after outer false, leave")
}

func TestInputOnOneTabRunsInTheOrderOfItsArrival(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ran, finish := &stepLog{}, make(chan struct{})
		call := BeginCall(CallOptions{Gate: &stepLog{}, Env: Env{Browsers: &browser.Set{}}})
		prepare := func(effect Effect, tab, word string) *Request {
			slow := New(Spec{Scope: SessionScope, Effect: effect}, func(*Request, None) (None, error) {
				ran.add(word)
				<-finish
				return None{}, nil
			})
			return call.Prepare(slow, Target{TabID: tab}, json.RawMessage(`{}`), nil)
		}
		start := func(r *Request) {
			go func() { _, _ = r.Run(t.Context()) }()
			synctest.Wait()
		}
		first := prepare(Input, "t1", "first")
		second := prepare(Input, "t1", "second")
		third := prepare(Input, "t1", "third")
		start(third)
		start(second)
		start(first)
		start(prepare(Read, "t1", "read"))
		start(prepare(Input, "t2", "other tab"))
		ran.expect(t, "first, read, other tab")
		close(finish)
		synctest.Wait()
		ran.expect(t, "second, third")
	})
}
