package browser

import (
	"errors"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
)

// This file has the actions that change a page by script, because they need no input events.

// An OptionChoice names an option of a select. The fields that are set must all match.
type OptionChoice struct {
	// Any matches an option's value or, failing that, its label.
	Any   *string `json:"any,omitzero"`
	Value *string `json:"value,omitzero"`
	Label *string `json:"label,omitzero"`
	Index *int    `json:"index,omitzero"`
}

// SelectOptions say which options of a select to choose.
type SelectOptions struct {
	Choices []OptionChoice `json:"choices"`
	// Force skips the check that the select is visible.
	Force bool `json:"force"`
}

var (
	opSelectOption   = injected.NewElementOp[SelectOptions, []string]("selectOption")
	opFocus          = injected.NewElementOp[injected.None, injected.None]("focus")
	opBlur           = injected.NewElementOp[injected.None, injected.None]("blur")
	opSelectText     = injected.NewElementOp[injected.None, injected.None]("selectText")
	opScrollIntoView = injected.NewElementOp[injected.None, injected.None]("scrollIntoView")
)

// SelectOption chooses options of the query's select, and returns the values of those that are selected.
func (t *Tab) SelectOption(call Call, q Query, options SelectOptions) ([]string, error) {
	options.Choices = append([]OptionChoice{}, options.Choices...) // the script needs an array, even an empty one
	return ChangeElement(call, t, q, "select an option of", opSelectOption, options)
}

// Focus gives the query's element the focus.
func (t *Tab) Focus(call Call, q Query) error {
	_, err := ChangeElement(call, t, q, "focus", opFocus, injected.None{})
	return err
}

// Blur takes the focus from the query's element.
func (t *Tab) Blur(call Call, q Query) error {
	_, err := ChangeElement(call, t, q, "blur", opBlur, injected.None{})
	return err
}

// SelectText selects all the text of the query's element.
func (t *Tab) SelectText(call Call, q Query) error {
	_, err := ChangeElement(call, t, q, "select the text of", opSelectText, injected.None{})
	return err
}

// ScrollIntoView scrolls to the query's element, unless it is in view.
func (t *Tab) ScrollIntoView(call Call, q Query) error {
	_, err := ChangeElement(call, t, q, "scroll to", opScrollIntoView, injected.None{})
	return err
}

// ChangeElement is RunOnElement for an operation that changes the page. It also waits for any
// navigation or popup that the change begins.
func ChangeElement[P, R any](
	call Call, t *Tab, q Query, verb string, op injected.ElementOp[P, R], params P,
) (result R, err error) {
	err = t.retry(call, q, verb, func(call Call, l *resolvedLocator) (err error) {
		result, err = changeByScript(call, l, op, params)
		return err
	})
	return result, err
}

// changeByScript is one attempt of ChangeElement.
func changeByScript[P, R any](
	call Call, l *resolvedLocator, op injected.ElementOp[P, R], params P,
) (result R, err error) {
	t := l.tab
	if err := t.ready(call); err != nil {
		return result, err
	}
	barrier := t.beginAction(call, l.frame)
	envelope, err := driver.Await(t.waiter(call), l.world.Call(op.Request(l.elements(), params)))
	switch {
	case err == nil:
		result, err = decodeResult[R](l.executionContext, envelope)
		if err != nil {
			return result, err
		}
	case errors.Is(err, driver.ErrNavigated) && locked(t.context, barrier.navigatingFrameLocked) == nil:
		return result, err // the document had gone before the operation could run
	case !t.isEffectOfAction(err):
		return result, uncertain(err)
	}
	barrier.awaitPage(call, t.targetOf(l.frame))
	barrier.awaitEffects(call)
	return result, nil
}
