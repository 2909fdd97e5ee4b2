package cdpdriver

import (
	"context"

	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/cdproto/runtime"
	cdptarget "github.com/chromedp/cdproto/target"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
	"wheelhouse/internal/queue"
)

type targetType int

const (
	pageTarget targetType = iota
	// iframeTarget is that of an out-of-process iframe.
	iframeTarget
	// workerTarget is that of a dedicated worker.
	workerTarget
	sharedWorkerTarget
	serviceWorkerTarget
)

// A target is one CDP session of a page. It implements driver.Target.
type target struct {
	page        *page
	session     *cdp.Session
	targetType  targetType
	interceptor *interceptor
	// attached is the event that reported the target, if it is an iframe's.
	attached driver.FrameTargetAttached
	// scripts are the startup scripts that it has been given. The page's mutex guards them.
	scripts []sentScript
	// searching keeps two searches for shadow roots from running at once.
	searching queue.Mutex

	// Only the context's queue uses worlds.
	worlds map[runtime.ExecutionContextID]*world
}

func newTarget(p *page, session *cdp.Session, targetType targetType) *target {
	t := &target{page: p, session: session, targetType: targetType, worlds: map[runtime.ExecutionContextID]*world{}}
	t.interceptor = newInterceptor(session, t.onRequestPaused)
	return t
}

func (t *target) hasFrames() bool { return t.targetType == pageTarget || t.targetType == iframeTarget }

// asDriverTarget returns the value by which the model knows the target. For the main frame's target
// that is the page itself, so that the two compare as equal.
func (t *target) asDriverTarget() driver.Target {
	if t.targetType == pageTarget {
		return t.page
	}
	return t
}

// start turns on a target's events, applies the page's settings, and lets the target run.
// isRunning is set if the target was not paused when we attached to it.
func (t *target) start(isRunning bool) {
	s := t.session
	// The handlers come first, since the browser may answer a command with events at once.
	t.listenToConsole()
	t.listenToNetwork()
	cdp.On(s, cdptarget.AttachedToTarget, t.onChildAttached)
	cdp.On(s, cdptarget.DetachedFromTarget, t.onChildDetached)
	t.listenToWorlds()
	if t.hasFrames() {
		t.listenToFrames()
		t.listenToTools()
	}

	if t.hasFrames() && isRunning {
		t.findExistingFrames()
	}
	// Runtime is enabled before the binding is added, or later contexts would not get the binding.
	cdp.Send(s, runtime.Enable, cdp.None{})
	if t.hasFrames() {
		t.enableFrames()
		t.addStartupScripts()
		// SampleCPU needs this domain, and a busy page could not enable it then.
		cdp.Send(s, performance.Enable, performance.EnableParams{})
		cdp.Send(s, enableWebMCP, cdp.None{})
	}
	t.enableNetwork()
	t.page.applySettingsTo(t)
	t.enableConsole()
	children := []string{"iframe", "worker"}
	if t.hasFrames() && t.page.browser.options.Kind.IsOurs() { // elsewhere, it would serve the user's tabs too
		children = append(children, "service_worker")
	}
	cdp.Send(s, cdptarget.SetAutoAttach, autoAttach(children...))
	cdp.Send(s, runtime.RunIfWaitingForDebugger, cdp.None{})
}

func (t *target) onChildAttached(e *cdptarget.EventAttachedToTarget) {
	p := t.page
	session := t.session.Child(string(e.SessionID))
	switch e.TargetInfo.Type {
	case "iframe":
		newTarget(p, session, iframeTarget).startIframe(e)
	case "service_worker":
		p.context.addServiceWorker(newTarget(p, session, serviceWorkerTarget), e.TargetInfo)
	default:
		newTarget(p, session, workerTarget).startWorker(e.TargetInfo.URL)
	}
}

func (t *target) startIframe(e *cdptarget.EventAttachedToTarget) {
	p := t.page
	cdp.On(t.session, inspector.TargetCrashed, func(*inspector.EventTargetCrashed) {
		clear(t.worlds)
		p.emit(driver.TargetCrashed{Target: t})
		t.session.FailPending()
	})
	t.attached = driver.FrameTargetAttached{
		Target: t,
		Frame:  driver.FrameID(e.TargetInfo.TargetID),
		Parent: driver.FrameID(e.TargetInfo.ParentFrameID),
	}
	p.emit(t.attached)
	t.start(!e.WaitingForDebugger && p.browser.options.Kind.HasUserTabs())
}

func (t *target) onChildDetached(e *cdptarget.EventDetachedFromTarget) {
	t.page.removeChild(t.session.Child(string(e.SessionID)))
}

// removeChild runs in the context's queue.
func (p *page) removeChild(session *cdp.Session) {
	p.mu.Lock()
	child := p.children[session]
	for other := range p.children {
		if other.IsWithin(session) { // the browser will not report the end of a descendant
			delete(p.children, other)
		}
	}
	p.mu.Unlock()
	if child != nil {
		p.emit(driver.TargetDetached{Target: child})
	}
	p.context.removeServiceWorkersWithin(session)
	session.Detach()
}

// Ping implements driver.Target. Unlike many commands, Runtime.evaluate waits for the main thread.
func (t *target) Ping() driver.Pending {
	return send(t, runtime.Evaluate, runtime.EvaluateParams{Expression: "0"})
}

func (t *target) IsWithin(other driver.Target) bool {
	switch other := other.(type) {
	case *page:
		return t.session.IsWithin(other.session)
	case *target:
		return t.session.IsWithin(other.session)
	}
	return false
}

// SampleCPU implements driver.Target. Chromium interrupts a running script to answer
// Performance.getMetrics.
func (t *target) SampleCPU(ctx context.Context) (sample driver.CPUSample, err error) {
	found, err := cdp.Send(t.session, performance.GetMetrics, cdp.None{}).Wait(ctx)
	for _, metric := range found.Metrics {
		switch metric.Name {
		case "Timestamp":
			sample.Wall = metric.Value
		case "ThreadTime":
			sample.CPU = metric.Value
		}
	}
	return sample, err
}
