package browser

import (
	"context"
	"time"

	"wheelhouse/internal/browser/driver"
)

// inputState is where a tab's mouse is, and what is held down.
type inputState struct {
	at        Point
	buttons   driver.Buttons
	modifiers driver.Modifiers
	// hoveredAt is when the mouse last moved, if no button has been pressed since.
	hoveredAt time.Time
	// drag is the HTML drag under way. isDragStarting says that one may be about to begin.
	drag           driver.DragData
	isDragStarting bool
	// isLiveDrag is set while a person is dragging through the panel.
	isLiveDrag bool
	// lastKeyDown is the key that was pressed last, until any key is released.
	lastKeyDown string
	// approvedControl is the control whose press a person has approved, until the release.
	approvedControl element
}

func (t *Tab) inputState() inputState {
	return locked(t.context, func() inputState { return t.input })
}

// changeInputState edits the state, and returns it as it is afterwards.
func (t *Tab) changeInputState(change func(*inputState)) inputState {
	t.context.mu.Lock()
	defer t.context.mu.Unlock()
	change(&t.input)
	return t.input
}

// An inputSequence sends a run of real mouse and keyboard events.
//
// Events are sent without waiting, which saves round trips, and flush then waits for them all. The
// first error is kept in err. After it the sequence sends only releases, so that nothing stays held.
type inputSequence struct {
	tab  *Tab
	call Call
	// sent has the events that have not been waited for.
	sent []driver.Pending
	err  error
	// untyped counts the characters that an error kept from being typed.
	untyped int
	// releasedOutside is set if a button was released outside the page, so that it made no click.
	releasedOutside bool
}

func (t *Tab) newInput(call Call) *inputSequence { return &inputSequence{tab: t, call: call} }

func (in *inputSequence) hasFailed() bool {
	if in.err == nil {
		in.err = context.Cause(in.call)
	}
	return in.err != nil
}

// flush waits until the page has handled every event so far, and leaves any error in err.
func (in *inputSequence) flush() {
	for _, event := range in.sent {
		if in.err == nil {
			in.err = in.tab.await(in.call, event)
		}
	}
	in.forget()
}

// forget gives up waiting for the events so far. The page still gets them.
func (in *inputSequence) forget() {
	for _, event := range in.sent {
		event.Forget()
	}
	in.sent = nil
}

func (in *inputSequence) pause(d time.Duration) {
	if d <= 0 {
		return
	}
	in.flush()
	if in.err == nil {
		in.err = sleep(in.call, d)
	}
}

// sendInput sends input to whatever is under the mouse or has the focus, with no guard. It then waits
// for any navigation or popup that the input began.
func (t *Tab) sendInput(call Call, send func(*inputSequence)) error {
	unlock, err := t.inputMutex.Lock(call)
	if err != nil {
		return err
	}
	defer unlock()
	return t.sendInputWithMutexHeld(call, send)
}

// sendInputWithMutexHeld is sendInput for a caller that already holds inputMutex.
func (t *Tab) sendInputWithMutexHeld(call Call, send func(*inputSequence)) error {
	if err := t.ready(call); err != nil {
		return err
	}
	if err := t.awaitAbandonedGuard(call); err != nil {
		return err
	}
	barrier := t.beginAction(call, t.main)
	input := t.newInput(call)
	send(input)
	input.flush()
	if input.untyped > 0 {
		return input.untypedError()
	}
	if input.err != nil && !t.isEffectOfAction(input.err) {
		return uncertain(input.err)
	}
	barrier.awaitPage(call, t.page)
	barrier.awaitEffects(call)
	return nil
}

// ReleaseInput releases every button and key that is held in the tab. It makes no click and no drop.
func (t *Tab) ReleaseInput() { t.context.update(t.releaseInputLocked) }

func (t *Tab) releaseInputLocked() {
	held := t.input
	t.input = inputState{at: held.at}

	if held.drag != nil {
		cancel := driver.DragEvent{Type: driver.DragCancel, At: held.at, Data: held.drag, Modifiers: held.modifiers}
		t.page.Drag(cancel).Forget()
	} else {
		if held.isLiveDrag { // a page that follows the mouse by itself may cancel its drag at Escape
			escape := layout()["escape"]
			t.page.Key(escape.event(true, 0)).Forget()
			t.page.Key(escape.event(false, 0)).Forget()
		}
		for _, button := range buttonsByName {
			if held.buttons&button != 0 {
				t.page.Mouse(driver.MouseEvent{Type: driver.MouseCancel, At: held.at, Button: button}).Forget()
			}
		}
	}
	for _, name := range []string{"shift", "control", "alt", "meta"} {
		if k := layout()[name]; held.modifiers&k.modifier != 0 {
			t.page.Key(k.event(false, 0)).Forget()
		}
	}
}
