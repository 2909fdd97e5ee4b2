package runner

import (
	"context"
	"errors"
	"time"

	"wheelhouse/internal/chromium"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/install"
	"wheelhouse/internal/node"
)

const (
	// installPatience ends before the 60 s at which many clients give up on a call.
	installPatience = 50 * time.Second
	// checkPatience is how long a reading of the status waits for a browser's trial start.
	checkPatience = 5 * time.Second
)

// checkSandbox refuses the managed policy where Chromium's sandbox would be off.
func checkSandbox(spec node.SessionSpec) error {
	if spec.Network.Policy == node.Managed && !chromium.Sandboxed(spec.Launch) {
		return node.Errorf(node.BackendUnavailable, "the managed policy needs Chromium's sandbox, which is off for root and with --no-sandbox. "+
			"Run wheelhouse as an ordinary user, without that flag, or use --policy local")
	}
	return nil
}

// needsInstall reports whether a launch would find nothing to start.
func (r *Runner) needsInstall(launch node.Launch) bool {
	return r.installer.Path() == "" && (launch.Executable == node.Pinned || launch.Executable == "" && len(chromium.Find()) == 0)
}

// install starts the installation, or joins it, for as long as requester lasts.
func (r *Runner) install(requester context.Context, spec node.SessionSpec, retry bool) (*install.Job, error) {
	transport, err := egress.Transport(spec.Network)
	if err != nil {
		return nil, err
	}
	return r.installer.Want(requester, install.Request{Source: spec.Source, Transport: transport}, retry)
}

// prepare makes sure that the session has a browser to start. An installation that outlasts the wait goes on.
func (s *live) prepare(ctx context.Context, spec node.SessionSpec) error {
	if err := checkSandbox(spec); err != nil || !s.runner.needsInstall(spec.Launch) {
		return err
	}
	job, err := s.runner.install(s.life, spec, false)
	if err != nil {
		return err
	}
	patience := installPatience
	if deadline, ok := ctx.Deadline(); ok { // answer in time to say why
		patience = min(patience, time.Until(deadline)*9/10)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errPreparing)
	defer cancel()
	if err := job.Wait(ctx); !errors.Is(err, errPreparing) {
		return err
	}
	return node.Errorf(node.Preparing, "a browser is being installed (%s), and nothing was done yet. The installation goes on: call again, with a new operation id if this had one", s.runner.installer.State())
}

var errPreparing = errors.New("preparing")

// readiness returns the installation as it concerns a session, and why its browser cannot start if it cannot.
func (r *Runner) readiness(ctx context.Context, spec node.SessionSpec) (node.Installation, error) {
	ctx, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	state := r.installer.State()
	if spec.Launch.Executable != node.Pinned || r.installer.Path() != "" {
		state = r.installer.Check(ctx)
	} else if state.Status != node.Installing && state.Status != node.Failed {
		state.Status, state.Message = node.Missing, "The pinned browser is not installed. The first use installs it"
	}
	return sandboxed(state, spec)
}

// sandboxed returns an installation as failed if it is of no use under those settings.
func sandboxed(state node.Installation, spec node.SessionSpec) (node.Installation, error) {
	if err := checkSandbox(spec); err != nil {
		return node.Installation{Status: node.Failed, Message: "No sandboxed browser can start", Error: err.Error(), UpdatedAt: state.UpdatedAt}, err
	} else if state.Status != node.Failed {
		return state, nil
	}
	return state, node.Errorf(node.InstallFailed, "%s: %s", state.Message, state.Error)
}
