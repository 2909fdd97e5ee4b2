package browser

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"image/jpeg"
	"image/png"
	"math"
	"time"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
)

// Where a screenshot reaches beyond the viewport, the browser leaves a cross-origin iframe blank. So
// each such iframe is scrolled into view a tile at a time, captured, and drawn over its blank.
// See injected/screenshot-tiles.ts.

// defaultJPEGQuality is the same as the browser's.
const defaultJPEGQuality = 80

// A tile is a part of an iframe that fits in the viewport.
type tile struct {
	// Owner is the number of the iframe element.
	Owner int `json:"owner"`
	// Box is in the document. The offset is that of its corner from the iframe's corner.
	Box     Box     `json:"box"`
	OffsetX float64 `json:"offsetX"`
	OffsetY float64 `json:"offsetY"`
}

type regionParams struct {
	Region Box `json:"region"`
}

type tileParams struct {
	Tile tile `json:"tile"`
}

var (
	opListTiles = injected.NewOp[regionParams, []tile]("listTiles")
	// opShowTile scrolls a tile into view, and returns its box in the viewport.
	opShowTile = injected.NewOp[tileParams, Box]("showTile")
	// opAwaitDrawn returns once a frame that has just come into view has been drawn.
	opAwaitDrawn = injected.NewOp[injected.None, injected.None]("waitForFramePaint")
)

// captureWithTiles takes an image of a region of the document, with the iframes in it.
func (s *scrollingCapture) captureWithTiles(call Call, region Box) ([]byte, error) {
	tiles, err := run(call, s.main, opListTiles, regionParams{region})
	if err != nil {
		return nil, err
	}
	if len(tiles) == 0 {
		return s.tab.capture(call, s.options)
	}
	canvas, err := s.tab.captureImage(call, s.options)
	if err != nil {
		return nil, err
	}

	scale := float64(canvas.Bounds().Dx()) / min(math.Ceil(region.Width), maxImageSide)
	missingFrames := map[int]bool{}
	s.deadline = time.Now().Add(s.budget)
	for _, part := range tiles {
		if time.Now().After(s.deadline) {
			missingFrames[part.Owner] = true
			continue
		}
		patch, err := s.captureTile(call, part)
		if call.Err() != nil || errors.Is(err, driver.ErrNavigated) && s.hasPageNavigated() {
			return nil, err
		}
		if err != nil { // a stuck or removed frame does not cost the image around it
			missingFrames[part.Owner] = true
			continue
		}
		x, y := part.Box.X-math.Floor(region.X), part.Box.Y-math.Floor(region.Y)
		place := patch.Bounds().Add(image.Pt(int(x*scale), int(y*scale)))
		draw.Draw(canvas, place, patch, image.Point{}, draw.Src)
	}
	s.unloaded += len(missingFrames)
	return encodeImage(canvas, s.options)
}

func (s *scrollingCapture) hasPageNavigated() bool {
	return locked(s.tab.context, func() bool { return s.tab.main.isolatedContext != s.main })
}

// captureTile scrolls a tile into view, waits for its iframe, and captures it.
func (s *scrollingCapture) captureTile(call Call, part tile) (draw.Image, error) {
	box, err := run(call, s.main, opShowTile, tileParams{part})
	if err != nil {
		return nil, err
	}
	briefly := call.withResponseTimeout(iframeTimeout)
	inner, err := s.main.contextInside(briefly, part.Owner)
	if err != nil {
		return nil, err
	}
	if iframe, isFirstTile := s.tiledFrames[part.Owner]; isFirstTile {
		delete(s.tiledFrames, part.Owner)
		if err := s.awaitMedia(briefly, inner, awaitMediaParams{}, iframe.IsMain); err != nil {
			return nil, err
		}
	}
	if _, err := run(call, inner, opAwaitDrawn, injected.None{}); err != nil {
		return nil, err
	}
	options := ScreenshotOptions{
		Clip:           &box,
		Scale:          s.options.Scale,
		OmitBackground: s.options.OmitBackground,
		Timeout:        s.options.Timeout,
	}
	return s.tab.captureImage(call, options)
}

// captureImage is capture for an image that can be drawn on.
func (t *Tab) captureImage(call Call, options ScreenshotOptions) (draw.Image, error) {
	options.Type = "png"
	data, err := t.capture(call, options)
	if err != nil {
		return nil, err
	}
	decoded, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("reading the browser's screenshot: %w", err)
	}
	canvas, isDrawable := decoded.(draw.Image)
	if !isDrawable {
		return nil, fmt.Errorf("the browser's screenshot is a %T", decoded)
	}
	return canvas, nil
}

func encodeImage(picture image.Image, options ScreenshotOptions) ([]byte, error) {
	var encoded bytes.Buffer
	if options.Type != "jpeg" {
		encoder := png.Encoder{CompressionLevel: png.BestSpeed}
		err := encoder.Encode(&encoded, picture)
		return encoded.Bytes(), err
	}
	quality := defaultJPEGQuality
	if options.Quality != nil {
		quality = int(*options.Quality)
	}
	err := jpeg.Encode(&encoded, picture, &jpeg.Options{Quality: quality})
	return encoded.Bytes(), err
}
