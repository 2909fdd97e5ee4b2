package browser

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"unicode/utf8"

	"wheelhouse/internal/api"
)

// The protocol's modifier bits.
const (
	altBit = 1 << iota
	controlBit
	metaBit
	shiftBit
)

// A key is one key of a US keyboard, in one of its two cases.
type key struct {
	key, code string
	keyCode   int64
	text      string
	location  int64
	modifier  int64
	// shifted is the same key with Shift held; needsShift marks that one.
	shifted    *key
	needsShift bool
}

// layout maps key values, codes and, in lower case, their common spellings to keys.
var layout = sync.OnceValue(func() map[string]*key {
	keys := map[string]*key{}
	printable := func(code string, keyCode int64, plain, shifted string) {
		k := &key{key: plain, code: code, keyCode: keyCode, text: plain}
		k.shifted = &key{key: shifted, code: code, keyCode: keyCode, text: shifted, needsShift: true}
		keys[shifted], keys[plain], keys[strings.ToLower(code)] = k.shifted, k, k
	}
	for c := 'A'; c <= 'Z'; c++ {
		printable("Key"+string(c), int64(c), strings.ToLower(string(c)), string(c))
	}
	for i, shifted := range ")!@#$%^&*(" {
		digit := fmt.Sprint(i)
		printable("Digit"+digit, int64('0'+i), digit, string(shifted))
		keys["numpad"+digit] = &key{
			key:      digit,
			code:     "Numpad" + digit,
			keyCode:  int64(96 + i),
			text:     digit,
			location: 3,
		}
	}
	for i, code := range []string{"Semicolon", "Equal", "Comma", "Minus", "Period", "Slash", "Backquote"} {
		printable(code, int64(186+i), ";=,-./`"[i:i+1], ":+<_>?~"[i:i+1])
	}
	for i, code := range []string{"BracketLeft", "Backslash", "BracketRight", "Quote"} {
		printable(code, int64(219+i), `[\]'`[i:i+1], `{|}"`[i:i+1])
	}
	printable("Space", 32, " ", " ")

	named := map[string]int64{
		"Backspace":   8,
		"Tab":         9,
		"Enter":       13,
		"Pause":       19,
		"CapsLock":    20,
		"Escape":      27,
		"PageUp":      33,
		"PageDown":    34,
		"End":         35,
		"Home":        36,
		"ArrowLeft":   37,
		"ArrowUp":     38,
		"ArrowRight":  39,
		"ArrowDown":   40,
		"PrintScreen": 44,
		"Insert":      45,
		"Delete":      46,
		"ContextMenu": 93,
		"NumLock":     144,
		"ScrollLock":  145,
	}
	for i := range int64(24) {
		named[fmt.Sprint("F", i+1)] = 112 + i
	}
	for name, keyCode := range named {
		keys[strings.ToLower(name)] = &key{key: name, code: name, keyCode: keyCode}
	}
	keys["enter"].text = "\r"
	keys["numpadenter"] = &key{key: "Enter", code: "NumpadEnter", keyCode: 13, text: "\r", location: 3}
	for name, operator := range map[string]struct {
		text    string
		keyCode int64
	}{"Multiply": {"*", 106}, "Add": {"+", 107}, "Subtract": {"-", 109}, "Decimal": {".", 110}, "Divide": {"/", 111}} {
		keys["numpad"+strings.ToLower(name)] = &key{
			key:      operator.text,
			code:     "Numpad" + name,
			keyCode:  operator.keyCode,
			text:     operator.text,
			location: 3,
		}
	}
	for name, m := range map[string][2]int64{"Shift": {16, shiftBit}, "Control": {17, controlBit}, "Alt": {18, altBit}, "Meta": {91, metaBit}} {
		lower := strings.ToLower(name)
		keys[lower] = &key{key: name, code: name + "Left", keyCode: m[0], modifier: m[1], location: 1}
		keys[lower+"left"] = keys[lower]
		keys[lower+"right"] = &key{key: name, code: name + "Right", keyCode: m[0], modifier: m[1], location: 2}
	}
	for alias, name := range map[string]string{
		"\n": "enter", "\r": "enter", "\t": "tab", "return": "enter", "esc": "escape", "del": "delete", "spacebar": "space", "plus": "+",
		"up": "arrowup", "down": "arrowdown", "left": "arrowleft", "right": "arrowright", "pgup": "pageup", "pgdn": "pagedown",
		"ctrl": "control", "option": "alt", "cmd": "meta", "command": "meta", "super": "meta", "win": "meta", "controlormeta": "control",
	} {
		keys[alias] = keys[name]
	}
	if runtime.GOOS == "darwin" {
		keys["controlormeta"] = keys["meta"]
	}
	return keys
})

// keyNamed returns the key for a name or a character. A character that the
// layout lacks is a key with no code, as on another keyboard.
func keyNamed(name string) (*key, error) {
	if k := layout()[name]; k != nil {
		return k, nil
	}
	if utf8.RuneCountInString(name) == 1 {
		return &key{key: name, text: name}, nil
	}
	if k := layout()[strings.ToLower(name)]; k != nil {
		return k, nil
	}
	return nil, api.Errorf(
		api.InvalidArgument,
		"there is no key %.40q. Give one character, or Enter, Tab, Escape, Backspace, Delete, Space, Home, End, "+
			"PageUp, PageDown, ArrowUp, ArrowDown, ArrowLeft, ArrowRight, F1 to F24 or a code such as KeyA, after "+
			"any of Control+, Shift+, Alt+, Meta+ "+
			"and ControlOrMeta+. To enter text, use fill() or type()",
		name,
	)
}

// chord parses keys that are pressed together, such as "Control+Shift+T" or "Control++".
func chord(text string) (keys []*key, err error) {
	for {
		name, rest, more := text, "", false
		if len(text) > 1 {
			name, rest, more = strings.Cut(text[1:], "+") // a + that comes first is the key
			name = text[:1] + name
		}
		k, err := keyNamed(name)
		if err != nil {
			return nil, err
		}
		keys = append(keys, k)
		if !more {
			return keys, nil
		}
		text = rest
	}
}

// macCommands are the shortcuts that macOS, and not the page's engine, turns into edits.
var macCommands = map[string]string{"KeyA": "selectAll", "KeyZ": "undo"}
