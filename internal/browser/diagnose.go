package browser

// This file finds out why a page has not answered a command. The causes need different advice:
// a busy script, a frozen renderer, a frozen browser, a dialog, or only a slow machine.

import (
	"context"
	"errors"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/cdproto/runtime"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cdp"
)

const (
	// probeTimeout is how long a renderer has to answer a command that interrupts its script.
	probeTimeout = 3 * time.Second
	// sampleInterval is the time between the two readings of a renderer's CPU time.
	sampleInterval = 250 * time.Millisecond
	// slowMachineGrace is how much longer a command may take if its renderer gets little CPU time.
	slowMachineGrace = 25 * time.Second
)

// errProbeTimeout is the result of a probe that got no answer.
var errProbeTimeout = errors.New("the probe was not answered")

// A diagnosis is the search for why one command is unanswered.
type diagnosis struct {
	tab *Tab
	// session is where the command was sent, and waited is how long ago that was when the search began.
	session *cdp.Session
	waited  time.Duration
}

// diagnose returns why a command is unanswered, or nil if done closes meanwhile.
func (t *Tab) diagnose(ctx context.Context, s *cdp.Session, done <-chan struct{}, waited time.Duration) error {
	if waited < pagePatience { // the caller wants a quick failure more than its cause
		if err := locked(t.context, t.knownObstruction); err != nil {
			return err
		}
		return notResponding("it has not answered within %s. Try again with a longer timeout", seconds(waited))
	}
	searching, stop := context.WithCancel(ctx)
	defer stop()
	t.context.tasks.Go(func() {
		select {
		case <-done:
			stop()
		case <-searching.Done():
		}
	})
	err := (&diagnosis{tab: t, session: s, waited: waited}).run(searching)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case isClosed(done) && !errors.Is(err, errRendererFrozen):
		return nil
	}
	return err
}

func notResponding(format string, args ...any) *api.Error {
	return api.Errorf(api.RendererUnreachable, "the page is not responding: "+format, args...)
}

var errRendererFrozen = notResponding(
	"its process was frozen, so it has been ended. goto() or reload() brings the page back",
)

// run ends early if ctx does, and its result then means nothing.
func (d *diagnosis) run(ctx context.Context) error {
	t := d.tab
	if _, err := ask(ctx, t.browser, cdpbrowser.GetVersion, cdp.None{}); err != nil {
		return err
	}
	if t.killFrozenRenderers(ctx) {
		return errRendererFrozen
	}
	// Unlike a probe, this command waits for the page's main thread.
	ping := cdp.Send(d.session, runtime.Evaluate, runtime.EvaluateParams{Expression: "0"})
	defer ping.Forget()

	silentProbes := 0
	for began := time.Now(); ctx.Err() == nil && time.Since(began) < slowMachineGrace; {
		if err := locked(t.context, t.knownObstruction); err != nil {
			return err
		}
		share, err := d.cpuShare(ctx)
		switch {
		case isClosed(ping.Done()):
			return notResponding(
				"it is running, but has not finished the call within %s. Try again with a longer timeout",
				seconds(d.waited),
			)
		case errors.Is(err, errProbeTimeout):
			silentProbes++
		case err != nil:
			return notResponding(
				"it has not answered within %s. Try again with a longer timeout, or leave with goto() or tab.close()",
				seconds(d.waited),
			)
		case share*(d.waited+time.Since(began)).Seconds() >= d.waited.Seconds()/2:
			return notResponding("a script of its own has kept it busy for %s. "+
				"Try again with a longer timeout, or leave with goto(), reload() or tab.close()", seconds(d.waited))
		default:
			silentProbes = 0
		}
		if silentProbes == 2 {
			return notResponding(
				"its process is blocked outside any script, perhaps by a synchronous request or a long layout, or " +
					"it gets no CPU time. " +
					"Try again, or leave with goto() or tab.close()",
			)
		}
	}
	return notResponding(
		"the machine is so busy that the page gets almost no CPU time. Try again later, or with a longer timeout",
	)
}

// cpuShare returns the fraction of a processor that the page's main thread is using.
func (d *diagnosis) cpuShare(ctx context.Context) (float64, error) {
	before, err := d.metrics(ctx)
	if err == nil {
		err = sleep(ctx, sampleInterval)
	}
	if err != nil {
		return 0, err
	}
	after, err := d.metrics(ctx)
	if err != nil {
		return 0, err
	}
	elapsed := after["Timestamp"] - before["Timestamp"]
	if elapsed <= 0 {
		return 0, errors.New("the browser reports no metrics")
	}
	return (after["ThreadTime"] - before["ThreadTime"]) / elapsed, nil
}

// metrics uses Performance.getMetrics, which Chromium answers by interrupting a running script.
// A renderer that is blocked anywhere else does not answer it.
func (d *diagnosis) metrics(ctx context.Context) (map[string]float64, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, probeTimeout, errProbeTimeout)
	defer cancel()
	got, err := cdp.Send(d.session, performance.GetMetrics, cdp.None{}).Wait(ctx)
	values := map[string]float64{}
	for _, metric := range got.Metrics {
		values[metric.Name] = metric.Value
	}
	return values, err
}

// killFrozenRenderers kills the browser's stopped child processes, and reports whether that
// ended this tab's page.
func (t *Tab) killFrozenRenderers(ctx context.Context) bool {
	kill := t.browser.KillFrozenChildren
	if kill == nil || !kill(ctx) {
		return false
	}
	crashed, _ := t.context.until(context.WithoutCancel(ctx), probeTimeout, func() bool { return t.crashed })
	return crashed
}

// knownObstruction returns what the browser's events say is holding up the page, or nil.
// The lock must be held.
func (t *Tab) knownObstruction() error {
	if err := t.blocked(true); err != nil {
		return err
	}
	if t.isPrintingLocked() && t.browser.Kind != Headless {
		return errPrintDialog
	}
	// Chromium holds back commands from the start of a navigation to its commit.
	if pending := t.main.pending; pending != nil && pending.loader != "" {
		return api.Errorf(api.Timeout, "the page is still loading %s, whose server has not answered after %s. "+
			"Wait with page.waitForLoadState(), or "+
			"leave with goto()", clip(pending.url, 300), seconds(time.Since(pending.began)))
	}
	if other := t.context.tabInDialog(); other != nil {
		return api.Errorf(
			api.RendererUnreachable,
			"the page is not responding, perhaps because tab %s has %s. Answer that first",
			other.ID,
			other.dialog,
		)
	}
	return nil
}
