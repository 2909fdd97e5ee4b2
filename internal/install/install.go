// Package install knows whether a runner has a browser, and fetches a pinned one if it has none.
//
//	in := install.New(options)
//	defer in.Close()
//	job, err := in.Want(requester, request, false)
//	err = job.Wait(ctx)
//
// Only one installation runs at a time. All its requesters share it, and it is cancelled when the
// last of them leaves. A build is moved into place only after it has started successfully once.
// After a failure, Want returns the same error until a caller asks for a retry. The builds
// of earlier releases are removed when an Installer starts, and after an installation.
package install

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/task"
)

const installTimeout = 8 * time.Minute

// Options configure an Installer.
type Options struct {
	// Dir is the folder that holds the installed builds.
	Dir string
	// Probe starts a browser and stops it again. An empty executable means the best one on this
	// machine.
	Probe func(ctx context.Context, executable string) (api.BrowserStatus, error)
	// Found reports whether the machine has a browser of its own.
	Found func() bool
	Now   func() time.Time
}

// A Request says where to get the build, and which HTTP transport to use.
type Request struct {
	api.Source
	Transport http.RoundTripper
}

// An Installer tracks and installs a runner's browser. It is safe for concurrent use.
type Installer struct {
	options  Options
	lifetime context.Context
	stop     context.CancelFunc
	tasks    task.Group

	mu       sync.Mutex // guards the fields below
	state    api.Installation
	failure  error
	job      *Job
	checking chan struct{} // closed when the probe has ended
}

// A Job is one installation.
type Job struct {
	done   chan struct{}
	err    error
	cancel context.CancelFunc
	// requesters is guarded by Installer.mu.
	requesters map[context.Context]func() bool
}

// Wait returns the installation's outcome, or the cause of ctx if that ends first.
func (j *Job) Wait(ctx context.Context) error {
	select {
	case <-j.done:
		return j.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// New returns an Installer, which has yet to look for a browser.
func New(options Options) *Installer {
	in := &Installer{options: options}
	in.lifetime, in.stop = context.WithCancel(context.Background())
	in.setStateLocked(api.Checking, "Checking for a browser", nil)
	in.tasks.Go(in.removeEarlierBuilds)
	return in
}

// Close cancels any installation, and waits for it to be cleaned up.
func (in *Installer) Close() {
	in.mu.Lock()
	in.stop()
	in.mu.Unlock()
	in.tasks.Wait()
}

func (in *Installer) setStateLocked(status api.InstallState, message string, failure error) {
	in.state = api.Installation{
		Status:    status,
		Message:   message,
		UpdatedAt: in.options.Now().UnixMilli(),
	}
	if failure != nil {
		in.state.Error = failure.Error()
	}
}

// State returns the current state, without probing.
func (in *Installer) State() api.Installation {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.state
}

// Path returns the pinned build's program, or "" if it is not installed.
func (in *Installer) Path() string {
	path := Program(in.options.Dir)
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}

// Started records that a browser has started.
func (in *Installer) Started(b api.BrowserStatus) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.job == nil {
		in.setReadyLocked(b)
	}
}

func (in *Installer) setReadyLocked(b api.BrowserStatus) {
	message := fmt.Sprintf("Chromium %s starts, with its sandbox on", b.Version)
	if !b.Sandboxed {
		message = fmt.Sprintf(
			"Chromium %s starts, but its sandbox was off (as root, or with --no-sandbox), so only the local policy "+
				"is known to work",
			b.Version,
		)
	}
	in.setStateLocked(api.Ready, message, nil)
}

// Check returns the state, after probing whether a browser starts if that is not known yet. It
// installs nothing.
func (in *Installer) Check(ctx context.Context) api.Installation {
	present := in.Path() != "" || in.options.Found()
	in.mu.Lock()
	switch unknown := in.state.Status == api.Checking || in.state.Status == api.Missing; {
	case unknown && !present:
		if in.state.Status != api.Missing {
			in.setStateLocked(api.Missing, "No browser is installed. The first use installs one", nil)
		}
	case unknown && in.checking == nil && in.lifetime.Err() == nil:
		in.setStateLocked(api.Checking, "Checking for a browser", nil)
		in.checking = make(chan struct{})
		in.tasks.Go(in.probe)
	}
	checking := in.checking
	in.mu.Unlock()
	if checking != nil {
		select {
		case <-checking:
		case <-ctx.Done():
		}
	}
	return in.State()
}

func (in *Installer) probe() {
	b, err := in.options.Probe(in.lifetime, "")
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.state.Status == api.Checking && err == nil {
		in.setReadyLocked(b)
	} else if in.state.Status == api.Checking {
		in.setStateLocked(api.Failed, "The browser on this machine does not start", err)
	}
	close(in.checking)
	in.checking = nil
}

// Want starts the installation, or joins the running one, until the requester context ends. After a
// failure it returns that failure, unless retry is set.
func (in *Installer) Want(requester context.Context, request Request, retry bool) (*Job, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.job == nil && in.failure != nil && !retry {
		return nil, in.failure
	}
	if in.lifetime.Err() != nil {
		return nil, context.Canceled
	}
	if in.job == nil {
		if err := checkSource(request.Source); err != nil {
			return nil, err
		}
		in.startJobLocked(request)
	}
	j := in.job
	if j.requesters[requester] == nil {
		j.requesters[requester] = context.AfterFunc(requester, func() {
			in.mu.Lock()
			defer in.mu.Unlock()
			delete(j.requesters, requester)
			if len(j.requesters) == 0 {
				j.cancel()
			}
		})
	}
	return j, nil
}

var errTimeout = api.Errorf(
	api.InstallTimeout,
	"the browser was not installed within %s. Run `wheelhouse install` to try again, with --mirror or --archive if "+
		"the network is slow",
	installTimeout,
)

func (in *Installer) startJobLocked(request Request) {
	ctx, cancel := context.WithTimeoutCause(in.lifetime, installTimeout, errTimeout)
	j := &Job{done: make(chan struct{}), cancel: cancel, requesters: map[context.Context]func() bool{}}
	in.job, in.failure = j, nil
	in.setStateLocked(api.Installing, "Starting the installation", nil)
	in.tasks.Go(func() {
		defer close(j.done)
		defer cancel()
		b, err := in.install(ctx, request)
		if err == nil {
			in.removeEarlierBuilds()
		}
		in.mu.Lock()
		defer in.mu.Unlock()
		for _, forget := range j.requesters {
			forget()
		}
		in.job = nil
		switch {
		case err == nil:
			in.setReadyLocked(b)
			return
		case errors.Is(ctx.Err(), context.Canceled):
			j.err = api.Errorf(api.Cancelled, "the browser's installation was cancelled. Try again")
			in.setStateLocked(api.Missing, "The installation was cancelled", nil)
			return
		case ctx.Err() != nil:
			j.err, err = errTimeout, errTimeout
		default:
			j.err = api.Errorf(
				api.InstallFailed,
				"the browser was not installed: %v. Once that is fixed, run `wheelhouse install` to try again",
				err,
			)
		}
		slog.Warn("installation failed", "error", err)
		in.failure = j.err
		in.setStateLocked(api.Failed, "The browser was not installed", err)
	})
}

// beginStep reports a new step, and returns a function that reports its progress.
func (in *Installer) beginStep(message string) (progress func(done, total int64)) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.setStateLocked(api.Installing, message, nil)
	return func(done, total int64) {
		if total > 0 {
			in.mu.Lock()
			defer in.mu.Unlock()
			in.state.Progress, in.state.UpdatedAt = new(int(min(100, done*100/total))), in.options.Now().UnixMilli()
		}
	}
}

func (in *Installer) install(ctx context.Context, request Request) (b api.BrowserStatus, err error) {
	if installed := in.Path(); installed != "" {
		in.beginStep("Starting the browser")
		b, err = in.options.Probe(ctx, installed)
		if err == nil {
			return b, nil
		}
	}
	// A home has only one runner, so an existing staging folder was left by one that was killed.
	stage := filepath.Join(in.options.Dir, "staging")
	if err := errors.Join(os.RemoveAll(stage), os.MkdirAll(stage, 0o700)); err != nil {
		return b, err
	}
	defer os.RemoveAll(stage)
	archive, build := filepath.Join(stage, "archive.zip"), filepath.Join(stage, "build")
	if err := fetch(ctx, request, archive, in.beginStep("Fetching Chrome for Testing "+Version)); err != nil {
		return b, err
	}
	if err := unpack(ctx, archive, build, in.beginStep("Unpacking the browser")); err != nil {
		return b, err
	}
	b, err = in.probeNewBuild(ctx, filepath.Join(build, program()))
	if err != nil {
		return b, err
	}
	final := filepath.Join(in.options.Dir, Version)
	// Moves a broken earlier build aside, if there is one.
	_ = os.Rename(final, filepath.Join(stage, "broken"))
	return b, os.Rename(build, final)
}
