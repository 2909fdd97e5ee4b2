package a11y

import (
	"cmp"
	"image"
	"slices"
	"strings"
	"unicode/utf8"

	"wheelhouse/internal/api"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/guest/link"
)

// This file has the tools that type, set, select and read text.

// maxTypedValue is the longest value that is typed into a field. A longer one is pasted.
const maxTypedValue = 200

// focusedField returns nil if no field of the application has the focus.
func (a action) focusedField() (field *target, err error) {
	if _, _, err := a.observe(a.subject); err != nil {
		return nil, err
	}
	for _, r := range a.views[a.latest].rows {
		if r.has("focused") && r.has("editable") {
			field = &target{Type: "element", Index: &r.Index}
		}
	}
	return field, nil
}

func typeText(a action) error {
	if a.Secret != "" {
		return a.typeSecret("insert")
	}
	steps, err := desktop.Type(a.Text)
	if err != nil {
		return err
	}
	throughTree := a.subject != nil && (a.Strategy == "a11y" || a.Strategy != "event" && !a.inFront)
	into := a.Target
	if throughTree && into == nil {
		if into, err = a.focusedField(); err != nil {
			return err
		}
	}
	switch {
	case throughTree && into.isElement():
		return a.enter("insert", into, a.Text)
	case a.Strategy == "a11y":
		return a.errNoTree("typing with no field in focus")
	case into.isElement():
		if a.inFront {
			err = a.focus(into)
		}
	case into != nil:
		var at image.Point
		at, err = a.point(into)
		first, _ := desktop.Click(at, "left", 1)
		steps = append(first, steps...)
	}
	return a.play(steps, err)
}

// focus gives an element the keyboard's focus. If its toolkit will not, as GTK 4 does not, focus
// clicks it.
func (a action) focus(t *target) error {
	_, err := a.onElement(t, link.Touching{Do: "focus"})
	if !api.HasCode(err, api.ActionUnavailable) {
		return err
	}
	if r, _ := a.row(t); !r.has("editable") || r.has("disabled") { // a click could press it
		return err
	}
	at, err := a.point(t)
	return a.play(heldClick(at), err)
}

func setValue(a action) error {
	if a.Secret != "" {
		return a.typeSecret("set")
	}
	r, err := a.row(a.Target)
	if err != nil {
		return err
	}
	if sheet, address, isCell := strings.Cut(r.id, link.CellSeparator); isCell {
		at, err := link.ParseCell(address)
		if err != nil {
			return err
		}
		return a.setCell(sheet, at, a.Value)
	}
	if utf8.RuneCountInString(a.Value) > link.MaxTextChars {
		return api.Errorf(
			api.LimitExceeded,
			"nothing was sent: a value can have at most %d characters. Write it to a file, and open that",
			link.MaxTextChars,
		)
	}
	return a.enter("set", a.holderOfText(r), a.Value)
}

// holderOfText returns the element that has a row's text. A cell of a document's table has none of
// its own, but a paragraph inside it.
func (a action) holderOfText(r row) *target {
	rows := a.latestView().rows
	at := slices.IndexFunc(rows, func(other row) bool { return other.Index == r.Index })
	hasOneChild := at+1 < len(rows) && rows[at+1].depth > r.depth && (at+2 == len(rows) || rows[at+2].depth <= r.depth)
	if r.isInEditor && hasOneChild && rows[at+1].Kind == "paragraph" {
		r = rows[at+1]
	}
	return &target{Type: "element", Index: &r.Index}
}

// fieldKinds are the kinds in which Control+A selects only the element's own text.
var fieldKinds = []string{"text", "entry", "password_text", "spin_button", "combo_box"}

// enter sets a field's text, or inserts into it. It uses the tree, or else the keyboard, as for a
// field of a web page.
func (a action) enter(how string, field *target, text string) error {
	r, err := a.row(field)
	if err != nil {
		return err
	}
	if a.Strategy != "event" {
		_, err := a.onElement(field, link.Touching{Do: how, Text: text})
		wasRefused := api.HasCode(err, api.NotSettable) && !api.AsError(err, "").Uncertain
		if !wasRefused || a.Strategy == "a11y" || !r.has("editable") {
			return err
		}
	}
	isSheetOrSlides := r.source.Sheet != nil || r.Kind == "document_spreadsheet" || r.Kind == "document_presentation"
	if !r.has("editable") || how == "set" && isSheetOrSlides {
		return api.Errorf(api.NotSettable, "that %s takes no typing, so nothing was sent", r.Kind)
	}
	if how == "set" {
		return a.replaceByKeys(field, r, text)
	}
	steps, err := desktop.Type(text)
	if err == nil && a.inFront {
		err = a.focus(field)
	}
	return a.play(steps, err)
}

// replaceByKeys selects a field's text, types over it, and reads it back.
func (a action) replaceByKeys(field *target, r row, text string) error {
	// Typed, a tab would leave the field and a line break might submit it.
	mustPaste := strings.ContainsAny(text, "\t\r\n") || utf8.RuneCountInString(text) > maxTypedValue
	mustPaste = mustPaste && a.Secret == "" && a.Strategy != "event"
	var typing []link.Step
	var err error
	if mustPaste {
		err = link.CheckPasteSize(text)
	} else {
		typing, err = desktop.Type(text)
	}
	if err == nil {
		err = a.requireInFront()
	}
	if err == nil {
		err = a.focus(field)
	}
	if err != nil {
		return err
	}

	// In a part of a document, such as a heading, Control+A would select all of the document.
	steps := desktop.Holding([]string{"ctrl", "a"})
	if r.isInEditor && !slices.Contains(fieldKinds, r.Kind) {
		if r.Value == nil && r.Title == nil {
			return api.Errorf(
				api.NotSettable,
				"that %s has no text of its own, so nothing was sent. Set those inside it",
				r.Kind,
			)
		}
		before, err := a.onElement(field, link.Touching{Do: "select", End: link.MaxTextChars})
		if err != nil {
			return err
		}
		steps = nil
		if text == "" && *cmp.Or(before.Value, new("")) == "" {
			return nil
		}
	}
	if text == "" {
		typing = desktop.Holding([]string{"BackSpace"})
	}
	err = a.play(append(steps, typing...), nil)
	if err == nil && mustPaste {
		_, err = desktop.Ask(a.screen, link.Paste, link.Clip{For: a.window.ID, Text: text})
	}
	if err != nil {
		return err
	}
	_, err = a.onElement(field, link.Touching{Do: "verify", Text: text})
	switch {
	case api.HasCode(err, api.ElementUnavailable):
		return link.NotReadBack(api.NotSettable, "the text was typed, but that %s has gone since", r.Kind)
	case api.HasCode(err, api.ActionUnavailable): // a guest of the first release reads nothing back
		return nil
	}
	return err
}

func readText(c *call) (Reply, error) {
	s, err := c.find(false)
	if err != nil {
		return Reply{}, err
	}
	e, err := action{call: c, subject: s}.onElement(c.Target, link.Touching{Do: "read"})
	return Reply{Value: *cmp.Or(e.Value, new(""))}, err
}

// A match is a text to find in an element's value, with the text before and after it.
type match struct {
	Text   string `json:"text"`
	Prefix string `json:"prefix"`
	Suffix string `json:"suffix"`
}

func selectText(a action) error {
	e, err := a.onElement(a.Target, link.Touching{Do: "describe"})
	if err != nil {
		return err
	}
	if e.Value == nil {
		return api.Errorf(api.NotSelectable, "that element has no text that can be selected")
	}
	length := func(text string) int { return len([]rune(text)) }
	text := *e.Value
	start, end := 0, length(text)
	if m := a.Match; m != nil {
		whole := m.Prefix + m.Text + m.Suffix
		at := strings.Index(text, whole)
		if at < 0 || at != strings.LastIndex(text, whole) || m.Text == "" {
			return api.Errorf(
				api.NotSelectable,
				"the text is there %d times, and must be there once. Nothing was selected. Give a prefix or a suffix",
				strings.Count(text, whole),
			)
		}
		start = length(text[:at] + m.Prefix)
		end = start + length(m.Text)
	} else if r := a.Range; r != nil {
		if r[0] < 0 || r[1] < 0 || r[0] > end || r[1] > end-r[0] {
			return api.Errorf(
				api.NotSelectable,
				"the text has %d characters, so that range is outside it. Nothing was selected",
				end,
			)
		}
		start, end = r[0], r[0]+r[1]
	}
	switch a.SelectionType {
	case "cursor_before":
		end = start
	case "cursor_after":
		start = end
	}
	// What is typed next must go to this element.
	if a.inFront && slices.Contains(e.Flags, "editable") && !slices.Contains(e.Flags, "focused") {
		if err := a.focus(a.Target); err != nil {
			return err
		}
	}
	_, err = a.onElement(a.Target, link.Touching{Do: "select", Start: start, End: end})
	return err
}
