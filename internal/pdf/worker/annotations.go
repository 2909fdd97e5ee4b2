package worker

import (
	"fmt"
	"slices"
	"strings"

	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/structs"

	"wheelhouse/internal/pdf"
)

// annotations returns a line for each of a page's form fields and comments, each after a line break.
// A person sees them on the page, but they are not in its text.
func (d *document) annotations(page requests.Page) (string, error) {
	all, err := d.pdfium.FPDFPage_GetAnnotCount(&requests.FPDFPage_GetAnnotCount{Page: page})
	if err != nil {
		return "", err
	}
	var lines strings.Builder
	// The buttons of a radio group are one field, with one value.
	var fields []string
	// A character takes at most 4 bytes, so the caller will find the text too long, and say so.
	for index := 0; index < all.Count && lines.Len() <= 4*pdf.MaxPageChars; index++ {
		got, err := d.pdfium.FPDFPage_GetAnnot(&requests.FPDFPage_GetAnnot{Page: page, Index: index})
		if err != nil {
			continue // the page's list may hold null, or name an object that is not there
		}
		line, isField, err := d.describeAnnotation(got.Annotation)
		if err != nil {
			return "", err
		}
		if line != "" && !slices.Contains(fields, line) {
			lines.WriteString("\n" + line)
		}
		if isField {
			fields = append(fields, line)
		}
		_, err = d.pdfium.FPDFPage_CloseAnnot(&requests.FPDFPage_CloseAnnot{Annotation: got.Annotation})
		if err != nil {
			return "", err
		}
	}
	return lines.String(), nil
}

// describeAnnotation returns an empty line for one that shows no text.
func (d *document) describeAnnotation(
	annotation references.FPDF_ANNOTATION,
) (line string, isField bool, err error) {
	flags, err := d.pdfium.FPDFAnnot_GetFlags(&requests.FPDFAnnot_GetFlags{Annotation: annotation})
	if err != nil || flags.Flags&enums.FPDF_ANNOT_FLAG_HIDDEN != 0 {
		return "", false, err
	}
	kind, err := d.pdfium.FPDFAnnot_GetSubtype(&requests.FPDFAnnot_GetSubtype{Annotation: annotation})
	if err != nil {
		return "", false, err
	}
	switch kind.Subtype {
	case enums.FPDF_ANNOT_SUBTYPE_LINK, enums.FPDF_ANNOT_SUBTYPE_POPUP:
		return "", false, nil
	case enums.FPDF_ANNOT_SUBTYPE_WIDGET:
		line, err = d.describeField(annotation)
		return line, true, err
	}
	contents, err := d.pdfium.FPDFAnnot_GetStringValue(
		&requests.FPDFAnnot_GetStringValue{Annotation: annotation, Key: "Contents"})
	if err != nil || clean(contents.Value) == "" {
		return "", false, err
	}
	return "[Comment] " + clean(contents.Value), false, nil
}

func (d *document) describeField(widget references.FPDF_ANNOTATION) (string, error) {
	if !d.hasForm {
		return "", nil
	}
	if err := d.loadForm(); err != nil {
		return "", err
	}
	// go-pdfium returns an error for a widget that belongs to no field.
	name, err := d.pdfium.FPDFAnnot_GetFormFieldName(
		&requests.FPDFAnnot_GetFormFieldName{FormHandle: d.form, Annotation: widget})
	if err != nil {
		return "", nil //nolint:nilerr // such a widget has no value to give
	}
	kind, err := d.pdfium.FPDFAnnot_GetFormFieldType(
		&requests.FPDFAnnot_GetFormFieldType{FormHandle: d.form, Annotation: widget})
	if err != nil || kind.FormFieldType == enums.FPDF_FORMFIELD_TYPE_PUSHBUTTON ||
		kind.FormFieldType == enums.FPDF_FORMFIELD_TYPE_SIGNATURE {
		return "", err
	}
	value, err := d.pdfium.FPDFAnnot_GetFormFieldValue(
		&requests.FPDFAnnot_GetFormFieldValue{FormHandle: d.form, Annotation: widget})
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(fmt.Sprintf(
		"[Field %q] %s", name.FormFieldName, clean(value.FormFieldValue),
	)), nil
}

// loadForm has PDFium read the document's form. It needs a viewer's callbacks, which have no work
// here.
func (d *document) loadForm() error {
	if d.form != "" {
		return nil
	}
	form, err := d.pdfium.FPDFDOC_InitFormFillEnvironment(&requests.FPDFDOC_InitFormFillEnvironment{
		Document: d.handle,
		FormFillInfo: structs.FPDF_FORMFILLINFO{
			FFI_Invalidate:   func(references.FPDF_PAGE, float64, float64, float64, float64) {},
			FFI_SetCursor:    func(enums.FXCT) {},
			FFI_SetTimer:     func(int, func(int)) int { return 0 },
			FFI_KillTimer:    func(int) {},
			FFI_GetLocalTime: func() structs.FPDF_SYSTEMTIME { return structs.FPDF_SYSTEMTIME{} },
			FFI_GetPage: func(references.FPDF_DOCUMENT, int) *references.FPDF_PAGE {
				return nil
			},
			FFI_GetRotation:        func(references.FPDF_PAGE) enums.FPDF_PAGE_ROTATION { return 0 },
			FFI_ExecuteNamedAction: func(string) {},
		},
	})
	if err != nil {
		return err
	}
	d.form = form.FormHandle
	return nil
}
