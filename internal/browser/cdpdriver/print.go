package cdpdriver

import (
	"context"
	"strings"
	"time"

	"github.com/chromedp/cdproto/runtime"
	cdptarget "github.com/chromedp/cdproto/target"

	"wheelhouse/internal/cdp"
)

const (
	// printDialogURL is the URL of the page that Chromium shows as its print dialog.
	printDialogURL = "chrome://print"
	// printCancelTimeout is how long that page has to take the message that cancels it.
	printCancelTimeout = 3 * time.Second
)

// ownPrintDialogs returns the print dialogs that may be closed. A dialog does not say which tab it
// belongs to, so if there are several in a browser with user tabs, one may be the user's.
func (b *Browser) ownPrintDialogs(ctx context.Context) (dialogs []cdptarget.ID) {
	found, _ := callBrowser(ctx, b, cdptarget.GetTargets, cdptarget.GetTargetsParams{}) // the caller asks again
	for _, info := range found.TargetInfos {
		if strings.HasPrefix(info.URL, printDialogURL) {
			dialogs = append(dialogs, info.TargetID)
		}
	}
	if len(dialogs) > 1 && b.options.Kind.HasUserTabs() {
		return nil
	}
	return dialogs
}

// HasPrintDialog implements driver.Browser.
func (b *Browser) HasPrintDialog(ctx context.Context) bool { return len(b.ownPrintDialogs(ctx)) > 0 }

// CancelPrintDialog implements driver.Browser.
func (b *Browser) CancelPrintDialog(ctx context.Context) {
	for _, id := range b.ownPrintDialogs(ctx) {
		b.pressCancel(ctx, id)
	}
}

// pressCancel sends the message that the dialog's Cancel button sends, because Target.closeTarget
// has no effect on the dialog. It fails silently while the dialog is loading.
func (b *Browser) pressCancel(ctx context.Context, id cdptarget.ID) {
	session, err := b.attachTarget(ctx, id)
	if err != nil {
		return
	}
	defer session.Detach()
	ctx, cancel := context.WithTimeout(ctx, printCancelTimeout)
	defer cancel()
	closeDialog := runtime.EvaluateParams{Expression: "chrome.send('dialogClose')"}
	_, _ = cdp.Send(session, runtime.Evaluate, closeDialog).Wait(ctx)
	b.detachSession(session).Forget()
}
