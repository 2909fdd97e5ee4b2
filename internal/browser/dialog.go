package browser

import (
	"context"
	"fmt"

	"github.com/chromedp/cdproto/page"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cdp"
)

// A Dialog is an alert, confirm, prompt or beforeunload. It stays open until it is answered.
type Dialog struct {
	ID           string `json:"id"`
	Type         string `json:"type"`
	Message      string `json:"message"`
	DefaultValue string `json:"defaultValue"`

	// interest is the cell's when the dialog opened.
	interest Interest
}

func (d *Dialog) String() string {
	switch d.Type {
	case "beforeunload":
		return "an open dialog that asks whether to leave the page"
	case "alert":
		return "an open alert dialog, " + quote(d.Message)
	}
	return fmt.Sprintf("an open %s dialog, %s", d.Type, quote(d.Message))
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

func (t *Tab) watchDialogs() {
	c := t.context
	on(c, t.session, page.JavascriptDialogOpening, func(e *page.EventJavascriptDialogOpening) {
		d := Dialog{
			ID:           c.nextID("d"),
			Type:         string(e.Type),
			Message:      clip(e.Message, 10_000),
			DefaultValue: clip(e.DefaultPrompt, 10_000),
		}
		d.interest = t.emit("dialog", d)
		t.dialog = &d
	})
	on(c, t.session, page.JavascriptDialogClosed, func(e *page.EventJavascriptDialogClosed) {
		if t.dialog != nil && t.dialog.Type == "beforeunload" && !e.Result {
			t.main.pending = nil
		}
		t.dialog = nil
	})
}

func (c *Context) tabInDialog() *Tab {
	for _, t := range c.tabs {
		if t.dialog != nil {
			return t
		}
	}
	return nil
}

// Dialog returns the tab's open dialog, or nil.
func (t *Tab) Dialog() *Dialog {
	return locked(t.context, func() *Dialog {
		if t.dialog == nil {
			return nil
		}
		return new(*t.dialog)
	})
}

// Answer closes the dialog with that id, and waits for what the answer sets off.
// A prompt that is accepted with no text takes its default.
func (t *Tab) Answer(ctx context.Context, id string, accept bool, text *string) error {
	d := t.Dialog()
	if d == nil || d.ID != id {
		return api.Errorf(
			api.ExecutionError,
			"that dialog has already been answered. tab.getJsDialog() gives the one that is open, if any",
		)
	}
	if text == nil {
		text = &d.DefaultValue
	}
	w := t.before(t.main)
	if d.Type == "beforeunload" && accept {
		w.asked[0]-- // the navigation that raised it goes on
	}
	bounded, cancel := context.WithTimeoutCause(ctx, browserPatience, errBrowserStuck)
	defer cancel()
	_, err := cdp.Send(
		t.session,
		page.HandleJavaScriptDialog,
		page.HandleJavaScriptDialogParams{Accept: accept, PromptText: *text},
	).Wait(
		bounded,
	)
	if err != nil {
		return explain(err)
	}
	_, _ = t.context.until(
		ctx,
		pagePatience,
		func() bool { return t.dialog == nil || t.dialog.ID != id },
	) // it has been answered either way
	if d.interest != Handling { // else the call that raised it is still waiting, and does this
		w.flush(ctx, t.barrier(t.session))
		w.settle(ctx)
	}
	return nil
}
