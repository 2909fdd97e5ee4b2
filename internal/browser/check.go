package browser

import (
	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/injected"
)

type checkStateParams struct {
	Checked bool `json:"checked"`
}

// A checkState compares a checkbox, radio button or switch with the state that is wanted.
type checkState struct {
	IsAsWanted bool `json:"isAsWanted"`
	// IsMixed is set while the control is half ticked.
	IsMixed bool `json:"isMixed"`
}

type awaitCheckedParams struct {
	Number  int  `json:"number"`
	Checked bool `json:"checked"`
}

var (
	opCheckState = injected.NewElementOp[checkStateParams, checkState]("checkState")
	// opAwaitChecked gives a control a moment to take the state, and reports whether it did.
	opAwaitChecked = injected.NewOp[awaitCheckedParams, bool]("awaitChecked")
)

func checkVerb(checked bool) string {
	if checked {
		return "check"
	}
	return "uncheck"
}

// SetChecked clicks a checkbox, radio button or switch if it must, and makes sure that its state changed.
func (t *Tab) SetChecked(call Call, q Query, options PointerOptions, checked bool) error {
	click := pointerAction{PointerOptions: options, kind: clickAction, acceptsStandIn: true}
	return t.retryInput(call, q, checkVerb(checked), func(call Call, l *resolvedLocator) error {
		return t.attemptSetChecked(call, l, click, checked)
	})
}

func (t *Tab) attemptSetChecked(call Call, l *resolvedLocator, click pointerAction, checked bool) error {
	before, err := runOn(call, l, opCheckState, checkStateParams{checked})
	if err != nil || before.IsAsWanted {
		return err
	}
	target, isDone, err := t.toggle(call, l, click, checked)
	if err != nil || isDone {
		return err
	}

	// A page chooses which way a half-ticked box goes first, so it may take a second click.
	if before.IsMixed {
		after, err := runOn(call, l, opCheckState, checkStateParams{checked})
		if err != nil || after.IsAsWanted {
			return uncertain(err)
		}
		if !after.IsMixed {
			target, isDone, err = t.toggle(call, l, click, checked)
		}
		if err != nil || isDone {
			return err
		}
	}
	return uncertain(api.Errorf(api.ExecutionError,
		"clicked %s, but it did not become %sed. The page may have refused: look at it again",
		l.withRefs(target.Description), checkVerb(checked)))
}

// toggle clicks a control once. isDone is false if the control is seen not to take the wanted state.
func (t *Tab) toggle(
	call Call, l *resolvedLocator, click pointerAction, checked bool,
) (target actionTarget, isDone bool, err error) {
	target, err = t.attemptPointerAction(call, l, click)
	if err != nil || click.Trial {
		return target, true, err
	}
	isDone, err = run(call, l.executionContext, opAwaitChecked, awaitCheckedParams{target.Number, checked})
	if api.HasCode(err, api.DialogOpen) {
		t.Notify(call, "%s was clicked, but a dialog hid whether it became %sed.",
			l.withRefs(target.Description), checkVerb(checked))
	}
	if err != nil && t.isEffectOfAction(err) {
		return target, true, nil
	}
	return target, isDone, uncertain(err)
}
