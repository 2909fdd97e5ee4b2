package browser

import (
	"errors"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
	"wheelhouse/internal/secrets"
)

// A secret is never sent as input to the tab, since that goes to whatever has the focus. It is sent to one
// execution context, which ends with its document, and only after that document's origin has been checked.

// A secretField is what the injected script says of an element into which a secret is to be typed.
type secretField struct {
	// Origin is that of the element's own document. It is "null" in a sandboxed frame.
	Origin      string `json:"origin"`
	Number      int    `json:"number"`
	Description string `json:"description"`
	TakesText   bool   `json:"takesText"`
	IsPassword  bool   `json:"isPassword"`
	// IsBox is set for a field that takes only a few characters of a code.
	IsBox bool `json:"isBox"`
}

type insertSecretParams struct {
	// Number is that of the field, or of the one that got the last character.
	Number int    `json:"number"`
	Text   string `json:"text"`
	// Key is set if Text is one character, which comes with key events.
	Key     *secretKey `json:"key"`
	IsFirst bool       `json:"isFirst"`
	// Replaces has the first text replace what the field holds.
	Replaces      bool `json:"replaces"`
	NeedsPassword bool `json:"needsPassword"`
	// FollowsFocus lets a later character go into another field of the document.
	FollowsFocus bool `json:"followsFocus"`
}

type secretKey struct {
	Code    string `json:"code"`
	KeyCode int64  `json:"keyCode"`
}

type insertedSecret struct {
	// Number is that of the field that got the text, or zero if none did.
	Number int `json:"number"`
	// IsWhole is false if a field that was filled holds something else.
	IsWhole bool `json:"isWhole"`
}

var (
	opSecretField  = injected.NewOp[elementParams, secretField]("secretField")
	opInsertSecret = injected.NewOp[insertSecretParams, insertedSecret]("insertSecret")
)

// A SecretTyping says how to type a secret.
type SecretTyping struct {
	Secret *secrets.Secret
	// Replaces is set for a fill. ByKey types one character at a time, Delay milliseconds apart.
	Replaces, ByKey bool
	Delay           float64
}

// TypeSecretOn types a secret into the query's element.
func (t *Tab) TypeSecretOn(call Call, q Query, typing SecretTyping) error {
	return t.retryInput(call, q, "type a secret into", func(call Call, l *resolvedLocator) (err error) {
		guard := t.newGuard(l.executionContext)
		defer guard.close()
		var target actionTarget
		if typing.Replaces { // the value is only there to be accepted by any type of field
			params := prepareFillParams{guardParams{guard.id}, valueParams{"0"}}
			target, err = armGuard(call, guard, l, opPrepareFill, params)
		} else {
			target, err = armGuard(call, guard, l, opPrepareKeys, prepareKeysParams{guardParams{guard.id}, true})
		}
		if err != nil {
			return err
		}
		if target.Number == 0 {
			return errTakesNoText(q.shortLabel())
		}
		return t.typeSecret(call, element{l.executionContext, target.Number}, typing)
	})
}

// TypeSecret types a secret into whatever has the focus.
func (t *Tab) TypeSecret(call Call, typing SecretTyping) error {
	unlock, err := t.inputMutex.Lock(call)
	if err != nil {
		return err
	}
	defer unlock()
	ec, err := t.focusedContext(call)
	if ec != nil {
		err = t.typeSecret(call, element{context: ec}, typing)
	} else if err == nil {
		err = errTakesNoText("what has the focus")
	}
	if reason := reasonToRetry(err); reason != nil {
		return api.Errorf(api.ExecutionError, "nothing was typed: %s", reason.Reason)
	}
	return err
}

func errTakesNoText(description string) error {
	return api.Errorf(api.SecretFieldMismatch, "nothing was typed: %s is not a field that takes text", description)
}

// typeSecret checks a field, and types into it. An element's number of zero stands for the one with the focus.
// Its error is one to retry only if nothing has been typed.
func (t *Tab) typeSecret(call Call, into element, typing SecretTyping) error {
	ec, secret := into.context, typing.Secret
	field, err := run(call, ec, opSecretField, elementParams{into.number})
	if err != nil {
		return err
	}
	description := ec.withRefs(field.Description)
	if err := secret.CheckOrigin(field.Origin); err != nil {
		return err
	}
	if !field.TakesText {
		return errTakesNoText(description)
	}
	if err := secret.CheckField(description, field.IsPassword); err != nil {
		return err
	}
	value, err := secret.Resolve(call)
	if err != nil {
		return err
	}

	params := insertSecretParams{
		Number:        field.Number,
		Text:          value,
		IsFirst:       true,
		Replaces:      typing.Replaces,
		NeedsPassword: !secret.GoesAnywhere(),
		FollowsFocus:  secret.GoesAnywhere() || field.IsBox,
	}
	barrier := t.beginAction(call, ec.frame)
	if typing.ByKey || secret.IsCode || field.IsBox {
		err = t.insertSecretByKey(call, ec, params, typing.Delay)
	} else {
		err = t.insertWholeSecret(call, ec, params, description)
	}
	if err == nil {
		barrier.awaitPage(call, ec.world.Target())
		barrier.awaitEffects(call)
	}
	return err
}

func (t *Tab) insertWholeSecret(call Call, ec *executionContext, params insertSecretParams, description string) error {
	inserted, err := run(call, ec, opInsertSecret, params)
	switch {
	case errors.Is(err, driver.ErrNavigated): // its origin is checked again at the next attempt
		return err
	case err != nil && t.isEffectOfAction(err):
	case err != nil:
		return uncertain(err)
	case inserted.Number == 0:
		return notActionable(nil, description+" does not keep the focus, or has changed")
	case !inserted.IsWhole:
		t.Notify(call, "After fill, %s does not hold the whole secret. The page has cut or changed it.", description)
	}
	return nil
}

func (t *Tab) insertSecretByKey(call Call, ec *executionContext, params insertSecretParams, delay float64) error {
	characters := []rune(params.Text)
	for i, character := range characters {
		k, _ := keyNamed(string(character)) // every character has a key
		params.Text, params.Key, params.IsFirst = string(character), &secretKey{k.code, k.keyCode}, i == 0
		inserted, err := run(call, ec, opInsertSecret, params)
		isLast := i == len(characters)-1
		switch {
		case err != nil && isLast && t.isEffectOfAction(err) && !errors.Is(err, driver.ErrNavigated):
			return nil
		case err == nil && inserted.Number == 0 && i == 0:
			return notActionable(nil, "the field does not keep the focus, or has changed")
		case err == nil && inserted.Number == 0:
			return errPartlyTyped(
				api.Errorf(api.SecretFieldMismatch, "the focus left the field, or the field was full"),
			)
		case err != nil:
			return errPartlyTyped(api.AsError(err, api.CommandFailed))
		}
		params.Number = inserted.Number
		if err := sleep(call, milliseconds(delay)); err != nil && !isLast {
			return errPartlyTyped(api.AsError(err, api.CommandFailed))
		}
	}
	return nil
}

// errPartlyTyped does not say how many characters are left, which would give the length of the secret.
func errPartlyTyped(why *api.Error) error {
	return uncertain(api.Errorf(why.Code,
		"only a part of the secret was typed, and the rest went nowhere: %s. Fill the field again", why.Message))
}

// Origin returns the origin of the tab's page, or "" if it is not on the web.
func (t *Tab) Origin() string { return driver.OriginOf(t.Info().URL) }
