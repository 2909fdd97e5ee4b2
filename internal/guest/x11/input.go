package x11

import (
	"context"
	"image"
	"slices"
	"strings"
	"time"

	"github.com/jezek/xgb/xproto"
	"github.com/jezek/xgb/xtest"

	"wheelhouse/internal/api"
	"wheelhouse/internal/guest/link"
)

// A press is a key or a button that is down. Kind is KeyPress or ButtonPress, whose release is the next number.
type press struct{ kind, detail byte }

func (d *Display) set(p press, down bool) {
	d.held = slices.DeleteFunc(d.held, func(other press) bool { return other == p })
	if down {
		d.held = append(d.held, p)
	} else {
		p.kind++
	}
	xtest.FakeInput(d.conn, p.kind, p.detail, 0, d.root, 0, 0, 0)
}

func (d *Display) release() {
	for len(d.held) > 0 {
		d.set(d.held[len(d.held)-1], false)
	}
}

// check refuses a gesture before any of it is sent.
func (d *Display) check(g link.Gesture) error {
	screen, aimed := d.screen(), false
	for _, step := range g.Steps {
		var err error
		switch step.Kind {
		case "move":
			if !image.Pt(step.X, step.Y).In(screen) {
				err = api.Errorf(api.PointInvalid, "(%d, %d) is off the screen, so nothing was sent", step.X, step.Y)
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

// Play sends a gesture, and waits for the application to have had it.
func (d *Display) Play(ctx context.Context, g link.Gesture) error {
	d.input.Lock()
	defer d.input.Unlock()
	return d.play(ctx, g)
}

func (d *Display) play(ctx context.Context, g link.Gesture) error {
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
			err = d.step(ctx, keys, step, g.For)
		}
		if err != nil {
			d.release()
			failure := *api.AsError(err, api.ActionFailed)
			failure.Uncertain = true
			return &failure
		}
	}
	if d.catchUp(ctx, map[bool]time.Duration{true: 100 * time.Millisecond}[d.unseen > 0], time.Second) {
		d.unseen = 0
	}
	return nil
}

func (d *Display) step(ctx context.Context, keys *keymap, step link.Step, window uint32) error {
	switch step.Kind {
	case "move":
		xtest.FakeInput(d.conn, xproto.MotionNotify, 0, 0, d.root, int16(step.X), int16(step.Y), 0)
	case "down", "up":
		d.set(press{xproto.ButtonPress, byte(step.Button)}, step.Kind == "down")
	case "keydown", "keyup":
		symbol, _ := symbolNamed(step.Text) // it has been checked
		return d.key(ctx, keys, symbol, step.Kind == "keydown")
	case "text":
		return d.write(ctx, keys, step.Text, window)
	case "wait":
		d.conn.Sync()
		return sleep(ctx, time.Duration(step.Ms)*time.Millisecond)
	case "release":
		d.release()
	}
	return nil
}

func (d *Display) key(ctx context.Context, keys *keymap, symbol xproto.Keysym, down bool) error {
	k, err := keys.find(ctx, symbol)
	if err != nil {
		return err
	}
	shift := press{xproto.KeyPress, byte(keys.keys[shiftSymbol].code)}
	if k.shifted && down {
		d.set(shift, true)
	}
	d.set(press{xproto.KeyPress, byte(k.code)}, down)
	if k.shifted && !down {
		d.set(shift, false)
	}
	return nil
}

// write keeps only a little ahead of the application, so that it can stop if that loses the focus or the call is cancelled.
func (d *Display) write(ctx context.Context, keys *keymap, text string, window uint32) error {
	if state, err := xproto.QueryPointer(d.conn, d.root).Reply(); err == nil && state.Mask&xproto.ModMaskLock != 0 {
		const capsLock = 0xffe5
		toggle := func() {
			_, _ = d.key(ctx, keys, capsLock, true), d.key(ctx, keys, capsLock, false) // the typing fails too
		}
		toggle()
		defer toggle()
	}
	for i, r := range []rune(strings.ReplaceAll(text, "\r\n", "\n")) {
		if i%64 == 63 {
			d.catchUp(ctx, 10*time.Millisecond, time.Second)
			if ctx.Err() != nil || d.requireFront(window) != nil {
				return api.Errorf(
					api.ForegroundRequired,
					"typing stopped after %d characters, because the application lost the focus",
					i,
				)
			}
		}
		for _, down := range []bool{true, false} {
			if err := d.key(ctx, keys, symbolOf(r), down); err != nil {
				return err
			}
		}
	}
	return nil
}
