package cdpdriver

import (
	"cmp"

	protocol "github.com/chromedp/cdproto/cdp"
	cdppage "github.com/chromedp/cdproto/page"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
)

func (t *target) listenToFrames() {
	s, emit := t.session, t.page.emit
	cdp.On(s, cdppage.FrameAttached, func(e *cdppage.EventFrameAttached) {
		emit(driver.FrameAttached{
			Target: t.asDriverTarget(),
			Frame:  driver.FrameID(e.FrameID),
			Parent: driver.FrameID(e.ParentFrameID),
		})
	})
	cdp.On(s, cdppage.FrameDetached, func(e *cdppage.EventFrameDetached) {
		if e.Reason != "swap" { // a swap only moves the frame to another process
			emit(driver.FrameDetached{Frame: driver.FrameID(e.FrameID)})
		}
	})
	cdp.On(s, cdppage.FrameRequestedNavigation, func(e *cdppage.EventFrameRequestedNavigation) {
		if e.Disposition == "currentTab" {
			emit(driver.NavigationBegan{Frame: driver.FrameID(e.FrameID), URL: e.URL})
		}
	})
	cdp.On(s, cdppage.FrameStartedNavigating, func(e *cdppage.EventFrameStartedNavigating) {
		if e.NavigationType != "sameDocument" && e.NavigationType != "historySameDocument" {
			emit(driver.NavigationBegan{
				Frame:         driver.FrameID(e.FrameID),
				URL:           e.URL,
				Loader:        driver.LoaderID(e.LoaderID),
				IsHistoryMove: e.NavigationType == "historyDifferentDocument",
			})
		}
	})
	cdp.On(s, cdppage.FrameNavigated, func(e *cdppage.EventFrameNavigated) {
		t.page.noteOriginLoaded(e.Frame.URL, e.Frame.ParentID == "")
		isRestored := e.Type == "BackForwardCacheRestore"
		emit(
			driver.NavigationCommitted{
				Target:     t.asDriverTarget(),
				Frame:      convertFrame(e.Frame),
				IsRestored: isRestored,
			},
		)
		if isRestored {
			t.reportRestoredFrames()
		}
	})
	cdp.On(s, cdppage.NavigatedWithinDocument, func(e *cdppage.EventNavigatedWithinDocument) {
		emit(driver.NavigatedWithinDocument{Frame: driver.FrameID(e.FrameID), URL: e.URL})
	})
	cdp.On(s, cdppage.FrameStoppedLoading, func(e *cdppage.EventFrameStoppedLoading) {
		emit(driver.LoadingStopped{Frame: driver.FrameID(e.FrameID)})
	})
	cdp.On(s, cdppage.LifecycleEvent, func(e *cdppage.EventLifecycleEvent) {
		reached := driver.LoadStageReached{Frame: driver.FrameID(e.FrameID), Loader: driver.LoaderID(e.LoaderID)}
		switch e.Name {
		case "DOMContentLoaded":
			reached.Stage = driver.Parsed
		case "load":
			reached.Stage = driver.Loaded
		default:
			return
		}
		emit(reached)
	})
	cdp.On(s, cdppage.WindowOpen, func(e *cdppage.EventWindowOpen) { emit(driver.PopupRequested{URL: e.URL}) })
	cdp.On(s, cdppage.FileChooserOpened, func(e *cdppage.EventFileChooserOpened) {
		emit(driver.FileChooserOpened{
			Frame:    driver.FrameID(e.FrameID),
			Input:    driver.NodeID(e.BackendNodeID),
			Multiple: e.Mode == "selectMultiple",
		})
	})
}

func (t *target) enableFrames() {
	cdp.Send(t.session, cdppage.Enable, cdppage.EnableParams{})
	cdp.Send(t.session, cdppage.SetLifecycleEventsEnabled, cdppage.SetLifecycleEventsEnabledParams{Enabled: true})
}

func convertFrame(frame *protocol.Frame) driver.FrameInfo {
	return driver.FrameInfo{
		ID:          driver.FrameID(frame.ID),
		Parent:      driver.FrameID(frame.ParentID),
		Name:        frame.Name,
		Loader:      driver.LoaderID(frame.LoaderID),
		URL:         cmp.Or(frame.UnreachableURL, frame.URL+frame.URLFragment),
		IsErrorPage: frame.UnreachableURL != "",
	}
}

// findExistingFrames reports the frames of a target that was already running. It must come before
// Runtime.enable, which reports their worlds.
func (t *target) findExistingFrames() {
	readTree := func() {
		cdp.Then(t.session, cdppage.GetFrameTree, cdp.None{}, func(found cdppage.GetFrameTreeResult) {
			if found.FrameTree != nil {
				t.page.emit(driver.FramesFound{Target: t.asDriverTarget(), Frames: flatten(found.FrameTree)})
			}
		})
	}
	// The first reading gives the main frame's id, which the events need. The second gives whatever
	// changed before the events began.
	readTree()
	cdp.Send(t.session, cdppage.Enable, cdppage.EnableParams{})
	readTree()
	t.page.unfreeze()
}

// reportRestoredFrames reports the frames of a page that has returned from the back/forward cache, which
// is on in a user's browser. Chromium says nothing of its same-site frames, and reports its worlds and its
// cross-site frames before the commit, which removes the tab's child frames.
func (t *target) reportRestoredFrames() {
	p := t.page
	cdp.Then(t.session, cdppage.GetFrameTree, cdp.None{}, func(found cdppage.GetFrameTreeResult) {
		if found.FrameTree == nil {
			return
		}
		frames := flatten(found.FrameTree)
		p.emit(driver.FramesFound{Target: t.asDriverTarget(), Frames: frames})
		for _, w := range t.worlds {
			p.emit(w.created)
		}
		for _, child := range p.iframeTargetsIn(frames) {
			p.emit(child.attached)
			child.reportRestoredFrames()
		}
	})
	// Enabling the lifecycle events again makes Chromium resend those that each frame has had.
	cdp.Send(t.session, cdppage.SetLifecycleEventsEnabled, cdppage.SetLifecycleEventsEnabledParams{Enabled: true})
}

// iframeTargetsIn returns the targets of the cross-site frames whose parent is one of frames.
func (p *page) iframeTargetsIn(frames []driver.FrameInfo) (targets []*target) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, frame := range frames {
		for _, child := range p.children {
			if child.attached.Parent == frame.ID {
				targets = append(targets, child)
			}
		}
	}
	return targets
}

func flatten(tree *cdppage.FrameTree) []driver.FrameInfo {
	info := convertFrame(tree.Frame)
	if info.URL == ":" { // Chromium's URL for a frame that has committed no document
		info.URL = ""
	}
	frames := []driver.FrameInfo{info}
	for _, child := range tree.ChildFrames {
		frames = append(frames, flatten(child)...)
	}
	return frames
}
