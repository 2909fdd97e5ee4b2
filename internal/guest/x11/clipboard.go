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
	// maxClipBytes is within what one request to the server can carry.
	maxClipBytes  = 200_000
	pastePatience = 2 * time.Second
)

// An offer is what we have put on the clipboard.
type offer struct {
	mu   sync.Mutex
	clip link.Clip
	read bool
}

func (d *Display) offer(clip link.Clip, owner xproto.Window) {
	d.offered.mu.Lock()
	d.offered.clip, d.offered.read = clip, false
	d.offered.mu.Unlock()
	xproto.SetSelectionOwner(d.conn, owner, d.atom("CLIPBOARD"), xproto.TimeCurrentTime)
}

func (d *Display) serveClipboard(e xproto.SelectionRequestEvent) {
	d.offered.mu.Lock()
	defer d.offered.mu.Unlock()
	targets := []xproto.Atom{
		d.atom("UTF8_STRING"),
		d.atom("text/plain;charset=utf-8"),
		d.atom("text/plain"),
		xproto.AtomString,
	}
	if d.offered.clip.HTML {
		targets = append(targets, d.atom("text/html"))
	}
	switch text := d.offered.clip.Text; {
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
		d.offered.read = true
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
	d.input.Lock()
	defer d.input.Unlock()
	return d.clipboard(ctx)
}

func (d *Display) clipboard(ctx context.Context) (string, error) {
	for len(d.notified) > 0 {
		<-d.notified
	}
	into := d.atom("WHEELHOUSE")
	xproto.ConvertSelection(d.conn, d.own, d.atom("CLIPBOARD"), d.atom("UTF8_STRING"), into, xproto.TimeCurrentTime)
	select {
	case property := <-d.notified:
		reply, err := xproto.GetProperty(
			d.conn,
			false,
			d.own,
			into,
			xproto.GetPropertyTypeAny,
			0,
			maxClipBytes/4,
		).Reply()
		if property == xproto.AtomNone || err != nil {
			return "", err
		}
		if reply.Type == d.atom("INCR") || reply.BytesAfter > 0 {
			return "", api.Errorf(api.ActionUnavailable, "the clipboard holds over %d bytes", maxClipBytes)
		}
		return string(reply.Value), nil
	case <-time.After(time.Second):
		return "", api.Errorf(api.AppTimeout, "the application that has the clipboard does not answer")
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// LendClipboard remembers the clipboard's text when a person takes control, and puts it back afterwards.
func (d *Display) LendClipboard(ctx context.Context, toPerson bool) error {
	d.input.Lock()
	defer d.input.Unlock()
	if toPerson {
		if d.beforeLending == nil {
			text, _ := d.clipboard(ctx) // what cannot be read cannot be put back
			d.beforeLending = &text
		}
		return nil
	}
	var text string // it is empty in a desktop that started while the person had control
	if d.beforeLending != nil {
		text = *d.beforeLending
	}
	d.beforeLending = nil
	d.restore(text)
	// The primary selection is what the middle button pastes.
	return xproto.SetSelectionOwnerChecked(
		d.conn,
		xproto.WindowNone,
		xproto.AtomPrimary,
		xproto.TimeCurrentTime,
	).Check()
}

// restore puts text on the clipboard, or with "" empties it.
func (d *Display) restore(text string) {
	owner := d.own
	if text == "" {
		owner = xproto.WindowNone
	}
	d.offer(link.Clip{Text: text}, owner)
}

// Paste presses Control+V with a clip on the clipboard, and then puts back the text that was there.
func (d *Display) Paste(ctx context.Context, clip link.Clip) error {
	d.input.Lock()
	defer d.input.Unlock()
	if len(clip.Text) > maxClipBytes {
		return api.Errorf(api.InvalidArgument, "a paste can have at most %d bytes", maxClipBytes)
	}
	if err := d.requireFront(clip.For); err != nil {
		return err
	}
	before, _ := d.clipboard(ctx) // what cannot be read cannot be put back
	d.offer(clip, d.own)
	defer d.restore(before)
	steps := []link.Step{{Kind: "keydown", Text: "ctrl"}, {Kind: "keydown", Text: "v"}, {Kind: "release"}}
	if err := d.play(ctx, link.Gesture{Steps: steps, For: clip.For}); err != nil {
		return err
	}
	if !poll(
		ctx,
		pastePatience,
		func() bool { d.offered.mu.Lock(); defer d.offered.mu.Unlock(); return d.offered.read },
	) {
		return &api.Error{
			Code:      api.AppTimeout,
			Uncertain: true,
			Message: "Control+V was pressed, but nothing read the clipboard. " +
				"Click a text field first, or use typeText",
		}
	}
	d.catchUp(ctx, 50*time.Millisecond, time.Second)
	return nil
}
