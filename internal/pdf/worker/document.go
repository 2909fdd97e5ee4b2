package worker

import (
	"bytes"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"

	"wheelhouse/internal/pdf"
)

// A document is the one PDF that a worker opens. Nothing closes it, since the process ends.
type document struct {
	pdfium pdfium.Pdfium
	handle references.FPDF_DOCUMENT
	// hasForm is set if the PDF has form fields. form is made when the first one is read.
	hasForm bool
	form    references.FPDF_FORMHANDLE
}

func (d *document) open(file []byte, password string) (*pdf.Document, error) {
	// With a reader, the file takes no room in PDFium's heap.
	opened, err := d.pdfium.OpenDocument(&requests.OpenDocument{
		FileReader:     bytes.NewReader(file),
		FileReaderSize: int64(len(file)),
		Password:       &password,
	})
	if err != nil {
		return nil, err
	}
	d.handle = opened.Document

	pages, err := d.pdfium.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: d.handle})
	if err != nil {
		return nil, err
	}
	table, err := d.pdfium.FPDF_DocumentHasValidCrossReferenceTable(
		&requests.FPDF_DocumentHasValidCrossReferenceTable{Document: d.handle})
	if err != nil {
		return nil, err
	}
	form, err := d.pdfium.FPDF_GetFormType(&requests.FPDF_GetFormType{Document: d.handle})
	if err != nil {
		return nil, err
	}
	attached, err := d.pdfium.FPDFDoc_GetAttachmentCount(
		&requests.FPDFDoc_GetAttachmentCount{Document: d.handle},
	)
	if err != nil {
		return nil, err
	}
	d.hasForm = form.FormType != enums.FPDF_FORMTYPE_NONE
	return &pdf.Document{
		PageCount:   pages.PageCount,
		Repaired:    !table.DocumentHasValidCrossReferenceTable,
		XFA:         form.FormType == enums.FPDF_FORMTYPE_XFA_FULL,
		Attachments: attached.AttachmentCount,
	}, nil
}

// page names a page to go-pdfium, which keeps the last one that was named loaded.
func (d *document) page(number int) requests.Page {
	return requests.Page{ByIndex: &requests.PageByIndex{Document: d.handle, Index: number - 1}}
}
