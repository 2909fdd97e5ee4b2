package result

import (
	"bytes"
	"encoding/binary"
	"errors"
	"image"
	"net/http"
	"strings"
)

const svgType = "image/svg+xml"

// otherFormats are those that cannot be decoded here, and are known by how their files start.
// They are passed on as they are, for the clients that show them.
var otherFormats = []struct {
	mimeType string
	offset   int
	magic    string
}{
	{"image/bmp", 6, "\x00\x00\x00\x00"},
	{"image/x-icon", 0, "\x00\x00\x01\x00"},
	{"image/tiff", 0, "II*\x00"},
	{"image/tiff", 0, "MM\x00*"},
	{"image/avif", 4, "ftypavif"},
	{"image/heic", 4, "ftypheic"},
}

// imageType returns the MIME type of an image, whatever type the cell gave: a model's API rejects a
// whole request for one image that is not what it claims to be. The error says what else the bytes
// are.
func imageType(givenType string, data []byte) (string, error) {
	sniffed, _, _ := strings.Cut(http.DetectContentType(data), ";")
	_, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err == nil && !isCutShort(format, data) {
		return "image/" + format, nil
	}
	if format != "" {
		return "", errors.New(
			"this " + strings.ToUpper(format) + " is damaged or cut short. Get the whole file again",
		)
	}
	for _, other := range otherFormats {
		matches := bytes.HasPrefix(data[min(other.offset, len(data)):], []byte(other.magic))
		if matches && (other.mimeType != "image/bmp" || sniffed == "image/bmp") {
			return other.mimeType, nil
		}
	}

	isSVG := sniffed != "text/html" && bytes.Contains(data[:min(len(data), 4096)], []byte("<svg"))
	switch {
	case givenType == svgType && bytes.Contains(data, []byte("<svg")):
		return svgType, nil
	case isSVG:
		return "", errors.New(
			"this is SVG, which models cannot see. Open it in a page, and take page.screenshot()",
		)
	case len(data) == 0:
		return "", errors.New("there are no bytes")
	case sniffed == "application/pdf":
		return "", errors.New(
			"this is a PDF, not an image. Give its path to agent.pdf.screenshot(path, 1), or to agent.pdf.text(path)",
		)
	case sniffed == "text/html":
		return "", errors.New(
			"this is HTML, not an image: perhaps a sign-in or error page that came in its place. Print it as text",
		)
	case strings.HasPrefix(sniffed, "text/"):
		return "", errors.New(
			"this is text, not an image. Print it, or if it is base64 pass { base64 }",
		)
	}
	return "", errors.New("these bytes are not an image. Give a PNG, JPEG, GIF or WebP")
}

// isCutShort reports whether a file with a valid header lacks its end. Decoding it would find more
// faults, but would take as long as a screenshot does.
func isCutShort(format string, data []byte) bool {
	switch format {
	case "png":
		return bytes.LastIndex(data, []byte("IEND")) < 0
	case "jpeg": // the end marker, after the start of a scan
		return bytes.LastIndex(data, []byte{0xff, 0xd9}) <= bytes.Index(data, []byte{0xff, 0xda})
	case "gif":
		return !bytes.Contains(data[max(0, len(data)-64):], []byte{0x3b})
	case "webp":
		return int64(binary.LittleEndian.Uint32(data[4:])) > int64(len(data))
	}
	return false
}
