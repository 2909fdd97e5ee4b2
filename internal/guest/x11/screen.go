package x11

import (
	"bytes"
	"context"
	"errors"
	"hash/crc32"
	"image"
	"image/jpeg"
	"image/png"
	"time"

	"github.com/jezek/xgb/xproto"

	"wheelhouse/internal/api"
	"wheelhouse/internal/guest/link"
)

const (
	captureInterval = 40 * time.Millisecond
	settleTime      = 600 * time.Millisecond
)

func (d *Display) screen() image.Rectangle {
	size, err := xproto.GetGeometry(d.conn, xproto.Drawable(d.root)).Reply()
	if err != nil || size == nil {
		return image.Rectangle{}
	}
	return image.Rect(0, 0, int(size.Width), int(size.Height))
}

// pixels returns an area as blue, green, red and a spare byte, with a hash that is never zero.
func (d *Display) pixels(area image.Rectangle) ([]byte, uint32, error) {
	reply, err := xproto.GetImage(
		d.conn,
		xproto.ImageFormatZPixmap,
		xproto.Drawable(d.root),
		int16(area.Min.X),
		int16(area.Min.Y),
		uint16(area.Dx()),
		uint16(area.Dy()),
		1<<32-1,
	).Reply()
	if err != nil {
		return nil, 0, err
	}
	if reply == nil || reply.Depth != 24 || len(reply.Data) != 4*area.Dx()*area.Dy() {
		return nil, 0, errors.New("the screen must have 24 bits of colour")
	}
	return reply.Data, crc32.ChecksumIEEE(reply.Data) | 1, nil
}

// Capture takes a picture.
func (d *Display) Capture(
	ctx context.Context, shot link.Shot,
) (picture link.Picture, _ []byte, err error) {
	area := d.screen()
	if a := shot.Area; a != (link.Rect{}) {
		area = area.Intersect(image.Rect(a.X, a.Y, a.X+a.Width, a.Y+a.Height))
	}
	if area.Empty() {
		return picture, nil, api.Errorf(api.ElementUnavailable, "the window is not on the screen")
	}
	picture.Area = link.Rect{X: area.Min.X, Y: area.Min.Y, Width: area.Dx(), Height: area.Dy()}
	var data []byte
	for began, same := time.Now(), 0; ; {
		before := picture.Hash
		data, picture.Hash, err = d.pixels(area)
		if err != nil {
			return picture, nil, err
		}
		same++
		if picture.Hash != before {
			same = 0
		}
		if picture.Hash == shot.Unlike && time.Since(began) > time.Second {
			return picture, nil, nil
		}
		if picture.Hash != shot.Unlike &&
			(!shot.Settle || same >= 2 || time.Since(began) > settleTime) {
			break
		}
		if err := sleep(ctx, captureInterval); err != nil {
			return picture, nil, err
		}
	}
	for i := 0; i < len(data); i += 4 {
		data[i], data[i+2], data[i+3] = data[i+2], data[i], 0xff
	}
	picture.Blank = bytes.Equal(data[4:], data[:len(data)-4])
	canvas := &image.RGBA{Pix: data, Stride: 4 * area.Dx(), Rect: image.Rectangle{Max: area.Size()}}
	var encoded bytes.Buffer
	if shot.JPEG {
		err = jpeg.Encode(&encoded, canvas, &jpeg.Options{Quality: 80})
	} else {
		err = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&encoded, canvas)
	}
	return picture, encoded.Bytes(), err
}
