package a11y

import (
	"cmp"

	"wheelhouse/internal/api"
	"wheelhouse/internal/approval"
	"wheelhouse/internal/guest/link"
)

// This file types secrets into a desktop's fields, and holds the clicks on elements that a rule names.

// typeSecret puts a secret into the target, or else into the field that has the focus. how is "set" or "insert".
// It uses the accessibility tree where it can, because key presses go to whatever has the focus when they arrive.
func (a action) typeSecret(how string) error {
	secret, err := a.secrets.Find(a.Secret)
	if err != nil {
		return err
	}
	if a.subject == nil {
		return invalid("a secret is typed into an application: use app.setValue(index, secret(name))")
	}
	if err := secret.CheckApp(a.window.Name, a.window.Aliases); err != nil {
		return err
	}
	into := a.Target
	if into == nil {
		if into, err = a.focusedField(); err != nil {
			return err
		}
	}
	if into == nil {
		return api.Errorf(api.SecretFieldMismatch, "nothing was typed: no field of %s has the focus", a.window.Name)
	}
	field, err := a.onElement(into, link.Touching{Do: "describe"})
	if err != nil {
		return err
	}
	if err := secret.CheckField("that "+sanitize(field.Role, 40), field.Role == "password text"); err != nil {
		return err
	}
	value, err := secret.Resolve(a.screen.Context())
	if err != nil {
		return err
	}
	err = a.enter(how, into, value)
	if api.HasCode(err, api.NotSettable) { // that error may quote a part of the text
		return &api.Error{
			Code:      api.NotSettable,
			Uncertain: api.AsError(err, "").Uncertain,
			Message:   "that " + sanitize(field.Role, 40) + " did not take the secret as it is",
		}
	}
	return err
}

// A controlKey is all that a yes covers.
type controlKey struct {
	window          uint32
	title, id, name string
}

// A heldControl is the error of an action that needs a person's yes first. It has sent nothing.
type heldControl struct {
	key  controlKey
	rule *approval.Rule
}

func (*heldControl) Error() string { return "the action waits for an approval" }

// checkControl returns a heldControl if a rule names the target's element, and nobody has approved it.
func (a action) checkControl() error {
	rules := a.approvals.Rules
	if !rules.HoldControls() || a.Target == nil || a.Target.Type != "element" {
		return nil
	}
	e, err := a.onElement(a.Target, link.Touching{Do: "describe"}) // its name may have changed since it was observed
	if err != nil {
		return err
	}
	listed, _ := a.row(a.Target) // it may have its title from a wrapper
	rule, name := rules.ForControl([]string{e.Name, *cmp.Or(listed.Title, new(""))})
	key := controlKey{a.window.ID, a.window.Title, e.ID, name}
	if rule == nil || key == a.approved {
		return nil
	}
	return &heldControl{key, rule}
}
