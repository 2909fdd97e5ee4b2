package x11

import (
	"fmt"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/jezek/xgb/xproto"

	"wheelhouse/internal/api"
)

const shiftSymbol = 0xffe1

// namedKeys maps X's names for keys and their common spellings, in lower case, to symbols.
var namedKeys = sync.OnceValue(func() map[string]xproto.Keysym {
	keys := map[string]xproto.Keysym{}
	for names, symbol := range map[string]xproto.Keysym{
		"backspace":                            0xff08,
		"tab":                                  0xff09,
		"return enter":                         0xff0d,
		"pause":                                0xff13,
		"scroll_lock":                          0xff14,
		"escape esc":                           0xff1b,
		"delete del":                           0xffff,
		"home":                                 0xff50,
		"left arrowleft":                       0xff51,
		"up arrowup":                           0xff52,
		"right arrowright":                     0xff53,
		"down arrowdown":                       0xff54,
		"page_up pageup prior pgup":            0xff55,
		"page_down pagedown next pgdn":         0xff56,
		"end":                                  0xff57,
		"print printscreen":                    0xff61,
		"insert":                               0xff63,
		"menu contextmenu":                     0xff67,
		"num_lock":                             0xff7f,
		"kp_enter":                             0xff8d,
		"kp_multiply":                          0xffaa,
		"kp_add":                               0xffab,
		"kp_subtract":                          0xffad,
		"kp_decimal":                           0xffae,
		"kp_divide":                            0xffaf,
		"shift shift_l":                        shiftSymbol,
		"shift_r":                              0xffe2,
		"ctrl control control_l controlormeta": 0xffe3,
		"control_r":                            0xffe4,
		"caps_lock capslock":                   0xffe5,
		"alt alt_l option":                     0xffe9,
		"alt_r":                                0xffea,
		"super super_l cmd command meta meta_l win": 0xffeb,
		"super_r":      0xffec,
		"iso_left_tab": 0xfe20,
	} {
		for name := range strings.FieldsSeq(names) {
			keys[name] = symbol
		}
	}
	// These are in the order of ASCII, from each of the four characters on.
	for first, names := range map[xproto.Keysym]string{
		' ': "space exclam quotedbl numbersign dollar percent ampersand apostrophe parenleft parenright asterisk " +
			"plus comma minus period slash",
		':': "colon semicolon less equal greater question at",
		'[': "bracketleft backslash bracketright asciicircum " +
			"underscore grave",
		'{': "braceleft bar braceright asciitilde",
	} {
		for i, name := range strings.Fields(names) {
			keys[name] = first + xproto.Keysym(i)
		}
	}
	for i := range xproto.Keysym(24) {
		keys[fmt.Sprint("f", i+1)], keys[fmt.Sprint("kp_", i%10)] = 0xffbe+i, 0xffb0+i%10
	}
	return keys
})

func symbolOf(r rune) xproto.Keysym {
	switch {
	case r == '\n' || r == '\r':
		return namedKeys()["return"]
	case r == '\t':
		return namedKeys()["tab"]
	case r >= ' ' && r < 0x7f || r >= 0xa0 && r <= 0xff:
		return xproto.Keysym(r)
	}
	return 0x1000000 + xproto.Keysym(r)
}

func symbolNamed(name string) (xproto.Keysym, error) {
	if r, size := utf8.DecodeRuneInString(name); size > 0 && size == len(name) {
		return symbolOf(r), nil
	}
	if symbol, known := namedKeys()[strings.ToLower(name)]; known {
		return symbol, nil
	}
	return 0, api.Errorf(
		api.InvalidArgument,
		"there is no key %.40q, so nothing was sent. Give one character, or a name such as Return, Tab, Escape, "+
			"BackSpace, Delete, Up, Page_Down, F5, space, ctrl, alt, shift or super",
		name,
	)
}
