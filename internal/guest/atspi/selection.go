package atspi

import (
	"errors"
	"unicode/utf8"

	"wheelhouse/internal/api"
	"wheelhouse/internal/guest/link"
)

// This file selects text, and reads the selection back.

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
