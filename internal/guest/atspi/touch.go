package atspi

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/guest/link"
)

// enableTimeout is how long to wait for a disabled element, because a form may enable its button a
// moment after it is filled.
const enableTimeout = time.Second

// modalTime is how long an action may go on before it is taken to have opened a dialog.
const modalTime = 150 * time.Millisecond

// pressAnimation is how long a toolkit shows a button as pressed, before it acts on it.
var pressAnimation = map[toolkit]time.Duration{gtk4: 270 * time.Millisecond, qt: 120 * time.Millisecond}

var (
	errRefused = errors.New("the element refused")
	errGone    = api.Errorf(
		api.ElementUnavailable,
		"that element has gone, or is no longer shown, so nothing was sent. Look again with getAXState()",
	)
)

// element returns the element with an ID in a window's application.
func (b *Bus) element(ctx context.Context, w link.Window, id string) (object, error) {
	root, found, err := b.application(ctx, w.PID)
	if err != nil {
		return object{}, err
	}
	if !found {
		return object{}, errGone
	}
	id, address, isCell := strings.Cut(id, link.CellSeparator)
	o := root.at(refOf(id))
	var attributes map[string]string
	if o.app.toolkit == chromium && o.call("Accessible.GetAttributes", &attributes) == nil &&
		attributes["toolkit"] == "gtk" {
		o.app = o.app.asGTK()
	}
	if !isCell {
		return o, nil
	}
	at, err := link.ParseCell(address)
	if err != nil {
		return object{}, err
	}
	return o.cell(at)
}

// Touch operates on an element that is still shown, and returns its description from before.
func (b *Bus) Touch(ctx context.Context, t link.Touching) (link.Element, error) {
	o, s, e, err := b.describeShown(ctx, t)
	if err != nil {
		return e, named(err, t.Window)
	}
	switch t.Do {
	case "describe":
		e.Bounds = o.bounds(t.Window)
		return e, nil
	case "read":
		whole, err := o.wholeText(e.Role)
		e.Value = &whole
		return e, named(err, t.Window)
	case "verify":
		return e, o.verifyText(e, t.Text)
	}
	if !s.isEnabled() {
		return e, api.Errorf(
			api.ActionUnavailable,
			"the %s %.60q is disabled, so nothing was sent. getAXState() may show what it is waiting for",
			e.Role,
			e.Name,
		)
	}
	return e, wordFailure(o.perform(e, s, t), e, t)
}

func (b *Bus) describeShown(ctx context.Context, t link.Touching) (o object, s states, e link.Element, err error) {
	o, err = b.element(ctx, t.Window, t.ID)
	if _, isWorded := errors.AsType[*api.Error](err); isWorded {
		return o, s, e, err
	}
	onlyReads := t.Do == "describe" || t.Do == "read" || t.Do == "verify"
	if err == nil {
		o.becomes(enableTimeout, func() bool {
			s, err = o.states()
			return err != nil || onlyReads || s.isEnabled() || !o.isShown(s)
		})
	}
	if err == nil {
		e, err = o.describe(s, true)
	}
	// A cell is named by its address, and typing may scroll a field out of view.
	mayBeHidden := strings.Contains(t.ID, link.CellSeparator) || t.Do == "verify"
	if !errors.Is(err, errNoAnswer) && (err != nil || s.has(stateDefunct) || !mayBeHidden && !o.isShown(s)) {
		err = errGone
	}
	return o, s, e, err
}

func (o object) perform(e link.Element, s states, t link.Touching) error {
	switch t.Do {
	case "focus":
		return o.focus()
	case "action":
		if i := slices.Index(e.Actions, strings.ToLower(t.Text)); i >= 0 {
			if o.app.toolkit == java && e.Role != "menu" {
				o.closeSwingMenus()
			}
			err := o.doAction(i)
			if err == nil && strings.HasSuffix(e.Role, "button") {
				time.Sleep(pressAnimation[o.app.toolkit])
			}
			return err
		}
	case "set":
		isTypedInto := o.app.toolkit.isBrowser() && s.has(stateEditable)
		if slices.Contains(rangeRoles, e.Role) && !isTypedInto || e.Role == "split pane" {
			return o.setNumber(e, t.Text)
		}
		return o.setText(e, s, t.Text)
	case "insert":
		return o.insertText(e, s, t.Text)
	case "select":
		_ = o.focus() // first, because getting the focus can select everything
		return o.selectText(e, t.Start, t.End)
	}
	return errRefused
}

// wordFailure turns what an operation returned into an error for the agent.
func wordFailure(err error, e link.Element, t link.Touching) error {
	if _, isWorded := errors.AsType[*api.Error](err); isWorded || err == nil {
		return err
	}
	if errors.Is(err, errNoAnswer) {
		return &api.Error{
			Code:      api.AppTimeout,
			Uncertain: true,
			Message:   t.Window.Name + " did not say whether it did that. Look before you repeat it",
		}
	}
	switch {
	case isDisconnection(err):
		return &api.Error{
			Code:      api.AppNotFound,
			Uncertain: true,
			Message:   t.Window.Name + " ended while it did that: it has quit or crashed",
		}
	case t.Do == "set" && e.Role == "combo box":
		return api.Errorf(
			api.NotSettable,
			"a combo box takes no value. Click it, and then click its item: await app.click((await app.waitFor({ "+
				"title: %.60q })).index)",
			t.Text,
		)
	case t.Do == "set" || t.Do == "insert":
		return api.Errorf(
			api.NotSettable,
			"that %s takes no text through its tree, so nothing was sent. To edit a cell of a list or a table, "+
				"click it with { clickCount: 2 }, and type",
			e.Role,
		)
	case t.Do == "select":
		return api.Errorf(api.NotSelectable, "that %s has no text that can be selected", e.Role)
	case t.Do == "focus":
		return api.Errorf(api.ActionUnavailable, "that %s did not take the focus. Click it", e.Role)
	}
	return api.Errorf(
		api.ActionUnavailable,
		"that %s refused: it cannot do %.60q. Its actions are [%s]",
		e.Role,
		t.Text,
		strings.Join(e.Actions, ","),
	)
}

// confirmed calls a method that answers whether it succeeded.
func (o object) confirmed(method string, args ...any) error {
	var done bool
	if err := o.call(method, &done, args...); err != nil || done {
		return err
	}
	return errRefused
}

// focus gives an element the keyboard's focus. GTK 4 always refuses.
func (o object) focus() error {
	if o.hasFocus() {
		return nil
	}
	if err := o.confirmed("Component.GrabFocus"); err != nil {
		return err
	}
	// An element that takes no text may pass the focus on to one inside it.
	if s, _ := o.states(); s.has(stateEditable) && !o.becomes(changeTimeout/3, o.hasFocus) {
		return errRefused
	}
	return nil
}

// closeSwingMenus closes the menus that an element is in, if any, as a click on it would.
func (o object) closeSwingMenus() {
	above, err := o.parent()
	for levels := 0; err == nil && above.hasRole("menu") && levels < maxDepth; levels++ {
		above, err = above.parent()
	}
	if err == nil && above.hasRole("menu bar") {
		_ = above.call("Selection.ClearSelection", nil) // the action works either way
	}
}

// doAction performs an action. One that opens a modal dialog does not return until the dialog
// closes, and meanwhile blocks every other call on GTK's connection. So it gets a connection of its
// own, and counts as done if the application answers other calls while it goes on.
func (o object) doAction(index int) error {
	conn, err := o.dialOwnSocket()
	if err != nil {
		return err
	}
	actor := o
	if conn != nil {
		defer conn.Close()
		actor.app = &application{bus: conn, slots: o.app.slots}
	}
	answered := make(chan error, 1)
	go func() { answered <- actor.confirmed("Action.DoAction", int32(index)) }()
	select {
	case err := <-answered:
		return err
	case <-time.After(modalTime):
	}
	var name string
	if o.at(o.app.root).get("Accessible", "Name", &name) != nil {
		return <-answered
	}
	select {
	case err := <-answered:
		if !errors.Is(err, errNoAnswer) {
			return err
		}
	case <-time.After(modalTime):
	}
	return nil
}
