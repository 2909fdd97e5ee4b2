package jsapi

import (
	"wheelhouse/internal/api"
	"wheelhouse/internal/command"
	"wheelhouse/internal/pdf"
)

type pdfParams struct {
	Path     string `json:"path"`
	Password string `json:"password"`
	// Pages is a list such as "1-3,7", or nil for all. Page is the one page of a screenshot.
	Pages *string `json:"pages"`
	Page  int     `json:"page"`
}

// pdfCommands are behind agent.pdf.
func (c *cell) pdfCommands() []command.Command {
	return []command.Command{
		command.New(command.Spec{Name: "pdf.text", Scope: command.FileScope, LargeReply: true}, c.pdfText),
		command.New(command.Spec{Name: "pdf.screenshot", Scope: command.FileScope, LargeReply: true}, c.pdfScreenshot),
	}
}

func (c *cell) pdfText(r *command.Request, p pdfParams) (text string, err error) {
	var pages pdf.Ranges
	if p.Pages != nil {
		pages, err = pdf.ParseRanges(*p.Pages)
		if err != nil {
			return "", err
		}
	}
	err = c.readPDF(r, p, func(file pdf.File) (notices []string, err error) {
		text, notices, err = c.PDFs.Text(r.Ctx, file, pages)
		return notices, err
	})
	return text, err
}

func (c *cell) pdfScreenshot(r *command.Request, p pdfParams) (data command.Bytes, err error) {
	if p.Page < 1 {
		return nil, api.Errorf(api.InvalidArgument, "there is no page %d: pages count from 1", p.Page)
	}
	err = c.readPDF(r, p, func(file pdf.File) (notices []string, err error) {
		data, notices, err = c.PDFs.Screenshot(r.Ctx, file, p.Page)
		return notices, err
	})
	return data, err
}

// readPDF opens a PDF for read, and adds its notices. A cell that reads one PDF in several calls gets
// each notice only once.
func (c *cell) readPDF(r *command.Request, p pdfParams, read func(pdf.File) (notices []string, err error)) error {
	source, err := r.Files.Open(p.Path, pdf.MaxFileBytes)
	if err != nil {
		return err
	}
	defer source.Close()
	notices, err := read(pdf.File{Name: p.Path, Content: source.Content(), Password: p.Password})
	for _, notice := range notices {
		c.draft.NoticeOnce(notice)
	}
	return err
}
