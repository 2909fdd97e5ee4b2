package x11

import (
	"context"
	"image"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/jezek/xgb/xproto"
	"github.com/jezek/xgb/xtest"

	"wheelhouse/internal/api"
	"wheelhouse/internal/guest/link"
)

// A press is a key or a button that is down. kind is KeyPress or ButtonPress, and kind+1 is the
// matching release event.
type press struct{ kind, detail byte }

func (d *Display) setPressedLocked(p press, down bool) {
	d.held = slices.DeleteFunc(d.held, func(other press) bool { return other == p })
	if down && p.kind == xproto.KeyPress {
		d.keysSent.Add(1)
	}
	if down {
		d.held = append(d.held, p)
	} else {
		p.kind++
	}
	xtest.FakeInput(d.conn, p.kind, p.detail, 0, d.root, 0, 0, 0)
}

// KeysSent returns the number of key presses that have been sent.
func (d *Display) KeysSent() uint64 { return d.keysSent.Load() }

func (d *Display) releaseLocked() {
	for len(d.held) > 0 {
		d.setPressedLocked(d.held[len(d.held)-1], false)
	}
}

// check validates a gesture before any of it is sent.
func (d *Display) check(g link.Gesture) error {
	screen, aimed := d.screen(), false
	for _, step := range g.Steps {
		var err error
		switch step.Kind {
		case "move":
			if !image.Pt(step.X, step.Y).In(screen) {
				err = api.Errorf(
					api.PointInvalid,
					"(%d, %d) is off the screen, so nothing was sent",
					step.X,
					step.Y,
				)
			} else if !aimed {
				aimed, err = true, d.requireUnder(g.For, step.X, step.Y)
			}
		case "keydown", "keyup":
			_, err = symbolNamed(step.Text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Play sends a gesture, and waits for the application to read it.
func (d *Display) Play(ctx context.Context, g link.Gesture) error {
	d.inputMu.Lock()
	defer d.inputMu.Unlock()
	return d.playLocked(ctx, g)
}

func (d *Display) playLocked(ctx context.Context, g link.Gesture) error {
	if err := d.requireFront(g.For); err != nil {
		return err
	}
	if err := d.check(g); err != nil {
		return err
	}
	keys, err := d.keymap()
	if err != nil {
		return err
	}
	for _, step := range g.Steps {
		if err = ctx.Err(); err == nil {
			err = d.stepLocked(ctx, keys, step, g.For)
		}
		if err != nil {
			d.releaseLocked()
			failure := *api.AsError(err, api.ActionFailed)
			failure.Uncertain = true
			return &failure
		}
	}
	var fallback time.Duration
	if d.hasUnreadRemaps {
		fallback = 100 * time.Millisecond
	}
	if d.awaitAppIdle(ctx, fallback, time.Second) {
		d.hasUnreadRemaps = false
	}
	return nil
}

func (d *Display) stepLocked(ctx context.Context, keys *keymap, step link.Step, window uint32) error {
	switch step.Kind {
	case "move":
		xtest.FakeInput(d.conn, xproto.MotionNotify, 0, 0, d.root, int16(step.X), int16(step.Y), 0)
	case "down", "up":
		d.setPressedLocked(press{xproto.ButtonPress, byte(step.Button)}, step.Kind == "down")
	case "keydown", "keyup":
		symbol, _ := symbolNamed(step.Text) // it has been checked
		return d.keyLocked(ctx, keys, symbol, step.Kind == "keydown")
	case "text":
		return d.typeLocked(ctx, keys, step.Text, window)
	case "wait":
		d.conn.Sync()
		return sleep(ctx, time.Duration(step.Ms)*time.Millisecond)
	case "release":
		d.releaseLocked()
	}
	return nil
}

func (d *Display) keyLocked(ctx context.Context, keys *keymap, symbol xproto.Keysym, down bool) error {
	k, err := keys.find(ctx, symbol)
	if err != nil {
		return err
	}
	shift := press{xproto.KeyPress, byte(keys.keys[shiftSymbol].code)}
	if k.shifted && down {
		d.setPressedLocked(shift, true)
	}
	d.setPressedLocked(press{xproto.KeyPress, byte(k.code)}, down)
	if k.shifted && !down {
		d.setPressedLocked(shift, false)
	}
	return nil
}

// typeLocked types a text. It stays only a little ahead of the application, so that it can stop if
// the application loses the focus or the call is cancelled.
func (d *Display) typeLocked(ctx context.Context, keys *keymap, text string, window uint32) error {
	if state, err := xproto.QueryPointer(d.conn, d.root).Reply(); err == nil &&
		state.Mask&xproto.ModMaskLock != 0 {
		const capsLock = 0xffe5
		toggle := func() {
			// If this fails, so does the typing.
			_, _ = d.keyLocked(ctx, keys, capsLock, true), d.keyLocked(ctx, keys, capsLock, false)
		}
		toggle()
		defer toggle()
	}
	characters, isJava := []rune(strings.ReplaceAll(text, "\r\n", "\n")), d.isJavaFocused()
	var symbols []xproto.Keysym
	for _, r := range characters {
		symbols = append(symbols, symbolOf(r))
	}
	for i, symbol := range symbols {
		if i%64 == 63 {
			d.awaitAppIdle(ctx, 10*time.Millisecond, time.Second)
			if ctx.Err() != nil || d.requireFront(window) != nil {
				return api.Errorf(
					api.ForegroundRequired,
					"typing stopped after %d characters, because the application lost the focus",
					i,
				)
			}
		}
		if isJava && utf16.RuneLen(characters[i]) == 2 {
			if err := d.pasteLocked(ctx, link.Clip{For: window, Text: string(characters[i])}); err != nil {
				return err
			}
			continue
		}
		if _, err := keys.find(ctx, symbols[i:]...); err != nil {
			return err
		}
		for _, down := range []bool{true, false} {
			if err := d.keyLocked(ctx, keys, symbol, down); err != nil {
				return err
			}
		}
	}
	return nil
}

// isJavaFocused reports whether keys go to Java's AWT. It keeps only 16 bits of a key's character,
// so an emoji must be pasted there.
func (d *Display) isJavaFocused() bool {
	focus, err := xproto.GetInputFocus(d.conn).Reply()
	return err == nil && focus != nil && strings.Contains(string(d.property(focus.Focus, "WM_CLASS")), "FocusProxy")
}
