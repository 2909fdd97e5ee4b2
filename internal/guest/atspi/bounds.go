package atspi

import (
	"image"

	"wheelhouse/internal/guest/link"
)

// bounds returns the element's box in screen pixels. Of an element that is wider or higher than its
// window, such as a long text, it returns the part in the window.
func (o object) bounds(w link.Window) link.Rect {
	b, err := o.box()
	if err != nil || b.isEmpty() || b.X < -1<<20 {
		return link.Rect{}
	}
	at := image.Rect(0, 0, int(b.Width), int(b.Height)).Add(image.Pt(int(b.X), int(b.Y)))
	window := image.Rect(0, 0, w.Bounds.Width, w.Bounds.Height).Add(image.Pt(w.Bounds.X, w.Bounds.Y))
	if o.coordinates() == windowCoordinates {
		at = at.Add(window.Min)
	}
	at = at.Add(image.Pt(0, o.menuBarOffset(window)))
	if at.Dx() > window.Dx() || at.Dy() > window.Dy() {
		at = at.Intersect(window)
	}
	return link.Rect{X: at.Min.X, Y: at.Min.Y, Width: at.Dx(), Height: at.Dy()}
}

// menuBarOffset returns how far below its box an element really is. LibreOffice 7 gives the boxes
// of the elements that it draws itself as if there were no GTK menu bar above their root pane.
func (o object) menuBarOffset(window image.Rectangle) int {
	const maxMenuBarHeight = 100
	if o.app.toolkit != libreOffice {
		return 0
	}
	for levels := 0; levels < maxDepth; levels++ {
		var attributes map[string]string
		if o.call("Accessible.GetAttributes", &attributes) != nil || attributes["toolkit"] != "" {
			return 0 // it is a widget of GTK's own, or inside one
		}
		if o.hasRole("root pane") {
			pane, _ := o.box() // with no box, the offset is out of range
			if offset := window.Max.Y - int(pane.Y+pane.Height); offset > 0 && offset < maxMenuBarHeight {
				return offset
			}
			return 0
		}
		o, _ = o.parent() // on failure, the next call fails
	}
	return 0
}
