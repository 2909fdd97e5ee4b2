package session

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"wheelhouse/internal/node"
)

func after(t *testing.T, events ...Event) *Session {
	s := New(time.Now)
	apply(t, s, events...)
	return s
}

func apply(t *testing.T, s *Session, events ...Event) {
	t.Helper()
	for _, event := range events {
		if err := s.Apply(event); err != nil {
			t.Fatal(err)
		}
	}
}

func TestEveryMoveRaisesTheGenerationAndNoRefusalDoes(t *testing.T) {
	s := after(t, Call, Pause, Take, Lapse, Take, HandBack, EndTurn)
	for _, illegal := range []Event{EndTurn, Take, HandBack, Lapse} {
		if s.Apply(illegal) == nil {
			t.Errorf("a parked session let %q through", illegal)
		}
	}
	if state := s.State(); state.Mode != Idle || state.Generation != 7 {
		t.Errorf("%+v", state)
	}
}

func TestACommandWaitsForAPersonAndNeverRunsLate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := after(t, Call, Pause, Take)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if _, err := s.Grant().Pass(ctx); !node.HasCode(err, node.ControlBusy) {
			t.Errorf("while a person has control: %v", err)
		}
		time.AfterFunc(time.Hour, func() { apply(t, s, HandBack) })
		if _, err := s.Grant().Pass(t.Context()); err != nil {
			t.Errorf("after the handback: %v", err)
		}
	})
}

func TestATakeoverWaitsForTheRunningCommandAndVoidsItsCell(t *testing.T) {
	s := after(t, Call)
	grant := s.Grant()
	leave, err := grant.Pass(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if apply(t, s, Pause); s.Apply(Take) == nil {
		t.Error("a person took control while a command was running")
	}
	leave()
	apply(t, s, Take, HandBack)
	if _, err := grant.Pass(t.Context()); !node.HasCode(err, node.StaleGeneration) {
		t.Errorf("a stale grant: %v", err)
	}
}
