package browser

import (
	"context"
	"runtime"
	"strings"
	"time"

	"github.com/chromedp/cdproto/input"
	cdpruntime "github.com/chromedp/cdproto/runtime"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cdp"
)

// inputState is where the mouse is, and what is held down.
type inputState struct {
	at        Point
	buttons   int64
	modifiers int64
	// hoveredAt is when the mouse last moved, if no button has been pressed since.
	hoveredAt time.Time
	// drag is the HTML drag under way; dragReported says that one may be about to be.
	drag         *input.DragData
	dragReported bool
	// gesture names the live drag that a person is making.
	gesture string
}

// noPasteTwist tags our release of the middle button, at which Linux would paste whatever anybody
// last selected. A mouse reports a twist of 0, so early.ts can recognise it and cancel that paste.
const noPasteTwist = 358

var buttonBits = map[string]int64{"left": 1, "right": 2, "middle": 4}

// A gesture is a run of real input events. They are sent without waiting, which
// also spares a mouse move the wait for the next frame; sync then waits for all.
// After an error the gesture sends only releases, so that nothing stays held.
type gesture struct {
	ctx     context.Context
	tab     *Tab
	replies []*cdp.Reply[cdp.None]
	err     error
	// untyped counts the characters that an error kept from being sent.
	untyped int
}

func (g *gesture) state(change func(*inputState)) inputState {
	return locked(g.tab.context, func() inputState { change(&g.tab.input); return g.tab.input })
}

func (g *gesture) stopped() bool {
	if g.err == nil {
		g.err = context.Cause(g.ctx)
	}
	return g.err != nil
}

// sync waits until the page has handled every event so far.
func (g *gesture) sync() error {
	for _, reply := range g.replies {
		if g.err == nil {
			_, g.err = await(g.ctx, g.tab, reply)
		}
		reply.Forget()
	}
	g.replies = nil
	return g.err
}

func (g *gesture) pause(d time.Duration) {
	if d > 0 && g.sync() == nil {
		g.err = sleep(g.ctx, d)
	}
}

func (g *gesture) mouse(params input.DispatchMouseEventParams, s inputState) {
	params.X, params.Y, params.Buttons, params.Modifiers = s.at.X, s.at.Y, s.buttons, s.modifiers
	g.replies = append(g.replies, cdp.Send(g.tab.session, input.DispatchMouseEvent, params))
}

// move goes to a point in that many even steps.
func (g *gesture) move(to Point, steps int) {
	from := g.state(func(s *inputState) { s.hoveredAt = time.Now() }).at
	steps = min(max(steps, 1), 1000)
	for i := 1; i <= steps && !g.stopped(); i++ {
		part := float64(i) / float64(steps)
		s := g.state(func(s *inputState) { s.at = Point{from.X + (to.X-from.X)*part, from.Y + (to.Y-from.Y)*part} })
		if s.drag != nil {
			g.dragEvent("dragOver", s)
			_ = g.sync() // its error stops the loop
			continue
		}
		params := input.DispatchMouseEventParams{Type: "mouseMoved", Button: "none"}
		for name, bit := range buttonBits {
			if s.buttons&-s.buttons == bit {
				params.Button, params.Force = input.MouseButton(name), 0.5
			}
		}
		g.mouse(params, s)
		if s.buttons != 0 {
			g.noticeDrag()
		} else if steps > 1 { // or the browser would merge the moves
			_ = g.sync()
		}
	}
}

func (g *gesture) down(button string, clicks int) {
	if !g.stopped() {
		s := g.state(func(s *inputState) {
			s.buttons |= buttonBits[button]
			s.hoveredAt = time.Time{}
		})
		g.mouse(
			input.DispatchMouseEventParams{
				Type:       "mousePressed",
				Button:     input.MouseButton(button),
				ClickCount: int64(clicks),
				Force:      0.5,
			},
			s,
		)
	}
}

func (g *gesture) up(button string, clicks int) {
	held := false
	s := g.state(func(s *inputState) {
		held, s.buttons = s.buttons&buttonBits[button] != 0, s.buttons&^buttonBits[button]
	})
	if !g.endDrag("drop") && (held || !g.stopped()) {
		params := input.DispatchMouseEventParams{
			Type:       "mouseReleased",
			Button:     input.MouseButton(button),
			ClickCount: int64(clicks),
		}
		if button == "middle" {
			params.Twist = noPasteTwist
		}
		g.mouse(params, s)
	}
}

func (g *gesture) click(at Point, p Pointer) {
	g.move(at, p.Steps)
	for clicks := 1; clicks <= max(p.ClickCount, 1) && !g.stopped(); clicks++ {
		g.down(p.button(), clicks)
		g.pause(milliseconds(p.Delay))
		g.up(p.button(), clicks)
	}
}

func (g *gesture) wheel(delta Point) {
	if !g.stopped() {
		s := g.state(func(*inputState) {})
		g.replies = append(g.replies, cdp.Send(g.tab.session, cdp.Untyped(input.DispatchMouseEvent), map[string]any{
			"type":      "mouseWheel",
			"x":         s.at.X,
			"y":         s.at.Y,
			"deltaX":    delta.X,
			"deltaY":    delta.Y,
			"modifiers": s.modifiers,
		}))
	}
}

func (g *gesture) key(k *key, kind input.DispatchKeyEventType, s inputState) {
	if s.modifiers&shiftBit != 0 && k.shifted != nil {
		k = k.shifted
	}
	params := input.DispatchKeyEventParams{
		Type:                  kind,
		Modifiers:             s.modifiers,
		Key:                   k.key,
		Code:                  k.code,
		WindowsVirtualKeyCode: k.keyCode,
		Location:              k.location,
		IsKeypad:              new(k.location == 3),
	}
	isShortcut := s.modifiers&^shiftBit != 0
	if k.needsShift && !isShortcut { // but Control+A means Control and the A key
		params.Modifiers |= shiftBit
	}
	if kind == "rawKeyDown" && k.text != "" && !isShortcut {
		params.Type, params.Text, params.UnmodifiedText = "keyDown", k.text, k.text
	}
	command := macCommands[k.code]
	if runtime.GOOS == "darwin" && kind == "rawKeyDown" && s.modifiers == metaBit && command != "" {
		params.Commands = []string{command}
	}
	clipboardCommand := clipboardShortcuts[shortcut{params.Modifiers, k.keyCode}]
	usesClipboard := kind == "rawKeyDown" && clipboardCommand != ""
	if usesClipboard {
		params.Commands = []string{noOpCommand}
	}
	g.replies = append(g.replies, cdp.Send(g.tab.session, input.DispatchKeyEvent, params))
	if usesClipboard && g.sync() == nil {
		g.err = g.tab.useClipboard(g.ctx, clipboardCommand)
	}
}

func (g *gesture) keyDown(k *key) {
	if k.key == "Escape" && g.endDrag("dragCancel") {
		return
	}
	if !g.stopped() {
		g.key(k, "rawKeyDown", g.state(func(s *inputState) { s.modifiers |= k.modifier }))
	}
}

func (g *gesture) keyUp(k *key) {
	held := false
	s := g.state(func(s *inputState) { held, s.modifiers = s.modifiers&k.modifier != 0, s.modifiers&^k.modifier })
	if held || !g.stopped() {
		g.key(k, "keyUp", s)
	}
}

// holding runs do with keys held down.
func (g *gesture) holding(keys []*key, do func()) {
	if len(keys) == 0 {
		do()
		return
	}
	g.keyDown(keys[0])
	g.holding(keys[1:], do)
	g.keyUp(keys[0])
}

func (g *gesture) press(keys []*key, delay time.Duration) {
	g.holding(keys, func() { g.pause(delay) })
}

// write types text key by key. Each is handled before the next, which so follows the focus.
func (g *gesture) write(text string, delay time.Duration) {
	characters := []rune(strings.ReplaceAll(text, "\r\n", "\n"))
	for i, r := range characters {
		k, _ := keyNamed(string(r)) // every character has a key
		g.press([]*key{k}, delay)
		if g.sync() != nil {
			g.untyped = len(characters) - i - 1
			return
		}
	}
}

func (g *gesture) cutShort() error {
	e := api.AsError(g.err, api.CommandFailed)
	return uncertain(api.Errorf(e.Code, "the last %d characters were not typed: %s", g.untyped, e.Message))
}

func (g *gesture) insert(text string) {
	if !g.stopped() {
		g.replies = append(g.replies, cdp.Send(g.tab.session, input.InsertText, input.InsertTextParams{Text: text}))
	}
}

func milliseconds(ms float64) time.Duration {
	return time.Duration(min(ms, float64(forever.Milliseconds())) * float64(time.Millisecond))
}

// barrier returns a channel that closes once the page has dealt with all that was sent before.
func (t *Tab) barrier(s *cdp.Session) <-chan struct{} {
	return cdp.Send(s, cdpruntime.Evaluate, cdpruntime.EvaluateParams{Expression: "0"}).Done()
}

// play sends a gesture to whatever is under the mouse or has the focus, and waits for what it sets off.
func (t *Tab) play(ctx context.Context, perform func(*gesture)) error {
	return t.exclusively(ctx, func() error { return t.playNow(ctx, perform) })
}

func (t *Tab) playNow(ctx context.Context, perform func(*gesture)) error {
	if err := t.ready(ctx); err != nil {
		return err
	}
	if err := t.awaitAbandonedGuard(ctx); err != nil {
		return err
	}
	w := t.before(t.main)
	g := &gesture{ctx: ctx, tab: t}
	perform(g)
	if err := g.sync(); g.untyped > 0 {
		return g.cutShort()
	} else if err != nil && !t.endedByItsEffect(err) {
		return uncertain(err)
	}
	w.flush(ctx, t.barrier(t.session))
	w.settle(ctx)
	return nil
}

// endedByItsEffect reports whether input went unanswered only because of what it did:
// it raised a dialog, closed its tab or left its page.
func (t *Tab) endedByItsEffect(err error) bool {
	e := api.AsError(err, "")
	return e.Code == api.DialogOpen || e == errNavigated ||
		e != errBrowserLost && e != errBrowserFrozen && locked(t.context, func() bool { return t.gone != nil })
}
