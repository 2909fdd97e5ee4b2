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

// This file reads, changes and selects an element's text. It reads every change back.

const (
	// changeTimeout is how long a change has to show. Browsers and Swing answer before they act.
	changeTimeout = 1500 * time.Millisecond
	// maxTextNodes bounds the elements that one text is gathered from.
	maxTextNodes = 20_000
)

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

// A gatherer joins the text of an element and of those inside it.
type gatherer struct {
	strings.Builder
	nodes int
	began time.Time
}

func (g *gatherer) isFull() bool {
	return g.nodes > maxTextNodes || g.Len() > 4*link.MaxTextChars || time.Since(g.began) > walkTimeout
}

func (g *gatherer) endLine() {
	if g.Len() > 0 && !strings.HasSuffix(g.String(), "\n") {
		g.WriteByte('\n')
	}
}

func (g *gatherer) add(o object, depth int) error {
	g.nodes++
	if g.isFull() || depth > maxDepth || o.hasRole("password text") {
		return nil
	}
	t, err := o.readText(link.MaxTextChars + 1)
	switch {
	case errors.Is(err, errNoAnswer):
		return err
	case err != nil:
		return g.addChildren(o, depth)
	}
	for i, piece := range strings.Split(t.withPlaceholders(), string(objectPlaceholder)) {
		if i > 0 && o.app.toolkit.isBrowser() {
			if err := g.addEmbedded(o, i-1, depth); err != nil {
				return err
			}
		}
		g.WriteString(piece)
	}
	return nil
}

// addEmbedded adds the child that a page's text has a placeholder for.
func (g *gatherer) addEmbedded(parent object, index, depth int) error {
	child, err := parent.related("Hypertext.GetLink", int32(index))
	if err == nil {
		child, err = child.related("Hyperlink.GetObject", int32(0))
	}
	if err != nil {
		return nil //nolint:nilerr // it has just gone
	}
	if child.hasRole("link", "static") {
		return g.add(child, depth+1)
	}
	g.endLine()
	defer g.endLine()
	return g.add(child, depth+1)
}

func (g *gatherer) addChildren(o object, depth int) error {
	var count int32
	_ = o.get("Accessible", "ChildCount", &count) // on failure, it has none
	if count == 0 {
		g.WriteString(o.name())
	}
	for i := int32(0); i < count && !g.isFull(); i++ {
		child, err := o.related("Accessible.GetChildAtIndex", i)
		if err == nil {
			g.endLine()
			err = g.add(child, depth+1)
		}
		if errors.Is(err, errNoAnswer) {
			return err
		}
	}
	return nil
}

// addParagraphs adds a Writer document. Its children are only the paragraphs in view, but each
// names the one before it and the one after it.
func (g *gatherer) addParagraphs(document object) error {
	paragraph, found := document.first("paragraph")
	for before, more := paragraph, found; more && !g.isFull(); before, more = paragraph.relation(flowsFrom) {
		paragraph = before
		g.nodes++
	}
	g.nodes = 0
	for ; found && !g.isFull(); paragraph, found = paragraph.relation(flowsTo) {
		if err := g.add(paragraph, 0); err != nil {
			return err
		}
		g.WriteByte('\n')
	}
	return nil
}

// wholeText returns all the text of an element and of those inside it, in view or not.
func (o object) wholeText(role string) (whole string, err error) {
	g := &gatherer{began: time.Now()}
	if role == "document text" {
		err = g.addParagraphs(o)
	} else {
		err = g.add(o, 0)
	}
	if err == nil && (g.isFull() || utf8.RuneCountInString(g.String()) > link.MaxTextChars) {
		err = api.Errorf(
			api.LimitExceeded,
			"that text has over %d characters or %d parts, or took over %s to read. "+
				"Read an element inside it, or save it and read the file",
			link.MaxTextChars, maxTextNodes, walkTimeout,
		)
	}
	if role == "terminal" {
		return strings.TrimRight(g.String(), "\n"), err
	}
	return g.String(), err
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
		return link.NotReadBack(api.NotSettable, "the password field was given the text, but holds one of another length")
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
		return api.Errorf(api.NotSettable, "that %s takes a number from %g to %g, so nothing was sent", e.Role, low, high)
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
	if err := o.confirmed("EditableText.InsertText", start, value, int32(length)); err != nil {
		return err
	}
	if err := o.verifyText(e, head+value+tail); err != nil {
		return err
	}
	after, err := o.readText(link.MaxTextChars)
	if err != nil {
		return err
	}
	return o.call("Text.SetCaretOffset", nil, end+int32(after.length-before.length))
}

func (o object) textBetween(start, end int32) (raw string) {
	if start < end {
		raw, _ = o.rawText(start, end) // a failure shows when the text is compared
	}
	return text{raw: raw}.visible()
}

func (o object) selection() (start, end int32, isSelected bool) {
	var count int32
	if o.call("Text.GetNSelections", &count) != nil || count == 0 ||
		o.call("Text.GetSelection", multiResult{&start, &end}, int32(0)) != nil {
		return 0, 0, false
	}
	return min(start, end), max(start, end), start != end
}

// selectText selects the visible characters from start up to end, or puts the caret there.
func (o object) selectText(e link.Element, start, end int) error {
	t, err := o.readText(link.MaxTextChars)
	if err != nil {
		return errRefused
	}
	from, to := t.offsets(start, end)
	isDone := func() bool {
		var caret int32
		nowFrom, nowTo, isSelected := o.selection()
		if from == to {
			return !isSelected && o.get("Text", "CaretOffset", &caret) == nil && caret == from
		}
		if o.app.toolkit == chromium && utf16Length(t.raw) != utf8.RuneCountInString(t.raw) {
			// Chromium selects the right text after an emoji, and then reports other offsets.
			var count int32
			return o.call("Text.GetNSelections", &count) == nil && count > 0 &&
				o.get("Text", "CaretOffset", &caret) == nil && caret == to
		}
		return nowFrom == from && nowTo == to
	}

	// Toolkits answer false to what they have done, and true to what they have not. So only the
	// selection that is read back counts. Moving the caret drops the old selection.
	if err := o.call("Text.SetCaretOffset", nil, from); errors.Is(err, errNoAnswer) {
		return err
	}
	if from < to {
		go func() { _ = o.call("Text.AddSelection", nil, from, to) }() // GTK 4.8 does it, and never answers
	}
	if from < to && !o.becomes(changeTimeout/5, isDone) {
		go func() { _ = o.call("Text.SetSelection", nil, int32(0), from, to) }()
	}
	if !o.becomes(changeTimeout, isDone) {
		return link.NotReadBack(api.NotSelectable, "the %s was asked to select that text, but did not", e.Role)
	}
	characters := []rune(t.visible())
	wanted := string(characters[min(start, len(characters)):min(end, len(characters))])
	if selected := o.textBetween(from, to); selected != wanted {
		return link.NotReadBack(api.NotSelectable, "the %s selected %.80q, and not %.80q", e.Role, selected, wanted)
	}
	return nil
}
