package browser

// This file tells a model how to read a PDF that a tab has opened or downloaded.

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
)

// startsAsPDF goes by the content, since a server may give a PDF any name and type.
func startsAsPDF(file io.ReaderAt) bool {
	head := make([]byte, 1024)
	n, _ := file.ReadAt(head, 0) // a short file ends early
	return bytes.HasPrefix(bytes.TrimLeft(head[:n], "\ufeff \t\r\n"), []byte("%PDF-"))
}

// addDownloadedNoticeLocked says where a download is, unless the cell has moved or removed it.
func (c *Context) addDownloadedNoticeLocked(path string, isPDF bool) {
	text := "A download finished, and is saved to " + quote(path)
	if isPDF {
		text += fmt.Sprintf("\nIt is a PDF. Read it with: await agent.pdf.text(%s)", quote(path))
	}
	isThere := func() bool {
		_, err := os.Lstat(path)
		return err == nil
	}
	c.addNoticeWhileLocked(isThere, "%s", text)
}

func (c *Context) addDownloadingNoticeLocked(d *Download) {
	later := "A later result will say where it is saved."
	if strings.HasSuffix(strings.ToLower(d.Name), ".pdf") {
		later = "A later result will give its path, for agent.pdf.text(path)."
	}
	c.addNoticeWhileLocked(func() bool { return !d.ended() }, "A download of %s is running. %s", quote(d.Name), later)
}

// noteViewedPDFLocked reports a PDF that a tab shows. Our own browsers download PDFs, but a person's
// opens them in its viewer.
func (t *Tab) noteViewedPDFLocked(r *Request, response *network.Response) {
	isPage := r.IsNavigation && protocol.FrameID(r.Frame) == t.main.id
	if !isPage || response.MimeType != "application/pdf" || t.context.Kind.IsOurs() || r.private {
		return
	}
	t.context.addNoticeWhileLocked(
		func() bool { return t.showsLocked(t.main, r.loader) },
		"Tab %s shows a PDF in the browser's own viewer, which has no text for a snapshot. Read it with: %s",
		t.ID,
		readViewedPDF,
	)
}

const readViewedPDF = "const path = nodeRepl.tmpDir + '/page.pdf'; " +
	"require('node:fs').writeFileSync(path, await page.evaluate(async () => (await fetch(location.href)).bytes())); " +
	"await agent.pdf.text(path)"
