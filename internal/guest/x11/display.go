// Package x11 drives an X display: screenshots, windows, input (XTEST) and the clipboard.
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
	"sync/atomic"
	"time"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/res"
	"github.com/jezek/xgb/xproto"
	"github.com/jezek/xgb/xtest"
)

// firstPing keeps our ping numbers apart from the window manager's, whose replies we also receive.
const firstPing = 1 << 31

// pingReplyMask selects the replies to _NET_WM_PING, which are sent to the root window. Qt sends
// them with the second mask, and other toolkits with the first.
const pingReplyMask = xproto.EventMaskSubstructureNotify | xproto.EventMaskStructureNotify

// A Display is a connection to an X server. It is safe for concurrent use.
type Display struct {
	conn *xgb.Conn
	root xproto.Window
	// hiddenWindow is never shown. It owns the clipboard, and receives its contents.
	hiddenWindow xproto.Window
	atoms        sync.Map
	// hasResources is set if the server has the X-Resource extension.
	hasResources bool
	lost         chan struct{}
	pongs        chan uint32
	// selectionReplies receives the answers to our ConvertSelection requests.
	selectionReplies chan xproto.Atom
	focus            focusHistory

	// inputMu is held for a whole gesture. It guards the fields below, except for selection.
	inputMu sync.Mutex
	held    []press
	// remapped lists the spare keys that were given a symbol. hasUnreadRemaps is set if the
	// application may not have read every use of them.
	remapped        []xproto.Keycode
	hasUnreadRemaps bool
	// keysSent counts the key presses that have been sent.
	keysSent  atomic.Uint64
	pings     uint32
	selection ownedSelection
	// savedClipboard is the clipboard's text from before a person took control, or nil.
	savedClipboard *string
}

// Open connects to a display.
func Open(name string) (*Display, error) {
	xgb.Logger = log.New(io.Discard, "", 0)
	conn, err := xgb.NewConnDisplay(name)
	if err != nil {
		return nil, err
	}
	d := &Display{
		conn:             conn,
		root:             xproto.Setup(conn).DefaultScreen(conn).Root,
		lost:             make(chan struct{}),
		pings:            firstPing,
		pongs:            make(chan uint32, 64),
		selectionReplies: make(chan xproto.Atom, 1),
	}
	d.hiddenWindow, err = xproto.NewWindowId(conn)
	if errors.Join(err, xtest.Init(conn)) != nil {
		conn.Close()
		return nil, errors.New("the X server has no XTEST extension")
	}
	xproto.CreateWindow(
		conn, 0, d.hiddenWindow, d.root, 0, 0, 1, 1, 0, xproto.WindowClassInputOnly, 0, 0, nil,
	)
	xproto.ChangeWindowAttributes(conn, d.root, xproto.CwEventMask, []uint32{pingReplyMask})
	d.hasResources = res.Init(conn) == nil
	go d.listen(d.atom("WM_PROTOCOLS"), d.atom("_NET_WM_PING"), d.atom("_NET_ACTIVE_WINDOW"))
	return d, nil
}

// Lost is closed when the connection has ended.
func (d *Display) Lost() <-chan struct{} { return d.lost }

// Close releases the held keys and buttons, and restores the keyboard mapping.
func (d *Display) Close() {
	select {
	case <-d.lost:
		return
	default:
	}
	d.inputMu.Lock()
	defer d.inputMu.Unlock()
	d.releaseLocked()
	d.setSymbols(d.remapped, make([]xproto.Keysym, len(d.remapped)))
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
			// Every message to the window manager arrives here too.
			if e.Type != protocols || e.Data.Data32[0] != uint32(ping) {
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
			case d.selectionReplies <- e.Property:
			default:
			}
		case xproto.SelectionRequestEvent:
			go d.serveClipboard(e) // it also waits for replies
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

// property returns a window's property, or nil if it is not set or the window has gone.
func (d *Display) property(w xproto.Window, name string) []byte {
	reply, err := xproto.GetProperty(
		d.conn, false, w, d.atom(name), xproto.GetPropertyTypeAny, 0, 1<<18,
	).Reply()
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

// sendToWindowManager makes a request of the window manager.
func (d *Display) sendToWindowManager(about xproto.Window, kind string, data ...uint32) {
	d.message(
		d.root,
		about,
		xproto.EventMaskSubstructureNotify|xproto.EventMaskSubstructureRedirect,
		kind,
		data...,
	)
}

// awaitAppIdle waits, up to timeout, until the active application has read all the input sent to
// it. It uses _NET_WM_PING. For an application without that, it waits for fallback and reports
// success. inputMu must be held.
func (d *Display) awaitAppIdle(ctx context.Context, fallback, timeout time.Duration) (caughtUp bool) {
	w, ping := d.active(), d.atom("_NET_WM_PING")
	answers := w != 0 && slices.Contains(d.numbers(w, "WM_PROTOCOLS"), uint32(ping))
	d.pings++
	if answers {
		d.message(w, w, 0, "WM_PROTOCOLS", uint32(ping), d.pings, uint32(w))
		fallback = timeout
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

// SetUpDesktop waits for a new display's window manager, and then sets up one plain virtual
// desktop. It reports whether the window manager started.
func (d *Display) SetUpDesktop(ctx context.Context) bool {
	managed := poll(ctx, 10*time.Second, func() bool {
		return d.property(d.root, "_NET_CLIENT_LIST") != nil ||
			d.number(d.root, "_NET_NUMBER_OF_DESKTOPS") != 0
	})
	// With more than one, the mouse wheel would switch between them.
	d.sendToWindowManager(d.root, "_NET_NUMBER_OF_DESKTOPS", 1)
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
