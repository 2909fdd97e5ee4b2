package atspi

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/godbus/dbus/v5"

	"wheelhouse/internal/api"
	"wheelhouse/internal/guest/link"
)

// maxWholeText bounds the characters of one element's text.
const maxWholeText = 1_000_000

// enableTimeout is how long to wait for a disabled element, because a form may enable its button a
// moment after it is filled.
const enableTimeout = time.Second

// Touch operates on an element that is still shown, and returns its description from before.
func (b *Bus) Touch(ctx context.Context, t link.Touching) (e link.Element, err error) {
	o := object{refOf(t.ID), b, ctx}
	var s states
	err = o.call("Accessible.GetState", &s)
	began := time.Now()
	for err == nil && t.Do != "describe" && s.has(stateShowing) && !s.has(stateSensitive) &&
		time.Since(began) < enableTimeout {
		time.Sleep(enableTimeout / 40)
		err = o.call("Accessible.GetState", &s)
	}
	if err == nil {
		e, err = o.describe(s, maxWholeText)
	}
	if errors.Is(err, errNoAnswer) {
		return e, errNoAnswer
	}
	if err != nil || s.has(stateDefunct) || !s.has(stateShowing) {
		return e, api.Errorf(
			api.ElementUnavailable,
			"that element has gone, or is no longer shown, so nothing was sent. Look again with getAXState()",
		)
	}
	if t.Do == "describe" {
		e.Bounds = o.bounds(t.Window)
		return e, nil
	}
	if slices.Contains(e.Flags, "disabled") {
		return e, api.Errorf(
			api.ActionUnavailable,
			"the %s %.60q is disabled, so nothing was sent. getAXState() may show what it is waiting for",
			e.Role,
			e.Name,
		)
	}
	done, refusal := false, api.ActionUnavailable
	switch t.Do {
	case "focus":
		err = o.call("Component.GrabFocus", &done)
	case "action":
		if i := slices.Index(e.Actions, strings.ToLower(t.Text)); i >= 0 {
			done, err = o.doAction(i)
		}
	case "set":
		refusal = api.NotSettable
		done, err = o.set(s, t.Text)
	case "insert":
		refusal = api.NotSettable
		done, err = o.insert(s, t.Text)
	case "select":
		refusal = api.NotSelectable
		done, err = o.selectText(int32(t.Start), int32(t.End))
	}
	if errors.Is(err, errNoAnswer) {
		return e, &api.Error{
			Code:      api.AppTimeout,
			Uncertain: true,
			Message:   "the application did not say whether it did that. Look before you repeat it",
		}
	}
	if !done && t.Do == "set" && e.Role == "combo box" {
		return e, api.Errorf(
			refusal,
			"a combo box takes no value. Click it, and then click its item: await app.click((await app.waitFor({ "+
				"title: %.60q })).index)",
			t.Text,
		)
	}
	if err != nil || !done {
		return e, api.Errorf(
			refusal,
			"that %s refused: it cannot %s %.60q. Its actions are [%s]",
			e.Role,
			strings.Replace(t.Do, "action", "do", 1),
			t.Text,
			strings.Join(e.Actions, ","),
		)
	}
	return e, nil
}

// bounds returns the element's box in screen pixels. GTK 4 does not know where its window is, so
// for it the box is read relative to the window, and then offset.
func (o object) bounds(w link.Window) link.Rect {
	b, err := o.box()
	if err != nil || b.Width <= 0 || b.Height <= 0 || b.X < -1<<20 {
		return link.Rect{}
	}
	at := link.Rect{X: int(b.X), Y: int(b.Y), Width: int(b.Width), Height: int(b.Height)}
	var toolkit, version string
	app := o.at(ref{o.Name, rootPath})
	if app.get("Application", "ToolkitName", &toolkit) == nil && strings.EqualFold(toolkit, "gtk") &&
		app.get("Application", "Version", &version) == nil &&
		strings.HasPrefix(version, "4.") &&
		o.call("Component.GetExtents", &b, screenCoordinates+1) == nil {
		at.X, at.Y = w.Bounds.X+int(b.X), w.Bounds.Y+int(b.Y)
	}
	return at
}

func (o object) set(s states, text string) (done bool, err error) {
	var low, high float64
	if o.get("Value", "MinimumValue", &low) == nil && o.get("Value", "MaximumValue", &high) == nil {
		number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || !(number >= low && number <= high) {
			return false, err
		}
		return true, o.call(
			"org.freedesktop.DBus.Properties.Set",
			nil,
			prefix+"Value",
			"CurrentValue",
			dbus.MakeVariant(number),
		)
	}
	if s.has(stateEditable) {
		err = o.call("EditableText.SetTextContents", &done, text)
	}
	return done, err
}

// insert puts text in place of the selection, or at the caret.
func (o object) insert(s states, text string) (done bool, err error) {
	var start, end, selections int32
	if err := o.get("Text", "CaretOffset", &start); err != nil || !s.has(stateEditable) {
		return false, err
	}
	if o.call("Text.GetNSelections", &selections) == nil && selections > 0 &&
		o.call("Text.GetSelection", multiResult{&start, &end}, int32(0)) == nil {
		err = o.call("EditableText.DeleteText", &done, start, end)
	}
	if err == nil {
		err = o.call("EditableText.InsertText", &done, start, text, int32(len(text)))
	}
	if err == nil && done {
		err = o.call("Text.SetCaretOffset", nil, start+int32(len([]rune(text))))
	}
	return done, err
}

func (o object) selectText(start, end int32) (done bool, err error) {
	_ = o.call("Component.GrabFocus", nil) // first, because getting the focus can select everything
	if err = o.call("Text.SetCaretOffset", &done, start); err == nil && start != end {
		err = o.call("Text.AddSelection", &done, start, end)
	}
	return done, err
}
