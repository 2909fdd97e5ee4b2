package browser

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
)

// A KeyAction is something to do with the keyboard.
type KeyAction struct {
	// Kind is press, down or up, for the keys that Text names. Or it is type or insert, for Text itself.
	Kind string `json:"kind"`
	Text string `json:"text"`
	// Secret, if set, names what to type or insert in place of Text.
	Secret string `json:"secret,omitempty"`
	// Delay is the milliseconds for which each key is held.
	Delay float64 `json:"delay"`
}

// keys returns the keys that the action names, or none if it enters text.
func (a KeyAction) keys() ([]*key, error) {
	if a.Kind == "type" || a.Kind == "insert" {
		return nil, nil
	}
	return parseChord(a.Text)
}

type prepareKeysParams struct {
	guardParams
	// Typing is set if text will be typed, so the element must not be read-only.
	Typing bool `json:"typing"`
}

// opPrepareKeys gives an element the focus, and arms the guard.
var opPrepareKeys = injected.NewElementOp[prepareKeysParams, actionTarget]("prepareKeys")

// Keyboard uses the keyboard on whatever has the focus.
func (t *Tab) Keyboard(call Call, action KeyAction) error {
	keys, err := action.keys()
	if err != nil {
		return err
	}
	return t.sendInput(call, func(input *inputSequence) { input.useKeyboard(action, keys) })
}

// KeyboardOn gives the query's element the focus, and uses the keyboard on it.
func (t *Tab) KeyboardOn(call Call, q Query, action KeyAction) error {
	keys, err := action.keys()
	if err != nil {
		return err
	}
	verb := "type into"
	if action.Kind == "press" {
		verb = fmt.Sprintf("press %s on", action.Text)
	}
	return t.retryInput(call, q, verb, func(call Call, l *resolvedLocator) error {
		guard := t.newGuard(l.executionContext)
		defer guard.close()
		params := prepareKeysParams{guardParams{guard.id}, action.Kind == "type"}
		target, err := armGuard(call, guard, l, opPrepareKeys, params)
		if err != nil {
			return err
		}
		if action.Text == "" { // no key is sent, so the guard will see none
			target.IsGuarded = false
		}

		barrier := t.beginAction(call, l.frame)
		input := t.newInput(call)
		input.useKeyboard(action, keys)
		input.flush()
		guard.disarm()

		if err := guard.confirm(input, barrier, target); err != nil {
			return err
		}
		barrier.awaitEffects(call)
		return nil
	})
}

func (in *inputSequence) useKeyboard(action KeyAction, keys []*key) {
	switch action.Kind {
	case "type":
		in.typeText(action.Text, milliseconds(action.Delay))
	case "insert":
		in.insertText(action.Text)
	case "press":
		in.pressKeys(keys, milliseconds(action.Delay))
	case "down":
		in.holdKeys(keys)
	default:
		for _, k := range keys {
			if in.mayPressKey(k, true) { // some controls act at the release
				in.keyUp(k)
			}
		}
	}
}

// event returns the key's event while those modifiers are held.
func (k *key) event(down bool, held driver.Modifiers) driver.KeyEvent {
	if held&driver.Shift != 0 && k.shifted != nil {
		k = k.shifted
	}
	event := driver.KeyEvent{
		Down:      down,
		Key:       k.key,
		Code:      k.code,
		KeyCode:   k.keyCode,
		Location:  k.location,
		Modifiers: held,
	}
	// A shortcut types nothing, and "Control+A" means Control and the A key, with no Shift.
	if isShortcut := held&^driver.Shift != 0; !isShortcut {
		event.Text = k.text
		if k.needsShift {
			event.Modifiers |= driver.Shift
		}
	}
	return event
}

func (in *inputSequence) keyDown(k *key) {
	if k.key == "Escape" && in.endDrag(driver.DragCancel) {
		return
	}
	if in.hasFailed() || !in.mayPressKey(k, false) {
		return
	}
	var isRepeat bool
	state := in.tab.changeInputState(func(s *inputState) {
		s.modifiers |= k.modifier
		isRepeat = s.lastKeyDown == k.key
		s.lastKeyDown = k.key
	})
	event := k.event(true, state.modifiers)
	event.IsRepeat = isRepeat
	clipboardCommand, usesClipboard := clipboardShortcuts[shortcut{event.Modifiers, event.KeyCode}]
	event.SkipDefault = usesClipboard
	in.sent = append(in.sent, in.tab.page.Key(event))
	if !usesClipboard {
		return
	}
	in.flush()
	if in.err == nil {
		in.err = in.tab.useClipboard(in.call, clipboardCommand)
	}
}

func (in *inputSequence) keyUp(k *key) {
	var wasHeld bool
	state := in.tab.changeInputState(func(s *inputState) {
		wasHeld = s.modifiers&k.modifier != 0
		s.modifiers &^= k.modifier
		s.lastKeyDown = ""
	})
	if wasHeld || !in.hasFailed() {
		in.sent = append(in.sent, in.tab.page.Key(k.event(false, state.modifiers)))
	}
}

func (in *inputSequence) holdKeys(keys []*key) {
	for _, k := range keys {
		in.keyDown(k)
	}
}

// releaseKeys undoes holdKeys, in the opposite order.
func (in *inputSequence) releaseKeys(keys []*key) {
	for _, k := range slices.Backward(keys) {
		in.keyUp(k)
	}
}

func (in *inputSequence) pressKeys(keys []*key, holdFor time.Duration) {
	in.holdKeys(keys)
	in.pause(holdFor)
	in.releaseKeys(keys)
}

// pressKeysNamed presses a chord that is known to be valid, such as "ControlOrMeta+a".
func (in *inputSequence) pressKeysNamed(chord string) {
	keys, _ := parseChord(chord)
	in.pressKeys(keys, 0)
}

// typeText types key by key. Each key is handled before the next is sent, so typing follows the focus.
func (in *inputSequence) typeText(text string, holdFor time.Duration) {
	characters := []rune(strings.ReplaceAll(text, "\r\n", "\n"))
	for i, character := range characters {
		k, _ := keyNamed(string(character)) // every character has a key
		in.pressKeys([]*key{k}, holdFor)
		in.flush()
		if in.err != nil {
			in.untyped = len(characters) - i - 1
			return
		}
	}
}

func (in *inputSequence) untypedError() error {
	e := api.AsError(in.err, api.CommandFailed)
	return uncertain(api.Errorf(e.Code, "the last %d characters were not typed: %s", in.untyped, e.Message))
}

// insertText enters text in one piece, as an input method does, with no key events.
func (in *inputSequence) insertText(text string) {
	// Chromium submits a form when a line break alone is inserted into one of its fields.
	submits := text != "" && strings.Trim(text, "\r\n") == ""
	if !in.hasFailed() && (!submits || in.mayActivate(activationParams{Key: "Enter"}, false)) {
		in.sent = append(in.sent, in.tab.page.InsertText(text))
	}
}

// replaceSelection enters text in place of what is selected.
func (in *inputSequence) replaceSelection(text string) {
	if text == "" {
		in.pressKeysNamed("Delete")
	} else {
		in.insertText(text)
	}
}

type mayTypePasswordParams struct {
	// MovesFocus is set for a text with a tab in it, which may go on into any other field.
	MovesFocus bool `json:"movesFocus"`
}

var opMayTypePassword = injected.NewOp[mayTypePasswordParams, bool]("mayTypePassword")

// MayTypePassword reports whether typing a text now could put it in a password field. It also reports
// true if the page does not say.
func (t *Tab) MayTypePassword(call Call, text string) bool {
	call = call.withResponseTimeout(describeTimeout)
	for range maxFrameDepth {
		ec, _ := t.focusedContext(call)
		if ec == nil {
			return true
		}
		// The field, or an iframe around it, may be in a closed shadow root that is not known yet.
		foundNew, err := ec.findClosedShadowRoots(call)
		if err != nil {
			return true
		}
		if !foundNew {
			may, err := run(call, ec, opMayTypePassword, mayTypePasswordParams{strings.Contains(text, "\t")})
			return may || err != nil
		}
	}
	return true
}
