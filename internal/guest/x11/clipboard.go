package x11

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/xproto"

	"wheelhouse/internal/api"
	"wheelhouse/internal/guest/link"
)

const (
	pasteTimeout = 2 * time.Second
	// rereadTime is how long a program may take to ask for the clipboard again.
	rereadTime = 150 * time.Millisecond
	// pageRereadTime is the same for Chromium, in which a page reads the clipboard more than once, and
	// may run its own script in between.
	pageRereadTime = 500 * time.Millisecond
	// chromiumReader is the name of the window with which Chromium and Electron read the clipboard.
	chromiumReader = "Chromium clipboard"
)

// An ownedSelection is what this program has put on the clipboard.
type ownedSelection struct {
	mu   sync.Mutex // guards the fields below
	clip link.Clip
	// reads counts the times that its text was read, and reader is the window that last read it.
	reads  int
	reader xproto.Window
	// lastRequest is when a program last asked for it, or for its formats.
	lastRequest time.Time
}

func (d *Display) setClipboard(clip link.Clip, owner xproto.Window) {
	d.selection.mu.Lock()
	d.selection.clip, d.selection.reads = clip, 0
	d.selection.mu.Unlock()
	xproto.SetSelectionOwner(d.conn, owner, d.atom("CLIPBOARD"), xproto.TimeCurrentTime)
}

func (d *Display) serveClipboard(e xproto.SelectionRequestEvent) {
	d.selection.mu.Lock()
	defer d.selection.mu.Unlock()
	d.selection.lastRequest = time.Now()
	targets := []xproto.Atom{
		d.atom("UTF8_STRING"),
		d.atom("text/plain;charset=utf-8"),
		d.atom("text/plain"),
		xproto.AtomString,
	}
	if d.selection.clip.HTML {
		targets = append(targets, d.atom("text/html"))
	}
	switch text := d.selection.clip.Text; {
	case e.Target == d.atom("TARGETS"):
		list := make([]byte, 4*len(targets))
		for i, target := range targets {
			xgb.Put32(list[4*i:], uint32(target))
		}
		xproto.ChangeProperty(
			d.conn,
			xproto.PropModeReplace,
			e.Requestor,
			e.Property,
			xproto.AtomAtom,
			32,
			uint32(len(targets)),
			list,
		)
	case slices.Contains(targets, e.Target):
		xproto.ChangeProperty(
			d.conn,
			xproto.PropModeReplace,
			e.Requestor,
			e.Property,
			e.Target,
			8,
			uint32(len(text)),
			[]byte(text),
		)
		d.selection.reads++
		d.selection.reader = e.Requestor
	default:
		e.Property = xproto.AtomNone
	}
	answer := xproto.SelectionNotifyEvent{
		Time:      e.Time,
		Requestor: e.Requestor,
		Selection: e.Selection,
		Target:    e.Target,
		Property:  e.Property,
	}
	xproto.SendEvent(d.conn, false, e.Requestor, 0, string(answer.Bytes()))
}

// Clipboard returns the text on the clipboard, or "" if there is none.
func (d *Display) Clipboard(ctx context.Context) (string, error) {
	d.inputMu.Lock()
	defer d.inputMu.Unlock()
	return d.clipboardLocked(ctx)
}

func (d *Display) clipboardLocked(ctx context.Context) (string, error) {
	for len(d.selectionReplies) > 0 {
		<-d.selectionReplies
	}
	into := d.atom("WHEELHOUSE")
	xproto.ConvertSelection(
		d.conn,
		d.hiddenWindow,
		d.atom("CLIPBOARD"),
		d.atom("UTF8_STRING"),
		into,
		xproto.TimeCurrentTime,
	)
	select {
	case property := <-d.selectionReplies:
		reply, err := xproto.GetProperty(
			d.conn,
			false,
			d.hiddenWindow,
			into,
			xproto.GetPropertyTypeAny,
			0,
			link.MaxClipBytes/4,
		).Reply()
		if property == xproto.AtomNone || err != nil {
			return "", err
		}
		if reply.Type == d.atom("INCR") || reply.BytesAfter > 0 {
			return "", api.Errorf(
				api.LimitExceeded, "the clipboard holds over %d bytes", link.MaxClipBytes,
			)
		}
		return string(reply.Value), nil
	case <-time.After(time.Second):
		return "", api.Errorf(api.AppTimeout, "the application that has the clipboard does not answer")
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// LendClipboard remembers the clipboard's text when a person takes control, and puts it back
// afterwards.
func (d *Display) LendClipboard(ctx context.Context, toPerson bool) error {
	d.inputMu.Lock()
	defer d.inputMu.Unlock()
	if toPerson {
		if d.savedClipboard == nil {
			text, _ := d.clipboardLocked(ctx) // an unreadable clipboard is restored as empty
			d.savedClipboard = &text
		}
		return nil
	}
	var text string // it is empty in a desktop that started while the person had control
	if d.savedClipboard != nil {
		text = *d.savedClipboard
	}
	d.savedClipboard = nil
	d.restoreClipboardLocked(text)
	// The primary selection is what the middle button pastes.
	return xproto.SetSelectionOwnerChecked(
		d.conn,
		xproto.WindowNone,
		xproto.AtomPrimary,
		xproto.TimeCurrentTime,
	).Check()
}

// restoreClipboardLocked puts text on the clipboard. An empty text clears the clipboard.
func (d *Display) restoreClipboardLocked(text string) {
	owner := d.hiddenWindow
	if text == "" {
		owner = xproto.WindowNone
	}
	d.setClipboard(link.Clip{Text: text}, owner)
}

// Paste presses Control+V with a clip on the clipboard, and then puts back the text that was there.
func (d *Display) Paste(ctx context.Context, clip link.Clip) error {
	d.inputMu.Lock()
	defer d.inputMu.Unlock()
	return d.pasteLocked(ctx, clip)
}

func (d *Display) pasteLocked(ctx context.Context, clip link.Clip) error {
	if err := link.CheckPasteSize(clip.Text); err != nil {
		return err
	}
	if err := d.requireFront(clip.For); err != nil {
		return err
	}
	before, _ := d.clipboardLocked(ctx) // an unreadable clipboard is restored as empty
	d.setClipboard(clip, d.hiddenWindow)
	defer d.restoreClipboardLocked(before)
	steps := []link.Step{
		{Kind: "keydown", Text: "ctrl"},
		{Kind: "keydown", Text: "v"},
		{Kind: "release"},
	}
	if clip.WithShift {
		steps = slices.Insert(steps, 1, link.Step{Kind: "keydown", Text: "shift"})
	}
	if err := d.playLocked(ctx, link.Gesture{Steps: steps, For: clip.For}); err != nil {
		return err
	}
	return d.awaitPaste(ctx)
}

// awaitPaste waits until the application has finished reading the clipboard. If the old text came back
// any sooner, the application would paste that.
func (d *Display) awaitPaste(ctx context.Context) error {
	pressedAt := time.Now()
	var reader xproto.Window
	awaitReads := func(count int) bool {
		return poll(ctx, pasteTimeout, func() bool {
			d.selection.mu.Lock()
			defer d.selection.mu.Unlock()
			reader = d.selection.reader
			return d.selection.reads >= count
		})
	}
	if !awaitReads(1) {
		return &api.Error{
			Code:      api.AppTimeout,
			Uncertain: true,
			Message: "Control+V was pressed, but nothing read the clipboard. " +
				"Click a text field first, or use typeText",
		}
	}
	// Chromium 156 reads the clipboard as soon as it gets the keys, so the page's first read is the second
	// in all, and may come much later. A single read is no error, since an older version may read only for the page.
	quietTime := rereadTime
	if string(d.property(reader, "WM_NAME")) == chromiumReader {
		awaitReads(2)
		quietTime = pageRereadTime
	}
	quietTime += time.Since(pressedAt) // a program that was slow to read may be as slow to read again
	poll(ctx, pasteTimeout, func() bool {
		d.selection.mu.Lock()
		defer d.selection.mu.Unlock()
		return time.Since(d.selection.lastRequest) > quietTime
	})
	d.awaitAppIdle(ctx, 0, time.Second)
	return nil
}
