package x11

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/jezek/xgb/xproto"

	"wheelhouse/internal/api"
)

// This file gives spare keys the symbols that the keyboard lacks. Every program rebuilds its keymap
// at each change, which takes Openbox 75 ms, so many keys are changed at once.

// maxSpareKeys is how many keys are used for that. On a display of the guest's own they are the
// last ones, which otherwise have multimedia functions.
const maxSpareKeys = 48

// A keymap says which key gives each symbol.
type keymap struct {
	display *Display
	keys    map[xproto.Keysym]key
	// spare lists the keys with no symbol, in ascending order.
	spare []xproto.Keycode
}

type key struct {
	code    xproto.Keycode
	shifted bool
}

// FreeSpareKeys takes the symbols from the keyboard's last keys. It is for a display that nobody
// else uses.
func (d *Display) FreeSpareKeys() {
	first := xproto.Setup(d.conn).MaxKeycode - maxSpareKeys + 1
	xproto.ChangeKeyboardMapping(d.conn, maxSpareKeys, first, 1, make([]xproto.Keysym, maxSpareKeys))
	d.conn.Sync()
}

func (d *Display) keymap() (*keymap, error) {
	setup := xproto.Setup(d.conn)
	reply, err := xproto.GetKeyboardMapping(
		d.conn, setup.MinKeycode, byte(setup.MaxKeycode-setup.MinKeycode+1),
	).Reply()
	if err != nil || reply == nil || reply.KeysymsPerKeycode < 2 {
		return nil, errors.Join(errors.New("the keyboard's map cannot be read"), err)
	}
	m := &keymap{display: d, keys: map[xproto.Keysym]key{}}
	rows := slices.Collect(slices.Chunk(reply.Keysyms, int(reply.KeysymsPerKeycode)))
	for level := range 2 {
		for i, row := range rows {
			code := setup.MinKeycode + xproto.Keycode(i)
			if _, known := m.keys[row[level]]; !known {
				m.keys[row[level]] = key{code, level == 1}
			}
			if level == 0 && i > 0 && slices.Max(row) == 0 {
				m.spare = append(m.spare, code)
			}
		}
	}
	m.spare = m.spare[max(0, len(m.spare)+len(d.remapped)-maxSpareKeys):]
	return m, nil
}

// find returns the key for the first of some symbols that are about to be typed. If the keyboard
// lacks it, find remaps spare keys for it and for those that follow.
func (m *keymap) find(ctx context.Context, upcoming ...xproto.Keysym) (key, error) {
	d := m.display
	if _, known := m.keys[upcoming[0]]; !known {
		if err := m.remap(ctx, upcoming); err != nil {
			return key{}, err
		}
	}
	k := m.keys[upcoming[0]]
	d.hasUnreadRemaps = d.hasUnreadRemaps || slices.Contains(d.remapped, k.code)
	return k, nil
}

func (m *keymap) remap(ctx context.Context, upcoming []xproto.Keysym) error {
	d := m.display
	if len(m.spare) == 0 {
		if err := m.reclaim(ctx); err != nil {
			return err
		}
	}
	// The keys that are left over are set too, as reclaimed ones still have a symbol.
	codes, symbols, used := m.spare, make([]xproto.Keysym, len(m.spare)), 0
	for _, symbol := range upcoming {
		if _, known := m.keys[symbol]; !known && used < len(codes) {
			m.keys[symbol], symbols[used] = key{code: codes[used]}, symbol
			used++
		}
	}
	d.remapped, m.spare = append(d.remapped, codes[:used]...), codes[used:]
	d.setSymbols(codes, symbols)

	// Chromium gets keys on one connection, and looks them up in a keymap that GTK updates on
	// another. Two rounds of its event loop let the change arrive first.
	for range 2 {
		d.awaitAppIdle(ctx, 0, time.Second)
	}
	return nil
}

// reclaim makes the remapped keys spare again. It first waits for the application to read what was
// typed with them, because an application looks a key up only when it processes the event.
func (m *keymap) reclaim(ctx context.Context) error {
	d := m.display
	if len(d.remapped) == 0 {
		return api.Errorf(api.LimitExceeded, "the keyboard has no spare key for a character that it lacks. Use paste")
	}
	if d.hasUnreadRemaps && !d.awaitAppIdle(ctx, 300*time.Millisecond, 10*time.Second) {
		return api.Errorf(
			api.AppTimeout,
			"typing stopped part way, because %.80q has not read what was typed so far. It may be busy or stopped",
			d.property(d.active(), "_NET_WM_NAME"),
		)
	}
	maps.DeleteFunc(m.keys, func(_ xproto.Keysym, k key) bool { return slices.Contains(d.remapped, k.code) })
	m.spare, d.remapped, d.hasUnreadRemaps = slices.Sorted(slices.Values(d.remapped)), nil, false
	return nil
}

// setSymbols gives each key its symbol, with one request for each run of consecutive keys.
func (d *Display) setSymbols(codes []xproto.Keycode, symbols []xproto.Keysym) {
	for start := 0; start < len(codes); {
		var rows []xproto.Keysym
		end := start
		for ; end < len(codes) && int(codes[end]-codes[start]) == end-start; end++ {
			rows = append(rows, symbols[end], symbols[end]) // or X would treat a capital as shifted
		}
		xproto.ChangeKeyboardMapping(d.conn, byte(end-start), codes[start], 2, rows)
		start = end
	}
}
