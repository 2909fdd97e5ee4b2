package takeover

import (
	"context"
	"slices"
	"time"

	"wheelhouse/internal/browser"
	"wheelhouse/internal/command"
	"wheelhouse/internal/control"
	"wheelhouse/internal/desktop"
)

// A live drag is one that arrives in steps, as the person's own mouse moves. This file is the one
// place that knows which is under way, on a tab or on the desktop.

// dragKind is the kind of action that is one step of a live drag.
const dragKind = "pointer"

// dragTimeout is how long a live drag holds its button down with no further step.
const dragTimeout = 5 * time.Second

type liveDrag struct {
	id         string
	generation uint64
	// tab is nil for a drag on the desktop.
	tab *browser.Tab
	// gate is that of the person who is dragging.
	gate    control.Gate
	expires time.Time
}

func (d *liveDrag) subject() subject {
	if d.tab == nil {
		return desktopSubject
	}
	return subject(d.tab.ID)
}

type dragArguments struct {
	GestureID string            `json:"gestureId"`
	Phase     browser.DragPhase `json:"phase"`
	X         float64           `json:"x"`
	Y         float64           `json:"y"`
}

func (a dragArguments) check() error {
	phases := []browser.DragPhase{browser.DragStart, browser.DragMove, browser.DragEnd, browser.DragCancel}
	if a.GestureID == "" || len(a.GestureID) > maxIDBytes || !slices.Contains(phases, a.Phase) {
		return command.Invalid("a pointer needs a gestureId, and a phase of start, move, end or cancel")
	}
	return nil
}

// noteDragStep starts, extends or forgets the live drag, according to a step's phase. tab is nil for the desktop.
func (r *Remote) noteDragStep(request *command.Request, tab *browser.Tab, a dragArguments) {
	var drag *liveDrag
	if a.Phase == browser.DragStart || a.Phase == browser.DragMove {
		drag = &liveDrag{
			id:         a.GestureID,
			generation: r.generation(),
			tab:        tab,
			gate:       request.Gate,
			expires:    r.options.Now().Add(dragTimeout),
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.drag = drag
}

// currentDrag returns nil if there is no drag, or if a change of control or a navigation has ended it.
func (r *Remote) currentDrag() *liveDrag {
	r.mu.Lock()
	drag := r.drag
	r.mu.Unlock()
	if drag == nil || drag.generation != r.generation() || drag.tab != nil && !drag.tab.HasLiveDrag() {
		return nil
	}
	return drag
}

func (r *Remote) isDragging() bool { return r.currentDrag() != nil }

func (r *Remote) isDragOf(id string, shown subject) bool {
	drag := r.currentDrag()
	return drag != nil && drag.id == id && drag.subject() == shown
}

// cancelOnDesktop presses Escape, and releases the button.
var cancelOnDesktop = append(desktop.Holding([]string{"Escape"}), desktop.Release...)

var cancelDragCommand = command.New(
	command.Spec{Name: "person.cancelDrag", Scope: command.SessionScope, Effect: command.Write},
	func(r *command.Request, tab *browser.Tab) (command.None, error) {
		if tab != nil {
			tab.CancelLiveDrag()
			return command.None{}, nil
		}
		return command.None{}, r.Desktop.UseScreen(r.Ctx, true, func(screen *desktop.Screen) error {
			return screen.Play(0, cancelOnDesktop...)
		})
	})

// cancelDrag ends any live drag with no drop.
func (r *Remote) cancelDrag(ctx context.Context) {
	r.mu.Lock()
	drag := r.drag
	r.drag = nil
	r.mu.Unlock()
	if drag != nil {
		// If the gate refuses, control has changed, and that has released the button.
		_, _ = runCall(ctx, r, drag.gate, cancelDragCommand, command.Target{}, drag.tab)
	}
}

// ExpireDrag cancels a live drag whose viewer has gone quiet.
func (r *Remote) ExpireDrag(ctx context.Context) {
	r.mu.Lock()
	hasExpired := r.drag != nil && !r.options.Now().Before(r.drag.expires)
	r.mu.Unlock()
	if hasExpired {
		r.cancelDrag(ctx)
	}
}
