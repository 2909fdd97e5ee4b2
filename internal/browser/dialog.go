package browser

import (
	"fmt"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/textutil"
)

// maxDialogTextBytes bounds a dialog's message, and its default value.
const maxDialogTextBytes = 10_000

// A Dialog is an alert, confirm, prompt or beforeunload dialog. It stays open until it is answered.
type Dialog struct {
	api.Dialog
	// interest says whether a running call will answer it.
	interest Interest
}

func (d *Dialog) String() string {
	switch d.Type {
	case "beforeunload":
		return "an open dialog that asks whether to leave the page"
	case "alert":
		return "an open alert dialog, " + textutil.Quote(d.Message)
	}
	return fmt.Sprintf("an open %s dialog, %s", d.Type, textutil.Quote(d.Message))
}

func (d *Dialog) advice() string {
	switch d.Type {
	case "alert":
		return "Close it with await (await tab.getJsDialog()).dismiss()"
	case "prompt":
		return "Answer with await (await tab.getJsDialog()).accept(text), or .dismiss()"
	}
	return "Answer with await (await tab.getJsDialog()).accept(), or .dismiss()"
}

func (t *Tab) onDialogOpenedLocked(e driver.DialogOpened) {
	opened := api.Dialog{
		ID:           t.context.set.NextID("d"),
		Type:         e.Type,
		Message:      textutil.Ellipsize(e.Message, maxDialogTextBytes),
		DefaultValue: textutil.Ellipsize(e.DefaultValue, maxDialogTextBytes),
	}
	t.history.DialogAt = time.Now()
	t.dialog = &Dialog{Dialog: opened, interest: t.emitLocked("dialog", opened)}
}

func (t *Tab) onDialogClosedLocked(e driver.DialogClosed) {
	if t.dialog != nil && t.dialog.Type == "beforeunload" && !e.Accepted {
		t.main.pending = nil
	}
	if t.dialog != nil {
		t.emitLocked("dialogclosed", t.dialog.Dialog)
	}
	t.dialog = nil
}

func (c *Context) tabWithDialogLocked() *Tab {
	for _, t := range c.tabs {
		if t.dialog != nil {
			return t
		}
	}
	return nil
}

// disownDialogsLocked records that no call is going to answer the dialogs that are open.
func (c *Context) disownDialogsLocked() {
	for _, t := range c.tabs {
		if t.dialog != nil {
			t.dialog.interest = Ignoring
		}
	}
}

// Dialog returns a copy of the tab's open dialog, or nil.
func (t *Tab) Dialog() *Dialog {
	t.context.mu.Lock()
	defer t.context.mu.Unlock()
	if t.dialog == nil {
		return nil
	}
	return new(*t.dialog)
}

// AnswerDialog closes the dialog with that id, and waits for any navigation that the answer begins.
// A prompt that is accepted with no text takes its default value.
func (t *Tab) AnswerDialog(call Call, id string, accept bool, text *string) error {
	d := t.Dialog()
	if d == nil || d.ID != id {
		return api.Errorf(api.ExecutionError,
			"that dialog has already been answered. tab.getJsDialog() gives the one that is open, if any")
	}
	if text == nil {
		text = &d.DefaultValue
	}
	barrier := t.beginAction(call, t.main)
	if d.Type == "beforeunload" && accept {
		barrier.navigations[0]-- // the navigation that raised the dialog goes on, as if the answer began it
	}
	if err := t.page.AnswerDialog(call, accept, *text); err != nil {
		return err
	}
	// The dialog has been answered, however this wait ends.
	_, _ = t.context.waitUntil(call, defaultResponseTimeout, func() bool {
		return t.dialog == nil || t.dialog.ID != id
	})
	// If a listener answers, the action that raised the dialog is still running, and waits for the effects.
	if d.interest != Handling {
		barrier.awaitPage(call, t.page)
		barrier.awaitEffects(call)
	}
	return nil
}
