package browser

// Chromium leaves a frame from another origin blank where a screenshot reaches beyond the viewport.
// Each such frame is scrolled into view a tile at a time, captured, and drawn over its blank. See injected/tiles.ts.

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"image/jpeg"
	"image/png"
	"math"
	"time"
)

// defaultJPEGQuality is Chromium's.
const defaultJPEGQuality = 80

// A tile is a part of a frame that fits in the viewport.
type tile struct {
	// Owner is the number of the iframe element.
	Owner int `json:"owner"`
	// Box is in the document. The offset is that of its corner from the iframe's.
	Box     Box     `json:"box"`
	OffsetX float64 `json:"offsetX"`
	OffsetY float64 `json:"offsetY"`
}

// captureWithTiles takes a shot of a region of the document, with the frames in it.
func (p *preparation) captureWithTiles(ctx context.Context, shot Shot, region Box) ([]byte, error) {
	var tiles []tile
	if err := p.main.run(ctx, "listTiles", map[string]any{"region": region}, &tiles); err != nil {
		return nil, err
	}
	if len(tiles) == 0 {
		return p.tab.shoot(ctx, shot)
	}
	canvas, err := p.tab.shootImage(ctx, shot)
	if err != nil {
		return nil, err
	}

	scale := float64(canvas.Bounds().Dx()) / min(math.Ceil(region.Width), maxSide)
	missing := map[int]bool{}
	p.deadline = time.Now().Add(p.budget)
	for _, part := range tiles {
		if time.Now().After(p.deadline) {
			missing[part.Owner] = true
			continue
		}
		patch, err := p.captureTile(ctx, shot, part)
		if ctx.Err() != nil || errors.Is(err, errNavigated) && !p.isMainCurrent() {
			return nil, err
		}
		if err != nil { // a stuck or removed frame does not cost the picture around it
			missing[part.Owner] = true
			continue
		}
		x, y := part.Box.X-math.Floor(region.X), part.Box.Y-math.Floor(region.Y)
		place := patch.Bounds().Add(image.Pt(int(x*scale), int(y*scale)))
		draw.Draw(canvas, place, patch, image.Point{}, draw.Src)
	}
	p.unloaded += len(missing)
	return encodeShot(canvas, shot)
}

// isMainCurrent reports whether the tab still shows the document that is being captured.
func (p *preparation) isMainCurrent() bool {
	return locked(p.tab.context, func() bool { return p.tab.main.world == p.main })
}

// captureTile scrolls a tile into view, waits for its frame, and captures it.
func (p *preparation) captureTile(ctx context.Context, shot Shot, part tile) (draw.Image, error) {
	var box Box
	if err := p.main.run(ctx, "showTile", map[string]any{"tile": part}, &box); err != nil {
		return nil, err
	}
	brief := withPatience(ctx, framePatience)
	world, err := p.main.frameWorld(brief, part.Owner)
	if err != nil {
		return nil, err
	}
	if isMain, isUnread := p.tiledFrames[part.Owner]; isUnread {
		delete(p.tiledFrames, part.Owner)
		if err := p.awaitMedia(brief, world, map[string]any{}, isMain); err != nil {
			return nil, err
		}
	}
	if err := world.run(ctx, "drawn", nil, nil); err != nil {
		return nil, err
	}
	return p.tab.shootImage(ctx, Shot{Clip: &box, OmitBackground: shot.OmitBackground, Timeout: shot.Timeout})
}

// shootImage takes a shot as an image that can be drawn on.
func (t *Tab) shootImage(ctx context.Context, shot Shot) (draw.Image, error) {
	shot.Type = "png"
	data, err := t.shoot(ctx, shot)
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

func encodeShot(picture image.Image, shot Shot) ([]byte, error) {
	var encoded bytes.Buffer
	if shot.Type != "jpeg" {
		encoder := png.Encoder{CompressionLevel: png.BestSpeed}
		err := encoder.Encode(&encoded, picture)
		return encoded.Bytes(), err
	}
	options := jpeg.Options{Quality: defaultJPEGQuality}
	if shot.Quality != nil {
		options.Quality = int(*shot.Quality)
	}
	err := jpeg.Encode(&encoded, picture, &options)
	return encoded.Bytes(), err
}
