// Package x11 works an X display: its picture, windows, input (XTEST) and clipboard.
//
//	d, err := x11.Open(":0")
//	defer d.Close()
//	err = d.Play(ctx, gesture)
package x11

import (
	"context"
	"errors"
	"io"
	"log"
	"slices"
	"sync"
	"time"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/xproto"
	"github.com/jezek/xgb/xtest"
)

// firstPing is far from the numbers of the window manager's own pings, whose answers we see.
const firstPing = 1 << 31

// A Display is safe for concurrent use.
type Display struct {
	conn *xgb.Conn
	root xproto.Window
	// own is a window of ours that is never shown.
	own   xproto.Window
	atoms sync.Map
	lost  chan struct{}
	pongs chan uint32
	// notified has the answers to our requests for the clipboard.
	notified chan xproto.Atom
	focus    focusTrail

	// input is held for a whole gesture, and guards what follows it.
	input   sync.Mutex
	held    []press
	lent    []xproto.Keycode // keys that we gave a symbol, the least recently used first
	unseen  int              // uses of those since the application last caught up
	pings   uint32
	offered offer
	// beforeLending is the clipboard's text from before a person took control, or nil.
	beforeLending *string
}

// Open connects to a display.
func Open(name string) (*Display, error) {
	xgb.Logger = log.New(io.Discard, "", 0)
	conn, err := xgb.NewConnDisplay(name)
	if err != nil {
		return nil, err
	}
	d := &Display{
		conn:     conn,
		root:     xproto.Setup(conn).DefaultScreen(conn).Root,
		lost:     make(chan struct{}),
		pings:    firstPing,
		pongs:    make(chan uint32, 64),
		notified: make(chan xproto.Atom, 1),
	}
	d.own, err = xproto.NewWindowId(conn)
	if errors.Join(err, xtest.Init(conn)) != nil {
		conn.Close()
		return nil, errors.New("the X server has no XTEST extension")
	}
	xproto.CreateWindow(conn, 0, d.own, d.root, 0, 0, 1, 1, 0, xproto.WindowClassInputOnly, 0, 0, nil)
	xproto.ChangeWindowAttributes(
		conn,
		d.root,
		xproto.CwEventMask,
		[]uint32{xproto.EventMaskSubstructureNotify},
	) // pongs come there
	go d.listen(d.atom("WM_PROTOCOLS"), d.atom("_NET_WM_PING"), d.atom("_NET_ACTIVE_WINDOW"))
	return d, nil
}

// Lost is closed when the connection has ended.
func (d *Display) Lost() <-chan struct{} { return d.lost }

// Close releases what is held, and puts the keyboard back as it was.
func (d *Display) Close() {
	select {
	case <-d.lost:
		return
	default:
	}
	d.input.Lock()
	defer d.input.Unlock()
	d.release()
	for _, code := range d.lent {
		xproto.ChangeKeyboardMapping(d.conn, 1, code, 1, []xproto.Keysym{0})
	}
	d.conn.Sync()
}

func (d *Display) listen(protocols, ping, active xproto.Atom) {
	defer close(d.lost)
	for {
		event, err := d.conn.WaitForEvent()
		if event == nil && err == nil {
			return
		}
		switch e := event.(type) {
		case xproto.ClientMessageEvent:
			if e.Type != protocols ||
				e.Data.Data32[0] != uint32(ping) { // every message to the window manager comes here too
				continue
			}
			select {
			case d.pongs <- e.Data.Data32[1]:
			default:
			}
		case xproto.PropertyNotifyEvent:
			if e.Atom == active {
				go d.noteFocus() // it waits for a reply, which may be behind more events
			}
		case xproto.SelectionNotifyEvent:
			select {
			case d.notified <- e.Property:
			default:
			}
		case xproto.SelectionRequestEvent:
			go d.serveClipboard(e) // likewise
		}
	}
}

func (d *Display) atom(name string) xproto.Atom {
	if known, ok := d.atoms.Load(name); ok {
		return known.(xproto.Atom)
	}
	reply, err := xproto.InternAtom(d.conn, false, uint16(len(name)), name).Reply()
	if err != nil || reply == nil {
		return 0
	}
	d.atoms.Store(name, reply.Atom)
	return reply.Atom
}

// property returns nil for one that is not set, or whose window has gone.
func (d *Display) property(w xproto.Window, name string) []byte {
	reply, err := xproto.GetProperty(d.conn, false, w, d.atom(name), xproto.GetPropertyTypeAny, 0, 1<<18).Reply()
	if err != nil || reply == nil {
		return nil
	}
	return reply.Value
}

func (d *Display) numbers(w xproto.Window, name string) (numbers []uint32) {
	for value := d.property(w, name); len(value) >= 4; value = value[4:] {
		numbers = append(numbers, xgb.Get32(value))
	}
	return numbers
}

func (d *Display) number(w xproto.Window, name string) uint32 {
	return append(d.numbers(w, name), 0)[0]
}

func (d *Display) message(to, about xproto.Window, mask uint32, kind string, data ...uint32) {
	event := xproto.ClientMessageEvent{
		Format: 32,
		Window: about,
		Type:   d.atom(kind),
		Data:   xproto.ClientMessageDataUnionData32New(append(data, 0, 0, 0, 0, 0)[:5]),
	}
	xproto.SendEvent(d.conn, false, to, mask, string(event.Bytes()))
}

// tellManager makes a request of the window manager.
func (d *Display) tellManager(about xproto.Window, kind string, data ...uint32) {
	d.message(d.root, about, xproto.EventMaskSubstructureNotify|xproto.EventMaskSubstructureRedirect, kind, data...)
}

// catchUp waits, for at most patience, until the active application has read all that was sent to it.
// One that has no way to say is given fallback, and is believed to have.
func (d *Display) catchUp(ctx context.Context, fallback, patience time.Duration) (caughtUp bool) {
	w, ping := d.active(), d.atom("_NET_WM_PING")
	answers := w != 0 && slices.Contains(d.numbers(w, "WM_PROTOCOLS"), uint32(ping))
	d.pings++
	if answers {
		d.message(w, w, 0, "WM_PROTOCOLS", uint32(ping), d.pings, uint32(w))
		fallback = patience
	}
	for deadline := time.Now().Add(fallback); time.Now().Before(deadline) && d.active() == w; {
		select {
		case number := <-d.pongs:
			if number == d.pings {
				return true
			}
		case <-time.After(min(20*time.Millisecond, fallback)):
		case <-ctx.Done():
			return false
		}
	}
	return !answers || d.active() != w
}

// Furnish waits for the window manager of a new display, and leaves one plain desktop.
func (d *Display) Furnish(ctx context.Context) bool {
	managed := poll(ctx, 10*time.Second, func() bool {
		return d.property(d.root, "_NET_CLIENT_LIST") != nil || d.number(d.root, "_NET_NUMBER_OF_DESKTOPS") != 0
	})
	d.tellManager(d.root, "_NET_NUMBER_OF_DESKTOPS", 1) // or the wheel would switch between them
	xproto.ChangeWindowAttributes(d.conn, d.root, xproto.CwBackPixel, []uint32{0x2b4a5a})
	xproto.ClearArea(d.conn, false, d.root, 0, 0, 0, 0)
	return managed
}

func poll(ctx context.Context, limit time.Duration, condition func() bool) bool {
	for deadline := time.Now().Add(limit); !condition(); {
		if time.Now().After(deadline) || sleep(ctx, 10*time.Millisecond) != nil {
			return false
		}
	}
	return true
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
