package cdpdriver

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	cdpio "github.com/chromedp/cdproto/io"
	"github.com/chromedp/cdproto/profiler"
	"github.com/chromedp/cdproto/tracing"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
)

const (
	samplingInterval = 500 * time.Microsecond
	// traceBufferKiB bounds a trace in the browser, and maxTraceBytes as JSON.
	traceBufferKiB = 32 << 10
	maxTraceBytes  = 128 << 20
)

// traceCategories are those that the Performance panel of Chrome's DevTools needs.
var traceCategories = []string{
	"blink.console", "blink.user_timing", "devtools.timeline", "loading", "v8", "v8.execute",
	"disabled-by-default-devtools.timeline", "disabled-by-default-devtools.timeline.frame",
	"disabled-by-default-devtools.timeline.stack", "disabled-by-default-v8.cpu_profiler",
}

// A pageProfiler implements driver.Profiler.
type pageProfiler struct {
	page      *page
	withTrace bool
}

// StartProfiler implements driver.Page.
func (p *page) StartProfiler(w driver.Waiter, withTrace bool) (driver.Profiler, error) {
	if withTrace {
		_, err := call(w, p.target, tracing.Start, tracing.StartParams{
			TransferMode: "ReturnAsStream",
			TraceConfig: &tracing.TraceConfig{
				TraceBufferSizeInKb: traceBufferKiB,
				IncludedCategories:  traceCategories,
				ExcludedCategories:  []string{"*"},
			},
		})
		if api.HasCode(err, api.CommandFailed) {
			return nil, api.Errorf(api.ExecutionError, "no trace was started: %v. "+
				"A browser records one trace at a time. Try again, or leave out path", err)
		}
		if err != nil {
			cdp.Send(p.session, tracing.End, cdp.None{}).Forget() // the trace may have started all the same
			return nil, err
		}
	}
	cdp.Send(p.session, profiler.Enable, cdp.None{}).Forget()
	interval := profiler.SetSamplingIntervalParams{Interval: samplingInterval.Microseconds()}
	cdp.Send(p.session, profiler.SetSamplingInterval, interval).Forget()
	running := &pageProfiler{p, withTrace}
	if _, err := call(w, p.target, profiler.Start, cdp.None{}); err != nil {
		_, _ = running.Stop(w) // only to end the trace
		return nil, err
	}
	return running, nil
}

func (r *pageProfiler) Stop(w driver.Waiter) (profile driver.Profile, err error) {
	p := r.page
	stopping := send(p.target, profiler.Stop, cdp.None{})
	traced := make(chan cdpio.StreamHandle, 1)
	if r.withTrace {
		p.onTraceComplete.Store(&traced)
		cdp.Send(p.session, tracing.End, cdp.None{}).Forget()
	}
	stopped, err := driver.Await(w, stopping)
	if err != nil {
		return profile, err
	}
	profile.Samples = samplesOf(stopped.Profile)
	if r.withTrace {
		profile.Trace, err = p.readTrace(w.Context(), traced)
	}
	return profile, err
}

func (p *page) listenToTracing() {
	cdp.On(p.session, tracing.TracingComplete, func(e *tracing.EventTracingComplete) {
		if waiting := p.onTraceComplete.Swap(nil); waiting != nil {
			*waiting <- e.Stream
		} else {
			cdp.Send(p.session, cdpio.Close, cdpio.CloseParams{Handle: e.Stream}).Forget()
		}
	})
}

func samplesOf(profile *profiler.Profile) []driver.Sample {
	// Chromium lists a node before its children.
	frames := map[int64]*driver.StackFrame{}
	isIdle := map[int64]bool{}
	for _, node := range profile.Nodes {
		call := node.CallFrame
		isIdle[node.ID] = call.FunctionName == "(idle)"
		if isBuiltIn := call.LineNumber < 0; !isBuiltIn {
			frames[node.ID] = &driver.StackFrame{
				Function: call.FunctionName,
				URL:      call.URL,
				Line:     call.LineNumber,
				Column:   call.ColumnNumber,
				Caller:   frames[node.ID],
			}
		}
		for _, child := range node.Children {
			frames[child] = frames[node.ID]
		}
	}
	// Each delta is the time before its sample, and so the length of the sample before.
	var samples []driver.Sample
	for i := 1; i < min(len(profile.Samples), len(profile.TimeDeltas)); i++ {
		node := profile.Samples[i-1]
		duration := time.Duration(profile.TimeDeltas[i]) * time.Microsecond
		samples = append(samples, driver.Sample{Duration: duration, IsIdle: isIdle[node], Frame: frames[node]})
	}
	return samples
}

func (p *page) readTrace(ctx context.Context, traced <-chan cdpio.StreamHandle) ([]byte, error) {
	ctx, cancel := withBrowserTimeout(ctx)
	defer cancel()
	var stream cdpio.StreamHandle
	select {
	case stream = <-traced:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	defer func() { cdp.Send(p.session, cdpio.Close, cdpio.CloseParams{Handle: stream}).Forget() }()
	var trace []byte
	for len(trace) <= maxTraceBytes {
		part, err := cdp.Send(p.session, cdpio.Read, cdpio.ReadParams{Handle: stream, Size: 1 << 20}).Wait(ctx)
		if err != nil {
			return nil, p.browser.translate(err)
		}
		trace = append(trace, part.Data...)
		if part.EOF {
			return ownEventsOf(trace)
		}
	}
	return nil, api.Errorf(
		api.OutputLimit,
		"the trace is over the limit of %d MiB. Profile less at a time",
		maxTraceBytes>>20,
	)
}

// ownEventsOf keeps the events of the page's own processes. The browser's main process serves other
// sessions too, so of its events only those that name the page's frames are kept.
func ownEventsOf(trace []byte) ([]byte, error) {
	type frame struct {
		ProcessID int `json:"processId"`
	}
	type event struct {
		Name string `json:"name"`
		PID  int    `json:"pid"`
		Args struct {
			Data struct {
				frame
				Frames []frame `json:"frames"`
			} `json:"data"`
		} `json:"args"`
	}
	var file struct {
		Events []json.RawMessage `json:"traceEvents"`
	}
	if err := json.Unmarshal(trace, &file); err != nil {
		return nil, fmt.Errorf("reading the browser's trace: %w", err)
	}
	namesFrames := func(e event) bool {
		return slices.Contains(
			[]string{"TracingStartedInBrowser", "FrameCommittedInBrowser", "ProcessReadyInBrowser"},
			e.Name,
		)
	}
	events := make([]event, len(file.Events))
	isOwnProcess := map[int]bool{}
	for i, raw := range file.Events {
		_ = json.Unmarshal(raw, &events[i]) // the arguments of other events have other shapes
		if namesFrames(events[i]) {
			for _, named := range append(events[i].Args.Data.Frames, events[i].Args.Data.frame) {
				isOwnProcess[named.ProcessID] = true
			}
		}
	}
	own := file.Events[:0]
	for i, e := range events {
		if isOwnProcess[e.PID] || namesFrames(e) || e.Name == "process_name" || e.Name == "thread_name" {
			own = append(own, file.Events[i])
		}
	}
	file.Events = own
	return json.Marshal(file)
}
