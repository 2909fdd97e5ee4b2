package runner

import (
	"context"
	"strings"
	"testing"

	"wheelhouse/internal/api"
)

func contains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("wanted %q in: %s", want, got)
	}
}

func TestAPanicInOneRequestIsThatRequestsError(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	n := r.Connect()
	r.run(n, kept, "store.kept = 42")
	// Package context panics at a nil context.
	var none context.Context
	_, err := n.Control(none, api.Control{Op: api.OpScene, Session: "s"})
	code(t, err, api.CommandFailed)
	contains(t, r.run(n, kept, "store.kept"), "=> 42")
}
