package result

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/png"
	"testing"

	"wheelhouse/internal/api"
)

func blankPNG(t *testing.T, width int) api.Image {
	t.Helper()
	var encoded bytes.Buffer
	if err := png.Encode(&encoded, image.NewGray(image.Rect(0, 0, width, 10))); err != nil {
		t.Fatal(err)
	}
	return api.Image{MimeType: "image/png", Data: encoded.Bytes()}
}

func TestShrinkingStopsWithItsContext(t *testing.T) {
	small, wide := blankPNG(t, 10), blankPNG(t, 2*maxShownSide)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := Shrink(ended, wide); !errors.Is(err, errNoTime) {
		t.Errorf("an image that needs work: got %v, want errNoTime", err)
	}
	if shown, _, err := Shrink(ended, small); err != nil || !bytes.Equal(shown.Data, small.Data) {
		t.Errorf("an image that needs none was not returned as it is: %v", err)
	}
}

func TestTheGraceForImagesEndsAfterTheCell(t *testing.T) {
	cell, endCell := context.WithCancel(t.Context())
	long, stopLong := withGrace(cell, 1000*imageGrace)
	defer stopLong()
	short, stopShort := withGrace(cell, 0)
	defer stopShort()
	endCell()
	<-short.Done()
	if long.Err() != nil {
		t.Error("the grace ended with the cell")
	}
}
