package browser

import (
	"strings"
	"time"

	"wheelhouse/internal/browser/driver"
)

// This file keeps a tab's tree of frames in step with the driver's events. An event about a frame
// that is not known is ignored.

func (t *Tab) onFramesFoundLocked(e driver.FramesFound) {
	for _, info := range e.Frames {
		// Through the extension, a page's id is not that of its main frame.
		if e.Target == t.page && info.Parent == "" && info.ID != t.main.id {
			delete(t.frames, t.main.id)
			t.main.id = info.ID
			t.frames[info.ID] = t.main
		}
		f := t.addFrameLocked(info.ID, t.frames[info.Parent], e.Target)
		hasDocument := info.URL != "" && (info.URL != driver.BlankURL || f != t.main)
		if f.target == e.Target && f.document.loader != info.Loader && hasDocument {
			f.name = info.Name
			f.document = document{loader: info.Loader, committed: time.Now(), isErrorPage: info.IsErrorPage}
			t.setURLLocked(f, info.URL, true)
		}
		if t.gone != nil { // the URL made it the user's
			return
		}
	}
}

func (t *Tab) onFrameAttachedLocked(e driver.FrameAttached) {
	if parent := t.frames[e.Parent]; parent != nil {
		t.addFrameLocked(e.Frame, parent, e.Target)
	}
}

func (t *Tab) onFrameDetachedLocked(e driver.FrameDetached) {
	if f := t.frames[e.Frame]; f != nil {
		t.removeFrameLocked(f)
	}
}

func (t *Tab) onFrameTargetAttachedLocked(e driver.FrameTargetAttached) {
	f := t.addFrameLocked(e.Frame, t.frames[e.Parent], e.Target)
	f.target = e.Target
	// A frame that needs no network, such as a sandboxed srcdoc, has committed before it is attached.
	if f.pending != nil && strings.HasPrefix(f.pending.url, "about:") {
		f.url = f.pending.url
		f.pending = nil
	}
}

// onTargetCrashedLocked ends whatever waits for the process of a cross-site frame.
func (t *Tab) onTargetCrashedLocked(e driver.TargetCrashed) {
	t.failRequestsLocked(e.Target, "its frame crashed")
	for _, f := range t.frames {
		if f.target == e.Target {
			f.isCrashed = true
		}
	}
	t.dropContextsLocked(e.Target)
}

// onTargetDetachedLocked moves a cross-site frame back into its parent's target. If the frame itself
// has gone too, a FrameDetached event says so.
func (t *Tab) onTargetDetachedLocked(e driver.TargetDetached) {
	t.failRequestsLocked(e.Target, "its frame or worker has gone")
	t.removeWorkersLocked(e.Target)
	t.dropContextsLocked(e.Target)
	for _, f := range t.frames {
		if f.target == e.Target && f.parent != nil && f.parent.target != e.Target {
			f.target = f.parent.target
			t.removeChildrenLocked(f)
		}
	}
}

func (t *Tab) onNavigationBeganLocked(e driver.NavigationBegan) {
	if f := t.frames[e.Frame]; f != nil {
		f.beginNavigation(e.URL, e.Loader)
		f.pending.isHistoryMove = e.IsHistoryMove
	}
}

func (t *Tab) onNavigationCommittedLocked(e driver.NavigationCommitted) {
	info := e.Frame
	f := t.addFrameLocked(info.ID, t.frames[info.Parent], e.Target)
	t.removeChildrenLocked(f)
	if f.pending != nil && f.pending.isEndedBy(e) {
		f.pending = nil
	}
	f.target = e.Target
	f.name = info.Name
	f.isCrashed = false
	f.document = document{loader: info.Loader, committed: time.Now(), isErrorPage: info.IsErrorPage}
	if f == t.main {
		t.beginPageVisitLocked(info.Loader)
		t.traces.noteNewDocument(e)
		t.isCrashed = false
		t.chooser = nil
		if t.input.isLiveDrag {
			t.releaseInputLocked()
		}
	}
	t.network.endRequestsOfOldDocument(f)
	t.setURLLocked(f, info.URL, true)
}

func (t *Tab) onNavigatedWithinDocumentLocked(e driver.NavigatedWithinDocument) {
	f := t.frames[e.Frame]
	if f == nil {
		return
	}
	if f.pending != nil && f.pending.loader == "" {
		f.pending = nil
	}
	t.setURLLocked(f, e.URL, false)
}

func (t *Tab) setURLLocked(f *frame, url string, isNewDocument bool) {
	f.url = url
	if !f.document.isErrorPage {
		t.partition.noteOriginLocked(driver.OriginOf(url))
	}
	t.urlChanges++
	if f == t.main && t.context.Kind.HasUserTabs() && !t.context.mayDrive(url) {
		t.detachToUserLocked("it went to a page of the browser's or of wheelhouse's own, so it is the user's again")
		return
	}
	info := f.info()
	info.IsNewDocument = isNewDocument
	t.emitLocked("framenavigated", info)
}

// onDocumentOpenedLocked starts the loading of a document again, under the same loader.
func (t *Tab) onDocumentOpenedLocked(f *frame) {
	f.document.committed, f.document.isReopened = time.Now(), true
	f.document.parsed, f.document.loaded = time.Time{}, time.Time{}
}

func (t *Tab) onLoadStageLocked(e driver.LoadStageReached) {
	if f := t.frames[e.Frame]; f != nil && (f.document.loader == e.Loader || f.document.isReopened) {
		t.reachStageLocked(f, e.Stage)
	}
}

func (t *Tab) onLoadingStoppedLocked(e driver.LoadingStopped) {
	f := t.frames[e.Frame]
	if f == nil {
		return
	}
	if f.pending != nil && f.pending.loader == "" { // the navigation has yet to start
		return
	}
	if pending, limit := f.pending, t.timeLeftToCommitLocked(f); limit > 0 {
		time.AfterFunc(limit, func() { t.giveUpNavigation(f, pending) })
	} else {
		f.pending = nil
	}
	t.reachStageLocked(f, driver.Loaded) // window.stop() ends a load without the usual events
}

// timeLeftToCommitLocked returns how long to keep waiting for the navigation of a frame that has stopped
// loading, or zero if it will not commit. Chromium may report the old page's stop while the new page is on
// its way. It always reports the stop first for a page from the back/forward cache.
func (t *Tab) timeLeftToCommitLocked(f *frame) time.Duration {
	if f.pending == nil {
		return 0
	}
	request := t.network.requestOfNavigation(f.pending.loader)
	scheme, _, _ := strings.Cut(f.pending.url, ":")
	mayNeedNoRequest := f.pending.isHistoryMove || scheme == "about" || scheme == "data" || scheme == "blob"
	switch {
	case request != nil && request.Failure == "": // if the request is cancelled, that ends the navigation
		return waitTimeout
	case f.errorCode != "": // the error page has yet to commit
		return lateCommitTimeout
	case request == nil && mayNeedNoRequest:
		return lateCommitTimeout
	}
	return 0
}

// giveUpNavigation forgets a navigation, unless it has committed or been replaced meanwhile.
func (t *Tab) giveUpNavigation(f *frame, pending *navigation) {
	t.context.update(func() {
		if f.pending == pending {
			f.pending = nil
		}
	})
}

// reachStageLocked records that a frame's document has reached a stage, and every earlier one.
func (t *Tab) reachStageLocked(f *frame, stage driver.LoadStage) {
	if f.document.parsed.IsZero() {
		f.document.parsed = time.Now()
		if f == t.main {
			t.emitLocked("domcontentloaded", nil)
		}
	}
	if stage == driver.Loaded && f.document.loaded.IsZero() {
		f.document.loaded = time.Now()
		if f == t.main {
			t.emitLocked("load", nil)
		}
	}
}
