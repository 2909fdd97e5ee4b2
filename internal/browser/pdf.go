package browser

import (
	"bytes"
	"io"

	"wheelhouse/internal/browser/driver"
)

// This file prints a page to a PDF, and tells a model how to read a PDF that a tab has opened.

// PDFOptions say how to print a page.
type PDFOptions = driver.PDFOptions

// PDF prints the tab.
func (t *Tab) PDF(call Call, options PDFOptions) ([]byte, error) {
	return t.page.PDF(t.waiter(call.withResponseTimeout(waitTimeout)), options)
}

// startsAsPDF goes by a file's content, because a server may give a PDF any name and type.
func startsAsPDF(file io.ReaderAt) bool {
	head := make([]byte, 1024)
	n, _ := file.ReadAt(head, 0) // a short file ends early
	return bytes.HasPrefix(bytes.TrimLeft(head[:n], "\ufeff \t\r\n"), []byte("%PDF-"))
}

const readViewedPDF = "const path = nodeRepl.tmpDir + '/page.pdf'; " +
	"require('node:fs').writeFileSync(path, await page.evaluate(async () => (await fetch(location.href)).bytes())); " +
	"await agent.pdf.text(path)"

// noteViewedPDFLocked reports a PDF that a tab shows. A browser of ours downloads PDFs, but the user's
// opens them in its viewer.
func (t *Tab) noteViewedPDFLocked(r *Request, response driver.Response) {
	if response.MimeType != "application/pdf" || !t.isMainDocumentLocked(r) || t.context.Kind.IsOurs() || r.isPrivate {
		return
	}
	viewed := noticef("Tab %s shows a PDF in the browser's own viewer, which has no text for a snapshot. "+
		"Read it with: %s", t.ID, readViewedPDF)
	t.context.addNoticeLocked(viewed.while(func() bool { return t.showsLocked(t.main, r.loader) }))
}
