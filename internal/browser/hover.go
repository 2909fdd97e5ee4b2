package browser

import (
	"context"
	"time"
)

// hoverDelay is how long a page may take to answer a hover, as with a menu that opens after a pause.
const hoverDelay = time.Second

// mayHover reports whether an action may move the mouse to reveal its element. It may not
// while a button is held, or while the page may still be answering the cell's own hover.
func (t *Tab) mayHover(p Pointer) bool {
	input := locked(t.context, func() inputState { return t.input })
	return !p.Force && !p.Trial && input.buttons == 0 && time.Since(input.hoveredAt) > hoverDelay
}

// hoverToReveal moves the mouse to an aim that may reveal a concealed element.
// It returns an obstacle, so that the action looks for the element again.
func (s *spot) hoverToReveal(ctx context.Context, a *aim) error {
	err := s.tab.playNow(ctx, func(g *gesture) {
		g.move(a.Point, 1)
		g.state(func(input *inputState) { input.hoveredAt = time.Time{} })
	})
	if err != nil {
		return err
	}
	return &obstacle{Reason: a.Concealed, world: s.realm}
}
