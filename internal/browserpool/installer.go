package browserpool

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"slices"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/chromium"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/install"
	"wheelhouse/internal/task"
)

const (
	// maxInstallWait ends before the 60 s at which many clients give up on a call.
	maxInstallWait = 50 * time.Second
	// trialTimeout is how long a reading of the status waits for a browser's trial start.
	trialTimeout = 5 * time.Second
	// unattendedInstallTime is how long an installation that a person asked for goes on with nobody waiting.
	unattendedInstallTime = 10 * time.Minute
)

// An Installer makes sure that a machine has a browser that starts. All its pools share one.
type Installer struct {
	*install.Installer
	scratch string
}

// NewInstaller returns an Installer that installs into dir. scratch is a private temporary folder with a short path.
func NewInstaller(dir, scratch string, now func() time.Time) *Installer {
	i := &Installer{scratch: scratch}
	i.Installer = install.New(install.Options{
		Dir:   dir,
		Probe: i.tryStarting,
		Found: func() bool { return len(chromium.Find()) > 0 },
		Now:   now,
	})
	return i
}

// launchOptions says how to launch a browser. If launch names no executable, the preferred one is tried
// first, then the installed one, and then the system's.
func (i *Installer) launchOptions(launch api.Launch, preferred string) chromium.Options {
	if launch.Executable == api.Pinned {
		launch.Executable = cmp.Or(i.Path(), api.Pinned)
	}
	find := func() (found []string) {
		for _, candidate := range append([]string{preferred, i.Path()}, chromium.Find()...) {
			if _, err := exec.LookPath(candidate); err == nil && !slices.Contains(found, candidate) {
				found = append(found, candidate)
			}
		}
		return found
	}
	return chromium.Options{Launch: launch, TempDir: i.scratch, Find: find}
}

// tryStarting starts a browser, with its sandbox unless we are root, and ends it again.
func (i *Installer) tryStarting(ctx context.Context, executable string) (api.BrowserStatus, error) {
	process, err := chromium.Launch(ctx, i.launchOptions(api.Launch{Executable: executable}, ""))
	if err != nil {
		return api.BrowserStatus{}, err
	}
	defer process.Close()
	return process.BrowserStatus, nil
}

// checkSandbox refuses the managed policy where Chromium's sandbox would be off.
func checkSandbox(spec api.SessionSpec) error {
	if spec.Network.Policy == api.Managed && !chromium.Sandboxed(spec.Launch) {
		return api.Errorf(api.BackendUnavailable,
			"the managed policy needs Chromium's sandbox, which is off for root and with --no-sandbox. "+
				"Run wheelhouse as an ordinary user, without that flag, or use --policy local")
	}
	return nil
}

// isNeeded reports whether a launch would find nothing to start.
func (i *Installer) isNeeded(launch api.Launch) bool {
	return i.Path() == "" && (launch.Executable == api.Pinned || launch.Executable == "" && len(chromium.Find()) == 0)
}

// begin starts the installation, or joins it. It goes on for as long as any requester lasts.
func (i *Installer) begin(requester context.Context, spec api.SessionSpec, retry bool) (*install.Job, error) {
	transport, err := egress.Transport(spec.Network)
	if err != nil {
		return nil, err
	}
	return i.Want(requester, install.Request{Source: spec.Source, Transport: transport}, retry)
}

// InstallNow installs the pinned browser, and returns when that has ended.
func (i *Installer) InstallNow(ctx context.Context, spec api.SessionSpec) (api.Installation, error) {
	job, err := i.begin(ctx, spec, true)
	if err == nil {
		err = job.Wait(ctx)
	}
	return i.State(), err
}

// InstallInBackground starts any installation that those settings need, and does not wait for it. With
// retry, it starts one again that has failed. The installation ends with life at the latest.
func (i *Installer) InstallInBackground(life context.Context, spec api.SessionSpec, retry bool) error {
	hasFailed := i.State().Status == api.Failed
	if !i.isNeeded(spec.Launch) && (!hasFailed || !retry) {
		return nil
	}
	requester, cancel := context.WithTimeout(life, unattendedInstallTime)
	job, err := i.begin(requester, spec, retry)
	if err != nil {
		cancel()
		if hasFailed && !retry { // the installation's state has the reason
			return nil
		}
		return err
	}
	task.Go(func() {
		defer cancel()
		_ = job.Wait(requester)
	})
	return nil
}

var errStillInstalling = errors.New("the installation has not ended")

// Prepare returns nil once a request has a browser that it may start. It installs one for a headless
// request if it must. An installation that outlasts the wait goes on for as long as sessionLife.
func (i *Installer) Prepare(ctx, sessionLife context.Context, request Request) error {
	spec := request.Spec
	if err := checkSandbox(spec); err != nil {
		return err
	}
	if request.Backend.Kind() != driver.Headless || !i.isNeeded(spec.Launch) {
		return nil
	}
	job, err := i.begin(sessionLife, spec, false)
	if err != nil {
		return err
	}
	wait := maxInstallWait
	if deadline, ok := ctx.Deadline(); ok { // the call needs time to say why it failed
		wait = min(wait, time.Until(deadline)*9/10)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, wait, errStillInstalling)
	defer cancel()
	if err := job.Wait(ctx); !errors.Is(err, errStillInstalling) {
		return err
	}
	return api.Errorf(api.Preparing, "a browser is being installed (%s), and nothing was done yet. "+
		"The installation goes on: call again, with a new operation id if this had one", i.State())
}

// Readiness returns the installation as it concerns those settings, and why their browser cannot start
// if it cannot.
func (i *Installer) Readiness(ctx context.Context, spec api.SessionSpec) (api.Installation, error) {
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	state := i.State()
	if spec.Launch.Executable != api.Pinned || i.Path() != "" {
		state = i.Check(ctx)
	} else if state.Status != api.Installing && state.Status != api.Failed {
		state.Status = api.Missing
		state.Message = "The pinned browser is not installed. The first use installs it"
	}
	return usableWith(state, spec)
}

// Current says whether there is a browser that starts with those settings. It does not wait for a trial.
func (i *Installer) Current(spec api.SessionSpec) api.Installation {
	expired, cancel := context.WithTimeout(context.Background(), 0)
	defer cancel()
	state, _ := usableWith(i.Check(expired), spec) // the state has the reason
	return state
}

// usableWith returns an installation as failed if it is of no use with those settings.
func usableWith(state api.Installation, spec api.SessionSpec) (api.Installation, error) {
	if err := checkSandbox(spec); err != nil {
		return api.Installation{
			Status:    api.Failed,
			Message:   "No sandboxed browser can start",
			Error:     err.Error(),
			UpdatedAt: state.UpdatedAt,
		}, err
	}
	if state.Status == api.Failed {
		return state, api.Errorf(api.InstallFailed, "%s: %s", state.Message, state.Error)
	}
	return state, nil
}
