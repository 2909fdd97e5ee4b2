package browser

import (
	"fmt"

	"wheelhouse/internal/browser/injected"
)

type valueParams struct {
	Value string `json:"value"`
}

type prepareFillParams struct {
	guardParams
	valueParams
}

type fillMismatchParams struct {
	elementParams
	valueParams
}

var (
	// opPrepareFill gives a field or an editor the focus, selects its text, and arms the guard. For a
	// field that takes no typing, such as a date, it does none of that, and the target's Number is zero.
	opPrepareFill = injected.NewElementOp[prepareFillParams, actionTarget]("prepareFill")
	opSetValue    = injected.NewElementOp[valueParams, injected.None]("setValue")
	// opDescribeFillMismatch says how a field differs from the value, or returns "".
	opDescribeFillMismatch = injected.NewOp[fillMismatchParams, string]("describeFillMismatch")
)

// Fill replaces the text of a field or an editor.
func (t *Tab) Fill(call Call, q Query, value string) error {
	return t.retryInput(call, q, "fill", func(call Call, l *resolvedLocator) error {
		return t.attemptFill(call, l, value)
	})
}

func (t *Tab) attemptFill(call Call, l *resolvedLocator, value string) error {
	guard := t.newGuard(l.executionContext)
	defer guard.close()
	target, err := armGuard(call, guard, l, opPrepareFill, prepareFillParams{guardParams{guard.id}, valueParams{value}})
	if err != nil {
		return err
	}
	if target.Number == 0 {
		_, err := changeByScript(call, l, opSetValue, valueParams{value})
		return err
	}
	if target.Editor != nil {
		return t.fillEditor(call, guard, target, value)
	}

	barrier := t.beginAction(call, l.frame)
	input := t.newInput(call)
	input.replaceSelection(value)
	input.flush()
	guard.disarm()
	// The field is read back in the same round trip as the disarming.
	readBack := l.world.Call(opDescribeFillMismatch.Request(
		fillMismatchParams{elementParams{target.Number}, valueParams{value}}))
	defer readBack.Forget()

	if err := guard.confirm(input, barrier, target); err != nil {
		return err
	}
	barrier.awaitEffects(call)
	if mismatch, err := awaitResult[string](call, l.executionContext, readBack); err == nil {
		t.noteFill(call, element{l.executionContext, target.Number}, mismatch)
	}
	return nil
}

// actionCounts counts the actions on a tab, and how many of them were fills of a field.
type actionCounts struct{ all, fills int }

func (c actionCounts) others() int { return c.all - c.fills }

// noteFill tells the model if a field does not hold what it was given. Filling the field again
// withdraws the notice, unless a click or a key came between, which may have submitted the wrong value.
func (t *Tab) noteFill(call Call, field element, mismatch string) {
	c := t.context
	c.mu.Lock()
	defer c.mu.Unlock()
	t.counts.fills++
	otherActions := t.counts.others()
	key := stateKey{fmt.Sprint("fill after ", otherActions), field}
	if mismatch == "" {
		c.notices.remove(key)
		return
	}
	text := fmt.Sprintf("After fill, %s.", field.context.withRefsLocked(mismatch))
	c.addCallNoticeLocked(call, notice{key: key, text: func() string {
		if t.counts.others() != otherActions {
			return text + " That was before the cell's later actions."
		}
		return text
	}})
}
