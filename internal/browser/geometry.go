package browser

import "context"

// A Point is in CSS pixels.
type Point struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// A Box is a rectangle in CSS pixels.
type Box struct {
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	Width  float64 `json:"width"`
	Height float64 `json:"height"`
}

// BoundingBox returns the box of the query's element in the tab's viewport, or nil if it has none.
func (t *Tab) BoundingBox(ctx context.Context, q Query) (box *Box, err error) {
	err = t.retry(ctx, q, "measure", func(ctx context.Context, s *spot, _ int) (err error) {
		box, err = s.box(ctx, false)
		return err
	})
	return box, err
}

// box measures the spot's element, after scrolling to it if reveal is set.
func (s *spot) box(ctx context.Context, reveal bool) (*Box, error) {
	var corners []Point
	if err := s.do(ctx, "corners", map[string]any{"reveal": reveal}, &corners); err != nil || len(corners) == 0 {
		return nil, err
	}
	err := s.climb(ctx, func(parent *realm, owner int) error {
		return parent.run(ctx, "project", map[string]any{"owner": owner, "points": corners, "settle": reveal}, &corners)
	})
	low, high := corners[0], corners[0]
	for _, p := range corners {
		low, high = Point{min(low.X, p.X), min(low.Y, p.Y)}, Point{max(high.X, p.X), max(high.Y, p.Y)}
	}
	return &Box{low.X, low.Y, high.X - low.X, high.Y - low.Y}, err
}

// climb visits each document above this one, with the iframe element that leads down.
func (r *realm) climb(ctx context.Context, visit func(parent *realm, owner int) error) error {
	t := r.tab
	for f := r.frame; f != t.main; {
		above := locked(t.context, func() *frame { return f.parent })
		if above == nil {
			return errNavigated
		}
		parent, err := t.world(ctx, above)
		if err != nil {
			return err
		}
		owner, err := parent.ownerOf(ctx, f)
		if err == nil {
			err = visit(parent, owner)
		}
		if err != nil {
			return err
		}
		f = above
	}
	return nil
}
