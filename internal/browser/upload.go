package browser

import (
	"context"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"

	"wheelhouse/internal/browser/selector"
	"wheelhouse/internal/cdp"
	"wheelhouse/internal/node"
)

// A File is an upload. Its bytes are handed to the page, so the browser reads no path.
type File struct {
	Name     string `json:"name"`
	MimeType string `json:"mimeType"`
	Data     []byte `json:"data"`
}

// A chooser is a file picker that the page asked for, and that was never shown.
type chooser struct {
	ID       string `json:"id"`
	Multiple bool   `json:"multiple"`

	frame *frame
	input protocol.BackendNodeID
}

func (t *Tab) watchChoosers(s *cdp.Session) {
	c := t.context
	on(c, s, page.FileChooserOpened, func(e *page.EventFileChooserOpened) {
		f := t.frames[e.FrameID]
		if f == nil || e.BackendNodeID == 0 {
			return
		}
		t.chooser = &chooser{ID: c.nextID("c"), Multiple: e.Mode == "selectMultiple", frame: f, input: e.BackendNodeID}
		if t.emit("filechooser", *t.chooser) == Ignoring {
			c.notice("Tab %s asked for a file. Give one with: await (await page.fileChooser()).setFiles(path)", t.ID)
		}
	})
	cdp.Send(s, page.SetInterceptFileChooserDialog, page.SetInterceptFileChooserDialogParams{Enabled: t.context.Kind == Headless || !t.context.paused})
}

// Chooser describes the file picker that the page last asked for, or returns nil.
func (t *Tab) Chooser() any {
	return locked(t.context, func() any {
		if t.chooser == nil {
			return nil
		}
		return *t.chooser
	})
}

// SetFiles gives files to the query's file input.
func (t *Tab) SetFiles(ctx context.Context, q Query, files []File) error {
	return t.retry(ctx, q, "set the files of", func(ctx context.Context, s *spot, _ int) error {
		return s.change(withPatience(ctx, max(patienceOf(ctx), browserPatience)), "setFiles", map[string]any{"files": files}, nil)
	})
}

// DismissChooser forgets the file picker, as when a person cancels it.
func (t *Tab) DismissChooser() { t.context.update(func() { t.chooser = nil }) }

// Choose answers a file picker with files.
func (t *Tab) Choose(ctx context.Context, id string, files []File) error {
	picker := locked(t.context, func() *chooser { return t.chooser })
	if picker == nil || picker.ID != id {
		return node.Errorf(node.ExecutionError, "that file chooser is gone. Click what opens it again")
	}
	world, err := t.world(ctx, picker.frame)
	if err != nil {
		return err
	}
	number, err := world.number(ctx, picker.input)
	if err != nil {
		return err
	}
	// The input may never have been put in the document.
	s := &spot{realm: world, steps: []selector.Step{{Kind: selector.Node, Index: number, States: map[string]any{"detached": true}}}}
	return s.change(withPatience(ctx, browserPatience), "setFiles", map[string]any{"files": files}, nil)
}
