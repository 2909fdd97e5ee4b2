package browser

import (
	"slices"
	"time"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
)

const (
	// parseTimeout is how long after a commit an action waits for the new page to be parsed.
	parseTimeout = time.Second
	// fetchTimeout is how long after an action a reading waits for the requests that the action began.
	fetchTimeout = time.Second
)

// opAwaitPaint returns once the document has been painted again.
var opAwaitPaint = injected.NewOp[injected.None, injected.None]("waitForPaint")

// An actionBarrier records a tab's navigation and popup counters just before an action. Comparing them
// afterwards shows whether the action began a navigation or opened a popup that the caller should wait
// for. Playwright calls this a signal barrier.
type actionBarrier struct {
	tab *Tab
	// frames are the frame that is acted in and those above it. navigations has the count of each.
	frames      []*frame
	navigations []int
	// loader is that of the document that is acted in.
	loader           driver.LoaderID
	urlChanges       int
	popupsOnTheirWay int
}

// beginAction is called just before anything that may change a frame's page.
func (t *Tab) beginAction(call Call, f *frame) *actionBarrier {
	t.context.mu.Lock()
	defer t.context.mu.Unlock()
	t.noteActionLocked(call.Actor, time.Now())
	t.counts.all++
	b := &actionBarrier{
		tab:              t,
		loader:           f.document.loader,
		urlChanges:       t.urlChanges,
		popupsOnTheirWay: t.popupsOnTheirWay(),
	}
	for ; f != nil; f = f.parent {
		b.frames = append(b.frames, f)
		b.navigations = append(b.navigations, f.navigations)
	}
	return b
}

// navigatingFrameLocked returns the outermost frame that has begun a navigation since, or nil.
func (b *actionBarrier) navigatingFrameLocked() *frame {
	for i, f := range slices.Backward(b.frames) {
		if f.navigations != b.navigations[i] {
			return f
		}
	}
	return nil
}

// awaitPage waits until a target has handled the action.
func (b *actionBarrier) awaitPage(call Call, target driver.Target) {
	if call.isByPerson() {
		return
	}
	ping := target.Ping()
	defer ping.Forget()
	b.awaitAnswer(call, ping.Done())
}

// awaitAnswer waits for the answer to a command that was sent after the action. By then the page has
// asked for any navigation. The wait ends when one begins, because the answer then waits for its commit.
func (b *actionBarrier) awaitAnswer(call Call, answered <-chan struct{}) {
	if call.isByPerson() {
		return
	}
	t, c := b.tab, b.tab.context
	cannotAnswer := func() bool {
		return t.isBlockedLocked() || b.navigatingFrameLocked() != nil || t.main.pending != nil
	}
	timer := time.NewTimer(call.responseTimeout)
	defer timer.Stop()
	for {
		changed := c.changed.Changed()
		if locked(c, cannotAnswer) {
			return
		}
		select {
		case <-changed:
		case <-answered:
			return
		case <-call.Done():
			return
		case <-timer.C:
			c.update(func() { t.addBusyNoticeLocked(call, b.frames[0]) })
			return
		}
	}
}

// addBusyNoticeLocked reports a frame that has not answered since an action, unless it has by the time
// of the result.
func (t *Tab) addBusyNoticeLocked(call Call, f *frame) {
	answered, loader := f.target.Ping().Done(), f.document.loader
	isBusy := func() bool { return t.showsLocked(f, loader) && !isClosed(answered) }
	t.context.addCallNoticeLocked(call, noticef("Tab %s is not responding since the last action.", t.ID).while(isBusy))
}

// awaitEffects waits for the popups, the navigation and the downloads that an action began. It never
// fails: the action has landed, and a model that saw an error would repeat it.
func (b *actionBarrier) awaitEffects(call Call) {
	if call.isByPerson() || call.skipsEffects {
		return
	}
	t, c := b.tab, b.tab.context
	_, _ = c.waitUntil(call, startTimeout, func() bool {
		return t.popupsOnTheirWay() <= b.popupsOnTheirWay || t.isBlockedLocked()
	})
	if f := locked(c, b.navigatingFrameLocked); f != nil {
		t.awaitNavigationOfAction(call, f)
		t.awaitNewDownloads(call, false)
	}
	t.awaitSameDocumentView(call, b.frames[0], b.loader, b.urlChanges)
}

// awaitNavigationOfAction waits until the new page has been parsed, or adds a notice that says why not.
func (t *Tab) awaitNavigationOfAction(call Call, f *frame) {
	c := t.context
	limit := waitTimeout
	if deadline, ok := call.Deadline(); ok { // the cell needs time to return the notice
		limit = min(limit, time.Until(deadline)*9/10)
	}
	isHeld := func() bool { return t.heldNavigation != nil && t.heldNavigation.IsPending() }
	awaitArrival := func() {
		_, _ = c.pollUntil(call, limit, func() bool {
			hasArrived := f.document.isParsed() || time.Since(f.document.committed) > parseTimeout
			return t.isBlockedLocked() || f.isDetached || isHeld() || !f.isLeaving() && hasArrived
		})
	}
	awaitArrival()
	for t.awaitHeldNavigation(call) {
		awaitArrival()
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if t.isBlockedLocked() || f.isDetached || isHeld() {
		return
	}
	if f.isLeaving() || !f.document.isParsed() && !f.hasFailed() {
		t.addLoadingNoticeLocked(call, f, "domcontentloaded")
		return
	}
	if failure := t.loadFailureLocked(f); failure != nil {
		failedURL := f.url
		hasNotOpenedSince := func() bool { return f.url != failedURL || f.document.isErrorPage }
		c.addCallNoticeLocked(
			call,
			noticef("The action was done, but tab %s %v.", t.ID, failure).while(hasNotOpenedSince),
		)
	}
}

// awaitSameDocumentView lets a page draw its new view, if its URL has changed within one document. The
// event that tells the page to do so comes only after the action has been handled.
func (t *Tab) awaitSameDocumentView(call Call, f *frame, loader driver.LoaderID, urlChangesBefore int) {
	hasMoved := locked(t.context, func() bool {
		return t.urlChanges != urlChangesBefore && f.document.loader == loader && f.pending == nil && t.dialog == nil
	})
	if hasMoved {
		t.awaitPaint(call, f)
	}
}

func (t *Tab) awaitPaint(call Call, f *frame) {
	if ec, err := t.isolatedContext(call, f); err == nil {
		_, _ = run(call, ec, opAwaitPaint, injected.None{}) // whatever reads the page next says why it cannot
	}
}

// awaitFetchesOfLastAction gives a page a moment to show the answers to what the last action fetched.
// It reports whether any is still unanswered.
func (t *Tab) awaitFetchesOfLastAction(call Call) (isFetching bool) {
	c := t.context
	lastAction := locked(c, func() time.Time { return t.lastAction })
	if time.Since(lastAction) > waitTimeout { // by now any request is the page's own polling
		return false
	}
	var answered, unanswered int
	_, _ = c.waitUntil(call, fetchTimeout-time.Since(lastAction), func() bool {
		answered, unanswered = t.network.countFetchesSince(t.lastAction)
		return unanswered == 0 || t.blockedNowLocked() != nil
	})
	if answered > 0 && time.Since(lastAction) < 2*fetchTimeout {
		t.awaitPaint(call, t.main)
	}
	return unanswered > 0
}
