package result

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	_ "image/gif" // the formats that a cell may emit
	"image/jpeg"
	"image/png"
	"io"

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // and this one

	"wheelhouse/internal/api"
)

const (
	// maxShownBytes is 200 KiB of base64.
	maxShownBytes = 200 << 10 / 4 * 3
	maxShownSide  = 2000
	// maxPixels and maxSide bound the memory that decoding takes.
	maxPixels = 64 << 20
	maxSide   = 1 << 15
	// maxScratchPixels bounds the memory of the BiLinear scaler, which gives the better quality.
	maxScratchPixels = 4 << 20
	// maxFilteredPixels bounds BiLinear's time: it reads every pixel of the original, and cannot be
	// interrupted.
	maxFilteredPixels = 16 << 20
)

var errNoTime = errors.New("the cell's time ran out before it could be shrunk")

// A contextReader fails once its context has ended, which stops an image's decoder.
type contextReader struct {
	ctx    context.Context
	reader io.Reader
}

func (c contextReader) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.reader.Read(p)
}

// Shrink returns an image that is within what models accept. If it had to change, note says how.
// When ctx ends it gives up on an image that needs work, and still returns one that needs none.
func Shrink(ctx context.Context, original api.Image) (shown api.Image, note string, err error) {
	config, _, err := image.DecodeConfig(bytes.NewReader(original.Data))
	side := max(config.Width, config.Height)
	if len(original.Data) <= maxShownBytes && side <= maxShownSide {
		return original, "", nil
	}
	if err == nil && (side > maxSide || config.Width*config.Height > maxPixels) {
		return shown, "", fmt.Errorf(
			"at %d by %d it is too large to shrink", config.Width, config.Height,
		)
	}
	source, _, err := image.Decode(contextReader{ctx, bytes.NewReader(original.Data)})
	if ctx.Err() != nil {
		return shown, "", errNoTime
	}
	if err != nil {
		return shown, "", errors.New(
			"it is too large to send, and is not a PNG, JPEG, GIF or WebP that can be shrunk",
		)
	}

	// Lower the JPEG quality before the size, because a model reads coordinates from a screenshot.
	for scale := min(1, maxShownSide/float64(side)); ; scale *= 0.75 {
		size := image.Pt(
			max(1, int(float64(config.Width)*scale)), max(1, int(float64(config.Height)*scale)),
		)
		canvas := image.NewRGBA(image.Rectangle{Max: size})
		draw.Draw(canvas, canvas.Rect, image.NewUniform(color.White), image.Point{}, draw.Src)
		note = "An image was compressed to fit."
		if scale == 1 {
			draw.Draw(canvas, canvas.Rect, source, source.Bounds().Min, draw.Over)
		} else {
			var scaler draw.Scaler = draw.BiLinear
			if size.X*config.Height > maxScratchPixels ||
				config.Width*config.Height > maxFilteredPixels {
				scaler = draw.ApproxBiLinear
			}
			scaler.Scale(canvas, canvas.Rect, source, source.Bounds(), draw.Over, nil)
			note = fmt.Sprintf(
				"An image was shrunk from %d by %d to %d by %d.",
				config.Width,
				config.Height,
				size.X,
				size.Y,
			)
		}
		for _, quality := range []int{75, 55, 35} {
			if ctx.Err() != nil {
				return shown, "", errNoTime
			}
			var encoded bytes.Buffer
			if err := jpeg.Encode(&encoded, canvas, &jpeg.Options{Quality: quality}); err != nil {
				return shown, "", err
			}
			if encoded.Len() <= maxShownBytes {
				return api.Image{MimeType: "image/jpeg", Data: encoded.Bytes()}, note, nil
			}
		}
	}
}

// Outline returns a PNG with a frame drawn around each rectangle.
func Outline(data []byte, rectangles []image.Rectangle) ([]byte, error) {
	source, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	canvas := image.NewRGBA(source.Bounds())
	draw.Draw(canvas, canvas.Rect, source, image.Point{}, draw.Src)
	ink := image.NewUniform(color.RGBA{R: 255, B: 128, A: 255})
	for _, inner := range rectangles {
		outer := inner.Inset(-2)
		for _, edge := range []image.Rectangle{
			image.Rect(outer.Min.X, outer.Min.Y, outer.Max.X, inner.Min.Y),
			image.Rect(outer.Min.X, inner.Max.Y, outer.Max.X, outer.Max.Y),
			image.Rect(outer.Min.X, outer.Min.Y, inner.Min.X, outer.Max.Y),
			image.Rect(inner.Max.X, outer.Min.Y, outer.Max.X, outer.Max.Y),
		} {
			draw.Draw(canvas, edge, ink, image.Point{}, draw.Src)
		}
	}
	var encoded bytes.Buffer
	err = png.Encode(&encoded, canvas)
	return encoded.Bytes(), err
}
