package browser

// This file closes the print dialog. In a browser with a window, window.print() does not return
// until its dialog closes, and the page answers no command meanwhile.

import (
	"context"
	"strings"
	"time"

	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cdp"
)

// The page script reports these when its window gets a beforeprint or an afterprint event.
const reportBeforePrint, reportAfterPrint = "beforeprint", "afterprint"

// printDialogURL is the address of the page that Chromium shows as its print dialog.
const printDialogURL = "chrome://print"

// printDialogTimeout is how long the dialog has to appear and then to close.
const printDialogTimeout = 10 * time.Second

var errPrintDialog = api.Errorf(
	api.DialogOpen,
	"the page is blocked by the browser's print dialog, which wheelhouse could not close. "+
		"Ask the user to close it, or leave with tab.close()",
)

// isPrintingLocked reports whether the page may be behind a print dialog.
func (t *Tab) isPrintingLocked() bool {
	r := t.printing
	return r != nil && t.realms[realmKey{r.session, r.id}] == r && !t.crashed && t.gone == nil
}

// startClosingPrintDialogLocked begins to close the tab's print dialog, if it has one and the agent
// is driving. It is called when a command waits, so a dialog that nobody waits on stays open.
func (t *Tab) startClosingPrintDialogLocked() {
	c := t.context
	if !t.isPrintingLocked() || t.closingPrintDialog || c.paused {
		return
	}
	t.closingPrintDialog = true
	c.tasks.Go(func() {
		ctx, cancel := context.WithTimeout(c.life, printDialogTimeout)
		defer cancel()
		t.closePrintDialog(ctx)
		c.mu.Lock()
		defer c.mu.Unlock()
		t.closingPrintDialog = false
	})
}

// closePrintDialog returns when the page has stopped printing, or ctx has ended.
func (t *Tab) closePrintDialog(ctx context.Context) {
	c := t.context
	for noticed := false; ; {
		over, err := c.until(ctx, 4*recheck, func() bool { return !t.isPrintingLocked() || c.paused })
		if over || err != nil {
			return
		}
		dialogs := t.browser.printDialogs(ctx)
		// A dialog does not say which tab it belongs to, and one of several may be a person's.
		if len(dialogs) == 0 || len(dialogs) > 1 && t.browser.Kind != Headless {
			continue
		}
		if !noticed {
			noticed = true
			c.notify("Tab %s opened the print dialog, which was closed. Nothing was printed", t.ID)
		}
		for _, id := range dialogs {
			t.browser.cancelPrintDialog(ctx, id)
		}
	}
}

// cancelPrintDialog sends the message that the dialog's Cancel button does, since Target.closeTarget
// has no effect on it. It may fail while the dialog is loading, and the caller then tries again.
func (b *Browser) cancelPrintDialog(ctx context.Context, id target.ID) {
	session, err := b.attach(ctx, id)
	if err != nil {
		return
	}
	defer session.Detach()
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	_, _ = cdp.Send(
		session,
		runtime.Evaluate,
		runtime.EvaluateParams{Expression: "chrome.send('dialogClose')"},
	).Wait(
		ctx,
	)
	cdp.Send(
		b.root,
		target.DetachFromTarget,
		target.DetachFromTargetParams{SessionID: target.SessionID(session.ID())},
	).Forget()
}

func (b *Browser) printDialogs(ctx context.Context) (dialogs []target.ID) {
	got, _ := ask(ctx, b, target.GetTargets, target.GetTargetsParams{}) // the caller asks again
	for _, info := range got.TargetInfos {
		if strings.HasPrefix(info.URL, printDialogURL) {
			dialogs = append(dialogs, info.TargetID)
		}
	}
	return dialogs
}
