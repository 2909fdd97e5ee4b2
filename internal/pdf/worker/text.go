package worker

import (
	"strings"
	"unicode"

	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"

	"wheelhouse/internal/pdf"
	"wheelhouse/internal/textutil"
)

const (
	// fewChars is the most text that a scan's stamp or footer is taken to have.
	fewChars = 200
	// sampledChars is how many of a page's characters are checked for a mapping to Unicode.
	sampledChars = 16
	// sampledObjects is how many of a page's objects are checked for being a large image.
	sampledObjects = 20
)

// text returns a page's text, followed by its form fields and comments, and sets its Remark.
func (d *document) text(result *pdf.Page) ([]byte, error) {
	page := d.page(result.Number)
	text, remark, err := d.printedText(page)
	if err == nil && remark == "" && len(text) < fewChars {
		remark, err = d.remarkOnSparsePage(page, text != "")
	}
	if err != nil {
		return nil, err
	}
	annotations, err := d.annotations(page)
	if err != nil {
		return nil, err
	}
	if remark == pdf.Blank && annotations != "" {
		remark = ""
	}
	text = strings.TrimPrefix(text+annotations, "\n")
	if truncated := textutil.Truncate(text, pdf.MaxPageChars); len(truncated) < len(text) {
		text = truncated
		remark = pdf.Truncated
	}
	result.Remark = remark
	return []byte(text), nil
}

// printedText returns the text of a page's own content.
func (d *document) printedText(page requests.Page) (string, pdf.Remark, error) {
	loaded, err := d.pdfium.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: page})
	if err != nil {
		return "", "", err
	}
	chars, err := d.pdfium.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: loaded.TextPage})
	if err != nil {
		return "", "", err
	}
	var text string
	var remark pdf.Remark
	if chars.Count > 0 {
		got, err := d.pdfium.FPDFText_GetText(&requests.FPDFText_GetText{
			TextPage: loaded.TextPage,
			Count:    chars.Count,
		})
		if err != nil {
			return "", "", err
		}
		text = clean(got.Text)
		remark, err = d.remarkOnFonts(loaded.TextPage, chars.Count)
		if err != nil {
			return "", "", err
		}
	}
	_, err = d.pdfium.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: loaded.TextPage})
	return text, remark, err
}

// clean gives PDFium's text plain line ends, and no control characters.
func clean(text string) string {
	// PDFium joins the halves of a word that is hyphenated at a line's end, with U+FFFE between
	// them.
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufffe", "-\n").Replace(text)
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
	return strings.TrimSpace(text)
}

// remarkOnFonts returns Unmapped if PDFium had to guess many of a page's characters.
func (d *document) remarkOnFonts(textPage references.FPDF_TEXTPAGE, charCount int) (pdf.Remark, error) {
	samples := min(charCount, sampledChars)
	guessed := 0
	for i := range samples {
		char, err := d.pdfium.FPDFText_HasUnicodeMapError(
			&requests.FPDFText_HasUnicodeMapError{TextPage: textPage, Index: i * charCount / samples})
		if err != nil {
			return "", err
		}
		if char.HasUnicodeMapError {
			guessed++
		}
	}
	if guessed*4 > samples {
		return pdf.Unmapped, nil
	}
	return "", nil
}

// remarkOnSparsePage says what a page with little or no text has in its place.
func (d *document) remarkOnSparsePage(page requests.Page, hasText bool) (pdf.Remark, error) {
	objects, err := d.pdfium.FPDFPage_CountObjects(&requests.FPDFPage_CountObjects{Page: page})
	switch {
	case err != nil:
		return "", err
	case objects.Count == 0:
		return pdf.Blank, nil
	case !hasText:
		return pdf.NoText, nil
	}
	size, err := d.pdfium.GetPageSize(&requests.GetPageSize{Page: page})
	if err != nil {
		return "", err
	}
	covered := 0.0
	for index := range min(objects.Count, sampledObjects) {
		area, err := d.imageArea(page, index)
		if err != nil {
			return "", err
		}
		covered += area
	}
	if covered > size.Width*size.Height/2 {
		return pdf.MostlyImage, nil
	}
	return "", nil
}

// imageArea returns the area of a page's object in square points, or zero if it is not an image.
func (d *document) imageArea(page requests.Page, index int) (float64, error) {
	object, err := d.pdfium.FPDFPage_GetObject(&requests.FPDFPage_GetObject{Page: page, Index: index})
	if err != nil {
		return 0, err
	}
	kind, err := d.pdfium.FPDFPageObj_GetType(
		&requests.FPDFPageObj_GetType{PageObject: object.PageObject},
	)
	if err != nil || kind.Type != enums.FPDF_PAGEOBJ_IMAGE {
		return 0, err
	}
	box, err := d.pdfium.FPDFPageObj_GetBounds(
		&requests.FPDFPageObj_GetBounds{PageObject: object.PageObject},
	)
	if err != nil {
		return 0, err
	}
	return float64(box.Right-box.Left) * float64(box.Top-box.Bottom), nil
}
