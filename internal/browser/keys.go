package browser

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
)

// The values of KeyboardEvent.location.
const (
	leftLocation = iota + 1
	rightLocation
	numpadLocation
)

// A key is one key of a US keyboard, either with Shift or without.
type key struct {
	// key, code, keyCode and location are as in the DOM's KeyboardEvent.
	key, code string
	keyCode   int64
	location  int64
	// text is what the key types, if anything.
	text string
	// modifier is set for Shift, Control, Alt and Meta.
	modifier driver.Modifiers
	// shifted is the same key with Shift held. needsShift is set in that one.
	shifted    *key
	needsShift bool
}

// A keyLayout maps each character, and the name and code of each key in lower case, to its key.
type keyLayout map[string]*key

var layout = sync.OnceValue(func() keyLayout {
	keys := keyLayout{}
	keys.addPrintableKeys()
	keys.addNamedKeys()
	keys.addNumpad()
	keys.addModifier("Shift", 16, driver.Shift)
	keys.addModifier("Control", 17, driver.Control)
	keys.addModifier("Alt", 18, driver.Alt)
	keys.addModifier("Meta", 91, driver.Meta)
	for alias, name := range keyAliases {
		keys[alias] = keys[name]
	}
	if runtime.GOOS == "darwin" {
		keys["controlormeta"] = keys["meta"]
	}
	return keys
})

var namedKeyCodes = map[string]int64{
	"Backspace": 8, "Tab": 9, "Enter": 13, "Pause": 19, "CapsLock": 20, "Escape": 27,
	"PageUp": 33, "PageDown": 34, "End": 35, "Home": 36,
	"ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40,
	"PrintScreen": 44, "Insert": insertKeyCode, "Delete": deleteKeyCode,
	"ContextMenu": 93, "NumLock": 144, "ScrollLock": 145, "AltGraph": 225,
	"AudioVolumeMute": 173, "AudioVolumeDown": 174, "AudioVolumeUp": 175,
	"MediaTrackNext": 176, "MediaTrackPrevious": 177, "MediaStop": 178, "MediaPlayPause": 179,
}

// keyAliases are other spellings that people and models use.
var keyAliases = map[string]string{
	"\n": "enter", "\r": "enter", "return": "enter", "\t": "tab", "esc": "escape", "del": "delete",
	"spacebar": "space", "plus": "+", "pgup": "pageup", "pgdn": "pagedown",
	"up": "arrowup", "down": "arrowdown", "left": "arrowleft", "right": "arrowright",
	"ctrl": "control", "controlormeta": "control", "option": "alt",
	"cmd": "meta", "command": "meta", "super": "meta", "win": "meta",
}

func (keys keyLayout) addPrintable(code string, keyCode int64, plain, shifted string) {
	k := &key{key: plain, code: code, keyCode: keyCode, text: plain}
	k.shifted = &key{key: shifted, code: code, keyCode: keyCode, text: shifted, needsShift: true}
	keys[shifted] = k.shifted
	keys[plain] = k
	keys[strings.ToLower(code)] = k
}

func (keys keyLayout) addPrintableKeys() {
	for letter := 'A'; letter <= 'Z'; letter++ {
		keys.addPrintable("Key"+string(letter), int64(letter), strings.ToLower(string(letter)), string(letter))
	}
	for i, shifted := range ")!@#$%^&*(" {
		digit := strconv.Itoa(i)
		keys.addPrintable("Digit"+digit, int64('0'+i), digit, string(shifted))
	}
	keys.addPrintable("Space", 32, " ", " ")
	keys.addPrintable("Semicolon", 186, ";", ":")
	keys.addPrintable("Equal", 187, "=", "+")
	keys.addPrintable("Comma", 188, ",", "<")
	keys.addPrintable("Minus", 189, "-", "_")
	keys.addPrintable("Period", 190, ".", ">")
	keys.addPrintable("Slash", 191, "/", "?")
	keys.addPrintable("Backquote", 192, "`", "~")
	keys.addPrintable("BracketLeft", 219, "[", "{")
	keys.addPrintable("Backslash", 220, `\`, "|")
	keys.addPrintable("BracketRight", 221, "]", "}")
	keys.addPrintable("Quote", 222, "'", `"`)
}

func (keys keyLayout) addNamedKeys() {
	add := func(name string, keyCode int64) {
		keys[strings.ToLower(name)] = &key{key: name, code: name, keyCode: keyCode}
	}
	for name, keyCode := range namedKeyCodes {
		add(name, keyCode)
	}
	for i := range int64(24) {
		add(fmt.Sprint("F", i+1), 112+i)
	}
	keys["enter"].text = "\r"
}

func (keys keyLayout) addNumpad() {
	add := func(name string, keyCode int64, text string) {
		code := "Numpad" + name
		keys[strings.ToLower(code)] = &key{
			key:      text,
			code:     code,
			keyCode:  keyCode,
			text:     text,
			location: numpadLocation,
		}
	}
	for i := range 10 {
		add(strconv.Itoa(i), int64(96+i), strconv.Itoa(i))
	}
	add("Multiply", 106, "*")
	add("Add", 107, "+")
	add("Subtract", 109, "-")
	add("Decimal", 110, ".")
	add("Divide", 111, "/")
	add("Enter", 13, "\r")
	keys["numpadenter"].key = "Enter"
}

func (keys keyLayout) addModifier(name string, keyCode int64, modifier driver.Modifiers) {
	left := &key{key: name, code: name + "Left", keyCode: keyCode, modifier: modifier, location: leftLocation}
	right := &key{key: name, code: name + "Right", keyCode: keyCode, modifier: modifier, location: rightLocation}
	lower := strings.ToLower(name)
	keys[lower] = left
	keys[lower+"left"] = left
	keys[lower+"right"] = right
}

// keyNamed returns the key for a name or a character. A character that the layout lacks gets a key
// with no code, as if it came from another keyboard.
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
	return nil, api.Errorf(api.InvalidArgument,
		"there is no key %.40q. Give one character, or Enter, Tab, Escape, Backspace, Delete, Space, Home, End, "+
			"PageUp, PageDown, ArrowUp, ArrowDown, ArrowLeft, ArrowRight, F1 to F24 or a code such as KeyA, after "+
			"any of Control+, Shift+, Alt+, Meta+ and ControlOrMeta+. To enter text, use fill() or type()", name)
}

// parseChord parses keys that are pressed together, such as "Control+Shift+T" or "Control++".
func parseChord(text string) (keys []*key, err error) {
	for {
		name, rest, hasMore := text, "", false
		if len(text) > 1 {
			// A + at the start of a name is the key itself, so the search skips the first byte.
			name, rest, hasMore = strings.Cut(text[1:], "+")
			name = text[:1] + name
		}
		k, err := keyNamed(name)
		if err != nil {
			return nil, err
		}
		keys = append(keys, k)
		if !hasMore {
			return keys, nil
		}
		text = rest
	}
}
