package browser

import (
	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
)

// Tap touches the query's element with one finger.
func (t *Tab) Tap(call Call, q Query, options PointerOptions) error {
	if err := t.checkHasTouch(); err != nil {
		return err
	}
	return t.retryInput(call, q, "tap", func(call Call, l *resolvedLocator) error {
		_, err := t.attemptPointerAction(call, l, pointerAction{PointerOptions: options, kind: tapAction})
		return err
	})
}

// TapAt touches whatever is at a point of the viewport.
func (t *Tab) TapAt(call Call, at Point) error {
	if err := t.checkHasTouch(); err != nil {
		return err
	}
	return t.sendInput(call, func(input *inputSequence) { input.tap(at) })
}

func (t *Tab) checkHasTouch() error {
	if locked(t.context, func() bool { return t.partition.options.HasTouch }) {
		return nil
	}
	return api.Errorf(api.ExecutionError,
		"The page does not support tap. Use click(), or first await page.emulate({ hasTouch: true })")
}

func (in *inputSequence) tap(at Point) {
	if in.hasFailed() || !in.mayActivate(activationParams{Point: &at}, false) {
		return
	}
	touch := driver.TouchEvent{Down: true, At: at, Modifiers: in.tab.inputState().modifiers}
	in.sent = append(in.sent, in.tab.page.Touch(touch))
	touch.Down = false
	in.sent = append(in.sent, in.tab.page.Touch(touch))
}
