package browser

import (
	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
)

// These types are in CSS pixels.
type (
	// A Point is a position.
	Point = driver.Point
	// A Size is a width and a height.
	Size = driver.Size
	// A Box is a rectangle.
	Box = driver.Box
)

type cornersParams struct {
	// Reveal scrolls the element into view first.
	Reveal bool `json:"reveal"`
}

type projectParams struct {
	// Owner is the number of an iframe element, and Points are in that iframe's viewport.
	Owner  int     `json:"owner"`
	Points []Point `json:"points"`
	// Settle waits for a scroll inside the iframe to reach this document.
	Settle bool `json:"settle"`
}

var (
	opCorners = injected.NewElementOp[cornersParams, []Point]("corners")
	// opProject converts points from an iframe's viewport to that of the document around it.
	opProject = injected.NewOp[projectParams, []Point]("project")
)

// BoundingBox returns the box of the query's element in the tab's viewport, or nil if it has none.
func (t *Tab) BoundingBox(call Call, q Query) (*Box, error) {
	return t.measure(call, q, "measure", cornersParams{})
}

// BoundingBoxInView is BoundingBox, but scrolls the element into view first.
func (t *Tab) BoundingBoxInView(call Call, q Query) (*Box, error) {
	return t.measure(call, q, "reach", cornersParams{Reveal: true})
}

func (t *Tab) measure(call Call, q Query, verb string, params cornersParams) (box *Box, err error) {
	err = t.retry(call, q, verb, func(call Call, l *resolvedLocator) error {
		corners, err := runOn(call, l, opCorners, params)
		if err != nil || len(corners) == 0 {
			return err
		}
		iframes, err := l.enclosingIframes(call)
		if err != nil {
			return err
		}
		for _, iframe := range iframes {
			corners, err = run(call, iframe.context, opProject, projectParams{iframe.number, corners, params.Reveal})
			if err != nil {
				return err
			}
		}
		box = new(boxAround(corners))
		return nil
	})
	return box, err
}

func boxAround(points []Point) Box {
	low, high := points[0], points[0]
	for _, p := range points {
		low = Point{X: min(low.X, p.X), Y: min(low.Y, p.Y)}
		high = Point{X: max(high.X, p.X), Y: max(high.Y, p.Y)}
	}
	return Box{X: low.X, Y: low.Y, Width: high.X - low.X, Height: high.Y - low.Y}
}

// PointBetween returns the point that is a fraction of the way from one point to another.
func PointBetween(from, to Point, fraction float64) Point {
	return Point{X: from.X + (to.X-from.X)*fraction, Y: from.Y + (to.Y-from.Y)*fraction}
}

// CheckInViewport refuses a point that is outside the viewport.
func (t *Tab) CheckInViewport(p Point) error {
	size := t.Info().Viewport
	if p.X < 0 || p.Y < 0 || p.X >= float64(size.Width) || p.Y >= float64(size.Height) {
		return api.Errorf(api.InvalidArgument, "(%g, %g) is outside the viewport, which is %d by %d. Scroll first",
			p.X, p.Y, size.Width, size.Height)
	}
	return nil
}

// ScrollPosition returns the point of the document that is at the viewport's top left corner.
func (t *Tab) ScrollPosition(call Call) (Point, error) {
	layout, err := t.page.Layout(t.waiter(call))
	return Point{X: layout.Viewport.X, Y: layout.Viewport.Y}, err
}
