package runner

import (
	"context"
	"errors"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/chromium"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/install"
)

const (
	// installPatience ends before the 60 s at which many clients give up on a call.
	installPatience = 50 * time.Second
	// checkPatience is how long a reading of the status waits for a browser's trial start.
	checkPatience = 5 * time.Second
)

// checkSandbox refuses the managed policy where Chromium's sandbox would be off.
func checkSandbox(spec api.SessionSpec) error {
	if spec.Network.Policy == api.Managed && !chromium.Sandboxed(spec.Launch) {
		return api.Errorf(
			api.BackendUnavailable,
			"the managed policy needs Chromium's sandbox, which is off for root and with --no-sandbox. "+
				"Run wheelhouse as an ordinary user, without that flag, or use --policy local",
		)
	}
	return nil
}

// needsInstall reports whether a launch would find nothing to start.
func (r *Runner) needsInstall(launch api.Launch) bool {
	return r.installer.Path() == "" &&
		(launch.Executable == api.Pinned || launch.Executable == "" && len(chromium.Find()) == 0)
}

// install starts the installation, or joins it, for as long as requester lasts.
func (r *Runner) install(requester context.Context, spec api.SessionSpec, retry bool) (*install.Job, error) {
	transport, err := egress.Transport(spec.Network)
	if err != nil {
		return nil, err
	}
	return r.installer.Want(requester, install.Request{Source: spec.Source, Transport: transport}, retry)
}

// prepare makes sure that the session has a browser to start. An installation that outlasts the wait goes on.
func (s *live) prepare(ctx context.Context, spec api.SessionSpec) error {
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
	return api.Errorf(
		api.Preparing,
		"a browser is being installed (%s), and nothing was done yet. "+
			"The installation goes on: call again, with a new operation id if this had one",
		s.runner.installer.State(),
	)
}

var errPreparing = errors.New("preparing")

// readiness returns the installation as it concerns a session, and why its browser cannot start if it cannot.
func (r *Runner) readiness(ctx context.Context, spec api.SessionSpec) (api.Installation, error) {
	ctx, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	state := r.installer.State()
	if spec.Launch.Executable != api.Pinned || r.installer.Path() != "" {
		state = r.installer.Check(ctx)
	} else if state.Status != api.Installing && state.Status != api.Failed {
		state.Status, state.Message = api.Missing, "The pinned browser is not installed. The first use installs it"
	}
	return sandboxed(state, spec)
}

// sandboxed returns an installation as failed if it is of no use under those settings.
func sandboxed(state api.Installation, spec api.SessionSpec) (api.Installation, error) {
	if err := checkSandbox(spec); err != nil {
		return api.Installation{
			Status:    api.Failed,
			Message:   "No sandboxed browser can start",
			Error:     err.Error(),
			UpdatedAt: state.UpdatedAt,
		}, err
	}
	if state.Status != api.Failed {
		return state, nil
	}
	return state, api.Errorf(api.InstallFailed, "%s: %s", state.Message, state.Error)
}
