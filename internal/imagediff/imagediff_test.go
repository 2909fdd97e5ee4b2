package imagediff

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"strings"
	"testing"
)

// picture returns a white PNG image, 10 pixels high, with 4 pixels of another colour in it.
func picture(t *testing.T, width int, spot color.Color) []byte {
	t.Helper()
	canvas := image.NewNRGBA(image.Rect(0, 0, width, 10))
	draw.Draw(canvas, canvas.Rect, image.White, image.Point{}, draw.Src)
	draw.Draw(canvas, image.Rect(2, 3, 4, 5), image.NewUniform(spot), image.Point{}, draw.Src)
	var encoded bytes.Buffer
	if err := png.Encode(&encoded, canvas); err != nil {
		t.Fatal(err)
	}
	return encoded.Bytes()
}

func TestCompare(t *testing.T) {
	white, black, pale := picture(t, 10, color.White), picture(t, 10, color.Black), picture(t, 10, color.Gray{Y: 245})
	for name, c := range map[string]struct {
		actual      []byte
		tolerance   Tolerance
		isTolerated bool
		description string
	}{
		"the same":        {white, Tolerance{}, true, "0 pixels"},
		"transparent":     {picture(t, 10, color.Transparent), Tolerance{}, true, "0 pixels"},
		"a near colour":   {pale, Tolerance{}, true, "0 pixels"},
		"no threshold":    {pale, Tolerance{Threshold: new(0.0)}, false, "4 pixels (ratio 0.04 "},
		"a far colour":    {black, Tolerance{}, false, "within x 2 to 4, y 3 to 5"},
		"enough pixels":   {black, Tolerance{MaxDiffPixels: new(4.0)}, true, "4 pixels"},
		"too few pixels":  {black, Tolerance{MaxDiffPixels: new(3.0)}, false, "4 pixels"},
		"enough by ratio": {black, Tolerance{MaxDiffPixelRatio: new(0.04)}, true, "4 pixels"},
		"the stricter":    {black, Tolerance{MaxDiffPixels: new(9.0), MaxDiffPixelRatio: new(0.03)}, false, "4 pixels"},
		"another size":    {picture(t, 11, color.White), Tolerance{MaxDiffPixels: new(99.0)}, false, "received 11px by 10px"},
	} {
		got, err := Compare(white, c.actual, c.tolerance)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got.IsTolerated != c.isTolerated || !strings.Contains(got.Description, c.description) {
			t.Errorf("%s: got %v and %q", name, got.IsTolerated, got.Description)
		}
	}
}

func TestThePictureHasTheDifferenceInRed(t *testing.T) {
	difference, err := Compare(picture(t, 10, color.White), picture(t, 10, color.Black), Tolerance{})
	if err != nil {
		t.Fatal(err)
	}
	drawn, err := decode(difference.PNG())
	if err != nil {
		t.Fatal(err)
	}
	red := color.RGBA{R: 255, A: 255}
	if drawn.RGBAAt(2, 3) != red || drawn.RGBAAt(1, 3) == red {
		t.Errorf("got %v for a pixel that differs, and %v for one that does not", drawn.At(2, 3), drawn.At(1, 3))
	}
}

func TestCompareRefusesADamagedImage(t *testing.T) {
	whole := picture(t, 10, color.White)
	for _, damaged := range [][]byte{nil, []byte("GIF89a"), whole[:len(whole)/2]} {
		if _, err := Compare(damaged, whole, Tolerance{}); err == nil {
			t.Errorf("%q was accepted", damaged)
		}
	}
}
