package atspi

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/godbus/dbus/v5"

	"wheelhouse/internal/api"
	"wheelhouse/internal/guest/link"
)

// This file reads and changes an element's text or number. It reads every change back.

// changeTimeout is how long a change has to show. Browsers and Swing answer before they act.
const changeTimeout = 1500 * time.Millisecond

// readText reads up to limit units from the start of the element's text.
func (o object) readText(limit int) (text, error) {
	var length int32
	if err := o.get("Text", "CharacterCount", &length); err != nil || length <= 0 {
		return text{}, err
	}
	wanted := min(int(length), limit)
	raw, err := o.rawText(0, int32(wanted))
	return newText(raw, wanted, int(length)), err
}

func (o object) shortText() string {
	t, _ := o.readText(maxShownText) // an element that has gone has none
	return t.raw
}

func (o object) rawText(start, end int32) (raw string, err error) {
	if o.app.toolkit == java {
		units, err := o.javaText(start, end)
		return string(utf16.Decode(units)), err
	}
	err = o.call("Text.GetText", &raw, start, end)
	return raw, err
}

// javaText returns a Swing text in UTF-16. The Java ATK Wrapper gives an empty text for any range
// that has a surrogate in it. So such a range is halved, down to single units, which it does give.
func (o object) javaText(start, end int32) ([]uint16, error) {
	var raw string
	if err := o.call("Text.GetText", &raw, start, end); err != nil || raw != "" || start >= end {
		return utf16.Encode([]rune(raw)), err
	}
	if end-start == 1 {
		var unit int32
		if err := o.call("Text.GetCharacterAtOffset", &unit, start); err != nil || unit <= 0 {
			return nil, cmp.Or(err, errRefused)
		}
		return []uint16{uint16(unit)}, nil
	}
	middle := start + (end-start)/2
	head, err := o.javaText(start, middle)
	if err != nil {
		return nil, err
	}
	tail, err := o.javaText(middle, end)
	return append(head, tail...), err
}

// sameText compares a field's text with what was put there. An editor may end its text with a line
// break, and a page's editor turns some spaces into no-break ones.
func sameText(held, wanted string) bool {
	plain := strings.NewReplacer("\r\n", "\n", "\u00a0", " ")
	return strings.TrimRight(plain.Replace(held), "\n") == strings.TrimRight(plain.Replace(wanted), "\n")
}

// verifyText fails unless the element comes to hold that text. Of a password, only the length can
// be read.
func (o object) verifyText(e link.Element, wanted string) (err error) {
	var held string
	isSame := o.becomes(changeTimeout, func() bool {
		if e.Role == "password text" {
			var t text
			t, err = o.readText(link.MaxTextChars)
			return err != nil || t.length == utf8.RuneCountInString(wanted) || t.length == utf16Length(wanted)
		}
		var number float64
		if e.Role == "spin button" && o.get("Value", "CurrentValue", &number) == nil &&
			strconv.FormatFloat(number, 'f', -1, 32) == wanted {
			return true // Chromium is slow to update its text
		}
		held, err = o.wholeText(e.Role)
		return err != nil || sameText(held, wanted)
	})
	switch {
	case err != nil:
		return link.NotReadBack(api.NotSettable, "the %s was given the text, but cannot be read back", e.Role)
	case !isSame && e.Role == "password text":
		return link.NotReadBack(
			api.NotSettable,
			"the password field was given the text, but holds one of another length",
		)
	case !isSame:
		return link.NotReadBack(api.NotSettable, "the %s was given the text, but %s", e.Role, difference(held, wanted))
	}
	return nil
}

// difference words how a text differs from the wanted one, from just before the first difference.
func difference(held, wanted string) string {
	const context = 20
	a, b := []rune(held), []rune(wanted)
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	from, where := max(0, same-context), ""
	if from > 0 {
		where = "from character " + strconv.Itoa(from+1) + " it "
	}
	quote := func(text []rune) string { return strconv.Quote(string(text[from:min(len(text), from+80)])) }
	return where + "now holds " + quote(a) + ", and not " + quote(b)
}

// setNumber sets the value of a slider or the like.
func (o object) setNumber(e link.Element, value string) error {
	var low, high, now float64
	if err := errors.Join(o.get("Value", "MinimumValue", &low), o.get("Value", "MaximumValue", &high)); err != nil {
		return errRefused
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
	if err != nil || !(number >= low && number <= high) {
		return api.Errorf(
			api.NotSettable,
			"that %s takes a number from %g to %g, so nothing was sent",
			e.Role,
			low,
			high,
		)
	}
	err = o.call("org.freedesktop.DBus.Properties.Set", nil, prefix+"Value", "CurrentValue", dbus.MakeVariant(number))
	if err != nil {
		return err
	}
	isSet := o.becomes(changeTimeout, func() bool {
		// Some toolkits keep the number in single precision.
		return o.get("Value", "CurrentValue", &now) == nil && float32(now) == float32(number)
	})
	if !isSet {
		return link.NotReadBack(api.NotSettable, "the %s was given %g, but now holds %g", e.Role, number, now)
	}
	return nil
}

// canEdit reports whether that text can be put in through the tree. Chromium has no EditableText,
// and a page may not notice a change that Firefox makes that way. Swing garbles emoji.
func (o object) canEdit(s states, value string) bool {
	if o.app.toolkit == java && utf16Length(value) != utf8.RuneCountInString(value) {
		return false
	}
	return s.has(stateEditable) && !s.has(stateReadOnly) && !o.app.toolkit.isBrowser()
}

func (o object) setText(e link.Element, s states, value string) error {
	if !o.canEdit(s, value) {
		return errRefused
	}
	if err := o.confirmed("EditableText.SetTextContents", value); err != nil {
		return err
	}
	return o.verifyText(e, value)
}

// insertText puts text in place of the selection, or at the caret.
func (o object) insertText(e link.Element, s states, value string) error {
	var start int32
	if !o.canEdit(s, value) || o.get("Text", "CaretOffset", &start) != nil {
		return errRefused
	}
	end := start
	if from, to, isSelected := o.selection(); isSelected {
		start, end = from, to
	}
	before, err := o.readText(link.MaxTextChars)
	if err != nil {
		return err
	}
	head, tail := o.textBetween(0, start), o.textBetween(end, int32(before.length))

	if start < end {
		if err := o.confirmed("EditableText.DeleteText", start, end); err != nil {
			return err
		}
	}
	// ATK and GTK take the length in bytes. Qt pads the text to that many UTF-16 units.
	length := len(value)
	if o.app.toolkit == qt {
		length = utf16Length(value)
	}
	err = o.confirmed("EditableText.InsertText", start, value, int32(length))
	if err != nil && start == end {
		return err
	}
	// If the selection has been deleted, a refusal shows as a text that differs.
	if err := o.verifyText(e, head+value+tail); err != nil {
		return err
	}
	if after, err := o.readText(link.MaxTextChars); err == nil {
		_ = o.call("Text.SetCaretOffset", nil, end+int32(after.length-before.length)) // the text is in either way
	}
	return nil
}

func (o object) textBetween(start, end int32) (raw string) {
	if start < end {
		raw, _ = o.rawText(start, end) // a failure shows when the text is compared
	}
	return text{raw: raw}.visible()
}
