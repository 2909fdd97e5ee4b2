package browser

import (
	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
)

// A live drag is one that a person makes in the panel. It arrives in steps, as their own mouse moves.

// ErrLiveDragEnded refuses a step of a live drag that is no longer under way.
var ErrLiveDragEnded = api.Errorf(api.GestureExpired,
	"that drag has ended, and its button was released. Start a new one")

// A DragPhase is a step of a live drag.
type DragPhase string

// The phases.
const (
	DragStart  DragPhase = "start"
	DragMove   DragPhase = "move"
	DragEnd    DragPhase = "end"
	DragCancel DragPhase = "cancel"
)

// HasLiveDrag reports whether a live drag is under way. A navigation ends one.
func (t *Tab) HasLiveDrag() bool { return t.inputState().isLiveDrag }

// CancelLiveDrag sends Escape and releases the button, if a live drag is under way.
func (t *Tab) CancelLiveDrag() {
	t.context.update(func() {
		if t.input.isLiveDrag {
			t.releaseInputLocked()
		}
	})
}

// LiveDrag makes one step of a live drag. A step that fails cancels the drag.
func (t *Tab) LiveDrag(call Call, phase DragPhase, at Point) error {
	if phase != DragCancel {
		if err := t.CheckInViewport(at); err != nil {
			return err
		}
	}
	if phase != DragStart && !t.HasLiveDrag() {
		return ErrLiveDragEnded
	}
	if phase == DragCancel {
		t.CancelLiveDrag()
		return nil
	}

	err := t.sendInput(call, func(input *inputSequence) {
		input.moveMouse(at, 1)
		switch phase {
		case DragStart:
			t.changeInputState(func(s *inputState) { s.isLiveDrag = true })
			input.mouseDown(driver.LeftButton, 1)
		case DragEnd:
			if t.HasLiveDrag() { // the move may have begun a navigation
				input.dropAt(at)
			}
			t.changeInputState(func(s *inputState) { s.isLiveDrag = false })
		}
	})
	if err != nil {
		t.CancelLiveDrag()
	}
	return err
}
