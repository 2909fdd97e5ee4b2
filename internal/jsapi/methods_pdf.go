package jsapi

import (
	"wheelhouse/internal/api"
	"wheelhouse/internal/pdf"
)

type pdfParams struct {
	Path, Password string
	// Pages is a list such as "1-3,7", or nil for all. Page is the one page of a screenshot.
	Pages *string
	Page  int
}

// pdfMethods serve agent.pdf.
func pdfMethods() map[string]method {
	return map[string]method{
		"pdf.text":       handle(toFiles, pdfText).inBulk(),
		"pdf.screenshot": handle(toFiles, pdfScreenshot).inBulk(),
	}
}

func pdfText(r *request, p pdfParams) (_ any, err error) {
	var pages pdf.Ranges
	if p.Pages != nil {
		pages, err = pdf.ParseRanges(*p.Pages)
		if err != nil {
			return nil, err
		}
	}
	source, err := r.Files.Open(p.Path, pdf.MaxFileBytes)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	file := pdf.File{Name: p.Path, Content: source.Content(), Password: p.Password}
	text, notices, err := r.PDFs.Text(r.ctx, file, pages)
	r.addNewNotices(notices)
	return text, err
}

func pdfScreenshot(r *request, p pdfParams) (any, error) {
	if p.Page < 1 {
		return nil, api.Errorf(api.InvalidArgument, "there is no page %d: pages count from 1", p.Page)
	}
	source, err := r.Files.Open(p.Path, pdf.MaxFileBytes)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	file := pdf.File{Name: p.Path, Content: source.Content(), Password: p.Password}
	png, notices, err := r.PDFs.Screenshot(r.ctx, file, p.Page)
	r.addNewNotices(notices)
	return blob(png), err
}

// addNewNotices does not repeat itself to a cell that reads one PDF in several calls.
func (r *request) addNewNotices(notices []string) {
	for _, notice := range notices {
		r.draft.NoticeOnce(notice)
	}
}
