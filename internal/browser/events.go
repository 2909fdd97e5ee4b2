package browser

import (
	"time"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
)

// handleEvent applies one of the driver's events to the tab's state. It is the only way in which a
// page changes that state. It never waits for the page.
func (t *Tab) handleEvent(event driver.Event) {
	t.context.update(func() {
		if t.gone == nil {
			t.handleEventLocked(event)
		}
	})
}

func (t *Tab) handleEventLocked(event driver.Event) {
	switch e := event.(type) {
	// The page as a whole.
	case driver.Closed:
		t.onClosedLocked()
	case driver.Crashed:
		t.onCrashedLocked()
	case driver.Disconnected:
		t.onDisconnectedLocked()
	case driver.Resized:
		t.settings.windowSize = e.Size
	case driver.PopupRequested:
		t.popupsRequested++
		t.lastPopupURL = e.URL
	case driver.DialogOpened:
		t.onDialogOpenedLocked(e)
	case driver.DialogClosed:
		t.onDialogClosedLocked(e)
	case driver.FileChooserOpened:
		t.onFileChooserLocked(e)
	case driver.DragStarted:
		t.input.drag = e.Data
	case driver.ScreencastFrame:
		t.onScreencastFrameLocked(e)

	// Frames.
	case driver.FramesFound:
		t.onFramesFoundLocked(e)
	case driver.FrameAttached:
		t.onFrameAttachedLocked(e)
	case driver.FrameDetached:
		t.onFrameDetachedLocked(e)
	case driver.FrameTargetAttached:
		t.onFrameTargetAttachedLocked(e)
	case driver.TargetCrashed:
		t.onTargetCrashedLocked(e)
	case driver.TargetDetached:
		t.onTargetDetachedLocked(e)
	case driver.NavigationBegan:
		t.onNavigationBeganLocked(e)
	case driver.NavigationCommitted:
		t.onNavigationCommittedLocked(e)
	case driver.NavigatedWithinDocument:
		t.onNavigatedWithinDocumentLocked(e)
	case driver.LoadStageReached:
		t.onLoadStageLocked(e)
	case driver.LoadingStopped:
		t.onLoadingStoppedLocked(e)

	// Workers.
	case driver.WorkerAttached:
		t.onWorkerAttachedLocked(e)
	case driver.WorkerStarted:
		t.onWorkerStartedLocked(e)

	// Scripts.
	case driver.WorldCreated:
		t.onWorldCreatedLocked(e)
	case driver.WorldDestroyed:
		t.dropContextLocked(t.contexts[e.World])
	case driver.Reported:
		t.onReportLocked(t.contexts[e.World], e.Report)
	case driver.ConsoleMessage:
		t.recordMessageLocked(&t.console, "console", e)
	case driver.ExceptionThrown:
		if t.sharedWorkerOfLocked(e.Target) == nil {
			t.recordMessageLocked(&t.errors, "pageerror", e.Message)
			t.countExceptionLocked(e)
		}
	case driver.ExceptionRevoked:
		t.forgetExceptionLocked(e)
	case driver.BindingCalled:
		t.onBindingCalledLocked(e)
	case driver.ToolAdded:
		t.onToolAddedLocked(e)
	case driver.ToolRemoved:
		t.onToolRemovedLocked(e)
	case driver.ToolAnswered:
		t.onToolAnsweredLocked(e)
	default:
		t.handleNetworkEventLocked(event)
	}
}

func (t *Tab) handleNetworkEventLocked(event driver.Event) {
	switch e := event.(type) {
	case driver.RequestStarted:
		t.onRequestStartedLocked(e)
	case driver.RequestPaused:
		t.onRequestPausedLocked(e)
	case driver.RawHeadersSeen:
		if !t.context.isPaused() {
			t.network.addRawHeaders(e)
		}
	case driver.ResponseReceived:
		t.onResponseLocked(e)
	case driver.DataReceived:
		t.onDataReceivedLocked(e)
	case driver.RequestFinished:
		t.onRequestFinishedLocked(e)
	case driver.RequestFailed:
		t.onRequestFailedLocked(e)
	case driver.SocketCreated:
		t.emitSocketEventLocked(e.ID, "open", e.URL)
	case driver.SocketMessageSent:
		t.onSocketMessageSentLocked()
		t.emitSocketMessageLocked(driver.SocketMessage(e), "framesent")
	case driver.SocketMessageReceived:
		t.activity.socketReceived = time.Now()
		t.emitSocketMessageLocked(driver.SocketMessage(e), "framereceived")
	case driver.SocketFailed:
		t.emitSocketEventLocked(e.ID, "socketerror", e.Reason)
	case driver.SocketClosed:
		t.emitSocketEventLocked(e.ID, "close", "")
	}
}

// onReportLocked handles a message from the injected script. from is nil if its document has gone.
func (t *Tab) onReportLocked(from *executionContext, report injected.Report) {
	switch report.Kind {
	case injected.ReportHit, injected.ReportMiss, injected.ReportSlipped:
		if g := t.guards[report.GuardID]; g != nil && from != nil {
			g.reports[from] = report
		}
	case injected.ReportUnchecked:
		t.context.addNoticeLocked(noticef("A press in tab %s was kept from the page, because another control had "+
			"just taken the place of the one that was checked. Look at the page, and try again.", t.ID))
	case injected.ReportDocumentOpened:
		if from != nil {
			t.onDocumentOpenedLocked(from.frame)
		}
	case injected.ReportDragStart:
		t.input.isDragStarting = true
	case injected.ReportCopy:
		t.onPageCopiedLocked(report.Text)
	case injected.ReportBeforePrint:
		t.print.context = from
	case injected.ReportAfterPrint:
		t.print.context = nil
	}
}
