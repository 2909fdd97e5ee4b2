package worker

import (
	"bytes"
	"fmt"
	"image"
	"image/draw"
	"image/png"
	"math"
	"unicode"

	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"

	"wheelhouse/internal/pdf"
)

// A page is drawn as large as these allow. A4 comes out at about 125 dots per inch.
const (
	maxPixels = 1_500_000
	// maxSide is the most that a result shows without shrinking.
	maxSide  = 2000
	maxScale = 3
)

// render returns a page as a PNG, and fills in what the result says of it.
func (d *document) render(result *pdf.Page) ([]byte, error) {
	page := d.page(result.Number)
	size, err := d.pdfium.GetPageSize(&requests.GetPageSize{Page: page})
	if err != nil {
		return nil, err
	}
	result.FontsMissing, err = d.lacksFonts(page)
	if err != nil {
		return nil, err
	}
	scale := min(
		maxScale,
		maxSide/max(size.Width, size.Height),
		math.Sqrt(maxPixels/(size.Width*size.Height)),
	)
	drawn, err := d.pdfium.RenderPageInPixels(&requests.RenderPageInPixels{
		Page:        page,
		Width:       max(1, int(math.Round(size.Width*scale))),
		Height:      max(1, int(math.Round(size.Height*scale))),
		RenderFlags: enums.FPDF_RENDER_FLAG_ANNOT,
		RenderForm:  d.hasForm,
	})
	if err != nil {
		return nil, err
	}
	defer drawn.Cleanup()
	result.Scale = drawn.Result.PointToPixelRatio

	pixels, isRGBA := drawn.Result.RenderedImage.(*image.RGBA)
	if !isRGBA {
		return nil, fmt.Errorf("the page was drawn as %T", drawn.Result.RenderedImage)
	}
	var encoded bytes.Buffer
	err = png.Encode(&encoded, onWhite(pixels))
	return encoded.Bytes(), err
}

// lacksFonts samples a page for letters that PDFium has no glyphs for. Its own fonts cover only
// Latin and Greek, and it is not given the machine's.
func (d *document) lacksFonts(page requests.Page) (bool, error) {
	loaded, err := d.pdfium.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: page})
	if err != nil {
		return false, err
	}
	chars, err := d.pdfium.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: loaded.TextPage})
	if err != nil {
		return false, err
	}
	samples := min(chars.Count, 500)
	for i := range samples {
		index := i * chars.Count / samples
		char, err := d.pdfium.FPDFText_GetUnicode(
			&requests.FPDFText_GetUnicode{TextPage: loaded.TextPage, Index: index},
		)
		if err != nil {
			return false, err
		}
		letter := rune(char.Unicode)
		isCovered := !unicode.IsLetter(letter) ||
			unicode.In(letter, unicode.Latin, unicode.Greek, unicode.Common)
		if !isCovered && d.isFontMissing(loaded.TextPage, index) {
			return true, nil
		}
	}
	return false, nil
}

// isFontMissing reports false for a character of whose font PDFium can tell nothing.
func (d *document) isFontMissing(textPage references.FPDF_TEXTPAGE, index int) bool {
	object, err := d.pdfium.FPDFText_GetTextObject(&requests.FPDFText_GetTextObject{
		TextPage: textPage,
		Index:    index,
	})
	if err != nil {
		return false
	}
	font, err := d.pdfium.FPDFTextObj_GetFont(
		&requests.FPDFTextObj_GetFont{PageObject: object.TextObject},
	)
	if err != nil {
		return false
	}
	embedded, err := d.pdfium.FPDFFont_GetIsEmbedded(&requests.FPDFFont_GetIsEmbedded{Font: font.Font})
	if err != nil || embedded.IsEmbedded {
		return false
	}
	// A Type 3 font does not count as embedded, though the file draws its glyphs. It has no name.
	name, err := d.pdfium.FPDFFont_GetBaseFontName(&requests.FPDFFont_GetBaseFontName{Font: font.Font})
	return err == nil && name.BaseFontName != ""
}

// onWhite puts a page on white paper, since one that uses transparency is drawn on nothing.
// A page with no colour comes back as a grey image, whose PNG is far smaller.
func onWhite(page *image.RGBA) image.Image {
	// PDFium's colours are not multiplied by their alpha, whatever go-pdfium's type says.
	source := &image.NRGBA{Pix: page.Pix, Stride: page.Stride, Rect: page.Rect}
	paper := image.NewRGBA(page.Rect)
	draw.Draw(paper, paper.Rect, image.White, image.Point{}, draw.Src)
	draw.Draw(paper, paper.Rect, source, image.Point{}, draw.Over)

	grey := image.NewGray(paper.Rect)
	for i := range grey.Pix {
		pixel := paper.Pix[4*i:]
		if pixel[0] != pixel[1] || pixel[1] != pixel[2] {
			return paper
		}
		grey.Pix[i] = pixel[0]
	}
	return grey
}
