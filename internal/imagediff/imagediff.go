// Package imagediff compares two screenshots, and draws their difference.
//
//	difference, err := imagediff.Compare(expected, actual, imagediff.Tolerance{})
package imagediff

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"math"
)

const (
	defaultThreshold = 0.2
	// maxPixels bounds an image that is decoded.
	maxPixels = 64 << 20
	// maxDistance is the largest value of distance.
	maxDistance = 35215
)

// A Tolerance has Playwright's options for how much two images may differ.
type Tolerance struct {
	// Threshold is how far apart two colours may be and count as the same, from 0 to 1. Nil is 0.2.
	Threshold *float64 `json:"threshold"`
	// With neither of these, no pixel may differ. With both, the stricter one holds.
	MaxDiffPixels     *float64 `json:"maxDiffPixels"`
	MaxDiffPixelRatio *float64 `json:"maxDiffPixelRatio"`
}

func (t Tolerance) allowedPixels(total int) float64 {
	if t.MaxDiffPixels == nil && t.MaxDiffPixelRatio == nil {
		return 0
	}
	return min(*cmp.Or(t.MaxDiffPixels, new(float64(total))), *cmp.Or(t.MaxDiffPixelRatio, new(1.0))*float64(total))
}

// A Difference is the result of a comparison.
type Difference struct {
	IsTolerated bool
	Description string
	picture     *image.RGBA
}

// Compare takes two PNG files. Images of different sizes are never tolerated.
func Compare(expectedPNG, actualPNG []byte, tolerance Tolerance) (*Difference, error) {
	expected, err := decode(expectedPNG)
	if err != nil {
		return nil, err
	}
	actual, err := decode(actualPNG)
	if err != nil {
		return nil, err
	}
	both := expected.Rect.Union(actual.Rect)
	if both.Dx()*both.Dy() > maxPixels {
		return nil, fmt.Errorf("it is %v pixels, and the screenshot is %v", expected.Rect.Max, actual.Rect.Max)
	}
	threshold := *cmp.Or(tolerance.Threshold, new(defaultThreshold))
	d := &Difference{picture: image.NewRGBA(both)}
	count, changed := 0, image.Rectangle{}
	for y := range both.Dy() {
		for x := range both.Dx() {
			at, wanted := image.Pt(x, y), expected.RGBAAt(x, y)
			if at.In(expected.Rect) && at.In(actual.Rect) &&
				distance(wanted, actual.RGBAAt(x, y)) <= maxDistance*threshold*threshold {
				d.picture.SetRGBA(x, y, faded(wanted))
				continue
			}
			count++
			changed = changed.Union(image.Rect(x, y, x+1, y+1))
			d.picture.SetRGBA(x, y, color.RGBA{R: 255, A: 255})
		}
	}

	total := both.Dx() * both.Dy()
	d.IsTolerated = expected.Rect == actual.Rect && float64(count) <= tolerance.allowedPixels(total)
	d.Description = fmt.Sprintf(
		"%d pixels (ratio %.2f of all image pixels) are different.",
		count,
		math.Ceil(100*float64(count)/float64(total))/100,
	)
	if count > 0 {
		d.Description += fmt.Sprintf(
			" They are within x %d to %d, y %d to %d.",
			changed.Min.X,
			changed.Max.X,
			changed.Min.Y,
			changed.Max.Y,
		)
	}
	if expected.Rect != actual.Rect {
		d.Description = fmt.Sprintf("Expected an image %dpx by %dpx, received %dpx by %dpx. %s",
			expected.Rect.Dx(), expected.Rect.Dy(), actual.Rect.Dx(), actual.Rect.Dy(), d.Description)
	}
	return d, nil
}

// PNG returns the expected image in pale grey, with the pixels that differ in red.
func (d *Difference) PNG() []byte {
	var encoded bytes.Buffer
	_ = png.Encode(&encoded, d.picture) // a buffer takes everything
	return encoded.Bytes()
}

// decode draws the image on white, so that a transparent pixel has a colour too.
func decode(data []byte) (*image.RGBA, error) {
	config, err := png.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return nil, errors.New("it is not a PNG image")
	}
	if config.Width*config.Height > maxPixels {
		return nil, fmt.Errorf("it has over %d million pixels", maxPixels>>20)
	}
	decoded, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	flat := image.NewRGBA(decoded.Bounds())
	draw.Draw(flat, flat.Rect, image.White, image.Point{}, draw.Src)
	draw.Draw(flat, flat.Rect, decoded, image.Point{}, draw.Over)
	return flat, nil
}

// distance is the squared difference of two colours in the YIQ space, with the weights of Kotsarenko
// and Ramos, "Measuring perceived color difference using YIQ NTSC transmission color space" (2010).
func distance(a, b color.RGBA) float64 {
	if a == b {
		return 0
	}
	red, green, blue := float64(a.R)-float64(b.R), float64(a.G)-float64(b.G), float64(a.B)-float64(b.B)
	y := 0.2989*red + 0.5866*green + 0.1145*blue
	i := 0.5960*red - 0.2742*green - 0.3218*blue
	q := 0.2115*red - 0.5226*green + 0.3111*blue
	return 0.5053*y*y + 0.299*i*i + 0.1957*q*q
}

func faded(c color.RGBA) color.RGBA {
	grey := color.GrayModel.Convert(c).(color.Gray).Y
	pale := 255 - (255-grey)/4
	return color.RGBA{pale, pale, pale, 255}
}
