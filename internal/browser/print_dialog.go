package browser

import (
	"context"
	"fmt"
	"time"

	"wheelhouse/internal/api"
)

// This file closes the print dialog. In a browser with a window, window.print() does not return until
// its dialog closes, and the page answers no command meanwhile.

const (
	// printDialogTimeout is how long the dialog has to appear, and then to close.
	printDialogTimeout       = 10 * time.Second
	printDialogCheckInterval = 100 * time.Millisecond
)

var errPrintDialog = api.Errorf(api.DialogOpen,
	"the page is blocked by the browser's print dialog, which wheelhouse could not close. "+
		"Ask the user to close it, or leave with tab.close()")

// printState is the part of a Tab's state that is about the print dialog.
type printState struct {
	// context is the document that has had a beforeprint event, and no afterprint event since.
	context *executionContext
	// isClosing is set while closePrintDialog runs.
	isClosing bool
}

// isPrintingLocked reports whether the page may be behind a print dialog.
func (t *Tab) isPrintingLocked() bool {
	ec := t.print.context
	return ec != nil && t.contexts[ec.world] == ec && !t.isCrashed && t.gone == nil
}

// startClosingPrintDialogLocked begins to close the tab's print dialog, if it has one and the agent has
// control. It is called when a command waits, so a dialog that holds nobody up stays open.
func (t *Tab) startClosingPrintDialogLocked() {
	c := t.context
	if !t.isPrintingLocked() || t.print.isClosing || c.isPaused() {
		return
	}
	t.print.isClosing = true
	c.tasks.Go(func() {
		t.closePrintDialog()
		c.mu.Lock()
		defer c.mu.Unlock()
		t.print.isClosing = false
	})
}

// closePrintDialog returns when the page has stopped printing, or after printDialogTimeout.
func (t *Tab) closePrintDialog() {
	c := t.context
	ctx, cancel := context.WithTimeout(c.life, printDialogTimeout)
	defer cancel()
	hasNotified := false
	for {
		isOver, err := c.waitUntil(ctx, printDialogCheckInterval, func() bool {
			return !t.isPrintingLocked() || c.isPaused()
		})
		if isOver || err != nil {
			return
		}
		if !t.browser.HasPrintDialog(ctx) {
			continue
		}
		// The notice comes first, because the call that is waiting may return as soon as the dialog closes.
		if !hasNotified {
			hasNotified = true
			c.NotifyNextCall(fmt.Sprintf("Tab %s opened the print dialog, which was closed. Nothing was printed", t.ID))
		}
		t.browser.CancelPrintDialog(ctx)
	}
}
