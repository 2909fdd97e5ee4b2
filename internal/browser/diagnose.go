package browser

import (
	"context"
	"errors"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
)

// This file finds out why a page has not answered a command. The causes need different advice: a busy
// script, a frozen renderer, a frozen browser, a dialog, or only a slow machine.

const (
	// probeTimeout is how long a renderer has to answer a command that interrupts its script.
	probeTimeout = 3 * time.Second
	// sampleInterval is the time between two readings of a renderer's CPU time.
	sampleInterval = 250 * time.Millisecond
	// slowMachineGrace is how much longer a command may take if its renderer gets little CPU time.
	slowMachineGrace = 25 * time.Second
)

var (
	errProbeTimeout   = errors.New("the probe was not answered")
	errRendererFrozen = notResponding("its process was frozen, so it has been ended. " +
		"goto() or reload() brings the page back")
)

func notResponding(format string, args ...any) *api.Error {
	return api.Errorf(api.RendererUnreachable, "the page is not responding: "+format, args...)
}

// diagnose is called when the call's response timeout has passed. It returns why the command is
// unanswered, or nil if done is closed meanwhile.
func (t *Tab) diagnose(call Call, target driver.Target, done <-chan struct{}) error {
	if ticket := t.pendingNavigation(); ticket != nil {
		return t.context.options.Approvals.PendingError(ticket)
	}
	waited := call.responseTimeout
	if waited < defaultResponseTimeout { // the caller wants a quick failure more than its cause
		if err := locked(t.context, t.knownObstructionLocked); err != nil {
			return err
		}
		return notResponding("it has not answered within %s. Try again with a longer timeout", formatDuration(waited))
	}

	searching, stop := context.WithCancel(call)
	defer stop()
	t.context.tasks.Go(func() {
		select {
		case <-done:
			stop()
		case <-searching.Done():
		}
	})
	err := t.findCause(searching, target, waited)
	switch {
	case call.Err() != nil:
		return context.Cause(call)
	case isClosed(done) && !errors.Is(err, errRendererFrozen):
		return nil
	}
	return err
}

// findCause ends early if ctx does, and its result then means nothing.
func (t *Tab) findCause(ctx context.Context, target driver.Target, waited time.Duration) error {
	if err := t.browser.Ping(ctx); err != nil {
		return err
	}
	if t.killFrozenRenderers(ctx) {
		return errRendererFrozen
	}

	// Unlike a CPU sample, a ping waits for the page's main thread.
	ping := target.Ping()
	defer ping.Forget()
	unansweredProbes := 0
	for began := time.Now(); ctx.Err() == nil && time.Since(began) < slowMachineGrace; {
		if err := locked(t.context, t.knownObstructionLocked); err != nil {
			return err
		}
		share, err := cpuShare(ctx, target)
		cpuSeconds := share * (waited + time.Since(began)).Seconds()
		switch {
		case isClosed(ping.Done()):
			return notResponding("it is running, but has not finished the call within %s. "+
				"Try again with a longer timeout", formatDuration(waited))
		case errors.Is(err, errProbeTimeout):
			unansweredProbes++
		case err != nil:
			return notResponding("it has not answered within %s. "+
				"Try again with a longer timeout, or leave with goto() or tab.close()", formatDuration(waited))
		case cpuSeconds >= waited.Seconds()/2:
			return notResponding("a script of its own has kept it busy for %s. "+
				"Try again with a longer timeout, or leave with goto(), reload() or tab.close()", formatDuration(waited))
		default:
			unansweredProbes = 0
		}
		if unansweredProbes == 2 {
			return notResponding("its process is blocked outside any script, perhaps by a synchronous request or " +
				"a long layout, or it gets no CPU time. Try again, or leave with goto() or tab.close()")
		}
	}
	return notResponding("the machine is so busy that the page gets almost no CPU time. " +
		"Try again later, or with a longer timeout")
}

// cpuShare returns the fraction of a processor that a target's main thread is using.
func cpuShare(ctx context.Context, target driver.Target) (float64, error) {
	before, err := sampleCPU(ctx, target)
	if err != nil {
		return 0, err
	}
	if err := sleep(ctx, sampleInterval); err != nil {
		return 0, err
	}
	after, err := sampleCPU(ctx, target)
	if err != nil {
		return 0, err
	}
	if after.Wall <= before.Wall {
		return 0, errors.New("the browser reports no metrics")
	}
	return (after.CPU - before.CPU) / (after.Wall - before.Wall), nil
}

func sampleCPU(ctx context.Context, target driver.Target) (driver.CPUSample, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, probeTimeout, errProbeTimeout)
	defer cancel()
	return target.SampleCPU(ctx)
}

// killFrozenRenderers kills the browser's frozen page processes, and reports whether that ended this
// tab's page.
func (t *Tab) killFrozenRenderers(ctx context.Context) bool {
	if !t.browser.KillFrozenRenderers(ctx) {
		return false
	}
	hasCrashed, _ := t.context.waitUntil(context.WithoutCancel(ctx), probeTimeout, func() bool { return t.isCrashed })
	return hasCrashed
}

// knownObstructionLocked returns what the driver's events say is holding up the page, or nil.
func (t *Tab) knownObstructionLocked() error {
	if err := t.blockedNowLocked(); err != nil {
		return err
	}
	if t.isPrintingLocked() && t.context.Kind != driver.Headless {
		return errPrintDialog
	}
	// A page takes no command from the start of a navigation until its commit.
	if pending := t.main.pending; pending != nil && pending.loader != "" {
		return api.Errorf(api.Timeout, "the page is still loading %s, whose server has not answered after %s. "+
			"Wait with page.waitForLoadState(), or leave with goto()",
			shortURL(pending.url), formatDuration(time.Since(pending.began)))
	}
	if other := t.context.tabWithDialogLocked(); other != nil {
		return notRespondingBecauseOf(other)
	}
	return nil
}

// notRespondingBecauseOf blames a dialog in another tab, which can block a process that both tabs share.
func notRespondingBecauseOf(other *Tab) error {
	return api.Errorf(api.RendererUnreachable,
		"the page is not responding, perhaps because tab %s has %s. Answer that first", other.ID, other.dialog)
}
