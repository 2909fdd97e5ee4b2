package browser

import (
	"cmp"
	"net/http"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
	"wheelhouse/internal/browser/perfreport"
)

// This file measures a tab while a cell does something, for page.profile().

// A runningProfile is a measurement that a cell has started.
type runningProfile struct {
	profiler driver.Profiler
	began    time.Time
}

type readVitalsParams struct {
	// Since is in milliseconds since 1970.
	Since float64 `json:"since"`
}

var (
	// opWatchInteractions starts to record the short interactions too, which a browser does not keep unasked.
	opWatchInteractions = injected.NewOp[injected.None, injected.None]("watchInteractions")
	opReadVitals        = injected.NewOp[readVitalsParams, perfreport.Vitals]("readVitals")
)

// StartProfile starts to measure the tab. With withTrace it also records a trace.
func (t *Tab) StartProfile(call Call, withTrace bool) error {
	c := t.context
	if locked(c, func() bool { return t.profile != nil }) {
		return api.Errorf(api.ExecutionError, "tab %s is being profiled already. Await that first", t.ID)
	}
	if _, err := RunInFrame(call, t, "", "profile", opWatchInteractions, injected.None{}); err != nil {
		return err
	}
	profiler, err := t.page.StartProfiler(t.waiter(call.withResponseTimeout(driver.BrowserTimeout)), withTrace)
	if err == nil {
		c.update(func() { t.profile = &runningProfile{profiler, time.Now()} })
	}
	return err
}

// StopProfile lets the page settle, and returns the report and any trace.
func (t *Tab) StopProfile(call Call) (report string, trace []byte, err error) {
	c := t.context
	if _, err := t.awaitSettled(call, settleTimeout); err != nil {
		return "", nil, err
	}
	var running *runningProfile
	c.update(func() { running, t.profile = t.profile, nil })
	if running == nil {
		return "", nil, api.Errorf(api.ExecutionError, "the profile was stopped, because a person took control")
	}
	measured := perfreport.Measurement{Duration: time.Since(running.began), Requests: t.requestsSince(running.began)}
	profile, err := running.profiler.Stop(t.waiter(call.withResponseTimeout(driver.BrowserTimeout)))
	if err != nil {
		return "", nil, err
	}
	measured.Samples = profile.Samples
	since := readVitalsParams{Since: float64(running.began.UnixMilli())}
	measured.Vitals, err = RunInFrame(call, t, "", "profile", opReadVitals, since)
	if err != nil {
		return "", nil, err
	}
	original := func(place perfreport.Place) perfreport.Place { return t.originalPlace(call, place) }
	return perfreport.Write(measured, original), profile.Trace, nil
}

func (t *Tab) requestsSince(since time.Time) (requests []perfreport.Request) {
	for _, r := range t.Requests() {
		if r.began.Before(since) {
			continue
		}
		request := perfreport.Request{Method: r.Method, URL: r.URL, Bytes: r.receivedBytes, Outcome: r.Failure}
		request.Duration = r.lastEvent.Sub(r.began)
		switch {
		case r.ResponseEnd > 0:
			request.Duration = milliseconds(r.ResponseEnd)
		case r.Response == nil && !r.hasEnded:
			request.Duration, request.Outcome = time.Since(r.began), "no answer yet"
		}
		if r.Response != nil && r.Response.Status >= http.StatusBadRequest {
			request.Outcome = r.Response.String()
		}
		requests = append(requests, request)
	}
	return requests
}

// abandonProfileLocked ends a measurement whose result nobody will read.
func (t *Tab) abandonProfileLocked() {
	c, running := t.context, t.profile
	if running == nil {
		return
	}
	t.profile = nil
	c.tasks.Go(func() { _, _ = running.profiler.Stop(t.waiter(NewCall(c.life, api.ByRecording))) })
}

// StartCoverage starts to record which of the page's code is used.
func (t *Tab) StartCoverage(call Call, options driver.CoverageOptions) error {
	if err := checkChoice("language", cmp.Or(options.Language, "none"), "js", "css"); err != nil {
		return err
	}
	t.context.update(func() { t.lostCoverage = false })
	return t.page.StartCoverage(t.waiter(call), options)
}

// StopCoverage returns what was used of the page's "js" or its "css".
func (t *Tab) StopCoverage(call Call, language string) ([]driver.CoverageEntry, error) {
	if locked(t.context, func() bool { return t.lostCoverage }) {
		return nil, api.Errorf(
			api.ExecutionError,
			"coverage was stopped, because a person took control. Start it again",
		)
	}
	return t.page.StopCoverage(t.waiter(call.withResponseTimeout(driver.BrowserTimeout)), language)
}

// CollectGarbage has the page free what it no longer uses.
func (t *Tab) CollectGarbage(call Call) error {
	if err := t.ready(call); err != nil {
		return err
	}
	return t.await(call.withResponseTimeout(driver.BrowserTimeout), t.page.CollectGarbage())
}
